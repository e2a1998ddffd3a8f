//! As much of the catalog as some views need, less what the user may not see.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use skep_analyzer::Columns;
use skep_config::Settings;
use skep_error::Result;
use skep_metastore::{
    ColumnStatistics, Database, Function, Parameters, Partition, StorageDescriptor, Table, TableName, partition_name,
};
use skep_warehouse::Seal;

use crate::Session;
use crate::access::{self, Visible};

/// What a view is made of, beside the databases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Databases,
    Functions,
    Tables,
    Rights,
    Partitions,
    TableStatistics,
    PartitionStatistics,
}

#[derive(Default)]
pub(super) struct Survey {
    pub databases: Vec<Database>,
    pub functions: Vec<Function>,
    pub tables: Vec<SeenTable>,
    pub rights: Visible,
}

pub(super) struct SeenTable {
    pub id: i64,
    pub table: Table,
    pub statistics: Vec<ColumnStatistics>,
    pub partitions: Vec<SeenPartition>,
}

pub(super) struct SeenPartition {
    pub id: i64,
    pub name: String,
    pub partition: Partition,
    pub statistics: Vec<ColumnStatistics>,
}

/// The id of something that has none in the store. It lasts as long as the name does.
pub(super) fn id_of(name: impl Hash) -> i64 {
    (BuildHasherDefault::<DefaultHasher>::new().hash_one(name) >> 1) as i64
}

impl Survey {
    pub async fn take(extents: Vec<Extent>, session: &Session) -> Result<Self> {
        let metastore = session.warehouse().metastore().alone();
        let mut survey = Self { databases: metastore.read().await?.databases().await?, ..Self::default() };
        survey.databases.iter_mut().for_each(|database| hide_secrets(&mut database.parameters, session.settings()));
        if extents.contains(&Extent::Functions) {
            survey.functions = metastore.functions().await?;
        }
        if extents.iter().all(|extent| matches!(extent, Extent::Databases | Extent::Functions)) {
            return Ok(survey);
        }
        for database in &survey.databases {
            for table in metastore.tables(&database.name).await? {
                // As for DESCRIBE FORMATTED and SHOW PARTITIONS, since statistics and partitions tell values.
                if session.may_select(&table, Columns::All).await? {
                    survey.tables.push(SeenTable::of(table, &extents, session).await?);
                }
            }
        }
        if extents.contains(&Extent::Rights) {
            survey.rights =
                access::visible(Vec::from_iter(survey.tables.iter().map(|seen| &seen.table)), session).await?;
        }
        Ok(survey)
    }

    pub fn table(&self, name: &TableName) -> Option<&SeenTable> {
        self.tables.binary_search_by(|seen| seen.table.name.cmp(name)).ok().map(|at| &self.tables[at])
    }

    pub fn partitions(&self) -> impl Iterator<Item = (&SeenTable, &SeenPartition)> {
        self.tables.iter().flat_map(|table| table.partitions.iter().map(move |partition| (table, partition)))
    }

    /// Each has the id of its table or partition, and so has its SerDe. The other id is that of its columns.
    pub fn descriptors(&self) -> impl Iterator<Item = (i64, i64, &StorageDescriptor)> {
        let of_partitions = self.partitions().map(|(table, SeenPartition { id, partition, .. })| {
            let columns = if partition.storage.columns == table.table.storage.columns { table.id } else { *id };
            (*id, columns, &partition.storage)
        });
        self.tables.iter().map(|seen| (seen.id, seen.id, &seen.table.storage)).chain(of_partitions)
    }
}

impl SeenTable {
    async fn of(mut table: Table, extents: &[Extent], session: &Session) -> Result<Self> {
        let (metastore, settings) = (session.warehouse().metastore(), session.settings());
        // Before its fourth release, Hive's metastore tells no ids.
        let id = if metastore.is_remote() { id_of(&table.name) } else { table.id };
        let (mut statistics, mut partitions) = (Vec::new(), Vec::new());
        let wants = |extent| extents.contains(&extent);
        if wants(Extent::TableStatistics) && !table.is_view() {
            statistics = statistics_of(&table, &[], session).await?;
        }
        if (wants(Extent::Partitions) || wants(Extent::PartitionStatistics)) && table.is_partitioned() {
            for mut partition in metastore.partitions(&table).await? {
                let name = partition_name(&table.partition_keys, &partition.values);
                let statistics = match wants(Extent::PartitionStatistics) {
                    true => statistics_of(&table, &partition.values, session).await?,
                    false => Vec::new(),
                };
                hide_stored_secrets(&mut partition.parameters, &mut partition.storage, settings);
                partitions.push(SeenPartition { id: id_of((id, &name)), name, partition, statistics });
            }
        }
        hide_stored_secrets(&mut table.parameters, &mut table.storage, settings);
        Ok(Self { id, table, statistics, partitions })
    }
}

/// Without the seal, which is stored among them and is no column's.
async fn statistics_of(table: &Table, partition: &[String], session: &Session) -> Result<Vec<ColumnStatistics>> {
    let mut statistics = session.warehouse().metastore().column_statistics(table, partition).await?;
    statistics.retain(|stored| stored.column != Seal::COLUMN);
    Ok(statistics)
}

fn hide_secrets(parameters: &mut Parameters, settings: &Settings) {
    parameters.retain(|key, _| !settings.is_secret(key));
}

fn hide_stored_secrets(parameters: &mut Parameters, storage: &mut StorageDescriptor, settings: &Settings) {
    for parameters in [parameters, &mut storage.parameters, &mut storage.serde.parameters] {
        hide_secrets(parameters, settings);
    }
}
