//! The catalog in a SQL database.
//!
//! Queries go through sqlx's `Any` driver and keep to SQL that PostgreSQL shares; what is particular to either is in
//! `sqlite` and `postgres`. Every read sees one committed state, and a write is durable when it returns.

mod access;
mod backend;
mod claims;
mod client_transactions;
mod compactions;
mod constraints;
mod databases;
mod derivations;
mod functions;
mod layouts;
mod listing;
mod lock_requests;
mod migrations;
mod notifications;
mod partitions;
mod placements;
mod postgres;
mod shared_commits;
mod sql;
mod sqlite;
mod statistics;
mod tables;
mod temporary;
mod transactions;
mod write_sets;

use std::path::Path;
use std::sync::Arc;

use skep_error::Result;
use sqlx::{Any, AnyConnection, AnyPool, Executor};
use tokio::sync::Mutex;

use backend::Backend;
pub use claims::{Claim, Claimant};
pub(crate) use constraints::is_same_constraint;
pub(crate) use databases::not_empty;
pub use listing::{ListedPartition, PartitionList, TableSummary};
pub(crate) use partitions::name_in;
pub use placements::{Placement, Placements};
pub use shared_commits::PendingCommit;
use sql::{failed, query};

use crate::remote::{Draft, Remote, remote};
use crate::{Change, ColumnStatistics, Database, KeyFilter, Partition, Table};

/// A handle on the store, cheap to clone. Any number of processes may use one store.
#[derive(Debug, Clone)]
pub struct Metastore {
    backend: Backend<AnyPool, Arc<Remote>>,
    is_read_only: bool,
    /// The store of one session's temporary tables.
    private: Option<Box<Metastore>>,
    notifies: bool,
    flushes: bool,
    /// Only in PostgreSQL.
    shared: Option<shared_commits::Shared>,
    /// Kept for [`generation`](Self::generation). The pool checks each connection that comes back, which takes as long.
    watcher: Arc<Mutex<Option<AnyConnection>>>,
}

/// Reads that see its own writes, and writes that nobody else sees until the commit. Dropping it rolls back.
pub struct CatalogTransaction {
    backend: Backend<sqlx::Transaction<'static, Any>, Box<Draft>>,
    /// The events of its changes, or `None` if it keeps no log.
    unlogged: Option<Vec<notifications::Unlogged>>,
}

impl Metastore {
    /// Opens the SQLite store at `path`, creating or migrating it if need be.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let metastore = Self::over(Backend::Sql(sqlite::open(path).await?));
        migrations::bring_up_to_date(&metastore, &path.to_string_lossy()).await?;
        Ok(metastore)
    }

    /// Opens the store in a PostgreSQL database, creating or migrating it if need be. Refuses a database of Hive's.
    pub async fn open_shared(url: &str, user: &str, password: &str) -> Result<Self> {
        let address = postgres::Address::parse(url, user, password)?;
        let (pool, locks) = address.open().await?;
        let shared = Some(shared_commits::Shared { locks, name: address.name.clone().into() });
        let metastore = Self { shared, ..Self::over(Backend::Sql(pool)) };
        migrations::bring_up_to_date(&metastore, &address.name).await?;
        Ok(metastore)
    }

    fn over(backend: Backend<AnyPool, Arc<Remote>>) -> Self {
        let watcher = Arc::default();
        Self { backend, is_read_only: false, private: None, notifies: true, flushes: true, shared: None, watcher }
    }

    /// A handle whose writes to SQLite do not wait for the disk, for what matters only while this machine is running.
    pub fn unflushed(&self) -> Self {
        Self { flushes: false, ..self.clone() }
    }

    /// Opens every connection that the store will ever use. Each has a thread, which takes its priority from the
    /// thread that opens it.
    pub async fn connect_fully(&self) -> Result<()> {
        let Backend::Sql(pool) = &self.backend else { return Ok(()) };
        let mut held = Vec::new();
        for _ in 0..pool.options().get_max_connections() {
            held.push(pool.acquire().await.map_err(failed)?);
        }
        Ok(())
    }

    /// Has SQLite's idle connections free the pages that they have cached, which grow with the log of notifications.
    pub async fn release_memory(&self) {
        let (Backend::Sql(pool), false) = (&self.backend, self.is_shared()) else { return };
        for mut connection in Vec::from_iter(std::iter::from_fn(|| pool.try_acquire())) {
            _ = connection.execute("PRAGMA shrink_memory").await;
        }
    }

    /// Starts a write. Writers in all processes take turns, and readers do not wait for them.
    pub async fn begin(&self) -> Result<CatalogTransaction> {
        self.check_writable()?;
        let Backend::Sql(pool) = &self.backend else { return self.read().await };
        let unlogged = self.notifies.then(Vec::new);
        let sql = match self.is_shared() {
            true => postgres::begin_write(pool).await,
            false if self.flushes => pool.begin_with(sqlite::BEGIN_WRITE).await,
            false => pool.begin_with(sqlite::BEGIN_UNFLUSHED_WRITE).await,
        };
        Ok(CatalogTransaction { unlogged, ..CatalogTransaction::over(sql.map_err(failed)?) })
    }

    /// Starts a series of reads that see one state, of this store alone.
    pub async fn read(&self) -> Result<CatalogTransaction> {
        let pool = match &self.backend {
            Backend::Sql(pool) => pool,
            Backend::Remote(remote) => return Ok(CatalogTransaction::on(Draft::new(Arc::clone(remote)))),
        };
        let begin = if self.is_shared() { postgres::BEGIN_READ } else { "BEGIN" };
        Ok(CatalogTransaction::over(pool.begin_with(begin).await.map_err(failed)?))
    }

    /// Applies the changes in order, all or none.
    pub async fn apply(&self, changes: &[Change]) -> Result<()> {
        let mut transaction = self.begin().await?;
        transaction.apply(changes).await?;
        transaction.commit().await
    }

    pub async fn database(&self, name: &str) -> Result<Option<Database>> {
        self.read().await?.database(name).await
    }

    /// In order.
    pub async fn database_names(&self) -> Result<Vec<String>> {
        self.read().await?.database_names().await
    }

    /// In the order of their names, which is Hive's.
    pub async fn partitions(&self, table: &Table) -> Result<Vec<Partition>> {
        self.holding(table).read().await?.partitions(table).await
    }

    pub async fn partition(&self, table: &Table, values: &[String]) -> Result<Option<Partition>> {
        Ok(self.partitions_by_values(table, &[values.to_vec()]).await?.pop())
    }

    /// The values of every partition, in the order of their names. Far cheaper than the partitions themselves.
    pub async fn partition_values(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        self.holding(table).read().await?.partition_values(table).await
    }

    /// [`partition_values`](Self::partition_values), without most of those that fail a filter. `filters` has one for
    /// each of the leading keys. The caller must still test what it gets.
    pub async fn candidate_partitions(&self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<Vec<String>>> {
        self.holding(table).read().await?.candidate_partitions(table, filters).await
    }

    /// Those of the partitions named that exist, in the order of their names.
    pub async fn partitions_by_values(&self, table: &Table, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        self.holding(table).read().await?.partitions_by_values(table, values).await
    }

    /// Of the partition that has `values`, or of the table when there are none. In the order of the columns' names.
    pub async fn column_statistics(&self, table: &Table, values: &[String]) -> Result<Vec<ColumnStatistics>> {
        self.holding(table).read().await?.column_statistics(table, values).await
    }

    /// Of one column, in each partition that has any.
    pub async fn statistics_of_partitions(&self, table: &Table, column: &str) -> Result<Vec<ColumnStatistics>> {
        self.holding(table).read().await?.statistics_of_partitions(table, column).await
    }
}

impl CatalogTransaction {
    fn over(sql: sqlx::Transaction<'static, Any>) -> Self {
        Self { backend: Backend::Sql(sql), unlogged: None }
    }

    /// Applies the changes in order. After an error the transaction must be dropped.
    pub async fn apply(&mut self, changes: &[Change]) -> Result<()> {
        remote!(self.apply(changes));
        let mut rest = changes;
        while let Some(change) = rest.first() {
            let mut taken = 1;
            let before = self.subject_before(change).await?;
            match change {
                Change::CreateDatabase(database) => self.create_database(database).await?,
                Change::AlterDatabase(database) => self.alter_database(database).await?,
                Change::DropDatabase(name) => self.drop_database(name).await?,
                Change::CreateFunction(function) => self.create_function(function).await?,
                Change::DropFunction(function) => self.drop_function(function).await?,
                Change::EndTransaction(id) => self.end_transaction(*id).await?,
                Change::RecordEvent { table, event } => self.record_event(table, event).await?,
                Change::CreateTable(table) => self.create_table(table).await?,
                Change::AlterTable { name, table } => self.alter_table(name, table).await?,
                Change::DropTable(name) => self.drop_table(name).await?,
                Change::Inserted { .. } | Change::Truncated(_) => {}
                Change::SetDerivation { table, derivation } => self.set_derivation(table, derivation).await?,
                Change::SetColumnStatistics { table, .. } => taken = self.set_column_statistics(table, rest).await?,
                Change::AddPartition { table, .. }
                | Change::AlterPartition { table, .. }
                | Change::DropPartition { table, .. } => taken = self.change_partitions(table, rest).await?,
            }
            self.notify(change, before).await?;
            rest = &rest[taken..];
        }
        Ok(())
    }

    /// Whether a transaction that called [`mark_applied`](Self::mark_applied) with `commit` has committed.
    pub async fn is_applied(&mut self, commit: &str) -> Result<bool> {
        Ok(!self.fetch(query("SELECT id FROM applied_commits WHERE id = $1").bind(commit)).await?.is_empty())
    }

    /// Notes that this transaction holds the changes of `commit`.
    pub async fn mark_applied(&mut self, commit: &str) -> Result<()> {
        self.execute(query("INSERT INTO applied_commits VALUES ($1)").bind(commit)).await.map(drop)
    }

    /// Forgets every mark, for a caller who knows that none of those commits can be replayed.
    pub async fn forget_applied(&mut self) -> Result<()> {
        self.execute(query("DELETE FROM applied_commits")).await.map(drop)
    }

    pub async fn commit(mut self) -> Result<()> {
        remote!(self.commit());
        self.write_notifications().await?;
        match self.backend {
            Backend::Sql(sql) => sql.commit().await.map_err(failed),
            Backend::Remote(_) => Ok(()),
        }
    }
}
