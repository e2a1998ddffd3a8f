//! The hash aggregate. It stands in for a partial aggregate, its shuffle and the final aggregate together.
//!
//! Each thread aggregates its input in a table of its own. When that outgrows the cache, its states are scattered by
//! their keys and it starts afresh. The parts are then merged one by one, each small enough for the cache, by whichever
//! thread is free. Parts spill, and one that is too large for memory is scattered again.

mod groups;
mod halves;
mod pass;

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlanProperties, InputOrderMode};
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use parking_lot::Mutex;

use self::groups::{Input, Spec};
use self::pass::{Outcome, Part, Pass, Step};
use crate::memory::pieces;
use crate::spool::Spool;
use crate::stand_in::{Once, Operator, StandIn, Work};
use crate::{Batches, Plan};

pub struct Aggregation {
    spec: Arc<Spec>,
    input: Plan,
    /// Present unless the input is partitioned by the keys already.
    shared: Option<Once<Pending>>,
}

/// What is still to be merged and given.
struct Pending(Mutex<Vec<Step>>);

impl Aggregation {
    /// The plan with our operator in place of its root, if that ends an aggregate which ours can run.
    ///
    /// Where it replaces a shuffle, a group may come out in any partition, whatever the plan's properties say.
    pub fn stand_in(plan: &Plan) -> Option<Plan> {
        let first = Self::first_step(plan)?;
        let shared = (*first.mode() == AggregateMode::Partial).then(Once::default);
        let spec = Arc::new(Spec::new(first, plan.schema())?);
        Some(StandIn::replacing(plan.clone(), Arc::new(Self { spec, input: first.input().clone(), shared })))
    }

    /// The operator that reads the rows, if the plan's root ends an aggregate that needs no order and has no limit.
    pub fn first_step(plan: &Plan) -> Option<&AggregateExec> {
        let last = plan.downcast_ref().filter(|last| is_plain(last))?;
        match last.mode() {
            AggregateMode::Single | AggregateMode::SinglePartitioned => Some(last),
            AggregateMode::Final | AggregateMode::FinalPartitioned => partial_under(last.input()),
            _ => None,
        }
    }

    async fn start(self: Arc<Self>, partition: usize, work: Work) -> Result<Batches> {
        let spec = self.spec.clone();
        let pending = match &self.shared {
            Some(shared) => shared.get(read_all(spec.clone(), self.input.clone(), work.clone())).await?,
            None => {
                let outcome =
                    Pass::new(&spec, Input::Rows, 0, 0, &work)?.read(work.start(&self.input, partition)?).await?;
                Arc::new(Pending(Mutex::new(outcome.into_steps())))
            }
        };
        Ok(pending.results(spec, work))
    }
}

impl Operator for Aggregation {
    fn run(self: Arc<Self>, partition: usize, work: Work) -> Batches {
        self.start(partition, work).try_flatten_stream().boxed()
    }
}

/// Neither relies on an order nor stops at a limit.
fn is_plain(aggregate: &AggregateExec) -> bool {
    *aggregate.input_order_mode() == InputOrderMode::Linear
        && aggregate.limit_options().is_none()
        && aggregate.cache().output_ordering().is_none()
}

fn partial_under(plan: &Plan) -> Option<&AggregateExec> {
    let is_shuffle = plan.is::<RepartitionExec>() || plan.is::<CoalescePartitionsExec>();
    let below = if is_shuffle && plan.fetch().is_none() { *plan.children().first()? } else { plan };
    below.downcast_ref().filter(|first: &&AggregateExec| *first.mode() == AggregateMode::Partial && is_plain(first))
}

async fn read_all(spec: Arc<Spec>, input: Plan, work: Work) -> Result<Pending> {
    let is_alone = input.output_partitioning().partition_count() == 1;
    let read = |rows| {
        let (spec, work) = (spec.clone(), work.clone());
        async move {
            let outcome = Pass::new(&spec, Input::Rows, 0, 0, &work)?.read(rows).await?;
            if outcome.is_large() && !is_alone { outcome.scatter(&spec, &work) } else { Ok(outcome) }
        }
    };
    let outcomes = work.clone().read_in_parallel(input, read).await?;
    Ok(Pending(Mutex::new(Outcome::combine(outcomes, &spec, &work)?)))
}

impl Pending {
    fn results(self: Arc<Self>, spec: Arc<Spec>, work: Work) -> Batches {
        let size = work.batch_size();
        let results = stream::try_unfold((self, spec, work), async |(pending, spec, work)| {
            let results = pending.next(&spec, &work).await?;
            Result::<_>::Ok(results.map(|results| (results, (pending, spec, work))))
        });
        results.map_ok(move |results| stream::iter(pieces(results, size))).try_flatten().boxed()
    }

    /// The results of some groups that nobody else is given.
    async fn next(&self, spec: &Arc<Spec>, work: &Work) -> Result<Option<RecordBatch>> {
        let steps = || self.0.lock();
        loop {
            let Some(step) = steps().pop() else { return Ok(None) };
            match step {
                Step::Give(groups) => return groups.results(work).map(Some),
                Step::Merge(Part { spools, level }) => {
                    let rows = spools.iter().map(Spool::rows).sum();
                    let states = stream::iter(spools).flat_map(|spool| Arc::new(spool).read()).boxed();
                    match Pass::new(spec, Input::States, level + 1, rows, work)?.read(states).await? {
                        Outcome::Table(groups) => return groups.results(work).map(Some),
                        scattered => steps().extend(scattered.into_steps()),
                    }
                }
            }
        }
    }
}
