//! The expressions by which Hive itself chooses partitions.

use skep_metastore::Table;

use super::filter::Filter;

/// `None` for one that cannot be read, which Hive then evaluates itself.
pub(super) fn filter(table: &Table, bytes: &[u8]) -> Option<Filter> {
    // MSCK sends the text of a filter.
    Filter::on_keys(table, str::from_utf8(bytes).ok().filter(|text| !text.trim().is_empty())?).ok()
}
