//! Transactional tables: the transaction around each statement that uses one, compaction, and streaming ingest.

mod commands;
mod compaction;
mod compactor;
mod copy;
mod ingest;
mod listing;
mod locking;
mod show;
mod spelling;

use std::sync::LazyLock;
use std::time::Duration;

use itertools::Itertools;
use skep_analyzer::{Analyzed, Context, Destination, TableDestination, TableLock, WriteStatement};
use skep_config::{Settings, keys};
use skep_error::{Error, Kind, Result};
use skep_exec::{Events, WriteSpec};
use skep_metastore::{Lock, LockMode, NewTransaction, Table, TransactionKind};
use skep_plan::VirtualColumn;
use skep_types::{Column, HiveType};
use skep_warehouse::{OpenTransaction, Snapshot, Transaction};

pub(crate) use self::commands::{HeldLocks, adopt_directories, check_conversion, concatenate, run};
pub use self::compactor::Compactor;
pub(crate) use self::copy::files_to_export;
pub use self::ingest::{Receipt, RecordFormat, Stream, StreamOptions};
pub(crate) use self::listing::Listings;
pub(crate) use self::show::{describe, explain_locks};
pub(crate) use self::spelling::respell;
use crate::{Output, Session};

/// A shorter `hive.txn.timeout` would have the heartbeat take the catalog's lock all the time.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(100);

static HOST: LazyLock<String> = LazyLock::new(|| {
    std::fs::read_to_string("/proc/sys/kernel/hostname").map_or_else(|_| "localhost".into(), |name| name.trim().into())
});

/// The transaction of one statement, which has none unless it reads or writes the rows of a transactional table.
#[derive(Default)]
pub(crate) struct StatementTransaction {
    open: Option<OpenTransaction>,
    /// Whether the statement may leave work for the cleaner.
    changes: bool,
    /// The locks that a remote metastore has just not granted.
    blocked: Option<Vec<Lock>>,
    /// Locks that the statement has waited for, and the transaction that holds them for it. Its own begins later, so
    /// that it overlaps none of those whom it waited for.
    holder: Option<(Vec<Lock>, OpenTransaction)>,
}

impl StatementTransaction {
    /// Opens it under the snapshot that the statement lists its files in, and gives the writes their ids.
    pub async fn open(
        &mut self,
        analyzed: &mut Analyzed,
        snapshot: &Snapshot,
        context: &Context<'_>,
        session: &Session,
    ) -> Result<()> {
        let (warehouse, locks) = (session.warehouse(), analyzed.locks());
        let shared = locks.iter().filter(|held| !held.table.temporary).map(|held| held.lock.clone()).collect_vec();
        let transactional = locks.iter().filter(|held| held.table.is_transactional()).collect_vec();
        let changed = transactional.iter().filter(|held| held.lock.mode != LockMode::SharedRead);
        let changed = changed.map(|TableLock { table, .. }| &**table).unique_by(|table| &table.name).collect_vec();
        self.changes = !changed.is_empty() && !warehouse.metastore().is_remote();
        if session.settings().flag(keys::SKEP_READ_ONLY) {
            // Even a reader's transaction is a change to the catalog, and its locks would hold up others.
        } else if warehouse.metastore().is_remote() {
            // A command takes its write id as it commits, if it needs one.
            let written = if matches!(analyzed, Analyzed::Command(_)) { &[] } else { &changed[..] };
            let wanted = locking::hives_locks(analyzed, &locks, session.settings());
            self.open_remote(wanted, written, snapshot, session).await?;
        } else if !transactional.is_empty() && !matches!(analyzed, Analyzed::Command(_)) {
            let kind = if self.changes { TransactionKind::Write } else { TransactionKind::Read };
            let new = new_transaction(kind, shared, session.settings());
            self.open = Some(warehouse.open_transaction(snapshot, &new, &changed).await?);
        } else if !shared.is_empty() && session.settings().flag(keys::SUPPORT_CONCURRENCY) {
            warehouse.metastore().check_locks(&shared).await?;
        }
        writes_of(analyzed).map_or(Ok(()), |statement| self.number_writes(statement, context))
    }

    async fn open_remote(
        &mut self,
        mut locks: Vec<Lock>,
        written: &[&Table],
        snapshot: &Snapshot,
        session: &Session,
    ) -> Result<()> {
        if locks.is_empty() && written.is_empty() {
            return Ok(());
        }
        let writes = locks.iter().any(|lock| lock.mode != LockMode::SharedRead);
        if let Some((_, holder)) = self.holder.take_if(|(held, _)| *held != locks) {
            holder.end().await;
        } else if self.holder.is_some() {
            locks.clear();
        }
        let kind = if writes { TransactionKind::Write } else { TransactionKind::Read };
        let new = new_transaction(kind, locks, session.settings());
        let opened = session.warehouse().open_transaction(snapshot, &new, written).await;
        self.blocked = matches!(&opened, Err(error) if error.kind() == Kind::Conflict).then_some(new.locks);
        opened.map(|open| self.open = Some(open))
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked.is_some()
    }

    /// The caller must hold no snapshot, since whoever has the locks may be about to commit in the same home.
    pub async fn wait_for_locks(&mut self, session: &Session) -> Result<()> {
        let (warehouse, control) = (session.warehouse(), session.control());
        let Some((locks, remote)) = self.blocked.take().zip(warehouse.metastore().remote()) else { return Ok(()) };
        let mut new = new_transaction(TransactionKind::Lock, Vec::new(), session.settings());
        let holder = warehouse.open_transaction(&warehouse.snapshot(&[]).await?, &new, &[]).await?;
        let id = self.holder.insert((locks.clone(), holder)).1.id();
        new.locks = locks;
        let outcome = remote.lock(id, &new, &|| control.is_cancelled()).await;
        if control.is_cancelled() { Err(Error::cancelled()) } else { outcome }
    }

    /// What is only explained keeps the write id 0.
    fn number_writes(&self, statement: &mut WriteStatement, context: &Context) -> Result<()> {
        for (position, write) in statement.writes.iter_mut().enumerate() {
            if let Destination::Table(TableDestination { table, version, .. }) = &mut write.destination {
                version.write_id = self.open.as_ref().and_then(|open| open.write_id(&table.name)).unwrap_or(0);
                version.statement =
                    position.try_into().map_err(|_| Error::semantic("The statement has too many inserts"))?;
            }
        }
        skep_analyzer::number_keys(statement, context)
    }

    /// What the statement writes is to be declared on this.
    pub fn begin(&self, session: &Session) -> Transaction {
        let mut transaction = session.warehouse().begin();
        self.open.iter().for_each(|open| transaction.within(open));
        transaction
    }

    /// That of a query lasts until its last row has been taken.
    pub async fn end(self, outcome: Result<Output>, session: &Session) -> Result<Output> {
        let all: Vec<_> = self.open.into_iter().chain(self.holder.map(|(_, holder)| holder)).collect();
        let (is_open, end) = (!all.is_empty(), async move {
            for open in all {
                open.end().await;
            }
        });
        match outcome {
            Ok(output) if is_open && !output.columns.is_empty() => Ok(output.followed_by(end)),
            outcome => {
                end.await;
                if self.changes && outcome.is_ok() {
                    // The statement has succeeded, and whatever cleans next will try again.
                    let _ = session.warehouse().clean().await;
                }
                outcome
            }
        }
    }
}

fn writes_of(analyzed: &mut Analyzed) -> Option<&mut WriteStatement> {
    match analyzed {
        Analyzed::Write(statement) => Some(statement),
        Analyzed::Explain { statement, .. } => writes_of(statement),
        _ => None,
    }
}

fn new_transaction(kind: TransactionKind, locks: Vec<Lock>, settings: &Settings) -> NewTransaction {
    let timeout = settings.period(keys::TXN_TIMEOUT).max(SHORTEST_TIMEOUT);
    NewTransaction { kind, user: settings.user().into(), host: HOST.clone(), timeout, locks }
}

/// Has a write to a full ACID table make events of its rows.
pub(crate) fn with_events(mut spec: WriteSpec, destination: &Destination, settings: &Settings) -> WriteSpec {
    match destination {
        Destination::Table(TableDestination { table, version, .. }) if table.is_full_acid() => {
            if version.deletes {
                return deleting(spec, version.write_id, settings.flag(keys::MERGE_CARDINALITY_CHECK));
            }
            spec.events = Some(Events::Insert { write_id: version.write_id, statement: version.statement });
            spec
        }
        _ => spec,
    }
}

/// From a write of a table's rows, one of the ids of rows to delete.
fn deleting(mut spec: WriteSpec, write_id: i64, refuses_repeats: bool) -> WriteSpec {
    let given = [VirtualColumn::row_id_fields(), vec![Column::new("deletes", HiveType::Boolean)]].concat();
    let columns = std::mem::replace(&mut spec.format.columns, given);
    WriteSpec { events: Some(Events::Delete { write_id, columns, refuses_repeats }), profiles: false, ..spec }
}

/// Temporary tables have no place in the catalog's queue.
fn check_compactable(table: &Table) -> Result<()> {
    if table.temporary { Err(Error::unsupported("Compacting a temporary table")) } else { Ok(()) }
}
