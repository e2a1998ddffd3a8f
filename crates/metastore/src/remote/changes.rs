//! Takes changes into a [`Draft`]: checks what can be checked before any call, and notes the edits that will make them.

use std::collections::BTreeMap;

use skep_error::{Code, Error, Result};

use super::draft::Known;
use super::script::{Edit, Identity, Put, Script};
use super::statistics::{Measured, is_marked};
use super::{Draft, Release};
use crate::store::{is_same_constraint, name_in};
use crate::{Change, ColumnStatistics, Constraint, DEFAULT_DATABASE, Partition, Table, TableEvent, TableName, wire};

/// The edits so far. Those of partitions and statistics are gathered, so that they can be made in batches.
#[derive(Default)]
pub(super) struct Pending {
    script: Script,
    /// Whether changes now describe files that the commit brings, and so must wait for them.
    follows_files: bool,
    /// By the partition's name.
    puts: BTreeMap<TableName, (Identity, BTreeMap<String, Put>)>,
    drops: BTreeMap<TableName, (Identity, Vec<Partition>)>,
    /// The open transaction that the commit is part of.
    transaction: Option<i64>,
}

impl Pending {
    fn stage(&mut self) -> &mut Vec<Edit> {
        if self.follows_files { &mut self.script.after } else { &mut self.script.before }
    }

    /// A partition that moves is put in its new place before it is dropped from the old.
    fn flush_partitions(&mut self, batch: usize) {
        let (puts, drops) = (std::mem::take(&mut self.puts), std::mem::take(&mut self.drops));
        self.script.must_finish |= !puts.is_empty() && !drops.is_empty();
        for (table, puts) in puts.into_values() {
            // Hive's cleaner looks only in partitions. Files elsewhere would count once it had forgotten their abort.
            let is_announced = |edit: &Edit| matches!(edit, Edit::Announce { table: written, .. } if *written == table);
            let adds_first = self.script.before.iter().any(is_announced);
            let (first, rest): (Vec<_>, Vec<_>) = puts.into_values().partition(|put| adds_first && put.old.is_none());
            let edit = |puts: &[Put]| Edit::PutPartitions { table: table.clone(), puts: puts.into() };
            self.script.before.extend(first.chunks(batch).map(edit));
            self.stage().extend(rest.chunks(batch).map(edit));
        }
        for (table, partitions) in drops.into_values() {
            for partitions in partitions.chunks(batch) {
                let partitions = partitions.iter().map(|one| (one.values.clone(), one.create_time)).collect();
                self.stage().push(Edit::DropPartitions { table: table.clone(), partitions });
            }
        }
    }
}

impl Draft {
    pub fn follow_files(&mut self) {
        self.pending.flush_partitions(self.remote.batch);
        self.pending.follows_files = true;
    }

    pub fn take_script(&mut self) -> Script {
        self.follow_files();
        let script = std::mem::take(&mut self.pending).script;
        self.remote.writers().extend(script.transaction.map(|transaction| (transaction, false)));
        script
    }

    /// For changes that have no files to keep in step with.
    pub async fn commit(&mut self) -> Result<()> {
        let script = self.take_script();
        script.run_before(&self.remote, false).await.map_err(|(setback, _)| setback)?;
        Ok(script.run_after(&self.remote, false).await?)
    }

    /// If it is, what this draft writes to transactional tables belongs to it.
    pub async fn is_open(&mut self, transaction: i64) -> Result<bool> {
        self.pending.transaction = Some(transaction);
        self.remote.heartbeat(transaction).await
    }

    pub async fn late_write_id(&mut self, table: &Table) -> Result<i64> {
        self.remote.allocate_write_id(self.transaction()?, &table.name).await
    }

    fn transaction(&self) -> Result<i64> {
        let unsupported = || Error::unsupported("With a remote metastore, this write to a transactional table");
        self.pending.transaction.ok_or_else(unsupported)
    }

    pub async fn apply(&mut self, changes: &[Change]) -> Result<()> {
        self.read_partitions_of(changes).await?;
        for change in changes {
            let edit = match change {
                Change::CreateDatabase(database) => {
                    if self.database(&database.name).await?.is_some() {
                        return Err(Error::execution(format!("Database {} already exists", database.name)));
                    }
                    self.databases.insert(database.name.clone(), Some(database.clone()));
                    Edit::CreateDatabase(database.clone())
                }
                Change::AlterDatabase(new) => {
                    let old = self.existing_database(&new.name).await?;
                    self.databases.insert(new.name.clone(), Some(new.clone()));
                    Edit::AlterDatabase(Box::new([old, new.clone()]))
                }
                Change::DropDatabase(name) => self.drop_database(name).await?,
                Change::CreateFunction(function) => Edit::CreateFunction(function.clone()),
                Change::DropFunction(function) => Edit::DropFunction(function.clone()),
                Change::CreateTable(table) => self.create_table(table).await?,
                Change::DropTable(name) => {
                    let table = Identity::of(&self.existing(name).await?.table);
                    self.tables.insert(name.clone(), None);
                    Edit::DropTable(table)
                }
                other => {
                    self.gather(other).await?;
                    continue;
                }
            };
            self.pending.stage().push(edit);
        }
        Ok(())
    }

    /// For the changes that make no edit, or several, or part of one.
    async fn gather(&mut self, change: &Change) -> Result<()> {
        match change {
            Change::AlterTable { name, table } => self.alter_table(name, table).await,
            Change::AddPartition { table, partition } => self.change_partition(table, None, Some(partition)).await,
            Change::AlterPartition { table, values, partition } => {
                self.change_partition(table, Some(values), Some(partition)).await
            }
            Change::DropPartition { table, values } => self.change_partition(table, Some(values), None).await,
            Change::SetColumnStatistics { table, values, statistics } => {
                let table = self.existing(table).await?.table.clone();
                let wanted = Vec::from_iter((!values.is_empty()).then(|| values.clone()));
                let partition = self.partitions_by_values(&table, &wanted).await?.pop();
                if partition.is_none() && !values.is_empty() {
                    return Err(Error::coded(Code::PartitionNotFound, name_in(&table, values)?));
                }
                self.measure(&table, partition.as_ref(), statistics.clone())
            }
            Change::RecordEvent { table, event } => {
                let table = Identity::of(&self.existing(table).await?.table);
                self.record_event(table, event)
            }
            Change::SetDerivation { .. } => Err(unsupported_derivation()),
            // A transaction that has written ends with the script, and any other with its statement.
            Change::EndTransaction(_) => Ok(()),
            // The server keeps its own log of notifications.
            Change::Inserted { .. } | Change::Truncated(_) => Ok(()),
            _ => Err(Error::unsupported("With a remote metastore, this change")),
        }
    }

    async fn existing_database(&mut self, name: &str) -> Result<crate::Database> {
        self.database(name).await?.ok_or_else(|| Error::coded(Code::DatabaseNotFound, name))
    }

    async fn drop_database(&mut self, name: &str) -> Result<Edit> {
        let database = self.existing_database(name).await?;
        if database.name == DEFAULT_DATABASE {
            return Err(Error::execution("Can not drop default database"));
        }
        if !self.table_names(name).await?.is_empty() {
            return Err(crate::store::not_empty(name, "tables"));
        }
        self.databases.insert(database.name.clone(), None);
        Ok(Edit::DropDatabase(database))
    }

    async fn check_free(&mut self, name: &TableName) -> Result<()> {
        self.existing_database(&name.database).await?;
        self.table(name).await?.map_or(Ok(()), |_| Err(Error::coded(Code::TableExists, name)))
    }

    async fn create_table(&mut self, table: &Table) -> Result<Edit> {
        if table.is_materialized_view() || table.index_name().is_some() {
            return Err(unsupported_derivation());
        }
        self.check_free(&table.name).await?;
        self.remote.check_constraints(table)?;
        self.tables.insert(table.name.clone(), Some(Known { stored_as: None, ..Known::stored(table.clone()) }));
        Ok(Edit::CreateTable(Box::new(table.clone())))
    }

    async fn alter_table(&mut self, name: &TableName, new: &Table) -> Result<()> {
        if new.name != *name {
            self.check_free(&new.name).await?;
        }
        self.remote.check_constraints(new)?;
        let mut old = std::mem::replace(&mut self.existing(name).await?.table, new.clone());
        let known = self.tables.insert(name.clone(), None).flatten();
        self.tables.insert(new.name.clone(), known);
        if new.name != *name {
            self.follow_table(&old, new).await?;
        }
        self.pending.flush_partitions(self.remote.batch);

        // A rename and the new location that goes with it must reach the server together.
        let stage = self.pending.stage();
        if let Some(Edit::AlterTable(pair)) = stage.last()
            && pair[1].name == *name
        {
            old = pair[0].clone();
            stage.pop();
        }
        let only_in = |a: &Table, b: &Table| -> Vec<Constraint> {
            let is_in_b = |one: &Constraint| b.constraints.iter().any(|other| is_same_constraint(one, other));
            a.constraints.iter().filter(|one| !is_in_b(one)).cloned().collect()
        };
        let (dropped, added) = (only_in(&old, new), only_in(new, &old));
        stage.extend((!dropped.is_empty()).then(|| Edit::DropConstraints(old.name.clone(), dropped)));
        let renames = old.name != new.name;
        stage.push(Edit::AlterTable(Box::new([old, new.clone()])));
        stage.extend((!added.is_empty()).then(|| Edit::AddConstraints(new.name.clone(), added)));
        self.pending.script.must_finish |= renames;
        Ok(())
    }

    /// Reads at once the partitions that the changes will look at one by one.
    async fn read_partitions_of(&mut self, changes: &[Change]) -> Result<()> {
        let mut wanted: BTreeMap<&TableName, Vec<Vec<String>>> = BTreeMap::new();
        for change in changes {
            if let Change::AddPartition { table, partition } | Change::AlterPartition { table, partition, .. } = change
            {
                wanted.entry(table).or_default().push(partition.values.clone());
            }
            if let Change::AlterPartition { table, values, .. } | Change::DropPartition { table, values } = change {
                wanted.entry(table).or_default().push(values.clone());
            }
        }
        for (name, values) in wanted {
            if let Some(table) = self.table(name).await? {
                self.partitions_by_values(&table, &values).await?;
            }
        }
        Ok(())
    }

    /// Takes away the partition that has `values`, puts `new` in place, or both.
    async fn change_partition(
        &mut self,
        name: &TableName,
        values: Option<&[String]>,
        new: Option<&Partition>,
    ) -> Result<()> {
        let table = self.existing(name).await?.table.clone();
        let old_name = values.map(|values| name_in(&table, values)).transpose()?;
        let new_name = new.map(|new| name_in(&table, &new.values)).transpose()?;
        let is_renamed = old_name.is_some() && new_name.is_some() && old_name != new_name;
        if let (true, Some(values), Some(new)) = (is_renamed, values, new) {
            self.follow_rename(&table, values, new).await?;
        }
        let known = &mut self.existing(name).await?.partitions;
        let mut old = None;
        if let Some(old_name) = &old_name {
            let missing = || Error::coded(Code::PartitionNotFound, format!("{old_name} of {name}"));
            old = Some(known.insert(old_name.clone(), None).flatten().ok_or_else(missing)?);
        }
        if let Some(new_name) = &new_name
            && known.insert(new_name.clone(), new.cloned()).flatten().is_some()
        {
            return Err(Error::execution(format!("Partition already exists: {new_name} of {name}")));
        }

        let Pending { puts, drops, .. } = &mut self.pending;
        if let Some(old) = old.clone().filter(|_| old_name != new_name) {
            drops.entry(name.clone()).or_insert_with(|| (Identity::of(&table), Vec::new())).1.push(old);
        }
        if let Some((new_name, new)) = new_name.zip(new.cloned()) {
            let puts = &mut puts.entry(name.clone()).or_insert_with(|| (Identity::of(&table), BTreeMap::new())).1;
            let old = puts.remove(&new_name).map_or(old, |earlier| earlier.old);
            puts.insert(new_name, Put { old, new });
        }
        Ok(())
    }

    /// The server's own rename would move the directory, so a partition is added under one name and dropped under the
    /// other. Its statistics are copied.
    async fn follow_rename(&mut self, table: &Table, from: &[String], to: &Partition) -> Result<()> {
        // With the old name the server would forget which of the partition's directories must never be read.
        if table.is_transactional() && self.write_ids(table).await.map(|ids| ids.open.len() + ids.aborted.len())? > 0 {
            return Err(Error::execution(format!("{} has open or aborted transactions", table.name))
                .with_hint("rename the partition once they have ended, and compaction has cleaned up after them"));
        }
        let statistics = self.column_statistics(table, from).await?;
        self.measure(table, Some(to), statistics)
    }

    /// Copies the statistics of a renamed table's partitions, which the server does not.
    async fn follow_table(&mut self, old: &Table, new: &Table) -> Result<()> {
        let mut measured = BTreeMap::from_iter(self.remote.statistics_of_all(old).await?);
        for partition in self.partitions_named(new, measured.keys().cloned().collect()).await? {
            let columns = measured.remove(&name_in(new, &partition.values)?).unwrap_or_default();
            self.measure(new, Some(&partition), columns)?;
        }
        Ok(())
    }

    fn measure(
        &mut self,
        table: &Table,
        partition: Option<&Partition>,
        mut columns: Vec<ColumnStatistics>,
    ) -> Result<()> {
        // The server marks as current whatever it is given.
        let parameters = partition.map_or(&table.parameters, |partition| &partition.parameters);
        columns.retain(|column| is_marked(parameters, &column.column) && wire::write_statistics(column).is_some());
        // Those of a transaction's write would outlive its abort.
        let may_abort = table.is_transactional() && self.pending.script.transaction.is_some();
        if !columns.is_empty() && !may_abort {
            let partition = partition.map(|partition| name_in(table, &partition.values)).transpose()?;
            self.pending.script.statistics.push(Measured { table: table.name.clone(), partition, columns });
        }
        Ok(())
    }

    fn record_event(&mut self, table: Identity, event: &TableEvent) -> Result<()> {
        let transaction = self.transaction();
        let script = &mut self.pending.script;
        match *event {
            TableEvent::Written(ref writes) => {
                script.transaction = Some(transaction?);
                script.before.extend((!writes.is_empty()).then(|| Edit::Announce { table, writes: writes.clone() }));
            }
            TableEvent::Compacted { compaction, highest_write_id } => {
                script.before.push(Edit::Compacting { compaction, highest_write_id });
                script.after.push(Edit::Compacted(compaction));
            }
            TableEvent::Cleaned(compaction) => script.after.push(Edit::Cleaned(compaction)),
            TableEvent::RaiseWatermark(write_id) if transaction.is_err() && self.remote.release > Release::Two => {
                script.before.push(Edit::SeedWriteId { table: table.name, write_id });
            }
            // The server has given out the write id, and a compaction's cleaning finds what is obsolete.
            TableEvent::RaiseWatermark(_) | TableEvent::Obsolete { .. } => {}
            TableEvent::Token(_) => return Err(Error::unsupported("With a remote metastore, a batch's token")),
        }
        Ok(())
    }
}

fn unsupported_derivation() -> Error {
    Error::unsupported("With a remote metastore, building a materialized view or an index")
}
