//! Tables that have a storage handler. Their rows are in a store that takes no part in a commit.

mod insert;
mod lifecycle;

use std::sync::Arc;

use datafusion::logical_expr::TableScan;
use futures::future::try_join_all;
pub(crate) use insert::{OpenInserts, StoreInsert, is_put, plan_insert, reads_its_target};
pub(crate) use lifecycle::StoreChanges;
use skep_analyzer::{Analyzed, HiveTable, Portion};
use skep_config::Settings;
use skep_error::{Error, Result};
use skep_exec::StoreScan;
use skep_handlers::StoreSpec;
use skep_metastore::Table;

use crate::scan::bound_scans;
use crate::{Session, format_spec};

/// `None` for a table of files.
pub(crate) fn store_of(table: &Table, settings: &Settings) -> Result<Option<StoreSpec>> {
    let spec = |_| StoreSpec::new(table, format_spec(table, &table.storage, settings), settings);
    table.storage_handler().map(spec).transpose()
}

/// What a scan is to read from its table's store, if that has one.
pub(crate) fn bind(scan: &TableScan, source: &HiveTable, settings: &Settings) -> Result<Option<Arc<StoreScan>>> {
    let Some(store) = store_of(&source.table, settings)? else { return Ok(None) };
    check_unpartitioned(&source.table, &store)?;
    if matches!(source.portion, Portion::Percent(_) | Portion::Bytes(_)) {
        let error = Error::unsupported(format_args!("A sample by size of {store}"));
        return Err(error.with_hint("sample by ROWS or by BUCKET"));
    }
    Ok(Some(Arc::new(StoreScan::new(store, &scan.filters, &source.schema))))
}

/// Asks the stores about the statement's scans. One may be slow to answer, so this must not hold up commits.
pub(crate) async fn divide(statement: &mut Analyzed, session: &Session) -> Result<()> {
    let (scans, control) = (statement.plans().into_iter().flat_map(|plan| bound_scans(plan)), session.control());
    let stores: Vec<_> = scans.filter_map(|scan| scan.store.clone()).collect();
    tokio::select! {
        biased;
        divided = try_join_all(stores.iter().map(|store| store.divide())) => divided.map(drop),
        () = control.cancelled() => Err(Error::cancelled()),
    }
}

/// Hive lets such a table be declared, though its partitions all have the same rows.
fn check_unpartitioned(table: &Table, store: &StoreSpec) -> Result<()> {
    if table.is_partitioned() { Err(Error::unsupported(format_args!("Partitioning {store}"))) } else { Ok(()) }
}
