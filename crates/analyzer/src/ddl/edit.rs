//! The forms of `ALTER TABLE` that apply alike to a table and to its partitions, each of which has its own columns.

use skep_config::keys;
use skep_error::{Error, Result};
use skep_formats::storage_classes;
use skep_metastore::{FieldSchema, Parameters, StorageDescriptor};
use skep_syntax::ast::{self, AlterAction, ColumnPosition, FileFormat};

use super::storage::{self, Classes};
use super::{columns, parameters, path};
use crate::Context;

/// A change to a storage descriptor. No file is touched.
#[derive(Debug, Clone)]
pub struct StorageEdit {
    change: Change,
    /// Whether ORC files are matched to columns by position, so that columns must keep their places.
    schema_evolution: bool,
}

#[derive(Debug, Clone)]
enum Change {
    Serde { library: Option<String>, properties: Parameters },
    UnsetSerdeProperties(Vec<String>),
    Format(Classes),
    Location(String),
    SkewedLocations(Vec<(Vec<String>, String)>),
    AddColumns(Vec<FieldSchema>),
    ReplaceColumns(Vec<FieldSchema>),
    Column { old_name: ast::Ident, column: FieldSchema, position: Option<ColumnPosition> },
    Buckets(ast::Buckets),
    BucketCount(i32),
    NotClustered,
    NotSorted,
}

impl StorageEdit {
    /// `None` if the action is about something else than storage.
    pub(super) fn new(action: &AlterAction, context: &Context) -> Result<Option<Self>> {
        let change = match action {
            AlterAction::SetSerde { class, properties } => {
                Change::Serde { library: Some(storage::serde(class, context)?), properties: parameters(properties) }
            }
            AlterAction::SetSerdeProperties(properties) => {
                Change::Serde { library: None, properties: parameters(properties) }
            }
            AlterAction::UnsetSerdeProperties(keys) => Change::UnsetSerdeProperties(keys.clone()),
            AlterAction::SetFileFormat(FileFormat::Classes { serde: None, output, .. }) => {
                return Err(Error::semantic("SET FILEFORMAT needs a SERDE after the OUTPUTFORMAT").at(output.span));
            }
            AlterAction::SetFileFormat(format) => Change::Format(storage::classes(format, context)?),
            AlterAction::SetLocation(location) => Change::Location(absolute_location(location, context)?),
            AlterAction::SetSkewedLocations(locations) => {
                let entry = |(key, location): &(Vec<_>, _)| {
                    Ok((storage::skewed_key(key, context)?, absolute_location(location, context)?))
                };
                Change::SkewedLocations(locations.iter().map(entry).collect::<Result<_>>()?)
            }
            AlterAction::AddColumns { columns, .. } => Change::AddColumns(columns::define(columns)?),
            AlterAction::ReplaceColumns { columns, .. } => Change::ReplaceColumns(columns::define(columns)?),
            AlterAction::ChangeColumn { old_name, column, position, .. } => {
                let column = columns::define_one(column)?;
                Change::Column { old_name: old_name.clone(), column, position: position.clone() }
            }
            AlterAction::SetBuckets(buckets) => Change::Buckets(buckets.clone()),
            AlterAction::SetBucketCount(count) => Change::BucketCount(storage::bucket_count(*count)?),
            AlterAction::NotClustered => Change::NotClustered,
            AlterAction::NotSorted => Change::NotSorted,
            _ => return Ok(None),
        };
        Ok(Some(Self { change, schema_evolution: context.settings.flag(keys::EXEC_SCHEMA_EVOLUTION) }))
    }

    /// Edits the storage of a table, or of one of its partitions.
    pub fn apply(&self, storage: &mut StorageDescriptor, partition_keys: &[FieldSchema]) -> Result<()> {
        let by_position = self.schema_evolution && has_format(storage, "ORC");
        match &self.change {
            Change::Serde { library: Some(library), .. } | Change::Format(Classes { serde: library, .. })
                if by_position && *library != storage.serde.library =>
            {
                let hint = format!("set {}=false if it has no files", keys::EXEC_SCHEMA_EVOLUTION.name);
                return Err(Error::semantic("The format of an ORC table cannot be changed").with_hint(hint));
            }
            Change::Serde { library, properties } => {
                if let Some(library) = library {
                    storage.serde.library.clone_from(library);
                }
                storage.serde.parameters.extend(properties.clone());
            }
            Change::UnsetSerdeProperties(keys) => storage.serde.parameters.retain(|key, _| !keys.contains(key)),
            Change::Format(classes) => {
                storage.input_format.clone_from(&classes.input_format);
                storage.output_format.clone_from(&classes.output_format);
                storage.serde.library.clone_from(&classes.serde);
            }
            Change::Location(location) => storage.location = Some(location.clone()),
            Change::SkewedLocations(locations) => {
                let skew = storage.skew.as_mut().ok_or_else(|| Error::semantic("The table is not skewed"))?;
                skew.locations.retain(|(key, _)| locations.iter().all(|(new, _)| new != key));
                skew.locations.extend_from_slice(locations);
            }
            Change::AddColumns(columns) => storage.columns.extend_from_slice(columns),
            Change::ReplaceColumns(columns) if by_position && columns.len() < storage.columns.len() => {
                return Err(Error::semantic("Replacing columns cannot drop columns of an ORC table"));
            }
            Change::ReplaceColumns(columns) => storage.columns.clone_from(columns),
            Change::Column { old_name, position: Some(_), .. } if by_position => {
                return Err(Error::semantic("Columns of an ORC table cannot be reordered").at(old_name.span));
            }
            Change::Column { old_name, column, position } => {
                change_column(storage, old_name, column.clone(), position.as_ref())?;
            }
            Change::Buckets(buckets) => storage::set_buckets(storage, buckets)?,
            Change::BucketCount(_) if storage.bucket_columns.is_empty() => {
                return Err(Error::semantic("Table is not bucketized."));
            }
            Change::BucketCount(count) => storage.num_buckets = *count,
            Change::NotClustered => {
                (storage.num_buckets, storage.bucket_columns, storage.sort_columns) = (-1, Vec::new(), Vec::new());
            }
            Change::NotSorted => storage.sort_columns.clear(),
        }
        let is_gone = |name: &&String| storage.columns.iter().all(|column| column.name != **name);
        if let Some(name) = storage.bucket_columns.iter().find(is_gone) {
            return Err(Error::semantic(format!(
                "The table is bucketed by {name}, which must stay one of its columns"
            )));
        }
        columns::check_distinct(&storage.columns)?;
        columns::check_partition_keys(partition_keys, &storage.columns)
    }
}

/// `SET LOCATION` takes no relative path, though `CREATE` does.
fn absolute_location(location: &ast::Text, context: &Context) -> Result<String> {
    if !location.value.starts_with('/') && !location.value.contains(":/") {
        return Err(Error::semantic(format!("Location '{}' is not absolute", location.value)).at(location.span));
    }
    path(location, context)
}

/// Whether the files are those of `STORED AS name`.
pub(crate) fn has_format(storage: &StorageDescriptor, name: &str) -> bool {
    storage_classes(name).is_some_and(|classes| classes.input_format == storage.input_format)
}

fn change_column(
    storage: &mut StorageDescriptor,
    old_name: &ast::Ident,
    mut column: FieldSchema,
    position: Option<&ColumnPosition>,
) -> Result<()> {
    let old_position = columns::position(&storage.columns, old_name)?;
    let old = storage.columns.remove(old_position);
    if storage.skew.as_ref().is_some_and(|skew| skew.columns.contains(&old.name)) {
        return Err(
            Error::semantic(format!("{} is a skewed column, and cannot be changed", old.name)).at(old_name.span)
        );
    }
    let sorted = storage.sort_columns.iter_mut().map(|sort| &mut sort.column);
    for name in storage.bucket_columns.iter_mut().chain(sorted).filter(|name| **name == old.name) {
        name.clone_from(&column.name);
    }
    column.comment = column.comment.or(old.comment);
    let position = match position {
        None => old_position,
        Some(ColumnPosition::First) => 0,
        Some(ColumnPosition::After(name)) => columns::position(&storage.columns, name)? + 1,
    };
    storage.columns.insert(position, column);
    Ok(())
}
