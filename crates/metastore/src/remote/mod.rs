//! The catalog in a running Hive metastore: 2.3, 3.1 or 4.
//!
//! No transaction there spans calls. So a write is made on a [`Draft`], which answers reads as if its changes had been
//! made, and gives a [`Script`] of calls that can each be repeated. No call lets the server move or delete a file.

mod changes;
mod claims;
mod compactions;
mod connection;
mod constraints;
mod copy;
mod draft;
mod edits;
mod locks;
mod objects;
mod partitions;
mod script;
mod statistics;
mod transactions;

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use skep_config::{Settings, keys};
use skep_error::Result;
use skep_thrift::metastore::calls::{GetConfigValue, GetDatabaseReq, GetMetastoreDbUuid};

pub use self::connection::Setback;
use self::connection::{Answer, Connections};
pub use self::copy::{CatalogCopy, Copied};
pub(crate) use self::draft::Draft;
pub use self::script::Script;
use crate::{DEFAULT_DATABASE, Database, Table};

/// Hands a method of the store over to the remote metastore, if that is where the catalog is.
macro_rules! remote {
    ($store:ident.$method:ident($($argument:expr),*)) => {
        if let Some(remote) = $store.remote() {
            // Boxed, so that the futures of those who never come here stay small.
            let call: std::pin::Pin<Box<dyn Future<Output = _> + Send>> = Box::pin(remote.$method($($argument),*));
            return call.await;
        }
    };
}
pub(crate) use remote;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Release {
    Two,
    Three,
    Four,
}

/// One metastore, which may have several servers.
#[derive(Debug)]
pub struct Remote {
    connections: Connections,
    release: Release,
    identity: String,
    /// Where the server puts managed data, and external data.
    roots: [String; 2],
    user: String,
    /// How many tables or partitions one call asks for or changes.
    batch: usize,
    longest_lock_wait: Duration,
    /// The open transactions that may have put files in tables, each with whether it has committed.
    writers: Mutex<HashMap<i64, bool>>,
}

impl Remote {
    pub(crate) async fn connect(settings: &Settings) -> Result<Self> {
        let connections = Connections::new(settings)?;
        let uuid = absent_if_unknown(connections.ask::<GetMetastoreDbUuid>(()).await)?;
        let release = match connections.ask::<GetDatabaseReq>((objects::database_request(DEFAULT_DATABASE),)).await {
            Err(Setback::UnknownCall(_)) if uuid.is_none() => Release::Two,
            Err(Setback::UnknownCall(_)) => Release::Three,
            Err(unanswered @ Setback::Unanswered(_)) => return Err(unanswered.into()),
            _ => Release::Four,
        };
        let retries = settings.integer(keys::LOCK_RETRIES).clamp(0, u32::MAX.into()) as u32;
        let mut remote = Self {
            identity: crate::escape_path_name(&uuid.unwrap_or_else(|| connections.least_address().into())),
            connections,
            release,
            roots: Default::default(),
            user: hadoop_user(settings),
            batch: settings.integer(keys::METASTORE_BATCH_SIZE).clamp(1, i16::MAX.into()) as usize,
            longest_lock_wait: settings.period(keys::LOCK_SLEEP).saturating_mul(retries),
            writers: Mutex::default(),
        };
        remote.roots = remote.find_roots().await?;
        Ok(remote)
    }

    async fn find_roots(&self) -> Result<[String; 2]> {
        let default = self.database(DEFAULT_DATABASE).await?.unwrap_or_default();
        let managed = self.root_setting("hive.metastore.warehouse.dir", &default.location).await?;
        let managed = managed.or(default.managed_location).unwrap_or_else(|| default.location.clone());
        let external = match self.release {
            Release::Four => self.root_setting("hive.metastore.warehouse.external.dir", &default.location).await?,
            _ => None,
        };
        Ok([managed.clone(), external.unwrap_or(managed)])
    }

    async fn root_setting(&self, name: &str, beside: &str) -> Result<Option<String>> {
        let value = match self.connections.ask::<GetConfigValue>((name.into(), Some(String::new()))).await {
            Err(Setback::Thrown(_)) => return Ok(None),
            answer => answer?,
        };
        Ok((!value.is_empty()).then(|| qualified(value.trim_end_matches('/'), beside)))
    }

    /// Tells this metastore from others, by whichever of its servers it is reached. It can name a directory.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Whether the Hive that shares it is older than 4, and so must be given files that it can read.
    pub fn is_old(&self) -> bool {
        self.release < Release::Four
    }

    /// The server's `hive.metastore.warehouse.dir`.
    pub fn root(&self) -> &str {
        &self.roots[0]
    }

    /// The directory in which the server would put a new database.
    pub fn databases_directory(&self) -> &str {
        &self.roots[1]
    }

    /// The directory in which the server would put the table, if it were given no location.
    pub fn tables_directory(&self, database: &Database, table: &Table) -> String {
        match &database.managed_location {
            Some(managed) if !table.is_external() => managed.clone(),
            _ if database.name == DEFAULT_DATABASE => self.roots[usize::from(table.is_external())].clone(),
            None if self.release == Release::Four && !table.is_external() => {
                format!("{}/{}.db", self.root(), database.name)
            }
            _ => database.location.clone(),
        }
    }
}

/// Who this process is to Hadoop's services, where they take its word.
fn hadoop_user(settings: &Settings) -> String {
    settings.get("env:HADOOP_USER_NAME").unwrap_or(settings.user()).into()
}

/// Puts a path that names no file system, or no host, on that of the location `beside`.
fn qualified(path: &str, beside: &str) -> String {
    let (scheme, rest) = beside.split_once(':').unwrap_or(("file", ""));
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split('/').next()).filter(|host| !host.is_empty());
    let bare = path.strip_prefix(scheme).and_then(|path| path.strip_prefix("://")).unwrap_or(path);
    match authority {
        _ if !bare.starts_with('/') => path.into(),
        Some(authority) => format!("{scheme}://{authority}{bare}"),
        None => format!("{scheme}:{bare}"),
    }
}

fn absent_if_unknown<T>(answer: Answer<T>) -> Answer<Option<T>> {
    match answer {
        Err(Setback::UnknownCall(_)) => Ok(None),
        answer => answer.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::qualified;

    #[test]
    fn the_servers_directories_are_on_its_default_file_system() {
        assert_eq!(qualified("/user/hive", "hdfs://nn:8020/w"), "hdfs://nn:8020/user/hive");
        assert_eq!(qualified("hdfs:///user/hive", "hdfs://nn:8020/w"), "hdfs://nn:8020/user/hive");
        assert_eq!(qualified("hdfs://other/a", "hdfs://nn/w"), "hdfs://other/a");
        assert_eq!(qualified("s3a://bucket/a", "hdfs://nn/w"), "s3a://bucket/a");
        assert_eq!(qualified("file:///a", "file:/w"), "file:/a");
    }
}
