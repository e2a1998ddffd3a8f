//! Readies a finished plan to run in this process, by putting our own operators in place of DataFusion's.

mod buckets;
mod codes;
mod key_filters;
mod top_ranks;

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::physical_expr::Distribution;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::InterleaveExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};
use skep_operators::{Aggregation, Join, Selection, SharedExec, SharedRows};

pub use self::buckets::BucketsExec;
pub(crate) use self::key_filters::sources as key_sources;
use crate::fragment::InputExec;
use crate::{ConcatExec, GenerateExec, Plan, TransformExec, WriteExec};

pub(crate) fn localize(plan: Plan, filters_scans: bool, memory_limit: usize) -> Result<Plan> {
    Localizer { filters_scans, memory_limit, ..Localizer::default() }.visit(plan, false)
}

#[derive(Default)]
struct Localizer {
    filters_scans: bool,
    memory_limit: usize,
    shared: HashMap<usize, Plan>,
}

impl Localizer {
    /// `keeps_partitions` says whether an operator above counts on which partition each row is in.
    fn visit(&mut self, plan: Plan, keeps_partitions: bool) -> Result<Plan> {
        if let Some(shared) = plan.downcast_ref::<SharedExec>() {
            if !self.shared.contains_key(&shared.number()) {
                let rows = SharedRows::stand_in(shared.number(), self.visit(shared.input().clone(), false)?)?;
                self.shared.insert(shared.number(), rows);
            }
            return Ok(self.shared[&shared.number()].clone());
        }
        let partitioning = plan.output_partitioning().clone();
        let unpartitioned = if let Some(coded) = codes::group_by_codes(&plan, self.memory_limit)? {
            self.visit(coded, false)?
        } else if let Some(bucketed) = buckets::join_by_buckets(&plan)? {
            Arc::new(BucketsExec::new(self.replace(bucketed, true)?, partitioning.partition_count()))
        } else {
            return self.replace(top_ranks::thin_window(plan)?, keeps_partitions);
        };
        repartition(unpartitioned, &partitioning, keeps_partitions)
    }

    fn replace(&mut self, plan: Plan, keeps_partitions: bool) -> Result<Plan> {
        let mut inputs: Vec<_> = plan.children().into_iter().cloned().collect();
        let mut slots = Vec::new();
        if let Some(join) =
            plan.downcast_ref::<HashJoinExec>().filter(|join| self.filters_scans && Join::can_filter_scans(join))
        {
            (inputs[1], slots) = key_filters::place(join)?;
        }
        let inputs = inputs.into_iter().zip(partitions_needed(&plan, keeps_partitions));
        let inputs = inputs.map(|(input, is_needed)| self.visit(input, is_needed)).collect::<Result<_>>()?;
        let plan = replace_children_if_necessary(plan, inputs)?;
        if plan.children().first().is_some_and(|input| input.is::<InputExec>())
            && plan.downcast_ref().map(AggregateExec::mode) == Some(&AggregateMode::FinalPartitioned)
        {
            return Ok(Aggregation::half(&plan).unwrap_or(plan));
        }
        let Some(aggregation) = Aggregation::stand_in(&plan) else {
            return Ok(Join::stand_in(&plan, slots).or_else(|| Selection::stand_in(&plan)).unwrap_or(plan));
        };
        let drops_shuffle = plan.downcast_ref().map(AggregateExec::mode) == Some(&AggregateMode::FinalPartitioned);
        repartition(aggregation, plan.output_partitioning(), keeps_partitions && drops_shuffle)
    }
}

/// Puts rows back in the partitions that the operator which the plan replaces had them in.
fn repartition(plan: Plan, partitioning: &Partitioning, is_needed: bool) -> Result<Plan> {
    match partitioning {
        Partitioning::Hash(..) if is_needed => Ok(Arc::new(RepartitionExec::try_new(plan, partitioning.clone())?)),
        _ => Ok(plan),
    }
}

/// For each input, whether it matters which partition a row is in.
fn partitions_needed(plan: &Plan, by_parent: bool) -> Vec<bool> {
    // DISTRIBUTE BY leaves no operator behind where the rows are partitioned by its keys already.
    let is_implied = plan.is::<InterleaveExec>()
        || plan.is::<WriteExec>()
        || plan.is::<TransformExec>()
        || plan.is::<GenerateExec>();
    let moves_rows = plan.is::<RepartitionExec>()
        || plan.is::<CoalescePartitionsExec>()
        || plan.is::<SortPreservingMergeExec>()
        || plan.is::<ConcatExec>();
    let needed = |distribution: &Distribution| match distribution {
        Distribution::UnspecifiedDistribution => is_implied || (by_parent && !moves_rows),
        Distribution::SinglePartition => false,
        _ => true,
    };
    plan.input_distribution_requirements().per_child_distributions().map(needed).collect()
}
