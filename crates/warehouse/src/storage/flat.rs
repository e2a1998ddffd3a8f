//! Directories where there are none: on an object store, what is done to one is done to each object under it.

use std::path::{Path, PathBuf};

use skep_error::{Error, Result};

use super::{Status, Storage, side_by_side};
use crate::location::{is_on_hdfs, is_remote, rebase};
use crate::scratch::is_scratch;

/// Ends the name of the empty object by which EMR and Hadoop's `s3n:` mark a directory.
const OLD_MARKER: &str = "_$folder$";

pub(super) fn is_old_marker(path: &Path) -> bool {
    is_remote(path) && path.as_os_str().as_encoded_bytes().ends_with(OLD_MARKER.as_bytes())
}

/// What is at and under a path, without the directories of statements that are kept there.
pub(crate) struct Objects {
    pub files: Vec<(PathBuf, Status)>,
    /// Each comes before those above it.
    pub markers: Vec<PathBuf>,
}

impl Storage {
    /// Whether a directory at `path` would be only a prefix of names, which need not be made and cannot move whole.
    pub fn is_flat(&self, path: &Path) -> Result<bool> {
        self.with(path, |files| files.is_flat())
    }

    /// On HDFS, where a directory moves in one step, each entry of `root` counts as a file.
    pub(crate) fn objects(&self, root: &Path) -> Result<Objects> {
        if is_on_hdfs(root) {
            let files = self.children(root)?.into_iter().filter(|(path, _)| !is_scratch(path)).collect();
            return Ok(Objects { files, markers: Vec::new() });
        }
        let is_own = |path: &Path| !path.ancestors().take_while(|above| *above != root).any(is_scratch);
        let tree = self.tree(root)?.into_iter().filter(|(path, _)| is_own(path));
        let (markers, files): (Vec<_>, _) = tree.partition(|(_, status)| status.is_directory);
        Ok(Objects { files, markers: markers.into_iter().rev().map(|(path, _)| path).collect() })
    }

    /// Can be repeated, and then moves what is left.
    pub(crate) fn move_objects(&self, from: &Path, to: &Path) -> Result<()> {
        let Objects { files, markers } = self.objects(from)?;
        let moved = |path: &Path| rebase(path, from, to).ok_or_else(|| Error::internal("an object is out of place"));
        side_by_side(&markers, |marker| self.create_directory(&moved(marker)?))?;
        side_by_side(&files, |(file, _)| self.rename(file, &moved(file)?))?;
        self.remove_markers(&markers)
    }

    pub(super) fn remove_objects(&self, root: &Path) -> Result<()> {
        let Objects { files, markers } = self.objects(root)?;
        side_by_side(&files, |(file, _)| self.remove_file(file))?;
        if is_scratch(root) {
            // Keys that may write need not have the right to list uploads.
            let _ = self.change("clean", root, |files| files.discard_unfinished(root));
        }
        self.remove_markers(&markers)
    }

    /// The deepest go first, since a marker stays while anything is under it.
    fn remove_markers(&self, markers: &[PathBuf]) -> Result<()> {
        let mut markers: Vec<_> = markers.iter().map(|marker| (marker.components().count(), marker)).collect();
        markers.sort_unstable_by(|a, b| b.cmp(a));
        let mut levels = markers.chunk_by(|a, b| a.0 == b.0);
        levels.try_for_each(|level| side_by_side(level, |(_, marker)| self.remove_if_empty(marker)).map(drop))
    }
}

impl Objects {
    /// Fails if one of the files could not be copied.
    pub fn check_movable(&self) -> Result<()> {
        match self.files.iter().find(|(_, status)| status.is_archived) {
            Some((path, _)) => Err(Error::io("move", path.display(), "it is archived")
                .with_hint("copy it to another storage class, or drop it with PURGE")),
            None => Ok(()),
        }
    }
}
