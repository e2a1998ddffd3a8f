//! HDFS, through its own protocols.
//!
//! A rename is atomic and never replaces, so one that got no answer can be sent again, and cannot take effect twice.

mod attributes;
mod client;
mod file;
mod trash;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hdfs_native::acl::FsAction;
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, WriteOptions};

pub use self::attributes::Attributes;
pub(super) use self::client::Configuration;
use self::client::{UNANSWERED, absolute};
use super::file_system::{FileSystem, Output, Renamed, Source};
use super::{Identity, Status, Tree};
use crate::location::{self, parent};

const MAX_NAME_BYTES: usize = 255;
/// Leaves room under HDFS's 8000 for a move into a staging directory or the trash.
const MAX_PATH_BYTES: usize = 7500;
/// A name whose directory never exists.
const PROBE: &str = ".skep-probe/absent";

/// A NameNode, or the several of a nameservice.
#[derive(Clone)]
pub struct Hdfs(Client);

/// The client does not tell a file's id. A rename keeps its time, to the millisecond, but a directory's changes.
fn status_of(found: &FileStatus) -> Status {
    let (size, modified) = (found.length as u64, (found.modification_time / 1000) as i64);
    if found.isdir {
        return Status { modified, ..Status::DIRECTORY };
    }
    let identity = Identity { inode: found.modification_time ^ size.rotate_left(44), modified: (0, 0) };
    Status { is_directory: false, size, modified, identity, ..Status::DIRECTORY }
}

fn is_absence(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

impl Hdfs {
    fn look(&self, path: &Path) -> io::Result<FileStatus> {
        self.call(path, |client, path| async move { client.get_file_info(&path).await })
    }

    fn find(&self, path: &Path) -> io::Result<Option<FileStatus>> {
        self.look(path).map(Some).or_else(|cause| if is_absence(&cause) { Ok(None) } else { Err(cause) })
    }

    /// The first of `path` and its ancestors that exists, which must be a directory.
    fn nearest_directory<'a>(&self, path: &'a Path) -> io::Result<(&'a Path, FileStatus)> {
        for above in location::ancestors(path) {
            match self.find(above)? {
                Some(found) if found.isdir => return Ok((above, found)),
                Some(_) => break,
                None => {}
            }
        }
        Err(io::Error::new(ErrorKind::NotADirectory, "Not a directory"))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<(PathBuf, FileStatus)>> {
        let found = self.call(directory, |client, path| async move { client.list_status(&path, false).await })?;
        // A file is listed as itself.
        if found.first().is_some_and(|first| first.path == absolute(directory)) {
            return Err(ErrorKind::NotADirectory.into());
        }
        let path_of = |entry: &FileStatus| directory.join(entry.path.rsplit('/').next().unwrap_or_default());
        Ok(found.into_iter().map(|entry| (path_of(&entry), entry)).collect())
    }

    fn send_rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let to = absolute(to);
        self.call(from, move |client, from| {
            let to = to.clone();
            async move { client.rename(&from, &to, false).await }
        })
    }

    fn delete(&self, path: &Path, whole: bool) -> io::Result<()> {
        self.call_repeatable(path, move |client, path| async move { client.delete(&path, whole).await })
    }

    fn make_directory(&self, path: &Path, mode: u32) -> io::Result<()> {
        self.call_repeatable(path, move |client, path| async move { client.mkdirs(&path, mode, true).await })
    }

    /// Removes a file or a whole directory, in one step.
    pub(super) fn remove_all(&self, path: &Path) -> io::Result<()> {
        self.delete(path, true).or_else(|cause| if is_absence(&cause) { Ok(()) } else { Err(cause) })
    }

    /// Fails if `from` could not be renamed into a directory, which need not exist yet. The NameNode tests rights,
    /// safe mode, snapshots and encryption zones before it finds that the new name has no parent.
    pub(super) fn rehearse_rename(&self, from: &Path, directory: &Path) -> io::Result<()> {
        match self.send_rename(from, &directory.join(PROBE)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            Err(cause) => Err(cause),
            Ok(()) => self.rename(&directory.join(PROBE), from).map(drop),
        }
    }
}

impl FileSystem for Hdfs {
    fn is_flat(&self) -> bool {
        false
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        self.look(path).map(|found| status_of(&found))
    }

    fn entries(&self, directory: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(self.list(directory)?.into_iter().map(|(path, _)| path).collect())
    }

    fn children(&self, directory: &Path) -> io::Result<Tree> {
        Ok(self.list(directory)?.into_iter().map(|(path, found)| (path, status_of(&found))).collect())
    }

    fn open(&self, path: &Path, identity: Identity, size: u64) -> io::Result<Option<Source>> {
        Ok(Some(Source::Remote(Box::new(file::Listed::new(self.0.clone(), absolute(path), identity, size)))))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn Output>> {
        let create = |client: Client, path: String| async move { client.create(&path, WriteOptions::default()).await };
        Ok(Box::new(file::Upload::new(self.0.clone(), absolute(path), self.call(path, create)?)))
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        self.make_directory(path, 0o777)
    }

    fn copy(&self, _: &Path, _: &Path) -> io::Result<()> {
        Err(io::Error::new(ErrorKind::Unsupported, "HDFS makes no copies by itself"))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<Renamed> {
        let outcome = match self.send_rename(from, to) {
            Err(cause) if cause.kind() == UNANSWERED => self.send_rename(from, to).or_else(|again| {
                let was_done = again.kind() != UNANSWERED && self.find(from)?.is_none() && self.find(to)?.is_some();
                if was_done { Ok(()) } else { Err(again) }
            }),
            outcome => outcome,
        };
        outcome.map(|()| Renamed::Whole)
    }

    fn remove_file(&self, path: &Path, _tag: Option<&str>) -> io::Result<()> {
        self.delete(path, false)
    }

    fn remove_if_empty(&self, path: &Path) -> io::Result<()> {
        if parent(path) == path || !self.find(path)?.is_some_and(|found| found.isdir) {
            return Ok(());
        }
        match self.delete(path, false) {
            Err(cause) if matches!(cause.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::PermissionDenied) => Ok(()),
            outcome => outcome,
        }
    }

    fn check_writable(&self, directory: &Path) -> io::Result<()> {
        let (nearest, _) = self.nearest_directory(directory)?;
        self.call(nearest, |client, path| async move { client.check_access(&path, FsAction::WriteExecute).await })
    }

    fn check_name(&self, path: &Path) -> io::Result<()> {
        let path = absolute(path);
        if path.len() > MAX_PATH_BYTES || path.split('/').any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(io::Error::other("the name is too long"));
        }
        if path.contains(':') { Err(io::Error::other("HDFS allows no colon in a name")) } else { Ok(()) }
    }
}
