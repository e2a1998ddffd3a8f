//! The statements about indexes. As in Hive 2, each index is kept in a table of its own.

use std::sync::Arc;

use skep_error::{Error, Result};
use skep_metastore::{Parameters, Table, TableKind, TableName, index_parameter, parameter};
use skep_syntax::ast::{self, IndexAction, IndexStatement, Statement};

use super::{
    Command, Inspection, PartialValues, check_name, columns, database, must_exist, parameters, partition, path,
};
use crate::Context;

/// What may follow `AS`, and Hive's class for it.
const HANDLERS: [(&str, &str); 2] = [
    (index_parameter::COMPACT, "org.apache.hadoop.hive.ql.index.compact.CompactIndexHandler"),
    (index_parameter::BITMAP, "org.apache.hadoop.hive.ql.index.bitmap.BitmapIndexHandler"),
];

/// A change to the index called `name`. Whether there is one is left to whoever runs it.
#[derive(Debug, Clone)]
pub struct IndexCommand {
    pub table: Arc<Table>,
    pub name: String,
    pub change: IndexChange,
}

#[derive(Debug, Clone)]
pub enum IndexChange {
    /// Holds the index's own table.
    Create(Box<Table>),
    /// Of the partitions that have these values, or of the whole table.
    Rebuild(Option<PartialValues>),
    SetProperties(Parameters),
    Drop {
        must_exist: bool,
    },
}

pub(super) fn analyze(statement: &IndexStatement, context: &Context) -> Result<Command> {
    if let IndexAction::Drop { if_exists, .. } = statement.action
        && !must_exist(if_exists, context)
        && context.find_table(&statement.table).is_none()
    {
        return Ok(Command::Nothing);
    }
    let table = context.table(&statement.table)?.clone();
    let (name, change) = match &statement.action {
        IndexAction::Show { formatted } => {
            return Ok(Command::Inspect(Inspection::Indexes { table, formatted: *formatted }));
        }
        IndexAction::Create(create) => {
            let index = define(create, &table, context).map_err(|error| error.at(statement.table.span()))?;
            (&create.name, IndexChange::Create(Box::new(index)))
        }
        IndexAction::Rebuild { name, partition } => {
            let values = partition.as_ref().map(|spec| partition::partition_spec(&table, spec, context));
            (name, IndexChange::Rebuild(values.transpose()?))
        }
        IndexAction::SetProperties { name, properties } => (name, IndexChange::SetProperties(parameters(properties))),
        IndexAction::Drop { name, if_exists } => {
            (name, IndexChange::Drop { must_exist: must_exist(*if_exists, context) })
        }
    };
    Ok(Command::Index(IndexCommand { table, name: name.lower(), change }))
}

/// The index's files are in a format of their own, so `ROW FORMAT` and `STORED AS` have nothing to say.
fn define(create: &ast::CreateIndex, table: &Table, context: &Context) -> Result<Table> {
    check_name(&create.name, context)?;
    if table.is_view() || table.temporary {
        let kind = if table.temporary { "a temporary table" } else { "a view" };
        return Err(Error::semantic(format!("{} is {kind}, and cannot have an index", table.name)));
    }
    if table.storage_handler().is_some() {
        return Err(Error::semantic(format!("{} has a storage handler, and cannot have an index", table.name)));
    }
    let written = &create.handler.value;
    let Some((kind, _)) = HANDLERS.iter().find(|(kind, class)| kind.eq_ignore_ascii_case(written) || class == written)
    else {
        let error = Error::semantic(format!("Cannot find the index handler '{written}'")).at(create.handler.span);
        return Err(error.with_hint("write 'COMPACT' or 'BITMAP'"));
    };
    if !create.deferred {
        let error = Error::semantic("Please specify deferred rebuild using \" WITH DEFERRED REBUILD \".");
        return Err(error.with_hint("ALTER INDEX ... REBUILD then fills the index"));
    }
    let mut index = Table {
        name: table_name(create, table, context)?,
        kind: TableKind::Index,
        parameters: parameters(&create.storage.properties),
        owner: table.owner.clone(),
        owner_type: table.owner_type,
        ..Table::default()
    };
    for name in &create.columns {
        let column = &table.storage.columns[columns::position(&table.storage.columns, name)?];
        if !column.ty.is_primitive() {
            return Err(Error::unsupported(format_args!("An index on a column of type {}", column.ty)).at(name.span));
        }
        index.storage.columns.push(column.clone());
    }
    columns::check_distinct(&index.storage.columns)?;
    index.storage.location = create.storage.location.as_ref().map(|location| path(location, context)).transpose()?;
    index.storage.parameters = parameters(&create.properties);
    index.parameters.remove(parameter::EXTERNAL);
    index.parameters.insert(index_parameter::NAME.into(), create.name.lower());
    index.parameters.insert(index_parameter::KIND.into(), kind.to_string());
    index.parameters.extend(create.comment.clone().map(|comment| (parameter::COMMENT.into(), comment)));
    Ok(index)
}

fn table_name(create: &ast::CreateIndex, table: &Table, context: &Context) -> Result<TableName> {
    if let Some(chosen) = &create.in_table {
        check_name(&chosen.name, context)?;
        if chosen.database.is_some()
            && database::named_or_current(chosen.database.as_ref(), context)?.name != table.name.database
        {
            let message = format!("An index of {} must be in its database", table.name);
            return Err(Error::semantic(message).at(chosen.span()));
        }
    }
    Ok(index_table_name(create, &table.name))
}

pub(crate) fn index_table_name(create: &ast::CreateIndex, TableName { database, name }: &TableName) -> TableName {
    match &create.in_table {
        Some(chosen) => TableName::new(database, &chosen.name.text),
        None => TableName::new(database, format!("{database}__{name}_{}__", create.name.text)),
    }
}

/// An index's table has no rows to read or write, and goes with its index.
pub(crate) fn check_no_index_named(statement: &Statement, context: &Context) -> Result<()> {
    let index = context.catalog.tables.values().find_map(|table| Some((&table.name, table.index_name()?)));
    match (statement, index) {
        (_, None) | (Statement::Show(_) | Statement::Describe(_) | Statement::Explain { .. }, _) => Ok(()),
        (_, Some((table, index))) => Err(Error::semantic(format!("{table} holds the index {index}, and is no table"))
            .with_hint("only ALTER INDEX and DROP INDEX change it")),
    }
}
