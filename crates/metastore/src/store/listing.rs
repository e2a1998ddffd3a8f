//! The lists that the metastore service is asked for, each in one query or a few however long it is.

use std::collections::BTreeMap;
use std::ops::Range;

use skep_error::Result;
use sqlx::{AnyConnection, Connection, Row};

use super::sql::{Cells, failed, query};
use super::transactions::read_table_name;
use super::{Backend, CatalogTransaction, Metastore};
use crate::key_filter::{name_ranges, only};
use crate::{
    KeyFilter, Parameters, Partition, PrincipalType, StorageDescriptor, Table, TableKind, TableName, partition_values,
};

/// Laid out as in `placements`. JSON holds no bare tab or line break.
const ROWS_IN_RANGES: &str = "SELECT coalesce(string_agg(
        name || '\t' || descriptor || '\t' || create_time || '\t' || last_access_time || '\t' || parameters || '\t'
        || replace(coalesce(location, ''), '\n', '\n\t'), '\n\n'), '') AS name
    FROM (VALUES {rows}) AS ranges CROSS JOIN partitions
    WHERE table_id = $1 AND name >= ranges.column1 AND name < ranges.column2";

/// Some partitions of one table, which share their storage descriptors.
pub struct PartitionList {
    /// In the order of their names.
    pub partitions: Vec<ListedPartition>,
    /// Without locations. Each that a partition names is there.
    pub descriptors: BTreeMap<i64, StorageDescriptor>,
}

pub struct ListedPartition {
    pub values: Vec<String>,
    pub location: Option<String>,
    pub descriptor: i64,
    pub parameters: Parameters,
    pub create_time: i64,
    pub last_access_time: i64,
}

pub struct TableSummary {
    pub name: TableName,
    pub kind: TableKind,
    pub owner: Option<String>,
    pub owner_type: PrincipalType,
    pub parameters: Parameters,
}

impl PartitionList {
    pub fn into_partitions(self) -> Vec<Partition> {
        let whole = |ListedPartition { values, location, descriptor, parameters, create_time, last_access_time }| {
            let storage = StorageDescriptor { location, ..self.descriptors[&descriptor].clone() };
            Partition { values, storage, parameters, create_time, last_access_time }
        };
        self.partitions.into_iter().map(whole).collect()
    }
}

impl Metastore {
    /// Changes whenever a database, table, partition or function does, in any process. It costs one query.
    pub async fn generation(&self) -> Result<i64> {
        let Backend::Sql(pool) = &self.backend else {
            return Err(failed("it is remote, and keeps no count of changes"));
        };
        let last_id = query("SELECT last_id FROM notification_log");
        // A connection to PostgreSQL may break, and is too slow for callers to take turns at.
        let row = if self.is_shared() {
            last_id.fetch_one(pool).await
        } else {
            let mut watcher = self.watcher.lock().await;
            let connection = match &mut *watcher {
                Some(connection) => connection,
                None => watcher.insert(AnyConnection::connect_with(&pool.connect_options()).await.map_err(failed)?),
            };
            last_id.fetch_one(connection).await
        };
        row.and_then(|row| row.try_get(0)).map_err(failed)
    }

    /// In the order of their names.
    pub async fn table_summaries(&self, database: &str) -> Result<Vec<TableSummary>> {
        let sql = "SELECT database_name, name, kind, owner, owner_type, parameters FROM tables WHERE database_name = $1 ORDER BY name";
        let read = |row: &Cells| {
            Ok(TableSummary {
                name: read_table_name(row)?,
                kind: row.choice("kind", &TableKind::ALL, TableKind::as_str)?,
                owner: row.get("owner")?,
                owner_type: row.choice("owner_type", &PrincipalType::ALL, PrincipalType::as_str)?,
                parameters: row.json("parameters")?,
            })
        };
        self.read().await?.fetch(query(sql).bind(database)).await?.iter().map(read).collect()
    }

    /// Those with a foreign key to the table.
    pub async fn tables_referring_to(&self, parent: &TableName) -> Result<Vec<Table>> {
        let sql = "SELECT DISTINCT t.database_name, t.name FROM constraints c JOIN tables t ON t.id = c.table_id
                   JOIN tables p ON p.id = c.parent_id WHERE p.database_name = $1 AND p.name = $2";
        let (mut catalog, mut tables) = (self.read().await?, Vec::new());
        for row in catalog.fetch(query(sql).bind(&*parent.database).bind(&*parent.name)).await? {
            tables.extend(catalog.table(&read_table_name(&row)?).await?);
        }
        Ok(tables)
    }

    /// Of the [`candidate_partitions`](Self::candidate_partitions).
    pub async fn list_candidates(&self, table: &Table, filters: &[KeyFilter]) -> Result<PartitionList> {
        self.read().await?.list_partitions(table, &name_ranges(&table.partition_keys, filters)).await
    }

    /// Of those of the partitions named that exist.
    pub async fn list_named(&self, table: &Table, names: Vec<String>) -> Result<PartitionList> {
        self.read().await?.list_partitions(table, &Vec::from_iter(names.into_iter().map(only))).await
    }
}

impl CatalogTransaction {
    async fn list_partitions(&mut self, table: &Table, ranges: &[Range<String>]) -> Result<PartitionList> {
        let lists = self.in_ranges(ROWS_IN_RANGES, table, ranges).await?;
        let descriptors = self.layouts(table.id).await?.into_descriptors();
        let mut records: Vec<_> = lists.iter().flat_map(|list| list.split_terminator("\n\n")).collect();
        // The tab after a name is less than any character of a longer one.
        records.sort_unstable();
        records.dedup();
        let partition = |record: &str| {
            let mut cells = record.splitn(6, '\t');
            Some(ListedPartition {
                values: partition_values(cells.next()?),
                descriptor: cells.next()?.parse().ok().filter(|number| descriptors.contains_key(number))?,
                create_time: cells.next()?.parse().ok()?,
                last_access_time: cells.next()?.parse().ok()?,
                parameters: serde_json::from_str(cells.next()?).ok()?,
                location: cells
                    .next()
                    .filter(|location| !location.is_empty())
                    .map(|location| location.replace("\n\t", "\n")),
            })
        };
        let partitions = records.into_iter().map(partition).collect::<Option<_>>();
        Ok(PartitionList { partitions: partitions.ok_or_else(|| failed("a partition's row is damaged"))?, descriptors })
    }
}
