//! The commit protocol, and the recovery that finishes it.
//!
//! 1. Flush the staged files. Take the lock, and finish any interrupted commit.
//! 2. Plan: check the statement against the catalog and the disk as they are now. Its catalog changes go into a SQL
//!    transaction that stays open, so whatever the catalog would refuse is refused here.
//! 3. Publish the record. This is the commit point: nothing visible changed before it, and nothing is undone after.
//! 4. Run the steps, then commit the SQL transaction, which also marks the record as applied.
//!
//! Recovery repeats step 4 for each record that lacks the mark.

use std::path::{Path, PathBuf};

use skep_error::{Error, Result};
use skep_metastore::{CatalogTransaction, Change, TableName};

use crate::journal::{Access, Commit, Record};
use crate::plan::{self, Plan, Reads};
use crate::remote::RemoteCommit;
use crate::scratch::{self, GRACE_PERIOD, Staging, TRASH_PERIOD};
use crate::step::{self, Step};
use crate::transaction::Operation;
use crate::{Warehouse, load, shared};

pub(crate) async fn commit(
    warehouse: &Warehouse,
    mut staging: Staging,
    mut operations: Vec<Operation>,
    reads: &Reads,
) -> Result<()> {
    warehouse.metastore.check_writable()?;
    load::stage_sources(warehouse, &mut staging, &mut operations)?;
    let files = operations.iter().flat_map(Operation::files);
    warehouse.storage.sync(files.flat_map(|file| staging.leading_to(&file.path)).chain(staging.directories()))?;
    let lock = warehouse.journal.lock(Access::Write)?;
    let shared_lock = warehouse.metastore.lock_commits(true).await?;
    commit_in_turn(warehouse, &mut staging, operations, reads).await?;
    drop((shared_lock, lock));
    drop(staging);
    // The statement has succeeded, and the next one will try again.
    let _ = scratch::collect(warehouse, GRACE_PERIOD, TRASH_PERIOD);
    Ok(())
}

async fn commit_in_turn(
    warehouse: &Warehouse,
    staging: &mut Staging,
    operations: Vec<Operation>,
    reads: &Reads,
) -> Result<()> {
    let Warehouse { storage, journal, metastore, .. } = warehouse;
    let unfinished = recover(warehouse).await?;
    storage.interruption_point("open")?;
    let mut catalog = metastore.begin().await?;
    if metastore.is_shared() {
        shared::check_turn(&mut catalog, &unfinished).await?;
    }
    let Plan { record, commit, retires, unflushed } =
        plan::plan(warehouse, &mut catalog, staging, operations, reads).await?;
    unfinished.check_record(&record)?;

    // Empty directories that the catalog does not name change no answer, so creating them needs no record.
    let Some(commit) = commit else {
        step::run(storage, &record.steps, false)?;
        storage.interruption_point("update")?;
        let doubt = |cause| if metastore.is_shared() { shared::unknown_outcome(cause) } else { cause };
        return catalog.commit().await.map_err(doubt);
    };
    if unfinished.is_empty() && record.script.is_none() {
        catalog.forget_applied().await?;
    }
    let draft = staging.root()?.join("record");
    journal.write_draft(&draft, &record)?;
    storage.sync(unflushed.iter().chain([&draft]))?;

    if metastore.is_shared() {
        shared::commit(warehouse, catalog, staging, (&commit, &record), &draft).await?;
        staging.keep = journal.fulfil(&commit, &record).is_err() || retires;
        return Ok(());
    }

    staging.keep = true;
    let published = journal.publish(&draft, &commit);
    if published.is_err() && !storage.exists(&journal.pending_path(&commit))? {
        staging.keep = false;
        return published;
    }
    if let Some(remote) = RemoteCommit::of(warehouse, &commit, &record) {
        remote.make().await?;
    } else if roll_forward(warehouse, catalog, &commit, &record, false).await.is_err() {
        // A caller who is told of a failure may run the statement again, so a passing fault gets a second try.
        resume(warehouse, &commit, &record).await.map_err(unfinished_commit)?;
    }
    // The catalog's mark keeps a record that stays behind from being applied twice.
    staging.keep = journal.finish(&commit, &record).is_err() || retires;
    Ok(())
}

pub(crate) fn unfinished_commit(cause: Error) -> Error {
    Error::execution(format!("The statement has committed, but is not finished. {cause}"))
        .with_hint("do not run it again: the next statement will finish it, once the cause is gone")
}

/// `catalog` holds the record's changes, uncommitted.
async fn roll_forward(
    warehouse: &Warehouse,
    mut catalog: CatalogTransaction,
    commit: &Commit,
    record: &Record,
    is_repeat: bool,
) -> Result<()> {
    let storage = &warehouse.storage;
    warehouse.journal.sync()?;
    step::run(storage, &record.steps, is_repeat)?;
    catalog.mark_applied(&commit.id).await?;
    confirm(warehouse, catalog).await
}

pub(crate) async fn confirm(warehouse: &Warehouse, catalog: CatalogTransaction) -> Result<()> {
    warehouse.storage.interruption_point("update")?;
    catalog.commit().await?;
    warehouse.storage.interruption_point("confirm the update of")
}

async fn resume(warehouse: &Warehouse, commit: &Commit, record: &Record) -> Result<()> {
    if let Some(remote) = RemoteCommit::of(warehouse, commit, record) {
        return remote.resume().await;
    }
    warehouse.storage.interruption_point("open")?;
    let mut catalog = warehouse.metastore.begin().await?;
    if catalog.is_applied(&commit.id).await? {
        return Ok(());
    }
    catalog.apply(&record.changes).await?;
    roll_forward(warehouse, catalog, commit, record, true).await
}

/// Finishes the interrupted commits, and returns those that would not. The caller holds the lock for writing.
pub(crate) async fn recover(warehouse: &Warehouse) -> Result<Unfinished> {
    if warehouse.metastore.is_shared() {
        return shared::recover(warehouse).await;
    }
    let journal = &warehouse.journal;
    let mut unfinished = Unfinished::default();
    for commit in journal.pending()? {
        let record = journal.read_pending(&commit)?;
        if let Err(cause) = resume(warehouse, &commit, &record).await.and_then(|()| journal.finish(&commit, &record)) {
            unfinished.add(record, journal.pending_path(&commit), cause);
        }
    }
    Ok(unfinished)
}

/// Commits that cannot be finished for now. They bar their own tables and directories, and no others.
#[derive(Default)]
pub(crate) struct Unfinished(Vec<Stuck>);

struct Stuck {
    record: Record,
    path: PathBuf,
    cause: Error,
}

impl Unfinished {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `path` says where the record is.
    pub fn add(&mut self, record: Record, path: PathBuf, cause: Error) {
        self.0.push(Stuck { record, path, cause });
    }

    pub fn has(&self, record: &Record) -> bool {
        self.0.iter().any(|stuck| stuck.record.steps == record.steps)
    }

    pub fn causes(&self) -> Vec<(PathBuf, Error)> {
        self.0.iter().map(|stuck| (stuck.path.clone(), stuck.cause.clone())).collect()
    }

    pub fn check_table(&self, table: &TableName) -> Result<()> {
        self.check_name((&table.database, Some(&table.name)))
    }

    pub fn check_path(&self, path: &Path) -> Result<()> {
        let overlaps = |other: &Path| other.starts_with(path) || path.starts_with(other);
        self.check(|record| record.steps.iter().flat_map(Step::footprint).any(overlaps))
    }

    fn check_record(&self, record: &Record) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        record.changes.iter().flat_map(names).try_for_each(|name| self.check_name(name))?;
        record.steps.iter().flat_map(Step::footprint).try_for_each(|path| self.check_path(path))
    }

    fn check_name(&self, (database, table): Name) -> Result<()> {
        let overlaps = |other: Name| other.0 == database && other.1.zip(table).is_none_or(|(a, b)| a == b);
        self.check(|record| record.changes.iter().flat_map(names).any(overlaps))
    }

    fn check(&self, bars: impl Fn(&Record) -> bool) -> Result<()> {
        let Some(Stuck { path, cause, .. }) = self.0.iter().find(|stuck| bars(&stuck.record)) else { return Ok(()) };
        Err(Error::execution(format!("An interrupted commit cannot be finished. {cause}"))
            .with_hint(format!("remove the cause and try again; {} lists what is left to do", path.display())))
    }
}

/// A database, and one table in it or else all of them.
type Name<'a> = (&'a str, Option<&'a str>);

fn names(change: &Change) -> Vec<Name<'_>> {
    let tables = match change {
        Change::CreateDatabase(database) | Change::AlterDatabase(database) => return vec![(&database.name, None)],
        Change::DropDatabase(name) => return vec![(name, None)],
        Change::CreateFunction(function) | Change::DropFunction(function) => return vec![(&function.database, None)],
        Change::AlterTable { name, table } => vec![name, &table.name],
        change => change.table().into_iter().collect(),
    };
    tables.into_iter().map(|table| (table.database.as_str(), Some(table.name.as_str()))).collect()
}
