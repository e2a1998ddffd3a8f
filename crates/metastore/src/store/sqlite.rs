//! The embedded store: one SQLite file with a write-ahead log, which costs one `fsync` a commit.

use std::fmt::Write;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use skep_error::{Error, Result};
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AnyPool, Connection, Executor};

use super::migrations;

/// Takes the write lock at once. A transaction that reads first fails, rather than waits, if another writes meanwhile.
pub(super) const BEGIN_WRITE: &str = "PRAGMA synchronous = FULL; BEGIN IMMEDIATE";
/// A loss of power may undo this write, unless a later one was flushed. It cannot damage the store.
pub(super) const BEGIN_UNFLUSHED_WRITE: &str = "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE";

const CONNECTION_SETUP: &str = "PRAGMA busy_timeout = 600000; PRAGMA cache_size = -32768";
const LONG_LOG_BYTES: u64 = 1 << 20;

pub(super) async fn open(path: &Path) -> Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let path = std::path::absolute(path).map_err(|cause| Error::io("open the metastore", path.display(), cause))?;
    if !path.exists() {
        create(&path).await.map_err(|cause| Error::io("create the metastore", path.display(), cause))?;
    }
    connect(&path).await.map_err(|cause| Error::io("open the metastore", path.display(), cause))
}

/// Builds the store under another name and then claims `path` if it is still free, so that nobody ever opens half a
/// store. The draft needs no journal, and one `fsync`.
async fn create(path: &Path) -> sqlx::Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    let mut builder = tempfile::Builder::new();
    let draft = builder.prefix(".metastore").make_in(directory, |path| fs::File::create_new(path))?;
    let mut connection = AnyConnection::connect(&url(draft.path())).await?;
    connection.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; BEGIN").await?;
    migrations::run(&mut connection, 0).await?;
    connection.execute("COMMIT; PRAGMA journal_mode = WAL").await?;
    connection.close().await?;
    draft.as_file().sync_all()?;
    // Closing any descriptor of a file drops the process's locks on it, so close ours before SQLite can take some.
    match draft.into_temp_path().persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error.into()),
        _ => Ok(()),
    }
}

async fn connect(path: &Path) -> sqlx::Result<AnyPool> {
    // A process that exits without closing the store leaves its log, which each later process must read on opening.
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    if fs::metadata(log).is_ok_and(|log| log.len() > LONG_LOG_BYTES) {
        let mut connection = AnyConnection::connect(&url(path)).await?;
        // This gives way to other processes, and whoever opens the store next tries again.
        let _ = connection.execute("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)").await;
        connection.close().await?;
    }
    AnyPoolOptions::new()
        .max_connections(8)
        .acquire_timeout(Duration::from_secs(600))
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
        // The pool would answer a failure, such as a full disk, by trying again until its timeout. The first query
        // reports it instead. The first pragma cannot fail, and the default of the other is safe.
        .after_connect(|connection, _| {
            Box::pin(async { connection.execute(CONNECTION_SETUP).await.map(drop).or(Ok(())) })
        })
        .connect(&url(path))
        .await
}

fn url(path: &Path) -> String {
    let mut url = String::from("sqlite://");
    for &byte in path.as_os_str().as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || byte == b'/' {
            url.push(char::from(byte));
        } else {
            let _ = write!(url, "%{byte:02X}");
        }
    }
    url
}

#[cfg(test)]
mod tests {
    use crate::Metastore;
    use crate::store::sql::query;

    #[tokio::test]
    async fn a_write_is_flushed_whatever_its_connection_did_before() {
        const NORMAL: i64 = 1;
        const FULL: i64 = 2;
        let home = tempfile::tempdir().unwrap();
        let store = Metastore::open(home.path().join("metastore.db")).await.unwrap();
        // More turns than the pool has connections.
        for (handle, level) in [(store.unflushed(), NORMAL), (store, FULL)] {
            for _ in 0..10 {
                let rows = handle.begin().await.unwrap().fetch(query("PRAGMA synchronous")).await.unwrap();
                assert_eq!(rows[0].get::<i64>("synchronous").unwrap(), level);
            }
        }
    }
}
