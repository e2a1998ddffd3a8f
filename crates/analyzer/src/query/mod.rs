//! Queries: WITH, the body, and the clauses that arrange its rows.

mod constants;
pub(crate) mod cte;
mod from;
mod generate;
pub(crate) mod grouping;
pub(crate) mod hints;
mod join;
mod match_path;
mod ordering;
mod partitioned;
mod sample;
mod select;
mod set_operation;
mod transform;
mod unique_join;
mod values;

use skep_error::Result;
use skep_syntax::ast::{self, QueryBody};

use crate::build;
use crate::expr::{Binder, Clause};
use crate::planner::Planner;
use crate::scope::Relation;

/// Whether anything can observe the order of a query's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RowOrder {
    Kept,
    /// Hive drops ORDER BY from a subquery that has no LIMIT.
    Ignored,
}

impl Planner<'_> {
    /// Plans a query whose rows go to a client or a file. The plan's columns are exactly those of the scope.
    pub fn query(&mut self, query: &ast::Query) -> Result<Relation> {
        self.plan_query(query, RowOrder::Kept)
    }

    /// Plans a query that another reads.
    pub fn subquery(&mut self, query: &ast::Query) -> Result<Relation> {
        self.plan_query(query, RowOrder::Ignored)
    }

    fn plan_query(&mut self, query: &ast::Query, order: RowOrder) -> Result<Relation> {
        let order = if query.limit.is_some() { RowOrder::Kept } else { order };
        let mut relation = self.block(query.span, |planner| {
            planner.with_ctes(&query.with, |planner| match &query.body {
                QueryBody::Select(select) => planner.select(select, Some(query), order),
                body => {
                    let relation = planner.body(body, order)?;
                    planner.arrange(relation, query, order)
                }
            })
        })?;
        if let Some(limit) = query.limit {
            relation.plan = build::limit(relation.plan, limit.offset, limit.count);
        }
        Ok(relation)
    }

    fn body(&mut self, body: &QueryBody, order: RowOrder) -> Result<Relation> {
        match body {
            QueryBody::Select(select) => self.block(select.span, |planner| planner.select(select, None, order)),
            QueryBody::Values(values) => self.values(values),
            QueryBody::Nested(query) => self.plan_query(query, order),
            QueryBody::SetOperations { first, rest } => self.set_operations(first, rest),
        }
    }

    /// Sorts a finished relation by expressions over its own columns.
    fn arrange(&mut self, relation: Relation, query: &ast::Query, order: RowOrder) -> Result<Relation> {
        let Relation { plan, scope } = relation;
        let mut binder = Binder::new(self, &scope, Clause::SortOfResult);
        binder.outputs.columns.clone_from(&scope.columns);
        let keys = ordering::sort_keys(&mut binder, query, order)?;
        Ok(Relation { plan: self.order_rows(plan, keys)?, scope })
    }
}
