//! Planning and running queries in this process.
//!
//! Operators run in tasks of their own, never in the caller's. So the caller hears of a cancellation at once, however
//! busy they are, and a panic in one of them becomes an error.

use std::any::Any;
use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::DataFusionError;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlanProperties;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_functions::from_engine;
use skep_operators::SharedExec;
use tokio::task::JoinError;

use crate::plan::Planner;
use crate::{Control, HiveSource, Plan, WriteExec, WriteSpec, WrittenFile, codec, concat, local};

/// A query's rows. It ends after an error, and dropping it stops the query.
pub type RowStream = BoxStream<'static, Result<RecordBatch>>;

/// Cheap enough to make for each statement.
#[derive(Clone)]
pub struct Engine {
    planner: Planner,
    tests_codec: bool,
    pub(crate) uses_own_operators: bool,
    filters_scans: bool,
    memory_limit: usize,
}

impl Engine {
    pub fn new(settings: &Settings) -> Self {
        Self {
            planner: Planner::new(settings),
            tests_codec: settings.flag(keys::SKEP_SERIALIZE_PLANS),
            uses_own_operators: settings.flag(keys::SKEP_OPTIMIZE),
            memory_limit: settings.memory_limit(),
            filters_scans: settings.flag(keys::SKEP_RUNTIME_FILTERS),
        }
    }

    /// Plans for a cluster, where a partition costs more to start than it does here.
    pub fn for_cluster(self) -> Self {
        Self { planner: self.planner.with_few_partitions(), ..self }
    }

    /// Plans a query whose rows go to the client. The logical plan is taken as it is: its joins keep their order, and
    /// build on the left.
    pub async fn plan(&self, logical: &LogicalPlan) -> Result<Plan> {
        guarded(self.planner.plan_fetch(logical)).await
    }

    /// Plans a query whose rows go to files. The root of the plan is a [`WriteExec`].
    pub async fn plan_write(&self, logical: &LogicalPlan, spec: WriteSpec) -> Result<Plan> {
        guarded(self.planner.plan_write(logical, spec)).await
    }

    /// Readies a plan to run in this process, with operators that share memory between threads. It can then no longer
    /// be sent to another.
    pub fn localize(&self, plan: Plan) -> Result<Plan> {
        let plan = if self.tests_codec { self.decoding(|| codec::round_trip(&plan))? } else { plan };
        if self.uses_own_operators {
            local::localize(plan, self.filters_scans, self.memory_limit).map_err(from_engine)
        } else {
            Ok(plan)
        }
    }

    /// Starts a plan made by [`Engine::plan`]. A plan runs once.
    pub fn run(&self, plan: Plan, control: &Arc<Control>) -> Result<RowStream> {
        let context = self.start(&plan, control)?;
        if plan.output_partitioning().partition_count() != 1 {
            return Err(Error::internal("The plan does not gather its rows"));
        }
        let batches = concat::start(plan, 0, context);
        let rows = futures::stream::try_unfold((batches, control.clone()), async |(mut batches, control)| {
            let batch = tokio::select! {
                biased;
                () = control.cancelled() => Err(Error::cancelled()),
                batch = guarded(batches.try_next()) => batch,
            };
            Ok(batch?.map(|batch| (batch, (batches, control))))
        });
        Ok(rows.fuse().boxed())
    }

    /// Runs a plan made by [`Engine::plan_write`]. The files come sorted by partition, and then in the order of the
    /// rows in them. Whatever the outcome, nothing in this process writes to the staging directory after this returns.
    pub async fn run_write(&self, plan: Plan, control: &Arc<Control>) -> Result<Vec<WrittenFile>> {
        let write = plan.downcast_ref::<WriteExec>().ok_or_else(|| Error::internal("The plan writes no files"))?;
        // Something else stands in for the writers, such as a job on a cluster.
        if plan.downcast_delegate().is_some() {
            return write.files_in(&self.run(plan.clone(), control)?.try_collect::<Vec<_>>().await?);
        }
        write.run(self.start(&plan, control)?, control).await
    }

    pub(crate) fn task_context(&self) -> Arc<TaskContext> {
        self.planner.task_context()
    }

    /// Lets the files of a decoded plan be opened with this engine's settings.
    pub(crate) fn decoding<T>(&self, decode: impl FnOnce() -> T) -> T {
        crate::storage_of(&self.task_context()).decoding(decode)
    }

    pub(crate) fn start(&self, plan: &Plan, control: &Control) -> Result<Arc<TaskContext>> {
        if control.is_cancelled() {
            return Err(Error::cancelled());
        }
        for (config, source) in operators(plan).filter_map(|operator| HiveSource::of(operator.as_ref())) {
            source.report_to(config, control);
        }
        Ok(self.task_context())
    }
}

/// Every operator of a plan, with those of each shared subplan once.
pub(crate) fn operators(plan: &Plan) -> impl Iterator<Item = &Plan> {
    let (mut pending, mut shared) = (vec![plan], HashSet::new());
    std::iter::from_fn(move || {
        let operator = pending.pop()?;
        pending.extend(operator.children());
        let subplan = operator.downcast_ref::<SharedExec>().filter(|own| shared.insert(own.number()));
        pending.extend(subplan.map(SharedExec::input));
        Some(operator)
    })
}

/// Turns DataFusion's errors and panics into ours.
pub(crate) async fn guarded<T>(work: impl Future<Output = Result<T, DataFusionError>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(panic_error)?.map_err(|error| {
        // Some operators resume a panic of their tasks, and others report it.
        let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let failed_task = causes.find(|cause| cause.is::<JoinError>() || cause.is::<Arc<JoinError>>());
        failed_task.map(Error::internal).unwrap_or_else(|| from_engine(error))
    })
}

fn panic_error(payload: Box<dyn Any + Send>) -> Error {
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref::<&str>().copied());
    Error::internal(format_args!("The query panicked: {}", message.unwrap_or("no message")))
}
