//! Answers `count`, `min` and `max` of whole partitions from their seals, without opening a file.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Aggregate, EmptyRelation, Expr, LogicalPlan, Projection, lit};
use skep_analyzer::{Analyzed, Explanation};
use skep_error::Result;
use skep_exec::ScanSpec;
use skep_functions::from_engine;
use skep_metastore::Table;
use skep_types::HiveType;
use skep_warehouse::{Digest, Seal, SealedColumn};

use super::facts::{FEW_PARTITIONS, entries};
use crate::Session;
use crate::reads::Reads;
use crate::row_source::{RowSource, row_source};

/// The first day of the Gregorian calendar. Some files cannot hold the ten days before it.
const REFORM_DAY: i128 = -141_427;

/// `ANALYZE TABLE` is there to read the rows, and `EXPLAIN DEPENDENCY` to name the partitions.
pub(crate) fn may_answer(statement: &Analyzed) -> bool {
    match statement {
        Analyzed::Query(_) | Analyzed::Write(_) => true,
        Analyzed::Explain { wanted, statement } => !matches!(wanted, Explanation::Inputs(_)) && may_answer(statement),
        _ => false,
    }
}

/// The plan with constants in place of each aggregate that seals can answer. Its scans must be bound.
pub(crate) async fn answer(plan: LogicalPlan, reads: &Reads, session: &Session) -> Result<LogicalPlan> {
    let mut candidates = Vec::new();
    let collect = |node: &LogicalPlan| {
        if let LogicalPlan::Aggregate(aggregate) = node
            && aggregate.group_expr.is_empty()
        {
            candidates.push(aggregate.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply(collect).map_err(from_engine)?;
    let mut answers = Vec::new();
    for aggregate in candidates {
        if let Some(values) = values_of(&aggregate, reads, session).await? {
            answers.push((LogicalPlan::Aggregate(aggregate), values));
        }
    }
    if answers.is_empty() {
        return Ok(plan);
    }
    let replace = |node: LogicalPlan| {
        let Some((_, values)) = answers.iter().find(|(asked, _)| *asked == node) else {
            return Ok(Transformed::no(node));
        };
        let named = values.iter().zip(node.schema().columns());
        let exprs = named.map(|(value, name)| lit(value.clone()).alias_qualified(name.relation, name.name));
        let row = EmptyRelation { produce_one_row: true, schema: Arc::new(DFSchema::empty()) };
        let constants = Projection::try_new(exprs.collect(), Arc::new(LogicalPlan::EmptyRelation(row)))?;
        Ok(Transformed::yes(LogicalPlan::Projection(constants)))
    };
    plan.transform_down(replace).data().map_err(from_engine)
}

async fn values_of(aggregate: &Aggregate, reads: &Reads, session: &Session) -> Result<Option<Vec<ScalarValue>>> {
    let Some(rows) = row_source(&aggregate.input, reads).filter(|rows| !rows.is_filtered) else { return Ok(None) };
    let calls = aggregate.aggr_expr.iter().map(|call| call_of(call, &rows)).collect::<Option<Vec<_>>>();
    let Some(calls) = calls else { return Ok(None) };
    let Some(seals) = seals(&rows.table, rows.spec(), session).await? else { return Ok(None) };
    Ok(calls.into_iter().map(|(function, column)| value(function, column, &rows, &seals)).collect())
}

/// The function and the table's column, which `count(*)` has none of.
fn call_of<'a>(expr: &'a Expr, rows: &RowSource) -> Option<(&'a str, Option<usize>)> {
    let Expr::Alias(alias) = expr else { return None };
    let Expr::AggregateFunction(call) = alias.expr.as_ref() else { return None };
    match (call.func.name(), &call.params.args[..]) {
        _ if call.params.distinct || call.params.filter.is_some() => None,
        ("count", [Expr::Literal(value, _)]) if !value.is_null() => Some(("count", None)),
        (function @ ("count" | "min" | "max"), [value]) => Some((function, Some(rows.table_column(value)?))),
        _ => None,
    }
}

/// One for each part, if each has one that fits the files that were listed.
async fn seals(table: &Table, spec: &ScanSpec, session: &Session) -> Result<Option<Vec<Seal>>> {
    let (metastore, mut stored) = (session.warehouse().metastore(), Vec::new());
    // A remote metastore has no place for them.
    if metastore.is_remote() && !table.temporary {
        return Ok(None);
    }
    let are_many = spec.parts.len() > FEW_PARTITIONS;
    if are_many {
        stored = metastore.statistics_of_partitions(table, Seal::COLUMN).await?;
        if stored.len() < spec.parts.len() {
            return Ok(None);
        }
    }
    let Some(entries) = entries(table, &spec.parts, session).await? else { return Ok(None) };
    for entry in if are_many { &[] } else { &entries[..] } {
        stored.extend(metastore.column_statistics(table, &entry.values).await?);
    }
    let stored: HashMap<_, _> =
        stored.iter().filter_map(Seal::from_statistics).map(|seal| (seal.digest, seal)).collect();
    let digests = entries.iter().zip(&spec.parts).map(|(entry, part)| Digest::of(table, &entry.storage, &part.files));
    Ok(digests.map(|digest| stored.get(&digest).cloned()).collect())
}

fn value(function: &str, column: Option<usize>, rows: &RowSource, seals: &[Seal]) -> Option<ScalarValue> {
    let (spec, count) = (rows.spec(), |rows: u64| Some(ScalarValue::Int64(Some(rows.try_into().ok()?))));
    let filled = || spec.parts.iter().zip(seals).filter(|(_, seal)| seal.rows > 0);
    let total = seals.iter().map(|seal| seal.rows).sum();
    let Some(column) = column else { return count(total) };
    let (ty, layout) = (&spec.types[column], spec.schema.field(column).data_type());
    let null = || ScalarValue::try_new_null(layout).ok();

    if let Some(key) = column.checked_sub(spec.data_columns()) {
        let values = filled().map(|(part, seal)| Some((part.partition_values.get(key)?, seal.rows)));
        let values = values.collect::<Option<Vec<_>>>()?.into_iter().filter(|(value, _)| !value.is_null());
        return match function {
            "count" => count(values.map(|(_, rows)| rows).sum()),
            _ if ty.is_floating() => None,
            _ => {
                let better = |a, b| if (b < a) == (function == "min") { b } else { a };
                values.map(|(value, _)| value).reduce(better).cloned().or_else(null)
            }
        };
    }
    let name = &rows.table.storage.columns[column].name;
    let mut figures = filled().map(|(_, seal)| seal.columns.get(name).copied());
    let figures = figures.try_fold(SealedColumn { nulls: 0, range: None }, |all, part| Some(all.with(part?)))?;
    let present = total.checked_sub(figures.nulls)?;
    if function == "count" || present == 0 {
        return if function == "count" { count(present) } else { null() };
    }
    let number = figures.range.map(|(least, greatest)| if function == "min" { least } else { greatest })?.number();
    match *ty {
        HiveType::Decimal { precision, scale } => Some(ScalarValue::Decimal128(Some(number), precision, scale as i8)),
        HiveType::Date if number >= REFORM_DAY => Some(ScalarValue::Date32(Some(number.try_into().ok()?))),
        _ if ty.is_integer() => ScalarValue::Int64(Some(number.try_into().ok()?)).cast_to(layout).ok(),
        _ => None,
    }
}
