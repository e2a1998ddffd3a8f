//! Commits to a catalog that several homes share, none of which sees another's lock or records.
//!
//! So the catalog has both. A statement plans in one catalog transaction, undoes the changes, and commits its record in
//! their place: that is the commit point. A second transaction applies the changes, runs the steps and strikes the
//! record out. Any home that reaches the staged files can do that part.
//!
//! The statement's own home keeps a copy in `commits/promised`, which only holds its files back from collection.

use std::path::{Path, PathBuf};

use skep_error::{Error, Result};
use skep_metastore::{CatalogTransaction, PendingCommit};

use crate::Warehouse;
use crate::commit::{Unfinished, confirm, unfinished_commit};
use crate::journal::{Commit, Record};
use crate::location::is_remote;
use crate::scratch::Staging;
use crate::step::{self, Step};

/// The file in a staging directory that names the catalog which its commit was promised to.
const CATALOG: &str = "catalog";

/// Takes the catalog's commit lock for a snapshot, and finishes interrupted commits.
pub(crate) async fn lock_to_read(warehouse: &Warehouse) -> Result<(Option<CatalogTransaction>, Unfinished)> {
    let mut lock = warehouse.metastore.lock_commits(false).await?;
    if let Some(mut held) = lock.take() {
        if held.pending_commits().await?.is_empty() {
            return Ok((Some(held), Unfinished::default()));
        }
        held.commit().await?;
        lock = warehouse.metastore.lock_commits(true).await?;
    }
    Ok((lock, recover(warehouse).await?))
}

/// Finishes the interrupted commits of all homes, and returns those that would not.
pub(crate) async fn recover(warehouse: &Warehouse) -> Result<Unfinished> {
    let Warehouse { storage, journal, metastore, .. } = warehouse;
    let mut promised = journal.promised()?;
    // In its turn, so as to see a record whose writer died while it was being committed.
    let mut catalog = metastore.begin().await?;
    let pending = catalog.pending_commits().await?;
    catalog.commit().await?;
    let mut unfinished = Unfinished::default();
    for PendingCommit { name, record } in pending {
        let row = PathBuf::from(format!("the row {name} of the catalog's shared_commits"));
        let record = Record::parse(&record, &row)?;
        if let Err(cause) = take_over(warehouse, &name, &record).await {
            promised.retain(|commit| commit.name() != name);
            unfinished.add(record, row, cause);
        }
    }
    for commit in promised {
        let staging = journal.staging().join(&commit.id);
        // The lock tells a statement that is still on its way to the commit point.
        if let Some(_unowned) = storage.try_lock(&staging)?
            && storage.read(&staging.join(CATALOG))?.as_deref() == metastore.shared_name()
        {
            journal.release(&commit)?;
        }
    }
    Ok(unfinished)
}

/// A writer that has lost its connection may still be moving files. Only a swap of local directories would suffer from
/// being made by both, and there its lock can be seen.
async fn take_over(warehouse: &Warehouse, name: &str, record: &Record) -> Result<()> {
    let staging = record.steps.iter().find_map(|step| match step {
        Step::Require { path } if !is_remote(path) && path.ends_with(name.split_once('-')?.1) => Some(path.as_path()),
        _ => None,
    });
    let lock = |path: &Path| {
        let reason = "the home that made the commit is still at work on it, or is on another machine";
        warehouse.storage.try_lock(path)?.ok_or_else(|| Error::io("lock", path.display(), reason))
    };
    let _lock = staging.map(lock).transpose()?;
    carry_out(warehouse, name, record, true).await
}

/// Fails if a commit has come since the recovery, which happens only if the commit lock was lost.
pub(crate) async fn check_turn(catalog: &mut CatalogTransaction, unfinished: &Unfinished) -> Result<()> {
    for pending in catalog.pending_commits().await? {
        if !unfinished.has(&Record::parse(&pending.record, Path::new(&pending.name))?) {
            return Err(Error::conflict("Another server's commit is under way").with_hint("run the statement again"));
        }
    }
    Ok(())
}

/// `catalog` holds the record's changes, uncommitted. The draft, and all that it names, must be durable.
pub(crate) async fn commit(
    warehouse: &Warehouse,
    mut catalog: CatalogTransaction,
    staging: &mut Staging,
    (commit, record): (&Commit, &Record),
    draft: &Path,
) -> Result<()> {
    let Warehouse { storage, journal, metastore, .. } = warehouse;
    let (name, text) = (commit.name(), storage.read(draft)?.unwrap_or_default());
    catalog.promise(&PendingCommit { name: name.clone(), record: text }).await?;
    let note = draft.with_file_name(CATALOG);
    storage.write(&note, metastore.shared_name().unwrap_or_default().as_bytes())?;
    storage.sync([&note])?;
    staging.keep = true;
    journal.promise(draft, commit)?;

    if let Err(failure) = confirm(warehouse, catalog).await {
        let was_promised = async { metastore.begin().await?.was_promised(&name).await };
        if !was_promised.await.map_err(unknown_outcome)? {
            return Err(failure);
        }
    }
    if carry_out(warehouse, &name, record, false).await.is_err() {
        carry_out(warehouse, &name, record, true).await.map_err(unfinished_commit)?;
    }
    Ok(())
}

pub(crate) fn unknown_outcome(cause: Error) -> Error {
    Error::execution(format!("It is not known whether the statement has committed. {cause}"))
        .with_hint("it takes effect whole or not at all: once the catalog answers, look before you run it again")
}

async fn carry_out(warehouse: &Warehouse, name: &str, record: &Record, is_repeat: bool) -> Result<()> {
    warehouse.storage.interruption_point("open")?;
    let mut catalog = warehouse.metastore.begin().await?;
    if !catalog.keep_promise(name).await? {
        return Ok(());
    }
    catalog.apply(&record.changes).await?;
    step::run(&warehouse.storage, &record.steps, is_repeat)?;
    confirm(warehouse, catalog).await
}
