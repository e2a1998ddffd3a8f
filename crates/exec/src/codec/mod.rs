//! Plans as bytes, for other machines to run.
//!
//! DataFusion's protobuf messages carry its own operators. [`Codec`] adds ours, and the functions.

mod converter;
mod input;
mod scan;
mod window;

use std::sync::Arc;

use datafusion::common::{DataFusionError, Result as EngineResult, internal_datafusion_err, not_impl_err};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::{PhysicalExprNode, PhysicalPlanNode};
use prost::Message;
use skep_config::Settings;
use skep_error::{Error, Result};
use skep_functions::{codec as functions, from_engine, to_engine};
use skep_jvm::{Guard, Launch, transfer};

use crate::concat::only_child;
use crate::fragment::InputExec;
use crate::java::JavaShipment;
use crate::script::Shipment;
use crate::{
    ConcatExec, Engine, GenerateExec, HiveSource, JavaHost, Plan, SharedExec, TransformExec, WindowExec, WriteExec,
    WriteSpec,
};
use converter::Converter;
pub use converter::MAX_DEPTH;

/// Encodes a plan that has not run. One nested deeper than [`MAX_DEPTH`] is refused.
pub fn encode_plan(plan: &Plan) -> Result<Vec<u8>> {
    Ok(Converter::default().execution_plan_to_proto(plan, &Codec).map_err(from_engine)?.encode_to_vec())
}

pub fn decode_plan(bytes: &[u8]) -> Result<Plan> {
    let task = Engine::new(&Settings::default()).task_context();
    let context = PhysicalPlanDecodeContext::new(&task, &Codec);
    let node = PhysicalPlanNode::decode(bytes).map_err(damaged);
    node.and_then(|node| Converter::default().proto_to_execution_plan(&node, &context)).map_err(from_engine)
}

/// A plan, with the files that its scripts and its Java need.
#[derive(Message)]
struct Work {
    #[prost(bytes, tag = "1")]
    plan: Vec<u8>,
    #[prost(message, required, tag = "2")]
    files: Shipment,
    #[prost(message, optional, tag = "3")]
    java: Option<JavaShipment>,
}

pub(crate) fn encode_work(plan: &Plan, files: Shipment) -> Result<Vec<u8>> {
    let (plan, java) = transfer::encoding(|| encode_plan(plan));
    Ok(Work { plan: plan?, files, java: java.as_ref().map(JavaShipment::pack).transpose()? }.encode_to_vec())
}

/// The guard is there if the plan needs Java, and must outlive its run.
pub(crate) fn decode_work(bytes: &[u8], launch: Launch, host: JavaHost) -> Result<(Plan, Shipment, Option<Guard>)> {
    let Work { plan, files, java } = Work::decode(bytes).map_err(|cause| from_engine(damaged(cause)))?;
    let guard = java.map(|java| java.unpack(launch, host)).transpose()?;
    Ok((transfer::decoding(guard.as_ref().map(|guard| guard.java().clone()), || decode_plan(&plan))?, files, guard))
}

/// Sends a plan through the codec within this process.
pub(crate) fn round_trip(plan: &Plan) -> Result<Plan> {
    let (bytes, java) = transfer::encoding(|| encode_plan(plan));
    transfer::decoding(java, || decode_plan(&bytes?))
}

#[derive(Debug)]
pub struct Codec;

/// The body of an extension node.
#[derive(Message)]
struct Extension {
    #[prost(oneof = "Body", tags = "1, 2, 3, 4, 5, 6, 7, 12, 20")]
    body: Option<Body>,
}

#[derive(prost::Oneof)]
enum Body {
    #[prost(message, boxed, tag = "1")]
    Scan(Box<scan::ScanNode>),
    /// A [`WriteSpec`] in JSON.
    #[prost(bytes, tag = "2")]
    Write(Vec<u8>),
    /// The concurrency.
    #[prost(uint64, tag = "3")]
    Concat(u64),
    #[prost(message, tag = "4")]
    Sealed(converter::Sealed),
    /// A script and the names of its columns, in JSON.
    #[prost(bytes, tag = "5")]
    Transform(Vec<u8>),
    #[prost(message, tag = "6")]
    Window(window::WindowNode),
    #[prost(message, boxed, tag = "7")]
    Shared(Box<SharedNode>),
    #[prost(message, boxed, tag = "12")]
    Generate(Box<GenerateNode>),
    #[prost(message, boxed, tag = "20")]
    Input(Box<input::InputNode>),
}

#[derive(Message)]
struct SharedNode {
    #[prost(uint64, tag = "1")]
    number: u64,
    #[prost(message, required, tag = "2")]
    input: PhysicalPlanNode,
}

#[derive(Message)]
struct GenerateNode {
    #[prost(message, required, tag = "1")]
    rows: PhysicalExprNode,
    #[prost(string, tag = "2")]
    column: String,
}

impl Body {
    fn from_bytes(bytes: &[u8]) -> EngineResult<Self> {
        Extension::decode(bytes).map_err(damaged)?.body.ok_or_else(|| damaged("an operator is unknown"))
    }

    fn into_bytes(self) -> Vec<u8> {
        Extension { body: Some(self) }.encode_to_vec()
    }
}

fn damaged(cause: impl std::fmt::Display) -> DataFusionError {
    // `prost` tells this only in words. Operators and expressions are sealed, so only a type can pass its limit.
    if cause.to_string().ends_with("recursion limit reached") {
        return to_engine(Error::unsupported("Sending a type that is nested this deeply"));
    }
    internal_datafusion_err!("Cannot decode the plan: {cause}")
}

fn to_json(value: &impl serde::Serialize) -> EngineResult<Vec<u8>> {
    serde_json::to_vec(value).map_err(|cause| internal_datafusion_err!("Cannot encode the plan: {cause}"))
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        node: Plan,
        buffer: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> EngineResult<()> {
        let body = if let Some((config, source)) = HiveSource::of(node.as_ref()) {
            Body::Scan(Box::new(scan::encode(config, source, converter)?))
        } else if let Some(write) = node.downcast_ref::<WriteExec>() {
            Body::Write(to_json(write.spec())?)
        } else if let Some(concat) = node.downcast_ref::<ConcatExec>() {
            Body::Concat(concat.concurrency() as u64)
        } else if let Some(transform) = node.downcast_ref::<TransformExec>() {
            Body::Transform(to_json(&transform.to_parts())?)
        } else if let Some(generate) = node.downcast_ref::<GenerateExec>() {
            let rows = converter.physical_expr_to_proto(&generate.rows, self)?;
            Body::Generate(Box::new(GenerateNode { rows, column: generate.column.clone() }))
        } else if let Some(window) = node.downcast_ref::<WindowExec>() {
            Body::Window(window::encode(window, converter)?)
        } else if let Some(shared) = node.downcast_ref::<SharedExec>() {
            let input = converter.execution_plan_to_proto(shared.input(), self)?;
            Body::Shared(Box::new(SharedNode { number: shared.number() as u64, input }))
        } else if let Some(input) = node.downcast_ref::<InputExec>() {
            Body::Input(Box::new(input::encode(input, converter)?))
        } else {
            return not_impl_err!("Encoding {}", node.name());
        };
        buffer.append(&mut body.into_bytes());
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        task: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> EngineResult<Plan> {
        let input = || only_child(inputs.iter().cloned());
        let context = PhysicalPlanDecodeContext::new(task, self);
        match Body::from_bytes(bytes)? {
            Body::Scan(scan) => scan::decode(*scan, &context, converter),
            Body::Write(spec) => {
                let spec: WriteSpec = serde_json::from_slice(&spec).map_err(damaged)?;
                Ok(Arc::new(WriteExec::new(input()?, spec)?))
            }
            Body::Concat(concurrency) => Ok(Arc::new(ConcatExec::new(input()?, concurrency as usize))),
            Body::Transform(parts) => {
                Ok(Arc::new(TransformExec::from_parts(input()?, serde_json::from_slice(&parts).map_err(damaged)?)))
            }
            Body::Generate(node) => {
                let rows = converter.proto_to_physical_expr(&node.rows, &input()?.schema(), &context)?;
                Ok(Arc::new(GenerateExec::new(input()?, rows, node.column)?))
            }
            Body::Window(node) => window::decode(node, input()?, &context, converter),
            Body::Shared(shared) => Ok(Arc::new(SharedExec::new(
                shared.number as usize,
                converter.proto_to_execution_plan(&shared.input, &context)?,
            )?)),
            Body::Input(node) => input::decode(*node, &context, converter),
            Body::Sealed(sealed) => sealed.open(&context, converter),
        }
    }

    fn try_encode_udf(&self, function: &ScalarUDF, buffer: &mut Vec<u8>) -> EngineResult<()> {
        functions::encode_udf(function, buffer).map_err(to_engine)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> EngineResult<Arc<ScalarUDF>> {
        functions::decode_udf(name, bytes).map_err(to_engine)
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, buffer: &mut Vec<u8>) -> EngineResult<()> {
        functions::encode_udaf(function, buffer).map_err(to_engine)
    }

    fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> EngineResult<Arc<AggregateUDF>> {
        functions::decode_udaf(name, bytes).map_err(to_engine)
    }

    fn try_encode_udwf(&self, function: &WindowUDF, buffer: &mut Vec<u8>) -> EngineResult<()> {
        functions::encode_udwf(function, buffer).map_err(to_engine)
    }

    fn try_decode_udwf(&self, name: &str, bytes: &[u8]) -> EngineResult<Arc<WindowUDF>> {
        functions::decode_udwf(name, bytes).map_err(to_engine)
    }
}
