//! Databases.

use skep_error::{Code, Error, Result};

use super::CatalogTransaction;
use super::sql::{Cells, json, query};
use crate::remote::remote;
use crate::{DEFAULT_DATABASE, Database, PrincipalType};

impl CatalogTransaction {
    pub async fn database(&mut self, name: &str) -> Result<Option<Database>> {
        remote!(self.database(name));
        let rows = self.fetch(query("SELECT * FROM databases WHERE name = $1").bind(name.to_lowercase())).await?;
        rows.first().map(read_database).transpose()
    }

    pub async fn databases(&mut self) -> Result<Vec<Database>> {
        remote!(self.databases());
        self.fetch(query("SELECT * FROM databases")).await?.iter().map(read_database).collect()
    }

    /// The database, or Hive's error for its absence.
    pub async fn existing_database(&mut self, name: &str) -> Result<Database> {
        self.database(name).await?.ok_or_else(|| Error::coded(Code::DatabaseNotFound, name))
    }

    pub async fn database_names(&mut self) -> Result<Vec<String>> {
        remote!(self.database_names());
        self.fetch_names(query("SELECT name FROM databases ORDER BY name")).await
    }

    pub(super) async fn create_database(&mut self, database: &Database) -> Result<()> {
        let sql = "INSERT INTO databases VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING";
        match self.write_database(sql, database).await? {
            0 => Err(Error::execution(format!("Database {} already exists", database.name))),
            _ => Ok(()),
        }
    }

    pub(super) async fn alter_database(&mut self, database: &Database) -> Result<()> {
        let sql = "UPDATE databases SET description = $2, location = $3, managed_location = $4, parameters = $5,
                   owner = $6, owner_type = $7, create_time = $8 WHERE name = $1";
        match self.write_database(sql, database).await? {
            0 => Err(Error::coded(Code::DatabaseNotFound, &database.name)),
            _ => Ok(()),
        }
    }

    pub(super) async fn drop_database(&mut self, name: &str) -> Result<()> {
        let name = self.existing_database(name).await?.name;
        if name == DEFAULT_DATABASE {
            return Err(Error::execution("Can not drop default database"));
        }
        if !self.table_names(&name).await?.is_empty() {
            return Err(not_empty(&name, "tables"));
        }
        if self.functions().await?.iter().any(|function| function.database == name) {
            return Err(not_empty(&name, "functions"));
        }
        self.execute(query("DELETE FROM databases WHERE name = $1").bind(name)).await.map(drop)
    }

    async fn write_database(&mut self, sql: &'static str, database: &Database) -> Result<usize> {
        let write = query(sql)
            .bind(database.name.to_lowercase())
            .bind(database.description.as_deref())
            .bind(database.location.as_str())
            .bind(database.managed_location.as_deref())
            .bind(json(&database.parameters)?)
            .bind(database.owner.as_deref())
            .bind(database.owner_type.as_str())
            .bind(database.create_time);
        self.execute(write).await
    }
}

pub(crate) fn not_empty(database: &str, contents: &str) -> Error {
    Error::execution(format!("Database {database} is not empty. One or more {contents} exist."))
        .with_hint(format!("add CASCADE to drop its {contents} too"))
}

fn read_database(row: &Cells) -> Result<Database> {
    Ok(Database {
        name: row.get("name")?,
        description: row.get("description")?,
        location: row.get("location")?,
        managed_location: row.get("managed_location")?,
        parameters: row.json("parameters")?,
        owner: row.get("owner")?,
        owner_type: row.choice("owner_type", &PrincipalType::ALL, PrincipalType::as_str)?,
        create_time: row.get("create_time")?,
    })
}
