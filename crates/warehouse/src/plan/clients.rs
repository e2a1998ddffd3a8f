//! The operations of the metastore service's clients.

use skep_error::Result;
use skep_metastore::parameter::STATS_ACCURATE;
use skep_metastore::{
    Change, ClientWrite, Parameters, Partition, PartitionWrite, Table, TableEvent, partition_name, partition_values,
};

use super::Planner;
use super::partitions::partition_not_found;
use crate::acid::{Entry, EntryKind};
use crate::clients::ClientOperation;
use crate::location::{file_name, is_hidden};
use crate::statistics;

impl Planner<'_> {
    pub(super) async fn add_for_client(&mut self, operation: ClientOperation) -> Result<()> {
        match operation {
            ClientOperation::Begin => Ok(()),
            ClientOperation::Expect(table) => self.current(&table).await.map(drop),
            ClientOperation::CreateDirectories(locations) => {
                self.preload(&locations)?;
                locations.iter().try_for_each(|location| self.create_directory(&self.path(location)?))
            }
            ClientOperation::Forget(tables) => self.forget_tables(tables).await,
            ClientOperation::DropStatistics { table, values, column } => {
                let table = self.current(&table).await?;
                let mut part = self.parts(&table, Some(vec![values.clone()])).await?.pop();
                let part = part.as_mut().ok_or_else(|| partition_not_found(&table, &values))?;
                self.catalog.drop_column_statistics(&table, &values, column.as_deref()).await?;
                statistics::forget_columns(&mut part.parameters, column.as_deref());
                self.change(vec![with_parameters(&table, part, part.parameters.clone())]).await
            }
            ClientOperation::Commit(transaction) => {
                self.check_still_open(transaction).await?;
                for write in self.catalog.client_writes(transaction).await? {
                    self.record_client_write(transaction, write).await?;
                }
                self.change(vec![Change::EndTransaction(transaction)]).await
            }
        }
    }

    /// Their indexes are skep's own, so those lose their files too.
    async fn forget_tables(&mut self, tables: Vec<Table>) -> Result<()> {
        for table in &tables {
            self.current(table).await?;
        }
        let (indexes, tables): (Vec<_>, Vec<_>) =
            self.with_indexes(tables).await?.into_iter().partition(|table| table.index_name().is_some());
        for index in &indexes {
            self.drop_table(index, false).await?;
        }
        self.change(tables.into_iter().map(|table| Change::DropTable(table.name)).collect()).await
    }

    /// The client has said only where it may have written. The names of the directories there say what it did.
    async fn record_client_write(&mut self, transaction: i64, write: ClientWrite) -> Result<()> {
        let ClientWrite { table, write_id, partitions } = write;
        let Some(table) = self.catalog.table(&table).await?.filter(Table::is_transactional) else { return Ok(()) };
        let named =
            (!partitions.contains(&String::new())).then(|| partitions.iter().map(|name| partition_values(name)));
        let parts = self.parts(&table, named.map(Iterator::collect)).await?;
        self.preload(parts.iter().filter_map(|part| part.storage.location.as_ref()))?;
        let (mut writes, mut events, mut changes) = (Vec::new(), Vec::new(), Vec::new());
        for part in &parts {
            let Some(location) = &part.storage.location else { continue };
            let names = self.storage.entries(&self.path(location)?)?.into_iter().map(|entry| file_name(&entry));
            let entries: Vec<_> = names.filter(|name| !is_hidden(name)).map(Entry::<()>::named).collect();
            let own = entries.iter().filter(|entry| entry.spans(write_id) && entry.compaction.is_none());
            let Some(kind) = own.map(|entry| entry.kind).max_by_key(|kind| kind.as_write()) else { continue };
            let partition = partition_name(&table.partition_keys, &part.values);
            let hidden = entries.into_iter().filter(|entry| kind == EntryKind::Base && entry.last < write_id);
            let names: Vec<_> = hidden.map(|entry| entry.name).collect();
            if !names.is_empty() {
                events.push(TableEvent::Obsolete { partition: partition.clone(), names, compaction: None });
            }
            writes.push(PartitionWrite { partition, write_id, kind: kind.as_write() });
            let mut parameters = part.parameters.clone();
            changes.extend(parameters.remove(STATS_ACCURATE).map(|_| with_parameters(&table, part, parameters)));
        }
        self.check_conflicts(&table, transaction, &writes).await?;
        events.push(TableEvent::Written(writes));
        self.record_events(&table, events).await?;
        self.change(changes).await
    }

    /// The partitions that have these values or else all, in order. A table that has no keys stands for its only one.
    async fn parts(&mut self, table: &Table, values: Option<Vec<Vec<String>>>) -> Result<Vec<Partition>> {
        let whole = || Partition {
            storage: table.storage.clone(),
            parameters: table.parameters.clone(),
            ..Partition::default()
        };
        match values {
            _ if !table.is_partitioned() => Ok(vec![whole()]),
            Some(mut values) => {
                values.retain(|values| values.len() == table.partition_keys.len());
                self.catalog.partitions_by_values(table, &values).await
            }
            None => self.catalog.partitions(table).await,
        }
    }
}

fn with_parameters(table: &Table, part: &Partition, parameters: Parameters) -> Change {
    let name = table.name.clone();
    if !table.is_partitioned() {
        return Change::AlterTable { name, table: Table { parameters, ..table.clone() } };
    }
    Change::AlterPartition {
        table: name,
        values: part.values.clone(),
        partition: Partition { parameters, ..part.clone() },
    }
}
