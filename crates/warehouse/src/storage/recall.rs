//! Answers many questions about a remote directory from one listing.
//!
//! Planning a commit asks several for each partition, one after another. Each would otherwise be a round trip, made
//! while the commit lock is held.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use skep_error::Result;

use super::{Status, Storage, Tree, side_by_side};
use crate::location::{self, is_on_hdfs, is_remote};

#[derive(Default)]
pub(super) struct Recall {
    trees: HashMap<PathBuf, Arc<Tree>>,
    pub writable: HashSet<PathBuf>,
}

impl Storage {
    /// A handle that goes on seeing what it has [`preload`](Self::preload)ed as it was then, but for its own changes.
    pub(crate) fn recalling(&self) -> Self {
        Self { recall: Some(Arc::new(Mutex::default())), ..self.clone() }
    }

    /// A handle that sees the remote ones among these paths, and all under them, as they are now.
    pub fn preloaded(&self, paths: Vec<PathBuf>) -> Result<Self> {
        let storage = self.recalling();
        storage.preload(paths).map(|()| storage)
    }

    /// Lists those of the paths that are remote, side by side.
    pub(crate) fn preload(&self, mut paths: Vec<PathBuf>) -> Result<()> {
        paths.retain(|path| is_remote(path) && self.recalled(path).is_none());
        paths.sort_unstable();
        paths.dedup_by(|later, earlier| later.starts_with(&earlier) && (later == earlier || !is_on_hdfs(later)));
        let list = |path: &PathBuf| if is_on_hdfs(path) { Ok(self.leaf(path)) } else { self.tree(path).map(Some) };
        let trees = side_by_side(&paths, list)?;
        if let Some(mut recall) = self.recall() {
            recall.trees.extend(paths.into_iter().zip(trees).filter_map(|(path, tree)| Some((path, tree?.into()))));
        }
        Ok(())
    }

    /// The tree at a path that has no subdirectories. Where each takes a request, a deeper tree is not worth listing.
    fn leaf(&self, path: &Path) -> Option<Tree> {
        let Some(own) = self.status(path).ok()? else { return Some(Tree::new()) };
        let children = if own.is_directory { self.children(path).ok()? } else { Vec::new() };
        let is_leaf = children.iter().all(|(_, status)| !status.is_directory);
        is_leaf.then(|| children.into_iter().chain([(path.to_owned(), own)]).collect())
    }

    /// For a path that this handle itself changes.
    pub(super) fn forget(&self, path: &Path) {
        if is_remote(path)
            && let Some(mut recall) = self.recall()
        {
            location::ancestors(path).for_each(|above| _ = recall.trees.remove(above));
        }
    }

    pub(super) fn recall(&self) -> Option<MutexGuard<'_, Recall>> {
        Some(self.recall.as_ref()?.lock())
    }

    pub(super) fn recalled<'a>(&self, path: &'a Path) -> Option<Recalled<'a>> {
        let recall = is_remote(path).then(|| self.recall())??;
        let tree = location::ancestors(path).find_map(|above| recall.trees.get(above))?;
        Some(Recalled { path, tree: tree.clone() })
    }
}

/// A path in a tree that was listed.
pub(super) struct Recalled<'a> {
    path: &'a Path,
    tree: Arc<Tree>,
}

impl Recalled<'_> {
    pub fn within(&self) -> impl Iterator<Item = (&PathBuf, &Status)> {
        self.tree.range(self.path.to_owned()..).take_while(|(path, _)| path.starts_with(self.path))
    }

    pub fn status(&self) -> Option<Status> {
        let (path, status) = self.within().next()?;
        Some(if path == self.path { *status } else { Status::DIRECTORY })
    }

    pub fn entries(&self) -> Vec<PathBuf> {
        let names = self.within().filter_map(|(path, _)| path.strip_prefix(self.path).ok()?.iter().next());
        let mut entries: Vec<_> = names.map(|name| self.path.join(name)).collect();
        entries.dedup();
        entries
    }
}
