//! DataFusion's predicate push-down, kept from the three places where it changes answers.
//!
//! - A predicate that reads no column would sink below an aggregate that gives a row even for no input, as in
//!   `SELECT * FROM (SELECT count(*), 1 AS x FROM t) s WHERE x = 2`.
//! - A volatile predicate would sink below a join or an aggregate, and sample other rows than it was written for.
//! - It merges a column's comparisons with constants, and takes `x = 5 AND 5 = x` for a contradiction.
//!
//! The first two meet a fence: a LIMIT without a limit, which no predicate crosses and `EliminateLimit` later removes.
//! For the third, each filter is simplified at every step of its way down.
//!
//! A fence also stops a predicate that would grow too much. Below a projection, each use of a column is its whole
//! expression, so a chain of projections can multiply it, or lengthen it, at every step.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, Filter, Limit, LogicalPlan, Projection};
use datafusion::optimizer::eliminate_outer_join::EliminateOuterJoin;
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use itertools::Itertools;

use crate::build::size;
use crate::simplify::simplify;

const MOST_GROWTH: usize = 200;
const TALLEST_THAT_GROWS: usize = 32;

#[derive(Debug)]
pub(crate) struct PushDownPredicates;

impl OptimizerRule for PushDownPredicates {
    fn name(&self) -> &str {
        "push_down_predicates"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let plan = merged(plan)?;
        let plan = if matches!(plan, LogicalPlan::Filter(_)) { plan.map_expressions(simplify)?.data } else { plan };
        if let LogicalPlan::Filter(filter) = &plan
            && let LogicalPlan::Projection(projection) = filter.input.as_ref()
        {
            let terms = split_conjunction_owned(filter.predicate.clone()).into_iter();
            let (staying, sinking): (Vec<_>, _) = terms.partition(|term| match growth(term, projection) {
                0 => false,
                nodes => nodes > MOST_GROWTH || height(term) > TALLEST_THAT_GROWS,
            });
            if !staying.is_empty() {
                return filtered(fence(filtered(filter.input.as_ref().clone(), sinking)?), staying)
                    .map(Transformed::yes);
            }
        }
        // A predicate moves below an inner join but not an outer one. Left to itself, this rule too would write
        // predicates out through projections.
        let is_over_join =
            matches!(&plan, LogicalPlan::Filter(filter) if matches!(*filter.input, LogicalPlan::Join(_)));
        let plan = if is_over_join { EliminateOuterJoin::new().rewrite(plan, config)? } else { Transformed::no(plan) };
        plan.transform_data(|plan| PushDownFilter::new().rewrite(plan, config))
    }
}

/// One filter for several in a row. DataFusion would take it a step further down at once, unchecked.
fn merged(plan: LogicalPlan) -> Result<LogicalPlan> {
    match &plan {
        LogicalPlan::Filter(upper) if matches!(*upper.input, LogicalPlan::Filter(_)) => {}
        _ => return Ok(plan),
    }
    let (mut input, mut predicates) = (plan, Vec::new());
    while let LogicalPlan::Filter(filter) = input {
        predicates.push(filter.predicate);
        input = Arc::unwrap_or_clone(filter.input);
    }
    filtered(input, predicates.into_iter().rev().flat_map(split_conjunction_owned).unique().collect())
}

/// How many nodes a predicate gains by going below a projection.
fn growth(predicate: &Expr, projection: &Projection) -> usize {
    let uses = predicate.column_refs_counts().into_iter();
    let added = uses.filter_map(|(column, count)| {
        let source = &projection.expr[projection.schema.maybe_index_of_column(column)?];
        Some(count * (size(source) - 1 - usize::from(matches!(source, Expr::Alias(_)))))
    });
    added.sum()
}

fn height(expr: &Expr) -> usize {
    let mut tallest = 0;
    // Nothing in the walk can fail.
    let _ = expr.apply_children(|child| {
        tallest = tallest.max(height(child));
        Ok(TreeNodeRecursion::Continue)
    });
    tallest + 1
}

pub(crate) fn raise_fences(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up(|plan| match plan {
        LogicalPlan::Aggregate(ref aggregate) if matches!(aggregate.group_expr[..], [] | [Expr::GroupingSet(_)]) => {
            Ok(Transformed::yes(fence(plan)))
        }
        LogicalPlan::Filter(filter) if filter.predicate.is_volatile() => {
            let (volatile, stable) = split_conjunction_owned(filter.predicate).into_iter().partition(Expr::is_volatile);
            let below = filtered(Arc::unwrap_or_clone(filter.input), stable)?;
            filtered(fence(below), volatile).map(Transformed::yes)
        }
        plan => Ok(Transformed::no(plan)),
    })
    .data()
}

fn fence(plan: LogicalPlan) -> LogicalPlan {
    LogicalPlan::Limit(Limit { skip: None, fetch: None, input: Arc::new(plan) })
}

fn filtered(input: LogicalPlan, terms: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(terms) {
        Some(predicate) => Filter::try_new(predicate, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}
