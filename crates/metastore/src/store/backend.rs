//! Where the catalog is: in a SQL database of skep's, or in a running Hive metastore.
//!
//! A method that both have starts by handing itself over with `remote!`. Any other fails at its first query.

use std::sync::Arc;

use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use sqlx::AnyConnection;

use super::{CatalogTransaction, Metastore};
use crate::remote::{Draft, Remote, Script};

#[derive(Debug, Clone)]
pub(super) enum Backend<S, R> {
    Sql(S),
    Remote(R),
}

impl Metastore {
    /// Connects to the Hive metastore of `hive.metastore.uris`.
    pub async fn open_remote(settings: &Settings) -> Result<Self> {
        Ok(Self::over(Backend::Remote(Arc::new(Remote::connect(settings).await?))))
    }

    pub fn remote(&self) -> Option<&Remote> {
        if let Backend::Remote(remote) = &self.backend { Some(remote) } else { None }
    }

    pub fn is_remote(&self) -> bool {
        self.remote().is_some()
    }

    /// Whether this handle, and the clones that are made of it from now on, refuse every write.
    pub fn set_read_only(&mut self, is_read_only: bool) {
        self.is_read_only = is_read_only;
    }

    pub fn check_writable(&self) -> Result<()> {
        match self.is_read_only {
            true => Err(Error::denied(format!("A change is not allowed, since {} is set", keys::SKEP_READ_ONLY.name))),
            false => Ok(()),
        }
    }
}

impl CatalogTransaction {
    pub(super) fn on(draft: Draft) -> Self {
        Self { backend: Backend::Remote(Box::new(draft)), unlogged: None }
    }

    pub(super) fn sql(&mut self) -> Result<&mut AnyConnection> {
        match &mut self.backend {
            Backend::Sql(sql) => Ok(sql),
            Backend::Remote(_) => Err(Error::unsupported("With a remote metastore, this")),
        }
    }

    pub(super) fn remote(&mut self) -> Option<&mut Draft> {
        if let Backend::Remote(draft) = &mut self.backend { Some(draft) } else { None }
    }

    /// Says that the changes from here on describe files that are yet to be put in place.
    pub fn follow_files(&mut self) {
        self.remote().into_iter().for_each(Draft::follow_files);
    }

    /// For a remote metastore, the calls that make the changes so far. The caller makes them, in place of a commit.
    pub fn take_script(&mut self) -> Option<Script> {
        self.remote().map(Draft::take_script)
    }
}
