//! Column statistics. Hive keeps each engine's apart, and here all engines share them.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use skep_metastore::{Change, ColumnStatistics, Parameters, Privilege, Table, partition_name, wire};
use skep_thrift::Message;
use skep_thrift::metastore::{
    self as thrift, AggregateStatistics, CATALOG, ColumnStatisticsObject, ENGINE, Fault, PartitionStatisticsRequest,
    StatisticsSubject, Wrapped,
};
use skep_warehouse::{Measurement, accurate_columns, add_column_statistics};

use super::names::{Named, named, values_in};
use super::partitions::no_partition;
use super::{Failure, Handler, Result, Routed, now_in_seconds};

/// What `ANALYZE TABLE` needs.
const ANALYZE: &[Privilege] = &[Privilege::Select, Privilege::Insert];

impl Handler {
    pub(super) async fn statistics(&self, call: &Message<'_>) -> Routed {
        routes! { call;
            GetTableColumnStatistics(database, table, column) => self.of_column((None, &database, &table), None, column).await?,
            GetPartitionColumnStatistics(database, table, name, column) => {
                self.of_column((None, &database, &table), Some(name), column).await?
            },
            GetTableStatisticsReq(request) => {
                let table = self.readable(named!(request)).await?;
                let found = self.statistics_message(&table, &[], Some(&request.columns), &request.engine).await?;
                Wrapped(found.map(|found| found.columns).unwrap_or_default())
            },
            GetPartitionsStatisticsReq(request) => {
                let found = self.of_partitions(&request).await?.into_iter();
                Wrapped(found.map(|(name, columns)| (name, objects(&columns, &request.engine))).collect())
            },
            GetAggrStatsFor(request) => {
                let found = self.of_partitions(&request).await?;
                let wanted = request.columns.iter().unique().count();
                let partitions_found = found.values().filter(|columns| columns.len() == wanted).count() as i64;
                let by_column = found.into_values().flatten().into_grouping_map_by(|column| column.column.clone());
                let totals = by_column.reduce(|total, _, next| add_column_statistics(total, next)).into_values();
                let totals = totals.sorted_by(|a, b| a.column.cmp(&b.column)).collect_vec();
                AggregateStatistics { columns: objects(&totals, &request.engine), partitions_found }
            },
            UpdateTableColumnStatistics(given) => self.set_statistics(vec![given], false).await?,
            UpdatePartitionColumnStatistics(given) => self.set_statistics(vec![given], false).await?,
            UpdateTableColumnStatisticsReq(request) => Wrapped(self.set_statistics(request.statistics, false).await?),
            UpdatePartitionColumnStatisticsReq(request) => Wrapped(self.set_statistics(request.statistics, false).await?),
            SetAggrStatsFor(request) => self.set_statistics(request.statistics, request.merge == Some(true)).await?,
            DeleteTableColumnStatistics(database, table, column, _) => {
                self.delete_statistics((None, &database, &table), None, column).await?
            },
            DeletePartitionColumnStatistics(database, table, name, column, _) => {
                self.delete_statistics((None, &database, &table), Some(name), column).await?
            },
            // Hive counts changed rows only to decide how to rebuild its own materialized views.
            UpdateTransactionStatistics(_) => (),
        }
    }

    /// Of the columns named, or of all. `None` if none of them has any.
    pub(super) async fn statistics_message(
        &self,
        table: &Table,
        values: &[String],
        columns: Option<&[String]>,
        engine: &Option<String>,
    ) -> Result<Option<thrift::ColumnStatistics>> {
        let mut found = self.catalog().column_statistics(table, values).await?;
        found.retain(|column| is_wanted(table, column, columns));
        let subject = |last_analyzed| StatisticsSubject {
            is_table: values.is_empty(),
            database: table.name.database.clone(),
            table: table.name.name.clone(),
            partition: (!values.is_empty()).then(|| partition_name(&table.partition_keys, values)),
            last_analyzed: Some(last_analyzed),
            catalog: Some(CATALOG.into()),
        };
        Ok(found.iter().map(|column| column.last_analyzed).max().map(|time| thrift::ColumnStatistics {
            subject: subject(time),
            columns: objects(&found, engine),
            is_compliant: None,
            engine: Some(ENGINE.into()),
        }))
    }

    async fn of_column(
        &self,
        named: Named<'_>,
        partition: Option<String>,
        column: String,
    ) -> Result<thrift::ColumnStatistics> {
        let table = self.readable(named).await?;
        let values = values_of(&table, partition)?;
        let found = self.statistics_message(&table, &values, Some(std::slice::from_ref(&column)), &None).await?;
        found.ok_or_else(|| {
            Failure::new(Fault::NoSuchObject, format!("Column {column} of {} has no statistics", table.name))
        })
    }

    /// By the names of those partitions that have any.
    async fn of_partitions(
        &self,
        request: &PartitionStatisticsRequest,
    ) -> Result<BTreeMap<String, Vec<ColumnStatistics>>> {
        let table = self.readable(named!(request)).await?;
        let mut found = self.catalog().statistics_in(&table, &request.partitions).await?;
        found.retain(|_, columns| {
            columns.retain(|column| is_wanted(&table, column, Some(&request.columns)));
            !columns.is_empty()
        });
        Ok(found)
    }

    /// All must be of one table. With `merges` they describe added rows, and count only where the old ones are accurate.
    async fn set_statistics(&self, given: Vec<thrift::ColumnStatistics>, merges: bool) -> Result<bool> {
        let Some(first) = given.first().map(|first| first.subject.clone()) else { return Ok(true) };
        let table = Table::clone(&*self.table_with(named!(first), "ANALYZE_TABLE", ANALYZE).await?);
        let mut measurements = given.into_iter().map(|one| measurement(&table, one)).collect::<Result<Vec<_>>>()?;
        let parameters = self.parameters_of(&table, &measurements).await?;
        for Measurement { partition, columns, .. } in &mut measurements {
            let accurate = accurate_columns(parameters.get(partition).ok_or_else(|| no_partition(partition))?);
            if merges {
                let stored = self.catalog().column_statistics(&table, partition).await?;
                columns.retain(|new| accurate.contains(&new.column));
                for new in columns {
                    if let Some(old) = stored.iter().find(|old| (&old.column, &old.ty) == (&new.column, &new.ty)) {
                        *new = add_column_statistics(old.clone(), new.clone());
                    }
                }
            }
        }
        self.commit(|transaction| {
            if !table.is_transactional() && parameters.keys().all(|values| values.len() == table.partition_keys.len()) {
                return transaction.record_statistics(table, measurements);
            }
            // These are not marked as accurate: a transaction's may describe rows that never commit.
            transaction.expect(table.clone());
            for Measurement { partition: values, columns: statistics, .. } in measurements {
                transaction.change(Change::SetColumnStatistics { table: table.name.clone(), values, statistics });
            }
        })
        .await
        .map(|()| true)
    }

    /// Of each partition that is measured, and under no values of the table if it is.
    async fn parameters_of(
        &self,
        table: &Table,
        measurements: &[Measurement],
    ) -> Result<HashMap<Vec<String>, Parameters>> {
        let (own, values): (Vec<_>, Vec<_>) =
            measurements.iter().map(|one| one.partition.clone()).partition(Vec::is_empty);
        let partitions = self.catalog().partitions_by_values(table, &values).await?;
        let own = own.into_iter().map(|none| (none, table.parameters.clone()));
        Ok(partitions.into_iter().map(|partition| (partition.values, partition.parameters)).chain(own).collect())
    }

    async fn delete_statistics(
        &self,
        named: Named<'_>,
        partition: Option<String>,
        column: Option<String>,
    ) -> Result<bool> {
        let table = Table::clone(&*self.table_with(named, "ANALYZE_TABLE", ANALYZE).await?);
        let (values, column) = (values_of(&table, partition)?, column.map(|column| column.to_lowercase()));
        self.commit(|transaction| transaction.drop_statistics(table, values, column)).await.map(|()| true)
    }
}

fn measurement(table: &Table, given: thrift::ColumnStatistics) -> Result<Measurement> {
    if super::names::table_name(named!(given.subject))? != table.name {
        return Err(Failure::new(Fault::InvalidInput, "The statistics in one call must be of one table"));
    }
    let time = given.subject.last_analyzed.unwrap_or_else(now_in_seconds);
    let mut columns = given
        .columns
        .into_iter()
        .map(|column| wire::read_statistics(column, time))
        .collect::<skep_error::Result<Vec<_>>>()?;
    if let Some(unknown) = columns.iter().find(|column| !is_wanted(table, column, None)) {
        return Err(Failure::new(
            Fault::InvalidInput,
            format!("Column {} doesn't exist in table {}", unknown.column, table.name),
        ));
    }
    columns = columns.into_iter().rev().unique_by(|column| column.column.clone()).collect();
    let partition = values_of(table, given.subject.partition.filter(|_| !given.subject.is_table))?;
    Ok(Measurement { partition, columns, ..Measurement::default() })
}

fn values_of(table: &Table, partition: Option<String>) -> Result<Vec<String>> {
    partition.map_or(Ok(Vec::new()), |name| values_in(table, &name))
}

/// The catalog keeps records of skep's own among the statistics, under names that no column has.
fn is_wanted(table: &Table, column: &ColumnStatistics, names: Option<&[String]>) -> bool {
    table.storage.columns.iter().any(|own| own.name == column.column)
        && names.is_none_or(|names| names.iter().any(|name| name.eq_ignore_ascii_case(&column.column)))
}

/// A client that names no engine is older than Hive 4.
fn objects(columns: &[ColumnStatistics], engine: &Option<String>) -> Vec<ColumnStatisticsObject> {
    let objects = columns.iter().filter_map(wire::write_statistics);
    objects.map(|object| if engine.is_some() { object } else { object.before_hive_4() }).collect()
}
