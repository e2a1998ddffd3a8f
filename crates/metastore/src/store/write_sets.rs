//! What commits record of transactional tables: the writes that others may conflict with, and streamed batches.

use skep_error::Result;

use super::sql::{BATCH, Cells, query, query_with_rows};
use super::transactions::now;
use super::{CatalogTransaction, Metastore};
use crate::{PartitionWrite, Table, TableEvent, TableName, WriteKind};

/// How long a batch that is sent again is known for what it is.
const TOKEN_MILLIS: i64 = 30 * 24 * 60 * 60 * 1000;

const FORGET_SEEN: &str = "DELETE FROM write_set WHERE table_id = $1
    AND NOT EXISTS (SELECT id FROM transactions WHERE aborted = 0 AND kind = 'DEFAULT' AND id <= commit_id)";

impl Metastore {
    /// Whether a streamed batch has landed in the table under this token.
    pub async fn has_token(&self, table: &Table, token: &str) -> Result<bool> {
        self.holding(table).read().await?.has_token(table, token).await
    }
}

impl CatalogTransaction {
    pub async fn has_token(&mut self, table: &Table, token: &str) -> Result<bool> {
        if self.remote().is_some() {
            return Ok(false);
        }
        let select = query("SELECT token FROM batch_tokens WHERE table_id = $1 AND token = $2");
        Ok(!self.fetch(select.bind(table.id).bind(token)).await?.is_empty())
    }

    /// The writes to a table that have been committed since an open transaction began.
    pub async fn writes_since(&mut self, table: &Table, transaction: i64) -> Result<Vec<PartitionWrite>> {
        // A remote metastore looks for conflicts itself, at the commit.
        if self.remote().is_some() {
            return Ok(Vec::new());
        }
        let select = query("SELECT * FROM write_set WHERE table_id = $1 AND commit_id >= $2");
        let read = |row: &Cells| {
            let kind = row.choice("kind", WriteKind::ALL, WriteKind::as_str)?;
            Ok(PartitionWrite { partition: row.get("partition_name")?, write_id: row.get("write_id")?, kind })
        };
        self.fetch(select.bind(table.id).bind(transaction)).await?.iter().map(read).collect()
    }

    pub(super) async fn record_event(&mut self, name: &TableName, event: &TableEvent) -> Result<()> {
        let table_id = self.existing_table(name).await?.0.id;
        match event {
            TableEvent::RaiseWatermark(write_id) => self.raise_watermark(table_id, *write_id).await,
            TableEvent::Written(writes) => {
                self.mark_changed(table_id, writes).await?;
                self.add_to_write_set(table_id, writes).await
            }
            TableEvent::Token(token) => {
                self.execute(query("DELETE FROM batch_tokens WHERE committed < $1").bind(now() - TOKEN_MILLIS)).await?;
                let insert = query("INSERT INTO batch_tokens VALUES ($1, $2, $3)").bind(table_id).bind(token.as_str());
                self.execute(insert.bind(now())).await.map(drop)
            }
            TableEvent::Compacted { compaction, highest_write_id } => {
                self.record_compacted(*compaction, *highest_write_id).await
            }
            TableEvent::Obsolete { partition, names, compaction } => {
                self.add_cleanup(table_id, partition, names, *compaction).await
            }
            TableEvent::Cleaned(cleanup) => self.end_cleanup(*cleanup).await,
        }
    }

    /// An update that has read a partition must not commit to another that has since taken its name.
    pub(super) async fn record_dropped(&mut self, table: &Table, partitions: &[&String]) -> Result<()> {
        if partitions.is_empty() || !table.is_transactional() {
            return Ok(());
        }
        let emptied =
            |name: &&String| PartitionWrite { partition: (*name).clone(), write_id: 0, kind: WriteKind::Overwrite };
        self.add_to_write_set(table.id, &Vec::from_iter(partitions.iter().map(emptied))).await
    }

    pub(super) async fn commit_id(&mut self) -> Result<i64> {
        let rows = self.fetch(query("SELECT last_value FROM sequences WHERE name = 'transactions'")).await?;
        rows.first().map_or(Ok(0), |row| row.get("last_value"))
    }

    async fn add_to_write_set(&mut self, table_id: i64, writes: &[PartitionWrite]) -> Result<()> {
        self.execute(query(FORGET_SEEN).bind(table_id)).await?;
        let commit_id = self.commit_id().await?;
        for batch in writes.chunks(BATCH) {
            let sql = "INSERT INTO write_set SELECT $1, $2, * FROM (VALUES {rows}) AS new";
            let insert = query_with_rows(sql, 2, batch.len(), 3).bind(table_id).bind(commit_id);
            let insert = batch.iter().fold(insert, |insert, write| {
                insert.bind(write.partition.as_str()).bind(write.write_id).bind(write.kind.as_str())
            });
            self.execute(insert).await?;
        }
        Ok(())
    }

    async fn mark_changed(&mut self, table_id: i64, writes: &[PartitionWrite]) -> Result<()> {
        for batch in writes.chunks(BATCH) {
            let sql = "INSERT INTO changed_partitions VALUES {rows} ON CONFLICT DO NOTHING";
            let insert = query_with_rows(sql, 0, batch.len(), 2);
            let insert =
                batch.iter().fold(insert, |insert, write| insert.bind(table_id).bind(write.partition.as_str()));
            self.execute(insert).await?;
        }
        Ok(())
    }
}
