//! The partitions that a statement's scans read, and their files. The catalog and the disk are asked only once for
//! each, however many scans read it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use datafusion::logical_expr::TableScan;
use itertools::Itertools;
use skep_analyzer::{Bucketing, HiveTable};
use skep_error::{Error, Result};
use skep_exec::ScanPart;
use skep_metastore::{KeyFilter, Metastore, Placements, StorageDescriptor, Table, TableName};
use skep_warehouse::{DataFile, Snapshot, location};

use crate::key_filters::key_filters;
use crate::pruning::{Survivor, prune};
use crate::used_fields::Usage;
use crate::{Session, format_spec, schema_file};

/// A partition is looked up by name at about this many times the cost of reading it among its neighbours.
const LOOKUP_COST: usize = 4;

/// What has been fetched under one snapshot.
#[derive(Default)]
pub(crate) struct Parts {
    tables: BTreeMap<TableName, Partitions>,
    listings: HashMap<String, Vec<DataFile>>,
}

#[derive(Default)]
struct Partitions {
    /// The values that the metastore gave for each set of filters.
    candidates: Vec<(Vec<KeyFilter>, Vec<Vec<String>>)>,
    /// By values: the location, and the key of the descriptor.
    places: HashMap<Vec<String>, (String, i64)>,
    descriptors: BTreeMap<i64, StorageDescriptor>,
}

impl Parts {
    /// The directories to read, without their files, and how each is bucketed.
    pub async fn of(
        &mut self,
        scan: &mut TableScan,
        source: &HiveTable,
        usages: &[Usage],
        session: &Session,
    ) -> Result<Vec<(ScanPart, Option<Bucketing>)>> {
        let (table, settings) = (source.table.as_ref(), session.settings());
        let layout = |storage: &StorageDescriptor| {
            let mut format = schema_file::embedded(format_spec(table, storage, settings), session)?;
            if format.reads_any_columns() {
                format.columns = table.storage.columns.iter().map(|column| column.to_column()).collect();
                format.columns.iter_mut().zip(usages).for_each(|(column, usage)| usage.narrow(&mut column.ty));
            }
            Ok::<_, Error>((Arc::new(format), Bucketing::of(table, storage)))
        };
        if !table.is_partitioned() {
            let (location, (format, bucketing)) = (location::of_table(table)?.to_owned(), layout(&table.storage)?);
            return Ok(vec![(
                ScanPart { location, format, partition_values: Vec::new(), files: Vec::new(), versions: None },
                bucketing,
            )]);
        }
        let (known, metastore) = (self.tables.entry(table.name.clone()).or_default(), session.warehouse().metastore());
        let filters = key_filters(source, &scan.filters);
        let candidates = known.candidates(table, &filters, metastore).await?;
        let (count, survivors) = (candidates.len(), prune(scan, source, candidates, settings)?);
        known.locate(table, &survivors, &filters, count, metastore).await?;

        let mut layouts = BTreeMap::new();
        let parts = survivors.into_iter().map(|Survivor { values, typed }| {
            let vanished =
                || Error::conflict(format!("A partition of {} was dropped while the statement ran", table.name));
            let (location, descriptor) = known.places.get(&values).ok_or_else(vanished)?.clone();
            let (format, bucketing) = match layouts.entry(descriptor) {
                Entry::Occupied(shared) => shared.into_mut(),
                Entry::Vacant(first) => first.insert(layout(known.descriptors.get(&descriptor).ok_or_else(vanished)?)?),
            }
            .clone();
            Ok((ScanPart { location, format, partition_values: typed, files: Vec::new(), versions: None }, bucketing))
        });
        parts.collect()
    }

    /// The files of each part.
    pub async fn list(&mut self, parts: &[ScanPart], snapshot: &Snapshot) -> Result<Vec<Vec<DataFile>>> {
        let locations = parts.iter().map(|part| &part.location);
        let unlisted =
            locations.clone().filter(|location| !self.listings.contains_key(*location)).cloned().collect_vec();
        if !unlisted.is_empty() {
            let listings = snapshot.list_each(unlisted.clone()).await?;
            self.listings.extend(unlisted.into_iter().zip(listings));
        }
        Ok(locations.map(|location| self.listings[location].clone()).collect())
    }

    /// Of the partitions that have been located.
    pub fn take_values(&mut self) -> BTreeMap<TableName, Vec<Vec<String>>> {
        let tables = std::mem::take(&mut self.tables).into_iter();
        tables.map(|(name, known)| (name, known.places.into_keys().collect())).collect()
    }

    pub fn into_listings(self) -> impl Iterator<Item = (String, Vec<DataFile>)> {
        self.listings.into_iter()
    }
}

impl Partitions {
    async fn candidates(
        &mut self,
        table: &Table,
        filters: &[KeyFilter],
        store: &Metastore,
    ) -> Result<Vec<Vec<String>>> {
        if let Some((_, known)) = self.candidates.iter().find(|(asked, _)| asked == filters) {
            return Ok(known.clone());
        }
        let candidates = store.candidate_partitions(table, filters).await?;
        self.candidates.push((filters.to_vec(), candidates.clone()));
        Ok(candidates)
    }

    /// Fetches the places that are not yet known, of those of the `candidates` that survived.
    async fn locate(
        &mut self,
        table: &Table,
        survivors: &[Survivor],
        filters: &[KeyFilter],
        candidates: usize,
        store: &Metastore,
    ) -> Result<()> {
        let wanted = survivors.iter().map(|survivor| survivor.values.as_slice());
        let unknown = wanted.filter(|values| !self.places.contains_key(*values)).collect_vec();
        let Placements { partitions, descriptors } = match unknown.len() {
            0 => return Ok(()),
            few if few * LOOKUP_COST < candidates => store.placements(table, &unknown).await?,
            _ => store.candidate_placements(table, filters).await?,
        };
        self.places.extend(partitions.into_iter().map(|place| (place.values, (place.location, place.descriptor))));
        self.descriptors.extend(descriptors);
        Ok(())
    }
}
