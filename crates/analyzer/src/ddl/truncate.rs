//! `TRUNCATE TABLE`, of rows or of columns.

use std::sync::Arc;

use skep_error::{Code, Error, Result};
use skep_metastore::Table;
use skep_syntax::{Quoted, ast, parse_query};

use super::edit::has_format;
use super::partition::{full_values, partition_spec};
use super::{Command, columns};
use crate::planner::Planner;
use crate::view::quoted;
use crate::{Context, TableDestination, WriteStatement};

pub(super) fn rows(
    name: &ast::TableName,
    partition: Option<&ast::PartitionSpec>,
    force: bool,
    context: &Context,
) -> Result<Command> {
    let table = truncatable(name, force, context)?;
    let partitions = partition.map(|spec| partition_spec(&table, spec, context)).transpose()?;
    Ok(Command::Truncate { table, partitions })
}

/// Overwrites the table or partition with its own rows, NULL in these columns.
pub(crate) fn truncate_columns(
    name: &ast::TableName,
    partition: Option<&ast::PartitionSpec>,
    columns: &[ast::Ident],
    context: &Context,
) -> Result<WriteStatement> {
    let (table, span) = (truncatable(name, false, context)?, name.span());
    let storage = &table.storage;
    if table.is_transactional() {
        return Err(Error::semantic("The columns of a transactional table cannot be truncated").at(span));
    }
    if !has_format(storage, "RCFILE") {
        return Err(Error::semantic("Only the columns of an RCFile table can be truncated").at(span));
    }
    let emptied = columns::names(&storage.columns, columns)?;
    let skewed = storage.skew.iter().filter(|_| storage.stored_as_subdirectories).flat_map(|skew| &skew.columns);
    if let Some(column) = storage.bucket_columns.iter().chain(skewed).find(|column| emptied.contains(column)) {
        return Err(Error::semantic(format!("{column} decides the file of each row, and cannot be truncated")).at(span));
    }
    let values = match partition {
        Some(spec) => full_values(&table, spec, context)?,
        None if table.is_partitioned() => return Err(Error::semantic("Name the partition to truncate").at(span)),
        None => Vec::new(),
    };

    let item = |column: &String| if emptied.contains(column) { "NULL".into() } else { quoted(column) };
    let items: Vec<_> = table.all_columns().map(|column| item(&column.name)).collect();
    let keys = table.partition_keys.iter().zip(&values);
    let terms: String = keys.map(|(key, value)| format!(" AND {} = {}", quoted(&key.name), Quoted(value))).collect();
    let source = format!("{}.{}", quoted(&table.name.database), quoted(&table.name.name));
    let query = parse_query(&format!("SELECT {} FROM {source} WHERE true{terms}", items.join(", ")))?;
    let mut planner = Planner::new(context);
    let rows = planner.query(&query).map_err(|error| error.moved_to(span))?;
    // As a dynamic partition, one that does not exist is not created.
    let destination = TableDestination::new(table, vec![None; values.len()], true);
    Ok(WriteStatement {
        creates_table: false,
        shared: None,
        writes: vec![planner.table_write(rows, destination, &[], span)?],
    })
}

fn truncatable(name: &ast::TableName, force: bool, context: &Context) -> Result<Arc<Table>> {
    let table = context.table(name)?;
    let is_spared = context.call.release < skep_types::Release::Hive4 && table.is_declared_external();
    if table.is_view() || !(force || table.owns_data() && !is_spared) {
        return Err(Error::coded(Code::TruncateExternal, format_args!("{}.", table.name)).at(name.span()));
    }
    Ok(table.clone())
}
