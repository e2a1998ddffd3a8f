//! Declaring and dropping constraints.

use skep_error::{Code, Error, Result};
use skep_functions::Typed;
use skep_metastore::{Constraint, ConstraintKind, FieldSchema, ParentKey, Table};
use skep_syntax::ast::{self, ExprKind};
use skep_types::HiveType;

use super::columns;
use crate::constraints::bind_stored;
use crate::view::quoted;
use crate::{Context, build};

/// The longest name or expression that Hive's metastore can hold.
const MAX_LENGTH: usize = 255;

/// Adds the constraints that are written with a table's columns.
pub(super) fn declare(table: &mut Table, written: &[ast::Constraint], context: &Context) -> Result<()> {
    // A foreign key may refer to a key of its own table that is written after it.
    let is_foreign = |constraint: &&ast::Constraint| matches!(constraint.kind, ast::ConstraintKind::ForeignKey { .. });
    for written in written.iter().filter(|constraint| !is_foreign(constraint)).chain(written.iter().filter(is_foreign))
    {
        let constraint = define(table, written, context).map_err(|error| error.at(written.span))?;
        if table.is_external() && (constraint.enabled || constraint.kind.expression().is_some()) {
            let error = invalid("an external table can have only keys and NOT NULL, and only disabled");
            return Err(error.at(written.span));
        }
        table.constraints.push(constraint);
    }
    // As in Hive, a temporary table accepts them and keeps none.
    if table.temporary {
        table.constraints.clear();
    }
    Ok(())
}

/// `ADD CONSTRAINT`
pub(super) fn add(table: &mut Table, written: &ast::Constraint, context: &Context) -> Result<()> {
    if table.temporary {
        return Err(invalid("a temporary table keeps no constraints"));
    }
    let constraint = define(table, written, context)?;
    table.constraints.push(constraint);
    Ok(())
}

pub(super) fn drop(table: &mut Table, name: &ast::Ident) -> Result<()> {
    let names = table.constraints.iter().map(|constraint| &constraint.name);
    let position = names.clone().position(|known| *known == name.lower()).ok_or_else(|| {
        Error::semantic(format!("{} has no constraint {}", table.name, name.text))
            .at(name.span)
            .suggest(&name.text, names)
    })?;
    table.constraints.remove(position);
    Ok(())
}

/// As in Hive, a column loses its constraints when it is dropped, renamed or given another type.
pub(super) fn drop_outdated(table: &mut Table, old_columns: &[FieldSchema], context: &Context) {
    let is_kept = |old: &FieldSchema| table.storage.columns.iter().any(|new| new.to_column() == old.to_column());
    let changed: Vec<_> = old_columns.iter().filter(|old| !is_kept(old)).map(|old| &old.name).collect();
    table.constraints.retain(|constraint| match &constraint.kind {
        _ if constraint.columns.iter().any(|column| changed.contains(&column)) => false,
        ConstraintKind::Check(text) => check_condition(text, &table.storage.columns, context).is_ok(),
        _ => true,
    });
}

fn define(table: &mut Table, written: &ast::Constraint, context: &Context) -> Result<Constraint> {
    let columns = columns::names(&table.all_columns().cloned().collect::<Vec<_>>(), &written.columns)?;
    let kind = match &written.kind {
        ast::ConstraintKind::PrimaryKey => ConstraintKind::PrimaryKey,
        ast::ConstraintKind::Unique => ConstraintKind::Unique,
        ast::ConstraintKind::ForeignKey { table: parent, columns: keys } => {
            let parent = if context.qualify(parent) == table.name { &*table } else { &**context.table(parent)? };
            ConstraintKind::ForeignKey(parent_key(table, &columns, parent, keys)?)
        }
        ast::ConstraintKind::NotNull => ConstraintKind::NotNull,
        ast::ConstraintKind::Default(value) => {
            let text = stored_text(value, context)?;
            check_default(&text, &types(table, &columns), context).map_err(|error| error.moved_to(value.span))?;
            ConstraintKind::Default(text)
        }
        ast::ConstraintKind::Check(condition) => {
            let text = stored_text(condition, context)?;
            check_condition(&text, &table.storage.columns, context).map_err(|error| error.moved_to(condition.span))?;
            ConstraintKind::Check(text)
        }
    };
    let (enabled, is_key) = (written.enable != Some(false), kind.is_key() || kind.parent().is_some());
    if written.validate == Some(true) {
        return Err(invalid("VALIDATE is not allowed, since the rows that are there already are never checked"));
    }
    if is_key && enabled {
        return Err(invalid("keys cannot be enforced").with_hint("add DISABLE or NOT ENFORCED"));
    }
    if !is_key && table.partition_keys.iter().any(|key| columns.contains(&key.name)) {
        return Err(invalid(format_args!("a partition column cannot have {}", kind.as_str())));
    }
    // A column has at most one NOT NULL and one DEFAULT, and the later one wins.
    let is_like = |other: &Constraint| other.kind.as_str() == kind.as_str() && other.columns == columns;
    table.constraints.retain(|other| is_key || matches!(kind, ConstraintKind::Check(_)) || !is_like(other));
    let is_repeated = |other: &Constraint| other.kind == kind && (kind == ConstraintKind::PrimaryKey || is_like(other));
    if is_key && table.constraints.iter().any(is_repeated) {
        return Err(invalid(format_args!("{} already has such a {}", table.name, kind.as_str())));
    }
    let name = name(table, written.name.as_ref(), &kind)?;
    Ok(Constraint { name, kind, columns, enabled, rely: written.rely.unwrap_or(enabled) })
}

fn name(table: &Table, written: Option<&ast::Ident>, kind: &ConstraintKind) -> Result<String> {
    let is_taken = |name: &String| table.constraints.iter().any(|constraint| constraint.name == *name);
    match written.map(ast::Ident::lower) {
        Some(name) if name.len() > MAX_LENGTH => Err(invalid(format_args!("its name is over {MAX_LENGTH} characters"))),
        Some(name) if is_taken(&name) => Err(invalid(format_args!("{} already has one called {name}", table.name))),
        Some(name) => Ok(name),
        None => Ok(table.unused_constraint_name(kind)),
    }
}

fn parent_key(table: &Table, own: &[String], parent: &Table, written: &[ast::Ident]) -> Result<ParentKey> {
    let columns = columns::names(&parent.all_columns().cloned().collect::<Vec<_>>(), written)?;
    if parent.name == table.name && columns == own {
        return Err(invalid("a foreign key cannot refer to its own columns"));
    }
    if types(table, own) != types(parent, &columns) {
        return Err(invalid("a foreign key needs the same number and types of columns as the key that it refers to"));
    }
    let key = parent.constraints.iter().find(|key| key.kind.is_key() && key.columns == columns).ok_or_else(|| {
        invalid(format_args!("({}) is no primary or unique key of {}", columns.join(", "), parent.name))
    })?;
    Ok(ParentKey { table: parent.name.clone(), name: key.name.clone(), columns })
}

fn types<'a>(table: &'a Table, names: &[String]) -> Vec<&'a HiveType> {
    names
        .iter()
        .filter_map(|name| table.all_columns().find(|column| column.name == *name))
        .map(|column| &column.ty)
        .collect()
}

fn check_default(text: &str, column_types: &[&HiveType], context: &Context) -> Result<()> {
    let ty = bind_stored(text, &[], &[], context)?.ty;
    match column_types.iter().find(|wanted| ***wanted != ty) {
        Some(wanted) => Err(invalid(format_args!("the default is {ty}, and the column is {wanted}"))
            .with_hint(format!("write CAST({text} AS {wanted})"))),
        None => Ok(()),
    }
}

fn check_condition(text: &str, columns: &[FieldSchema], context: &Context) -> Result<()> {
    let values: Vec<_> =
        columns.iter().map(|column| Typed::new(build::column(&column.name), column.ty.clone())).collect();
    match bind_stored(text, columns, &values, context)?.ty {
        HiveType::Boolean => Ok(()),
        ty => Err(invalid(format_args!("CHECK needs a boolean, not {ty}"))),
    }
}

/// The expression as it was written, with its columns in backticks.
fn stored_text(expr: &ast::Expr, context: &Context) -> Result<String> {
    let (mut pending, mut names) = (vec![expr], Vec::new());
    while let Some(part) = pending.pop() {
        if let ExprKind::Name(name) = &part.kind {
            names.push(name);
        }
        pending.extend(part.children());
    }
    names.sort_by_key(|name| name.span.start);
    let source = |start, end| context.text.get(start..end).unwrap_or_default();
    let (mut text, mut copied) = (String::new(), expr.span.start);
    for name in names {
        text.extend([source(copied, name.span.start), &quoted(&name.text)]);
        copied = name.span.end;
    }
    text += source(copied, expr.span.end);
    if text.chars().count() > MAX_LENGTH {
        return Err(invalid(format_args!("its expression is over {MAX_LENGTH} characters")).at(expr.span));
    }
    Ok(text)
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::coded(Code::InvalidConstraint, why)
}
