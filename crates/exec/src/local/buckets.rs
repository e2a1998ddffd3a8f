//! Joins two bucketed tables a bucket at a time, with no shuffle and with only a few buckets in memory. Where the
//! buckets are sorted, they are merged and nothing is held at all.

use std::fmt;
use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{JoinType, Result};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode, SortMergeJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use skep_plan::{Buckets, common_buckets};
use skep_warehouse::location::bucket_of;

use super::codes::named_columns;
use super::key_filters::{position, sources};
use crate::concat::only_child;
use crate::scan::{Bundle, file_groups};
use crate::{ConcatExec, Expression, HiveSource, Plan};

/// The join with a partition for each bucket, if the plan's root is one whose keys include those of both tables.
pub(super) fn join_by_buckets(plan: &Plan) -> Result<Option<Plan>> {
    let join = plan.downcast_ref::<HashJoinExec>();
    // Taking buckets in turn would lose an order that the plan may count on.
    let Some(join) = join.filter(|join| !join.null_aware && plan.fetch().is_none() && plan.output_ordering().is_none())
    else {
        return Ok(None);
    };
    let Some((left, right)) = buckets(&join.left).zip(buckets(&join.right)) else { return Ok(None) };
    let equating = |keys: (&usize, &usize)| {
        let is_pair = |(a, b): &&(Expression, Expression)| {
            table_column(&join.left, a) == Some(*keys.0) && table_column(&join.right, b) == Some(*keys.1)
        };
        join.on.iter().find(is_pair).cloned()
    };
    let on = left.keys.iter().zip(&right.keys).map(equating).collect::<Option<Vec<_>>>();
    let Some(on) = on.filter(|_| left.hashing == right.hashing) else { return Ok(None) };
    let count = common_buckets(left.count, right.count);
    let inputs = [in_buckets(&join.left, count)?, in_buckets(&join.right, count)?];

    let is_sorted = left.is_sorted && right.is_sorted && left.count == right.count;
    let is_plain = on.len() == join.on.len() && join.filter.is_none();
    if !is_sorted || !is_plain || matches!(join.join_type, JoinType::LeftMark | JoinType::RightMark) {
        let builder = join.builder().with_new_children(inputs.into())?.with_partition_mode(PartitionMode::Partitioned);
        return builder.build_exec().map(Some);
    }
    let ([left, right], order) = (inputs, vec![SortOptions::default(); on.len()]);
    let merged: Plan =
        Arc::new(SortMergeJoinExec::try_new(left, right, on, None, join.join_type, order, join.null_equality)?);
    let Some(kept) = &join.projection else { return Ok(Some(merged)) };
    let columns = named_columns(&merged);
    Ok(Some(Arc::new(ProjectionExec::try_new(kept.iter().map(|at| columns[*at].clone()).collect_vec(), merged)?)))
}

fn is_shuffle(plan: &Plan) -> bool {
    plan.is::<RepartitionExec>() || plan.is::<CoalescePartitionsExec>() || plan.is::<ConcatExec>()
}

/// Those of the table whose rows the plan gives, if it takes each row by itself.
fn buckets(plan: &Plan) -> Option<&Buckets> {
    let passes_rows =
        is_shuffle(plan) || plan.is::<ProjectionExec>() || plan.is::<FilterExec>() || plan.is::<CooperativeExec>();
    match plan.children()[..] {
        _ if plan.fetch().is_some() => None,
        [] => HiveSource::of(plan.as_ref())?.1.spec().facts.buckets.get(),
        [input] if passes_rows => buckets(input),
        _ => None,
    }
}

fn table_column(mut plan: &Plan, key: &Expression) -> Option<usize> {
    let mut column = position(key)?;
    while let [input] = plan.children()[..] {
        column = if is_shuffle(plan) { column } else { (*sources(plan, column).first()?)? };
        plan = input;
    }
    position(&HiveSource::of(plan.as_ref())?.1.columns().as_ref()[column].expr)
}

fn in_buckets(plan: &Plan, count: u32) -> Result<Plan> {
    let Some((config, source)) = HiveSource::of(plan.as_ref()) else {
        let input = in_buckets(plan.children()[0], count)?;
        return if is_shuffle(plan) { Ok(input) } else { replace_children_if_necessary(plan.clone(), vec![input]) };
    };
    let bundles: Vec<_> = config.file_groups.iter().flat_map(|group| group.iter()).map(Bundle::of).try_collect()?;
    let splits = bundles.iter().flat_map(|bundle| bundle.0.iter());
    let mut groups = vec![Vec::new(); count as usize];
    for split in splits.sorted_by_key(|split| (split.part, &split.file.path, split.range.start)) {
        groups[(bucket_of(&split.file.path).unwrap_or(0) % count) as usize].push(Bundle([split.clone()].into()));
    }
    let config =
        source.clone().over(file_groups(groups)).with_statistics(config.statistics()).with_preserve_order(true);
    Ok(DataSourceExec::from_data_source(config.build()))
}

/// Runs the partitions of its input, which are buckets, one after another in each of a few partitions of its own.
#[derive(Debug)]
pub struct BucketsExec {
    input: Plan,
    properties: Arc<PlanProperties>,
}

impl BucketsExec {
    pub(super) fn new(input: Plan, partitions: usize) -> Self {
        let (equivalences, partitioning) =
            (EquivalenceProperties::new(input.schema()), Partitioning::UnknownPartitioning(partitions));
        let properties =
            PlanProperties::new(equivalences, partitioning, input.pipeline_behavior(), input.boundedness());
        Self { input, properties: Arc::new(properties) }
    }
}

impl ExecutionPlan for BucketsExec {
    fn name(&self) -> &str {
        "BucketsExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self::new(only_child(children)?, self.properties.partitioning.partition_count())))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Expression) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (input, step) = (self.input.clone(), self.properties.partitioning.partition_count());
        let own = stream::iter((partition..input.output_partitioning().partition_count()).step_by(step));
        let rows = own.map(move |bucket| input.execute(bucket, context.clone())).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows)))
    }
}

impl DisplayAs for BucketsExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
