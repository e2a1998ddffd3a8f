//! Runs all the writers of a [`WriteExec`] in this process, where they can share the files that are left at the end.

use std::sync::Arc;

use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::metrics::{MetricBuilder, Time};
use itertools::Itertools;
use parking_lot::Mutex;
use skep_error::{Error, Result};
use skep_functions::to_engine;
use skep_warehouse::location;
use tokio::task::JoinSet;

use super::writer::Pending;
use super::{WriteExec, WrittenFile};
use crate::Control;
use crate::engine::guarded;

/// A small remote file takes far longer to store than to encode.
const REMOTE_FINISHERS: usize = 16;

impl WriteExec {
    /// Whatever the outcome, no task is left running.
    pub(crate) async fn run(&self, context: Arc<TaskContext>, control: &Control) -> Result<Vec<WrittenFile>> {
        let writers = (0..self.input.output_partitioning().partition_count()).map(|at| self.fill(at, context.clone()));
        let mut pending =
            side_by_side(writers.map(guarded).collect(), control).await?.into_iter().flatten().collect_vec();
        pending.sort_by(|a, b| a.partition().cmp(b.partition()));
        pending.dedup_by(|next, first| first.absorb(next));

        let least = if location::is_remote(&self.spec.staging) { REMOTE_FINISHERS } else { 1 };
        let threads = pending.len().min(context.session_config().target_partitions().max(least));
        let queue = Arc::new(Mutex::new(pending.into_iter().enumerate()));
        let busy = |thread| MetricBuilder::new(&self.metrics).elapsed_compute(thread);
        let finishers = (0..threads).map(|thread| guarded(finish_each(queue.clone(), busy(thread))));
        let files = side_by_side(finishers.collect(), control).await?.into_iter().flatten();
        self.checked(files.sorted_by_key(|(place, _)| *place).map(|(_, file)| file).collect())
    }
}

async fn finish_each(
    queue: Arc<Mutex<impl Iterator<Item = (usize, Pending)>>>,
    busy: Time,
) -> datafusion::common::Result<Vec<(usize, WrittenFile)>> {
    let (next, mut files) = (|| queue.lock().next(), Vec::new());
    while let Some((place, file)) = next() {
        let _timer = busy.timer();
        files.push((place, file.finish().await.map_err(to_engine)?));
    }
    Ok(files)
}

/// What each task gives, in order. As soon as one fails, the others are stopped and awaited.
async fn side_by_side<T: Send + 'static>(
    tasks: Vec<impl Future<Output = Result<T>> + Send + 'static>,
    control: &Control,
) -> Result<Vec<T>> {
    let numbered = tasks.into_iter().enumerate().map(|(number, task)| async move { Ok((number, task.await?)) });
    let mut running: JoinSet<Result<(usize, T)>> = numbered.collect();
    let all = async {
        let mut outputs = Vec::new();
        while let Some(output) = running.join_next().await {
            outputs.push(output.map_err(Error::internal)??);
        }
        Ok(outputs.into_iter().sorted_by_key(|(number, _)| *number).map(|(_, output)| output).collect())
    };
    let outputs = tokio::select! {
        biased;
        () = control.cancelled() => Err(Error::cancelled()),
        outputs = all => outputs,
    };
    running.shutdown().await;
    outputs
}
