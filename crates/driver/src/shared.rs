//! The source that the branches of a multi-insert share.
//!
//! It runs while the statement is planned, since the size of its files decides how the branches are.

use std::path::PathBuf;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{LogicalPlan, LogicalTableSource, TableScan, TableSource};
use skep_analyzer::{SharedSource, Write};
use skep_error::Result;
use skep_exec::{Plan, WriteSpec};
use skep_formats::{FormatSpec, SPOOL_CLASSES};
use skep_functions::from_engine;

use crate::Session;
use crate::cluster::Placement;
use crate::scan::source_of_files;

/// Runs the source if it has a directory to stage its rows in, and gives them to the readers.
pub(crate) async fn spool(
    source: SharedSource,
    readers: &mut [Write],
    staging: Option<PathBuf>,
    placement: &Placement,
    session: &Session,
) -> Result<Plan> {
    let (operators, rows) = spooled("multi-insert source", source, staging, placement, session).await?;
    let bind = |node| match node {
        LogicalPlan::TableScan(scan) if is_shared(&scan) => {
            Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source: rows.clone(), ..scan })))
        }
        _ => Ok(Transformed::no(node)),
    };
    for reader in readers {
        reader.query = std::mem::take(&mut reader.query).transform_up(bind).map_err(from_engine)?.data;
    }
    Ok(operators)
}

/// The operators that kept the source's rows in files, and a table of those.
pub(crate) async fn spooled(
    name: &str,
    source: SharedSource,
    staging: Option<PathBuf>,
    placement: &Placement,
    session: &Session,
) -> Result<(Plan, Arc<dyn TableSource>)> {
    let engine = placement.engine();
    let format = FormatSpec::new(SPOOL_CLASSES, source.columns, session.settings().time_zone());
    let spec = WriteSpec::plain(staging.clone().unwrap_or_default(), name.into(), format.clone());
    let operators = placement.ready(engine.plan_write(&source.query, spec).await?)?;
    crate::watch::announce_source(&operators, session);
    let written =
        if staging.is_some() { engine.run_write(operators.clone(), &session.control()).await? } else { vec![] };
    let files = written.into_iter().map(|file| session.storage().file(file.path)).collect::<Result<_>>()?;
    Ok((operators, source_of_files(name, files, format)))
}

/// Whether the scan still waits for the source's rows.
pub(crate) fn is_shared(scan: &TableScan) -> bool {
    scan.source.downcast_ref::<LogicalTableSource>().is_some()
}
