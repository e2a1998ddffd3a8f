//! Runs a table function of Java's: one object for each partition, which is closed when the partition ends.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::datatypes::{Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_expr::{EquivalenceProperties, create_physical_expr};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};
use futures::{TryStreamExt, stream};
use skep_functions::{JavaTable, to_engine};
use skep_plan::Generate;

use crate::concat::only_child;
use crate::{Expression, Plan};

pub(crate) struct GeneratePlanner;

#[async_trait]
impl ExtensionPlanner for GeneratePlanner {
    async fn plan_extension(
        &self,
        _: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Plan],
        session: &dyn Session,
        context: &PhysicalPlanningContext,
    ) -> Result<Option<Plan>> {
        let Some(generate) = node.as_any().downcast_ref::<Generate>() else { return Ok(None) };
        let rows = create_physical_expr(&generate.rows, generate.input.schema(), session.execution_props(), context)?;
        Ok(Some(Arc::new(GenerateExec::new(only_child(inputs.iter().cloned())?, rows, generate.column.clone())?)))
    }
}

#[derive(Debug)]
pub struct GenerateExec {
    input: Plan,
    pub rows: Expression,
    pub column: String,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl GenerateExec {
    pub(crate) fn new(input: Plan, rows: Expression, column: String) -> Result<Self> {
        let given = input.schema();
        let kept = given.fields().iter().map(|field| Field::clone(field).with_nullable(true));
        let fields: Vec<_> = kept.chain([Field::new(&column, rows.data_type(&given)?, true)]).collect();
        let known = EquivalenceProperties::new(Arc::new(Schema::new(fields)));
        let partitions = Partitioning::UnknownPartitioning(input.output_partitioning().partition_count());
        let properties = PlanProperties::new(known, partitions, input.pipeline_behavior(), input.boundedness());
        Ok(Self { input, rows, column, properties: Arc::new(properties), metrics: ExecutionPlanMetricsSet::new() })
    }
}

impl ExecutionPlan for GenerateExec {
    fn name(&self) -> &str {
        "GenerateExec"
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self::new(only_child(children)?, self.rows.clone(), self.column.clone())?))
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn apply_expressions(
        &self,
        f: &mut dyn FnMut(&Expression) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        f(&self.rows)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (input, metrics) =
            (self.input.execute(partition, context)?, BaselineMetrics::new(&self.metrics, partition));
        let (rows, schema) = (self.rows.clone(), self.schema());
        let start = async move {
            let table = JavaTable::open(rows.as_ref()).map_err(to_engine)?;
            let fields = schema.fields().iter().take(schema.fields().len() - 1);
            let last = fields.map(|field| new_null_array(field.data_type(), 1)).collect();
            let run = Run { input, table, schema, metrics, pending: None, last: Some(last) };
            Result::<_>::Ok(stream::try_unfold(run, async |mut run| Ok(run.next().await?.map(|batch| (batch, run)))))
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::once(start).try_flatten())))
    }
}

impl DisplayAs for GenerateExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: rows={}", self.name(), self.rows)
    }
}

struct Run {
    input: SendableRecordBatchStream,
    table: JavaTable,
    schema: SchemaRef,
    metrics: BaselineMetrics,
    /// The rows that the function has yet to see, and their arguments.
    pending: Option<(RecordBatch, Vec<ArrayRef>)>,
    /// The columns of the last row, until the function is closed.
    last: Option<Vec<ArrayRef>>,
}

impl Run {
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        while self.last.is_some() {
            if let Some((batch, arguments)) = self.pending.take().filter(|(batch, _)| batch.num_rows() > 0) {
                return self.process(&batch, &arguments).map(Some);
            }
            let Some(batch) = self.input.try_next().await? else { return self.close() };
            let arguments = self.table.arguments(&batch).map_err(to_engine)?;
            self.pending = Some((batch, arguments));
        }
        Ok(None)
    }

    fn process(&mut self, batch: &RecordBatch, arguments: &[ArrayRef]) -> Result<RecordBatch> {
        let generated = self.table.caller.process(batch.num_rows(), arguments).map_err(to_engine)?;
        let (done, left) = (generated.len(), batch.num_rows() - generated.len());
        self.pending = Some((batch.slice(done, left), sliced(arguments, done, left)));
        self.last = Some(sliced(batch.columns(), done - 1, 1));
        self.joined(sliced(batch.columns(), 0, done), generated)
    }

    fn close(&mut self) -> Result<Option<RecordBatch>> {
        let generated = self.table.caller.close().map_err(to_engine)?;
        let last = self.last.take().filter(|_| generated.as_list::<i32>().value_length(0) > 0);
        last.map(|last| self.joined(last, generated)).transpose()
    }

    fn joined(&self, mut columns: Vec<ArrayRef>, generated: ArrayRef) -> Result<RecordBatch> {
        columns.push(generated);
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?.record_output(&self.metrics))
    }
}

fn sliced(columns: &[ArrayRef], start: usize, length: usize) -> Vec<ArrayRef> {
    columns.iter().map(|column| column.slice(start, length)).collect()
}
