//! Inserts into stores. `OVERWRITE` is the same as `INTO`, as in Hive: a row replaces the one that has its key.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlanBuilder;
use itertools::Itertools;
use skep_analyzer::{Command, Destination, SharedSource, Write};
use skep_config::Settings;
use skep_error::{Error, Kind, Result};
use skep_exec::{Plan, WriteExec, WriteSpec};
use skep_functions::from_engine;
use skep_handlers::StoreSpec;
use skep_metastore::{FieldSchema, Table, parameter};
use skep_types::{Column, HiveType};
use skep_warehouse::{Transaction, location};

use super::{StoreChanges, check_unpartitioned, store_of};
use crate::Session;
use crate::cluster::Placement;
use crate::scan::bound_scans;
use crate::shared::spooled;
use crate::stages::{StagePlan, Task};

const WAITING: &str = "rows to insert";

pub struct StoreInsert {
    pub table: Arc<Table>,
    pub store: StoreSpec,
    pub creates_table: bool,
    /// Whether the statement reads a table that it writes to. The rows then wait in files until all are known.
    pub waits: bool,
}

/// Whether some write reads a store's table while another, or it itself, puts rows there.
pub(crate) fn reads_its_target(writes: &[Write], settings: &Settings) -> bool {
    let scans = writes.iter().flat_map(|write| bound_scans(&write.query)).collect_vec();
    let is_read =
        |store: StoreSpec| scans.iter().flat_map(|scan| &scan.store).any(|read| read.spec.is_same_table(&store));
    writes.iter().any(|write| match &write.destination {
        Destination::Table(target) => store_of(&target.table, settings).ok().flatten().is_some_and(is_read),
        Destination::Directory { .. } => false,
    })
}

pub(crate) async fn plan_insert(
    plan: &mut StagePlan,
    insert: StoreInsert,
    write: Write,
    mut parent: Option<usize>,
    placement: &Placement,
    session: &Session,
    transaction: Option<&mut Transaction>,
) -> Result<()> {
    let (StoreInsert { table, store, .. }, Write { mut query, numbered, .. }) = (&insert, write);
    check_unpartitioned(table, store)?;
    store.open()?.writer()?;
    if insert.waits {
        let near = location::of_table(table)?;
        let staging = transaction.map(|transaction| transaction.stage(near)).transpose()?;
        let columns = table.storage.columns.iter().map(FieldSchema::to_column);
        let columns = columns.chain(numbered.then(|| Column::new("#", HiveType::Int))).collect();
        let (operators, rows) = spooled(WAITING, SharedSource { query, columns }, staging, placement, session).await?;
        parent = Some(plan.push(Task::Shared(operators), parent));
        query =
            LogicalPlanBuilder::scan(WAITING, rows, None).and_then(LogicalPlanBuilder::build).map_err(from_engine)?;
    }
    let spec = WriteSpec::plain(Default::default(), table.name.to_string(), store.format.clone());
    let spec = WriteSpec { numbered, store: Some(store.clone()), ..spec };
    let write = plan.push(Task::Write(placement.engine().plan_write(&query, spec).await?), parent);
    if insert.creates_table {
        let create = Command::CreateTable { table: Box::new(Table::clone(table)), if_not_exists: false };
        plan.push(Task::Ddl(Box::new(create)), [write]);
    }
    plan.store_inserts.push(insert);
    Ok(())
}

/// The inserts of a statement that is running.
pub(crate) struct OpenInserts {
    stores: Vec<StoreSpec>,
    changes: StoreChanges,
}

impl OpenInserts {
    pub async fn begin(inserts: Vec<StoreInsert>, session: &Session) -> Result<Self> {
        let mut changes = StoreChanges::default();
        for StoreInsert { table, store, creates_table, .. } in &inserts {
            session.settings().check_writable("INSERT")?;
            if *creates_table {
                changes = StoreChanges::create(table, session).await?;
            } else {
                store.open()?.verify().await?;
                disown_statistics(table, session).await?;
            }
        }
        Ok(Self { stores: inserts.into_iter().map(|insert| insert.store).collect(), changes })
    }

    /// Adds to the statement's error what it has left behind.
    pub async fn fail(self, error: Error, session: &Session) -> Error {
        if self.stores.is_empty() || self.changes.undo(session).await {
            return error;
        }
        let stores = self.stores.iter().map(ToString::to_string).unique().join(" and ");
        let warning = format!("Some rows may have been written to {stores}, which has no commit of several rows");
        if error.kind() == Kind::Cancelled {
            return error.with_hint(warning);
        }
        let told = Error::execution(format!("{}. {warning}", error.message().trim_end_matches('.')));
        error.hint().into_iter().fold(told, Error::with_hint)
    }
}

/// Whether the operators of a `Write` stage put rows into a store.
pub(crate) fn is_put(write: &Plan) -> bool {
    write.downcast_ref::<WriteExec>().is_some_and(|write| write.spec().store.is_some())
}

/// Hive marks a new table's count of no rows as accurate, and would answer from it.
async fn disown_statistics(table: &Table, session: &Session) -> Result<()> {
    let mut new = table.clone();
    if new.parameters.remove(parameter::STATS_ACCURATE).is_none() {
        return Ok(());
    }
    let mut transaction = session.warehouse().begin();
    transaction.alter_table(table.clone(), new);
    transaction.commit().await.map(drop)
}
