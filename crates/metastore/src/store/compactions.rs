//! The compaction queue, and the directories that wait for the cleaner.

use skep_error::Result;

use super::sql::{Cells, json, query};
use super::transactions::{now, read_table_name};
use super::{CatalogTransaction, Metastore};
use crate::partition_name::partition_values;
use crate::remote::remote;
use crate::{Cleanup, Compaction, CompactionKind, CompactionRequest, CompactionState, Part, Table};

/// How many of a partition's compactions that have ended are kept.
const HISTORY: i64 = 3;

const FORGET_OLD: &str = "DELETE FROM compactions WHERE id IN (
    SELECT id FROM compactions WHERE table_id = $1 AND partition_name = $2 AND state IN ('succeeded', 'failed', 'aborted')
    ORDER BY id DESC LIMIT 1000000 OFFSET $3)";
/// A worker that has died leaves its compaction as `working`, and its transaction as aborted or gone.
const COMPACTIONS: &str = "SELECT c.*, t.database_name, t.name,
        CASE WHEN state = 'working' AND x.id IS NULL THEN 'failed' ELSE state END AS present_state
    FROM compactions c JOIN tables t ON t.id = table_id
    LEFT JOIN transactions x ON x.id = transaction_id AND aborted = 0 ORDER BY c.id";
const DUE_CLEANUPS: &str = "SELECT c.*, t.database_name, t.name FROM cleanups c JOIN tables t ON t.id = table_id
    WHERE NOT EXISTS (SELECT id FROM transactions WHERE aborted = 0 AND kind <> 'LOCK' AND id <= commit_id)
    ORDER BY c.id";

impl Metastore {
    /// Gives the id. A request that is already waiting for the partition is renewed, and keeps the greater kind.
    pub async fn enqueue_compaction(&self, table: &Table, request: &CompactionRequest) -> Result<i64> {
        remote!(self.enqueue_compaction(request));
        let (mut catalog, partition) = (self.begin().await?, request.part.name.as_str());
        catalog.execute(query(FORGET_OLD).bind(table.id).bind(partition).bind(HISTORY)).await?;
        let sql = "DELETE FROM compactions WHERE table_id = $1 AND partition_name = $2 AND state = 'initiated'
                   RETURNING id, kind";
        let (id, kind) = match catalog.fetch(query(sql).bind(table.id).bind(partition)).await?.first() {
            Some(waiting) => (waiting.get("id")?, request.kind.max(read_kind(waiting)?)),
            None => (catalog.next_in("compactions").await?, request.kind),
        };
        let sql = "INSERT INTO compactions (id, table_id, partition_name, kind, state, properties, initiator,
                   initiator_host, enqueued) VALUES ($1, $2, $3, $4, 'initiated', $5, $6, $7, $8)";
        let insert = query(sql).bind(id).bind(table.id).bind(partition).bind(kind.as_str());
        let insert = insert.bind(json(&request.properties)?).bind(request.initiator.as_str());
        catalog.execute(insert.bind(request.initiator_host.as_str()).bind(now())).await?;
        catalog.commit().await.map(|()| id)
    }

    /// Gives false unless the compaction was still waiting for a worker.
    pub async fn start_compaction(&self, id: i64, transaction: i64, host: &str) -> Result<bool> {
        remote!(self.start_compaction(id, transaction, host));
        let sql = "UPDATE compactions SET state = 'working', transaction_id = $2, worker_host = $3, started = $4
                   WHERE id = $1 AND state = 'initiated'";
        Ok(self.execute_alone(query(sql).bind(id).bind(transaction).bind(host).bind(now())).await? > 0)
    }

    /// For a compaction that commits nothing. Gives false if it had ended or committed already.
    pub async fn end_compaction(&self, id: i64, state: CompactionState, error: Option<&str>) -> Result<bool> {
        remote!(self.end_compaction(id, state, error));
        let sql = "UPDATE compactions SET state = $2, error = $3, ended = $4
                   WHERE id = $1 AND state IN ('initiated', 'working')";
        Ok(self.execute_alone(query(sql).bind(id).bind(state.as_str()).bind(error).bind(now())).await? > 0)
    }

    /// In the order in which they were asked for.
    pub async fn compactions(&self) -> Result<Vec<Compaction>> {
        remote!(self.compactions());
        self.read().await?.fetch(query(COMPACTIONS)).await?.iter().map(read_compaction).collect()
    }

    /// Those that a worker of skep's may take.
    pub async fn waiting_compactions(&self) -> Result<Vec<Compaction>> {
        remote!(self.waiting_compactions());
        let is_waiting = |compaction: &Compaction| compaction.state == CompactionState::Initiated;
        Ok(self.compactions().await?.into_iter().filter(is_waiting).collect())
    }

    /// What has been written to since the last call.
    pub async fn take_changed_partitions(&self) -> Result<Vec<Part>> {
        // Hive's metastore has an initiator of its own.
        if self.is_remote() {
            return Ok(Vec::new());
        }
        let mut catalog = self.begin().await?;
        let sql = "SELECT database_name, name, partition_name FROM changed_partitions JOIN tables ON id = table_id";
        let parts = catalog.fetch(query(sql)).await?.iter().map(read_part).collect::<Result<_>>()?;
        catalog.execute(query("DELETE FROM changed_partitions")).await?;
        catalog.commit().await.map(|()| parts)
    }

    /// Those that every open transaction began after.
    pub async fn due_cleanups(&self) -> Result<Vec<Cleanup>> {
        remote!(self.due_cleanups());
        let read = |row: &Cells| {
            Ok(Cleanup { id: row.get("id")?, part: read_part(row)?, names: row.json("names")?, as_of: None })
        };
        self.read().await?.fetch(query(DUE_CLEANUPS)).await?.iter().map(read).collect()
    }
}

impl CatalogTransaction {
    pub(super) async fn record_compacted(&mut self, id: i64, highest_write_id: i64) -> Result<()> {
        let sql =
            "UPDATE compactions SET state = 'ready for cleaning', highest_write_id = $2, ended = $3 WHERE id = $1";
        self.execute(query(sql).bind(id).bind(highest_write_id).bind(now())).await.map(drop)
    }

    pub(super) async fn add_cleanup(
        &mut self,
        table_id: i64,
        partition: &str,
        names: &[String],
        compaction: Option<i64>,
    ) -> Result<()> {
        let (id, commit_id) = (self.next_in("cleanups").await?, self.commit_id().await?);
        let insert = query("INSERT INTO cleanups VALUES ($1, $2, $3, $4, $5, $6)").bind(id).bind(table_id);
        self.execute(insert.bind(partition).bind(commit_id).bind(json(&names)?).bind(compaction)).await.map(drop)
    }

    pub(super) async fn end_cleanup(&mut self, id: i64) -> Result<()> {
        let sql =
            "UPDATE compactions SET state = 'succeeded' WHERE id IN (SELECT compaction_id FROM cleanups WHERE id = $1)";
        self.execute(query(sql).bind(id)).await?;
        self.execute(query("DELETE FROM cleanups WHERE id = $1").bind(id)).await.map(drop)
    }
}

fn read_kind(row: &Cells) -> Result<CompactionKind> {
    row.choice("kind", CompactionKind::ALL, CompactionKind::as_str)
}

fn read_part(row: &Cells) -> Result<Part> {
    let name: String = row.get("partition_name")?;
    Ok(Part { table: read_table_name(row)?, values: partition_values(&name), name })
}

fn read_compaction(row: &Cells) -> Result<Compaction> {
    Ok(Compaction {
        id: row.get("id")?,
        request: CompactionRequest {
            part: read_part(row)?,
            kind: read_kind(row)?,
            properties: row.json("properties")?,
            initiator: row.get("initiator")?,
            initiator_host: row.get("initiator_host")?,
        },
        state: row.choice("present_state", CompactionState::ALL, CompactionState::as_str)?,
        enqueued: row.get("enqueued")?,
        transaction: row.get("transaction_id")?,
        worker_host: row.get("worker_host")?,
        started: row.get("started")?,
        ended: row.get("ended")?,
        highest_write_id: row.get("highest_write_id")?,
        error: row.get("error")?,
    })
}
