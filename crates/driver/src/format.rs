//! From the catalog's description of files to a format that reads and writes them.

use skep_config::{Settings, keys};
use skep_formats::FormatSpec;
use skep_metastore::{FieldSchema, Parameters, StorageDescriptor, Table};
use skep_types::Release;

/// The format of a table or one of its partitions. As in Hive, the table's parameters win over the SerDe's.
pub(crate) fn format_spec(table: &Table, storage: &StorageDescriptor, settings: &Settings) -> FormatSpec {
    let mut spec = storage_format(storage, settings);
    if spec.is_self_describing() {
        spec.columns = table.storage.columns.iter().map(FieldSchema::to_column).collect();
        spec.properties.extend(table.storage.serde.parameters.clone());
    }
    spec.properties.extend(table.parameters.clone());
    spec
}

pub(crate) fn storage_format(storage: &StorageDescriptor, settings: &Settings) -> FormatSpec {
    let mut properties: Parameters =
        FormatSpec::SETTINGS.iter().filter_map(|key| Some((key.to_string(), settings.get(key)?.to_owned()))).collect();
    // What is recorded of files includes their format, and stays true for the release that it was recorded under.
    properties.retain(|key, value| key != keys::SKEP_HIVE_VERSION.name || Release::numbered(value) != Release::Hive4);
    properties.extend(storage.serde.parameters.clone());
    FormatSpec {
        input_format: storage.input_format.clone(),
        output_format: storage.output_format.clone(),
        serde: storage.serde.library.clone(),
        properties,
        columns: storage.columns.iter().map(FieldSchema::to_column).collect(),
        zone: settings.time_zone(),
        java: None,
    }
}

/// The release of Hive whose answers the session wants.
pub(crate) fn release(settings: &Settings) -> Release {
    Release::numbered(settings.text(keys::SKEP_HIVE_VERSION))
}
