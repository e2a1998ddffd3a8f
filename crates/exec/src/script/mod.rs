//! Rows through a child process, for `TRANSFORM`.
//!
//! Each partition that has rows starts a process of its own. Feeding it, reading its rows and reading its errors go on
//! at the same time, so that no full pipe can stop both sides. The process lives no longer than the stream of its rows.

mod pipe;
mod process;
mod records;
mod shipment;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_expr::{EquivalenceProperties, LexOrdering, OrderingRequirements};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PlanProperties,
};
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};
use skep_plan::{Script, Transform};

pub(crate) use self::shipment::{Delivery, Shipment};
use crate::concat::only_child;
use crate::{Expression, Plan};

pub(crate) struct TransformPlanner;

#[async_trait]
impl ExtensionPlanner for TransformPlanner {
    async fn plan_extension(
        &self,
        _: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Plan],
        _: &dyn Session,
        _: &PhysicalPlanningContext,
    ) -> Result<Option<Plan>> {
        let Some(Transform { script, schema, .. }) = node.as_any().downcast_ref() else { return Ok(None) };
        let input = only_child(inputs.iter().cloned())?;
        Ok(Some(Arc::new(TransformExec::new(input, script.clone(), schema.inner().clone()))))
    }
}

#[derive(Debug)]
pub struct TransformExec {
    input: Plan,
    script: Arc<Script>,
    /// The order of the input as it was first planned. DataFusion removes a sort that no operator asks for.
    order: Option<LexOrdering>,
    /// Whether that order is over all rows, and not only within each partition.
    is_order_total: bool,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl TransformExec {
    fn new(input: Plan, script: Arc<Script>, schema: SchemaRef) -> Self {
        let partitions = input.output_partitioning().partition_count();
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(partitions),
            input.pipeline_behavior(),
            input.boundedness(),
        );
        let order = input.output_ordering().cloned();
        let is_order_total = order.is_some() && partitions == 1;
        let (properties, metrics) = (Arc::new(properties), ExecutionPlanMetricsSet::new());
        Self { input, script, order, is_order_total, properties, metrics }
    }

    pub fn script(&self) -> &Script {
        &self.script
    }

    /// All that another process needs to run the operator: the script, and the names of the columns.
    pub(crate) fn to_parts(&self) -> (&Script, Vec<String>) {
        (&self.script, self.schema().fields().iter().map(|field| field.name().clone()).collect())
    }

    pub(crate) fn from_parts(input: Plan, (script, names): (Script, Vec<String>)) -> Self {
        let columns = names.into_iter().zip(&script.output.columns);
        let fields: Vec<_> = columns.map(|(name, column)| Field::new(name, column.ty.to_arrow(), true)).collect();
        Self::new(input, Arc::new(script), Arc::new(Schema::new(fields)))
    }
}

impl ExecutionPlan for TransformExec {
    fn name(&self) -> &str {
        "TransformExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let moved = Self::new(only_child(children)?, self.script.clone(), self.schema());
        Ok(Arc::new(Self { order: self.order.clone(), is_order_total: self.is_order_total, ..moved }))
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        vec![self.order.clone().map(OrderingRequirements::from)]
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let wanted =
            if self.is_order_total { Distribution::SinglePartition } else { Distribution::UnspecifiedDistribution };
        InputDistributionRequirements::new(vec![wanted])
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Expression) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut channel = RecordBatchReceiverStream::builder(self.schema(), 2);
        let pipe = pipe::Pipe {
            script: self.script.clone(),
            delivery: context.session_config().get_extension(),
            schema: self.schema(),
            batch_size: context.session_config().batch_size(),
            rows: channel.tx(),
            metrics: BaselineMetrics::new(&self.metrics, partition),
        };
        channel.spawn(pipe.run(self.input.execute(partition, context)?));
        Ok(channel.build())
    }
}

impl DisplayAs for TransformExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: command={}", self.name(), self.script.command)
    }
}
