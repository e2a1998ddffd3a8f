//! Changes to files. Each passes through [`Storage::attempt`], where tests make it fail.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use skep_error::{Error, Result};

use super::file_system::{FileSystem, Renamed};
use super::{Reader, Storage, system};
use crate::location::{is_on_hdfs, is_remote, on_one_file_system};

const COPY_BUFFER_BYTES: usize = 1 << 20;
/// Keeps a statement's remote directory in being, even where empty directories are tidied away.
const KEEPER: &str = "keep";

impl Storage {
    /// Creates the directory and its missing ancestors.
    pub fn create_directory(&self, path: &Path) -> Result<()> {
        self.change("create", path, |files| files.create_directory(path))
    }

    /// Makes sure that files can be put in the directory.
    pub(crate) fn prepare_directory(&self, path: &Path) -> Result<()> {
        if self.is_flat(path)? || self.exists(path)? { Ok(()) } else { self.create_directory(path) }
    }

    pub(crate) fn create_private_directory(&self, path: &Path) -> Result<()> {
        if let Some(hdfs) = self.hdfs(path)? {
            return self.change("create", path, |_| hdfs.create_private_directory(path));
        }
        if is_remote(path) {
            return self.write(&path.join(KEEPER), b"");
        }
        self.attempt("create", path, || DirBuilder::new().mode(0o700).create(path))
    }

    /// Replaces a file that is there.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        if !is_remote(path) {
            return self.attempt("write", path, || fs::write(path, bytes));
        }
        self.change("write", path, |files| {
            let mut file = match files.create(path) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists && !files.entry(path)?.is_directory => {
                    files.remove_file(path, None).and_then(|()| files.create(path))?
                }
                created => created?,
            };
            file.write_all(bytes)?;
            file.finish().map(drop)
        })
    }

    /// Copies a file to an unused name.
    pub fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        if on_one_file_system(from, to) && !is_on_hdfs(to) {
            return self.change("copy", from, |files| files.copy(from, to));
        }
        self.copy_open([self.file(from)?.open()], to)
    }

    /// Makes one new file of the bytes of several.
    pub(crate) fn copy_open(&self, sources: impl IntoIterator<Item = Result<Reader>>, to: &Path) -> Result<()> {
        let mut output = self.change("create", to, |files| files.create(to))?;
        for source in sources {
            let source = source?;
            self.attempt("write", to, || match source.as_local().zip(output.as_local()) {
                // The system copies these by itself.
                Some((mut from, mut to)) => io::copy(&mut from, &mut to),
                None => io::copy(&mut BufReader::with_capacity(COPY_BUFFER_BYTES, source), &mut output),
            })?;
        }
        output.finish().map(drop).map_err(|cause| Error::io("write", to.display(), cause))
    }

    /// Gives a staged file with the bytes of `first` and then of `others`. It may be `first` itself.
    pub fn concatenate(&self, first: &Path, others: &[PathBuf]) -> Result<PathBuf> {
        if is_remote(first) {
            let joined = first.with_file_name(format!("joined-{}", crate::location::file_name(first)));
            let sources = [first].into_iter().chain(others.iter().map(PathBuf::as_path));
            return self.copy_open(sources.map(|path| self.file(path)?.open()), &joined).map(|()| joined);
        }
        self.attempt("write", first, || {
            let mut file = File::options().append(true).open(first)?;
            others.iter().try_for_each(|path| io::copy(&mut File::open(path)?, &mut file).map(drop))?;
            Ok(first.into())
        })
    }

    /// Gives a file a second name, or copies it where that cannot be done.
    pub(crate) fn link_or_copy(&self, from: &Path, to: &Path) -> Result<()> {
        let are_local = !is_remote(from) && !is_remote(to);
        let linked = are_local && self.attempt("link", from, || Ok(fs::hard_link(from, to).is_ok()))?;
        if linked { Ok(()) } else { self.copy(from, to) }
    }

    /// The link is local. Its target need not be.
    pub(crate) fn symlink(&self, link: &Path, target: &Path) -> Result<()> {
        self.attempt("create", link, || std::os::unix::fs::symlink(target, link))
    }

    /// Renames, and never replaces. If it is interrupted, it can be repeated.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.try_rename(from, to)?
            .then_some(())
            .ok_or_else(|| Error::io("move", from.display(), format_args!("{} exists", to.display())))
    }

    /// As [`rename`](Self::rename), but returns false if the name is taken.
    pub(crate) fn try_rename(&self, from: &Path, to: &Path) -> Result<bool> {
        let renamed = self.change("move", from, |files| match files.rename(from, to) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(None),
            renamed => renamed.map(Some),
        })?;
        if let Some(Renamed::Halfway { tag }) = &renamed {
            self.change("move", from, |files| files.remove_file(from, Some(tag)))?;
        }
        Ok(renamed.is_some())
    }

    /// Returns false for a directory that cannot move whole, such as a mount point or one in a container's image.
    pub(crate) fn try_rename_directory(&self, from: &Path, to: &Path) -> Result<bool> {
        self.change("move", from, |files| system::unless_immovable(files.rename(from, to).map(drop)))
    }

    /// Swaps two directories in one step. Returns false where that cannot be done.
    pub(crate) fn try_exchange(&self, a: &Path, b: &Path) -> Result<bool> {
        #[cfg(test)]
        if self.faults.lacks_exchange {
            return Ok(false);
        }
        Ok(!is_remote(a) && self.attempt("replace", b, || system::unless_immovable(system::exchange(a, b)))?)
    }

    /// Gives `to` the owner, group, mode and access lists of `from`. Returns false if this user may not.
    pub(crate) fn try_copy_permissions(&self, from: &Path, to: &Path) -> Result<bool> {
        let copy = || Ok(system::copy_permissions(from, to).is_ok());
        Ok(!is_remote(to) && self.attempt("set the permissions of", to, copy)?)
    }

    /// On HDFS, gives staged files the group and the access list of a file that is made in `directory`.
    pub(crate) fn bequeath(&self, directory: &Path, files: &[&Path]) -> Result<()> {
        let Some(hdfs) = self.hdfs(directory)? else { return Ok(()) };
        self.attempt("set the permissions of files in", directory, || hdfs.bequeath(directory, files))
    }

    /// Removes a file, a link or a whole directory, if it is there.
    pub fn remove(&self, path: &Path) -> Result<()> {
        if let Some(hdfs) = self.hdfs(path)? {
            return self.change("remove", path, |_| hdfs.remove_all(path));
        }
        if is_remote(path) {
            return self.remove_objects(path);
        }
        match self.entry(path)? {
            Some(status) if status.is_directory => self.attempt("remove", path, || fs::remove_dir_all(path)),
            Some(_) => self.remove_file(path),
            None => Ok(()),
        }
    }

    pub(super) fn remove_file(&self, path: &Path) -> Result<()> {
        self.change("remove", path, |files| files.remove_file(path, None))
    }

    pub(crate) fn unanswered_deletions(&self, path: &Path) -> Result<u64> {
        self.with(path, |files| files.unanswered_deletions())
    }

    /// Removes a directory if it is empty and may be removed.
    pub fn remove_if_empty(&self, path: &Path) -> Result<()> {
        self.change("remove", path, |files| files.remove_if_empty(path))
    }

    /// Marks a point at which tests interrupt work that is not on the disk.
    pub(crate) fn interruption_point(&self, verb: &str) -> Result<()> {
        self.attempt(verb, Path::new("the catalog"), || Ok(()))
    }

    pub(super) fn change<T>(
        &self,
        verb: &str,
        path: &Path,
        change: impl FnOnce(&dyn FileSystem) -> io::Result<T>,
    ) -> Result<T> {
        self.forget(path);
        self.with(path, |files| self.attempt(verb, path, || change(files)))?
    }

    pub(super) fn attempt<T>(&self, verb: &str, path: &Path, change: impl FnOnce() -> io::Result<T>) -> Result<T> {
        #[cfg(test)]
        let change = || self.faults.around(change);
        change().map_err(|cause| Error::io(verb, path.display(), cause))
    }
}
