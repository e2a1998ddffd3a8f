//! Decorrelates a subquery of any shape, by running it for all outer rows at once.
//!
//! The domain is the distinct values of the outer columns that the subquery reads. It is joined in at the subquery's
//! leaves, and each operator above carries its columns along and keeps the rows of different values apart: an
//! aggregate groups by them, a window or LIMIT partitions by them. The outer rows then find theirs by those columns.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::logical_expr::{
    Aggregate, Expr, FetchType, GroupingSet, Join, JoinType, LogicalPlan, LogicalPlanBuilder, SkipType, SortExpr, cast,
    lit, when,
};
use skep_error::{Error, Result};
use skep_functions::{Typed, from_engine};
use skep_types::HiveType;

use super::pull_up::keeps_left;
use super::{Decorrelated, outer_columns};
use crate::build;
use crate::planner::Planner;

struct Domain<'p, 'a> {
    planner: &'p mut Planner<'a>,
    columns: Vec<Column>,
    values: LogicalPlan,
}

/// A plan that has been run for each value of the domain, and its columns that hold that value.
type Keyed = (LogicalPlan, Vec<Expr>);

impl Planner<'_> {
    pub(super) fn decorrelate_by_domain(&mut self, outer: &LogicalPlan, plan: LogicalPlan) -> Result<Decorrelated> {
        let columns: Vec<Column> =
            outer_columns(&plan).into_iter().filter(|column| outer.schema().has_column(column)).collect();
        if columns.is_empty() {
            return Ok(Decorrelated { plan, conditions: Vec::new() });
        }
        let outer_keys: Vec<Expr> = columns.iter().cloned().map(Expr::Column).collect();
        let values = build::aggregate(outer.clone(), outer_keys.clone(), Vec::new())?;
        let (plan, keys) = Domain { planner: self, columns, values }.push_into(&plan)?;
        Ok(Decorrelated { plan, conditions: same_keys(&outer_keys, &keys) })
    }
}

fn same_keys(left: &[Expr], right: &[Expr]) -> Vec<Expr> {
    left.iter().zip(right).map(|(left, right)| build::same(left.clone(), right.clone())).collect()
}

fn or_else(value: Expr, if_null: Expr) -> Result<Expr> {
    when(value.clone().is_null(), if_null).otherwise(value).map_err(from_engine)
}

impl Domain<'_, '_> {
    fn push_into(&mut self, plan: &LogicalPlan) -> Result<Keyed> {
        if !self.is_read_by(plan) {
            let (values, keys) = self.fresh_values()?;
            return Ok((build::join(values, JoinType::Inner, plan.clone(), Vec::new())?, keys));
        }
        match plan {
            LogicalPlan::Filter(filter) => {
                let (input, keys) = self.push_into(&filter.input)?;
                Ok((build::filter(input, self.resolve([&filter.predicate], &keys)?)?, keys))
            }
            LogicalPlan::Projection(projection) => {
                let (input, keys) = self.push_into(&projection.input)?;
                Ok((build::project(input, [self.resolve(&projection.expr, &keys)?, keys.clone()].concat())?, keys))
            }
            LogicalPlan::Aggregate(aggregate) => self.aggregate(aggregate),
            LogicalPlan::Window(window) => {
                let (input, keys) = self.push_into(&window.input)?;
                let calls = self.resolve(&window.window_expr, &keys)?.into_iter().map(|call| {
                    build::replace(call, |expr| {
                        let Expr::WindowFunction(mut function) = expr.clone() else { return None };
                        function.params.partition_by.extend(keys.clone());
                        Some(Expr::WindowFunction(function))
                    })
                });
                Ok((build::window(input, calls.collect::<Result<_>>()?)?, keys))
            }
            LogicalPlan::Sort(sort) => self.push_into(&sort.input),
            LogicalPlan::Limit(limit) => match (limit.get_skip_type(), limit.get_fetch_type()) {
                (Ok(SkipType::Literal(offset)), Ok(FetchType::Literal(Some(count)))) => {
                    self.limit(&limit.input, offset, count)
                }
                _ => Err(Error::internal("a LIMIT that is not a number")),
            },
            LogicalPlan::Union(union) => {
                let names = self.fresh_names();
                let branches = union.inputs.iter().map(|branch| {
                    let (plan, keys) = self.push_into(branch)?;
                    let keys = keys.into_iter().zip(&names).map(|(key, name)| key.alias(name));
                    build::project(plan, build::columns(branch).into_iter().chain(keys).collect())
                });
                Ok((
                    build::union(branches.collect::<Result<_>>()?)?,
                    names.iter().map(|name| build::column(name)).collect(),
                ))
            }
            LogicalPlan::Join(join) => self.join(join),
            LogicalPlan::Unnest(unnest) => {
                let (input, keys) = self.push_into(&unnest.input)?;
                let unnested = LogicalPlanBuilder::new(input)
                    .unnest_columns_with_options(unnest.exec_columns.clone(), unnest.options.clone());
                Ok((unnested.and_then(LogicalPlanBuilder::build).map_err(from_engine)?, keys))
            }
            _ => Err(Error::unsupported("A correlated reference in the input of a script or of a Java table function")),
        }
    }

    fn aggregate(&mut self, aggregate: &Aggregate) -> Result<Keyed> {
        let (input, keys) = self.push_into(&aggregate.input)?;
        let (grouped, has_total) = match &aggregate.group_expr[..] {
            // First in each set, so that the bits of the other keys stay where they were in the set's number.
            [Expr::GroupingSet(GroupingSet::GroupingSets(sets))] => {
                let keyed = sets.iter().map(|set| [&keys[..], set].concat()).collect();
                (vec![Expr::GroupingSet(GroupingSet::GroupingSets(keyed))], sets.iter().any(Vec::is_empty))
            }
            plain => ([plain, &keys].concat(), plain.is_empty()),
        };
        let groups = build::aggregate(input, grouped, self.resolve(&aggregate.aggr_expr, &keys)?)?;
        if !has_total {
            return Ok((groups, keys));
        }
        // An aggregate without keys gives a row even for a value that has none.
        let (values, all_keys) = self.fresh_values()?;
        let (joined, mut results) = self.planner.join_groups(values, groups, aggregate, same_keys(&all_keys, &keys))?;
        let set_number = cast(build::column(Aggregate::INTERNAL_GROUPING_ID), DataType::Int64);
        let every_key_left_out = lit(-1_i64);
        results
            .insert(Column::new_unqualified(Aggregate::INTERNAL_GROUPING_ID), or_else(set_number, every_key_left_out)?);
        let exprs = aggregate.schema.columns().into_iter().map(|column| match results.remove(&column) {
            Some(result) => result.alias(column.name),
            None => Expr::Column(column),
        });
        Ok((build::project(joined, exprs.chain(all_keys.clone()).collect())?, all_keys))
    }

    fn join(&mut self, join: &Join) -> Result<Keyed> {
        let (left, keys) = self.push_into(&join.left)?;
        let mut conditions = self.resolve(&join.filter, &keys)?;
        if keeps_left(join.join_type) && !self.is_read_by(&join.right) {
            return Ok((build::join(left, join.join_type, join.right.as_ref().clone(), conditions)?, keys));
        }
        let (right, right_keys) = self.push_into(&join.right)?;
        conditions.extend(same_keys(&keys, &right_keys));
        let joined = build::join(left, join.join_type, right, conditions)?;
        if keeps_left(join.join_type) {
            return Ok((joined, keys));
        }
        let names = self.fresh_names();
        let either = keys.into_iter().zip(right_keys).zip(&names);
        let either = either.map(|((left, right), name)| Ok(or_else(left, right)?.alias(name)));
        Ok((
            build::extend(joined, either.collect::<Result<_>>()?)?,
            names.iter().map(|name| build::column(name)).collect(),
        ))
    }

    fn limit(&mut self, limited: &LogicalPlan, offset: usize, count: usize) -> Result<Keyed> {
        // A projection between the limit and its sort only drops columns.
        let sorted = match limited {
            LogicalPlan::Projection(projection) if matches!(*projection.input, LogicalPlan::Sort(_)) => {
                Some(&*projection.input).filter(|_| projection.expr.iter().all(|expr| expr.try_as_col().is_some()))
            }
            _ => None,
        };
        let limited = sorted.unwrap_or(limited);
        let (input, keys) = self.push_into(limited)?;
        let order = if let LogicalPlan::Sort(sort) = limited { &sort.expr[..] } else { &[] };
        let order_keys = self.resolve(order.iter().map(|key| &key.expr), &keys)?;
        let order: Vec<SortExpr> = order.iter().zip(order_keys).map(|(key, expr)| key.with_expr(expr)).collect();
        let (numbered, number) = self.planner.number_rows(input, &keys, &order)?;
        let bound = |rows: usize| Typed::new(lit(rows as i64), HiveType::BigInt);
        let kept = self.planner.call("between", vec![number, bound(offset + 1), bound(offset + count)])?;
        Ok((build::filter(numbered, vec![kept.expr])?, keys))
    }

    fn is_read_by(&self, plan: &LogicalPlan) -> bool {
        outer_columns(plan).iter().any(|column| self.columns.contains(column))
    }

    fn fresh_names(&mut self) -> Vec<String> {
        (0..self.columns.len()).map(|_| self.planner.fresh_name("_outer")).collect()
    }

    /// One more copy of the domain, under names of its own.
    fn fresh_values(&mut self) -> Result<Keyed> {
        let names = self.fresh_names();
        let renamed = build::columns(&self.values).into_iter().zip(&names).map(|(column, name)| column.alias(name));
        let plan = build::project(self.values.clone(), renamed.collect())?;
        Ok((plan, names.iter().map(|name| build::column(name)).collect()))
    }

    /// The expressions, reading the domain's columns where they read the outer rows.
    fn resolve<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, keys: &[Expr]) -> Result<Vec<Expr>> {
        let key = |expr: &Expr| match expr {
            Expr::OuterReferenceColumn(_, column) => {
                Some(keys[self.columns.iter().position(|known| known == column)?].clone())
            }
            _ => None,
        };
        exprs.into_iter().map(|expr| build::replace(expr.clone(), key)).collect()
    }
}
