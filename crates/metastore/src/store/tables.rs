//! Tables and views.

use skep_error::{Code, Error, Result};

use super::CatalogTransaction;
use super::layouts::Layouts;
use super::sql::{Cells, json, query};
use crate::remote::remote;
use crate::{Constraint, PrincipalType, Table, TableKind, TableName};

impl CatalogTransaction {
    pub async fn table(&mut self, name: &TableName) -> Result<Option<Table>> {
        remote!(self.table(name));
        Ok(self.table_with_layouts(name).await?.map(|(table, _)| table))
    }

    pub async fn tables(&mut self, database: &str) -> Result<Vec<Table>> {
        remote!(self.tables(database));
        let select = query("SELECT * FROM tables WHERE database_name = $1 ORDER BY name").bind(database.to_lowercase());
        let mut tables = Vec::new();
        for row in self.fetch(select).await? {
            tables.push(self.complete_table(&row).await?.0);
        }
        Ok(tables)
    }

    pub(super) async fn table_names(&mut self, database: &str) -> Result<Vec<String>> {
        remote!(self.table_names(database));
        let select = query("SELECT name FROM tables WHERE database_name = $1 ORDER BY name");
        self.fetch_names(select.bind(database.to_lowercase())).await
    }

    pub(super) async fn existing_table(&mut self, name: &TableName) -> Result<(Table, Layouts)> {
        self.table_with_layouts(name).await?.ok_or_else(|| Error::coded(Code::TableNotFound, name))
    }

    async fn table_with_layouts(&mut self, name: &TableName) -> Result<Option<(Table, Layouts)>> {
        let Some(row) = self.table_row(name).await? else { return Ok(None) };
        self.complete_table(&row).await.map(Some)
    }

    async fn complete_table(&mut self, row: &Cells) -> Result<(Table, Layouts)> {
        let id = row.get("id")?;
        let (layouts, constraints) = (self.layouts(id).await?, self.constraints(id).await?);
        Ok((read_table(row, &layouts, constraints)?, layouts))
    }

    async fn table_row(&mut self, name: &TableName) -> Result<Option<Cells>> {
        let select = query("SELECT * FROM tables WHERE database_name = $1 AND name = $2");
        Ok(self.fetch(select.bind(name.database.as_str()).bind(name.name.as_str())).await?.pop())
    }

    pub(super) async fn create_table(&mut self, table: &Table) -> Result<()> {
        self.check_free(&table.name).await?;
        let id = self.next_in("tables").await?;
        let sql = "INSERT INTO tables VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)";
        self.write_table(sql, table, Layouts::new(id)).await?;
        if table.is_transactional() {
            self.adopt_write_ids(id, &table.name).await?;
        }
        self.change_constraints(id, &[], &table.constraints).await
    }

    pub(super) async fn alter_table(&mut self, name: &TableName, table: &Table) -> Result<()> {
        let (old, layouts) = self.existing_table(name).await?;
        if table.name != *name {
            self.check_free(&table.name).await?;
        }
        // Partitions are stored under names that are made of the keys.
        if !old.partition_keys.iter().map(|key| &key.name).eq(table.partition_keys.iter().map(|key| &key.name))
            && !self.partition_values(&old).await?.is_empty()
        {
            return Err(Error::execution(format!(
                "The partition keys of {name} cannot be changed while it has partitions"
            )));
        }
        for column in &old.storage.columns {
            if !table.storage.columns.iter().any(|new| new.name == column.name && new.ty == column.ty) {
                self.drop_statistics_of_column(old.id, &column.name).await?;
                self.drop_foreign_keys_to(old.id, &column.name).await?;
            }
        }
        self.follow_columns(old.id, &old.storage.columns, &table.storage.columns).await?;
        let sql = "UPDATE tables SET database_name = $2, name = $3, kind = $4, location = $5, descriptor = $6,
                   partition_keys = $7, parameters = $8, view_original_text = $9, view_expanded_text = $10,
                   rewrite_enabled = $11, owner = $12, owner_type = $13, create_time = $14, last_access_time = $15,
                   retention = $16 WHERE id = $1";
        self.write_table(sql, table, layouts).await?;
        self.change_constraints(old.id, &old.constraints, &table.constraints).await
    }

    pub(super) async fn drop_table(&mut self, name: &TableName) -> Result<()> {
        let delete = query("DELETE FROM tables WHERE database_name = $1 AND name = $2");
        match self.execute(delete.bind(name.database.as_str()).bind(name.name.as_str())).await? {
            0 => Err(Error::coded(Code::TableNotFound, name)),
            _ => Ok(()),
        }
    }

    async fn check_free(&mut self, name: &TableName) -> Result<()> {
        self.existing_database(&name.database).await?;
        match self.table_row(name).await? {
            Some(_) => Err(Error::coded(Code::TableExists, name)),
            None => Ok(()),
        }
    }

    async fn write_table(&mut self, sql: &'static str, table: &Table, mut layouts: Layouts) -> Result<()> {
        let kind = match table.kind {
            TableKind::Managed | TableKind::External if table.is_external() => TableKind::External,
            TableKind::External => TableKind::Managed,
            kind => kind,
        };
        let write = query(sql)
            .bind(layouts.table_id)
            .bind(table.name.database.as_str())
            .bind(table.name.name.as_str())
            .bind(kind.as_str())
            .bind(table.storage.location.as_deref())
            .bind(layouts.number_descriptor(&table.storage))
            .bind(layouts.number_list(&table.partition_keys))
            .bind(json(&table.parameters)?)
            .bind(table.view_original_text.as_deref())
            .bind(table.view_expanded_text.as_deref())
            .bind(i64::from(table.rewrite_enabled))
            .bind(table.owner.as_deref())
            .bind(table.owner_type.as_str())
            .bind(table.create_time)
            .bind(table.last_access_time)
            .bind(table.retention);
        self.execute(write).await?;
        self.save_layouts(layouts).await
    }
}

fn read_table(row: &Cells, layouts: &Layouts, constraints: Vec<Constraint>) -> Result<Table> {
    Ok(Table {
        name: TableName { database: row.get("database_name")?, name: row.get("name")? },
        id: row.get("id")?,
        kind: row.choice("kind", &TableKind::ALL, TableKind::as_str)?,
        storage: layouts.storage_of(row)?,
        partition_keys: layouts.list(row.get("partition_keys")?),
        parameters: row.json("parameters")?,
        view_original_text: row.get("view_original_text")?,
        view_expanded_text: row.get("view_expanded_text")?,
        rewrite_enabled: row.flag("rewrite_enabled")?,
        owner: row.get("owner")?,
        owner_type: row.choice("owner_type", &PrincipalType::ALL, PrincipalType::as_str)?,
        create_time: row.get("create_time")?,
        last_access_time: row.get("last_access_time")?,
        retention: row.get("retention")?,
        constraints,
        temporary: false,
    })
}
