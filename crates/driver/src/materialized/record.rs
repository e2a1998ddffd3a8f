//! What a view was built from. It is fresh for as long as the same record would be made of it.

use std::char::REPLACEMENT_CHARACTER;
use std::collections::BTreeSet;
use std::fmt::Write;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::LogicalPlan;
use serde::{Deserialize, Serialize};
use skep_analyzer::{Context, Definition, HiveTable};
use skep_config::keys;
use skep_error::{Error, Result};
use skep_exec::{Digest, ScanPart, ScanSpec, digest, format_digest};
use skep_functions::{CallContext, from_engine};
use skep_metastore::{Derivation, Parameters, StorageDescriptor, Table, parameter};
use skep_types::HiveType;
use skep_warehouse::DataFile;

use crate::format_spec;
use crate::scan::{Scans, bound_scans};

const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    /// Of the query's plan, the settings that it runs under, and the view's own format.
    meaning: Digest,
    /// The files that give rows.
    pub files: BTreeSet<Digest>,
    /// What takes rows away from those.
    removals: BTreeSet<Digest>,
    /// Whether the view's files give back every value that was written to them.
    pub is_exact: bool,
}

impl Record {
    /// `bound` is the definition's plan with its files.
    pub fn new(view: &Table, definition: &Definition, bound: &LogicalPlan, context: &Context) -> Result<Self> {
        let (mut files, mut removals) = (BTreeSet::new(), BTreeSet::new());
        for scan in bound_scans(bound) {
            // Nothing tells whether a store has changed, so no two records of one are alike.
            removals.extend(scan.store.as_ref().map(|_| digest(&std::time::SystemTime::now())));
            for part in &scan.parts {
                let name = file_namer(&scan, part);
                files.extend(part.files.iter().map(&name));
                if let Some(versions) = &part.versions {
                    removals.extend(versions.other_files().map(&name));
                    removals.extend(versions.invalid.iter().map(|write| digest(&(&part.location, write))));
                }
            }
        }
        let storage = format_digest(&format_spec(view, &view.storage, context.settings));
        let meaning = digest(&(meaning(definition, context)?, storage));
        Ok(Self { version: VERSION, meaning, files, removals, is_exact: true })
    }

    /// `None` for a record of another version, which proves nothing.
    pub fn stored(derivation: &Derivation) -> Option<Self> {
        serde_json::from_str(&derivation.record).ok().filter(|record: &Self| record.version == VERSION)
    }

    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(Error::internal)
    }

    pub fn has_the_sources_of(&self, earlier: &Self) -> bool {
        self.extends(earlier) && self.files.len() == earlier.files.len()
    }

    /// Whether nothing has happened since `earlier` but that files were added.
    pub fn extends(&self, earlier: &Self) -> bool {
        (self.meaning, &self.removals) == (earlier.meaning, &earlier.removals) && self.files.is_superset(&earlier.files)
    }
}

/// Names each of a partition's files by its identity and by how it is read.
pub(super) fn file_namer(scan: &ScanSpec, part: &ScanPart) -> impl Fn(&DataFile) -> Digest + use<> {
    let reading = digest(&(&scan.table, format_digest(&part.format), format!("{:?}", part.partition_values)));
    move |file| digest(&(reading, file.path.as_os_str(), file.identity, file.size))
}

/// The plan written out. It has the views beneath it and its macros expanded, and `current_date` and the like as the
/// constants that they are now, so a change in any of them shows.
fn meaning(definition: &Definition, context: &Context) -> Result<(String, CallContext)> {
    let mut text = String::new();
    let describe = |node: &LogicalPlan| {
        writeln!(text, "{} {:?}", node.display(), node.expressions())?;
        if let LogicalPlan::TableScan(scan) = node
            && let Some(HiveTable { table, .. }) = scan.source.downcast_ref()
        {
            let types = Vec::from_iter(table.all_columns().map(|column| column.ty.to_string()));
            writeln!(text, "{} {} {} {types:?}", table.name, table.id, table.temporary)?;
        }
        Ok(TreeNodeRecursion::Continue)
    };
    definition.plan.apply(describe).map_err(from_engine)?;
    // Every function carries the statement's context, of which only some decides what it computes.
    let (database, user, logged_in_user) = Default::default();
    let (now, strict_comparisons, strict_timestamps) = Default::default();
    let call = context.call.clone();
    let text = text.replace(&format!("{call:?}"), "");
    Ok((text, CallContext { now, database, user, logged_in_user, strict_comparisons, strict_timestamps, ..call }))
}

/// The state of a view's own files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stored {
    /// They give back the very values that were written.
    Exactly,
    /// They may not. Text loses a string that holds a delimiter, ORC and Parquet a few days, the default partition
    /// the difference between NULL and '', and any partition's name the bytes that are not UTF-8.
    Roughly,
    /// Their number or size is not what the last build left.
    Altered,
}

impl Stored {
    pub async fn of(view: &Table, record: &Record, scans: &Scans<'_>) -> Result<Self> {
        let session = scans.session();
        let partitions = session.warehouse().metastore().partitions(view).await?;
        let directories: Vec<(&StorageDescriptor, &Parameters)> = match view.is_partitioned() {
            true => partitions.iter().map(|partition| (&partition.storage, &partition.parameters)).collect(),
            false => vec![(&view.storage, &view.parameters)],
        };
        let locations = directories.iter().map(|(storage, _)| storage.location.clone().unwrap_or_default());
        for ((_, parameters), files) in directories.iter().zip(scans.snapshot().list_each(locations.collect()).await?) {
            let noted = |key| parameters.get(key).and_then(|number| number.parse().ok());
            let found = (files.len() as u64, files.iter().map(|file| file.size).sum::<u64>());
            if noted(parameter::NUM_FILES).zip(noted(parameter::TOTAL_SIZE)) != Some(found) {
                return Ok(Self::Altered);
            }
        }
        let default = session.settings().text(keys::EXEC_DEFAULT_PARTITION_NAME);
        let mut values = partitions.iter().flat_map(|partition| partition.values.iter().zip(&view.partition_keys));
        let is_mixed = values.any(|(value, key)| {
            (key.ty.is_text() || key.ty == HiveType::Binary)
                && (value == default || value.contains(REPLACEMENT_CHARACTER))
        });
        Ok(if record.is_exact && !is_mixed { Self::Exactly } else { Self::Roughly })
    }
}
