//! Roles, their members, and privileges. Who may change them is for the caller to decide.

use skep_error::Result;

use super::CatalogTransaction;
use super::sql::{Cells, Query, query};
use crate::{FieldSchema, Grant, Membership, Principal, PrincipalType, Privilege, Securable, TableName};

macro_rules! grants_where {
    ($condition:literal) => {
        concat!(
            "SELECT p.*, t.database_name AS table_database, t.name AS table_name
             FROM privileges p LEFT JOIN tables t ON t.id = p.table_id WHERE ",
            $condition
        )
    };
}

impl CatalogTransaction {
    /// In order.
    pub async fn roles(&mut self) -> Result<Vec<String>> {
        if self.remote().is_some() {
            return Ok(vec![crate::ADMIN_ROLE.into(), crate::PUBLIC_ROLE.into()]);
        }
        self.fetch_names(query("SELECT name FROM roles ORDER BY name")).await
    }

    /// False if the role exists already.
    pub async fn create_role(&mut self, role: &str) -> Result<bool> {
        Ok(self.execute(query("INSERT INTO roles VALUES ($1) ON CONFLICT DO NOTHING").bind(role)).await? > 0)
    }

    /// With all that it has and all its memberships.
    pub async fn drop_role(&mut self, role: &str) -> Result<()> {
        for sql in [
            "DELETE FROM privileges WHERE holder_type = 'ROLE' AND holder = $1",
            "DELETE FROM memberships WHERE member_type = 'ROLE' AND member = $1",
            "DELETE FROM roles WHERE name = $1",
        ] {
            self.execute(query(sql).bind(role)).await?;
        }
        Ok(())
    }

    pub async fn memberships(&mut self) -> Result<Vec<Membership>> {
        if self.remote().is_some() {
            return Ok(Vec::new());
        }
        let read = |row: &Cells| {
            Ok(Membership {
                role: row.get("role")?,
                member: principal(row, "member_type", "member")?,
                admin_option: row.flag("admin_option")?,
                grantor: Principal::new(PrincipalType::User, row.get("grantor")?),
                time: row.get("grant_time")?,
            })
        };
        self.fetch(query("SELECT * FROM memberships")).await?.iter().map(read).collect()
    }

    pub async fn add_membership(&mut self, membership: &Membership) -> Result<()> {
        let insert = of_membership("INSERT INTO memberships VALUES ($1, $2, $3, $4, $5, $6)", membership)
            .bind(i64::from(membership.admin_option))
            .bind(membership.grantor.name.as_str())
            .bind(membership.time);
        self.execute(insert).await.map(drop)
    }

    pub async fn remove_membership(&mut self, membership: &Membership) -> Result<()> {
        let sql = "DELETE FROM memberships WHERE role = $1 AND member = $2 AND member_type = $3";
        self.execute(of_membership(sql, membership)).await.map(drop)
    }

    pub async fn all_grants(&mut self) -> Result<Vec<Grant>> {
        self.read_grants(query(grants_where!("1 = 1"))).await
    }

    /// Those on the object and, for a table, those on its database.
    pub async fn grants_over(&mut self, object: &Securable) -> Result<Vec<Grant>> {
        if self.remote().is_some() {
            return Ok(Vec::new());
        }
        let (database, table) = match object {
            Securable::Database(name) => (name, 0),
            Securable::Table { id, name } => (&name.database, *id),
        };
        let select = query(grants_where!("p.database_name = $1 OR p.table_id = $2"));
        self.read_grants(select.bind(database.as_str()).bind(table)).await
    }

    pub async fn add_grant(&mut self, grant: &Grant) -> Result<()> {
        let sql = "INSERT INTO privileges VALUES (NULLIF($1, ''), NULLIF($2, 0), $3, $4, $5, $6, $7, $8, $9)";
        self.execute(of_grant(sql, grant).bind(i64::from(grant.grant_option)).bind(grant.time)).await.map(drop)
    }

    pub async fn remove_grant(&mut self, grant: &Grant) -> Result<()> {
        let sql = "DELETE FROM privileges WHERE (database_name = $1 OR table_id = $2) AND column_name = $3
                   AND holder = $4 AND holder_type = $5 AND privilege = $6 AND grantor = $7";
        self.execute(of_grant(sql, grant)).await.map(drop)
    }

    /// A column that takes a new name in its place keeps its privileges. One that is dropped loses them.
    pub(super) async fn follow_columns(&mut self, table: i64, old: &[FieldSchema], new: &[FieldSchema]) -> Result<()> {
        let lacks = |columns: &[FieldSchema], name: &str| columns.iter().all(|column| column.name != name);
        for (position, column) in old.iter().enumerate().filter(|(_, column)| lacks(new, &column.name)) {
            let renamed = new.get(position).filter(|heir| new.len() == old.len() && lacks(old, &heir.name));
            let change = match renamed {
                Some(heir) => query("UPDATE privileges SET column_name = $1 WHERE table_id = $2 AND column_name = $3")
                    .bind(heir.name.as_str()),
                None => query("DELETE FROM privileges WHERE table_id = $1 AND column_name = $2"),
            };
            self.execute(change.bind(table).bind(column.name.as_str())).await?;
        }
        Ok(())
    }

    async fn read_grants(&mut self, select: Query<'_>) -> Result<Vec<Grant>> {
        let read = |row: &Cells| {
            let object = match row.get("table_id")? {
                Some(id) => {
                    let name = TableName { database: row.get("table_database")?, name: row.get("table_name")? };
                    Securable::Table { id, name }
                }
                None => Securable::Database(row.get("database_name")?),
            };
            Ok(Grant {
                object,
                column: Some(row.get::<String>("column_name")?).filter(|name| !name.is_empty()),
                holder: principal(row, "holder_type", "holder")?,
                privilege: row.choice("privilege", &Privilege::ALL, Privilege::as_str)?,
                grant_option: row.flag("grant_option")?,
                grantor: row.get("grantor")?,
                time: row.get("grant_time")?,
            })
        };
        self.fetch(select).await?.iter().map(read).collect()
    }
}

fn principal(row: &Cells, kind: &str, name: &str) -> Result<Principal> {
    Ok(Principal::new(row.choice(kind, &PrincipalType::ALL, PrincipalType::as_str)?, row.get(name)?))
}

fn of_membership<'q>(sql: &'static str, Membership { role, member, .. }: &Membership) -> Query<'q> {
    query(sql).bind(role.as_str()).bind(member.name.as_str()).bind(member.kind.as_str())
}

/// Binds the seven cells that tell one grant from another.
fn of_grant<'q>(sql: &'static str, grant: &Grant) -> Query<'q> {
    let (database, table) = match &grant.object {
        Securable::Database(name) => (name.as_str(), 0),
        Securable::Table { id, .. } => ("", *id),
    };
    query(sql)
        .bind(database)
        .bind(table)
        .bind(grant.column.as_deref().unwrap_or_default())
        .bind(grant.holder.name.as_str())
        .bind(grant.holder.kind.as_str())
        .bind(grant.privilege.as_str())
        .bind(grant.grantor.as_str())
}
