//! Who has a location in a directory, asked before the directory is replaced or deleted.

use std::fmt;

use skep_error::Result;
use sqlx::AssertSqlSafe;

use super::CatalogTransaction;
use super::sql::{Query, query};
use crate::TableName;
use crate::remote::remote;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    pub claimant: Claimant,
    pub location: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claimant {
    Database(String),
    Table(TableName),
    Partition(TableName),
}

impl fmt::Display for Claimant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Database(name) => write!(f, "database {name}"),
            Self::Table(name) => write!(f, "table {name}"),
            Self::Partition(name) => write!(f, "a partition of {name}"),
        }
    }
}

// What is under `a` sorts from `a/` up to `a0`. The test on the whole range from `a` comes first, for the index.
const WITHIN: &str = "
    SELECT * FROM (
        SELECT 'database' AS kind, name AS database_name, '' AS name, location FROM databases
        UNION ALL SELECT 'table', database_name, name, location FROM tables
        UNION ALL SELECT 'partition', t.database_name, t.name, p.location
                  FROM partitions p JOIN tables t ON t.id = p.table_id
    ) AS claims WHERE location >= $1 AND location < $1 || '0' AND (location = $1 OR location >= $1 || '/')";

const OUTERMOST: &str = "
    SELECT 'database' AS kind, name AS database_name, '' AS name, location FROM databases
    UNION ALL SELECT 'database', name, '', managed_location FROM databases WHERE managed_location IS NOT NULL
    UNION ALL SELECT 'table', database_name, name, location FROM tables WHERE location IS NOT NULL
    UNION ALL SELECT 'partition', t.database_name, t.name, p.location
              FROM partitions p JOIN tables t ON t.id = p.table_id
              WHERE (p.location < t.location || '/' OR p.location >= t.location || '0')";

/// Follows [`OUTERMOST`], and lets the index pass over the partitions in the warehouse and on other file systems.
const LOCAL_AND_ELSEWHERE: &str = "
    AND ((p.location >= 'file:' AND p.location < $1 || '/') OR (p.location >= $1 || '0' AND p.location < 'file;'))";

impl CatalogTransaction {
    /// The databases, tables and partitions whose locations are spelled as `location` or as a path under it.
    pub async fn claims_within(&mut self, location: &str) -> Result<Vec<Claim>> {
        remote!(self.claims_within(location));
        self.claims(query(WITHIN).bind(location.trim_end_matches('/'))).await
    }

    /// The [`outermost_claims`](Self::outermost_claims), with only such partitions as are local and outside `warehouse`.
    /// A remote metastore is too slow to be asked.
    pub async fn claims_to_resolve(&mut self, warehouse: &str) -> Result<Vec<Claim>> {
        if self.remote().is_some() {
            return Ok(Vec::new());
        }
        let warehouse = if warehouse.starts_with("file:") { warehouse.trim_end_matches('/') } else { "file:/" };
        self.claims(query(AssertSqlSafe([OUTERMOST, LOCAL_AND_ELSEWHERE].concat())).bind(warehouse)).await
    }

    /// Every database and table, and the partitions that lie outside their tables.
    pub async fn outermost_claims(&mut self) -> Result<Vec<Claim>> {
        remote!(self.outermost_claims());
        self.claims(query(OUTERMOST)).await
    }

    async fn claims(&mut self, select: Query<'_>) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for row in self.fetch(select).await? {
            let table = TableName { database: row.get("database_name")?, name: row.get("name")? };
            let claimant = match row.get("kind")? {
                "database" => Claimant::Database(table.database),
                "table" => Claimant::Table(table),
                _ => Claimant::Partition(table),
            };
            claims.push(Claim { claimant, location: row.get("location")? });
        }
        Ok(claims)
    }
}
