//! Inserts, loads and truncations: which directory each one is for, and what the catalog then says of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use skep_error::{Code, Error, Result};
use skep_metastore::parameter::IMMUTABLE;
use skep_metastore::{Change, Parameters, Partition, StorageDescriptor, Table, TableName, partition_name};
use skep_statistics::Profile;

use super::Planner;
use super::directories::DirectoryWrite;
use super::insertions::{Purpose, WrittenTarget};
use super::partitions::{default_remote_locations, name_empty_values, partition_not_found};
use super::versions::{Target, Versions};
use crate::DataFile;
use crate::location::{self, file_name, is_hidden};
use crate::storage::side_by_side;
use crate::transaction::{EXPORT_METADATA, NewFile, Source, TableWrite};

/// A statement's writes, merged by target.
#[derive(Default)]
pub(super) struct Writes {
    /// By table, then by partition values, which are none for the table itself.
    tables: BTreeMap<TableName, (Table, BTreeMap<Vec<String>, TargetWrite>)>,
    /// By real path.
    directories: BTreeMap<PathBuf, DirectoryWrite>,
    /// The open transaction that the commit ends.
    pub transaction: Option<i64>,
}

#[derive(Default)]
struct TargetWrite {
    files: Vec<NewFile>,
    /// In the place of `files`, for a transactional table.
    versions: Versions,
    profiles: Vec<Profile>,
    superseded: Vec<DataFile>,
    overwrite: bool,
    purpose: Purpose,
    /// Whether the files are in the table's format. Those that a load adds to a partition are in the partition's.
    in_table_format: bool,
    /// The error, if the target must not have files already.
    if_occupied: Option<Code>,
}

impl Writes {
    fn target(&mut self, table: &Table, mut values: Vec<String>) -> &mut TargetWrite {
        name_empty_values(&mut values);
        let (_, targets) = self.tables.entry(table.name.clone()).or_insert_with(|| (table.clone(), BTreeMap::new()));
        targets.entry(values).or_default()
    }

    pub fn versions(&mut self, table: &Table, values: Vec<String>) -> &mut Versions {
        &mut self.target(table, values).versions
    }

    pub fn add_rewrite(&mut self, table: &Table, values: Vec<String>, old: Vec<DataFile>, new: Vec<NewFile>) {
        let target = self.target(table, values);
        target.superseded.extend(old);
        target.files.extend(new);
    }
}

impl Planner<'_> {
    pub(super) async fn add_write(&mut self, writes: &mut Writes, write: TableWrite) -> Result<()> {
        let table = self.current(&write.table).await?;
        if write.partition.len() != table.partition_keys.len() {
            return Err(Error::semantic(format!("A write to {} needs a value for each partition column", table.name)));
        }
        let target = writes.target(&table, self.as_stored(&table, write.partition).await?);
        match table.is_transactional() {
            true => target.versions.writes.push((write.version, write.files)),
            false => target.files.extend(write.files),
        }
        Profile::merge_each(&mut target.profiles, &write.profiles);
        target.overwrite |= write.overwrite;
        target.purpose = Purpose::Insert;
        target.in_table_format |= write.source.is_none() || write.overwrite;
        target.if_occupied = match write.source {
            Some(Source::Tree(_)) => Some(Code::TableHasData),
            None if table.flag(IMMUTABLE) && !target.overwrite => Some(Code::ImmutableTable),
            _ => None,
        };
        Ok(())
    }

    pub(super) async fn add_truncate(
        &mut self,
        writes: &mut Writes,
        table: &Table,
        partitions: Option<Vec<Vec<String>>>,
    ) -> Result<()> {
        let table = self.current(table).await?;
        let targets = match partitions {
            Some(partitions) => {
                let stored = self.stored_partitions(&table, &partitions).await?;
                if let Some(missing) = partitions.iter().find(|values| !stored.contains_key(*values)) {
                    return Err(partition_not_found(&table, missing));
                }
                partitions
            }
            None if table.is_partitioned() => self.catalog.partition_values(&table).await?,
            None => vec![Vec::new()],
        };
        for values in targets {
            let target = writes.target(&table, values);
            (target.overwrite, target.purpose) = (true, Purpose::Truncate);
        }
        Ok(())
    }

    pub(super) async fn add_directory(
        &mut self,
        writes: &mut Writes,
        location: &str,
        files: Vec<NewFile>,
    ) -> Result<()> {
        self.check_overwrite(&location::to_path(location)?, false).await?;
        let directory = writes.directories.entry(self.path(location)?).or_default();
        directory.files.extend(files);
        directory.overwrite = true;
        Ok(())
    }

    pub(super) fn add_export(&self, writes: &mut Writes, location: &str, files: Vec<NewFile>) -> Result<()> {
        let path = self.path(location)?;
        let is_in_the_way = |name: String| !is_hidden(&name) || name == EXPORT_METADATA;
        if self.storage.entries(&path)?.iter().any(|entry| is_in_the_way(file_name(entry))) {
            return Err(Error::coded(Code::InvalidPath, format_args!("{location}: it is not an empty directory")));
        }
        writes.directories.entry(path).or_default().files.extend(files);
        Ok(())
    }

    pub(super) async fn write(&mut self, writes: Writes) -> Result<()> {
        let Writes { tables, mut directories, transaction } = writes;
        let (mut changes, mut asked_for, mut versioned) = (Vec::new(), HashSet::new(), Vec::new());
        let (mut columns, mut announced) = (Vec::new(), Vec::new());
        for (table, targets) in tables.into_values() {
            let table = self.current(&table).await?;
            if !targets.values().any(|target| target.if_occupied == Some(Code::TableHasData)) {
                self.check_new_table_is_empty(&table)?;
            }
            let (mut stored, mut versions) = (HashMap::new(), Vec::new());
            if table.is_partitioned() {
                stored = self.stored_partitions(&table, &Vec::from_iter(targets.keys().cloned())).await?;
            }
            self.preload_targets(&table, &targets, &stored)?;
            for (values, target) in targets {
                let stored = stored.remove(&values);
                let is_read = stored.is_some() && self.reads.partitions.contains(&(table.name.clone(), values.clone()));
                let appends_to = (!target.overwrite && (stored.is_some() || values.is_empty())).then_some(&values[..]);
                let mut change = self.change_for(&table, values.clone(), stored, &target)?;
                if let Some((storage, _)) = written_parts(&mut change).filter(|_| target.superseded.is_empty())
                    && let Some(seal) =
                        self.seal_write((&table, storage), appends_to, &target.files, &target.profiles).await
                {
                    let (table, values) = (table.name.clone(), values.clone());
                    columns.push(Change::SetColumnStatistics { table, values, statistics: vec![seal] });
                }
                let location = written_parts(&mut change).and_then(|(storage, _)| storage.location.as_deref());
                let location = location.ok_or_else(|| Error::semantic(format!("{} is a view", table.name)))?;
                if target.overwrite && !table.is_transactional() {
                    self.check_overwrite(&location::to_path(location)?, true).await?;
                }
                let path = self.path(location)?;
                if is_read && target.overwrite && !table.is_transactional() {
                    asked_for.insert(path.clone());
                }
                if let Some(code) = target.if_occupied
                    && !self.current_files(&table, &path).await?.is_empty()
                {
                    return Err(Error::coded(code, format_args!("({} in {location})", table.name)));
                }
                let TargetWrite { files, superseded, overwrite, purpose, .. } = target;
                announced.push(WrittenTarget {
                    table: table.name.clone(),
                    values: values.clone(),
                    path: path.clone(),
                    purpose,
                    replaces: overwrite,
                });
                if table.is_transactional() {
                    versions.push(Target { values, location: location.into(), overwrite, versions: target.versions });
                } else {
                    let directory = directories.entry(path.clone()).or_default();
                    directory.files.extend(files);
                    directory.superseded.extend(superseded);
                    directory.overwrite |= overwrite;
                    directory.is_table = true;
                }
                changes.push((change, path, target.profiles));
            }
            if !versions.is_empty() {
                versioned.extend(self.write_versions(&table, versions, transaction, &mut directories).await?);
            }
        }
        let overwritten = directories.iter().filter(|(_, write)| write.overwrite).map(|(path, _)| path.clone());
        self.check_reads(&overwritten.collect(), asked_for)?;
        let mut written = self.write_directories(directories)?;
        written.extend(versioned);
        for (change, path, profiles) in &mut changes {
            if let Some(written) = written.get(path) {
                columns.extend(self.describe(change, *written, profiles).await);
            }
        }
        let end = self.announce(announced).into_iter().chain(transaction.map(Change::EndTransaction));
        self.change(changes.into_iter().map(|(change, ..)| change).chain(columns).chain(end).collect()).await
    }

    /// Asks at once what is then asked of each remote target in turn.
    fn preload_targets(
        &self,
        table: &Table,
        targets: &BTreeMap<Vec<String>, TargetWrite>,
        stored: &HashMap<Vec<String>, Partition>,
    ) -> Result<()> {
        let known = stored.values().filter_map(|partition| partition.storage.location.as_ref());
        let mut paths = self.preload(known)?;
        paths.extend(
            self.preload(default_remote_locations(
                table,
                targets.keys().filter(|values| !stored.contains_key(*values)),
            ))?,
        );
        let storage = self.storage;
        side_by_side(&paths, |path| storage.check_writable(path)).map(drop)
    }

    /// `CREATE TABLE AS SELECT` must neither adopt nor destroy files that are already at its location.
    fn check_new_table_is_empty(&self, table: &Table) -> Result<()> {
        if self.created.contains(&table.name) {
            let location = location::of_table(table)?;
            if !self.storage.data_files(&self.path(location)?)?.is_empty() {
                return Err(Error::semantic(format!(
                    "CREATE-TABLE-AS-SELECT cannot create table with location to a non-empty directory: {location}"
                )));
            }
        }
        Ok(())
    }

    /// The change that records a write to a target, as yet with its old statistics.
    fn change_for(
        &self,
        table: &Table,
        values: Vec<String>,
        stored: Option<Partition>,
        target: &TargetWrite,
    ) -> Result<Change> {
        let name = table.name.clone();
        Ok(match stored {
            None if values.is_empty() => Change::AlterTable { name, table: table.clone() },
            None => Change::AddPartition { table: name, partition: self.new_partition(table, values) },
            Some(mut partition) => {
                if target.in_table_format {
                    self.adopt_table_format(table, &mut partition, target.overwrite)?;
                }
                Change::AlterPartition { table: name, values, partition }
            }
        })
    }

    /// A partition takes on the format of the files that are written to it. As in Hive 4 it keeps its own columns:
    /// after `ALTER TABLE t ADD COLUMNS (c int)` without `CASCADE`, an overwritten partition still reads `c` as NULL.
    fn adopt_table_format(&self, table: &Table, partition: &mut Partition, overwrite: bool) -> Result<()> {
        let (new, old) = (&table.storage, &mut partition.storage);
        if !overwrite
            && new.input_format != old.input_format
            && let Some(location) = &old.location
            && !self.storage.data_files(&self.path(location)?)?.is_empty()
        {
            let name = partition_name(&table.partition_keys, &partition.values);
            return Err(Error::execution(format!("Partition {name} of {} has files in another format", table.name))
                .with_hint("rewrite the partition with INSERT OVERWRITE first"));
        }
        *old = StorageDescriptor {
            columns: std::mem::take(&mut old.columns),
            location: old.location.take(),
            ..new.clone()
        };
        Ok(())
    }
}

/// The storage and parameters of the table or partition that a change puts in the catalog.
pub(super) fn written_parts(change: &mut Change) -> Option<(&StorageDescriptor, &mut Parameters)> {
    match change {
        Change::AlterTable { table, .. } => Some((&table.storage, &mut table.parameters)),
        Change::AddPartition { partition, .. } | Change::AlterPartition { partition, .. } => {
            Some((&partition.storage, &mut partition.parameters))
        }
        _ => None,
    }
}
