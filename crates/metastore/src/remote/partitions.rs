//! Reading partitions: by a filter where the server can apply one, and otherwise by name, a batch at a time.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use skep_error::Result;
use skep_thrift::Value;
use skep_thrift::metastore::calls::{GetPartitionNames, GetPartitionsByFilter, GetPartitionsByNames};

use super::connection::{Answer, Retyped};
use super::{Remote, Setback};
use crate::key_filter::name_ranges;
use crate::partition_name::partition_values;
use crate::{FieldSchema, KeyFilter, Partition, Placement, Placements, Table, TableName, wire};

/// The server parses a filter by recursion, and binds a parameter for each value.
const MOST_LISTED: usize = 100;

impl Remote {
    /// In order.
    pub(super) async fn partition_names(&self, table: &TableName) -> Result<Vec<String>> {
        let all = (table.database.clone(), table.name.clone(), Some(-1));
        let mut names = self.connections.ask::<GetPartitionNames>(all).await?;
        names.sort_unstable();
        Ok(names)
    }

    /// Those that exist, in no order, as any type that a partition's message can be read as.
    pub(super) async fn partitions_named<T: Value>(&self, table: &TableName, names: &[String]) -> Answer<Vec<T>> {
        let mut partitions = Vec::new();
        for batch in names.chunks(self.batch) {
            let arguments = (table.database.clone(), table.name.clone(), batch.to_vec());
            partitions.extend(self.connections.ask::<Retyped<GetPartitionsByNames, _, Vec<T>>>(arguments).await?);
        }
        Ok(partitions)
    }

    /// The values of all the partitions that may pass the filters, in the order of their names.
    pub(super) async fn candidates(&self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<Vec<String>>> {
        if let Some(mut found) = self.few_filtered(table, filters).await? {
            found.sort_by_cached_key(|partition| crate::partition_name(&table.partition_keys, &partition.values));
            return Ok(found.into_iter().map(|partition| partition.values).collect());
        }
        Ok(self.candidate_names(table, filters).await?.iter().map(|name| partition_values(name)).collect())
    }

    pub(crate) async fn candidate_placements(&self, table: &Table, filters: &[KeyFilter]) -> Result<Placements> {
        match self.few_filtered(table, filters).await? {
            Some(found) => Ok(placed(Placements::default(), found)),
            None => self.placements(table, self.candidate_names(table, filters).await?).await,
        }
    }

    /// Holds only one batch of whole partitions at a time, since each repeats the table's columns.
    pub(crate) async fn placements(&self, table: &Table, names: Vec<String>) -> Result<Placements> {
        let mut placements = Placements::default();
        for batch in names.chunks(self.batch) {
            placements = placed(placements, read(self.partitions_named(&table.name, batch).await?)?);
        }
        Ok(placements)
    }

    async fn candidate_names(&self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<String>> {
        let (names, ranges) = (self.partition_names(&table.name).await?, name_ranges(&table.partition_keys, filters));
        let place = |bound: &String| names.partition_point(|name| name < bound);
        let within = ranges.iter().flat_map(|range| place(&range.start)..place(&range.end));
        Ok(within
            .map(|position| (position, names[position].clone()))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect())
    }

    /// `None` if the server cannot apply the filters, or they leave more than a batch.
    async fn few_filtered(&self, table: &Table, filters: &[KeyFilter]) -> Result<Option<Vec<Partition>>> {
        let terms: Vec<_> =
            table.partition_keys.iter().zip(filters).flat_map(|(key, filter)| terms(key, filter)).collect();
        if terms.is_empty() {
            return Ok(None);
        }
        let limit = Some(self.batch as i16);
        let arguments = (table.name.database.clone(), table.name.name.clone(), terms.join(" and "), limit);
        match self.connections.ask::<Retyped<GetPartitionsByFilter, _, Vec<_>>>(arguments).await {
            Ok(found) if found.len() < self.batch => read(found).map(Some),
            // Which keys and types it can filter on depends on its release, its settings and its database.
            Ok(_) | Err(Setback::Thrown(_)) => Ok(None),
            Err(setback) => Err(setback.into()),
        }
    }
}

pub(super) fn read(partitions: Vec<skep_thrift::metastore::Partition>) -> Result<Vec<Partition>> {
    partitions.into_iter().map(wire::read_partition).collect()
}

/// A descriptor's key is its hash, so that it is the same in each answer about a table.
fn placed(mut placements: Placements, partitions: Vec<Partition>) -> Placements {
    let mut keys = HashMap::new();
    for Partition { values, mut storage, .. } in partitions {
        let location = storage.location.take().unwrap_or_default();
        let key = |storage: &_| BuildHasherDefault::<DefaultHasher>::default().hash_one(storage).cast_signed();
        let descriptor = *keys.entry(storage).or_insert_with_key(key);
        placements.partitions.push(Placement { values, location, descriptor });
    }
    placements.descriptors.extend(keys.into_iter().map(|(storage, key)| (key, storage)));
    placements
}

/// What the metastore's grammar can say of a filter, which may be less than all of it.
fn terms(key: &FieldSchema, filter: &KeyFilter) -> Vec<String> {
    // The grammar has no escapes that all releases read alike.
    let quoted = |text: &String| (!text.is_empty() && !text.contains(['"', '\\', '\n'])).then(|| format!("\"{text}\""));
    let any_of =
        |terms: Vec<String>| (1..=MOST_LISTED).contains(&terms.len()).then(|| format!("({})", terms.join(" or ")));
    let is_text = |text| Some(format!("{} = {}", key.name, quoted(text)?));
    // Hive 4 answers `=` from the partitions' names, and so misses `p=01`.
    let is_number = |number| format!("({0} >= {number} and {0} <= {number})", key.name);
    match filter {
        _ if !key.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => Vec::new(),
        KeyFilter::Texts(texts) => Vec::from_iter(texts.iter().map(is_text).collect::<Option<_>>().and_then(any_of)),
        KeyFilter::Integers(numbers) => Vec::from_iter(any_of(numbers.iter().map(is_number).collect())),
        KeyFilter::Between { low, high } => {
            // The server's database orders letters by its own collation.
            let bound = |(operator, bound): (_, &String)| {
                let bound = quoted(bound).filter(|_| bound.chars().all(|c| c.is_ascii_digit() || c == '-'))?;
                Some(format!("{} {operator} {bound}", key.name))
            };
            [(">=", low), ("<=", high)].into_iter().filter_map(bound).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use skep_types::HiveType;

    use super::*;

    #[test]
    fn only_what_every_server_reads_alike_is_sent() {
        let sent = |filter| terms(&FieldSchema::new("ds", HiveType::String), &filter).join(" and ");
        let between = |low: &str, high: &str| KeyFilter::Between { low: low.into(), high: high.into() };
        assert_eq!(sent(KeyFilter::Texts(vec!["a".into(), "it's".into()])), r#"(ds = "a" or ds = "it's")"#);
        assert_eq!(sent(KeyFilter::Texts(vec!["a".into(), "\" or 1".into()])), "");
        assert_eq!(sent(KeyFilter::Integers(vec![-3])), "((ds >= -3 and ds <= -3))");
        assert_eq!(sent(between("2024-01-01", "")), r#"ds >= "2024-01-01""#);
        assert_eq!(sent(between("a", "2025")), r#"ds <= "2025""#);
    }
}
