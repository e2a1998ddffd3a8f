//! What a commit must know of its moves beforehand, since it cannot go back.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use skep_error::{Error, Result};

use super::{Storage, system};
use crate::location::{self, Remote, is_on_hdfs, is_remote, parent};

impl Storage {
    /// The same for two paths if a file can be renamed from one to the other.
    pub(crate) fn mount(&self, path: &Path) -> Result<u64> {
        if let Some(remote) = Remote::of(path) {
            return Ok(BuildHasherDefault::<DefaultHasher>::new().hash_one(remote.file_system()));
        }
        system::mount(self.nearest_existing(path)).map_err(|cause| Error::io("read", path.display(), cause))
    }

    /// Fails unless files could be put in the directory `path`, after creating it if need be.
    pub(crate) fn check_writable(&self, path: &Path) -> Result<()> {
        let is_remembered = is_remote(path) && self.recall.is_some();
        if is_remembered && self.recall().is_some_and(|recall| recall.writable.contains(path)) {
            return Ok(());
        }
        let unwritable = |cause| Error::io("write to", path.display(), cause);
        self.with(path, |files| files.check_writable(path))?.map_err(unwritable)?;
        if is_remembered && let Some(mut recall) = self.recall() {
            recall.writable.insert(path.into());
        }
        Ok(())
    }

    /// The highest directory at or above `path`, on its mount, in which this user may write.
    pub(crate) fn highest_writable<'a>(&self, path: &'a Path) -> Result<&'a Path> {
        let (mount, nearest) = (self.mount(path)?, self.nearest_existing(path));
        let above: Vec<_> = location::ancestors(nearest).take_while(|above| self.mount(above) == Ok(mount)).collect();
        for above in above.into_iter().rev() {
            match self.with(above, |files| files.check_writable(above))? {
                Ok(()) => return Ok(above),
                Err(cause) if !is_remote(path) || (cause.kind() == ErrorKind::PermissionDenied && above != path) => {}
                Err(cause) => return Err(Error::io("write to", path.display(), cause)),
            }
        }
        Ok(nearest)
    }

    /// Fails if the path is too long to create.
    pub(crate) fn check_name(&self, path: &Path) -> Result<()> {
        self.with(path, |files| files.check_name(path))?.map_err(|cause| Error::io("create", path.display(), cause))
    }

    /// On HDFS, fails unless `from` could be renamed into the directory.
    pub(crate) fn rehearse_move(&self, from: &Path, directory: &Path) -> Result<()> {
        let Some(hdfs) = self.hdfs(from)? else { return Ok(()) };
        hdfs.rehearse_rename(from, directory).map_err(|cause| Error::io("move", from.display(), cause))
    }

    /// Where Hadoop would put `path` when it is dropped, if it has a trash for the user who made the directory `own`.
    pub(crate) fn place_in_hadoops_trash(&self, path: &Path, own: &Path) -> Result<Option<PathBuf>> {
        let Some(hdfs) = self.hdfs(path)? else { return Ok(None) };
        let homes = self.remotes.hdfs_setting("dfs.user.home.dir.prefix").unwrap_or("/user");
        self.attempt("move to the trash", path, || hdfs.place_in_trash(path, own, homes))
    }

    /// Fails unless the entry `path` could be taken out of its directory.
    pub(crate) fn check_removable(&self, path: &Path) -> Result<()> {
        if !is_remote(path) {
            return system::check_removable(path).map_err(|cause| Error::io("move", path.display(), cause));
        }
        // Each move there is rehearsed.
        if is_on_hdfs(path) {
            return Ok(());
        }
        let objects = self.objects(path)?;
        objects.check_movable()?;
        self.check_writable(if objects.files.first().is_some_and(|(file, _)| file == path) {
            parent(path)
        } else {
            path
        })
    }
}
