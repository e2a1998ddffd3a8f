//! A query that can be run both here and on another engine, and what it takes to compare the two answers.
//!
//! SQL leaves open the order of rows whose keys tie, and which of them a `LIMIT` keeps. So here the query also gives
//! its sort keys, and one more row beyond each end of its `LIMIT`.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, LogicalPlan};
use skep_analyzer::{Analyzed, CatalogSnapshot, Portion};
use skep_error::{Error, Result};
use skep_functions::from_engine;
use skep_plan::Transform;
use skep_syntax::ast::{self, ExprKind, Ident, Limit, Literal, QueryBody, SelectItem, Statement};
use skep_types::Column;
use skep_types::calendar::NANOS_PER_SECOND;

use super::draft::Draft;
use super::scanned_tables;
use crate::{Session, catalog};

pub struct Trial {
    /// What the other engine is to run.
    pub text: String,
    pub(super) keyed_text: String,
    /// The columns of `text`. Sort keys may follow them here.
    pub columns: Vec<Column>,
    /// The positions of the sort keys. Rows that are equal in all of them may come in any order.
    pub keys: Vec<usize>,
    /// How many rows come here before the query's own.
    pub leading_rows: usize,
    /// The most rows that are the query's own.
    pub limit: Option<u64>,
    /// Why two runs may differ, even on one engine.
    pub chance: Option<&'static str>,
}

/// Why a query cannot be tried.
pub struct Untried(pub String);

pub(super) async fn plan(
    statement: Statement,
    text: &str,
    of_writes: bool,
    draft: &Draft,
    session: &Session,
) -> Result<Option<Result<Trial, Untried>>> {
    let untried = |why: String| Ok(Some(Err(Untried(why))));
    let (mut query, text) = match statement {
        Statement::Query(query) => (*query, text.to_owned()),
        Statement::Insert(insert) if of_writes && insert.from.is_some() && insert.branches.len() > 1 => {
            return untried("it has several inserts".into());
        }
        other => match source_of(other).filter(|_| of_writes) {
            Some(query) => (query.clone(), query.to_string()),
            None => return Ok(None),
        },
    };
    let statement = Statement::Query(Box::new(query.clone()));
    let drafted = draft.catalog(&statement, session).await?;
    if let Some(name) = drafted.tables.keys().filter(|name| draft.replaces(name)).min() {
        return untried(format!("it reads {name} as the scripts would leave it"));
    }
    let (catalog, _) = catalog::fetch(&statement, session).await?;
    let Ok(original) = analyze(&query, &catalog, session, None) else {
        return untried("it needs something that the scripts would create".into());
    };
    let is_script = |node: &LogicalPlan| {
        Ok(matches!(node, LogicalPlan::Extension(extension) if extension.node.as_any().is::<Transform>()))
    };
    if original.plan.exists(is_script).map_err(from_engine)? {
        return untried("it runs a program, which may change anything".into());
    }
    let chance = chance_in(&query, &original.plan, &catalog, session)?;

    let limit = query.limit;
    let leading_rows = limit.map_or(0, |limit| limit.offset.min(1));
    query.limit = limit.map(|Limit { count, offset }| Limit {
        count: count.saturating_add(leading_rows + 1).min(i32::MAX as u64),
        offset: offset - leading_rows,
    });
    let mut keys = Vec::new();
    for item in query.order_by.clone() {
        let width = original.columns.len() + keys.iter().filter(|key| **key >= original.columns.len()).count();
        let appended = || {
            let longer = with_item(&query, &item.expr, width)?;
            analyze(&longer, &catalog, session, None).ok()?;
            query = longer;
            Some(width)
        };
        // From a key that cannot be shown on, rows count as tied.
        let Some(position) = selected(&item.expr, &original.columns).or_else(appended) else { break };
        keys.push(position);
    }
    let (columns, leading_rows, limit) = (original.columns, leading_rows as usize, limit.map(|limit| limit.count));
    Ok(Some(Ok(Trial { text, keyed_text: query.to_string(), columns, keys, leading_rows, limit, chance })))
}

/// The query whose rows a statement writes, unless they are only `VALUES`.
fn source_of(statement: Statement) -> Option<ast::Query> {
    let query = match statement {
        Statement::CreateTable(create) => create.query?,
        Statement::Insert(mut insert) => {
            let ast::InsertBranch { mut query, lateral_views, .. } = insert.branches.pop()?;
            if let (Some(from), QueryBody::Select(select)) = (insert.from, &mut query.body) {
                let over = |input, view| ast::Relation::LateralView { input: Box::new(input), view: Box::new(view) };
                select.from = Some(lateral_views.into_iter().fold(from, over));
            }
            query.with.splice(..0, insert.with);
            query
        }
        _ => return None,
    };
    (!matches!(query.body, QueryBody::Values(_))).then_some(query)
}

/// `now` replaces the clock.
fn analyze(
    query: &ast::Query,
    catalog: &CatalogSnapshot,
    session: &Session,
    now: Option<i128>,
) -> Result<skep_analyzer::Query> {
    let text = query.to_string();
    let mut context = session.context(catalog, &text);
    context.call.now = now.unwrap_or(context.call.now);
    match skep_analyzer::analyze(&skep_syntax::parse_statement(&text)?, &context)? {
        Analyzed::Query(query) => Ok(query),
        _ => Err(Error::internal("a query is no query")),
    }
}

fn chance_in(
    query: &ast::Query,
    plan: &LogicalPlan,
    catalog: &CatalogSnapshot,
    session: &Session,
) -> Result<Option<&'static str>> {
    let has = |plan: &LogicalPlan, test: fn(&LogicalPlan) -> bool| plan.exists(|node| Ok(test(node))).unwrap_or(false);
    // The clock is folded into constants, so it shows only as a difference between two plans.
    let at = |second: i128| {
        let analyzed = analyze(query, catalog, session, Some(second * i128::from(NANOS_PER_SECOND)));
        analyzed.map(|query| query.plan.display_indent().to_string())
    };
    let beneath_limit = match plan {
        LogicalPlan::Limit(limit) if query.limit.is_some() => &limit.input,
        _ => plan,
    };
    let is_sampled = |portion: &Portion| !matches!(portion, Portion::All | Portion::Bucket { .. });
    Ok(if has(plan, |node| node.expressions().iter().any(Expr::is_volatile)) {
        Some("it calls a function such as rand")
    } else if at(1)? != at(2)? {
        Some("it reads the clock")
    } else if scanned_tables(plan).iter().any(|table| is_sampled(&table.portion)) {
        Some("it samples a table")
    } else if has(beneath_limit, |node| matches!(node, LogicalPlan::Limit(limit) if !is_sorted(&limit.input))) {
        Some("a subquery has a LIMIT and no ORDER BY")
    } else {
        None
    })
}

fn is_sorted(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => is_sorted(&projection.input),
        _ => matches!(plan, LogicalPlan::Sort(_)),
    }
}

/// The column that a sort key names by its number or its name.
fn selected(key: &ast::Expr, columns: &[Column]) -> Option<usize> {
    match &key.kind {
        ExprKind::Literal(Literal::Number { text, suffix: None }) => {
            text.parse::<usize>().ok()?.checked_sub(1).filter(|position| *position < columns.len())
        }
        ExprKind::Name(name) => {
            let is_named =
                |column: &Column| column.name.rsplit('.').next().map(str::to_lowercase) == Some(name.lower());
            columns.iter().position(is_named)
        }
        _ => None,
    }
}

fn with_item(query: &ast::Query, expr: &ast::Expr, position: usize) -> Option<ast::Query> {
    let mut query = query.clone();
    let QueryBody::Select(select) = &mut query.body else { return None };
    let alias = Ident { text: format!("sort key {position}"), quoted: true, span: expr.span };
    select.items.push(SelectItem { expr: expr.clone(), aliases: vec![alias] });
    Some(query)
}
