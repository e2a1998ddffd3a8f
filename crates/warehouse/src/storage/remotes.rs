//! Whose settings reach the remote file systems.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use skep_config::Settings;
use skep_error::{Error, Result};

use super::file_system::FileSystem;
use super::{Hdfs, Storage, hdfs, s3};
use crate::location::Remote;

thread_local! {
    /// For the files that this thread is decoding.
    static LENT: RefCell<Remotes> = const { RefCell::new(Remotes(None)) };
}

impl Storage {
    /// Each [`DataFile`](crate::DataFile) that `decode` makes will be opened with this storage's settings.
    pub fn decoding<T>(&self, decode: impl FnOnce() -> T) -> T {
        LENT.set(self.remotes.clone());
        let decoded = decode();
        LENT.take();
        decoded
    }
}

/// Holds secrets, so it is never serialized or shown. It is no part of what holds it: all are equal.
#[derive(Clone, Default)]
pub(crate) struct Remotes(Option<Arc<Configurations>>);

struct Configurations {
    s3: s3::Configuration,
    hdfs: hdfs::Configuration,
}

impl Remotes {
    pub fn of_session(settings: &Settings) -> Self {
        Self(Some(Arc::new(Configurations { s3: s3::Configuration::new(settings), hdfs: settings.for_hdfs().into() })))
    }

    pub fn of_decoder() -> Self {
        LENT.with_borrow(Self::clone)
    }

    pub(super) fn file_system(&self, remote: Remote, path: &Path) -> Result<Arc<dyn FileSystem>> {
        if remote.is_hdfs() {
            return Ok(Arc::new(self.hdfs(remote, path)?));
        }
        Ok(s3::Bucket::connect(self.configurations(path)?.s3.of_bucket(remote.authority)?)?)
    }

    pub(super) fn hdfs(&self, remote: Remote, path: &Path) -> Result<Hdfs> {
        Hdfs::connect(remote.file_system().1, &self.configurations(path)?.hdfs)
            .map_err(|cause| Error::io("reach", path.display(), cause))
    }

    /// Hadoop's settings, which say what a path leaves unsaid.
    pub(super) fn defaults(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        let mut values = self.0.iter().flat_map(|configurations| configurations.hdfs.iter());
        values.try_for_each(|(name, value)| settings.set(name, value)).map(|()| settings)
    }

    pub(super) fn hdfs_setting(&self, name: &str) -> Option<&str> {
        self.0.as_ref()?.hdfs.get(name).map(String::as_str)
    }

    fn configurations(&self, path: &Path) -> Result<&Configurations> {
        self.0.as_deref().ok_or_else(|| Error::io("reach", path.display(), "only local files can be used here"))
    }
}

impl std::fmt::Debug for Remotes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl PartialEq for Remotes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Remotes {}

impl Hash for Remotes {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
