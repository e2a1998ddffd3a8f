//! A moment at which no commit is half done, held for as long as it takes to list a query's files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::available_parallelism;

use parking_lot::Mutex;
use skep_error::{Error, Result};
use skep_metastore::{CatalogTransaction, FieldSchema, Moment, Remote, Table, TableName, WriteIds, unescape_path_name};
use tokio::sync::OnceCell;

use crate::archive::Inside;
use crate::commit::{Unfinished, recover};
use crate::journal::{self, Access};
use crate::storage::{Lock, on_threads, side_by_side};
use crate::{DataFile, NewPartition, Warehouse, blocking, location, shared};

/// Listing fewer local directories than this takes less time than starting a thread.
const LOCATIONS_PER_THREAD: usize = 64;

/// Commits in every process wait while this is held. Read partitions from the metastore and list their files under
/// it, then drop it before running the query, committing, or taking another.
pub struct Snapshot(Arc<Held>);

/// What is under the directory of a partitioned table.
#[derive(Debug, Default)]
pub struct Discovery {
    pub partitions: Vec<NewPartition>,
    /// The locations of the files and directories that are not hidden and lead to no partition.
    pub strays: Vec<String>,
}

struct Held {
    warehouse: Warehouse,
    unfinished: Unfinished,
    taken_at: u64,
    /// In a remote metastore, whose other clients do not wait. It is taken when it is first needed.
    moment: OnceCell<Arc<Moment>>,
    _lock: Lock,
    _shared_lock: Mutex<Option<CatalogTransaction>>,
}

impl Snapshot {
    pub(crate) async fn take(warehouse: Warehouse, tables: Vec<TableName>) -> Result<Self> {
        let journal = &warehouse.journal;
        let mut lock = journal.lock(Access::Read)?;
        let mut unfinished = Unfinished::default();
        let mut shared_lock = None;
        if warehouse.metastore.is_shared() {
            (shared_lock, unfinished) = shared::lock_to_read(&warehouse).await?;
        } else if !journal.pending()?.is_empty() {
            drop(lock);
            lock = journal.lock(Access::Write)?;
            unfinished = recover(&warehouse).await?;
        }
        tables.iter().try_for_each(|table| unfinished.check_table(table))?;
        let (taken_at, _shared_lock) = (journal::now(), shared_lock.into());
        Ok(Self(Arc::new(Held { warehouse, unfinished, taken_at, moment: OnceCell::new(), _lock: lock, _shared_lock })))
    }

    /// The record of each interrupted commit that could not be finished, and the reason.
    pub fn unfinished_commits(&self) -> Vec<(PathBuf, Error)> {
        self.0.unfinished.causes()
    }

    /// Call it before reading a table's partitions. A remote metastore's other clients do not wait for the snapshot,
    /// and a write that counted would otherwise lack the partitions that it had added since.
    pub async fn fix_moment(&self, table: &Table) -> Result<()> {
        self.moment(table).await.map(drop)
    }

    async fn moment(&self, table: &Table) -> Result<Option<(&Remote, Arc<Moment>)>> {
        let remote = self.0.warehouse.metastore.remote().filter(|_| table.is_transactional() && !table.temporary);
        let Some(remote) = remote else { return Ok(None) };
        Ok(Some((remote, Arc::clone(self.0.moment.get_or_try_init(|| remote.moment()).await?))))
    }

    /// The writes to a transactional table that count. All its tables are seen as of one moment.
    pub async fn write_ids(&self, table: &Table) -> Result<WriteIds> {
        match self.moment(table).await? {
            Some((remote, moment)) => remote.write_ids(&table.name, moment).await,
            None => self.0.warehouse.metastore.write_ids(table).await,
        }
    }

    /// The files under a location in the order of their paths, subdirectories included and hidden names left out. As
    /// in Hive, a location that does not exist is empty, and one that is a file is that file.
    pub async fn list(&self, location: &str) -> Result<Vec<DataFile>> {
        Ok(self.list_each(vec![location.into()]).await?.pop().unwrap_or_default())
    }

    /// [`list`](Self::list) for many locations at once, which is quicker.
    pub async fn list_each(&self, locations: Vec<String>) -> Result<Vec<Vec<DataFile>>> {
        let held = self.0.clone();
        blocking(async move || for_each(&locations, |location| held.list(location))).await
    }

    /// Whether anything is at each location.
    pub async fn exist(&self, locations: Vec<String>) -> Result<Vec<bool>> {
        let held = self.0.clone();
        let exists = move |location: &String| {
            let path = Inside::of(location)?.map_or_else(|| held.path(location), |inside| Ok(inside.archive))?;
            Ok(held.warehouse.storage.status(&path)?.is_some())
        };
        blocking(async move || for_each(&locations, exists)).await
    }

    /// The directories under a table that are named like its partitions, known to the catalog or not, for `MSCK`.
    pub async fn discover_partitions(&self, table: &Table) -> Result<Discovery> {
        let (held, keys) = (self.0.clone(), table.partition_keys.clone());
        let root = location::of_table(table)?.to_owned();
        blocking(async move || held.discover(&held.path(&root)?, &keys)).await
    }
}

/// Remote locations are asked about side by side, and many local ones on every core.
fn for_each<T: Send>(locations: &[String], ask: impl Fn(&String) -> Result<T> + Sync) -> Result<Vec<T>> {
    let is_remote = |location: &String| location::is_remote(Path::new(location));
    match locations.len() / LOCATIONS_PER_THREAD {
        _ if locations.iter().any(is_remote) => side_by_side(locations, ask),
        0 | 1 => locations.iter().map(ask).collect(),
        threads => on_threads(locations, threads.min(available_parallelism().map_or(1, usize::from)), ask),
    }
}

impl Held {
    fn path(&self, location: &str) -> Result<PathBuf> {
        let path = location::to_path(location)?;
        if !self.unfinished.is_empty() {
            self.unfinished.check_path(&self.warehouse.storage.resolve(&path)?)?;
        }
        Ok(path)
    }

    fn list(&self, location: &str) -> Result<Vec<DataFile>> {
        let (storage, home) = (&self.warehouse.storage, self.warehouse.journal.home());
        if let Some(inside) = Inside::of(location)? {
            self.path(&location::from_path(&inside.archive))?;
            return inside.list(storage, |part| Ok(storage.file(part)?.listed(home, self.taken_at)));
        }
        let files = storage.data_files(&self.path(location)?)?.into_iter();
        Ok(files.map(|(path, status)| DataFile::unlisted(path, &status, storage).listed(home, self.taken_at)).collect())
    }

    fn discover(&self, root: &Path, keys: &[FieldSchema]) -> Result<Discovery> {
        if keys.is_empty() {
            return Ok(Discovery::default());
        }
        let storage = self.warehouse.storage.preloaded(vec![root.into()])?;
        let (mut level, mut strays) = (vec![(root.to_owned(), Vec::new())], Vec::new());
        for key in keys {
            let mut below = Vec::new();
            for (directory, values) in level {
                let (before, mut has_archive) = (below.len() + strays.len(), false);
                for path in storage.entries(&directory)? {
                    let name = location::file_name(&path);
                    let pair = name.split_once('=').filter(|(found, value)| {
                        unescape_path_name(found).to_lowercase() == key.name && !value.is_empty()
                    });
                    match pair {
                        Some((_, value)) if storage.status(&path)?.is_some_and(|status| status.is_directory) => {
                            below.push((path, [values.as_slice(), &[unescape_path_name(value)]].concat()));
                        }
                        _ if name.ends_with(".har") => has_archive = true,
                        _ if location::is_hidden(&name) => {}
                        _ => strays.push(location::from_path(&path)),
                    }
                }
                if below.len() + strays.len() == before && directory != root && !has_archive {
                    strays.push(location::from_path(&directory));
                }
            }
            level = below;
        }
        let partition =
            |(path, values): (PathBuf, _)| NewPartition { values, location: Some(location::from_path(&path)) };
        Ok(Discovery { partitions: level.into_iter().map(partition).collect(), strays })
    }
}
