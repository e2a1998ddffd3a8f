//! Permanent functions.

use skep_error::{Error, Result};

use super::sql::{json, query};
use super::{CatalogTransaction, Metastore};
use crate::Function;
use crate::remote::remote;

impl Metastore {
    /// Those of every database.
    pub async fn functions(&self) -> Result<Vec<Function>> {
        self.read().await?.functions().await
    }
}

impl CatalogTransaction {
    pub async fn functions(&mut self) -> Result<Vec<Function>> {
        remote!(self.functions());
        let rows = self.fetch(query("SELECT * FROM functions")).await?;
        rows.iter()
            .map(|row| {
                let (database, name) = (row.get("database_name")?, row.get("name")?);
                Ok(Function { database, name, class: row.get("class")?, resources: row.json("resources")? })
            })
            .collect()
    }

    pub(super) async fn create_function(&mut self, function: &Function) -> Result<()> {
        let Function { database, name, class, resources } = function;
        self.existing_database(database).await?;
        let insert = query("INSERT INTO functions VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
        let insert = insert.bind(database.as_str()).bind(name.as_str()).bind(class.as_str()).bind(json(resources)?);
        match self.execute(insert).await? {
            0 => Err(Error::execution(format!("Function {name} already exists"))),
            _ => Ok(()),
        }
    }

    pub(super) async fn drop_function(&mut self, Function { database, name, .. }: &Function) -> Result<()> {
        let delete = query("DELETE FROM functions WHERE database_name = $1 AND name = $2");
        self.execute(delete.bind(database.as_str()).bind(name.as_str())).await.map(drop)
    }
}
