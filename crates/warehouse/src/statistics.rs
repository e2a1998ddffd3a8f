//! The parameters of a table or partition that hold Hive's basic statistics, and say which statistics are current.
//!
//! They commit together with the files that they describe. Nothing here can fail: what is not known is left out.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use skep_metastore::parameter::{LAST_DDL_TIME, NUM_FILES, NUM_ROWS, RAW_DATA_SIZE, STATS_ACCURATE, TOTAL_SIZE};
use skep_metastore::{FieldSchema, Parameters, StorageDescriptor};

const BASIC: [&str; 5] = [NUM_FILES, TOTAL_SIZE, NUM_ROWS, RAW_DATA_SIZE, STATS_ACCURATE];

/// The size of a set of files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Totals {
    pub files: u64,
    pub bytes: u64,
}

impl FromIterator<u64> for Totals {
    fn from_iter<I: IntoIterator<Item = u64>>(sizes: I) -> Self {
        sizes.into_iter().fold(Self::default(), |sum, size| Self { files: sum.files + 1, bytes: sum.bytes + size })
    }
}

/// What a write does to a directory.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Written {
    /// The files that stay, or `None` if they could not be listed.
    pub kept: Option<Totals>,
    pub added: Totals,
    /// Those of the kept files that the added ones stand in for.
    pub removed: Totals,
    /// The rows added, which are not known for loaded files.
    pub rows: Option<u64>,
    /// How many rows of the kept files no longer count.
    pub deleted: u64,
}

/// `numRows`, if the parameters mark it as current. Other programs change an external table without saying so.
pub fn accurate_row_count(parameters: &Parameters) -> Option<u64> {
    number(parameters, NUM_ROWS).filter(|_| Accuracy::of(parameters).rows)
}

/// The columns whose statistics the parameters mark as current.
pub fn accurate_columns(parameters: &Parameters) -> BTreeSet<String> {
    Accuracy::of(parameters).columns
}

/// The value of `COLUMN_STATS_ACCURATE`.
#[derive(Default)]
struct Accuracy {
    rows: bool,
    columns: BTreeSet<String>,
}

impl Accuracy {
    fn of(parameters: &Parameters) -> Self {
        let value: Value = parameters.get(STATS_ACCURATE).and_then(|text| text.parse().ok()).unwrap_or_default();
        let columns = value["COLUMN_STATS"].as_object().into_iter().flatten().filter(|(_, flag)| *flag == "true");
        Self {
            rows: value["BASIC_STATS"] == "true" || value == true,
            columns: columns.map(|(name, _)| name.clone()).collect(),
        }
    }

    fn edit(parameters: &mut Parameters, edit: impl FnOnce(&mut Self)) {
        let mut accuracy = Self::of(parameters);
        edit(&mut accuracy);
        let columns: serde_json::Map<_, _> = accuracy.columns.into_iter().map(|name| (name, json!("true"))).collect();
        let rows = accuracy.rows.then(|| ("BASIC_STATS".to_owned(), json!("true")));
        let columns = (!columns.is_empty()).then(|| ("COLUMN_STATS".to_owned(), Value::Object(columns)));
        match rows.into_iter().chain(columns).collect::<serde_json::Map<_, _>>() {
            parts if parts.is_empty() => parameters.remove(STATS_ACCURATE),
            parts => parameters.insert(STATS_ACCURATE.into(), Value::Object(parts).to_string()),
        };
    }
}

/// Whether a write changes the parameter without changing what the table is.
pub(crate) fn is_volatile(key: &str) -> bool {
    key == LAST_DDL_TIME || BASIC.contains(&key)
}

/// For a table that is created empty, of which everything is known.
pub(crate) fn record_empty(parameters: &mut Parameters, columns: &[FieldSchema]) {
    parameters.extend([NUM_FILES, TOTAL_SIZE, NUM_ROWS, RAW_DATA_SIZE].map(|key| (key.into(), "0".into())));
    Accuracy::edit(parameters, |accuracy| {
        *accuracy = Accuracy { rows: true, columns: columns.iter().map(|column| column.name.clone()).collect() };
    });
}

/// Marks the statistics of some more columns as current.
pub(crate) fn record_columns(parameters: &mut Parameters, names: impl IntoIterator<Item = String>) {
    Accuracy::edit(parameters, |accuracy| accuracy.columns.extend(names));
}

/// Marks those of one column, or of all, as no longer current.
pub(crate) fn forget_columns(parameters: &mut Parameters, name: Option<&str>) {
    Accuracy::edit(parameters, |accuracy| accuracy.columns.retain(|kept| name.is_some_and(|name| name != kept)));
}

/// The statistics of a column stay current only if it keeps its name, its type and its place.
pub fn record_new_columns(parameters: &mut Parameters, old: &[FieldSchema], new: &[FieldSchema]) {
    if old != new {
        let kept = old.iter().zip(new).filter(|(old, new)| old.name == new.name && old.ty == new.ty);
        let kept: BTreeSet<_> = kept.map(|(column, _)| &column.name).collect();
        Accuracy::edit(parameters, |accuracy| accuracy.columns.retain(|name| kept.contains(name)));
    }
}

/// Whether these are the files that the statistics were taken from, as far as their count and size can tell. Someone
/// may have changed them behind the catalog's back.
pub(crate) fn describes(parameters: &Parameters, files: Totals) -> bool {
    number(parameters, NUM_FILES).zip(number(parameters, TOTAL_SIZE)) == Some((files.files, files.bytes))
}

/// Whether the parameters have the count and the size of these files.
pub fn describes_files(parameters: &Parameters, files: &[crate::DataFile]) -> bool {
    describes(parameters, files.iter().map(|file| file.size).collect())
}

/// For `ANALYZE TABLE`, which counts no rows with `NOSCAN`.
pub(crate) fn record_count(parameters: &mut Parameters, found: Totals, rows: Option<u64>, storage: &StorageDescriptor) {
    if !describes(parameters, found) {
        record_found(parameters, Some(found));
    }
    if let Some(rows) = rows {
        // In text each row is one line, whose bytes are Hive's raw size of it.
        let line_ends = if storage.input_format.ends_with(".TextInputFormat") { rows } else { 0 };
        set(parameters, NUM_ROWS, Some(rows));
        set(parameters, RAW_DATA_SIZE, Some(found.bytes.saturating_sub(line_ends)));
        Accuracy::edit(parameters, |accuracy| accuracy.rows = true);
    }
}

/// For files that were not seen being written.
pub(crate) fn record_found(parameters: &mut Parameters, found: Option<Totals>) {
    parameters.remove(STATS_ACCURATE);
    set(parameters, NUM_FILES, found.map(|found| found.files));
    set(parameters, TOTAL_SIZE, found.map(|found| found.bytes));
}

/// Leaves no column's statistics marked as current.
pub(crate) fn record_write(parameters: &mut Parameters, written: Written, storage: &StorageDescriptor) {
    let Written { kept, added, removed, rows, deleted } = written;
    let kept_rows = kept.and_then(|kept| match kept.files {
        0 => Some(0),
        _ => accurate_row_count(parameters).filter(|_| describes(parameters, kept)),
    });
    let total = kept.map(|kept| Totals {
        files: (kept.files + added.files).saturating_sub(removed.files),
        bytes: (kept.bytes + added.bytes).saturating_sub(removed.bytes),
    });
    record_found(parameters, total);
    if let Some(total) = total {
        let rows = kept_rows.zip(rows).and_then(|(kept, added)| kept.saturating_add(added).checked_sub(deleted));
        record_count(parameters, total, rows, storage);
    }
}

fn number(parameters: &Parameters, key: &str) -> Option<u64> {
    parameters.get(key)?.parse().ok()
}

fn set(parameters: &mut Parameters, key: &str, value: Option<u64>) {
    match value {
        Some(value) => parameters.insert(key.into(), value.to_string()),
        None => parameters.remove(key),
    };
}
