//! `STORED BY`, and what cannot be done to a table that has a storage handler.

use skep_error::{Code, Error, Result};
use skep_handlers::storage_handler;
use skep_metastore::{Table, parameter};
use skep_syntax::ast::{self, AlterAction, RowFormat, Statement};

use super::{format_of, parameters};
use crate::Context;

/// Gives a new table its handler, as Hive stores that: a parameter, the handler's SerDe, and no formats.
pub(super) fn apply(table: &mut Table, create: &ast::CreateTable) -> Result<()> {
    if create.properties.iter().any(|property| property.key == parameter::STORAGE_HANDLER) {
        return Err(only_by_stored_by());
    }
    let Some(ast::StoredBy { class, properties }) = &create.stored_by else { return Ok(()) };
    let handler = storage_handler(&class.value).map_err(|error| error.at(class.span))?;
    let serde = handler.classes().serde;
    let (named, its_properties) = match &create.row_format {
        Some(RowFormat::Serde { class, properties }) => (class.value.as_str(), &properties[..]),
        _ => (serde, &[][..]),
    };
    if create.file_format.is_some() || named != serde {
        return Err(Error::semantic(format!("{} decides the table's formats and SerDe", class.value)).at(class.span));
    }
    let storage = &mut table.storage;
    (storage.input_format, storage.output_format, storage.serde.library) = (String::new(), String::new(), serde.into());
    storage.serde.parameters.extend([its_properties, properties].into_iter().flat_map(parameters));
    table.parameters.insert(parameter::STORAGE_HANDLER.into(), class.value.clone());
    Ok(())
}

/// `CREATE TABLE LIKE` keeps the handler, unless the statement names a format for files.
pub(super) fn inherit(table: &mut Table, model: &Table, create: &ast::CreateTable) {
    if let Some(class) = model.storage_handler().filter(|_| create.file_format.is_none()) {
        table.parameters.insert(parameter::STORAGE_HANDLER.into(), class.into());
    }
}

/// Checks a new table, once it has all its clauses.
pub(super) fn check_new(table: &Table, create: &ast::CreateTable) -> Result<()> {
    let Some(class) = table.storage_handler() else { return Ok(()) };
    let (handler, span) = (storage_handler(class)?, create.name.span());
    let refused = [
        ("LOCATION", create.location.is_some()),
        ("PARTITIONED BY", table.is_partitioned()),
        ("CLUSTERED BY", !table.storage.bucket_columns.is_empty()),
        ("SKEWED BY", table.storage.skew.is_some()),
        // Nothing would drop the store's table when the session ends.
        ("TEMPORARY, without EXTERNAL,", table.temporary && table.owns_data()),
    ];
    if let Some((clause, _)) = refused.iter().find(|(_, is_written)| *is_written) {
        return Err(Error::semantic(format!("{clause} may not be specified for {}", handler.store())).at(span));
    }
    handler.name_of(table).and_then(|_| handler.check(&format_of(table))).map_err(|error| error.at(span))
}

fn names_a_store(property: &ast::Property) -> bool {
    property.key == parameter::STORAGE_HANDLER && property.value != parameter::HANDLER_OF_FILES
}

fn only_by_stored_by() -> Error {
    Error::semantic(format!("The property {} is set by STORED BY alone", parameter::STORAGE_HANDLER))
}

/// Refuses the statements that work on a table's files, if it has none.
pub(crate) fn check_has_no_handler(statement: &Statement, context: &Context) -> Result<()> {
    let leaves_a_store = |key: &String, table| key == parameter::STORAGE_HANDLER && has_handler(table, context);
    let (name, code) = match statement {
        Statement::AlterTable(alter) => match &alter.action {
            AlterAction::SetProperties(set)
                if set.iter().any(|p| names_a_store(p) || leaves_a_store(&p.key, &alter.name)) =>
            {
                return Err(only_by_stored_by().at(alter.span));
            }
            AlterAction::UnsetProperties { keys, .. } if keys.iter().any(|key| leaves_a_store(key, &alter.name)) => {
                return Err(only_by_stored_by().at(alter.span));
            }
            AlterAction::SetProperties(_)
            | AlterAction::UnsetProperties { .. }
            | AlterAction::AddColumns { .. }
            | AlterAction::SetOwner(_) => return Ok(()),
            _ => (&alter.name, Code::AlterNonNative),
        },
        Statement::Truncate { table, .. } => (table, Code::TruncateNonNative),
        Statement::Load(load) => (&load.table, Code::LoadIntoNonNative),
        Statement::Export(export) => (&export.table, Code::ExportNonNative),
        Statement::Import(import) => match &import.table {
            Some(table) => (table, Code::ExportNonNative),
            None => return Ok(()),
        },
        _ => return Ok(()),
    };
    if has_handler(name, context) { Err(Error::coded(code, context.qualify(name)).at(name.span())) } else { Ok(()) }
}

pub(crate) fn has_handler(name: &ast::TableName, context: &Context) -> bool {
    context.find_table(name).is_some_and(|table| table.storage_handler().is_some())
}
