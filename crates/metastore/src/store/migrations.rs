//! The numbered changes that make the store's schema. A released migration is never edited.

use skep_error::{Error, Result};
use sqlx::{AnyConnection, AssertSqlSafe, Executor};

use super::sql::{failed, query};
use super::{CatalogTransaction, Metastore, postgres};

/// A store at version N has had the first N of these.
const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/0001_catalog.sql"),
    include_str!("../../migrations/0002_constraints.sql"),
    include_str!("../../migrations/0003_functions.sql"),
    include_str!("../../migrations/0004_foreign_keys.sql"),
    include_str!("../../migrations/0005_access.sql"),
    include_str!("../../migrations/0006_transactions.sql"),
    include_str!("../../migrations/0007_derivations.sql"),
    include_str!("../../migrations/0008_function_resources.sql"),
    include_str!("../../migrations/0009_notifications.sql"),
    include_str!("../../migrations/0010_shared_commits.sql"),
    include_str!("../../migrations/0011_clients.sql"),
];

pub(super) async fn bring_up_to_date(metastore: &Metastore, name: &str) -> Result<()> {
    if version(&mut metastore.read().await?, name).await? == MIGRATIONS.len() {
        return Ok(());
    }
    // Another process may migrate it while this one waits for its turn.
    let mut transaction = metastore.begin().await?;
    let version = version(&mut transaction, name).await?;
    run(transaction.sql()?, version).await.map_err(failed)?;
    transaction.commit().await
}

/// Runs the migrations after `version`, inside the caller's transaction.
pub(super) async fn run(connection: &mut AnyConnection, version: usize) -> sqlx::Result<()> {
    connection.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY, applied_by TEXT)").await?;
    for (number, migration) in (1_i64..).zip(MIGRATIONS).skip(version) {
        let is_postgres = connection.backend_name() == "PostgreSQL";
        let migration = if is_postgres { postgres::translate(migration) } else { migration.to_string() };
        connection.execute(AssertSqlSafe(migration)).await?;
        let note = query("INSERT INTO migrations VALUES ($1, $2)").bind(number).bind(env!("CARGO_PKG_VERSION"));
        connection.execute(note).await?;
    }
    Ok(())
}

async fn version(transaction: &mut CatalogTransaction, name: &str) -> Result<usize> {
    let rows = transaction.fetch(query("SELECT version, applied_by FROM migrations ORDER BY version")).await;
    let rows = rows.map_err(|cause| {
        let error = Error::io("open the metastore", name, cause);
        // That is all that SQLite says when there is no room for the index of its log.
        let may_be_full = error.message().ends_with("disk I/O error");
        if may_be_full { error.with_hint("its disk may be full: even reading needs 32 KB free") } else { error }
    })?;
    match rows.last() {
        Some(newest) if rows.len() > MIGRATIONS.len() => Err(Error::execution(format!(
            "The metastore {name} has schema version {}, from skep {}. This skep knows versions up to {}",
            newest.get::<i64>("version")?,
            newest.get::<&str>("applied_by")?,
            MIGRATIONS.len(),
        ))
        .with_hint("upgrade skep, or set SKEP_HOME to another directory")),
        _ => Ok(rows.len()),
    }
}
