//! Hadoop's trash, which the NameNode empties.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hdfs_native::HdfsError;
use skep_error::{Error, Result};

use super::{Hdfs, PROBE};
use crate::journal;
use crate::location::{Remote, file_name, parent};
use crate::storage::file_system::FileSystem;

impl Hdfs {
    /// Whether the NameNode has an `fs.trash.interval`. The client tells only by what it says of an absent path.
    fn has_trash(&self, root: &Path) -> io::Result<bool> {
        self.call(&root.join(PROBE), |client, path| async move {
            match client.trash(&path).await {
                Err(HdfsError::TrashNotEnabled) => Ok(false),
                Err(HdfsError::FileNotFound(_)) | Ok(_) => Ok(true),
                Err(cause) => Err(cause),
            }
        })
    }

    /// An unused name for `path` in the trash of the user who owns `own`. `None` if there is no trash that can take it.
    pub(in crate::storage) fn place_in_trash(
        &self,
        path: &Path,
        own: &Path,
        homes: &str,
    ) -> io::Result<Option<PathBuf>> {
        let Some(remote) = Remote::of(path) else { return Ok(None) };
        let trash = remote.root().join(homes.trim_matches('/')).join(self.look(own)?.owner).join(".Trash");
        if path.starts_with(&trash) || trash.starts_with(path) || !self.has_trash(&remote.root())? {
            return Ok(None);
        }
        let mut place = trash.join("Current").join(remote.key);
        match self.make_directory(parent(&place), 0o700) {
            Err(cause) if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => return Ok(None),
            made => made?,
        }
        if self.find(&place)?.is_some() {
            place.set_file_name(format!("{}{}", file_name(path), journal::now() / 1_000_000));
        }
        Ok(self.check_name(&place).is_ok().then_some(place))
    }

    /// For `dfs`. False if the path stays, because there is no trash or it is there already.
    pub fn move_to_trash(&self, path: &Path) -> Result<bool> {
        let moved = self.call(path, |client, path| async move {
            client.trash(&path).await.or_else(|cause| match cause {
                HdfsError::TrashNotEnabled => Ok(None),
                cause => Err(cause),
            })
        });
        moved.map(|place| place.is_some()).map_err(|cause| {
            Error::io("move to the trash", path.display(), cause).with_hint("-skipTrash deletes it for good")
        })
    }
}
