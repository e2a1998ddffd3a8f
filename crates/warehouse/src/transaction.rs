//! What one statement writes, declared piece by piece and then committed whole.
//!
//! Declaring touches nothing. Every `Table` passed in is the one that the statement analyzed: the commit fails with
//! `Kind::Conflict` if the table has since been dropped, replaced, or given other columns, storage or location.

use std::path::PathBuf;

use skep_error::Result;
use skep_metastore::{Change, ColumnStatistics, Database, Partition, Table, TableName, Version};
use skep_statistics::Profile;

use crate::acid::AcidOperation;
use crate::archive::Repacking;
use crate::plan::{Reads, name_empty_values};
use crate::scratch::Staging;
use crate::{DataFile, Identity, Warehouse, blocking, commit, location};

/// The file at the top of an export that describes the rest.
pub const EXPORT_METADATA: &str = "_metadata";

/// Dropping a transaction without committing it removes what it staged.
pub struct Transaction {
    pub(crate) warehouse: Warehouse,
    staging: Staging,
    pub(crate) operations: Vec<Operation>,
    reads: Reads,
}

/// A finished file in a directory that [`Transaction::stage`] gave out. Its extension, if it has one, is kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StagedFile {
    pub path: PathBuf,
    pub rows: u64,
    /// The bucket or reducer that its name must tell. Otherwise the files are numbered in order.
    pub number: Option<u32>,
}

/// A file to copy, and the bucket that the name of the copy must tell if it is not to keep its own.
pub type Exported = (DataFile, Option<u32>);

/// Files for one table or partition, written in the table's format.
#[derive(Debug, Clone)]
pub struct Insert {
    pub table: Table,
    /// One value for each partition key. The partition is created if it is absent.
    pub partition: Vec<String>,
    /// They become `000000_0`, `000001_0` and so on, with `_copy_N` where a name is taken.
    pub files: Vec<StagedFile>,
    pub overwrite: bool,
    /// Of each of the table's columns in these files, or empty if they were not measured.
    pub profiles: Vec<Profile>,
}

/// Figures for a table or one partition that were not taken by a write.
#[derive(Debug, Clone, Default)]
pub struct Measurement {
    pub partition: Vec<String>,
    /// What the figures were taken from. They are dropped unless these are still its files. `None` for figures that
    /// were set by hand.
    pub files: Option<Vec<DataFile>>,
    pub rows: Option<u64>,
    pub columns: Vec<ColumnStatistics>,
}

/// New files for the rows of some that a table or partition has. The commit fails if one of those has changed.
#[derive(Debug, Clone)]
pub struct Rewrite {
    pub table: Table,
    pub partition: Vec<String>,
    pub old: Vec<DataFile>,
    /// In a directory that [`Transaction::stage`] gave out.
    pub new: Vec<PathBuf>,
}

/// `LOAD DATA`. The files keep their names, with `_copy_N` where a name is taken.
#[derive(Debug, Clone)]
pub struct Load {
    pub table: Table,
    /// One value for each partition key. The partition is created if it is absent.
    pub partition: Vec<String>,
    /// A file, a directory of files, or a glob.
    pub source: String,
    /// `LOCAL` copies the files. Otherwise they are moved.
    pub local: bool,
    pub overwrite: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewPartition {
    pub values: Vec<String>,
    /// `None` for Hive's default. A relative location is taken from the table's.
    pub location: Option<String>,
}

pub(crate) enum Operation {
    Acid(AcidOperation),
    Client(crate::clients::ClientOperation),
    Changes(Vec<Change>),
    CreateDatabase(Database),
    DropDatabase { name: String, cascade: bool },
    CreateTable(Table),
    AlterTable { old: Table, new: Box<Table> },
    DropTable { table: Table, purge: bool },
    AddPartitions { table: Table, partitions: Vec<NewPartition>, if_not_exists: bool },
    AlterPartitions { table: Table, partitions: Vec<(Partition, Partition)> },
    DropPartitions { table: Table, partitions: Vec<Vec<String>>, purge: bool },
    ExchangePartitions { source: Table, target: Box<Table>, partitions: Vec<Vec<String>> },
    Truncate { table: Table, partitions: Option<Vec<Vec<String>>> },
    RecordStatistics { table: Table, measurements: Vec<Measurement> },
    Repack(Box<Repacking>),
    Write(TableWrite),
    Rewrite { table: Table, partition: Vec<String>, old: Vec<DataFile>, files: Vec<NewFile> },
    OverwriteDirectory { location: String, files: Vec<NewFile> },
    // One directory of an export. The commit stages copies of `sources`, and adds them to `files`.
    Export { location: String, sources: Vec<Exported>, files: Vec<NewFile> },
}

/// An insert or a load.
pub(crate) struct TableWrite {
    pub table: Table,
    pub partition: Vec<String>,
    pub overwrite: bool,
    pub files: Vec<NewFile>,
    pub profiles: Vec<Profile>,
    /// Where a load takes its files from. The commit stages them.
    pub source: Option<Source>,
    /// For a transactional table, if the write took its id beforehand.
    pub version: Option<Version>,
}

pub(crate) enum Source {
    /// What a pattern matches, copied if it is `local` and moved otherwise.
    Pattern { pattern: String, local: bool },
    /// Copies of all the data files under a location.
    Tree(String),
}

pub(crate) struct NewFile {
    pub path: PathBuf,
    /// The name that a loaded or numbered file must have.
    pub name: Option<String>,
    pub rows: Option<u64>,
    /// What to retire, for a load that moves.
    pub original: Option<Original>,
}

pub(crate) struct Original {
    pub path: PathBuf,
    pub identity: Identity,
}

impl Operation {
    /// Changes in a row are applied together, which is quicker.
    pub fn push_change(operations: &mut Vec<Self>, change: Change) {
        match operations.last_mut() {
            Some(Self::Changes(changes)) => changes.push(change),
            _ => operations.push(Self::Changes(vec![change])),
        }
    }

    pub fn files(&self) -> &[NewFile] {
        match self {
            Self::Write(TableWrite { files, .. })
            | Self::OverwriteDirectory { files, .. }
            | Self::Export { files, .. } => files,
            Self::Rewrite { files, .. } => files,
            Self::Repack(repacking) => &repacking.files,
            _ => &[],
        }
    }
}

pub(crate) fn new_files(files: Vec<StagedFile>) -> Vec<NewFile> {
    let new = |StagedFile { path, rows, number }| {
        let name = number.map(|number| location::task_file_name(number as usize, &path));
        NewFile { path, name, rows: Some(rows), original: None }
    };
    files.into_iter().map(new).collect()
}

impl Transaction {
    pub(crate) fn new(warehouse: Warehouse) -> Self {
        Self { staging: Staging::new(&warehouse), warehouse, operations: Vec::new(), reads: Reads::default() }
    }

    #[cfg(test)]
    pub(crate) fn storage(&self) -> &crate::Storage {
        &self.warehouse.storage
    }

    /// Makes a new private directory for files bound for the location `target`, on its file system.
    pub fn stage(&mut self, target: &str) -> Result<PathBuf> {
        let target = self.warehouse.storage.resolve(&location::to_path(target)?)?;
        self.staging.new_directory(&target)
    }

    /// Declares all the files that a location had when the statement listed it. The commit fails if it would overwrite
    /// some or all of the location, and the files in that part are no longer these.
    pub fn read(&mut self, location: String, files: Vec<DataFile>) {
        self.reads.listings.push((location, files));
    }

    /// Declares that the statement asked for a partition's rows. Unless its location is [`read`](Self::read), the
    /// partition did not exist then, and an overwrite of it fails if it has files now.
    pub fn read_partition(&mut self, table: TableName, mut values: Vec<String>) {
        name_empty_values(&mut values);
        self.reads.partitions.insert((table, values));
    }

    /// Inserts into one target add up: it is emptied once if any of them overwrites, and gets the files of all.
    pub fn insert(&mut self, insert: Insert) {
        let Insert { table, partition, files, overwrite, profiles } = insert;
        let write =
            TableWrite { table, partition, overwrite, files: new_files(files), profiles, source: None, version: None };
        self.operations.push(Operation::Write(write));
    }

    pub fn rewrite(&mut self, rewrite: Rewrite) {
        let Rewrite { table, partition, old, new } = rewrite;
        // They add no rows to the table.
        let files = new_files(new.into_iter().map(|path| StagedFile { path, rows: 0, number: None }).collect());
        self.operations.push(Operation::Rewrite { table, partition, old, files });
    }

    pub fn load(&mut self, load: Load) {
        let Load { table, partition, source: pattern, local, overwrite } = load;
        let write = TableWrite {
            table,
            partition,
            overwrite,
            files: Vec::new(),
            profiles: Vec::new(),
            source: Some(Source::Pattern { pattern, local }),
            version: None,
        };
        self.operations.push(Operation::Write(write));
    }

    /// Copies the data files under `source` into a table or partition, which must have none.
    pub fn import(&mut self, table: Table, partition: Vec<String>, source: String) {
        let source = Some(Source::Tree(source));
        let write = TableWrite {
            table,
            partition,
            overwrite: false,
            files: Vec::new(),
            profiles: Vec::new(),
            source,
            version: None,
        };
        self.operations.push(Operation::Write(write));
    }

    /// Fills a new or empty directory with [`EXPORT_METADATA`], and with copies of files in the subdirectories named.
    pub fn export(&mut self, target: &str, metadata: &str, directories: Vec<(String, Vec<Exported>)>) -> Result<()> {
        let path = self.stage(target)?.join(EXPORT_METADATA);
        self.warehouse.storage.write(&path, metadata.as_bytes())?;
        let files = vec![NewFile { path, name: Some(EXPORT_METADATA.into()), rows: None, original: None }];
        self.operations.push(Operation::Export { location: target.into(), sources: Vec::new(), files });
        self.operations.extend(directories.into_iter().map(|(name, sources)| Operation::Export {
            location: location::join(target, &name),
            sources,
            files: Vec::new(),
        }));
        Ok(())
    }

    /// Replaces all that a directory holds. Refused where that is the warehouse, the home or a table's data,
    /// unless it is exactly the directory of an external table or of one of its partitions.
    pub fn overwrite_directory(&mut self, location: &str, files: Vec<StagedFile>) {
        self.operations.push(Operation::OverwriteDirectory { location: location.into(), files: new_files(files) });
    }

    /// Creates the database and its directory. An empty `location` means Hive's default. Sets `create_time`.
    pub fn create_database(&mut self, database: Database) {
        self.operations.push(Operation::CreateDatabase(database));
    }

    /// Drops the database, its directory and, with `cascade`, its tables.
    pub fn drop_database(&mut self, name: &str, cascade: bool) {
        self.operations.push(Operation::DropDatabase { name: name.to_lowercase(), cascade });
    }

    /// Creates a view, or a table and its directory. A table with no location gets Hive's default. Sets
    /// `create_time`, `transient_lastDdlTime` and the basic statistics. For `CREATE TABLE AS SELECT`, go on to
    /// [`insert`](Self::insert) into the same value.
    pub fn create_table(&mut self, table: Table) {
        self.operations.push(Operation::CreateTable(table));
    }

    /// Changes a table or view from `old` to `new`, and sets `transient_lastDdlTime`. Parameters that the two agree
    /// on keep their current values. A new name moves a managed table's directory, if it was in the default place.
    pub fn alter_table(&mut self, old: Table, new: Table) {
        self.operations.push(Operation::AlterTable { old, new: Box::new(new) });
    }

    /// Drops a table or view. Data that the table owns goes to the trash, or is deleted with `purge`.
    pub fn drop_table(&mut self, table: Table, purge: bool) {
        self.operations.push(Operation::DropTable { table, purge });
    }

    /// Adds partitions and their directories.
    pub fn add_partitions(&mut self, table: Table, partitions: Vec<NewPartition>, if_not_exists: bool) {
        self.operations.push(Operation::AddPartitions { table, partitions, if_not_exists });
    }

    /// Changes each partition from the first of its pair to the second, as [`alter_table`](Self::alter_table) does.
    /// New values rename it, which moves its directory unless the table is external.
    pub fn alter_partitions(&mut self, table: Table, partitions: Vec<(Partition, Partition)>) {
        self.operations.push(Operation::AlterPartitions { table, partitions });
    }

    /// Drops the partitions that have these values, and their data as [`drop_table`](Self::drop_table) does.
    pub fn drop_partitions(&mut self, table: Table, partitions: Vec<Vec<String>>, purge: bool) {
        self.operations.push(Operation::DropPartitions { table, partitions, purge });
    }

    /// Moves the partitions that have these values to the default places in `target`, which must not have them yet.
    pub fn exchange_partitions(&mut self, source: Table, target: Table, partitions: Vec<Vec<String>>) {
        self.operations.push(Operation::ExchangePartitions { source, target: Box::new(target), partitions });
    }

    /// Empties the partitions that have these values, or with `None` the whole table.
    pub fn truncate(&mut self, table: Table, partitions: Option<Vec<Vec<String>>>) {
        self.operations.push(Operation::Truncate { table, partitions });
    }

    pub fn record_statistics(&mut self, table: Table, measurements: Vec<Measurement>) {
        self.operations.push(Operation::RecordStatistics { table, measurements });
    }

    /// Changes the catalog alone, exactly as given.
    pub fn change(&mut self, change: Change) {
        Operation::push_change(&mut self.operations, change);
    }

    /// Makes everything declared durable and visible, or none of it. Once polled, it runs to its end even if the
    /// future is dropped. It waits for every [`Snapshot`](crate::Snapshot), so the caller must not hold one.
    ///
    /// What is declared on temporary tables is committed first, and by itself.
    pub async fn commit(self) -> Result<()> {
        let Self { warehouse, staging, mut operations, reads } = self;
        blocking(async move || {
            if let Some(private) = &warehouse.private {
                operations = private.commit_own(&warehouse, operations, &reads).await?;
                if operations.is_empty() {
                    return Ok(());
                }
            }
            commit::commit(&warehouse, staging, operations, &reads).await
        })
        .await
    }
}
