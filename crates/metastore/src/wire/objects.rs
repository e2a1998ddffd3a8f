//! Databases, tables, partitions and functions.

use skep_error::{Error, Result};
use skep_thrift::metastore as thrift;

use super::catalog;
use crate::{
    Database, FieldSchema, Function, Partition, PrincipalType, Resource, ResourceKind, SerDeInfo, SkewedInfo,
    SortColumn, StorageDescriptor, Table, TableKind, TableName,
};

/// The `access_type` of a table that may be read and written.
const READ_WRITE: i8 = 8;

pub fn write_database(database: &Database) -> thrift::Database {
    thrift::Database {
        name: database.name.clone(),
        description: database.description.clone(),
        location: unless_empty(&database.location),
        parameters: database.parameters.clone(),
        owner: database.owner.clone(),
        owner_type: Some(write_principal_type(database.owner_type)),
        catalog: catalog(),
        create_time: Some(seconds(database.create_time)),
        managed_location: database.managed_location.clone(),
        kind: Some(thrift::DatabaseType::NATIVE),
    }
}

/// The location is empty if the message has none.
pub fn read_database(database: thrift::Database) -> Database {
    Database {
        name: database.name.to_lowercase(),
        description: database.description,
        location: database.location.unwrap_or_default(),
        managed_location: database.managed_location.filter(|location| !location.is_empty()),
        parameters: database.parameters,
        owner: database.owner,
        owner_type: read_principal_type(database.owner_type),
        create_time: database.create_time.unwrap_or(0).into(),
    }
}

/// Constraints travel apart.
pub fn write_table(table: &Table) -> thrift::Table {
    thrift::Table {
        name: table.name.name.clone(),
        database: table.name.database.clone(),
        owner: table.owner.clone(),
        create_time: seconds(table.create_time),
        last_access_time: seconds(table.last_access_time),
        retention: table.retention,
        storage: Some(write_storage(&table.storage)),
        partition_keys: write_columns(&table.partition_keys),
        parameters: table.parameters.clone(),
        view_original_text: table.view_original_text.clone(),
        view_expanded_text: table.view_expanded_text.clone(),
        kind: Some(table.kind.as_str().into()),
        rewrite_enabled: Some(table.rewrite_enabled),
        catalog: catalog(),
        owner_type: Some(write_principal_type(table.owner_type)),
        access_type: Some(READ_WRITE),
        id: Some(table.id).filter(|id| *id > 0),
        ..thrift::Table::default()
    }
}

/// The id is 0 if the message has none, as before Hive 4.
pub fn read_table(table: thrift::Table) -> Result<Table> {
    let kind = table.kind.as_deref().unwrap_or(TableKind::Managed.as_str());
    let known = TableKind::ALL.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(kind));
    Ok(Table {
        name: TableName::new(table.database, table.name),
        id: table.id.unwrap_or(0).max(0),
        kind: known.ok_or_else(|| Error::unsupported(format!("A table of type {kind}")))?,
        storage: table.storage.map(read_storage).transpose()?.unwrap_or_default(),
        partition_keys: read_columns(table.partition_keys)?,
        parameters: table.parameters,
        view_original_text: table.view_original_text,
        view_expanded_text: table.view_expanded_text,
        rewrite_enabled: table.rewrite_enabled.unwrap_or(false),
        owner: table.owner,
        owner_type: read_principal_type(table.owner_type),
        create_time: table.create_time.into(),
        last_access_time: table.last_access_time.into(),
        retention: table.retention,
        ..Table::default()
    })
}

pub fn write_partition(table: &TableName, partition: &Partition) -> thrift::Partition {
    thrift::Partition {
        values: partition.values.clone(),
        database: table.database.clone(),
        table: table.name.clone(),
        create_time: seconds(partition.create_time),
        last_access_time: seconds(partition.last_access_time),
        storage: Some(write_storage(&partition.storage)),
        parameters: partition.parameters.clone(),
        catalog: catalog(),
        ..thrift::Partition::default()
    }
}

pub fn read_partition(partition: thrift::Partition) -> Result<Partition> {
    Ok(Partition {
        values: partition.values,
        storage: partition.storage.map(read_storage).transpose()?.unwrap_or_default(),
        parameters: partition.parameters,
        create_time: partition.create_time.into(),
        last_access_time: partition.last_access_time.into(),
    })
}

pub fn write_storage(storage: &StorageDescriptor) -> thrift::StorageDescriptor {
    let SerDeInfo { name, library, parameters } = &storage.serde;
    let SkewedInfo { columns, values, locations } = storage.skew.clone().unwrap_or_default();
    let order = |sort: &SortColumn| thrift::Order { column: sort.column.clone(), order: sort.ascending.into() };
    thrift::StorageDescriptor {
        columns: write_columns(&storage.columns),
        location: storage.location.clone(),
        input_format: unless_empty(&storage.input_format),
        output_format: unless_empty(&storage.output_format),
        compressed: storage.compressed,
        num_buckets: storage.num_buckets,
        serde: thrift::SerDeInfo { name: name.clone(), library: unless_empty(library), parameters: parameters.clone() },
        bucket_columns: storage.bucket_columns.clone(),
        sort_columns: storage.sort_columns.iter().map(order).collect(),
        parameters: storage.parameters.clone(),
        skew: Some(thrift::SkewedInfo { columns, values, locations: locations.into_iter().collect() }),
        stored_as_subdirectories: Some(storage.stored_as_subdirectories),
    }
}

pub fn read_storage(storage: thrift::StorageDescriptor) -> Result<StorageDescriptor> {
    let thrift::SerDeInfo { name, library, parameters } = storage.serde;
    let sort = |sort: thrift::Order| SortColumn { column: sort.column.to_lowercase(), ascending: sort.order != 0 };
    let skew = |thrift::SkewedInfo { columns, values, locations }| SkewedInfo {
        columns,
        values,
        locations: locations.into_iter().collect(),
    };
    Ok(StorageDescriptor {
        columns: read_columns(storage.columns)?,
        location: storage.location.filter(|location| !location.is_empty()),
        input_format: storage.input_format.unwrap_or_default(),
        output_format: storage.output_format.unwrap_or_default(),
        serde: SerDeInfo { name, library: library.unwrap_or_default(), parameters },
        compressed: storage.compressed,
        num_buckets: storage.num_buckets,
        bucket_columns: storage.bucket_columns.iter().map(|name| name.to_lowercase()).collect(),
        sort_columns: storage.sort_columns.into_iter().map(sort).collect(),
        skew: storage.skew.filter(|skew| !skew.columns.is_empty()).map(skew),
        stored_as_subdirectories: storage.stored_as_subdirectories.unwrap_or(false),
        parameters: storage.parameters,
    })
}

pub fn write_columns(columns: &[FieldSchema]) -> Vec<thrift::FieldSchema> {
    let column = |FieldSchema { name, ty, comment }: &_| thrift::FieldSchema {
        name: name.clone(),
        ty: ty.to_string(),
        comment: comment.clone(),
    };
    columns.iter().map(column).collect()
}

pub fn read_columns(columns: Vec<thrift::FieldSchema>) -> Result<Vec<FieldSchema>> {
    let column = |thrift::FieldSchema { name, ty, comment }| {
        let ty =
            ty.parse().map_err(|cause| Error::semantic(format!("Invalid column type: {ty} of {name}: {cause}")))?;
        Ok(FieldSchema { name: name.to_lowercase(), ty, comment })
    };
    columns.into_iter().map(column).collect()
}

pub fn write_function(function: &Function) -> thrift::Function {
    let resource =
        |Resource { kind, uri }: &_| thrift::ResourceUri { kind: thrift::ResourceType(*kind as i32), uri: uri.clone() };
    thrift::Function {
        name: function.name.clone(),
        database: function.database.clone(),
        class: function.class.clone(),
        owner: None,
        owner_type: Some(thrift::PrincipalType::USER),
        create_time: 0,
        kind: Some(thrift::FunctionType::JAVA),
        resources: function.resources.iter().map(resource).collect(),
        catalog: catalog(),
    }
}

pub fn read_function(function: thrift::Function) -> Function {
    let resource = |thrift::ResourceUri { kind, uri }| {
        let kind = match kind {
            thrift::ResourceType::FILE => ResourceKind::File,
            thrift::ResourceType::ARCHIVE => ResourceKind::Archive,
            _ => ResourceKind::Jar,
        };
        Resource { kind, uri }
    };
    Function {
        database: function.database.to_lowercase(),
        name: function.name.to_lowercase(),
        class: function.class,
        resources: function.resources.into_iter().map(resource).collect(),
    }
}

pub fn write_principal_type(kind: PrincipalType) -> thrift::PrincipalType {
    match kind {
        PrincipalType::User => thrift::PrincipalType::USER,
        PrincipalType::Role => thrift::PrincipalType::ROLE,
        PrincipalType::Group => thrift::PrincipalType::GROUP,
    }
}

fn read_principal_type(kind: Option<thrift::PrincipalType>) -> PrincipalType {
    PrincipalType::ALL.into_iter().find(|known| Some(write_principal_type(*known)) == kind).unwrap_or_default()
}

fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

pub(super) fn seconds(time: i64) -> i32 {
    time.try_into().unwrap_or(i32::MAX)
}
