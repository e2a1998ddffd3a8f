//! `CREATE VIEW` and `ALTER VIEW ... AS`.

use std::collections::HashSet;
use std::sync::Arc;

use skep_error::{Code, Error, Result};
use skep_metastore::{FieldSchema, Table, TableKind, TableName, parameter};
use skep_syntax::{ast, parse_query};

use super::{Command, columns, parameters, storage, table};
use crate::view::quoted;
use crate::{Context, analyze_view};

pub(super) fn create(create: &ast::CreateView, context: &Context) -> Result<Command> {
    if create.or_replace && create.if_not_exists {
        return Err(Error::semantic("Can't combine IF NOT EXISTS and OR REPLACE."));
    }
    let existing = context.find_table(&create.name);
    if create.if_not_exists && existing.is_some() {
        return Ok(Command::Nothing);
    }
    let replaced = existing.filter(|_| create.or_replace);
    let mut view = match replaced {
        Some(old) => Table::clone(old),
        None => Table {
            name: table::new_name(&create.name, false, context)?,
            kind: TableKind::View,
            storage: storage::view_storage(context)?,
            parameters: table::initial_parameters(context),
            owner: Some(context.call.user.to_string()),
            ..Table::default()
        },
    };
    view.parameters.extend(parameters(&create.properties));
    view.parameters.extend(create.comment.clone().map(|comment| (parameter::COMMENT.into(), comment)));
    define(&mut view, &create.query, &create.columns, &create.partitioned_on, context)?;
    match replaced {
        Some(old) => replace(old, view, &create.query, context),
        None => Ok(Command::CreateTable { table: Box::new(view), if_not_exists: create.if_not_exists }),
    }
}

pub(super) fn set_query(old: &Arc<Table>, query: &ast::Query, context: &Context) -> Result<Command> {
    let mut view = Table::clone(old);
    define(&mut view, query, &[], &[], context)?;
    replace(old, view, query, context)
}

/// Gives the view its text and its columns.
pub(super) fn define(
    view: &mut Table,
    query: &ast::Query,
    named: &[ast::ViewColumn],
    partitioned_on: &[ast::Ident],
    context: &Context,
) -> Result<()> {
    let definition = analyze_view(query, context)?;
    if let Some(table) = tables_named(query, context).find(|table| table.temporary) {
        let message = format!("View definition references temporary table {}", table.name);
        return Err(Error::semantic(message).at(query.span));
    }
    let mut fields: Vec<_> =
        definition.columns.into_iter().map(|column| FieldSchema::new(column.name.to_lowercase(), column.ty)).collect();
    columns::check_distinct(&fields)?;
    let mut text = definition.expanded_text;
    if !named.is_empty() {
        if named.len() != fields.len() {
            return Err(Error::coded(Code::ViewColumnCount, "").at(query.span));
        }
        // The names go into the text too, since that is all that another engine reads.
        let mut items = Vec::new();
        for (field, column) in fields.iter_mut().zip(named) {
            items.push(format!("{} AS {}", quoted(&field.name), quoted(&column.name.lower())));
            (field.name, field.comment) = (column.name.lower(), column.comment.clone());
        }
        columns::check_distinct(&fields)?;
        text = format!("SELECT {} FROM ({text}) {}", items.join(", "), quoted(&view.name.name));
    }
    view.partition_keys = split_partition_keys(&mut fields, partitioned_on)?;
    view.storage.columns = fields;
    view.view_original_text = context.text.get(query.span.start..query.span.end).map(str::to_owned);
    view.view_expanded_text = Some(text);
    Ok(())
}

fn split_partition_keys(fields: &mut Vec<FieldSchema>, names: &[ast::Ident]) -> Result<Vec<FieldSchema>> {
    let keys = fields.split_off(fields.len().saturating_sub(names.len()));
    if !keys.iter().map(|key| key.name.clone()).eq(names.iter().map(ast::Ident::lower)) {
        return Err(Error::coded(Code::ViewPartitionMismatch, ""));
    }
    if fields.is_empty() {
        return Err(Error::semantic("At least one non-partitioning column must be present in view"));
    }
    Ok(keys)
}

fn replace(old: &Arc<Table>, new: Table, query: &ast::Query, context: &Context) -> Result<Command> {
    if !old.is_view() {
        return Err(Error::semantic(format!("Existing table is not a view: {}", old.name)));
    }
    if reads(query, &old.name, &mut HashSet::new(), context)? {
        return Err(Error::semantic(format!("Recursive view {} detected", old.name)).at(query.span));
    }
    Ok(Command::AlterTable { old: old.clone(), new: Box::new(new), cascade: false })
}

/// Whether the query reads `view`, itself or through other views.
fn reads(query: &ast::Query, view: &TableName, seen: &mut HashSet<TableName>, context: &Context) -> Result<bool> {
    for table in tables_named(query, context) {
        if table.name == *view {
            return Ok(true);
        }
        if let Some(text) = &table.view_expanded_text
            && seen.insert(table.name.clone())
            && reads(&parse_query(text)?, view, seen, context)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn tables_named<'a>(query: &'a ast::Query, context: &'a Context) -> impl Iterator<Item = &'a Arc<Table>> {
    let is_cte = |name: &ast::TableName| {
        name.database.is_none() && query.with.iter().any(|cte| cte.name.lower() == name.name.lower())
    };
    query.table_names().into_iter().filter(move |name| !is_cte(name)).filter_map(|name| context.find_table(name))
}
