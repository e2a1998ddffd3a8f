//! `LOAD DATA`, `EXPORT` and `IMPORT`, which move files as they are.

use skep_error::{Code, Error, Result};
use skep_metastore::{Table, TableKind};
use skep_syntax::ast;

use super::partition::{full_values, partition_spec, written_values};
use super::{Command, Import, Load, check_name, columns, database, path, storage, table};
use crate::Context;
use crate::insert::check_dynamic_keys;

pub(super) fn load(load: &ast::Load, context: &Context) -> Result<Command> {
    let table = context.table(&load.table)?.clone();
    if table.is_view() {
        return Err(Error::coded(Code::WriteToView, "").at(load.table.span()));
    }
    if table.storage.stored_as_subdirectories {
        let error = Error::semantic("A stored-as-directories table cannot be used as target for LOAD");
        return Err(error.at(load.table.span()));
    }
    let partition = match &load.partition {
        Some(spec) if spec.columns.iter().all(|column| column.value.is_some()) => full_values(&table, spec, context)?,
        Some(spec) => {
            let values = partition_spec(&table, spec, context)?;
            check_dynamic_keys(&values, false, context).map_err(|error| error.at(spec.span))?;
            values.into_iter().flatten().collect()
        }
        None => Vec::new(),
    };
    let source = if load.local { load.path.value.clone() } else { path(&load.path, context)? };
    let format = match &load.format {
        Some((input, serde)) => Some((storage::input_format(input)?, storage::serde(serde, context)?)),
        None => None,
    };
    Ok(Command::Load(Load { table, partition, source, format, local: load.local, overwrite: load.overwrite }))
}

pub(super) fn export(export: &ast::Export, context: &Context) -> Result<Command> {
    let table = context.table(&export.table)?.clone();
    check_has_files(&table).map_err(|error| error.at(export.table.span()))?;
    let partitions = export.partition.as_ref().map(|spec| partition_spec(&table, spec, context)).transpose()?;
    Ok(Command::Export { table, partitions: partitions.unwrap_or_default(), target: path(&export.path, context)? })
}

pub(super) fn import(import: &ast::Import, context: &Context) -> Result<Command> {
    let table = import.table.as_ref();
    table.iter().try_for_each(|table| check_name(&table.name, context))?;
    Ok(Command::Import(Import {
        source: path(&import.path, context)?,
        database: database::named_or_current(table.and_then(|table| table.database.as_ref()), context)?.name.clone(),
        name: table.map(|table| table.name.lower()),
        external: import.external,
        partition: import.partition.as_ref().map(|spec| written_values(spec, context)).transpose()?,
        location: import.location.as_ref().map(|location| path(location, context)).transpose()?,
    }))
}

/// Holds a table that an export describes to the rules of `CREATE TABLE`.
pub fn check_imported(table: &mut Table) -> Result<()> {
    check_has_files(table)?;
    if table.name.name.is_empty() || table.storage.columns.is_empty() {
        return Err(Error::semantic("The exported table has no name, or no columns"));
    }
    columns::check_distinct(&table.all_columns().cloned().collect::<Vec<_>>())?;
    columns::check_partition_keys(&table.partition_keys, &table.storage.columns)?;
    table::apply_parameters(table)
}

fn check_has_files(table: &Table) -> Result<()> {
    match table.kind {
        _ if table.storage_handler().is_some() => Err(Error::coded(Code::ExportNonNative, &table.name)),
        TableKind::Managed | TableKind::External => Ok(()),
        _ => Err(Error::semantic(format!("{} is a view, and cannot be exported or imported", table.name))),
    }
}
