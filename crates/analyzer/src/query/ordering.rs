//! ORDER BY, SORT BY, DISTRIBUTE BY and CLUSTER BY.
//!
//! The last three describe what each of Hive's reducers sees. With a LIMIT, Hive ends in one reducer that gets every
//! row, so they are a plain sort.

use std::slice::from_ref;
use std::sync::Arc;

use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use skep_config::{Settings, keys};
use skep_error::{Error, Result, Span};
use skep_functions::{Typed, from_engine};
use skep_plan::Reduce;
use skep_syntax::ast::{self, ExprKind, Literal, OrderItem};
use skep_types::{HiveType, Release};

use super::RowOrder;
use crate::buckets::{JAVA_HASH, MURMUR_HASH, bucket_number};
use crate::build;
use crate::expr::Binder;
use crate::planner::Planner;

#[derive(Clone)]
pub(super) struct SortKey {
    pub sort: SortExpr,
    pub span: Span,
    ty: HiveType,
    role: Role,
}

/// Either all of a query's keys are `Order`, or none is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Sorts all the rows.
    Order,
    /// Sorts the rows of each reducer.
    Sort,
    /// Chooses the reducer.
    Distribute,
}

pub(super) fn sort_keys(binder: &mut Binder, query: &ast::Query, order: RowOrder) -> Result<Vec<SortKey>> {
    // Here NULL comes first, whatever it does in ORDER BY.
    let ascending = |exprs: &[ast::Expr]| -> Vec<OrderItem> {
        exprs.iter().map(|expr| OrderItem { expr: expr.clone(), descending: false, nulls_first: Some(true) }).collect()
    };
    let mut clause = |items: &[OrderItem]| items.iter().map(|item| sort_key(binder, item)).collect::<Result<Vec<_>>>();
    let mut order_by = clause(&query.order_by)?;
    let sort_by = clause(&query.sort_by)?;
    let cluster_by = clause(&ascending(&query.cluster_by))?;
    let distribute_by = clause(&ascending(&query.distribute_by))?;
    let clash = match (order_by.first(), sort_by.first(), cluster_by.first(), distribute_by.first()) {
        (Some(_), Some(key), ..) => Some(("ORDER BY and SORT BY", key)),
        (Some(_), _, Some(key), _) => Some(("CLUSTER BY and ORDER BY", key)),
        (_, Some(key), Some(_), _) => Some(("CLUSTER BY and SORT BY", key)),
        (.., Some(_), Some(key)) => Some(("CLUSTER BY and DISTRIBUTE BY", key)),
        _ => None,
    };
    if let Some((clauses, key)) = clash {
        return Err(Error::semantic(format!("Cannot have both {clauses} clauses")).at(key.span));
    }
    let settings = binder.planner.context.settings;
    if order == RowOrder::Ignored && settings.flag(keys::REMOVE_ORDERBY_IN_SUBQUERY) {
        order_by.clear();
    }
    if let Some(key) = order_by.first().filter(|_| query.limit.is_none())
        && settings.is_strict(keys::STRICT_CHECKS_ORDERBY_NO_LIMIT)
    {
        let error = Error::semantic("Order by-s without limit are disabled for safety reasons.").at(key.span);
        return Err(error.with_hint(Settings::strict_hint(keys::STRICT_CHECKS_ORDERBY_NO_LIMIT)));
    }

    // A subquery in an expression becomes a join, which keeps no order, and can be decorrelated only through a sort.
    let is_one_sort = !order_by.is_empty() || query.limit.is_some() || !binder.planner.surroundings.outer.is_empty();
    let in_role = |keys: Vec<SortKey>, role| keys.into_iter().map(move |key| SortKey { role, ..key });
    let mut keys: Vec<_> = if is_one_sort {
        [order_by, sort_by, cluster_by, distribute_by].into_iter().find(|keys| !keys.is_empty()).unwrap_or_default()
    } else {
        let distribute = in_role([distribute_by, cluster_by.clone()].concat(), Role::Distribute);
        distribute.chain(in_role([sort_by, cluster_by].concat(), Role::Sort)).collect()
    };
    keys.retain(|key| key.role == Role::Distribute || key.sort.expr.as_literal().is_none());
    Ok(keys)
}

impl Planner<'_> {
    pub(super) fn order_rows(&mut self, input: LogicalPlan, keys: Vec<SortKey>) -> Result<LogicalPlan> {
        if keys.iter().all(|key| key.role == Role::Order) {
            return Ok(build::sort(input, keys.into_iter().map(|key| key.sort).collect()));
        }
        let (distribute, sort): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| key.role == Role::Distribute);
        let keys: Vec<_> = distribute.into_iter().map(|key| Typed::new(key.sort.expr, key.ty)).collect();
        let mut order: Vec<_> = sort.into_iter().map(|key| key.sort).collect();
        let Some(count) = self.numbered_reducers().filter(|_| !keys.is_empty()) else {
            let keys = keys.into_iter().map(|key| key.expr).collect();
            return Ok(Reduce { input: Arc::new(input), keys, order }.into_plan());
        };

        // One thread may do the work of several reducers, and must do one after another.
        let hash = if self.context.call.release == Release::Hive2 { JAVA_HASH } else { MURMUR_HASH };
        let reducer = bucket_number(hash, keys, count, self.context.functions, &self.context.call)?;
        let (expr, reducer) = self.name_value("_reducer", reducer);
        if !order.is_empty() {
            order.insert(0, reducer.expr.clone().sort(true, true));
        }
        let columns = build::columns(&input);
        let reduce = Reduce { input: Arc::new(build::extend(input, vec![expr])?), keys: vec![reducer.expr], order };
        build::project(reduce.into_plan(), columns)
    }

    /// The plan with each row's reducer as a last column, if the user chose both their number and their keys.
    pub(crate) fn with_reducers(&self, plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
        let reducer = Reduce::ending(plan).and_then(|reduce| reduce.keys.first());
        reducer.filter(|_| self.numbered_reducers().is_some()).map(|reducer| carrying(plan, reducer)).transpose()
    }

    fn numbered_reducers(&self) -> Option<i32> {
        self.context.settings.reducers().filter(|count| *count > 1)
    }
}

/// Carries a column of the operator that [`Reduce::ending`] finds up to the top of the plan.
fn carrying(plan: &LogicalPlan, column: &Expr) -> Result<LogicalPlan> {
    match plan {
        LogicalPlan::Extension(_) => Ok(plan.clone()),
        LogicalPlan::Projection(projection) => {
            build::project(carrying(&projection.input, column)?, [&projection.expr[..], from_ref(column)].concat())
        }
        _ => {
            let inputs = plan.inputs().into_iter().map(|input| carrying(input, column)).collect::<Result<_>>()?;
            plan.with_new_exprs(plan.expressions(), inputs).map_err(from_engine)
        }
    }
}

fn sort_key(binder: &mut Binder, item: &OrderItem) -> Result<SortKey> {
    let settings = binder.planner.context.settings;
    let by_position =
        settings.flag(keys::ORDERBY_POSITION_ALIAS) || settings.flag(keys::GROUPBY_ORDERBY_POSITION_ALIAS);
    let value = match position(&item.expr).filter(|_| by_position) {
        Some(position) => at_position(&binder.outputs.columns, position, item.expr.span)?.value.clone(),
        None => binder.bind(&item.expr)?,
    };
    Ok(SortKey { ty: value.ty.clone(), sort: binder.sort_expr(value, item)?, span: item.expr.span, role: Role::Order })
}

/// The number in `ORDER BY 2` or `GROUP BY 2`.
pub(super) fn position(expr: &ast::Expr) -> Option<usize> {
    match &expr.kind {
        ExprKind::Literal(Literal::Number { text, suffix: None }) => text.parse().ok(),
        _ => None,
    }
}

pub(super) fn at_position<T>(selected: &[T], position: usize, span: Span) -> Result<&T> {
    position.checked_sub(1).and_then(|index| selected.get(index)).ok_or_else(|| {
        let message = format!("Position alias {position} does not exist: the select list has {}", selected.len());
        Error::semantic(message).at(span)
    })
}
