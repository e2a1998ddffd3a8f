//! The commit records under the home, and the lock that orders commits and snapshots.
//!
//! A statement has committed exactly when its record is in `commits/pending`. Once rolled forward, a record that
//! moved files goes to `commits/finished`, where readers look for them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use skep_error::{Error, Result};
use skep_metastore::{Change, Script};

use crate::location::{file_name, is_remote, parent};
use crate::step::Step;
use crate::storage::{Lock, Storage};

/// The first line of a record. The second holds the steps and the third the catalog's changes, both as JSON.
/// One for a remote metastore has its calls on a fourth.
const HEADER: &str = "skep-commit 2";
/// Version 1 has only local paths. It is still written for those, so that an older skep can finish them.
const LOCAL_HEADER: &str = "skep-commit 1";

const COMMITS: &str = "commits";
const PENDING: &str = "commits/pending";
const PROMISED: &str = "commits/promised";
const FINISHED: &str = "commits/finished";
const STAGING: &str = "staging";
const TRASH: &str = "trash";

#[derive(Clone)]
pub(crate) struct Journal {
    storage: Storage,
    home: Arc<Path>,
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    pub steps: Vec<Step>,
    pub changes: Vec<Change>,
    pub script: Option<Script>,
}

impl Record {
    /// `path` says where the text is from.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let script = text.lines().nth(3).map(|_| parse_line(text, 3, path)).transpose()?;
        Ok(Self { steps: parse_line(text, 1, path)?, changes: parse_line(text, 2, path)?, script })
    }
}

/// The name of a record. Commits sort in the order in which they were made.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Commit {
    pub time: u64,
    /// Also the name of the statement's staging directory.
    pub id: String,
}

impl Commit {
    pub fn name(&self) -> String {
        format!("{}-{}", self.time, self.id)
    }

    pub fn named_by(path: &Path) -> Option<Self> {
        let (time, id) = path.file_name()?.to_str()?.split_once('-')?;
        Some(Self { time: time.parse().ok()?, id: id.into() })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Journal {
    pub fn new(storage: Storage, home: Arc<Path>) -> Self {
        Self { storage, home }
    }

    pub fn create(&self) -> Result<()> {
        // `pending` comes last, so that it vouches for the others.
        if self.storage.exists(&self.home.join(PENDING))? {
            return Ok(());
        }
        for directory in [STAGING, TRASH, FINISHED, PENDING] {
            self.storage.create_directory(&self.home.join(directory))?;
        }
        self.storage.sync([&self.home.join(COMMITS), &*self.home, parent(&self.home)])
    }

    pub fn home(&self) -> &Arc<Path> {
        &self.home
    }

    pub fn staging(&self) -> PathBuf {
        self.home.join(STAGING)
    }

    pub fn trash(&self) -> PathBuf {
        self.home.join(TRASH)
    }

    /// The directories that no statement may write in.
    pub fn reserved(&self) -> [PathBuf; 3] {
        [COMMITS, STAGING, TRASH].map(|directory| self.home.join(directory))
    }

    /// Waits for the lock. Everyone first passes a gate, which a waiting writer keeps shut, so that a stream of
    /// readers cannot starve it.
    pub fn lock(&self, access: Access) -> Result<Lock> {
        let _gate = self.storage.lock(&self.home.join(COMMITS), false)?;
        self.storage.lock(&self.home.join(PENDING), access == Access::Read)
    }

    pub fn pending(&self) -> Result<BTreeSet<Commit>> {
        self.list(PENDING)
    }

    pub fn finished(&self) -> Result<BTreeSet<Commit>> {
        self.list(FINISHED)
    }

    /// The commits after `time`, finished or not. Needs no lock: it looks in the order in which records move.
    pub fn since(&self, time: u64) -> Result<BTreeSet<Commit>> {
        let all = [self.pending()?, self.promised()?, self.finished()?].into_iter().flatten();
        Ok(all.filter(|commit| commit.time > time).collect())
    }

    fn list(&self, directory: &str) -> Result<BTreeSet<Commit>> {
        Ok(self.storage.entries(&self.home.join(directory))?.iter().filter_map(|path| Commit::named_by(path)).collect())
    }

    pub fn pending_path(&self, commit: &Commit) -> PathBuf {
        self.home.join(PENDING).join(commit.name())
    }

    fn finished_path(&self, commit: &Commit) -> PathBuf {
        self.home.join(FINISHED).join(commit.name())
    }

    /// Writes a record where it does not count yet.
    pub fn write_draft(&self, draft: &Path, record: &Record) -> Result<()> {
        let unwritable = |cause| Error::io("write", draft.display(), cause);
        let steps = serde_json::to_string(&record.steps).map_err(unwritable)?;
        let changes = serde_json::to_string(&record.changes).map_err(unwritable)?;
        let header = if record.steps.iter().flat_map(Step::footprint).any(is_remote) { HEADER } else { LOCAL_HEADER };
        let script = record.script.as_ref().map(serde_json::to_string).transpose().map_err(unwritable)?;
        let script = script.map(|script| script + "\n").unwrap_or_default();
        self.storage.write(draft, format!("{header}\n{steps}\n{changes}\n{script}").as_bytes())
    }

    /// The commit point. The draft, and all that it names, must be durable.
    pub fn publish(&self, draft: &Path, commit: &Commit) -> Result<()> {
        self.storage.rename(draft, &self.pending_path(commit))
    }

    /// Makes the pending records durable, and the absence of those that have finished.
    pub fn sync(&self) -> Result<()> {
        self.storage.sync([self.home.join(PENDING)])
    }

    pub fn finish(&self, commit: &Commit, record: &Record) -> Result<()> {
        self.put_away(&self.pending_path(commit), commit, record)
    }

    /// For a commit that a remote metastore has refused before any file moved.
    pub fn withdraw(&self, commit: &Commit) -> Result<()> {
        self.storage.remove(&self.pending_path(commit))?;
        self.sync()
    }

    fn put_away(&self, path: &Path, commit: &Commit, record: &Record) -> Result<()> {
        if record.steps.iter().all(|step| step.moves().is_empty()) {
            return self.storage.remove(path);
        }
        self.storage.rename(path, &self.finished_path(commit))
    }

    pub fn forget(&self, commit: &Commit) -> Result<()> {
        self.storage.remove(&self.finished_path(commit))
    }

    pub fn read_pending(&self, commit: &Commit) -> Result<Record> {
        let path = self.pending_path(commit);
        Record::parse(&self.storage.read(&path)?.unwrap_or_default(), &path)
    }

    /// The steps of a commit wherever its record is now, and none if it is gone.
    pub fn steps(&self, commit: &Commit) -> Result<Vec<Step>> {
        for path in [self.pending_path(commit), self.promised_path(commit), self.finished_path(commit)] {
            if let Some(text) = self.storage.read(&path)? {
                return parse_line(&text, 1, &path);
            }
        }
        Ok(Vec::new())
    }
}

/// This home's copies of the records that a shared catalog has, or may have.
impl Journal {
    pub fn promised(&self) -> Result<BTreeSet<Commit>> {
        self.list(PROMISED)
    }

    fn promised_path(&self, commit: &Commit) -> PathBuf {
        self.home.join(PROMISED).join(commit.name())
    }

    pub fn promise(&self, draft: &Path, commit: &Commit) -> Result<()> {
        let directory = self.home.join(PROMISED);
        self.storage.prepare_directory(&directory)?;
        self.storage.rename(draft, &self.promised_path(commit))?;
        self.storage.sync([&directory, parent(&directory), parent(draft)])
    }

    pub fn fulfil(&self, commit: &Commit, record: &Record) -> Result<()> {
        self.put_away(&self.promised_path(commit), commit, record)
    }

    /// For a commit that another statement has finished, or that was never made.
    pub fn release(&self, commit: &Commit) -> Result<()> {
        self.storage.rename(&self.promised_path(commit), &self.finished_path(commit))
    }
}

fn parse_line<T: DeserializeOwned>(text: &str, number: usize, path: &Path) -> Result<T> {
    let unreadable = |cause: String| Error::io("read the commit record", path.display(), cause);
    let header = text.lines().next().unwrap_or_default();
    if ![HEADER, LOCAL_HEADER].contains(&header) {
        return Err(unreadable(format!("it starts with '{header:.40}', and this skep knows none after '{HEADER}'"))
            .with_hint(format!("let the version of skep that made {} finish it", file_name(path))));
    }
    serde_json::from_str(text.lines().nth(number).unwrap_or_default()).map_err(|cause| unreadable(cause.to_string()))
}

/// Nanoseconds since the Unix epoch.
pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

pub(crate) fn now_in_seconds() -> i64 {
    (now() / 1_000_000_000) as i64
}
