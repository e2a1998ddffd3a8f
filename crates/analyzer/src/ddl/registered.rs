//! The checks on a table that another engine hands to the metastore service, with no statement.

use skep_config::{Settings, keys};
use skep_error::Result;
use skep_metastore::{TRANSACTIONAL, Table};

use super::{check_object_name, columns};
use crate::acid::properties;

/// Iceberg's and Spark's tables have their real schemas elsewhere, and their columns here are only a copy.
const FOREIGN_SCHEMA_MARKS: [&str; 2] = ["metadata_location", "spark.sql.sources.provider"];

/// As in Hive, the parameters that make a table transactional get their one spelling. No other is touched.
pub fn check_registered(old: Option<&Table>, new: &mut Table, settings: &Settings) -> Result<()> {
    if old.is_none_or(|old| old.name != new.name) {
        check_object_name(&new.name.name, settings)?;
    }
    columns::check_distinct(&new.storage.columns)?;
    columns::check_distinct(&new.partition_keys)?;
    columns::check_partition_keys(&new.partition_keys, &new.storage.columns)?;
    if new.parameters.keys().any(|key| key.eq_ignore_ascii_case(TRANSACTIONAL) && new.flag(key)) {
        properties::normalize(new)?;
    }
    let Some(old) = old else { return properties::check_strictly_managed(new, settings) };
    properties::check_change(old, new)?;
    let is_copy = FOREIGN_SCHEMA_MARKS.iter().any(|mark| new.parameters.contains_key(*mark));
    if is_copy || new.is_view() || !settings.flag(keys::METASTORE_DISALLOW_INCOMPATIBLE_TYPE_CHANGES) {
        return Ok(());
    }
    columns::check_compatible(&old.storage.columns, &new.storage.columns)
}
