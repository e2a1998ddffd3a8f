//! Partitions, keyed by name, and read and written in batches.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use skep_error::{Code, Error, Result};

use super::CatalogTransaction;
use super::layouts::Layouts;
use super::sql::{BATCH, Cells, json, query, query_with_rows};
use crate::key_filter::name_ranges;
use crate::partition_name::partition_values;
use crate::remote::remote;
use crate::{Change, KeyFilter, Partition, Table, TableName, partition_name};

const INSERT: &str = "INSERT INTO partitions SELECT $1, * FROM (VALUES {rows}) AS new";
const UPDATE: &str = "UPDATE partitions SET location = new.column2, descriptor = new.column3, parameters = new.column4,
    create_time = new.column5, last_access_time = new.column6
    FROM (VALUES {rows}) AS new WHERE table_id = $1 AND name = new.column1";
/// One long cell crosses the driver ten times as fast as a row for each name. No name holds a line break.
const NAMES_IN_RANGES: &str = "SELECT coalesce(string_agg(name, '\n'), '') AS name
    FROM (VALUES {rows}) AS ranges CROSS JOIN partitions
    WHERE table_id = $1 AND name >= ranges.column1 AND name < ranges.column2";

/// The net effect of a run of changes on one partition.
struct Outcome<'a> {
    stored: bool,
    /// Whether the partition is there after the changes so far.
    present: bool,
    /// `None` if no change has given it a new state.
    new: Option<&'a Partition>,
}

impl CatalogTransaction {
    pub async fn partitions(&mut self, table: &Table) -> Result<Vec<Partition>> {
        remote!(self.partitions(table));
        let layouts = self.layouts(table.id).await?;
        let select = query("SELECT * FROM partitions WHERE table_id = $1 ORDER BY name").bind(table.id);
        self.fetch(select).await?.iter().map(|row| read_partition(row, &layouts)).collect()
    }

    pub async fn partition_values(&mut self, table: &Table) -> Result<Vec<Vec<String>>> {
        self.candidate_partitions(table, &[]).await
    }

    pub(super) async fn candidate_partitions(
        &mut self,
        table: &Table,
        filters: &[KeyFilter],
    ) -> Result<Vec<Vec<String>>> {
        remote!(self.candidate_partitions(table, filters));
        let lists = self.in_ranges(NAMES_IN_RANGES, table, &name_ranges(&table.partition_keys, filters)).await?;
        let mut names: Vec<_> = lists.iter().flat_map(|list| list.lines()).collect();
        names.sort_unstable();
        names.dedup();
        Ok(names.into_iter().map(partition_values).collect())
    }

    /// Runs a query on a table and ranges of partition names, however many, and gives its column `name`.
    pub(super) async fn in_ranges(
        &mut self,
        sql: &'static str,
        table: &Table,
        ranges: &[Range<String>],
    ) -> Result<Vec<String>> {
        let mut lists = Vec::new();
        for batch in ranges.chunks(BATCH) {
            let select = query_with_rows(sql, 1, batch.len(), 2).bind(table.id);
            let select = batch.iter().fold(select, |select, range| select.bind(&*range.start).bind(&*range.end));
            lists.extend(self.fetch_names(select).await?);
        }
        Ok(lists)
    }

    pub async fn partitions_by_values(&mut self, table: &Table, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        remote!(self.partitions_by_values(table, values));
        let names = values.iter().map(|values| name_in(table, values)).collect::<Result<BTreeSet<_>>>()?;
        let layouts = self.layouts(table.id).await?;
        let select = "SELECT * FROM partitions WHERE table_id = $1 AND name IN ({rows}) ORDER BY name";
        let rows = self.for_names(select, table, &Vec::from_iter(&names)).await?;
        rows.iter().map(|row| read_partition(row, &layouts)).collect()
    }

    /// Applies the leading run of changes to the partitions of one table, and returns its length.
    pub(super) async fn change_partitions(&mut self, name: &TableName, changes: &[Change]) -> Result<usize> {
        let (table, mut layouts) = self.existing_table(name).await?;
        let name_of = |values: &[String]| name_in(&table, values);
        // Each change as the name that it takes away and the partition that it puts in place.
        let mut run = Vec::new();
        for change in changes.iter().take_while(|change| change.table() == Some(name)) {
            let (old, new) = match change {
                Change::AddPartition { partition, .. } => (None, Some(partition)),
                Change::AlterPartition { values, partition, .. } => (Some(name_of(values)?), Some(partition)),
                Change::DropPartition { values, .. } => (Some(name_of(values)?), None),
                _ => break,
            };
            run.push((old, new.map(|new| name_of(&new.values)).transpose()?.zip(new)));
        }

        let names = run.iter().flat_map(|(old, new)| old.iter().chain(new.iter().map(|(name, _)| name)));
        let names = Vec::from_iter(BTreeSet::from_iter(names));
        let select = "SELECT name FROM partitions WHERE table_id = $1 AND name IN ({rows})";
        let stored = self.for_names(select, &table, &names).await?;
        let stored = stored.iter().map(|row| row.get("name")).collect::<Result<BTreeSet<&str>>>()?;
        let mut outcomes = BTreeMap::new();
        for (old, new) in &run {
            if let Some(old) = old {
                let outcome = outcomes.entry(old).or_insert_with(|| Outcome::new(stored.contains(old.as_str())));
                if !std::mem::replace(&mut outcome.present, false) {
                    return Err(Error::coded(Code::PartitionNotFound, format!("{old} of {name}")));
                }
            }
            if let Some((new, partition)) = new {
                let outcome = outcomes.entry(new).or_insert_with(|| Outcome::new(stored.contains(new.as_str())));
                if std::mem::replace(&mut outcome.present, true) {
                    return Err(Error::execution(format!("Partition already exists: {new} of {name}")));
                }
                outcome.new = Some(partition);
            }
        }

        self.notify_partitions(&table, &changes[..run.len()]).await?;
        self.move_statistics(&table, run.iter().map(|(old, new)| (old, new.as_ref().map(|new| &new.0))).collect())
            .await?;
        self.store_outcomes(&table, &mut layouts, &outcomes).await?;
        self.save_layouts(layouts).await?;
        Ok(run.len())
    }

    /// Makes column statistics follow their partitions, given each change's name before and after.
    async fn move_statistics(&mut self, table: &Table, names: Vec<(&Option<String>, Option<&String>)>) -> Result<()> {
        let any = query("SELECT table_id FROM column_statistics WHERE table_id = $1 LIMIT 1").bind(table.id);
        if self.fetch(any).await?.is_empty() {
            return Ok(());
        }
        for (old, new) in names {
            let sql = match (old, new) {
                (Some(_), None) => "DELETE FROM column_statistics WHERE table_id = $1 AND partition_name = $2",
                (Some(old), Some(new)) if old != new => {
                    "UPDATE column_statistics SET partition_name = $3 WHERE table_id = $1 AND partition_name = $2"
                }
                _ => continue,
            };
            let names = old.iter().chain(new);
            let statement = names.fold(query(sql).bind(table.id), |statement, name| statement.bind(name.as_str()));
            self.execute(statement).await?;
        }
        Ok(())
    }

    async fn store_outcomes(
        &mut self,
        table: &Table,
        layouts: &mut Layouts,
        outcomes: &BTreeMap<&String, Outcome<'_>>,
    ) -> Result<()> {
        let (mut added, mut altered, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
        for (&name, outcome) in outcomes {
            match outcome.new.filter(|_| outcome.present) {
                Some(partition) if outcome.stored => altered.push((name, partition)),
                Some(partition) => added.push((name, partition)),
                None => dropped.push(name),
            }
        }
        self.for_names("DELETE FROM partitions WHERE table_id = $1 AND name IN ({rows})", table, &dropped).await?;
        self.record_dropped(table, &dropped).await?;
        self.write_partitions(UPDATE, layouts, &altered).await?;
        self.write_partitions(INSERT, layouts, &added).await
    }

    async fn write_partitions(
        &mut self,
        sql: &'static str,
        layouts: &mut Layouts,
        partitions: &[(&String, &Partition)],
    ) -> Result<()> {
        for batch in partitions.chunks(BATCH) {
            let mut write = query_with_rows(sql, 1, batch.len(), 6).bind(layouts.table_id);
            for (name, partition) in batch {
                write = write
                    .bind(name.as_str())
                    .bind(partition.storage.location.as_deref())
                    .bind(layouts.number_descriptor(&partition.storage))
                    .bind(json(&partition.parameters)?)
                    .bind(partition.create_time)
                    .bind(partition.last_access_time);
            }
            self.execute(write).await?;
        }
        Ok(())
    }

    /// Runs a statement on a table and a list of partition names, however long.
    pub(super) async fn for_names(
        &mut self,
        sql: &'static str,
        table: &Table,
        names: &[&String],
    ) -> Result<Vec<Cells>> {
        let mut rows = Vec::new();
        for batch in names.chunks(4 * BATCH) {
            let statement = query_with_rows(sql, 1, batch.len(), 1).bind(table.id);
            let statement = batch.iter().fold(statement, |statement, name| statement.bind(name.as_str()));
            rows.extend(self.fetch(statement).await?);
        }
        Ok(rows)
    }
}

impl Outcome<'_> {
    fn new(stored: bool) -> Self {
        Self { stored, present: stored, new: None }
    }
}

/// The name of the partition of `table` that has `values`, which must be one for each key.
pub(crate) fn name_in(table: &Table, values: &[String]) -> Result<String> {
    if values.is_empty() || values.len() != table.partition_keys.len() {
        let (name, keys) = (&table.name, table.partition_keys.len());
        return Err(Error::semantic(format!("{name} has {keys} partition columns, and the values are {values:?}")));
    }
    Ok(partition_name(&table.partition_keys, values))
}

fn read_partition(row: &Cells, layouts: &Layouts) -> Result<Partition> {
    Ok(Partition {
        values: partition_values(row.get("name")?),
        storage: layouts.storage_of(row)?,
        parameters: row.json("parameters")?,
        create_time: row.get("create_time")?,
        last_access_time: row.get("last_access_time")?,
    })
}
