//! Constraints, which travel as an entry for each of their columns.

use skep_thrift::metastore::{
    CATALOG, ColumnConstraint, Constraints, ExpressionConstraint, ForeignKey, PrimaryKey, UniqueConstraint,
};

use super::catalog;
use crate::{Constraint, ConstraintKind, ParentKey, TableName};

pub fn write_constraints(table: &TableName, constraints: &[Constraint]) -> Constraints {
    let mut all = Constraints::default();
    for Constraint { name, kind, columns, enabled, rely } in constraints {
        macro_rules! entry {
            ($message:ident { $($fields:tt)* }) => {
                $message {
                    database: table.database.clone(),
                    table: table.name.clone(),
                    name: Some(name.clone()),
                    enabled: *enabled,
                    validate: false,
                    rely: *rely,
                    $($fields)*
                }
            };
        }
        let positions = (1..).zip(columns.iter().cloned());
        let with_expression = |expression: &String| {
            let (column, expression) = (columns.first().cloned(), expression.clone());
            entry!(ExpressionConstraint { catalog: CATALOG.into(), column, expression })
        };
        match kind {
            ConstraintKind::PrimaryKey => all.primary_keys.extend(
                positions.map(|(position, column)| entry!(PrimaryKey { catalog: catalog(), column, position })),
            ),
            ConstraintKind::Unique => all.unique.extend(
                positions
                    .map(|(position, column)| entry!(UniqueConstraint { catalog: CATALOG.into(), column, position })),
            ),
            ConstraintKind::NotNull => all
                .not_null
                .extend(positions.map(|(_, column)| entry!(ColumnConstraint { catalog: CATALOG.into(), column }))),
            ConstraintKind::ForeignKey(parent) => {
                all.foreign_keys.extend(positions.zip(&parent.columns).map(|((position, column), parent_column)| {
                    entry!(ForeignKey {
                        catalog: catalog(),
                        column,
                        position,
                        parent_database: parent.table.database.clone(),
                        parent_table: parent.table.name.clone(),
                        parent_column: parent_column.clone(),
                        parent_key: Some(parent.name.clone()),
                        update_rule: 0,
                        delete_rule: 0,
                    })
                }));
            }
            ConstraintKind::Default(expression) => all.defaults.push(with_expression(expression)),
            ConstraintKind::Check(expression) => all.checks.push(with_expression(expression)),
        }
    }
    all
}

/// Those of one table, in the order of their names. A name that the message leaves out is empty, as a parent key's is.
pub fn read_constraints(all: Constraints) -> Vec<Constraint> {
    let lower = |name: &Option<String>| name.as_deref().unwrap_or_default().to_lowercase();
    macro_rules! entry {
        ($entry:ident, $kind:expr, $columns:expr) => {
            Constraint {
                name: lower(&$entry.name),
                kind: $kind,
                columns: $columns.into_iter().map(|column: String| column.to_lowercase()).collect(),
                enabled: $entry.enabled,
                rely: $entry.rely,
            }
        };
    }
    let primary =
        all.primary_keys.into_iter().map(|key| (key.position, entry!(key, ConstraintKind::PrimaryKey, [key.column])));
    let unique = all.unique.into_iter().map(|key| (key.position, entry!(key, ConstraintKind::Unique, [key.column])));
    let foreign = all.foreign_keys.into_iter().map(|key| {
        let (table, columns) =
            (TableName::new(key.parent_database, key.parent_table), vec![key.parent_column.to_lowercase()]);
        let parent = ParentKey { table, name: lower(&key.parent_key), columns };
        (key.position, entry!(key, ConstraintKind::ForeignKey(parent), [key.column]))
    });
    let mut constraints = [join_columns(primary), join_columns(unique), join_columns(foreign)].concat();
    constraints.extend(all.not_null.into_iter().map(|one| entry!(one, ConstraintKind::NotNull, [one.column])));
    let defaults = all.defaults.into_iter();
    constraints.extend(defaults.map(|one| entry!(one, ConstraintKind::Default(one.expression), one.column)));
    let checks = all.checks.into_iter();
    constraints.extend(checks.map(|one| entry!(one, ConstraintKind::Check(one.expression), one.column)));
    constraints.sort_by(|a, b| a.name.cmp(&b.name));
    constraints
}

/// Entries of one name are one key. Among those with no name, each first position starts another.
fn join_columns(entries: impl Iterator<Item = (i32, Constraint)>) -> Vec<Constraint> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|(position, entry)| (entry.name.clone(), if entry.name.is_empty() { 0 } else { *position }));
    let mut keys: Vec<Constraint> = Vec::new();
    for (position, entry) in entries {
        match keys.last_mut().filter(|key| key.name == entry.name && (position > 1 || !key.name.is_empty())) {
            Some(key) => {
                key.columns.extend(entry.columns);
                if let (ConstraintKind::ForeignKey(key), ConstraintKind::ForeignKey(more)) = (&mut key.kind, entry.kind)
                {
                    key.columns.extend(more.columns);
                }
            }
            None => keys.push(entry),
        }
    }
    keys
}
