//! Turns a transaction's operations into a commit record, under the commit lock.
//!
//! Planning changes nothing visible. Whatever could stop a step is checked here, because after the commit point there
//! is no way back. Catalog changes are applied to the open SQL transaction as they are planned, so each operation sees
//! those before it. Files are placed last, after every operation on the catalog.

mod clients;
mod conflicts;
mod dependents;
mod directories;
mod exchange;
mod exclusion;
mod insertions;
mod measurements;
mod objects;
mod partitions;
mod protection;
mod reads;
mod removal;
mod repack;
mod seals;
mod tables;
mod versions;
mod writes;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use skep_error::{Error, Result};
use skep_metastore::parameter::LAST_DDL_TIME;
use skep_metastore::{CatalogTransaction, Change, Claimant, Parameters, Table, TableName};

pub(crate) use self::partitions::name_empty_values;
pub(crate) use self::reads::Reads;
use crate::Warehouse;
use crate::journal::{self, Commit, Record};
use crate::location::{self, file_name};
use crate::scratch::{Scratch, Staging};
use crate::statistics::{self, Totals};
use crate::step::Step;
use crate::storage::Storage;
use crate::transaction::Operation;

pub(crate) struct Plan {
    pub record: Record,
    /// `None` if no file moves, so that the catalog's own transaction is enough.
    pub commit: Option<Commit>,
    /// Whether the staging directory will hold files that readers may still want.
    pub retires: bool,
    /// What planning wrote, which must be durable before the record is.
    pub unflushed: Vec<PathBuf>,
}

struct Planner<'a> {
    warehouse: &'a Warehouse,
    storage: &'a Storage,
    catalog: &'a mut CatalogTransaction,
    staging: &'a mut Staging,
    reads: &'a Reads,
    trash: Option<Scratch>,
    record: Record,
    /// The steps that take loaded files from where they are on HDFS, which come before all others.
    departures: Vec<Step>,
    /// The steps that put files in remote directories, which come after all others.
    arrivals: Vec<Step>,
    /// The real paths that new files will have.
    placed: BTreeSet<PathBuf>,
    retires: bool,
    unflushed: Vec<PathBuf>,
    time: u64,
    /// In seconds.
    now: i64,
    /// The tables that have been checked against the statement's view of them, or that it creates.
    checked: HashSet<TableName>,
    created: HashSet<TableName>,
    /// Tables as the catalog has them, forgotten at each change to it.
    tables: HashMap<TableName, Table>,
    /// Where the locations that lead through symbolic links really are, forgotten likewise.
    linked: Option<Vec<(PathBuf, Claimant)>>,
}

pub(crate) async fn plan(
    warehouse: &Warehouse,
    catalog: &mut CatalogTransaction,
    staging: &mut Staging,
    operations: Vec<Operation>,
    reads: &Reads,
) -> Result<Plan> {
    let storage = warehouse.storage.recalling();
    let mut planner = Planner {
        warehouse,
        storage: &storage,
        catalog,
        staging,
        reads,
        trash: None,
        record: Record::default(),
        departures: Vec::new(),
        arrivals: Vec::new(),
        placed: BTreeSet::new(),
        retires: false,
        unflushed: Vec::new(),
        time: journal::now(),
        now: journal::now_in_seconds(),
        checked: HashSet::new(),
        created: HashSet::new(),
        tables: HashMap::new(),
        linked: None,
    };
    planner.check_clients_locks(&operations).await?;
    let mut writes = writes::Writes::default();
    for operation in operations {
        match operation {
            Operation::Acid(operation) => planner.add_acid(&mut writes, operation).await?,
            Operation::Client(operation) => planner.add_for_client(operation).await?,
            Operation::Changes(changes) => planner.change(changes).await?,
            Operation::CreateDatabase(database) => planner.create_database(database).await?,
            Operation::DropDatabase { name, cascade } => planner.drop_database(&name, cascade).await?,
            Operation::CreateTable(table) => planner.create_table(table).await?,
            Operation::AlterTable { old, new } => planner.alter_table(&old, *new).await?,
            Operation::DropTable { table, purge } => planner.drop_table(&table, purge).await?,
            Operation::AddPartitions { table, partitions, if_not_exists } => {
                planner.add_partitions(&table, partitions, if_not_exists).await?;
            }
            Operation::AlterPartitions { table, partitions } => planner.alter_partitions(&table, partitions).await?,
            Operation::DropPartitions { table, partitions, purge } => {
                planner.drop_partitions(&table, partitions, purge).await?;
            }
            Operation::ExchangePartitions { source, target, partitions } => {
                planner.exchange_partitions(&source, &target, partitions).await?;
            }
            Operation::Truncate { table, partitions } => planner.add_truncate(&mut writes, &table, partitions).await?,
            Operation::Rewrite { table, partition, old, files } => {
                writes.add_rewrite(&planner.current(&table).await?, partition, old, files);
            }
            Operation::RecordStatistics { table, measurements } => {
                planner.record_statistics(&table, measurements).await?;
            }
            Operation::Repack(repacking) => planner.repack(*repacking).await?,
            Operation::Write(write) => planner.add_write(&mut writes, write).await?,
            Operation::Export { location, files, .. } => planner.add_export(&mut writes, &location, files)?,
            Operation::OverwriteDirectory { location, files } => {
                planner.add_directory(&mut writes, &location, files).await?;
            }
        }
    }
    planner.catalog.follow_files();
    planner.write(writes).await?;
    planner.finish_remote_steps()?;

    let only_creates = planner.record.steps.iter().all(|step| matches!(step, Step::CreateDirectory { .. }));
    planner.record.script = planner.catalog.take_script();
    let commit = if only_creates && planner.record.script.is_none() { None } else { Some(planner.commit()?) };
    let Planner { record, retires, unflushed, .. } = planner;
    Ok(Plan { record, commit, retires, unflushed })
}

impl Planner<'_> {
    fn commit(&mut self) -> Result<Commit> {
        Ok(Commit { time: self.time, id: file_name(self.staging.root()?) })
    }

    async fn change(&mut self, changes: Vec<Change>) -> Result<()> {
        self.storage.interruption_point("change")?;
        changes.iter().try_for_each(|change| self.warehouse.partition_rules.check(change))?;
        self.catalog.apply(&changes).await?;
        self.record.changes.extend(changes);
        self.tables.clear();
        self.linked = None;
        Ok(())
    }

    /// The table as it is now, provided that it is still the one that the statement analyzed.
    async fn current(&mut self, analyzed: &Table) -> Result<Table> {
        let name = &analyzed.name;
        if let Some(table) = self.tables.get(name) {
            return Ok(table.clone());
        }
        let conflict = |what| Error::conflict(format!("Table {name} was {what} while the statement ran"));
        let mut table = self.catalog.table(name).await?.ok_or_else(|| conflict("dropped or renamed"))?;
        if self.checked.insert(name.clone()) {
            // The statement saw the schema's file as it is now, and the catalog catches up with this commit.
            let is_behind = table.has_schema_file() && table.storage.columns != analyzed.storage.columns;
            if is_behind {
                let columns = &analyzed.storage.columns;
                statistics::record_new_columns(&mut table.parameters, &table.storage.columns, columns);
                table.storage.columns.clone_from(columns);
            }
            if !is_same_table(analyzed, &table) {
                return Err(conflict("changed").with_hint("run the statement again"));
            }
            if is_behind {
                self.change(vec![Change::AlterTable { name: name.clone(), table: table.clone() }]).await?;
            }
        }
        self.tables.insert(name.clone(), table.clone());
        Ok(table)
    }

    /// The real paths of those locations that are remote, which are listed here side by side.
    fn preload(&self, locations: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<PathBuf>> {
        let remote = locations.into_iter().filter(|location| location::is_remote(Path::new(location.as_ref())));
        let paths = remote.map(|location| self.path(location.as_ref())).collect::<Result<Vec<_>>>()?;
        self.storage.preload(paths.clone()).map(|()| paths)
    }

    /// The real path of a location.
    fn path(&self, location: &str) -> Result<PathBuf> {
        self.storage.resolve(&location::to_path(location)?)
    }

    /// Makes sure that there will be a directory at `path`.
    fn create_directory(&mut self, path: &Path) -> Result<()> {
        self.check_not_reserved(path)?;
        let within = self.storage.nearest_existing(path);
        if within != path {
            self.storage.check_writable(path)?;
        } else if !location::is_remote(path) || self.storage.exists(path)? {
            return Ok(());
        }
        self.record.steps.push(Step::CreateDirectory { path: path.into(), within: within.into() });
        Ok(())
    }

    /// The size of the data at `path`, for statistics, which must not fail a write.
    fn measure(&self, path: &Path) -> Option<Totals> {
        Some(self.storage.data_files(path).ok()?.iter().map(|(_, status)| status.size).collect())
    }

    fn touch(&self, parameters: &mut Parameters) {
        parameters.insert(LAST_DDL_TIME.into(), self.now.to_string());
    }

    /// `current`, with whatever the statement changed from `old` to `new`. Statistics that another statement has
    /// written since `old` was read are thus kept.
    fn merge_parameters(&self, old: &Parameters, new: &Parameters, mut current: Parameters) -> Parameters {
        self.touch(&mut current);
        current.retain(|key, _| new.contains_key(key) || !old.contains_key(key) || key == LAST_DDL_TIME);
        let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
        current.extend(changed.map(|(key, value)| (key.clone(), value.clone())));
        current
    }
}

fn is_same_table(a: &Table, b: &Table) -> bool {
    let lasting = |(key, _): &(&String, &String)| !statistics::is_volatile(key);
    (a.id, &a.storage, &a.partition_keys, &a.constraints) == (b.id, &b.storage, &b.partition_keys, &b.constraints)
        && a.parameters.iter().filter(lasting).eq(b.parameters.iter().filter(lasting))
}
