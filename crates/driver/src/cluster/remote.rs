//! An operator that runs a whole plan on a cluster. To `EXPLAIN` it looks like the root of that plan.

use std::fmt;
use std::io::{BufReader, BufWriter, Seek};
use std::sync::Arc;

use datafusion::arrow::error::ArrowError;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result as EngineResult, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use skep_cluster::{Input, Job, Shuffle, Stage};
use skep_error::{Error, Result};
use skep_exec::{Engine, Fragment, Fragments, Plan, RowStream, StageProgress, WriteExec};
use skep_functions::to_engine;

use super::Cluster;
use super::worker::{TaskRemarks, inputs};
use crate::explain::TaskFigures;

/// A larger result waits in a file.
const HELD_BYTES: usize = 32 << 20;

/// It has one partition. Dropping that one's rows cancels the job.
#[derive(Clone)]
pub(super) struct RemoteExec {
    plan: Plan,
    cluster: Arc<Cluster>,
    engine: Engine,
    properties: Arc<PlanProperties>,
}

impl RemoteExec {
    pub fn new(plan: Plan, cluster: Arc<Cluster>, engine: Engine) -> Self {
        let properties =
            PlanProperties::clone(plan.properties()).with_partitioning(Partitioning::UnknownPartitioning(1));
        Self { plan, cluster, engine, properties: Arc::new(properties) }
    }

    async fn run(self) -> Result<RowStream> {
        let Cluster { client, patience, settings, writes_here, control, reported } = self.cluster.as_ref();
        let Fragments { stages, last } = Fragments::of(self.plan.clone(), *writes_here && self.plan.is::<WriteExec>())?;
        let job = Job { stages: stages.iter().map(stage).collect::<Result<_>>()?, settings: settings.clone() };
        let progress = control.watch_job();
        let watch = |stages: Vec<skep_cluster::StageProgress>| {
            let ours = |stage: skep_cluster::StageProgress| StageProgress {
                done: stage.done,
                running: stage.running,
                total: stage.total,
            };
            progress.send_replace(stages.into_iter().map(ours).collect());
        };
        let (rows, remarks) = client.run(&job, *patience, watch, |output| self.download(last.clone(), output)).await?;
        for stage in remarks {
            let tasks = stage.of_tasks.iter().filter_map(|task| serde_json::from_slice(task).ok());
            let (warnings, figures): (Vec<_>, Vec<_>) =
                tasks.map(|TaskRemarks { warnings, figures }| (warnings, figures)).unzip();
            control.add_remarks(&warnings);
            reported.add_stage(figures);
        }
        reported.add_stage([TaskFigures::of(&last)]);
        Ok(rows)
    }

    /// No row is given until all are here, so that the job can still run again if an executor dies meanwhile.
    async fn download(&self, last: Plan, output: Arc<Shuffle>) -> Result<RowStream> {
        let failed = |cause: ArrowError| Error::io("keep", "the rows of a job", cause);
        let file = BufWriter::new(tempfile::spooled_tempfile(HELD_BYTES));
        let mut writer = StreamWriter::try_new(file, &last.schema()).map_err(failed)?;
        let mut rows = self.engine.run_last(last, inputs(output));
        while let Some(batch) = rows.try_next().await? {
            skep_types::compact(&batch).and_then(|batch| writer.write(&batch)).map_err(failed)?;
        }
        let reader = writer.into_inner().and_then(|file| {
            let mut file = file.into_inner().map_err(|cause| cause.into_error())?;
            file.rewind()?;
            StreamReader::try_new(BufReader::new(file), None)
        });
        Ok(stream::iter(reader.map_err(failed)?).map_err(failed).boxed())
    }
}

fn stage(fragment: &Fragment) -> Result<Stage> {
    let input = |(stage, first): (usize, Option<usize>)| Input {
        stage: stage as u32,
        first_partition: first.map(|first| first as u32),
    };
    Ok(Stage {
        work: fragment.encode()?.into(),
        partitions: fragment.partitions() as u32,
        is_undivided: fragment.is_undivided(),
        inputs: fragment.inputs().into_iter().map(input).collect(),
    })
}

impl ExecutionPlan for RemoteExec {
    fn name(&self) -> &str {
        self.plan.name()
    }

    fn downcast_delegate(&self) -> Option<&dyn ExecutionPlan> {
        Some(self.plan.as_ref())
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.plan.children()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> EngineResult<Plan> {
        internal_err!("A plan for a cluster cannot change")
    }

    fn apply_expressions(
        &self,
        f: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> EngineResult<TreeNodeRecursion>,
    ) -> EngineResult<TreeNodeRecursion> {
        self.plan.apply_expressions(f)
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> EngineResult<SendableRecordBatchStream> {
        let rows = self.clone().run().try_flatten_stream().map_err(to_engine);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows)))
    }
}

impl DisplayAs for RemoteExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.plan.fmt_as(format, f)
    }
}

impl fmt::Debug for RemoteExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.plan.fmt(f)
    }
}
