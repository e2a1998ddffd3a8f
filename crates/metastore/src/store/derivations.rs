//! Which tables the materialized views and indexes are made from.

use skep_error::{Error, Result};

use super::sql::{BATCH, query, query_with_rows};
use super::{CatalogTransaction, Metastore};
use crate::{Derivation, Table, TableName};

impl Metastore {
    /// The materialized views and indexes that are made from any of the tables with these ids.
    pub async fn dependents(&self, sources: &[i64]) -> Result<Vec<(Table, Vec<i64>)>> {
        self.read().await?.dependents(sources).await
    }

    pub async fn derivation(&self, table: &Table) -> Result<Derivation> {
        self.read().await?.derivation(table.id).await
    }
}

impl CatalogTransaction {
    /// Each comes with the ids of all its sources. They are in the order in which they were created.
    pub async fn dependents(&mut self, sources: &[i64]) -> Result<Vec<(Table, Vec<i64>)>> {
        if self.remote().is_some() {
            return Ok(Vec::new());
        }
        let mut found = std::collections::BTreeMap::new();
        for batch in sources.chunks(BATCH) {
            let sql = "SELECT id, database_name, name FROM tables
                       WHERE id IN (SELECT table_id FROM sources WHERE source_id IN {rows})";
            let select = batch.iter().fold(query_with_rows(sql, 0, 1, batch.len()), |select, id| select.bind(*id));
            for row in self.fetch(select).await? {
                let name = TableName { database: row.get("database_name")?, name: row.get("name")? };
                found.insert(row.get::<i64>("id")?, name);
            }
        }
        let mut dependents = Vec::new();
        for (id, name) in found {
            dependents.push((self.existing_table(&name).await?.0, self.sources(id).await?));
        }
        Ok(dependents)
    }

    async fn sources(&mut self, id: i64) -> Result<Vec<i64>> {
        let select = query("SELECT source_id FROM sources WHERE table_id = $1 ORDER BY source_id").bind(id);
        self.fetch(select).await?.iter().map(|row| row.get("source_id")).collect()
    }

    async fn derivation(&mut self, id: i64) -> Result<Derivation> {
        if self.remote().is_some() {
            return Ok(Derivation::default());
        }
        let rows = self.fetch(query("SELECT * FROM derivations WHERE table_id = $1").bind(id)).await?;
        let Some(row) = rows.first() else { return Ok(Derivation::default()) };
        Ok(Derivation { sources: self.sources(id).await?, number: row.get("number")?, record: row.get("record")? })
    }

    pub(super) async fn set_derivation(&mut self, name: &TableName, derivation: &Derivation) -> Result<()> {
        let id = self.existing_table(name).await?.0.id;
        let conflict = |what| Error::conflict(format!("{what} while the statement ran"));
        if self.derivation(id).await?.number + 1 != derivation.number {
            return Err(conflict(format!("{name} was rebuilt")).with_hint("run the statement again"));
        }
        let write = query(
            "INSERT INTO derivations VALUES ($1, $2, $3) ON CONFLICT (table_id) DO UPDATE SET number = $2, record = $3",
        );
        self.execute(write.bind(id).bind(derivation.number).bind(derivation.record.as_str())).await?;
        self.execute(query("DELETE FROM sources WHERE table_id = $1").bind(id)).await?;
        for source in &derivation.sources {
            let insert = query("INSERT INTO sources (table_id, source_id) SELECT $1, id FROM tables WHERE id = $2");
            if self.execute(insert.bind(id).bind(*source)).await? == 0 {
                return Err(conflict(format!("A table that {name} reads was dropped")));
            }
        }
        Ok(())
    }
}
