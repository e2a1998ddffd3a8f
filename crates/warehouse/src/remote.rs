//! Commits over a remote metastore, which has no transaction to hold open and may refuse any call.
//!
//! The record has a [`Script`] of calls. Those that take something out of the catalog, or that the server may well
//! refuse, are made before any file moves, and a refusal there gives the commit up. Then come the steps, and then the
//! calls that make new files count. So whatever is lost or refused, no file leaves while the catalog names it.

use std::path::Path;

use skep_error::{Error, Result};
use skep_metastore::{Change, Remote, Script, Setback};

use crate::Warehouse;
use crate::acid::{Entry, EntryKind};
use crate::commit::unfinished_commit;
use crate::journal::{Commit, Record};
use crate::location;
use crate::step::{self, Step};

/// Why a commit has not reached its end.
enum Halt {
    /// No file has moved, and none will.
    GivenUp(Error),
    /// No file has moved, and the server may have made the change or not.
    Undecided(Error),
    Unfinished(Error),
    /// The files have moved, and their transaction was aborted.
    Aborted(Error),
    /// The files have moved, and the server will not say so.
    Refused(Error),
}

impl From<Error> for Halt {
    fn from(cause: Error) -> Self {
        Self::Unfinished(cause)
    }
}

pub(crate) struct RemoteCommit<'a> {
    warehouse: &'a Warehouse,
    remote: &'a Remote,
    commit: &'a Commit,
    record: &'a Record,
    script: &'a Script,
}

impl<'a> RemoteCommit<'a> {
    /// `None` for a record of skep's own catalog.
    pub fn of(warehouse: &'a Warehouse, commit: &'a Commit, record: &'a Record) -> Option<Self> {
        Some(Self { warehouse, remote: warehouse.metastore.remote()?, commit, record, script: record.script.as_ref()? })
    }

    /// For the statement that has just published the record. A passing fault gets a second try.
    pub async fn make(&self) -> Result<()> {
        let outcome = match self.run(false).await {
            Err(Halt::Undecided(_) | Halt::Unfinished(_)) => self.run(true).await,
            outcome => outcome,
        };
        let (journal, again) = (&self.warehouse.journal, "do not run it again before you have looked");
        match (outcome, self.script.transaction()) {
            (Ok(()), _) => Ok(()),
            (Err(Halt::GivenUp(cause)), _) => journal.withdraw(self.commit).and(Err(cause)),
            (Err(Halt::Aborted(cause)), _) if self.record.steps.iter().all(is_unseen_without_commit) => {
                journal.finish(self.commit, self.record).and(Err(cause))
            }
            (Err(Halt::Aborted(cause) | Halt::Refused(cause)), _) => {
                journal.finish(self.commit, self.record)?;
                Err(Error::execution(format!(
                    "The statement's files are in place, but the metastore has not taken all its changes. {cause}"
                ))
                .with_hint(
                    "what it wrote to a transactional table or to a new partition does not count, and the rest does",
                ))
            }
            (Err(Halt::Undecided(cause) | Halt::Unfinished(cause)), Some(transaction)) => {
                Err(Error::execution(format!("It is not known whether transaction {transaction} commits. {cause}"))
                    .with_hint(format!(
                        "{again}: the next statement will finish it, unless SHOW TRANSACTIONS then has it as aborted"
                    )))
            }
            (Err(Halt::Undecided(cause)), None) => Err(Error::execution(format!(
                "It is not known whether the metastore has made the change. No file has been moved or deleted. {cause}"
            ))
            .with_hint(format!("{again}: the next statement will finish it, unless the metastore refuses"))),
            (Err(Halt::Unfinished(cause)), None) => Err(unfinished_commit(cause)),
        }
    }

    /// For whoever finds the record. Succeeds if there is nothing more to do for it.
    pub async fn resume(&self) -> Result<()> {
        self.warehouse.metastore.check_writable()?;
        match self.run(true).await {
            Ok(()) | Err(Halt::GivenUp(_) | Halt::Aborted(_)) => Ok(()),
            Err(Halt::Undecided(cause) | Halt::Unfinished(cause) | Halt::Refused(cause)) => Err(cause),
        }
    }

    async fn run(&self, is_repeat: bool) -> Result<(), Halt> {
        let Warehouse { storage, journal, .. } = self.warehouse;
        journal.sync()?;
        // Once a file may have moved, the calls before it are not made again, and the commit is not given up.
        let mark = journal.staging().join(&self.commit.id).join("accepted");
        if !is_repeat || !storage.exists(&mark)? {
            self.script
                .run_before(self.remote, is_repeat)
                .await
                .map_err(|(setback, made)| self.halt_before(setback, made))?;
            storage.write(&mark, b"")?;
            storage.sync([&mark, location::parent(&mark)])?;
        }
        match is_repeat {
            true => step::run(storage, &self.steps_still_wanted().await?, true)?,
            false => step::run(storage, &self.record.steps, false)?,
        }
        self.script.run_after(self.remote, is_repeat).await.map_err(|setback| match setback {
            Setback::Unanswered(cause) => Halt::Unfinished(cause),
            ended if ended.is_end_of_transaction() => Halt::Aborted(ended.into()),
            refusal => Halt::Refused(refusal.into()),
        })
    }

    fn halt_before(&self, setback: Setback, made: usize) -> Halt {
        match setback {
            Setback::Unanswered(cause) => Halt::Undecided(cause),
            Setback::Overtaken(cause) => Halt::GivenUp(cause),
            refusal if made == 0 || refusal.is_end_of_transaction() => Halt::GivenUp(refusal.into()),
            refusal if self.script.must_finish() => Halt::Unfinished(refusal.into()),
            refusal => Halt::GivenUp(
                Error::from(refusal)
                    .with_hint("the statement's earlier changes to the catalog stand, and no file was touched"),
            ),
        }
    }

    /// Hive does not wait for an interrupted commit, so much may have happened since it was planned.
    async fn steps_still_wanted(&self) -> Result<Vec<Step>> {
        let mut steps = self.record.steps.clone();
        // The server forgets an aborted transaction once it has no files, and from then on they would count.
        if let Some(transaction) = self.script.transaction()
            && !self.remote.heartbeat(transaction).await?
        {
            steps.retain(|step| !step.footprint().into_iter().any(is_in_version));
        }
        if !self.script.must_finish() && self.is_claimed_again().await? {
            steps.clear();
        }
        Ok(steps)
    }

    /// Whether the commit drops something, and its name or its directory is in use once more.
    async fn is_claimed_again(&self) -> Result<bool> {
        let (mut catalog, mut drops) = (self.warehouse.metastore.read().await?, false);
        for run in self
            .record
            .changes
            .chunk_by(|a, b| partition_dropped(a).and(partition_dropped(b)).is_some() && a.table() == b.table())
        {
            let is_back = match &run[0] {
                Change::DropDatabase(name) => catalog.database(name).await?.is_some(),
                Change::DropTable(name) => catalog.table(name).await?.is_some(),
                Change::DropPartition { table, .. } => {
                    let values = Vec::from_iter(run.iter().filter_map(partition_dropped).cloned());
                    let Some(table) = catalog.table(table).await? else { return Ok(true) };
                    !catalog.partitions_by_values(&table, &values).await?.is_empty()
                }
                _ => continue,
            };
            if is_back {
                return Ok(true);
            }
            drops = true;
        }
        for step in self.record.steps.iter().filter(|_| drops) {
            if let Step::Move { from: path, .. } | Step::Purge { path } = step
                && !catalog.claims_within(&location::from_path(path)).await?.is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn partition_dropped(change: &Change) -> Option<&Vec<String>> {
    if let Change::DropPartition { values, .. } = change { Some(values) } else { None }
}

/// Whether the path is a base or a delta, or is directly in one.
fn is_in_version(path: &Path) -> bool {
    path.ancestors().take(2).any(|path| Entry::<()>::named(location::file_name(path)).kind != EntryKind::Original)
}

fn is_unseen_without_commit(step: &Step) -> bool {
    matches!(step, Step::CreateDirectory { .. }) || step.footprint().into_iter().all(is_in_version)
}
