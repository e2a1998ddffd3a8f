//! Runs the pieces of a plan: a task's share of a fragment, and the last piece for the client.

use std::sync::Arc;

use datafusion::common::Result as EngineResult;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::prelude::SessionConfig;
use futures::{StreamExt, TryStreamExt, stream};
use skep_error::{Error, Result};
use skep_functions::from_engine;
use skep_jvm::Launch;
use skep_operators::Aggregation;

use super::{Inputs, partitions, slice};
use crate::engine::guarded;
use crate::{Control, Engine, IsCancelled, JavaHost, Plan, RowStream, codec};

impl Engine {
    /// Starts some partitions of an encoded [`Fragment`](super::Fragment), given in ascending order. Gives the operators
    /// that run, and partitions of their output with numbers: the same ones, or a share of every one after a hash.
    pub fn run_fragment(
        &self,
        work: &[u8],
        own: &[usize],
        inputs: Inputs,
        control: &Control,
        java: Launch,
        is_cancelled: IsCancelled,
    ) -> Result<(Plan, Vec<(usize, RowStream)>)> {
        let host = JavaHost::new(crate::storage_of(&self.task_context()), is_cancelled);
        let (fragment, shipment, java) = self.decoding(|| codec::decode_work(work, java, host))?;
        let hash = fragment.downcast_ref::<RepartitionExec>();
        let rows =
            self.localize(slice::slice(hash.map_or(&fragment, RepartitionExec::input), own).map_err(from_engine)?)?;
        let is_partial = rows.downcast_ref().map(AggregateExec::mode) == Some(&AggregateMode::Partial);
        let rows = Aggregation::half(&rows).filter(|_| is_partial && self.uses_own_operators).unwrap_or(rows);
        let (plan, numbers): (Plan, Vec<_>) = match hash {
            Some(hash) => {
                let shuffle = RepartitionExec::try_new(rows, hash.partitioning().clone()).map_err(from_engine)?;
                (Arc::new(shuffle), (0..partitions(&fragment)).collect())
            }
            None => (rows, own.to_vec()),
        };
        let delivery = shipment.unpack()?;
        let task = extended(&*self.start(&plan, control)?, |config| {
            let config = config.with_extension(Arc::new(inputs));
            delivery.into_iter().fold(config, |config, delivery| config.with_extension(Arc::new(delivery)))
        });
        // The JVM is held until every partition is dropped.
        let java = Arc::new(java);
        // A batch is written with all the strings that it keeps alive.
        let compacted = |at| {
            let java = java.clone();
            partition(plan.clone(), at, task.clone())
                .inspect(move |_| _ = java.as_ref())
                .map(|batch| skep_types::compact(&batch?).map_err(Error::internal))
                .boxed()
        };
        Ok((plan.clone(), numbers.into_iter().enumerate().map(|(at, number)| (number, compacted(at))).collect()))
    }

    /// Runs [`Fragments::last`](super::Fragments::last). Its operators keep no state, so it can run again.
    pub fn run_last(&self, last: Plan, inputs: Inputs) -> RowStream {
        partition(last, 0, extended(&self.task_context(), |config| config.with_extension(Arc::new(inputs))))
    }
}

fn extended(usual: &TaskContext, extend: impl FnOnce(SessionConfig) -> SessionConfig) -> Arc<TaskContext> {
    let config = extend(usual.session_config().clone());
    Arc::new(TaskContext::default().with_session_config(config).with_runtime(usual.runtime_env()))
}

fn partition(plan: Plan, number: usize, task: Arc<TaskContext>) -> RowStream {
    let batches = stream::once(async move { plan.execute(number, task) }).try_flatten().boxed();
    let next = async |mut batches: stream::BoxStream<'static, EngineResult<_>>| {
        Ok(guarded(batches.try_next()).await?.map(|batch| (batch, batches)))
    };
    stream::try_unfold(batches, next).boxed()
}
