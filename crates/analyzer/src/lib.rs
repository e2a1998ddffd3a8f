//! Gives a syntax tree its meaning: a typed logical plan, or a command.
//!
//! Analysis is a pure function of the tree, a snapshot of the catalog and the settings. The plans that it gives have
//! three properties that later phases rely on: every column has a name of its own (`price#7`), every conversion is
//! written out, and every subquery has become a join.

mod access;
mod acid;
mod buckets;
mod build;
mod constraints;
mod context;
mod data_type;
mod ddl;
mod explain;
mod expr;
mod insert;
mod java;
mod load;
mod materialized;
mod multi_insert;
mod planner;
mod query;
mod scope;
mod source;
mod statistics;
mod subquery;
mod system;
mod view;

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::LogicalPlan;
use skep_config::keys;
use skep_error::Result;
use skep_syntax::ast::{self, Statement};
use skep_types::{Column, Release};

pub use access::{AccessCommand, Columns, Need, Needs, Object, PlaceUse, Usage, needs};
pub use acid::{AcidCommand, CompactionFilter, TableLock, number_keys};
pub use buckets::Bucketing;
pub use context::{CatalogSnapshot, Context, qualify};
pub(crate) use data_type::resolve_type;
pub use ddl::*;
pub use explain::{Explanation, Input};
pub(crate) use expr::constant;
pub use insert::{Destination, TableDestination, Write, WriteStatement};
pub use java::JavaCode;
pub use load::{insert_files, load_as_insert};
pub use materialized::{Definition, stored_rows};
pub use multi_insert::SharedSource;
use planner::Planner;
pub use source::{HiveTable, Portion};
pub use statistics::Survey;
pub use system::SystemRows;
pub(crate) use view::analyze_view;

pub enum Analyzed {
    Query(Query),
    /// INSERT, or CREATE TABLE AS SELECT.
    Write(WriteStatement),
    /// ANALYZE TABLE
    Survey(Survey),
    Command(Command),
    Explain {
        wanted: Explanation,
        statement: Box<Analyzed>,
    },
    /// The answer to EXPLAIN AST.
    SyntaxTree(String),
}

impl Analyzed {
    /// The plans of the statement's queries.
    pub fn plans(&mut self) -> Vec<&mut LogicalPlan> {
        match self {
            Self::Query(query) => vec![&mut query.plan],
            Self::Write(statement) => {
                let shared = statement.shared.iter_mut().map(|source| &mut source.query);
                shared.chain(statement.writes.iter_mut().map(|write| &mut write.query)).collect()
            }
            Self::Survey(survey) => vec![&mut survey.query],
            Self::Explain { statement, .. } => statement.plans(),
            Self::Command(_) | Self::SyntaxTree(_) => Vec::new(),
        }
    }
}

pub struct Query {
    pub plan: LogicalPlan,
    /// One for each column of the plan, named as clients see it.
    pub columns: Vec<Column>,
}

pub fn analyze(statement: &Statement, context: &Context) -> Result<Analyzed> {
    ddl::check_no_index_named(statement, context)?;
    ddl::check_views_untouched(statement, context)?;
    ddl::check_has_no_handler(statement, context)?;
    match statement {
        Statement::Query(query) => analyze_query(query, context).map(Analyzed::Query),
        Statement::Insert(insert) => insert::analyze_insert(insert, context).map(Analyzed::Write),
        Statement::Change(change) => acid::analyze_change(change, context),
        Statement::CreateTable(create) => match &create.query {
            Some(query) => insert::analyze_create_as(create, query, context),
            None => ddl::analyze(statement, context).map(Analyzed::Command),
        },
        Statement::Truncate { table, partition, columns, .. } if !columns.is_empty() => {
            ddl::truncate_columns(table, partition.as_ref(), columns, context).map(Analyzed::Write)
        }
        Statement::MaterializedView(statement) => ddl::analyze_materialized(statement, context),
        // Others change a store's rows unseen, so no figure would stay true.
        Statement::Analyze(analyze) if ddl::has_handler(&analyze.table, context) => {
            Ok(Analyzed::Command(Command::Nothing))
        }
        Statement::Analyze(analyze) => statistics::analyze_survey(analyze, context).map(Analyzed::Survey),
        Statement::Explain { mode, statement } => explain::analyze_explain(*mode, statement, context),
        _ => ddl::analyze(statement, context).map(Analyzed::Command),
    }
}

fn analyze_query(query: &ast::Query, context: &Context) -> Result<Query> {
    let mut planner = Planner::new(context);
    let mut relation = planner.query(query)?;
    let qualify = context.settings.flag(keys::RESULTSET_USE_UNIQUE_COLUMN_NAMES);
    // Rows that pass through one of Hive's jobs lose the case of their structs' fields.
    let is_job = |node: &LogicalPlan| {
        use LogicalPlan::{Filter, Limit, Projection, TableScan};
        Ok(!matches!(node, TableScan(_) | Filter(_) | Projection(_) | Limit(_)))
    };
    let keeps_case = !context.settings.text(keys::FETCH_TASK_CONVERSION).eq_ignore_ascii_case("none")
        && !relation.plan.exists(is_job).map_err(skep_functions::from_engine)?;
    if context.call.release < Release::Hive4 {
        relation = planner.shorten_constants(relation)?;
    }
    let columns = relation.scope.columns.into_iter().map(|column| {
        let ty = if keeps_case { column.value.ty } else { column.value.ty.to_lowercase() };
        match column.qualifier.filter(|_| qualify) {
            Some(qualifier) => Column::new(format!("{qualifier}.{}", column.name), ty),
            None => Column::new(column.name, ty),
        }
    });
    Ok(Query { plan: relation.plan, columns: columns.collect() })
}
