//! Transactional tables: which of their directories count, the transactions that read and write them, and the cleaner.
//!
//! A write reaches its table only with the commit that ends its transaction, under the same lock as any other. So
//! skep's own writers never leave files that readers must know to ignore. `docs/transactions.md` has the whole story.

mod cleaner;
mod layout;
mod open;

use std::path::PathBuf;

use skep_error::Result;
use skep_metastore::{Table, Version, WriteIds};

pub(crate) use self::layout::BASE_MARKER;
pub use self::layout::{Entry, EntryKind, Layout};
pub use self::open::OpenTransaction;
use crate::transaction::{NewFile, Operation, new_files};
use crate::{DataFile, Insert, Snapshot, StagedFile, Transaction, Warehouse, blocking, location};

/// The files that a compaction has made of some of a partition's entries.
pub struct Compacted {
    pub id: i64,
    pub table: Table,
    pub partition: Vec<String>,
    /// The commit fails unless each of these still counts.
    pub replaced: Vec<String>,
    pub entries: Vec<Entry<StagedFile>>,
}

pub(crate) enum AcidOperation {
    /// The commit is that of this transaction.
    Within(i64),
    Token {
        table: Table,
        token: String,
    },
    Compacted(Box<Compacted>),
    /// Takes away those of the entries named that no longer count.
    Clean {
        table: Table,
        location: String,
        names: Vec<String>,
    },
}

impl Transaction {
    /// Makes the commit fail if the transaction has been aborted or has lost to another, and otherwise end it.
    pub fn within(&mut self, open: &OpenTransaction) {
        self.operations.push(Operation::Acid(AcidOperation::Within(open.id())));
    }

    /// Another that has nothing declared, within the same open transaction if this is in one.
    pub fn beside(&self) -> Self {
        let mut other = self.warehouse.begin();
        if let Some(Operation::Acid(AcidOperation::Within(id))) = self.operations.first() {
            other.operations.push(Operation::Acid(AcidOperation::Within(*id)));
        }
        other
    }

    /// An insert whose write id is known. In a full ACID table its files hold events, and each has a number.
    ///
    /// Other writes to a transactional table take their ids as they commit.
    pub fn insert_version(&mut self, insert: Insert, version: Version) {
        self.insert(insert);
        if let Some(Operation::Write(write)) = self.operations.last_mut() {
            write.version = Some(version);
        }
    }

    /// Makes the commit fail if the table has had a batch under this token.
    pub fn use_token(&mut self, table: Table, token: String) {
        self.operations.push(Operation::Acid(AcidOperation::Token { table, token }));
    }

    pub fn compacted(&mut self, compacted: Compacted) {
        self.operations.push(Operation::Acid(AcidOperation::Compacted(Box::new(compacted))));
    }
}

impl Entry<StagedFile> {
    pub(crate) fn into_new_files(self) -> Entry<NewFile> {
        let Self { name, kind, first, last, statement, compaction, files } = self;
        Entry { name, kind, first, last, statement, compaction, files: new_files(files) }
    }
}

impl Warehouse {
    /// What counts at each of a transactional table's locations.
    pub async fn layouts(&self, snapshot: &Snapshot, table: &Table, locations: Vec<String>) -> Result<Vec<Layout>> {
        self.layouts_with(&snapshot.write_ids(table).await?, snapshot, locations).await
    }

    async fn layouts_with(&self, ids: &WriteIds, snapshot: &Snapshot, locations: Vec<String>) -> Result<Vec<Layout>> {
        let listings = snapshot.list_each(locations.clone()).await?;
        self.read_layouts(ids.clone(), locations, listings).await
    }

    /// The greatest write id that a directory of the table is named after, whoever put it there.
    pub async fn highest_write_id(&self, table: &Table) -> Result<i64> {
        let locations = self.locations(table).await?;
        let no_files = vec![Vec::new(); locations.len()];
        let layouts = self.read_layouts(WriteIds::default(), locations, no_files).await?;
        Ok(layouts.iter().map(|layout| layout.highest).max().unwrap_or(0))
    }

    /// Of each partition, or of the table if it has none.
    async fn locations(&self, table: &Table) -> Result<Vec<String>> {
        if !table.is_partitioned() {
            return Ok(vec![location::of_table(table)?.to_owned()]);
        }
        Ok(self.metastore.partitions(table).await?.into_iter().filter_map(|found| found.storage.location).collect())
    }

    async fn read_layouts(
        &self,
        ids: WriteIds,
        locations: Vec<String>,
        listings: Vec<Vec<DataFile>>,
    ) -> Result<Vec<Layout>> {
        let storage = self.storage.clone();
        blocking(async move || {
            let roots = locations.iter().map(|location| location::to_path(location)).collect::<Result<Vec<_>>>()?;
            let storage =
                storage.preloaded(roots.iter().filter(|root| location::is_remote(root)).cloned().collect())?;
            let read = |(root, files)| Layout::read(&storage, root, files, |file: &DataFile| &file.path, &ids);
            roots.iter().map(PathBuf::as_path).zip(listings).map(read).collect()
        })
        .await
    }
}
