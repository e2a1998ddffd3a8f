//! The remote catalog as one statement sees it: what it has read, with its own changes on top.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use skep_error::{Code, Error, Result};

use super::changes::Pending;
use super::claims::Places;
use super::{Remote, objects, partitions};
use crate::partition_name::partition_values;
use crate::store::name_in;
use crate::{ColumnStatistics, Database, Function, KeyFilter, Partition, Table, TableName, WriteIds, partition_name};

pub(crate) struct Draft {
    pub(super) remote: Arc<Remote>,
    /// `None` for one that is known to be absent, here and below.
    pub(super) databases: BTreeMap<String, Option<Database>>,
    pub(super) tables: BTreeMap<TableName, Option<Known>>,
    /// By database.
    pub(super) places: BTreeMap<String, Places>,
    pub(super) pending: Pending,
}

pub(super) struct Known {
    pub table: Table,
    /// Its name on the server, unless it is yet to be created.
    pub stored_as: Option<TableName>,
    /// By name, those that have been read or changed.
    pub partitions: BTreeMap<String, Option<Partition>>,
}

impl Draft {
    pub fn new(remote: Arc<Remote>) -> Self {
        let (databases, tables, places, pending) = Default::default();
        Self { remote, databases, tables, places, pending }
    }

    pub async fn database(&mut self, name: &str) -> Result<Option<Database>> {
        let name = name.to_lowercase();
        if !self.databases.contains_key(&name) {
            self.databases.insert(name.clone(), self.remote.database(&name).await?);
        }
        Ok(self.databases[&name].clone())
    }

    pub async fn database_names(&mut self) -> Result<Vec<String>> {
        self.remote.database_names().await
    }

    pub async fn databases(&mut self) -> Result<Vec<Database>> {
        let mut databases = Vec::new();
        for name in self.database_names().await? {
            databases.extend(self.database(&name).await?);
        }
        Ok(databases)
    }

    pub async fn functions(&mut self) -> Result<Vec<Function>> {
        self.remote.functions().await
    }

    pub async fn table(&mut self, name: &TableName) -> Result<Option<Table>> {
        if !self.tables.contains_key(name) {
            self.tables.insert(name.clone(), self.remote.table(name).await?.map(Known::stored));
        }
        Ok(self.tables[name].as_ref().map(|known| known.table.clone()))
    }

    pub(super) async fn existing(&mut self, name: &TableName) -> Result<&mut Known> {
        self.table(name).await?;
        self.tables.get_mut(name).and_then(Option::as_mut).ok_or_else(|| Error::coded(Code::TableNotFound, name))
    }

    pub async fn table_names(&mut self, database: &str) -> Result<Vec<String>> {
        let mut names = self.remote.table_names(database).await?;
        names.retain(|name| !matches!(self.tables.get(&TableName::new(database, name)), Some(None)));
        Ok(names)
    }

    /// Without their constraints, which take calls for each table, and without those whose types are unknown.
    pub async fn tables(&mut self, database: &str) -> Result<Vec<Table>> {
        let stored = self.remote.tables(database).await?;
        let mut tables: Vec<_> = stored.into_iter().filter_map(|table| objects::read_table(table).ok()).collect();
        tables.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tables)
    }

    /// The caller may have the table under the name that it had before this draft renamed it.
    fn known(&mut self, name: &TableName) -> Option<&mut Known> {
        let is_it = |known: &&mut Known| known.table.name == *name || known.stored_as.as_ref() == Some(name);
        self.tables.values_mut().flatten().find(is_it)
    }

    pub(super) fn stored_as(&mut self, name: &TableName) -> Option<TableName> {
        self.known(name).map_or_else(|| Some(name.clone()), |known| known.stored_as.clone())
    }

    async fn partition_names(&mut self, table: &Table) -> Result<Vec<String>> {
        let mut names = match self.stored_as(&table.name).filter(|_| table.is_partitioned()) {
            Some(stored) => BTreeSet::from_iter(self.remote.partition_names(&stored).await?),
            None => BTreeSet::new(),
        };
        for (name, partition) in self.known(&table.name).iter().flat_map(|known| &known.partitions) {
            if partition.is_some() {
                names.insert(name.clone())
            } else {
                names.remove(name)
            };
        }
        Ok(names.into_iter().collect())
    }

    pub async fn candidate_partitions(&mut self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<Vec<String>>> {
        if !filters.is_empty() && self.known(&table.name).is_none() {
            return self.remote.candidates(table, filters).await;
        }
        Ok(self.partition_names(table).await?.iter().map(|name| partition_values(name)).collect())
    }

    pub async fn partitions(&mut self, table: &Table) -> Result<Vec<Partition>> {
        let names = self.partition_names(table).await?;
        self.partitions_named(table, names).await
    }

    pub async fn partitions_by_values(&mut self, table: &Table, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        let names = values.iter().map(|values| name_in(table, values)).collect::<Result<_>>()?;
        self.partitions_named(table, names).await
    }

    /// In the order of their names.
    pub(super) async fn partitions_named(&mut self, table: &Table, names: Vec<String>) -> Result<Vec<Partition>> {
        let mut unknown = names.clone();
        if let Some(known) = self.known(&table.name) {
            unknown.retain(|name| !known.partitions.contains_key(name));
        }
        let mut fetched: BTreeMap<_, _> = unknown.iter().map(|name| (name.clone(), None)).collect();
        if let Some(stored) = self.stored_as(&table.name) {
            for partition in partitions::read(self.remote.partitions_named(&stored, &unknown).await?)? {
                // A server whose database ignores case gives more than was asked for.
                let name = partition_name(&table.partition_keys, &partition.values);
                fetched.entry(name).and_modify(|place| *place = Some(partition));
            }
        }
        let Some(known) = self.known(&table.name) else { return Ok(fetched.into_values().flatten().collect()) };
        known.partitions.append(&mut fetched);
        Ok(BTreeSet::from_iter(names).iter().filter_map(|name| known.partitions[name].clone()).collect())
    }

    pub async fn column_statistics(&mut self, table: &Table, values: &[String]) -> Result<Vec<ColumnStatistics>> {
        let columns: Vec<_> = table.storage.columns.iter().map(|column| column.name.clone()).collect();
        let Some(stored) = self.stored_as(&table.name).filter(|_| !columns.is_empty()) else { return Ok(Vec::new()) };
        if values.is_empty() {
            return self.remote.table_statistics(&stored, columns).await;
        }
        let mut found = self.remote.partition_statistics(&stored, &[name_in(table, values)?], &columns).await?;
        Ok(found.pop().unwrap_or_default().1)
    }

    pub async fn statistics_of_partitions(&mut self, table: &Table, column: &str) -> Result<Vec<ColumnStatistics>> {
        if table.storage.columns.iter().all(|known| known.name != column) {
            return Ok(Vec::new());
        }
        let names = self.partition_names(table).await?;
        let found = self.remote.partition_statistics(&table.name, &names, &[column.into()]).await?;
        Ok(found.into_iter().flat_map(|(_, columns)| columns).collect())
    }

    pub async fn write_ids(&mut self, table: &Table) -> Result<WriteIds> {
        self.remote.write_ids(&table.name, self.remote.moment().await?).await
    }
}

impl Known {
    pub fn stored(table: Table) -> Self {
        Self { stored_as: Some(table.name.clone()), table, partitions: BTreeMap::new() }
    }
}
