//! The locks that the metastore service's clients hold, which stop a statement at its commit.
//!
//! A lock is granted in a transaction of the catalog too, so none can be granted between this check and the commit.

use skep_error::Result;
use skep_metastore::LockMode::{Exclusive, ExclusiveWrite, SharedRead, SharedWrite};
use skep_metastore::{Change, Lock, LockMode, Table, partition_name};

use super::Planner;
use crate::transaction::{Operation, TableWrite};

impl Planner<'_> {
    pub(super) async fn check_clients_locks(&mut self, operations: &[Operation]) -> Result<()> {
        if matches!(operations.first(), Some(Operation::Client(_))) || self.warehouse.metastore.is_remote() {
            return Ok(());
        }
        let mut granted = self.catalog.lock_requests().await?;
        granted.retain(|request| request.acquired.is_some());
        if granted.is_empty() {
            return Ok(());
        }
        let mut wanted = operations.iter().flat_map(locks_of);
        let refusal = wanted.find_map(|wanted| granted.iter().find_map(|request| request.refuses(&wanted)));
        refusal.map_or(Ok(()), |refusal| Err(refusal.with_hint("run the statement again once the lock is released")))
    }
}

/// The locks that Hive would take for the same. Compaction and cleaning change no row, and take none.
fn locks_of(operation: &Operation) -> Vec<Lock> {
    let whole = |table: &Table, mode| vec![Lock::on(&table.name, None, mode)];
    // A transactional table keeps its old files for those who are reading them.
    let replacing = |table: &Table| if table.is_transactional() { ExclusiveWrite } else { Exclusive };
    match operation {
        Operation::Write(TableWrite { table, partition, overwrite, version, .. }) => {
            let mode = match version {
                _ if *overwrite => replacing(table),
                Some(version) if version.deletes => ExclusiveWrite,
                _ if table.is_transactional() => SharedRead,
                _ => SharedWrite,
            };
            each(table, [partition], mode)
        }
        Operation::Truncate { table, partitions: None } => whole(table, replacing(table)),
        Operation::Truncate { table, partitions: Some(partitions) } => each(table, partitions, replacing(table)),
        Operation::Rewrite { table, partition, .. } => each(table, [partition], Exclusive),
        Operation::Repack(repacking) => whole(&repacking.table, Exclusive),
        Operation::CreateTable(table) | Operation::DropTable { table, .. } => whole(table, Exclusive),
        Operation::AlterTable { old, new } => whole(old, if old.name == new.name { ExclusiveWrite } else { Exclusive }),
        Operation::RecordStatistics { table, .. } => whole(table, SharedRead),
        Operation::AddPartitions { table, partitions, .. } => {
            each(table, partitions.iter().map(|partition| &partition.values), SharedRead)
        }
        Operation::AlterPartitions { table, partitions } => {
            each(table, partitions.iter().map(|(old, _)| &old.values), Exclusive)
        }
        Operation::DropPartitions { table, partitions, .. } => each(table, partitions, Exclusive),
        Operation::ExchangePartitions { source, target, partitions } => {
            [each(source, partitions, Exclusive), each(target, partitions, Exclusive)].concat()
        }
        Operation::DropDatabase { name, .. } => {
            vec![Lock { database: name.clone(), table: None, partition: None, mode: Exclusive }]
        }
        Operation::Changes(changes) => {
            let visible = changes.iter().filter(|change| !matches!(change, Change::RecordEvent { .. }));
            visible.filter_map(Change::table).map(|table| Lock::on(table, None, SharedRead)).collect()
        }
        _ => Vec::new(),
    }
}

/// No values stand for the table itself.
fn each<'a>(table: &Table, partitions: impl IntoIterator<Item = &'a Vec<String>>, mode: LockMode) -> Vec<Lock> {
    let name = |values: &Vec<String>| (!values.is_empty()).then(|| partition_name(&table.partition_keys, values));
    partitions.into_iter().map(|values| Lock::on(&table.name, name(values), mode)).collect()
}
