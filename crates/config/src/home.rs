//! The directory that holds skep's state. Several processes may share one.

use std::path::{self, Path, PathBuf};

use skep_error::{Error, Result};

use crate::{Settings, keys};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    /// `$SKEP_HOME`, or `skep` in the user's data directory.
    pub fn from_environment() -> Result<Self> {
        let chosen = std::env::var_os("SKEP_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let root = chosen.or_else(|| Some(dirs::data_dir()?.join("skep")));
        root.map(Self::new).ok_or_else(|| Error::execution("Cannot find a data directory").with_hint("set SKEP_HOME"))
    }

    pub fn new(root: impl AsRef<Path>) -> Self {
        Self { root: absolute(root.as_ref()) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn metastore_path(&self) -> PathBuf {
        self.root.join("metastore.db")
    }

    /// `skep.server.password.file`, or `passwords` in the home.
    pub fn password_file(&self, settings: &Settings) -> PathBuf {
        self.chosen_file(settings.text(keys::SERVER_PASSWORD_FILE), "passwords")
    }

    /// `skep.audit.log`, or `audit.log` in the home.
    pub fn audit_log(&self, settings: &Settings) -> PathBuf {
        self.chosen_file(settings.text(keys::AUDIT_LOG), "audit.log")
    }

    fn chosen_file(&self, chosen: &str, default: &str) -> PathBuf {
        if chosen.is_empty() { self.root.join(default) } else { absolute(Path::new(chosen)) }
    }

    /// The PostgreSQL database that holds the catalog, if one does. Hive's setting may be meant for Hive alone, so it
    /// does not take a home away from the catalog that it already has.
    pub fn database_url<'a>(&self, settings: &'a Settings) -> Option<&'a str> {
        let hives = Some(settings.text(keys::JDO_URL)).filter(|url| url.starts_with("jdbc:postgresql:"));
        let own = Some(settings.text(keys::DATABASE_URL)).filter(|url| !url.is_empty());
        own.or_else(|| hives.filter(|_| !self.metastore_path().exists()))
    }

    /// `hive.metastore.warehouse.dir`. When that is not set, `warehouse` in the home, or Hive's default if the default
    /// file system is not the local one. A location on such a file system is given as it is written.
    pub fn warehouse_dir(&self, settings: &Settings) -> Result<PathBuf> {
        let location = settings.text(keys::METASTORE_WAREHOUSE_DIR);
        if location.is_empty() && settings.remote_file_system().is_none() {
            return Ok(self.root.join("warehouse"));
        }
        let qualified = settings.qualify_path(if location.is_empty() { "/user/hive/warehouse" } else { location });
        let qualified = qualified.map_err(|error| {
            error.with_hint(format!("set {} to a path that starts with file:", keys::METASTORE_WAREHOUSE_DIR.name))
        })?;
        Ok(path_of(&qualified))
    }
}

/// The absolute path that `/a`, `a`, `file:/a` or `file:///a` names, or else the location itself.
fn path_of(location: &str) -> PathBuf {
    let path = location.strip_prefix("file://").or_else(|| location.strip_prefix("file:")).unwrap_or(location);
    if path.contains("://") { path.into() } else { absolute(Path::new(path)) }
}

/// Locations are stored in the metastore, so they must not depend on the working directory.
fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
