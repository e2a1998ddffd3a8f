//! The seam between skep and the file systems that hold its tables. Nothing else in this crate touches a file.
//!
//! [`Storage`] picks a [`FileSystem`] by the path. Locks, links and flushes are for local paths alone: the home is one.

mod background;
mod changes;
mod checks;
#[cfg(test)]
pub(crate) mod faults;
mod file_system;
mod flat;
mod hdfs;
mod listing;
mod local;
mod read_ahead;
mod reader;
mod recall;
mod remotes;
mod s3;
mod sink;
mod system;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_config::Settings;
use skep_error::{Error, Result};

pub(crate) use self::background::{on_threads, side_by_side};
use self::file_system::{FileSystem, Tree};
pub use self::hdfs::{Attributes, Hdfs};
pub use self::reader::Reader;
pub(crate) use self::remotes::Remotes;
pub use self::sink::Sink;
use crate::DataFile;
use crate::location::{self, Remote, file_name, is_hidden, is_on_hdfs, is_remote, parent};
pub(crate) use listing::is_settled;
pub use listing::{forget_changed_listings, remember_listings};

/// Deeper than any real table, and soon reached by a loop of symbolic links.
const MAX_DEPTH: usize = 32;
const SYNC_THREADS: usize = 16;

/// A way to files, with the settings of one session for those that are remote. The default reaches only local ones.
#[derive(Clone, Default)]
pub struct Storage {
    pub(crate) remotes: Remotes,
    recall: Option<Arc<Mutex<recall::Recall>>>,
    #[cfg(test)]
    pub(crate) faults: Arc<faults::Faults>,
}

/// Tells a file from a later one of the same name. The inode alone would not, since a deleted file's is soon reused.
/// An object has a digest of its ETag for an inode, and no time. A file on HDFS has its time and size for one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub(crate) inode: u64,
    modified: (i64, i64),
}

#[derive(Debug, Clone, Copy)]
pub struct Status {
    pub is_directory: bool,
    pub is_link: bool,
    /// An object that cannot be read or copied until it is restored.
    pub is_archived: bool,
    pub size: u64,
    /// In seconds since the epoch.
    pub modified: i64,
    /// When anything about a local file last changed, in nanoseconds. Unlike `modified`, no program can set it back.
    pub changed: i64,
    pub identity: Identity,
}

impl Status {
    /// Of a directory that is only a prefix.
    const DIRECTORY: Self = Self {
        is_directory: true,
        is_link: false,
        is_archived: false,
        size: 0,
        modified: 0,
        changed: 0,
        identity: Identity { inode: 0, modified: (0, 0) },
    };
}

/// An advisory lock, which ends when it is dropped or its process dies.
pub(crate) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is between fork and exec shares the descriptor.
        let _ = self.0.unlock();
    }
}

impl Storage {
    pub fn new(settings: &Settings) -> Self {
        Self::reaching(Remotes::of_session(settings))
    }

    pub(crate) fn reaching(remotes: Remotes) -> Self {
        Self { remotes, ..Self::default() }
    }

    fn with<T>(&self, path: &Path, work: impl FnOnce(&dyn FileSystem) -> T) -> Result<T> {
        Ok(match Remote::of(path) {
            None => work(&local::Local),
            Some(remote) => work(&*self.remotes.file_system(remote, path)?),
        })
    }

    /// The NameNode of a path, if it is on HDFS.
    pub fn hdfs(&self, path: &Path) -> Result<Option<Hdfs>> {
        Remote::of(path).filter(|remote| remote.is_hdfs()).map(|remote| self.remotes.hdfs(remote, path)).transpose()
    }

    /// The path of a location that may leave its file system or its NameNode unsaid.
    pub fn locate(&self, location: &str) -> Result<PathBuf> {
        location::to_path(&self.remotes.defaults()?.qualify_path(location)?)
    }

    /// `None` if there is no such path.
    fn look<T>(&self, path: &Path, look: impl FnOnce(&dyn FileSystem) -> io::Result<T>) -> Result<Option<T>> {
        found(self.with(path, look)?, path)
    }
}

/// Reading.
impl Storage {
    /// What is at `path`, through symbolic links.
    pub fn status(&self, path: &Path) -> Result<Option<Status>> {
        self.recalled(path).map_or_else(|| self.look(path, |files| files.status(path)), |known| Ok(known.status()))
    }

    /// What is at `path` itself.
    pub fn entry(&self, path: &Path) -> Result<Option<Status>> {
        self.recalled(path).map_or_else(|| self.look(path, |files| files.entry(path)), |known| Ok(known.status()))
    }

    pub fn exists(&self, path: &Path) -> Result<bool> {
        Ok(self.entry(path)?.is_some())
    }

    pub fn existing(&self, path: &Path) -> Result<Status> {
        self.status(path)?.ok_or_else(|| Error::io("read", path.display(), "No such file or directory"))
    }

    /// A file that is no table's, as it is now.
    pub fn file(&self, path: impl Into<PathBuf>) -> Result<DataFile> {
        let path = path.into();
        self.existing(&path).map(|status| DataFile::unlisted(path, &status, self))
    }

    /// The whole of a small text file.
    pub fn read(&self, path: &Path) -> Result<Option<String>> {
        if !is_remote(path) {
            return found(fs::read_to_string(path), path);
        }
        let Some(status) = self.status(path)?.filter(|status| !status.is_directory) else { return Ok(None) };
        found(io::read_to_string(DataFile::unlisted(path.into(), &status, self).open()?), path)
    }

    pub(crate) fn read_link(&self, path: &Path) -> Option<PathBuf> {
        fs::read_link(path).ok()
    }

    /// All that is directly in a directory, in order. Nothing, if there is no such directory.
    pub fn entries(&self, directory: &Path) -> Result<Vec<PathBuf>> {
        let mut paths = match self.recalled(directory) {
            Some(known) => known.entries(),
            None => self.look(directory, |files| files.entries(directory))?.unwrap_or_default(),
        };
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        paths.retain(|path| !flat::is_old_marker(path));
        Ok(paths)
    }

    /// The [`entries`](Self::entries) with what each is.
    pub fn children(&self, directory: &Path) -> Result<Vec<(PathBuf, Status)>> {
        let children = self.look(directory, |files| files.children(directory))?.unwrap_or_default();
        Ok(children.into_iter().filter(|(path, _)| !flat::is_old_marker(path)).collect())
    }

    fn tree(&self, path: &Path) -> Result<Tree> {
        match self.recalled(path) {
            Some(known) => Ok(known.within().map(|(path, status)| (path.clone(), *status)).collect()),
            None => Ok(self.look(path, |files| files.tree(path))?.unwrap_or_default()),
        }
    }

    fn remote_data_files(&self, root: &Path) -> Result<Vec<(PathBuf, Status)>> {
        let is_in_hidden =
            |path: &Path| path.ancestors().take_while(|at| *at != root).any(|at| is_hidden(&file_name(at)));
        let is_data =
            |path: &Path, status: &Status| !(status.is_directory || is_in_hidden(path) || flat::is_old_marker(path));
        let is_walked = is_on_hdfs(root) && self.recalled(root).is_none();
        let tree = if is_walked { self.visible_tree(root)? } else { self.tree(root)? };
        Ok(tree.into_iter().filter(|(path, status)| is_data(path, status)).collect())
    }

    /// Each directory takes a request. A hidden one is not entered: it may be another user's, or about to go.
    fn visible_tree(&self, root: &Path) -> Result<Tree> {
        let (mut tree, mut level) = (Tree::new(), vec![root.to_owned()]);
        while !level.is_empty() {
            let found = side_by_side(&level, |directory| self.children(directory))?.concat();
            let entered = found.iter().filter(|(path, status)| status.is_directory && !is_hidden(&file_name(path)));
            level = entered.map(|(path, _)| path.clone()).collect();
            tree.extend(found);
        }
        if tree.is_empty() {
            tree.extend(self.status(root)?.map(|status| (root.to_owned(), status)));
        }
        Ok(tree)
    }

    /// The files that Hive reads at `path`, in order.
    pub fn data_files(&self, path: &Path) -> Result<Vec<(PathBuf, Status)>> {
        if is_remote(path) { self.remote_data_files(path) } else { listing::data_files(path) }
    }

    /// The paths that match a pattern of `*`, `?` and `[]`, in order.
    pub fn glob(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        let invalid = |cause| Error::io("match", pattern, cause);
        let Some(remote) = Remote::of(Path::new(pattern)) else {
            let paths = glob::glob(pattern).map_err(invalid)?;
            return paths.collect::<Result<_, _>>().map_err(|cause| Error::io("match", pattern, cause));
        };
        let mut paths = vec![remote.root()];
        for name in remote.key.split_terminator('/') {
            if name.contains(['*', '?', '[']) {
                let wanted = glob::Pattern::new(name).map_err(invalid)?;
                paths = side_by_side(&paths, |path| self.entries(path))?.concat();
                paths.retain(|path| wanted.matches(&file_name(path)));
            } else {
                paths.iter_mut().for_each(|path| path.push(name));
            }
        }
        Ok(side_by_side(&paths, |path| Ok(self.exists(path)?.then(|| path.clone())))?.into_iter().flatten().collect())
    }

    /// A local `path` if it exists, or else its nearest ancestor that does. A remote one is taken to exist.
    pub(crate) fn nearest_existing<'a>(&self, path: &'a Path) -> &'a Path {
        if is_remote(path) { path } else { system::nearest_existing(path) }
    }

    /// An absolute path with the symbolic links in its existing part followed, so that one place has one spelling.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        if is_remote(path) {
            return Ok(location::canonical(path));
        }
        let existing = self.nearest_existing(path);
        let real = fs::canonicalize(existing).map_err(|cause| Error::io("resolve", path.display(), cause))?;
        Ok(location::rebase(path, existing, &real).unwrap_or(real))
    }

    /// As [`resolve`](Self::resolve), but naming a final symbolic link itself.
    pub(crate) fn resolve_entry(&self, path: &Path) -> Result<PathBuf> {
        if is_remote(path) {
            return self.resolve(path);
        }
        let mut resolved = self.resolve(parent(path))?;
        resolved.extend(path.file_name());
        Ok(resolved)
    }
}

/// Locking. A directory is its own lock.
impl Storage {
    pub(crate) fn lock(&self, directory: &Path, shared: bool) -> Result<Lock> {
        let locked = File::open(directory).and_then(|file| {
            loop {
                match if shared { file.lock_shared() } else { file.lock() } {
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                    result => return result.map(|()| Lock(file)),
                }
            }
        });
        locked.map_err(|cause| Error::io("lock", directory.display(), cause))
    }

    /// `None` if someone else holds the directory, or it is gone.
    pub(crate) fn try_lock(&self, directory: &Path) -> Result<Option<Lock>> {
        let Some(file) = found(File::open(directory), directory)? else { return Ok(None) };
        match file.try_lock() {
            // Whoever held it before may have removed it.
            Ok(()) => Ok(self.exists(directory)?.then_some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", directory.display(), cause)),
        }
    }
}

/// Flushing. What is remote is durable once it is written.
impl Storage {
    /// Makes files and directories durable. They are flushed side by side, so that they share the disk's flushes.
    pub(crate) fn sync(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let mut paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        paths.retain(|path| !is_remote(path));
        paths.sort_unstable();
        paths.dedup();
        on_threads(&paths, SYNC_THREADS, |path| self.attempt("flush", path, || system::sync(path))).map(drop)
    }
}

/// Tells absence from failure, since what cannot be read must never count as empty.
fn found<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(cause) => Err(Error::io("read", path.display(), cause)),
    }
}
