//! A table's constraints. A foreign key is read through its parent, and so follows it when it is renamed.

use skep_error::{Error, Result};

use super::CatalogTransaction;
use super::sql::{Cells, failed, json, query};
use crate::{Constraint, ConstraintKind, ParentKey, TableName};

const SELECT: &str = "
    SELECT c.*, t.database_name, t.name AS parent_name FROM constraints c
    LEFT JOIN tables t ON t.id = c.parent_id
    WHERE c.table_id = $1 ORDER BY c.name";

const FIND_KEY: &str = "
    SELECT t.id FROM tables t JOIN constraints c ON c.table_id = t.id
    WHERE t.database_name = $1 AND t.name = $2 AND c.name = $3 AND c.columns = $4";

impl CatalogTransaction {
    pub(super) async fn constraints(&mut self, table_id: i64) -> Result<Vec<Constraint>> {
        self.fetch(query(SELECT).bind(table_id)).await?.iter().map(read_constraint).collect()
    }

    /// Leaves alone those that stay, since a foreign key may have outlived the key that it refers to.
    pub(super) async fn change_constraints(&mut self, id: i64, old: &[Constraint], new: &[Constraint]) -> Result<()> {
        let is_among = |list: &[Constraint], one| list.iter().any(|other| is_same_constraint(one, other));
        for constraint in old.iter().filter(|constraint| !is_among(new, constraint)) {
            self.drop_constraint(id, &constraint.name).await?;
        }
        let mut added: Vec<_> = new.iter().filter(|constraint| !is_among(old, constraint)).collect();
        // A foreign key may refer to a key that is added with it.
        added.sort_by_key(|constraint| constraint.kind.parent().is_some());
        for Constraint { name, kind, columns, enabled, rely } in added {
            let parent_id = match kind.parent() {
                Some(parent) => Some(self.table_with_key(parent).await?),
                None => None,
            };
            let insert = query("INSERT INTO constraints VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)")
                .bind(id)
                .bind(name.as_str())
                .bind(kind.as_str())
                .bind(json(columns)?)
                .bind(kind.expression())
                .bind(i64::from(*enabled))
                .bind(i64::from(*rely))
                .bind(parent_id)
                .bind(kind.parent().map(|parent| parent.name.as_str()))
                .bind(kind.parent().map(|parent| json(&parent.columns)).transpose()?);
            self.execute(insert).await?;
        }
        Ok(())
    }

    /// For a column that is dropped, renamed or given another type.
    pub(super) async fn drop_foreign_keys_to(&mut self, parent_id: i64, column: &String) -> Result<()> {
        for row in self.fetch(query("SELECT * FROM constraints WHERE parent_id = $1").bind(parent_id)).await? {
            if row.json::<Vec<String>>("parent_columns")?.contains(column) {
                self.drop_constraint(row.get("table_id")?, row.get("name")?).await?;
            }
        }
        Ok(())
    }

    async fn drop_constraint(&mut self, table_id: i64, name: &str) -> Result<()> {
        let delete = query("DELETE FROM constraints WHERE table_id = $1 AND name = $2");
        self.execute(delete.bind(table_id).bind(name)).await.map(drop)
    }

    async fn table_with_key(&mut self, ParentKey { table, name, columns }: &ParentKey) -> Result<i64> {
        let select = query(FIND_KEY).bind(table.database.as_str()).bind(table.name.as_str());
        let rows = self.fetch(select.bind(name.as_str()).bind(json(columns)?)).await?;
        rows.first().ok_or_else(|| Error::conflict(format!("{table} no longer has the key {name}")))?.get("id")
    }
}

/// A table that refers to itself names its parent anew when it is renamed, so that name is not compared.
pub(crate) fn is_same_constraint(a: &Constraint, b: &Constraint) -> bool {
    (&a.name, &a.columns, a.enabled, a.rely) == (&b.name, &b.columns, b.enabled, b.rely)
        && a.kind.parent().zip(b.kind.parent()).map_or(a.kind == b.kind, |(a, b)| a.name == b.name)
}

fn read_constraint(row: &Cells) -> Result<Constraint> {
    let kind = match row.get("kind")? {
        "PRIMARY KEY" => ConstraintKind::PrimaryKey,
        "FOREIGN KEY" => ConstraintKind::ForeignKey(ParentKey {
            table: TableName { database: row.get("database_name")?, name: row.get("parent_name")? },
            name: row.get("parent_key")?,
            columns: row.json("parent_columns")?,
        }),
        "UNIQUE" => ConstraintKind::Unique,
        "NOT NULL" => ConstraintKind::NotNull,
        "DEFAULT" => ConstraintKind::Default(row.get("expression")?),
        "CHECK" => ConstraintKind::Check(row.get("expression")?),
        other => return Err(failed(format!("unknown constraint {other}"))),
    };
    let (enabled, rely) = (row.flag("enabled")?, row.flag("rely")?);
    Ok(Constraint { name: row.get("name")?, kind, columns: row.json("columns")?, enabled, rely })
}
