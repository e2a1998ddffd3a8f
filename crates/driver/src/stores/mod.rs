//! Tables that have a storage handler. Their rows are in a store that takes no part in a commit.

mod insert;
mod lifecycle;

use std::sync::Arc;

use datafusion::logical_expr::TableScan;
pub(crate) use insert::{OpenInserts, StoreInsert, is_put, plan_insert, reads_its_target};
pub(crate) use lifecycle::StoreChanges;
use skep_analyzer::{HiveTable, Portion};
use skep_config::Settings;
use skep_error::{Error, Result};
use skep_exec::StoreScan;
use skep_handlers::StoreSpec;
use skep_metastore::Table;

use crate::format_spec;

/// `None` for a table of files.
pub(crate) fn store_of(table: &Table, settings: &Settings) -> Result<Option<StoreSpec>> {
    let spec = |_| StoreSpec::new(table, format_spec(table, &table.storage, settings), settings);
    table.storage_handler().map(spec).transpose()
}

/// What a scan is to read from its table's store, if that has one.
pub(crate) async fn bind(scan: &TableScan, source: &HiveTable, settings: &Settings) -> Result<Option<Arc<StoreScan>>> {
    let Some(store) = store_of(&source.table, settings)? else { return Ok(None) };
    check_unpartitioned(&source.table, &store)?;
    if matches!(source.portion, Portion::Percent(_) | Portion::Bytes(_)) {
        let error = Error::unsupported(format_args!("A sample by size of {store}"));
        return Err(error.with_hint("sample by ROWS or by BUCKET"));
    }
    Ok(Some(Arc::new(StoreScan::new(store, &scan.filters, &source.schema).await?)))
}

/// Hive lets such a table be declared, though its partitions all have the same rows.
fn check_unpartitioned(table: &Table, store: &StoreSpec) -> Result<()> {
    if table.is_partitioned() { Err(Error::unsupported(format_args!("Partitioning {store}"))) } else { Ok(()) }
}
