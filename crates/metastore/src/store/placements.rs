//! Where partitions are and how they are stored, which is all that a scan needs, and quick to fetch for very many.

use std::collections::BTreeMap;
use std::ops::Range;

use skep_error::Result;

use super::partitions::name_in;
use super::sql::failed;
use super::{CatalogTransaction, Metastore};
use crate::key_filter::{name_ranges, only};
use crate::partition_name::partition_values;
use crate::remote::remote;
use crate::{KeyFilter, StorageDescriptor, Table};

/// Two line breaks part the partitions, so one in a location gets a tab after it. No name holds either character.
const PLACES_IN_RANGES: &str = "SELECT coalesce(string_agg(
        descriptor || '\t' || name || '\t' || replace(coalesce(location, ''), '\n', '\n\t'), '\n\n'), '') AS name
    FROM (VALUES {rows}) AS ranges CROSS JOIN partitions
    WHERE table_id = $1 AND name >= ranges.column1 AND name < ranges.column2";

/// Some partitions of one table.
#[derive(Default)]
pub struct Placements {
    /// In no order, and perhaps with repeats.
    pub partitions: Vec<Placement>,
    /// Without locations.
    pub descriptors: BTreeMap<i64, StorageDescriptor>,
}

pub struct Placement {
    pub values: Vec<String>,
    pub location: String,
    /// A key of [`Placements::descriptors`].
    pub descriptor: i64,
}

impl Metastore {
    /// Of the [`candidate_partitions`](Self::candidate_partitions).
    pub async fn candidate_placements(&self, table: &Table, filters: &[KeyFilter]) -> Result<Placements> {
        let store = self.holding(table);
        remote!(store.candidate_placements(table, filters));
        store.read().await?.placements(table, &name_ranges(&table.partition_keys, filters)).await
    }

    /// Of those of the partitions named that exist.
    pub async fn placements(&self, table: &Table, values: &[&[String]]) -> Result<Placements> {
        let names = values.iter().map(|values| name_in(table, values)).collect::<Result<Vec<_>>>()?;
        let store = self.holding(table);
        remote!(store.placements(table, names));
        let ranges: Vec<_> = names.into_iter().map(only).collect();
        store.read().await?.placements(table, &ranges).await
    }
}

impl CatalogTransaction {
    async fn placements(&mut self, table: &Table, ranges: &[Range<String>]) -> Result<Placements> {
        let lists = self.in_ranges(PLACES_IN_RANGES, table, ranges).await?;
        let placement = |record: &str| {
            let (descriptor, rest) = record.split_once('\t')?;
            let (name, location) = rest.split_once('\t')?;
            let location = if location.contains('\n') { location.replace("\n\t", "\n") } else { location.to_owned() };
            Some(Placement { values: partition_values(name), location, descriptor: descriptor.parse().ok()? })
        };
        let partitions = lists.iter().flat_map(|list| list.split_terminator("\n\n")).map(placement);
        let partitions = partitions.collect::<Option<_>>().ok_or_else(|| failed("a partition's row is damaged"))?;
        Ok(Placements { partitions, descriptors: self.layouts(table.id).await?.into_descriptors() })
    }
}
