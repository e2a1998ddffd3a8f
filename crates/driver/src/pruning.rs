//! Partition pruning: runs a scan's filters over the partitions' values, to find the ones worth listing.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BinaryViewArray, RecordBatch};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, TableScan};
use datafusion::physical_expr::create_physical_expr;
use skep_analyzer::HiveTable;
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_functions::from_engine;
use skep_types::HiveType;

/// A partition that may hold rows for the scan.
pub(crate) struct Survivor {
    pub values: Vec<String>,
    /// The same values, in the types of the keys.
    pub typed: Vec<ScalarValue>,
}

/// Also takes out of the scan each filter that the choice of partitions has fully applied.
pub(crate) fn prune(
    scan: &mut TableScan,
    source: &HiveTable,
    partitions: Vec<Vec<String>>,
    settings: &Settings,
) -> Result<Vec<Survivor>> {
    let (keys, schema) = (&source.table.partition_keys, Arc::new(source.key_schema()));
    let columns = keys.iter().enumerate().map(|(position, key)| key_column(&partitions, position, &key.ty, settings));
    let batch = RecordBatch::try_new(schema, columns.collect::<Result<_>>()?).map_err(Error::internal)?;

    let mut kept = vec![true; partitions.len()];
    for condition in scan.filters.iter().filter_map(|filter| implied_on_keys(filter, source)) {
        let passing = evaluate(&condition, scan, &batch).map_err(from_engine)?;
        kept.iter_mut().zip(passing.as_boolean()).for_each(|(kept, passes)| *kept &= passes == Some(true));
    }
    scan.filters.retain(|filter| !source.decides_by_partition(filter));

    let survivors = partitions.into_iter().enumerate().filter(|(row, _)| kept[*row]).map(|(row, values)| {
        let typed = batch.columns().iter().map(|column| ScalarValue::try_from_array(column, row).map_err(from_engine));
        Ok(Survivor { values, typed: typed.collect::<Result<_>>()? })
    });
    survivors.collect()
}

/// The default partition's name stays itself in a string key, as in Hive, and is NULL in any other.
pub(crate) fn key_column(
    partitions: &[Vec<String>],
    position: usize,
    ty: &HiveType,
    settings: &Settings,
) -> Result<ArrayRef> {
    let default = settings.text(keys::EXEC_DEFAULT_PARTITION_NAME);
    let values = partitions.iter().map(|values| values.get(position).filter(|value| ty.is_text() || *value != default));
    let text: ArrayRef = Arc::new(values.collect::<BinaryViewArray>());
    skep_types::cast(&text, &HiveType::String, ty, settings.time_zone())
}

/// A condition on the partition keys alone that holds wherever the filter does: `ds = 1 OR ds = 2`, from
/// `(ds = 1 AND a > 0) OR (ds = 2 AND a < 0)`.
fn implied_on_keys(filter: &Expr, source: &HiveTable) -> Option<Expr> {
    match filter {
        _ if source.decides_by_partition(filter) => Some(filter.clone()),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
            [left, right].into_iter().filter_map(|side| implied_on_keys(side, source)).reduce(Expr::and)
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            Some(implied_on_keys(left, source)?.or(implied_on_keys(right, source)?))
        }
        _ => None,
    }
}

fn evaluate(condition: &Expr, scan: &TableScan, batch: &RecordBatch) -> datafusion::common::Result<ArrayRef> {
    let schema = DFSchema::try_from_qualified_schema(scan.table_name.clone(), &batch.schema())?;
    create_physical_expr(condition, &schema, &ExecutionProps::new(), &Default::default())?
        .evaluate(batch)?
        .into_array(batch.num_rows())
}
