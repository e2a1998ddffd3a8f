//! The notification log. A transaction gathers its events, and gives them their ids as it commits.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use skep_error::Result;

use super::sql::{BATCH, Query, failed, json, query, query_with_rows};
use super::transactions::now;
use super::{CatalogTransaction, Metastore};
use crate::notification::{Action, LoggedPartition};
use crate::{Change, Insertion, LogExtent, Notification, Partition, StorageDescriptor, Subject, Table, TableName};

/// The most partitions in one event, and the most events in one row.
const RUN: usize = 256;

const EXTENT: &str = "SELECT last_id, published,
    coalesce((SELECT first_id FROM notifications ORDER BY last_id LIMIT 1), last_id + 1) AS first_id
    FROM notification_log";
/// Only from the start of the log, so that it has no holes whatever the clocks do.
const PRUNE: &str = "DELETE FROM notifications WHERE last_id <
    (SELECT last_id FROM notifications WHERE event_time >= $1 OR last_id > $2 ORDER BY last_id LIMIT 1)";

/// A row of the log that has no ids yet.
pub(super) struct Unlogged {
    table: Option<TableName>,
    subject: Arc<str>,
    layouts: Arc<str>,
    actions: String,
    count: i64,
    truncates: bool,
}

impl Metastore {
    /// This store, with no log kept of what is changed through it.
    pub fn without_notifications(self) -> Self {
        Self { notifies: false, ..self }
    }

    pub async fn log_extent(&self) -> Result<LogExtent> {
        self.read().await?.log_extent().await
    }

    /// Up to `limit` events after the id `after`, or from the first if that has been pruned.
    pub async fn notifications(&self, after: i64, limit: u16) -> Result<(Vec<Notification>, LogExtent)> {
        let mut catalog = self.read().await?;
        let (extent, mut events) = (catalog.log_extent().await?, Vec::new());
        if after >= extent.last {
            return Ok((events, extent));
        }
        let start = extent.first.max(after + 1);
        let wanted = start..start + i64::from(limit);
        let sql = "SELECT * FROM notifications WHERE last_id >= $1 AND last_id < $3 AND first_id < $2 ORDER BY last_id";
        for row in catalog.fetch(query(sql).bind(wanted.start).bind(wanted.end).bind(wanted.end + RUN as i64)).await? {
            let subject = Arc::new(row.json::<Subject>("subject")?);
            let layouts: Arc<[_]> = row.json("layouts")?;
            let (time, truncates) = (row.get("event_time")?, row.flag("truncates")?);
            let numbered = (row.get::<i64>("first_id")?..).zip(row.json::<Vec<Action>>("actions")?);
            let event = |(id, action)| Notification {
                id,
                time,
                subject: subject.clone(),
                action,
                layouts: layouts.clone(),
                truncates,
            };
            events.extend(numbered.filter(|(id, _)| wanted.contains(id)).map(event));
        }
        Ok((events, extent))
    }

    /// Logs the writes of a client that has put the files in place itself, and gives the events' ids.
    pub async fn log_insertions(&self, table: &TableName, insertions: &[Insertion]) -> Result<RangeInclusive<i64>> {
        let mut catalog = self.begin().await?;
        catalog.notify_inserts(table, insertions).await?;
        catalog.write_notifications().await?;
        let last = catalog.log_extent().await?.last;
        catalog.commit().await?;
        Ok(last - insertions.len() as i64 + 1..=last)
    }

    /// Says how long events are kept, to every process that uses the store.
    pub async fn keep_notifications_for(&self, time_to_live: Duration) -> Result<()> {
        let seconds = time_to_live.as_secs() as i64;
        let other = query("SELECT last_id FROM notification_log WHERE time_to_live <> $1").bind(seconds);
        if self.read().await?.fetch(other).await?.is_empty() {
            return Ok(());
        }
        self.update_log(query("UPDATE notification_log SET time_to_live = $1").bind(seconds)).await
    }

    /// From now on, keeps each event until it is published. Changes nothing if that is so already.
    pub async fn start_publishing(&self) -> Result<()> {
        self.update_log(query("UPDATE notification_log SET published = last_id WHERE published IS NULL")).await
    }

    pub async fn mark_published(&self, id: i64) -> Result<()> {
        self.update_log(query("UPDATE notification_log SET published = $1 WHERE published < $1").bind(id)).await
    }

    pub async fn stop_publishing(&self) -> Result<()> {
        self.update_log(query("UPDATE notification_log SET published = NULL")).await
    }

    async fn update_log(&self, update: Query<'_>) -> Result<()> {
        let mut catalog = self.begin().await?;
        catalog.execute(update).await?;
        catalog.commit().await
    }
}

impl CatalogTransaction {
    async fn log_extent(&mut self) -> Result<LogExtent> {
        let row = self.fetch(query(EXTENT)).await?.pop().ok_or_else(|| failed("it has no notification log"))?;
        Ok(LogExtent { first: row.get("first_id")?, last: row.get("last_id")?, published: row.get("published")? })
    }

    /// The object of a change as the store has it now, if the change is logged with it.
    pub(super) async fn subject_before(&mut self, change: &Change) -> Result<Option<Subject>> {
        if self.unlogged.is_none() {
            return Ok(None);
        }
        Ok(match change {
            Change::AlterDatabase(database) => self.database(&database.name).await?.as_ref().map(Subject::from),
            Change::DropDatabase(name) => self.database(name).await?.as_ref().map(Subject::from),
            Change::AlterTable { name, .. } | Change::DropTable(name) => {
                self.table(name).await?.as_ref().map(Subject::from)
            }
            _ => None,
        })
    }

    /// Logs a change that has been applied, unless it is one to partitions.
    pub(super) async fn notify(&mut self, change: &Change, before: Option<Subject>) -> Result<()> {
        let Some(unlogged) = &mut self.unlogged else { return Ok(()) };
        let (subject, action) = match (change, before) {
            (Change::CreateDatabase(database), _) => (database.into(), Action::Create),
            (Change::AlterDatabase(database), Some(before)) => (database.into(), Action::Alter { before }),
            (Change::CreateFunction(function), _) => (function.into(), Action::Create),
            (Change::DropFunction(function), _) => (function.into(), Action::Drop),
            (Change::DropDatabase(_) | Change::DropTable(_), Some(before)) => (before, Action::Drop),
            (Change::CreateTable(table) | Change::AlterTable { table, .. }, before) => {
                // The store decides a table's id and kind.
                let stored = self.existing_table(&table.name).await?.0;
                (Subject::Table(stored.into()), before.map_or(Action::Create, |before| Action::Alter { before }))
            }
            (Change::Inserted { table, insertions }, _) => return self.notify_inserts(table, insertions).await,
            (Change::Truncated(table), _) => {
                unlogged.iter_mut().for_each(|row| row.truncates |= row.table.as_ref() == Some(table));
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.add_events(subject, &[], &[action])
    }

    /// Logs a run of changes to partitions that is about to be stored.
    pub(super) async fn notify_partitions(&mut self, table: &Table, changes: &[Change]) -> Result<()> {
        if self.unlogged.is_none() {
            return Ok(());
        }
        let altered = changes.iter().filter_map(|change| match change {
            Change::AlterPartition { values, .. } => Some(values.clone()),
            _ => None,
        });
        let mut layouts = Vec::new();
        // Has the state of each partition that a later change alters.
        let mut known = self.logged_partitions(table, altered.collect(), &mut layouts).await?;
        let alters = changes.iter().any(|change| matches!(change, Change::AlterPartition { .. }));
        let mut actions = Vec::new();
        for change in changes {
            match change {
                Change::AddPartition { partition, .. } => {
                    let added = LoggedPartition::of(partition, &mut layouts);
                    known.extend(alters.then(|| (partition.values.clone(), added.clone())));
                    match actions.last_mut() {
                        Some(Action::AddPartitions(run)) if run.len() < RUN => run.push(added),
                        _ => actions.push(Action::AddPartitions(vec![added])),
                    }
                }
                Change::DropPartition { values, .. } => match actions.last_mut() {
                    Some(Action::DropPartitions(run)) if run.len() < RUN => run.push(values.clone()),
                    _ => actions.push(Action::DropPartitions(vec![values.clone()])),
                },
                Change::AlterPartition { values, partition, .. } => {
                    let after = LoggedPartition::of(partition, &mut layouts);
                    let before = known.remove(values).unwrap_or_else(|| after.clone());
                    known.insert(partition.values.clone(), after.clone());
                    actions.push(Action::AlterPartition { before, after });
                }
                _ => {}
            }
        }
        self.add_events(table.into(), &layouts, &actions)
    }

    async fn notify_inserts(&mut self, name: &TableName, insertions: &[Insertion]) -> Result<()> {
        let table = self.existing_table(name).await?.0;
        let written = insertions.iter().map(|insertion| insertion.values.clone()).filter(|values| !values.is_empty());
        let mut layouts = Vec::new();
        let mut partitions = self.logged_partitions(&table, written.collect(), &mut layouts).await?;
        let action = |Insertion { values, replaces, files }: &Insertion| Action::Insert {
            partition: partitions.remove(values),
            replaces: *replaces,
            files: files.clone(),
        };
        self.add_events(Subject::Table(table.into()), &layouts, &Vec::from_iter(insertions.iter().map(action)))
    }

    async fn logged_partitions(
        &mut self,
        table: &Table,
        values: Vec<Vec<String>>,
        layouts: &mut Vec<StorageDescriptor>,
    ) -> Result<HashMap<Vec<String>, LoggedPartition>> {
        let stored = if values.is_empty() { Vec::new() } else { self.partitions_by_values(table, &values).await? };
        let entry = |partition: &Partition| (partition.values.clone(), LoggedPartition::of(partition, layouts));
        Ok(stored.iter().map(entry).collect())
    }

    fn add_events(&mut self, subject: Subject, layouts: &[StorageDescriptor], actions: &[Action]) -> Result<()> {
        let Some(unlogged) = &mut self.unlogged else { return Ok(()) };
        let table = if let Subject::Table(table) = &subject { Some(table.name.clone()) } else { None };
        let (subject, layouts): (Arc<str>, Arc<str>) = (json(&subject)?.into(), json(&layouts)?.into());
        // An event of many partitions fills a row by itself.
        let is_single = |action: &Action| !matches!(action, Action::AddPartitions(_) | Action::DropPartitions(_));
        for run in actions.chunk_by(|a, b| is_single(a) && is_single(b)).flat_map(|run| run.chunks(RUN)) {
            let (table, subject, layouts) = (table.clone(), subject.clone(), layouts.clone());
            unlogged.push(Unlogged {
                table,
                subject,
                layouts,
                actions: json(&run)?,
                count: run.len() as i64,
                truncates: false,
            });
        }
        Ok(())
    }

    /// Appends the transaction's events to the log, and prunes it.
    pub(super) async fn write_notifications(&mut self) -> Result<()> {
        let Some(rows) = self.unlogged.take().filter(|rows| !rows.is_empty()) else { return Ok(()) };
        let (count, time) = (rows.iter().map(|row| row.count).sum::<i64>(), now() / 1000);
        let take_ids = query("UPDATE notification_log SET last_id = last_id + $1 RETURNING *").bind(count);
        let log = self.fetch(take_ids).await?.pop().ok_or_else(|| failed("it has no notification log"))?;
        let mut id = log.get::<i64>("last_id")? - count;
        for batch in rows.chunks(BATCH) {
            let mut insert = query_with_rows("INSERT INTO notifications VALUES {rows}", 0, batch.len(), 7);
            for row in batch {
                insert = insert.bind(id + row.count).bind(id + 1).bind(time).bind(i64::from(row.truncates));
                insert = insert.bind(&*row.subject).bind(&*row.layouts).bind(&*row.actions);
                id += row.count;
            }
            self.execute(insert).await?;
        }
        let published = log.get::<Option<i64>>("published")?.unwrap_or(i64::MAX);
        self.execute(query(PRUNE).bind(time - log.get::<i64>("time_to_live")?).bind(published)).await.map(drop)
    }
}
