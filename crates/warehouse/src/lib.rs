//! Hive's directories, and writes that are all or nothing.
//!
//! A statement stages its files, then commits with one durable record that names every move and catalog change. From
//! there it only rolls forward, and whoever comes next finishes it if it is interrupted. Readers list files under a
//! [`Snapshot`] and open them through [`DataFile`], so that they see each statement whole or not at all.
//! `docs/storage.md` gives the layout, the stored formats and the limits.

mod acid;
mod archive;
mod clients;
mod column_statistics;
mod commit;
mod data_file;
mod journal;
mod load;
pub mod location;
mod partition_rules;
mod plan;
mod remote;
mod scratch;
mod seal;
mod shared;
mod snapshot;
mod statistics;
mod step;
mod storage;
mod temporary;
#[cfg(test)]
mod tests;
mod transaction;

use std::path::Path;
use std::sync::Arc;

pub use archive::is_archived;
use skep_error::{Error, Result};
use skep_metastore::{Change, DEFAULT_DATABASE, Database, Metastore, PrincipalType, Remote, Table, TableName};
pub use skep_metastore::{DEFAULT_PARTITION, escape_path_name, partition_name, unescape_path_name};

pub use acid::{Compacted, Entry, EntryKind, Layout, OpenTransaction};
pub use column_statistics::{add_column_statistics, column_statistics};
pub use data_file::DataFile;
use journal::Journal;
pub use partition_rules::PartitionRules;
pub use seal::{Digest, Seal, SealedColumn};
pub use snapshot::{Discovery, Snapshot};
pub use statistics::{accurate_columns, accurate_row_count, describes_files, record_new_columns};
pub use storage::{
    Attributes, Hdfs, Identity, Reader, Sink, Status, Storage, forget_changed_listings, remember_listings,
};
pub use transaction::{EXPORT_METADATA, Insert, Load, Measurement, NewPartition, Rewrite, StagedFile, Transaction};

/// In a home, the directory that has one with the commits to each remote metastore.
const REMOTE_HOMES: &str = "remote";

#[derive(Clone)]
pub struct Warehouse {
    root: Arc<Path>,
    metastore: Metastore,
    storage: Storage,
    journal: Journal,
    /// Where this session keeps its temporary tables, once it has had one.
    private: Option<Arc<temporary::Private>>,
    /// In a warehouse of temporary tables, the catalog of the others, whose files it must respect.
    shared: Option<Metastore>,
    partition_rules: Arc<PartitionRules>,
    spares_external: bool,
}

impl Warehouse {
    /// Opens the warehouse whose tables go under `root` and whose commits are kept under `home`. Creates the default
    /// database on first use, and finishes interrupted commits.
    pub async fn open(home: impl AsRef<Path>, root: impl AsRef<Path>, metastore: Metastore) -> Result<Self> {
        let (home, root, storage) = (home.as_ref(), root.as_ref(), Storage::default());
        let mut home = storage.resolve(&location::absolute(home)?)?;
        // A commit must be finished in the catalog that it was made in.
        home.extend(metastore.remote().iter().flat_map(|remote| [REMOTE_HOMES, remote.identity()]));
        let journal = Journal::new(storage.clone(), home.into());
        journal.create()?;
        let servers_root = metastore.remote().map(Remote::root).filter(|root| location::to_path(root).is_ok());
        let root = match servers_root.or(root.to_str().filter(|root| root.contains("://"))) {
            Some(location) => location::to_path(location)?,
            None => location::absolute(root)?,
        };
        let (root, partition_rules) = (root.into(), Arc::default());
        let warehouse = Self {
            root,
            metastore,
            storage,
            journal,
            private: None,
            shared: None,
            partition_rules,
            spares_external: false,
        };
        warehouse.create_default_database().await?;
        if !warehouse.journal.pending()?.is_empty() {
            warehouse.snapshot(&[]).await?;
        }
        Ok(warehouse)
    }

    async fn create_default_database(&self) -> Result<()> {
        if self.metastore.is_remote() || self.metastore.database(DEFAULT_DATABASE).await?.is_some() {
            return Ok(());
        }
        // A home that has only just been made has nothing to protect.
        let mut metastore = self.metastore.clone();
        metastore.set_read_only(false);
        let mut catalog = metastore.begin().await?;
        // Another process may have won the race to create it.
        if catalog.database(DEFAULT_DATABASE).await?.is_none() {
            let database = Database {
                name: DEFAULT_DATABASE.into(),
                description: Some("Default Hive database".into()),
                location: location::from_path(&self.root),
                owner: Some("public".into()),
                owner_type: PrincipalType::Role,
                create_time: journal::now_in_seconds(),
                ..Database::default()
            };
            catalog.apply(&[Change::CreateDatabase(database)]).await?;
        }
        catalog.commit().await
    }

    /// For reading. Statements write through [`begin`](Self::begin).
    pub fn metastore(&self) -> &Metastore {
        &self.metastore
    }

    /// Makes this handle refuse every commit, and leave interrupted ones as they are.
    pub fn make_read_only(&mut self) {
        self.metastore.set_read_only(true);
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// Gives this handle a session's way to remote files. Until then it reaches only local ones.
    pub fn set_storage(&mut self, storage: Storage) {
        self.storage = storage;
    }

    /// With symbolic links resolved.
    pub fn home(&self) -> &Path {
        let home = self.journal.home();
        if self.metastore.is_remote() { location::parent(location::parent(home)) } else { home }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where a database goes unless it is given a location.
    pub fn default_database_location(&self, name: &str) -> String {
        let name = format!("{}.db", directory_name(name));
        match self.metastore.remote() {
            Some(remote) => location::join(remote.databases_directory(), &name),
            None => location::from_path(&self.root.join(name)),
        }
    }

    /// Where a table goes unless it is given a location. As in Hive, the default database follows the warehouse
    /// directory of the session, whatever location it was created with.
    pub fn default_table_location(&self, database: &Database, table: &Table) -> String {
        let name = directory_name(&table.name.name);
        if let Some(remote) = self.metastore.remote() {
            return location::join(&remote.tables_directory(database, table), &name);
        }
        match &database.managed_location {
            Some(managed) if !table.is_external() => location::join(managed, &name),
            _ if database.name == DEFAULT_DATABASE => location::from_path(&self.root.join(name)),
            _ => location::join(&database.location, &name),
        }
    }

    pub fn partition_rules(&self) -> &PartitionRules {
        &self.partition_rules
    }

    /// Applies to the transactions that this handle begins from now on.
    pub fn set_partition_rules(&mut self, rules: PartitionRules) {
        self.partition_rules = Arc::new(rules);
    }

    /// Has a drop leave the files of an external table even under `external.table.purge`, as it does before Hive 4.
    pub fn spare_external_tables(&mut self, spares: bool) {
        self.spares_external = spares;
    }

    fn deletes_files_of(&self, table: &Table) -> bool {
        table.owns_data() && !(self.spares_external && table.is_declared_external())
    }

    /// Waits for the commit under way and finishes interrupted ones. Fails if one on `tables` cannot be finished.
    pub async fn snapshot(&self, tables: &[TableName]) -> Result<Snapshot> {
        let (warehouse, tables) = (self.clone(), tables.to_vec());
        blocking(async move || {
            // Nobody else commits to the temporary tables, so there is only an interrupted commit to finish.
            if let Some(private) = &warehouse.private {
                Snapshot::take(private.warehouse_of(&warehouse), tables.clone()).await?;
            }
            Snapshot::take(warehouse, tables).await
        })
        .await
    }

    pub fn begin(&self) -> Transaction {
        Transaction::new(self.clone())
    }
}

/// Hive spells anything but letters, digits and `_` in a name as `-code-`, so no name can leave its parent directory.
fn directory_name(name: &str) -> String {
    let spell = |c: char| if c.is_alphanumeric() || c == '_' { c.to_string() } else { format!("-{}-", c as u32) };
    name.to_lowercase().chars().map(spell).collect()
}

/// Runs work that waits on disks and locks as well as on the metastore, on a thread that may block.
async fn blocking<T: Send + 'static>(work: impl AsyncFnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let runtime = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(work())).await.map_err(Error::internal)?
}
