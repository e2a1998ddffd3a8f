//! A warehouse in a temporary directory, with tables whose files hold one row a line.

mod concurrency;
mod ddl;
mod failures;
mod hdfs;
mod postgres;
mod proxy;
mod s3;
mod writes;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use skep_error::Result;
use skep_metastore::{FieldSchema, Metastore, StorageDescriptor, Table, TableKind, TableName};
use skep_types::HiveType;
use tempfile::TempDir;

use crate::storage::Storage;
use crate::storage::faults::Faults;
use crate::{DataFile, Insert, Load, StagedFile, Transaction, Warehouse, location, scratch};

struct Site {
    _directory: TempDir,
    /// Holds the tables, and the home too unless it is remote.
    root: PathBuf,
    warehouse: Warehouse,
}

impl Site {
    /// In memory where the system allows, since these tests flush thousands of times.
    async fn new() -> Self {
        Self::within(TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap()).await
    }

    async fn within(directory: TempDir) -> Self {
        let root = directory.path().canonicalize().unwrap();
        let home = root.join("home");
        let metastore = Metastore::open(home.join("metastore.db")).await.unwrap();
        let warehouse = Warehouse::open(&home, home.join("warehouse"), metastore).await.unwrap();
        Self { _directory: directory, root, warehouse }
    }

    /// The same warehouse as another process would have it, with faults of its own.
    fn with_faults(&self, faults: Faults) -> Warehouse {
        let mut storage = self.warehouse.storage.clone();
        storage.faults = Arc::new(faults);
        let journal = crate::Journal::new(storage.clone(), self.warehouse.journal.home().clone());
        Warehouse { storage, journal, ..self.warehouse.clone() }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    fn location(&self, relative: &str) -> String {
        location::from_path(&self.path(relative))
    }

    fn put(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        self.warehouse.storage.prepare_directory(path.parent().unwrap()).unwrap();
        self.warehouse.storage.write(&path, text.as_bytes()).unwrap();
    }

    /// Every file under a directory, hidden or not, as `path=contents`.
    fn files(&self, relative: &str) -> Vec<String> {
        files_under(&self.warehouse.storage, &self.path(relative))
    }

    async fn run(&self, declare: impl FnOnce(&mut Transaction)) -> Result<()> {
        let mut transaction = self.warehouse.begin();
        declare(&mut transaction);
        transaction.commit().await
    }

    async fn create(&self, table: Table) -> Table {
        let name = table.name.clone();
        self.run(|tx| tx.create_table(table)).await.unwrap();
        self.warehouse.metastore().table(&name).await.unwrap().unwrap()
    }

    async fn table(&self, name: &str) -> Option<Table> {
        self.warehouse.metastore().table(&TableName::new("default", name)).await.unwrap()
    }

    async fn write(&self, table: &Table, partition: &[&str], files: &[&str], overwrite: bool) {
        let mut transaction = self.warehouse.begin();
        insert(&mut transaction, table, partition, files, overwrite).unwrap();
        transaction.commit().await.unwrap();
    }

    async fn rows(&self, name: &str) -> Vec<String> {
        read(&list(&self.warehouse, &[name]).await.unwrap())
    }

    fn collect_all(&self) {
        scratch::collect(&self.warehouse, Duration::ZERO, Duration::ZERO).unwrap();
    }

    fn assert_nothing_is_left_over(&self) {
        for directory in ["staging", "trash", "commits/pending", "commits/finished"] {
            let left = Storage::default().entries(&self.warehouse.journal.home().join(directory)).unwrap();
            assert!(left.is_empty(), "{left:?}");
        }
    }
}

fn files_under(storage: &Storage, root: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for (entry, status) in storage.children(root).unwrap() {
        let name = location::file_name(&entry);
        if status.is_directory {
            files.extend(files_under(storage, &entry).iter().map(|file| format!("{name}/{file}")));
        } else {
            let text = read(&[DataFile::unlisted(entry, &status, storage)]).join("\n");
            files.push(format!("{name}={text}"));
        }
    }
    files
}

fn strings(values: &[&str]) -> Vec<String> {
    values.iter().map(|value| value.to_string()).collect()
}

fn table(name: &str, keys: &[&str]) -> Table {
    let column = |name: &&str| FieldSchema::new(*name, HiveType::String);
    let input_format = "org.apache.hadoop.mapred.TextInputFormat".into();
    let storage = StorageDescriptor { columns: vec![column(&"c")], input_format, ..StorageDescriptor::default() };
    let partition_keys = keys.iter().map(column).collect();
    Table { name: TableName::new("default", name), storage, partition_keys, ..Table::default() }
}

fn external(name: &str, location: &str) -> Table {
    let mut table = Table { kind: TableKind::External, ..table(name, &[]) };
    table.storage.location = Some(location.into());
    table
}

/// Stages files of one row each.
fn stage(transaction: &mut Transaction, target: &str, rows: &[&str]) -> Result<Vec<StagedFile>> {
    let directory = transaction.stage(target)?;
    // Writers are not the commit, so none of its faults strikes them.
    let writer = Storage::reaching(transaction.storage().remotes.clone());
    let write = |(number, row)| {
        let path = directory.join(format!("part-{number}"));
        writer.write(&path, format!("{row}\n").as_bytes()).unwrap();
        StagedFile { path, rows: 1, number: None }
    };
    Ok(rows.iter().enumerate().map(write).collect())
}

fn insert(transaction: &mut Transaction, table: &Table, values: &[&str], rows: &[&str], overwrite: bool) -> Result<()> {
    let files = stage(transaction, location::of_table(table)?, rows)?;
    transaction.insert(Insert {
        table: table.clone(),
        partition: strings(values),
        files,
        overwrite,
        profiles: Vec::new(),
    });
    Ok(())
}

fn load(table: &Table, source: String, local: bool, overwrite: bool) -> Load {
    Load { table: table.clone(), partition: Vec::new(), source, local, overwrite }
}

/// The files that a query of these tables would read.
async fn list(warehouse: &Warehouse, names: &[&str]) -> Result<Vec<DataFile>> {
    let names: Vec<_> = names.iter().map(|name| TableName::new("default", name)).collect();
    let snapshot = warehouse.snapshot(&names).await?;
    let mut locations = Vec::new();
    for name in &names {
        let Some(table) = warehouse.metastore().table(name).await? else { continue };
        if table.is_partitioned() {
            let partitions = warehouse.metastore().partitions(&table).await?;
            locations.extend(partitions.into_iter().filter_map(|partition| partition.storage.location));
        } else {
            locations.extend(table.storage.location);
        }
    }
    Ok(snapshot.list_each(locations).await?.concat())
}

fn read(files: &[DataFile]) -> Vec<String> {
    let mut text = String::new();
    files.iter().for_each(|file| _ = file.open().unwrap().read_to_string(&mut text).unwrap());
    text.lines().map(String::from).collect()
}
