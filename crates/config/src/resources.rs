//! What `ADD JAR`, `ADD FILE` and `ADD ARCHIVE` have named in a session. `RESET` leaves these alone.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A directory that is removed with the last session that has it.
pub trait Downloads: AsRef<Path> + Debug + Send + Sync {}

impl<T: AsRef<Path> + Debug + Send + Sync> Downloads for T {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResourceKind {
    Jar,
    File,
    Archive,
}

/// Locations in the order in which they were added, each once.
#[derive(Debug, Clone, Default)]
pub struct Resources {
    added: Vec<(ResourceKind, String)>,
    /// For a location that is not local, the directory that has its copy, under the same name.
    copies: Vec<(String, Arc<dyn Downloads>)>,
}

impl Resources {
    pub fn add(&mut self, kind: ResourceKind, location: &str) {
        if !self.list(kind).any(|known| known == location) {
            self.added.push((kind, location.to_owned()));
        }
    }

    /// An earlier copy stays on the disk, since a running statement may have it.
    pub fn keep_copy(&mut self, location: &str, directory: impl Downloads + 'static) {
        self.copies.push((location.to_owned(), Arc::new(directory)));
    }

    /// The local copy of an added location that is not local.
    pub fn copy_of(&self, location: &str) -> Option<PathBuf> {
        let (_, directory) = self.copies.iter().rfind(|(copied, _)| copied == location)?;
        Some((**directory).as_ref().join(Path::new(location).file_name()?))
    }

    pub fn list(&self, kind: ResourceKind) -> impl Iterator<Item = &str> {
        self.added.iter().filter(move |(of, _)| *of == kind).map(|(_, location)| location.as_str())
    }

    pub fn remove(&mut self, kind: ResourceKind, chosen: impl Fn(&str) -> bool) {
        self.added.retain(|(of, location)| *of != kind || !chosen(location));
    }
}
