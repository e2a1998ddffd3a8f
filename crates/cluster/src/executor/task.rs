//! Runs one task: the worker's rows go into Ballista's shuffle writer, which makes a file of each partition.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ballista_core::config::{BALLISTA_SHUFFLE_COMPRESSION_CODEC, BallistaConfig};
use ballista_core::error::BallistaError;
use ballista_core::execution_plans::ShuffleWriterExec;
use ballista_core::serde::protobuf::failed_task::FailedReason;
use ballista_core::serde::protobuf::task_status::Status;
use ballista_core::serde::protobuf::{ExecutionError, FailedTask, ShuffleWritePartition, SuccessfulTask};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::PhysicalPlanNode;
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use prost::Message;
use skep_error::{Error, Result};
use tokio_util::sync::CancellationToken;

use super::{Output, Worker};
use crate::messages::{Block, Task};
use crate::shuffle::Peers;
use crate::{Network, Rows, Shuffle};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Attempt {
    pub job: String,
    pub stage: u32,
    pub stage_attempt: u32,
    pub task: u32,
}

pub(super) struct Runner {
    worker: Arc<dyn Worker>,
    peers: Arc<Peers>,
    directory: PathBuf,
    /// For the shuffle writer.
    context: Arc<TaskContext>,
}

impl Runner {
    pub fn new(worker: Arc<dyn Worker>, network: Network, directory: &Path) -> Self {
        let codec = if network.is_loopback() { "none" } else { "lz4" };
        let config = SessionConfig::new()
            .with_option_extension(BallistaConfig::default())
            .set_str(BALLISTA_SHUFFLE_COMPRESSION_CODEC, codec);
        let context = Arc::new(TaskContext::default().with_session_config(config));
        Self { worker, peers: Peers::new(network), directory: directory.to_owned(), context }
    }

    /// How the task ended, and the worker's remarks if it succeeded.
    pub async fn run(
        &self,
        attempt: &Attempt,
        plan: Vec<u8>,
        executor: String,
        cancelled: CancellationToken,
    ) -> (Status, Vec<u8>) {
        let (started, Attempt { job, stage, .. }) = (Instant::now(), attempt);
        let Some(mut task) = decode(&plan) else {
            return (Status::Failed(for_good(&Error::internal("Cannot decode a task"))), Vec::new());
        };
        let own = Some((executor.clone(), self.directory.clone()));
        let inputs = Shuffle::new(std::mem::take(&mut task.inputs), self.peers.clone(), own);
        let written = AssertUnwindSafe(self.write(attempt, &task, inputs.clone(), &cancelled)).catch_unwind().await;
        let failure = match written.unwrap_or_else(|_| Err(Error::internal("A task panicked as it started"))) {
            Ok((partitions, remarks)) => {
                let (rows, took) = (partitions.iter().map(|written| written.num_rows).sum::<u64>(), started.elapsed());
                tracing::info!(job, stage, partitions = ?task.partitions, rows, ?took, "A task has succeeded");
                let success = SuccessfulTask { executor_id: executor, partitions, ..Default::default() };
                return (Status::Successful(success), remarks);
            }
            Err(_) if cancelled.is_cancelled() => {
                tracing::info!(job, stage, "A task has been cancelled");
                BallistaError::Cancelled.into()
            }
            Err(error) => {
                tracing::warn!(job, stage, "A task has failed: {error}");
                inputs.loss().map_or_else(|| for_good(&error), |(block, error)| for_want_of(block, error))
            }
        };
        (Status::Failed(failure), Vec::new())
    }

    async fn write(
        &self,
        attempt: &Attempt,
        task: &Task,
        inputs: Arc<Shuffle>,
        cancelled: &CancellationToken,
    ) -> Result<(Vec<ShuffleWritePartition>, Vec<u8>)> {
        let partitions: Vec<_> = task.partitions.iter().map(|partition| *partition as usize).collect();
        let token = cancelled.clone();
        let Output { schema, partitions, remarks } = self.worker.start(
            &task.work,
            &task.settings,
            &partitions,
            inputs,
            Box::new(move || token.is_cancelled()),
        )?;
        let watch = Watch { cancelled: cancelled.clone(), error: Arc::default() };
        let writing = async {
            self.writer(attempt, schema, partitions, &watch)?.execute_shuffle_write(self.context.clone()).await
        };
        let written = writing.await.map_err(|cause| match watch.error.get() {
            Some(error) => error.clone(),
            None => Error::io("write shuffle files in", self.directory.display(), cause),
        })?;
        Ok((written.into_iter().map(|(_, block)| block).filter(|block| block.num_rows > 0).collect(), remarks()))
    }

    fn writer(
        &self,
        attempt: &Attempt,
        schema: SchemaRef,
        partitions: Vec<(usize, Rows)>,
        watch: &Watch,
    ) -> Result<ShuffleWriterExec, DataFusionError> {
        let started = |(number, rows)| {
            let rows = Mutex::new(watch.clone().over(rows));
            (number, Arc::new(Started { schema: schema.clone(), rows }) as Arc<dyn PartitionStream>)
        };
        let (numbers, partitions) = partitions.into_iter().map(started).unzip();
        let rows = Arc::new(StreamingTableExec::try_new(schema.clone(), partitions, None, [], false, None)?);
        let directory = self.directory.to_string_lossy().into_owned();
        // Each attempt at a stage counts its tasks from zero again, and must not meet the files of the last.
        let file = (attempt.stage_attempt as usize) << 32 | attempt.task as usize;
        let writer = ShuffleWriterExec::try_new(attempt.job.as_str().into(), attempt.stage as usize, rows, directory)?;
        Ok(writer.with_task_id(file).with_global_output_partition_ids(numbers))
    }
}

fn decode(plan: &[u8]) -> Option<Task> {
    let PhysicalPlanType::Extension(carrier) = PhysicalPlanNode::decode(plan).ok()?.physical_plan_type? else {
        return None;
    };
    Task::decode(carrier.node.as_slice()).ok()
}

/// Running it again would give the same error, so the job fails.
fn for_good(error: &Error) -> FailedTask {
    FailedTask {
        error: serde_json::to_string(error).unwrap_or_else(|_| error.to_string()),
        failed_reason: Some(FailedReason::ExecutionError(ExecutionError {})),
        ..Default::default()
    }
}

/// Ballista has the block made again.
fn for_want_of(block: &Block, error: &Error) -> FailedTask {
    let (stage, partition) = (block.stage_id as usize, block.partition as usize);
    BallistaError::FetchFailed(block.executor.clone(), stage, partition, error.to_string()).into()
}

#[derive(Clone)]
struct Watch {
    cancelled: CancellationToken,
    /// The worker's first, which the writer would turn into text.
    error: Arc<OnceLock<Error>>,
}

impl Watch {
    fn over(self, rows: Rows) -> Rows {
        let Self { cancelled, error: first } = self;
        let rows =
            rows.inspect_err(move |error| _ = first.set(error.clone())).take_until(cancelled.clone().cancelled_owned());
        let ending = stream::once(async move { cancelled.is_cancelled().then(|| Err(Error::cancelled())) });
        rows.chain(ending.filter_map(std::future::ready)).boxed()
    }
}

/// A partition that is running already.
struct Started {
    schema: SchemaRef,
    rows: Mutex<Rows>,
}

impl PartitionStream for Started {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let spent = stream::iter([Err(Error::internal("A partition runs once"))]).boxed();
        let rows = std::mem::replace(&mut *self.rows.lock(), spent);
        let rows = rows.map_err(|error| DataFusionError::External(Box::new(error)));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), rows))
    }
}

impl fmt::Debug for Started {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Started")
    }
}
