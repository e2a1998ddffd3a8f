//! Bound functions to and from bytes, for plans that are sent elsewhere.
//!
//! A function of ours is sent as its binding, and rebuilt by binding it again. One of DataFusion's encodes to nothing,
//! and is found by name.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{AggregateUDF, Expr, ScalarUDF, WindowUDF, ident};
use datafusion::{functions, functions_aggregate};
use skep_error::{Error, Result};

use crate::aggregate::BoundAggregate;
use crate::call::Binding;
use crate::engine_error::EngineResult;
use crate::scalar::BoundScalar;
use crate::{Function, Registry, Typed, aggregate, cast, collection, operator, ordering};

pub fn encode_udf(function: &ScalarUDF, out: &mut Vec<u8>) -> Result<()> {
    encode(scalar_binding(function), out)
}

pub fn decode_udf(name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    if bytes.is_empty() {
        return find_native(name, functions::all_default_functions(), ScalarUDF::name);
    }
    rebind(bytes, |expr, binding| match expr {
        Expr::ScalarFunction(call) if scalar_binding(&call.func) == Some(binding) => Some(Arc::clone(&call.func)),
        _ => None,
    })
}

pub fn encode_udaf(function: &AggregateUDF, out: &mut Vec<u8>) -> Result<()> {
    encode(aggregate_binding(function), out)
}

pub fn decode_udaf(name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
    if bytes.is_empty() {
        return find_native(name, functions_aggregate::all_default_aggregate_functions(), AggregateUDF::name);
    }
    rebind(bytes, |expr, binding| match expr {
        Expr::AggregateFunction(call) if aggregate_binding(&call.func) == Some(binding) => Some(Arc::clone(&call.func)),
        _ => None,
    })
}

/// Writes nothing, as a window function's name says all.
pub fn encode_udwf(_: &WindowUDF, _: &mut Vec<u8>) -> Result<()> {
    Ok(())
}

pub fn decode_udwf(name: &str, _: &[u8]) -> Result<Arc<WindowUDF>> {
    crate::window::find(name).ok_or_else(|| unknown(name))
}

pub(crate) fn scalar_binding(function: &ScalarUDF) -> Option<&Binding> {
    function.inner().downcast_ref::<BoundScalar>().map(|bound| &bound.binding)
}

fn aggregate_binding(function: &AggregateUDF) -> Option<&Binding> {
    function.inner().downcast_ref::<BoundAggregate>().map(|bound| &bound.binding)
}

fn encode(binding: Option<&Binding>, out: &mut Vec<u8>) -> Result<()> {
    binding.map_or(Ok(()), |binding| serde_json::to_writer(out, binding).map_err(Error::internal))
}

fn find_native<F>(name: &str, functions: Vec<Arc<F>>, name_of: fn(&F) -> &str) -> Result<Arc<F>> {
    let found = functions.into_iter().find(|function| name_of(function) == name);
    found.ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> Error {
    Error::internal(format_args!("The plan calls the unknown function {name}"))
}

/// One of the functions that the compiler calls directly, and that are in no registry.
pub(crate) fn unnamed(name: &str) -> Option<&'static Function> {
    [
        &cast::CAST,
        &collection::access::FIELD,
        &ordering::ORDERING_KEY,
        &operator::comparison::WITHIN,
        &aggregate::packed::PACK,
    ]
    .into_iter()
    .find(|function| function.name == name)
}

/// Binds the function again, with columns standing in for the arguments that were not constant, and picks it out of
/// the casts and other calls around it.
fn rebind<F>(bytes: &[u8], pick: impl Fn(&Expr, &Binding) -> Option<F>) -> Result<F> {
    let binding: Binding = serde_json::from_slice(bytes).map_err(Error::internal)?;
    let bound = match &binding.java {
        Some(java) => crate::java::build(binding.clone(), java.clone(), Vec::new()),
        None => bind_again(&binding)?,
    };
    let mut found = None;
    let visit = |expr: &Expr| {
        found = pick(expr, &binding);
        Ok(if found.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    };
    bound.expr.apply(visit).ours()?;
    found.ok_or_else(|| Error::internal(format_args!("Binding {} again gave another function", binding.function)))
}

fn bind_again(binding: &Binding) -> Result<Typed> {
    let function = match unnamed(&binding.function) {
        Some(function) => function,
        None => Registry::builtin().find(&binding.function)?,
    };
    let args = binding.types.iter().zip(&binding.constants).map(|(ty, constant)| match constant {
        Some(value) => Typed::literal(value.clone(), ty.clone()),
        None => Typed::new(ident("argument"), ty.clone()),
    });
    function.bind(args.collect(), binding.distinct, &binding.context)
}

/// Serializes constants in DataFusion's protobuf form.
pub(crate) mod constants {
    use datafusion::common::ScalarValue;
    use datafusion_proto::protobuf;
    use prost::Message;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(values: &[Option<ScalarValue>], serializer: S) -> Result<S::Ok, S::Error> {
        let encode = |value: &ScalarValue| protobuf::ScalarValue::try_from(value).map(|value| value.encode_to_vec());
        let encoded: Result<Vec<_>, _> = values.iter().map(|value| value.as_ref().map(encode).transpose()).collect();
        encoded.map_err(ser::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Option<ScalarValue>>, D::Error> {
        let decode = |bytes: Vec<u8>| {
            let message = protobuf::ScalarValue::decode(bytes.as_slice()).map_err(de::Error::custom)?;
            ScalarValue::try_from(&message).map_err(de::Error::custom)
        };
        let encoded = Vec::<Option<Vec<u8>>>::deserialize(deserializer)?;
        encoded.into_iter().map(|bytes| bytes.map(decode).transpose()).collect()
    }
}
