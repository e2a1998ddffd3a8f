//! A table's constraints, which have calls of their own. Hive 2 has only primary and foreign keys.

use skep_error::{Error, Result};
use skep_thrift::metastore::calls::*;
use skep_thrift::metastore::{
    CATALOG, Constraints, ConstraintsRequest, DropConstraintRequest, ForeignKeysRequest, KeysRequest, Wrapped,
};

use super::connection::Answer;
use super::{Release, Remote};
use crate::{Constraint, ConstraintKind, Table, TableName, wire};

impl Remote {
    pub(super) async fn constraints(&self, name: &TableName) -> Answer<Vec<Constraint>> {
        let (server, database, table) = (&self.connections, name.database.clone(), name.name.clone());
        let keys = KeysRequest { database: database.clone(), table: table.clone(), catalog: wire::catalog() };
        if self.release == Release::Four {
            return Ok(wire::read_constraints(server.ask::<GetAllTableConstraints>((keys,)).await?.0));
        }
        let foreign = ForeignKeysRequest {
            database: Some(database.clone()),
            table: Some(table.clone()),
            catalog: wire::catalog(),
            ..Default::default()
        };
        let mut all = Constraints {
            primary_keys: server.ask::<GetPrimaryKeys>((keys,)).await?.0,
            foreign_keys: server.ask::<GetForeignKeys>((foreign,)).await?.0,
            ..Constraints::default()
        };
        if self.release == Release::Three {
            let request = (ConstraintsRequest { catalog: CATALOG.into(), database, table },);
            all.unique = server.ask::<GetUniqueConstraints>(request.clone()).await?.0;
            all.not_null = server.ask::<GetNotNullConstraints>(request.clone()).await?.0;
            all.defaults = server.ask::<GetDefaultConstraints>(request.clone()).await?.0;
            all.checks = server.ask::<GetCheckConstraints>(request).await?.0;
        }
        Ok(wire::read_constraints(all))
    }

    /// Hive 2 would take the table and pass over what it does not know.
    pub(super) fn check_constraints(&self, table: &Table) -> Result<()> {
        let is_known =
            |kind: &ConstraintKind| matches!(kind, ConstraintKind::PrimaryKey | ConstraintKind::ForeignKey(_));
        match table.constraints.iter().find(|constraint| self.release == Release::Two && !is_known(&constraint.kind)) {
            Some(constraint) => {
                Err(Error::unsupported(format!("With Hive 2's metastore, {}", constraint.kind.as_str())))
            }
            None => Ok(()),
        }
    }

    /// Passes over those that are gone.
    pub(super) async fn drop_constraints(&self, name: &TableName, unwanted: &[Constraint]) -> Answer<()> {
        for constraint in self.constraints(name).await? {
            if unwanted.iter().any(|unwanted| unwanted.name == constraint.name) {
                let (database, table) = (name.database.clone(), name.name.clone());
                let request =
                    DropConstraintRequest { database, table, name: constraint.name, catalog: wire::catalog() };
                self.connections.tell::<DropConstraint>((request,)).await?;
            }
        }
        Ok(())
    }

    /// Passes over those that are there.
    pub(super) async fn add_constraints(&self, name: &TableName, wanted: &[Constraint]) -> Answer<()> {
        let (present, mut missing) = (self.constraints(name).await?, wanted.to_vec());
        missing.retain(|constraint| present.iter().all(|other| other.name != constraint.name));
        let all = wire::write_constraints(name, &missing);
        macro_rules! add {
            ($($call:ident $kind:ident),*) => {$(
                if !all.$kind.is_empty() {
                    self.connections.tell::<$call>((Wrapped(all.$kind),)).await?;
                }
            )*};
        }
        add!(
            AddPrimaryKey primary_keys, AddUniqueConstraint unique, AddForeignKey foreign_keys,
            AddNotNullConstraint not_null, AddDefaultConstraint defaults, AddCheckConstraint checks
        );
        Ok(())
    }
}
