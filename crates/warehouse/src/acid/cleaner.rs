//! Takes away the directories that no open transaction can be reading, and those of aborted transactions.

use std::collections::BTreeSet;

use skep_error::Result;
use skep_metastore::{Change, Cleanup, Table, TableEvent, TableName};

use super::{AcidOperation, Entry};
use crate::transaction::Operation;
use crate::{Transaction, Warehouse};

impl Warehouse {
    /// Does all that is due, and goes on past what fails. Gives the first error. The caller must hold no snapshot.
    pub async fn clean(&self) -> Result<()> {
        let mut outcome = Ok(());
        for warehouse in self.private.iter().map(|private| &private.warehouse).chain([self]) {
            // The session's temporary tables must not hide those that the catalog names.
            let warehouse = Self { private: None, metastore: warehouse.metastore.alone(), ..warehouse.clone() };
            for transaction in warehouse.metastore.aborted_transactions().await? {
                outcome = outcome.and(warehouse.forget_aborted(transaction).await);
            }
            for cleanups in warehouse.metastore.due_cleanups().await?.chunk_by(|a, b| a.part.table == b.part.table) {
                outcome = outcome.and(warehouse.remove_obsolete(cleanups).await);
            }
        }
        outcome
    }

    async fn remove_obsolete(&self, cleanups: &[Cleanup]) -> Result<()> {
        let Some(table) = self.metastore.table(&cleanups[0].part.table).await? else { return Ok(()) };
        let mut transaction = self.begin();
        for Cleanup { id, part, names, as_of } in cleanups {
            let storage = match table.is_partitioned() {
                true => self.metastore.partition(&table, &part.values).await?.map(|partition| partition.storage),
                false => Some(table.storage.clone()),
            };
            if let Some(location) = storage.and_then(|storage| storage.location) {
                let mut names = names.clone();
                if let Some(ids) = as_of {
                    let layouts = self.layouts_with(ids, &self.snapshot(&[]).await?, vec![location.clone()]).await?;
                    names.extend(layouts.into_iter().flat_map(|layout| layout.unwanted));
                }
                transaction.clean(&table, location, names);
            }
            transaction.change(Change::RecordEvent { table: table.name.clone(), event: TableEvent::Cleaned(*id) });
        }
        transaction.commit().await
    }

    /// Once it is forgotten its write ids count as committed, so it is kept while a streamed delta may hold its rows.
    async fn forget_aborted(&self, aborted: i64) -> Result<()> {
        let (mut transaction, mut is_mixed_in) = (self.begin(), false);
        for (table, write_id) in self.metastore.write_ids_of(aborted).await? {
            is_mixed_in |= self.clean_aborted(&table, write_id, &mut transaction).await?;
        }
        if !is_mixed_in {
            transaction.change(Change::EndTransaction(aborted));
        }
        transaction.commit().await
    }

    /// Gives whether the write shares a directory with committed ones.
    async fn clean_aborted(&self, name: &TableName, write_id: i64, transaction: &mut Transaction) -> Result<bool> {
        let snapshot = self.snapshot(std::slice::from_ref(name)).await?;
        let Some(table) = self.metastore.table(name).await? else { return Ok(false) };
        // Hive fills the directory of a dynamic partition before it adds the partition.
        let unknown = snapshot.discover_partitions(&table).await?.partitions.into_iter().filter_map(|new| new.location);
        let locations = Vec::from_iter(BTreeSet::from_iter(self.locations(&table).await?.into_iter().chain(unknown)));
        let mut is_mixed_in = false;
        for (layout, location) in self.layouts(&snapshot, &table, locations.clone()).await?.into_iter().zip(locations) {
            is_mixed_in |= layout.current.iter().any(|entry| entry.spans(write_id) && entry.compaction.is_none());
            let is_its = |name: &String| {
                let entry = Entry::<()>::named(name.clone());
                entry.compaction.is_none() && entry.spans(write_id)
            };
            let own: Vec<_> = layout.unwanted.into_iter().filter(is_its).collect();
            if !own.is_empty() {
                transaction.clean(&table, location, own);
            }
        }
        Ok(is_mixed_in)
    }
}

impl Transaction {
    fn clean(&mut self, table: &Table, location: String, names: Vec<String>) {
        self.operations.push(Operation::Acid(AcidOperation::Clean { table: table.clone(), location, names }));
    }
}
