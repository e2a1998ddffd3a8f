//! Temporary tables: a second warehouse, with a catalog and a journal of its own, that only one session knows of.
//!
//! Its home is a staging directory of the shared warehouse that is never committed. So it is locked while the session
//! lives, removed when the session ends, and collected like any abandoned staging if the process is killed.

use std::collections::HashMap;
use std::sync::Arc;

use skep_error::Result;
use skep_metastore::{Database, Metastore, Table, TableName};

use crate::acid::AcidOperation;
use crate::commit::commit;
use crate::journal::Journal;
use crate::plan::Reads;
use crate::scratch::Staging;
use crate::transaction::Operation;
use crate::{Warehouse, location};

pub(crate) struct Private {
    pub warehouse: Warehouse,
    _home: Staging,
}

impl Warehouse {
    /// Gives this handle, and the clones that are made of it from now on, a place for temporary tables unless it has
    /// one. The tables last as long as any of those handles. Returns an unused location for one more.
    pub async fn new_temporary_location(&mut self) -> Result<String> {
        let private = match &self.private {
            Some(private) => Arc::clone(private),
            None => Arc::new(Private::create(self).await?),
        };
        let directory = private.warehouse.journal.home().join("tables").join(uuid::Uuid::new_v4().to_string());
        self.metastore = self.metastore.behind(private.warehouse.metastore.clone());
        self.private = Some(private);
        Ok(location::from_path(&directory))
    }
}

impl Private {
    async fn create(shared: &Warehouse) -> Result<Self> {
        let mut home = Staging::new(shared);
        let journal = Journal::new(shared.storage.clone(), home.root()?.into());
        journal.create()?;
        let metastore = Metastore::open(journal.home().join("metastore.db")).await?.without_notifications();
        let warehouse = Warehouse { metastore, journal, shared: Some(shared.metastore.clone()), ..shared.clone() };
        Ok(Self { warehouse, _home: home })
    }

    /// The warehouse of the temporary tables, with the settings that the session has now.
    pub fn warehouse_of(&self, shared: &Warehouse) -> Warehouse {
        Warehouse { storage: shared.storage.clone(), ..self.warehouse.clone() }
    }

    /// Commits the operations on temporary tables, and returns the others. The files stay where they were staged until
    /// the commit moves them.
    pub async fn commit_own(
        &self,
        shared: &Warehouse,
        operations: Vec<Operation>,
        reads: &Reads,
    ) -> Result<Vec<Operation>> {
        let tables = operations.iter().filter_map(Operation::table);
        let mut is_temporary: HashMap<_, _> = tables.map(|table| (table.name.clone(), table.temporary)).collect();
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for operation in operations {
            match operation {
                Operation::Changes(changes) => {
                    for change in changes {
                        let is_own = match change.table() {
                            Some(name) => self.has_table(name, &mut is_temporary).await?,
                            None => false,
                        };
                        Operation::push_change(if is_own { &mut own } else { &mut others }, change);
                    }
                }
                Operation::DropDatabase { name, cascade } => {
                    // As in Hive, temporary tables do not keep their database from being dropped.
                    if cascade && self.has_database(&name).await? {
                        own.push(Operation::DropDatabase { name: name.clone(), cascade });
                    }
                    others.push(Operation::DropDatabase { name, cascade });
                }
                _ if operation.table().is_some_and(|table| table.temporary) => {
                    own.extend(self.missing_database(&operation).await?.map(Operation::CreateDatabase));
                    own.push(operation);
                }
                _ => others.push(operation),
            }
        }
        if !own.is_empty() {
            let warehouse = self.warehouse_of(shared);
            commit(&warehouse, Staging::new(&warehouse), own, reads).await?;
        }
        Ok(others)
    }

    /// `known` starts with the tables that the transaction has whole, since one that it creates may be hidden.
    async fn has_table(&self, name: &TableName, known: &mut HashMap<TableName, bool>) -> Result<bool> {
        if !known.contains_key(name) {
            known.insert(name.clone(), self.warehouse.metastore.table(name).await?.is_some());
        }
        Ok(known[name])
    }

    async fn has_database(&self, name: &str) -> Result<bool> {
        Ok(self.warehouse.metastore.database(name).await?.is_some())
    }

    /// The private catalog has a stand-in for each database that a temporary table has been in.
    async fn missing_database(&self, operation: &Operation) -> Result<Option<Database>> {
        let name = match operation {
            Operation::CreateTable(table) => &table.name.database,
            Operation::AlterTable { new, .. } => &new.name.database,
            _ => return Ok(None),
        };
        let location = location::from_path(&self.warehouse.journal.home().join("databases"));
        Ok((!self.has_database(name).await?).then(|| Database { name: name.clone(), location, ..Database::default() }))
    }
}

impl Operation {
    fn table(&self) -> Option<&Table> {
        match self {
            Self::CreateTable(table)
            | Self::AlterTable { old: table, .. }
            | Self::DropTable { table, .. }
            | Self::AddPartitions { table, .. }
            | Self::AlterPartitions { table, .. }
            | Self::DropPartitions { table, .. }
            | Self::ExchangePartitions { source: table, .. }
            | Self::Rewrite { table, .. }
            | Self::RecordStatistics { table, .. }
            | Self::Truncate { table, .. } => Some(table),
            Self::Repack(repacking) => Some(&repacking.table),
            Self::Write(write) => Some(&write.table),
            Self::Acid(AcidOperation::Token { table, .. }) => Some(table),
            Self::Acid(_)
            | Self::Client(_)
            | Self::Changes(_)
            | Self::CreateDatabase(_)
            | Self::DropDatabase { .. }
            | Self::OverwriteDirectory { .. }
            | Self::Export { .. } => None,
        }
    }
}
