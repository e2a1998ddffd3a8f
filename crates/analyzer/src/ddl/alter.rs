//! `ALTER TABLE` and `ALTER VIEW`.

use std::sync::Arc;

use skep_config::keys;
use skep_error::{Code, Error, Result};
use skep_metastore::{Table, parameter};
use skep_syntax::ast::{self, AlterAction};

use super::edit::has_format;
use super::partition::{full_values, new_values, partition_spec};
use super::{
    Command, StorageEdit, columns, constraints, database, parameters, partition, statistics, storage, table, view,
};
use crate::{Context, acid};

pub(super) fn analyze(alter: &ast::AlterTable, context: &Context) -> Result<Command> {
    let table = context.table(&alter.name)?;
    if table.is_view() != alter.view {
        let code = if alter.view { Code::AlterTableAsView } else { Code::AlterViewAsTable };
        return Err(Error::coded(code, "").at(alter.name.span()));
    }
    let command = match (&alter.partition, &alter.action) {
        (_, AlterAction::UpdateColumns { .. }) => update_columns(table),
        (spec, action @ (AlterAction::Archive | AlterAction::Unarchive)) => {
            archive(table, spec.as_ref(), *action == AlterAction::Archive, context)
        }
        (spec, AlterAction::Concatenate) => concatenate(table, spec.as_ref(), context),
        (spec, AlterAction::Compact(compact)) => acid::analyze_compact(table, spec.as_ref(), compact, context),
        (spec, AlterAction::UpdateStatistics { column, figures }) => {
            statistics::update(table, spec.as_ref(), column.as_ref(), figures, context)
        }
        (Some(spec), action) => alter_partitions(table, spec, action, context),
        (None, AlterAction::AddPartitions { partitions, if_not_exists }) => {
            partition::add(table, partitions, *if_not_exists, context)
        }
        (None, AlterAction::DropPartitions { partitions, if_exists, purge }) => {
            partition::drop(table, partitions, *if_exists, *purge, context)
        }
        (None, AlterAction::ExchangePartition { partition, source }) => {
            partition::exchange(table, partition, context.table(source)?, context)
        }
        (None, AlterAction::SetQuery(query)) => view::set_query(table, query, context),
        (None, action) => alter_table(table, action, context),
    };
    command.map_err(|error| error.at(alter.span))
}

fn archive(table: &Arc<Table>, spec: Option<&ast::PartitionSpec>, packs: bool, context: &Context) -> Result<Command> {
    if !context.settings.flag(keys::ARCHIVE_ENABLED) {
        return Err(Error::semantic(format!("Archiving is disabled, since {} is false", keys::ARCHIVE_ENABLED.name)));
    }
    let spec = spec.ok_or_else(|| Error::semantic("ARCHIVE can only be run on partitions"))?;
    if table.is_external() || table.is_transactional() {
        return Err(Error::semantic("ARCHIVE can only be run on managed tables that are not transactional"));
    }
    let partitions = partition_spec(table, spec, context)?;
    if !partitions.iter().map(Option::is_none).is_sorted() || partitions.first().is_none_or(Option::is_none) {
        return Err(Error::semantic("ARCHIVE needs values for the first partition columns").at(spec.span));
    }
    Ok(Command::Archive { table: table.clone(), partitions, packs })
}

/// Every statement follows a SerDe's own schema, so there is never anything left to update.
fn update_columns(table: &Table) -> Result<Command> {
    if !has_format(&table.storage, "AVRO") {
        return Err(Error::semantic(format!("{} has a SerDe with no schema of its own", table.name)));
    }
    Ok(Command::Nothing)
}

fn concatenate(table: &Arc<Table>, spec: Option<&ast::PartitionSpec>, context: &Context) -> Result<Command> {
    let allowed = keys::CONCATENATE_EXTERNAL_TABLE;
    if table.is_external() && !context.settings.flag(allowed) {
        return Err(Error::coded(Code::ConcatenateExternal, "").with_hint(format!("set {}=true", allowed.name)));
    }
    let partition = match spec {
        Some(spec) => full_values(table, spec, context)?,
        None if table.is_partitioned() => return Err(Error::semantic("CONCATENATE needs a PARTITION clause here")),
        None => Vec::new(),
    };
    Ok(Command::Concatenate { table: table.clone(), partition })
}

fn alter_partitions(
    table: &Arc<Table>,
    spec: &ast::PartitionSpec,
    action: &AlterAction,
    context: &Context,
) -> Result<Command> {
    let table = table.clone();
    if let AlterAction::RenamePartition(to) = action {
        let (from, to) = (full_values(&table, spec, context)?, new_values(&table, to, context)?);
        return Ok(Command::RenamePartition { table, from, to });
    }
    let edit = StorageEdit::new(action, context)?;
    if edit.is_none() && !matches!(action, AlterAction::Touch(_)) {
        return Err(Error::semantic("This form of ALTER TABLE cannot be used on a partition"));
    }
    let values = |spec: &ast::PartitionSpec| {
        if matches!(action, AlterAction::SetLocation(_) | AlterAction::SetSkewedLocations(_) | AlterAction::Touch(_)) {
            // Two partitions must not come to share a directory, and each clause of TOUCH names just one.
            full_values(&table, spec, context)?;
        }
        let values = partition_spec(&table, spec, context)?;
        if values.contains(&None) && !context.settings.flag(keys::EXEC_DYNAMIC_PARTITION) {
            let hint = format!("set {}=true, or give each partition column a value", keys::EXEC_DYNAMIC_PARTITION.name);
            return Err(Error::semantic("Dynamic partition is disabled").at(spec.span).with_hint(hint));
        }
        Ok(values)
    };
    let further = if let AlterAction::Touch(further) = action { further.as_slice() } else { &[] };
    let partitions = [spec].into_iter().chain(further).map(values).collect::<Result<_>>()?;
    Ok(Command::AlterPartitions { partitions, table, edit })
}

fn alter_table(old: &Arc<Table>, action: &AlterAction, context: &Context) -> Result<Command> {
    let mut new = Table::clone(old);
    match StorageEdit::new(action, context)? {
        Some(_) if old.is_view() => return Err(Error::semantic("Cannot use this form of ALTER on a view")),
        Some(edit) => edit.apply(&mut new.storage, &old.partition_keys)?,
        None => edit_table(&mut new, action, context)?,
    }
    table::apply_parameters(&mut new)?;
    if new.storage != old.storage {
        super::follow_java_serde(&mut new, context.java)?;
    }
    acid::properties::check_change(old, &new)?;
    if new.is_external() != old.is_external() {
        acid::properties::check_strictly_managed(&new, context.settings)?;
    }
    let cascade = match action {
        AlterAction::AddColumns { cascade, .. }
        | AlterAction::ReplaceColumns { cascade, .. }
        | AlterAction::ChangeColumn { cascade, .. } => {
            check_new_columns(old, &new, *cascade, context)?;
            constraints::drop_outdated(&mut new, &old.storage.columns, context);
            *cascade && new.storage.columns != old.storage.columns
        }
        _ => false,
    };
    if let AlterAction::ChangeColumn { constraints, .. } = action {
        constraints::declare(&mut new, constraints, context)?;
    }
    Ok(Command::AlterTable { old: old.clone(), new: Box::new(new), cascade })
}

fn check_new_columns(old: &Table, new: &Table, cascade: bool, context: &Context) -> Result<()> {
    let (old_columns, new_columns) = (&old.storage.columns, &new.storage.columns);
    if super::has_own_schema(old) {
        let error = Error::semantic("Not allowed to alter schema of Avro stored table having external schema");
        return Err(error.with_hint("change avro.schema.literal or avro.schema.url instead, or remove them"));
    }
    if cascade && !old.is_partitioned() {
        return Err(Error::semantic(format!("{} has no partitions for CASCADE to reach", old.name)));
    }
    if new_columns.len() < old_columns.len()
        && old.is_partitioned()
        && !cascade
        && has_format(&old.storage, "PARQUET")
        && context.call.release > skep_types::Release::Hive2
        && context.settings.flag(keys::EXEC_SCHEMA_EVOLUTION)
    {
        return Err(Error::semantic("Dropping columns of a partitioned Parquet table needs CASCADE"));
    }
    if context.settings.flag(keys::METASTORE_DISALLOW_INCOMPATIBLE_TYPE_CHANGES) {
        columns::check_compatible(old_columns, new_columns)?;
    }
    Ok(())
}

/// The actions that only a whole table takes.
fn edit_table(table: &mut Table, action: &AlterAction, context: &Context) -> Result<()> {
    match action {
        AlterAction::Rename(name) if context.qualify(name) == table.name => {}
        AlterAction::Rename(name) => table.name = table::new_name(name, table.temporary, context)?,
        AlterAction::SetProperties(properties) => {
            for property in properties {
                if [parameter::NUM_ROWS, parameter::RAW_DATA_SIZE].contains(&property.key.as_str()) {
                    property.value.parse::<i64>().map_err(|_| {
                        Error::semantic(format!("{} must be a whole number, not '{}'", property.key, property.value))
                    })?;
                    // A count that someone typed must never answer a query.
                    table.parameters.remove(parameter::STATS_ACCURATE);
                }
            }
            table.parameters.extend(parameters(properties));
        }
        AlterAction::UnsetProperties { keys, if_exists } => {
            if let Some(key) = keys.iter().find(|key| !if_exists && !table.parameters.contains_key(*key)) {
                let error = Error::semantic(format!("The property {key} does not exist in {}", table.name));
                return Err(error.with_hint("UNSET TBLPROPERTIES IF EXISTS passes over it"));
            }
            table.parameters.retain(|key, _| !keys.contains(key));
        }
        AlterAction::SetOwner(principal) => (table.owner, table.owner_type) = database::owner(principal),
        AlterAction::ChangePartitionColumn(definition) => {
            let position = columns::position(&table.partition_keys, &definition.name)?;
            table.partition_keys[position] = columns::define_one(definition)?;
            columns::check_partition_keys(&table.partition_keys, &table.storage.columns)?;
        }
        AlterAction::SetSkew(skew) => storage::set_skew(&mut table.storage, skew, context)?,
        AlterAction::NotSkewed => (table.storage.skew, table.storage.stored_as_subdirectories) = (None, false),
        AlterAction::NotStoredAsDirectories if table.storage.skew.is_none() => {
            return Err(Error::semantic("This operation is only valid on skewed table."));
        }
        AlterAction::NotStoredAsDirectories => table.storage.stored_as_subdirectories = false,
        AlterAction::Touch(_) => {}
        AlterAction::AddConstraint(constraint) => constraints::add(table, constraint, context)?,
        AlterAction::DropConstraint(name) => constraints::drop(table, name)?,
        _ => return Err(Error::semantic("This form of ALTER TABLE needs a PARTITION clause")),
    }
    Ok(())
}
