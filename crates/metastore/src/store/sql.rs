//! Running queries, and turning values into cells and back.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use skep_error::{Error, Result};
use skep_types::HiveType;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Any, AssertSqlSafe, Decode, Row, SqlSafeStr, Type};

use super::CatalogTransaction;

pub(super) type Query<'q> = sqlx::query::Query<'q, Any, AnyArguments>;

/// Rows to a statement. Enough to hide the round trip; SQLite finds numbered parameters by a linear search.
pub(super) const BATCH: usize = 64;

pub(super) fn query<'q>(sql: impl SqlSafeStr) -> Query<'q> {
    sqlx::query(sql)
}

/// A query whose `{rows}` stands for `count` rows of `width` parameters, numbered after the `fixed` that it has itself.
pub(super) fn query_with_rows<'q>(sql: &'static str, fixed: usize, count: usize, width: usize) -> Query<'q> {
    let row = |row: usize| {
        let cells: Vec<_> = (1..=width).map(|cell| format!("${}", fixed + row * width + cell)).collect();
        format!("({})", cells.join(","))
    };
    let rows: Vec<_> = (0..count).map(row).collect();
    query(AssertSqlSafe(sql.replace("{rows}", &rows.join(","))))
}

impl CatalogTransaction {
    /// Returns the number of rows changed.
    pub(super) async fn execute(&mut self, query: Query<'_>) -> Result<usize> {
        Ok(query.execute(self.sql()?).await.map_err(failed)?.rows_affected() as usize)
    }

    pub(super) async fn fetch(&mut self, query: Query<'_>) -> Result<Vec<Cells>> {
        query.map(Cells).fetch_all(self.sql()?).await.map_err(failed)
    }

    /// The column `name` of every row.
    pub(super) async fn fetch_names(&mut self, query: Query<'_>) -> Result<Vec<String>> {
        self.fetch(query).await?.iter().map(|row| row.get("name")).collect()
    }
}

/// One row of a result.
pub(super) struct Cells(AnyRow);

impl Cells {
    pub fn get<'r, T: Decode<'r, Any> + Type<Any>>(&'r self, column: &str) -> Result<T> {
        self.0.try_get(column).map_err(failed)
    }

    pub fn flag(&self, column: &str) -> Result<bool> {
        Ok(self.get::<i64>(column)? != 0)
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        serde_json::from_str(self.get(column)?).map_err(failed)
    }

    pub fn hive_type(&self, column: &str) -> Result<HiveType> {
        self.get::<&str>(column)?.parse().map_err(failed)
    }

    /// The one of `choices` whose spelling the cell holds.
    pub fn choice<T: Copy>(&self, column: &str, choices: &[T], spell: fn(T) -> &'static str) -> Result<T> {
        let text: &str = self.get(column)?;
        let found = choices.iter().copied().find(|choice| spell(*choice) == text);
        found.ok_or_else(|| failed(format!("unknown {column} {text}")))
    }
}

pub(super) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}

pub(super) fn failed(cause: impl Display) -> Error {
    Error::execution(format!("The metastore failed: {cause}"))
}
