//! Column statistics, and the parameter that says which statistics are current.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skep_error::Result;
use skep_thrift::metastore::calls::*;
use skep_thrift::metastore::{
    self as thrift, ColumnStatisticsObject, ENGINE, PartitionStatisticsRequest, SetStatisticsRequest,
    StatisticsSubject, TableStatisticsRequest,
};

use super::connection::{Answer, found};
use super::{Release, Remote, Setback};
use crate::parameter::STATS_ACCURATE;
use crate::{ColumnStatistics, Parameters, Table, TableName, wire};

/// New statistics of some columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Measured {
    pub table: TableName,
    pub partition: Option<String>,
    pub columns: Vec<ColumnStatistics>,
}

impl Remote {
    pub(super) async fn table_statistics(
        &self,
        name: &TableName,
        columns: Vec<String>,
    ) -> Result<Vec<ColumnStatistics>> {
        let (database, table, engine) = (name.database.clone(), name.name.clone(), Some(ENGINE.into()));
        let request = TableStatisticsRequest { database, table, columns, engine, ..Default::default() };
        Ok(read(self.connections.ask::<GetTableStatisticsReq>((request,)).await?.0))
    }

    /// By the partition's name, for those that have any.
    pub(super) async fn partition_statistics(
        &self,
        name: &TableName,
        partitions: &[String],
        columns: &[String],
    ) -> Result<Vec<(String, Vec<ColumnStatistics>)>> {
        let mut all = Vec::new();
        for batch in partitions.chunks(self.batch) {
            let request = PartitionStatisticsRequest {
                database: name.database.clone(),
                table: name.name.clone(),
                columns: columns.into(),
                partitions: batch.into(),
                engine: Some(ENGINE.into()),
                ..PartitionStatisticsRequest::default()
            };
            let answer = self.connections.ask::<GetPartitionsStatisticsReq>((request,)).await?.0;
            all.extend(answer.into_iter().map(|(partition, columns)| (partition, read(columns))));
        }
        Ok(all)
    }

    /// Of all a table's partitions that have any, by name.
    pub(super) async fn statistics_of_all(&self, table: &Table) -> Result<Vec<(String, Vec<ColumnStatistics>)>> {
        let columns: Vec<_> = table.storage.columns.iter().map(|column| column.name.clone()).collect();
        if !table.is_partitioned() || table.is_view() || columns.is_empty() {
            return Ok(Vec::new());
        }
        self.partition_statistics(&table.name, &self.partition_names(&table.name).await?, &columns).await
    }

    /// The server keeps them under the table's name, and follows a rename only where it moves the directory itself.
    /// Hive 2 and 3 could never again drop a partition whose statistics had been left behind.
    pub(super) async fn drop_partition_statistics(&self, table: &Table) -> Answer<()> {
        for (partition, _) in self.statistics_of_all(table).await.map_err(Setback::Unanswered)? {
            let arguments =
                (table.name.database.clone(), table.name.name.clone(), partition, None, Some(ENGINE.into()));
            match found(self.connections.ask::<DeletePartitionColumnStatistics>(arguments).await) {
                // Hive 4 refuses it for these, and does not mind what is left behind.
                Err(Setback::Thrown(_)) if table.is_transactional() => break,
                answer => answer?,
            };
        }
        Ok(())
    }

    /// They must be of one table. The server marks the columns as current.
    pub(super) async fn set_statistics(&self, measured: &[Measured]) -> Answer<()> {
        let statistics = measured.iter().map(|measured| self.write(measured)).collect();
        let request = SetStatisticsRequest { statistics, engine: Some(ENGINE.into()), ..Default::default() };
        self.connections.ask::<SetAggrStatsFor>((request,)).await.map(drop)
    }

    fn write(&self, Measured { table, partition, columns }: &Measured) -> thrift::ColumnStatistics {
        let objects = columns.iter().filter_map(wire::write_statistics).map(|object| match self.release {
            Release::Four => object,
            _ => object.before_hive_4(),
        });
        let subject = StatisticsSubject {
            is_table: partition.is_none(),
            database: table.database.clone(),
            table: table.name.clone(),
            partition: partition.clone(),
            last_analyzed: columns.iter().map(|column| column.last_analyzed).max(),
            catalog: wire::catalog(),
        };
        thrift::ColumnStatistics {
            subject,
            columns: objects.collect(),
            is_compliant: None,
            engine: Some(ENGINE.into()),
        }
    }
}

/// In the order of their names, without those that cannot be understood.
fn read(objects: Vec<ColumnStatisticsObject>) -> Vec<ColumnStatistics> {
    let mut columns: Vec<_> = objects.into_iter().filter_map(|object| wire::read_statistics(object, 0).ok()).collect();
    columns.sort_by(|a, b| a.column.cmp(&b.column));
    columns
}

pub(super) fn is_marked(parameters: &Parameters, column: &str) -> bool {
    let marks = parameters.get(STATS_ACCURATE).and_then(|text| text.parse::<Value>().ok());
    marks.is_some_and(|marks| marks["COLUMN_STATS"][column] == "true")
}

/// Hive answers queries from what is marked as current, so a column is not marked before its figures have arrived.
pub(super) fn unmark(parameters: &mut Parameters, columns: &[String]) {
    let Some(Ok(Value::Object(mut marks))) = parameters.get(STATS_ACCURATE).map(|text| text.parse()) else { return };
    if let Some(Value::Object(marked)) = marks.get_mut("COLUMN_STATS") {
        marked.retain(|name, _| !columns.contains(name));
        if marked.is_empty() {
            marks.remove("COLUMN_STATS");
        }
    }
    match marks.is_empty() {
        true => parameters.remove(STATS_ACCURATE),
        false => parameters.insert(STATS_ACCURATE.into(), Value::Object(marks).to_string()),
    };
}
