//! Constraints.

use skep_metastore::{Change, Constraint, ConstraintKind, ParentKey, Table, wire};
use skep_syntax::ast::Expr;
use skep_syntax::parse_expression;
use skep_thrift::Message;
use skep_thrift::metastore::{Constraints, Fault, ForeignKey, ForeignKeysRequest, Wrapped};

use super::names::{Named, named, table_name};
use super::table_changes::check_kind;
use super::{Failure, Handler, Result, Routed};

impl Handler {
    pub(super) async fn constraints(&self, call: &Message<'_>) -> Routed {
        macro_rules! of_kind {
            ($request:ident, $kind:ident) => {
                Wrapped(
                    self.constraints_of((Some(&$request.catalog), &$request.database, &$request.table)).await?.$kind,
                )
            };
        }
        macro_rules! add {
            ($kind:ident) => {
                if let Some(first) = $kind.first().cloned() {
                    let given = Constraints { $kind, ..Constraints::default() };
                    self.add_constraints((None, &first.database, &first.table), given).await?;
                }
            };
        }
        routes! { call;
            GetAllTableConstraints(request) => Wrapped(self.constraints_of(named!(request)).await?),
            GetPrimaryKeys(request) => Wrapped(self.constraints_of(named!(request)).await?.primary_keys),
            GetForeignKeys(request) => Wrapped(self.foreign_keys(request).await?),
            GetUniqueConstraints(request) => of_kind!(request, unique),
            GetNotNullConstraints(request) => of_kind!(request, not_null),
            GetDefaultConstraints(request) => of_kind!(request, defaults),
            GetCheckConstraints(request) => of_kind!(request, checks),
            AddPrimaryKey(Wrapped(primary_keys)) => add!(primary_keys),
            AddForeignKey(Wrapped(foreign_keys)) => add!(foreign_keys),
            AddUniqueConstraint(Wrapped(unique)) => add!(unique),
            AddNotNullConstraint(Wrapped(not_null)) => add!(not_null),
            AddDefaultConstraint(Wrapped(defaults)) => add!(defaults),
            AddCheckConstraint(Wrapped(checks)) => add!(checks),
            DropConstraint(request) => {
                let old = self.owned(named!(request), "ALTERTABLE_DROPCONSTRAINT").await?;
                let mut new = Table::clone(&old);
                new.constraints.retain(|constraint| constraint.name != request.name.to_lowercase());
                if new.constraints.len() == old.constraints.len() {
                    Err(Failure::new(Fault::NoSuchObject, format!("The constraint: {} does not exist for {}", request.name, old.name)))?;
                }
                self.replace_constraints(&old, new).await?
            },
        }
    }

    /// As in Hive, a table that does not exist has none.
    async fn constraints_of(&self, named: Named<'_>) -> Result<Constraints> {
        match self.readable(named).await {
            Err(Failure::Thrown(Fault::UnknownTable, _)) => Ok(Constraints::default()),
            found => found.map(|table| wire::write_constraints(&table.name, &table.constraints)),
        }
    }

    async fn foreign_keys(&self, request: ForeignKeysRequest) -> Result<Vec<ForeignKey>> {
        let catalog = request.catalog.as_deref();
        let parent = request.parent_database.as_deref().zip(request.parent_table.as_deref());
        let parent = parent.map(|(database, table)| table_name((catalog, database, table))).transpose()?;
        let mut keys = match (request.database.as_deref().zip(request.table.as_deref()), &parent) {
            (Some((database, table)), _) => self.constraints_of((catalog, database, table)).await?.foreign_keys,
            (None, Some(parent)) => {
                let tables = self.readable_among(self.catalog().tables_referring_to(parent).await?).await?;
                tables
                    .iter()
                    .flat_map(|table| wire::write_constraints(&table.name, &table.constraints).foreign_keys)
                    .collect()
            }
            (None, None) => Vec::new(),
        };
        keys.retain(|key| {
            parent
                .as_ref()
                .is_none_or(|parent| (&key.parent_database, &key.parent_table) == (&parent.database, &parent.name))
        });
        Ok(keys)
    }

    async fn add_constraints(&self, named: Named<'_>, given: Constraints) -> Result<()> {
        let old = self.owned(named, "ALTERTABLE_ADDCONSTRAINT").await?;
        let mut new = Table::clone(&old);
        self.declare_constraints(&mut new, given).await?;
        self.replace_constraints(&old, new).await
    }

    async fn replace_constraints(&self, old: &Table, new: Table) -> Result<()> {
        check_kind(old)?;
        self.commit(|transaction| {
            transaction.expect(old.clone());
            transaction.change(Change::AlterTable { name: old.name.clone(), table: new });
        })
        .await
    }

    /// Adds them to the table, with names for those that have none.
    pub(super) async fn declare_constraints(&self, table: &mut Table, given: Constraints) -> Result<()> {
        let mut constraints = wire::read_constraints(given);
        // A foreign key may refer to a key that comes with it, and a name that is made up must not be one that is given.
        constraints.sort_by_key(|constraint| (constraint.kind.parent().is_some(), constraint.name.is_empty()));
        for mut constraint in constraints {
            check_fits(table, &constraint)?;
            if let ConstraintKind::ForeignKey(parent) = &mut constraint.kind {
                parent.name = match parent.table == table.name {
                    true => key_of(table, parent)?,
                    false => {
                        key_of(&*self.readable((None, &parent.table.database, &parent.table.name)).await?, parent)?
                    }
                };
            }
            if constraint.name.is_empty() {
                constraint.name = table.unused_constraint_name(&constraint.kind);
            }
            table.constraints.push(constraint);
        }
        Ok(())
    }
}

fn check_fits(table: &Table, new: &Constraint) -> Result<()> {
    let complaint = if let Some(unknown) =
        new.columns.iter().find(|name| table.all_columns().all(|column| column.name != **name))
    {
        format!("Column {unknown} not found in {}", table.name)
    } else if table.constraints.iter().any(|other| other.name == new.name) {
        format!("Constraint name already exists: {}", new.name)
    } else if new.kind == ConstraintKind::PrimaryKey && table.constraints.iter().any(|other| other.kind == new.kind) {
        format!("Primary key already exists for: {}", table.name)
    } else if new.columns.is_empty() && !matches!(new.kind, ConstraintKind::Check(_)) {
        format!("{} needs a column", new.kind.as_str())
    } else if new.kind.expression().and_then(|text| parse_expression(text).ok()).as_ref().is_some_and(has_subquery) {
        // It would run with the rights of whoever inserts.
        format!("{} cannot hold a subquery", new.kind.as_str())
    } else {
        return Ok(());
    };
    Err(Failure::invalid(complaint))
}

fn has_subquery(expr: &Expr) -> bool {
    expr.subquery().is_some() || expr.children().into_iter().any(has_subquery)
}

/// The name of the key that a foreign key refers to.
fn key_of(table: &Table, wanted: &ParentKey) -> Result<String> {
    let key = table.constraints.iter().find(|key| key.kind.is_key() && key.columns == wanted.columns);
    let missing =
        || Failure::invalid(format!("({}) is no primary or unique key of {}", wanted.columns.join(", "), table.name));
    key.map(|key| key.name.clone()).ok_or_else(missing)
}
