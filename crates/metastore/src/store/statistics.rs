//! Column statistics of tables and partitions.

use std::collections::{BTreeMap, HashSet};

use skep_error::{Code, Error, Result};

use super::partitions::name_in;
use super::sql::{BATCH, Cells, query, query_with_rows};
use super::{CatalogTransaction, Metastore};
use crate::remote::remote;
use crate::{Change, ColumnStatistics, Table, TableName};

const UPSERT: &str = "INSERT INTO column_statistics VALUES {rows} ON CONFLICT (table_id, partition_name, column_name)
    DO UPDATE SET type = excluded.type, num_nulls = excluded.num_nulls, num_distinct = excluded.num_distinct,
    low = excluded.low, high = excluded.high, average_length = excluded.average_length,
    max_length = excluded.max_length, num_trues = excluded.num_trues, num_falses = excluded.num_falses,
    bit_vector = excluded.bit_vector, histogram = excluded.histogram, last_analyzed = excluded.last_analyzed";

impl Metastore {
    /// Of those of the partitions named that have any, by their names.
    pub async fn statistics_in(
        &self,
        table: &Table,
        names: &[String],
    ) -> Result<BTreeMap<String, Vec<ColumnStatistics>>> {
        let sql =
            "SELECT * FROM column_statistics WHERE table_id = $1 AND partition_name IN ({rows}) ORDER BY column_name";
        let (names, mut found) = (HashSet::<&String>::from_iter(names), BTreeMap::<_, Vec<_>>::new());
        for row in self.read().await?.for_names(sql, table, &Vec::from_iter(names)).await? {
            found.entry(row.get("partition_name")?).or_default().push(read_statistics(&row)?);
        }
        Ok(found)
    }
}

impl CatalogTransaction {
    /// Those of one column or of all, in the partition that has `values` or else in the table itself.
    pub async fn drop_column_statistics(
        &mut self,
        table: &Table,
        values: &[String],
        column: Option<&str>,
    ) -> Result<()> {
        let sql = "DELETE FROM column_statistics WHERE table_id = $1 AND partition_name = $2 AND column_name = coalesce($3, column_name)";
        self.execute(query(sql).bind(table.id).bind(owner_name(table, values)?).bind(column)).await.map(drop)
    }

    pub async fn column_statistics(&mut self, table: &Table, values: &[String]) -> Result<Vec<ColumnStatistics>> {
        remote!(self.column_statistics(table, values));
        let sql = "SELECT * FROM column_statistics WHERE table_id = $1 AND partition_name = $2 ORDER BY column_name";
        let select = query(sql).bind(table.id).bind(owner_name(table, values)?);
        self.fetch(select).await?.iter().map(read_statistics).collect()
    }

    pub(super) async fn statistics_of_partitions(
        &mut self,
        table: &Table,
        column: &str,
    ) -> Result<Vec<ColumnStatistics>> {
        remote!(self.statistics_of_partitions(table, column));
        let sql = "SELECT * FROM column_statistics WHERE table_id = $1 AND partition_name <> '' AND column_name = $2";
        self.fetch(query(sql).bind(table.id).bind(column)).await?.iter().map(read_statistics).collect()
    }

    /// Applies the leading run of changes to the statistics of one table, and returns its length.
    pub(super) async fn set_column_statistics(&mut self, name: &TableName, changes: &[Change]) -> Result<usize> {
        let (table, _) = self.existing_table(name).await?;
        let run = changes.iter().map_while(|change| match change {
            Change::SetColumnStatistics { table, values, statistics } if table == name => Some((values, statistics)),
            _ => None,
        });
        let wanted: Vec<_> =
            run.clone().map(|(values, _)| values.clone()).filter(|values| !values.is_empty()).collect();
        let stored = if wanted.is_empty() { Vec::new() } else { self.partitions_by_values(&table, &wanted).await? };
        let stored: HashSet<_> = stored.iter().map(|partition| &partition.values).collect();
        let mut rows = Vec::new();
        for (values, statistics) in run.clone() {
            let owner = owner_name(&table, values)?;
            if !values.is_empty() && !stored.contains(values) {
                return Err(Error::coded(Code::PartitionNotFound, format!("{owner} of {name}")));
            }
            rows.extend(statistics.iter().map(|column| (owner.clone(), column)));
        }
        for batch in rows.chunks(BATCH / 2) {
            let upsert = batch.iter().fold(query_with_rows(UPSERT, 0, batch.len(), 15), |upsert, (owner, column)| {
                upsert
                    .bind(table.id)
                    .bind(owner.as_str())
                    .bind(column.column.as_str())
                    .bind(column.ty.to_string())
                    .bind(column.nulls)
                    .bind(column.distinct)
                    .bind(column.low.as_deref())
                    .bind(column.high.as_deref())
                    .bind(column.average_length)
                    .bind(column.max_length)
                    .bind(column.trues)
                    .bind(column.falses)
                    .bind(column.bit_vector.as_deref())
                    .bind(column.histogram.as_deref())
                    .bind(column.last_analyzed)
            });
            self.execute(upsert).await?;
        }
        Ok(run.count())
    }

    /// Forgets what is known of a column of the table itself. Partitions have columns of their own.
    pub(super) async fn drop_statistics_of_column(&mut self, table_id: i64, column: &str) -> Result<()> {
        let sql = "DELETE FROM column_statistics WHERE table_id = $1 AND partition_name = '' AND column_name = $2";
        self.execute(query(sql).bind(table_id).bind(column)).await.map(drop)
    }
}

fn owner_name(table: &Table, values: &[String]) -> Result<String> {
    if values.is_empty() { Ok(String::new()) } else { name_in(table, values) }
}

fn read_statistics(row: &Cells) -> Result<ColumnStatistics> {
    Ok(ColumnStatistics {
        column: row.get("column_name")?,
        ty: row.hive_type("type")?,
        nulls: row.get("num_nulls")?,
        distinct: row.get("num_distinct")?,
        low: row.get("low")?,
        high: row.get("high")?,
        average_length: row.get("average_length")?,
        max_length: row.get("max_length")?,
        trues: row.get("num_trues")?,
        falses: row.get("num_falses")?,
        bit_vector: row.get("bit_vector")?,
        histogram: row.get("histogram")?,
        last_analyzed: row.get("last_analyzed")?,
    })
}
