//! The commit lock and the commit records of a store that several homes share.

use std::sync::Arc;

use skep_error::Result;
use sqlx::{AnyPool, Executor};

use super::sql::{failed, query};
use super::transactions::now;
use super::{CatalogTransaction, Metastore, postgres};

const LOCK: &str = "DO 'BEGIN PERFORM pg_advisory_xact_lock(hashtext(current_schema()), 2); END'";
const LOCK_SHARED: &str = "DO 'BEGIN PERFORM pg_advisory_xact_lock_shared(hashtext(current_schema()), 2); END'";
/// How long a statement that got no answer can still learn that it has committed.
const REMEMBERED_MILLIS: i64 = 60 * 60 * 1000;

#[derive(Clone)]
pub(super) struct Shared {
    /// The connections of those who hold the commit lock, or wait for it.
    pub locks: AnyPool,
    pub name: Arc<str>,
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

/// A statement that has committed, and whose files and catalog changes may not all be in place.
pub struct PendingCommit {
    pub name: String,
    pub record: String,
}

impl Metastore {
    /// Whether other homes, with commit locks of their own, may use the store too.
    pub fn is_shared(&self) -> bool {
        self.shared.is_some()
    }

    /// Where a shared store is, without the user or the password.
    pub fn shared_name(&self) -> Option<&str> {
        self.shared.as_ref().map(|shared| &*shared.name)
    }

    /// Waits for the commit lock of a shared store, which lasts as long as the reads that this starts. A broken
    /// connection ends it sooner, so writes must not rest on it alone.
    pub async fn lock_commits(&self, exclusive: bool) -> Result<Option<CatalogTransaction>> {
        let Some(Shared { locks, .. }) = &self.shared else { return Ok(None) };
        let mut sql = locks.begin_with(postgres::BEGIN_LOCKED).await.map_err(failed)?;
        sql.execute(if exclusive { LOCK } else { LOCK_SHARED }).await.map_err(failed)?;
        Ok(Some(CatalogTransaction::over(sql)))
    }
}

impl CatalogTransaction {
    /// In the order in which they were made.
    pub async fn pending_commits(&mut self) -> Result<Vec<PendingCommit>> {
        let select = query("SELECT name, record FROM shared_commits WHERE record IS NOT NULL ORDER BY committed");
        let rows = self.fetch(select).await?;
        rows.iter().map(|row| Ok(PendingCommit { name: row.get("name")?, record: row.get("record")? })).collect()
    }

    /// Undoes what this transaction has changed, and puts in its place the record that promises those changes.
    pub async fn promise(&mut self, commit: &PendingCommit) -> Result<()> {
        self.sql()?.execute(postgres::UNDO_CHANGES).await.map_err(failed)?;
        self.unlogged = None;
        let forget = query("DELETE FROM shared_commits WHERE committed < $1 AND record IS NULL");
        self.execute(forget.bind(now() - REMEMBERED_MILLIS)).await?;
        let insert = query("INSERT INTO shared_commits VALUES ($1, $2, $3)").bind(commit.name.as_str());
        self.execute(insert.bind(now()).bind(commit.record.as_str())).await.map(drop)
    }

    /// Whether a promise was committed, finished since or not.
    pub async fn was_promised(&mut self, name: &str) -> Result<bool> {
        Ok(!self.fetch(query("SELECT name FROM shared_commits WHERE name = $1").bind(name)).await?.is_empty())
    }

    /// Notes that this transaction keeps a promise. False if another has.
    pub async fn keep_promise(&mut self, name: &str) -> Result<bool> {
        let update = query("UPDATE shared_commits SET record = NULL WHERE name = $1 AND record IS NOT NULL");
        Ok(self.execute(update.bind(name)).await? > 0)
    }
}
