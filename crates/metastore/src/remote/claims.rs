//! Who has a location in a directory. The server cannot be asked that, and to read all its tables would take minutes.
//!
//! So this looks where a neighbour is likely: at the tables of each database that the statement or the path names, at
//! the partitions that the statement has read, and at the one that the path is named like.

use std::collections::{BTreeMap, BTreeSet};

use skep_error::Result;
use skep_thrift::metastore as thrift;

use super::Draft;
use crate::{Claim, Claimant, DEFAULT_DATABASE, TableName};

/// The tables of a database that have a location, each with that and with its number of partition keys.
pub(super) type Places = BTreeMap<TableName, (String, usize)>;

/// As skep spells it.
pub(super) fn plain(location: &str) -> String {
    location.trim_end_matches('/').replacen("file:///", "file:/", 1)
}

/// What follows `outer` in `inner`, if that is the same place or lies under it.
fn below<'a>(inner: &'a str, outer: &str) -> Option<&'a str> {
    inner.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn location_of(storage: Option<thrift::StorageDescriptor>) -> Option<String> {
    storage?.location.filter(|location| !location.is_empty()).map(|location| plain(&location))
}

impl Draft {
    pub async fn claims_within(&mut self, location: &str) -> Result<Vec<Claim>> {
        let location = plain(location);
        let touched = self.tables.keys().map(|table| &table.database).chain(self.databases.keys());
        let mut near: BTreeSet<_> = touched.cloned().collect();
        let named: Vec<_> =
            location.split('/').filter_map(|part| part.strip_suffix(".db")).map(str::to_lowercase).collect();
        near.extend(named.is_empty().then(|| DEFAULT_DATABASE.to_owned()).into_iter().chain(named));

        let mut claims = Vec::new();
        for database in near {
            claims.extend(self.claims_of_database(&database).await?);
            let around = |(table, (place, keys)): (&TableName, &(String, usize))| {
                let name = below(&location, place)?.strip_prefix('/')?;
                (name.split('/').count() == *keys).then(|| (table.clone(), name.to_owned()))
            };
            let named_like: Vec<_> = self.places.get(&database).into_iter().flatten().filter_map(around).collect();
            for (name, partition) in named_like {
                if let Some(table) = self.table(&name).await? {
                    self.partitions_named(&table, vec![partition]).await?;
                }
            }
        }
        for known in self.tables.values().flatten() {
            let claim =
                |claimant, location: &Option<String>| Some(Claim { claimant, location: plain(location.as_ref()?) });
            let (name, partitions) = (&known.table.name, known.partitions.values().flatten());
            claims.extend(claim(Claimant::Table(name.clone()), &known.table.storage.location));
            let inside = partitions
                .filter(|one| one.storage.location.as_ref().is_some_and(|own| own.contains(last_part(&location))));
            claims.extend(inside.filter_map(|one| claim(Claimant::Partition(name.clone()), &one.storage.location)));
        }
        claims.retain(|claim| below(&claim.location, &location).is_some());
        Ok(claims)
    }

    /// Every database and table, and the partitions that lie outside their tables. It reads the whole catalog.
    pub async fn outermost_claims(&mut self) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for database in self.database_names().await? {
            claims.extend(self.claims_of_database(&database).await?);
            for (table, (root, keys)) in self.places.remove(&database).unwrap_or_default() {
                let names = if keys > 0 { self.remote.partition_names(&table).await? } else { Vec::new() };
                for batch in names.chunks(self.remote.batch) {
                    let partitions: Vec<thrift::Partition> = self.remote.partitions_named(&table, batch).await?;
                    let places = partitions.into_iter().filter_map(|partition| location_of(partition.storage));
                    let outside = places.filter(|place| below(place, &root).is_none());
                    claims.extend(
                        outside.map(|location| Claim { claimant: Claimant::Partition(table.clone()), location }),
                    );
                }
            }
        }
        Ok(claims)
    }

    /// Its own, and those of its tables that this draft has not read or changed.
    async fn claims_of_database(&mut self, name: &str) -> Result<Vec<Claim>> {
        let Some(database) = self.database(name).await? else { return Ok(Vec::new()) };
        if !self.places.contains_key(name) {
            let place = |table: thrift::Table| {
                Some((
                    TableName::new(table.database, table.name),
                    (location_of(table.storage)?, table.partition_keys.len()),
                ))
            };
            let tables = self.remote.tables(name).await?;
            self.places.insert(name.into(), tables.into_iter().filter_map(place).collect());
        }
        let own = database.managed_location.iter().chain([&database.location]);
        let own = own.map(|location| Claim { claimant: Claimant::Database(name.into()), location: plain(location) });
        let tables = self.places[name].iter().filter(|(table, _)| !self.tables.contains_key(*table));
        let tables = tables.map(|(table, (location, _))| Claim {
            claimant: Claimant::Table(table.clone()),
            location: location.clone(),
        });
        Ok(own.chain(tables).collect())
    }
}

/// Whatever is under a location has this in its own, however the two are spelled.
fn last_part(location: &str) -> &str {
    location.rsplit('/').next().unwrap_or_default()
}
