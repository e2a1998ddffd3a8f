//! The locks that a statement takes in a remote metastore, which are those that Hive would take.

use itertools::Itertools;
use skep_analyzer::{Analyzed, Command, Destination, TableLock};
use skep_config::{Settings, keys};
use skep_metastore::{Lock, LockMode, Table};

/// Transactional tables are always locked, and other managed ones where Hive's sessions would respect it.
pub(super) fn hives_locks(analyzed: &Analyzed, locks: &[TableLock], settings: &Settings) -> Vec<Lock> {
    let locks_all =
        settings.flag(keys::SUPPORT_CONCURRENCY) && settings.text(keys::TXN_MANAGER).ends_with(".DbTxnManager");
    let is_locked = |table: &Table| match analyzed {
        _ if table.temporary => false,
        // It is a compaction, which has a transaction of its own.
        Analyzed::Command(Command::Concatenate { .. }) if table.is_transactional() => false,
        _ => table.is_transactional() || (locks_all && !table.is_external()),
    };
    let strengthened = |TableLock { table, lock }: &TableLock| match lock.mode {
        LockMode::SharedWrite if !table.is_transactional() || overwrites(analyzed, table) => {
            Lock { mode: LockMode::Exclusive, ..lock.clone() }
        }
        _ => lock.clone(),
    };
    locks.iter().filter(|held| is_locked(&held.table)).map(strengthened).collect_vec()
}

/// The server finds conflicts only between updates, so an overwrite must have the table to itself.
fn overwrites(analyzed: &Analyzed, table: &Table) -> bool {
    match analyzed {
        Analyzed::Command(Command::Load(load)) => load.overwrite,
        Analyzed::Write(statement) => statement.writes.iter().any(|write| {
            matches!(&write.destination, Destination::Table(target) if target.overwrite && target.table.name == table.name)
        }),
        _ => false,
    }
}
