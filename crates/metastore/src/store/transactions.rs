//! Open and aborted transactions, their locks, and the write ids that they hold.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use skep_error::Result;

use super::sql::{Cells, failed, query};
use super::{CatalogTransaction, Metastore};
use crate::remote::remote;
use crate::{HeldLock, Lock, LockMode, NewTransaction, Table, TableName, TransactionKind, TransactionStatus, WriteIds};

/// A writer that has died need not have been marked as aborted yet.
pub(super) const STATUSES: &str = "SELECT *, CASE WHEN last_heartbeat + timeout < $1 THEN 1 ELSE aborted END AS is_over
    FROM transactions ORDER BY id";
const LOCKS: &str = "SELECT *, aborted AS is_over FROM locks JOIN transactions ON id = transaction_id
    WHERE aborted = 0 AND last_heartbeat + timeout >= $1 ORDER BY id, number";
/// Those that the cleaner may take up. A client of the metastore service may write for a while after it is aborted.
const OVER: &str = "SELECT id FROM transactions LEFT JOIN client_transactions ON transaction_id = id
    WHERE (aborted = 0 AND last_heartbeat + timeout < $1) OR (aborted = 1 AND last_heartbeat + coalesce(grace, 0) <= $1)";

impl Metastore {
    /// Gives the transaction's id, and a write id for each table that is greater than the number beside it.
    pub async fn open_transaction(&self, new: &NewTransaction, written: &[(&Table, i64)]) -> Result<(i64, Vec<i64>)> {
        self.check_writable()?;
        remote!(self.open_transaction(new, written));
        let mut catalog = self.begin().await?;
        catalog.abort_expired().await?;
        catalog.check_locks(new.kind, &new.locks).await?;
        let id = catalog.add_transaction(new.kind, &new.user, &new.host, new.timeout).await?;
        for (number, Lock { database, table, partition, mode }) in (1_i64..).zip(&new.locks) {
            let insert = query("INSERT INTO locks VALUES ($1, $2, $3, $4, $5, $6)").bind(id).bind(number);
            let insert = insert.bind(database.as_str()).bind(table.as_deref()).bind(partition.as_deref());
            catalog.execute(insert.bind(mode.as_str())).await?;
        }
        let mut write_ids = Vec::new();
        for (table, taken) in written {
            write_ids.push(catalog.next_write_id(id, table, *taken).await?);
        }
        catalog.commit().await?;
        Ok((id, write_ids))
    }

    /// Gives false if the transaction is no longer open.
    pub async fn heartbeat(&self, transaction: i64) -> Result<bool> {
        remote!(self.heartbeat(transaction));
        let update = query("UPDATE transactions SET last_heartbeat = $2 WHERE id = $1 AND aborted = 0");
        Ok(self.execute_alone(update.bind(transaction).bind(now())).await? > 0)
    }

    /// For one that has committed, or is not going to.
    pub async fn end_transaction(&self, transaction: i64) -> Result<()> {
        remote!(self.end_transaction(transaction));
        self.apply(&[crate::Change::EndTransaction(transaction)]).await
    }

    /// Passes over a transaction that is not open. Its files, if it has any, are never read.
    pub async fn abort_transaction(&self, transaction: i64) -> Result<()> {
        remote!(self.abort_transaction(transaction));
        self.execute_alone(query("UPDATE transactions SET aborted = 1 WHERE id = $1").bind(transaction)).await.map(drop)
    }

    /// Aborts the transactions whose heartbeats have stopped, and gives those that can write no more.
    pub async fn aborted_transactions(&self) -> Result<Vec<i64>> {
        // What they leave in Hive's tables goes with the next compaction.
        if self.is_remote() {
            return Ok(Vec::new());
        }
        if self.read().await?.fetch(query(OVER).bind(now())).await?.is_empty() {
            return Ok(Vec::new());
        }
        let mut catalog = self.begin().await?;
        // Taken before the others are aborted, so that none that it finds is left open.
        let time = now();
        catalog.abort_expired().await?;
        let rows = catalog.fetch(query(OVER).bind(time)).await?;
        catalog.commit().await?;
        rows.iter().map(|row| row.get("id")).collect()
    }

    /// Those that are open or aborted, in order.
    pub async fn transactions(&self) -> Result<Vec<TransactionStatus>> {
        remote!(self.transactions());
        self.read().await?.fetch(query(STATUSES).bind(now())).await?.iter().map(read_status).collect()
    }

    pub async fn locks(&self) -> Result<Vec<HeldLock>> {
        remote!(self.locks());
        self.read().await?.locks().await
    }

    /// Fails if a `LOCK TABLE` stands in the way of a statement that needs these locks.
    pub async fn check_locks(&self, wanted: &[Lock]) -> Result<()> {
        if self.is_remote() {
            return Ok(());
        }
        self.read().await?.check_locks(TransactionKind::Write, wanted).await
    }

    pub async fn write_ids(&self, table: &Table) -> Result<WriteIds> {
        self.holding(table).read().await?.write_ids(table).await
    }

    /// The write id that an open or aborted transaction has of each table.
    pub async fn write_ids_of(&self, transaction: i64) -> Result<Vec<(TableName, i64)>> {
        let sql = "SELECT database_name, name, write_id FROM write_ids JOIN tables ON id = table_id
                   WHERE transaction_id = $1";
        let rows = self.read().await?.fetch(query(sql).bind(transaction)).await?;
        rows.iter().map(|row| Ok((read_table_name(row)?, row.get("write_id")?))).collect()
    }

    pub(super) async fn execute_alone(&self, statement: super::sql::Query<'_>) -> Result<usize> {
        let mut catalog = self.begin().await?;
        let changed = catalog.execute(statement).await?;
        catalog.commit().await.map(|()| changed)
    }
}

impl CatalogTransaction {
    pub async fn write_ids(&mut self, table: &Table) -> Result<WriteIds> {
        remote!(self.write_ids(table));
        let marks =
            self.fetch(query("SELECT write_id FROM high_watermarks WHERE table_id = $1").bind(table.id)).await?;
        let high_watermark = marks.first().map_or(Ok(0), |row| row.get("write_id"))?;
        let mut ids = WriteIds { high_watermark, ..WriteIds::default() };
        let sql = "SELECT write_id, aborted FROM write_ids JOIN transactions ON id = transaction_id
                   WHERE table_id = $1 ORDER BY write_id";
        for row in self.fetch(query(sql).bind(table.id)).await? {
            if row.flag("aborted")? { &mut ids.aborted } else { &mut ids.open }.push(row.get("write_id")?);
        }
        Ok(ids)
    }

    /// For a write that took no id beforehand. It is greater than `highest`, as a remote metastore's always is.
    pub async fn late_write_id(&mut self, table: &Table, highest: i64) -> Result<i64> {
        remote!(self.late_write_id(table));
        Ok(highest.saturating_add(1))
    }

    pub async fn is_open(&mut self, transaction: i64) -> Result<bool> {
        remote!(self.is_open(transaction));
        let select = query("SELECT id FROM transactions WHERE id = $1 AND aborted = 0").bind(transaction);
        Ok(!self.fetch(select).await?.is_empty())
    }

    /// For a write that was aborted under another catalog. Its files are never read, and the cleaner removes them.
    pub(crate) async fn add_aborted_write(&mut self, table: &Table, write_id: i64) -> Result<()> {
        let id = self.next_in("transactions").await?;
        let insert = query("INSERT INTO transactions VALUES ($1, 'DEFAULT', 1, 'hive', '', $2, $2, 0)");
        self.execute(insert.bind(id).bind(now())).await?;
        let insert = query("INSERT INTO write_ids VALUES ($1, $2, $3)").bind(id).bind(table.id).bind(write_id);
        self.execute(insert).await.map(drop)
    }

    pub(super) async fn add_transaction(
        &mut self,
        kind: TransactionKind,
        user: &str,
        host: &str,
        timeout: Duration,
    ) -> Result<i64> {
        let id = self.next_in("transactions").await?;
        let insert = query("INSERT INTO transactions VALUES ($1, $2, 0, $3, $4, $5, $5, $6)").bind(id);
        let insert = insert.bind(kind.as_str()).bind(user).bind(host).bind(now());
        self.execute(insert.bind(timeout.as_millis() as i64)).await.map(|_| id)
    }

    /// Gives the transaction a write id that is greater than `taken`, in the place of any that it has of the table.
    pub(super) async fn next_write_id(&mut self, transaction: i64, table: &Table, taken: i64) -> Result<i64> {
        let write_id = self.write_ids(table).await?.high_watermark.max(taken).saturating_add(1);
        self.hold_write_id(transaction, table.id, write_id).await.map(|()| write_id)
    }

    pub(super) async fn hold_write_id(&mut self, transaction: i64, table_id: i64, write_id: i64) -> Result<()> {
        self.raise_watermark(table_id, write_id).await?;
        let sql = "INSERT INTO write_ids VALUES ($1, $2, $3)
                   ON CONFLICT (transaction_id, table_id) DO UPDATE SET write_id = excluded.write_id";
        self.execute(query(sql).bind(transaction).bind(table_id).bind(write_id)).await.map(drop)
    }

    /// Takes its locks and write ids with it, so that whatever it wrote counts.
    pub(super) async fn end_transaction(&mut self, transaction: i64) -> Result<()> {
        self.execute(query("DELETE FROM transactions WHERE id = $1").bind(transaction)).await.map(drop)
    }

    pub(super) async fn raise_watermark(&mut self, table_id: i64, write_id: i64) -> Result<()> {
        let sql = "INSERT INTO high_watermarks VALUES ($1, $2) ON CONFLICT (table_id)
                   DO UPDATE SET write_id = excluded.write_id WHERE high_watermarks.write_id < excluded.write_id";
        self.execute(query(sql).bind(table_id).bind(write_id)).await.map(drop)
    }

    pub(super) async fn next_in(&mut self, sequence: &str) -> Result<i64> {
        let next = query("UPDATE sequences SET last_value = last_value + 1 WHERE name = $1 RETURNING last_value");
        let rows = self.fetch(next.bind(sequence)).await?;
        rows.first().ok_or_else(|| failed(format!("no sequence of {sequence}")))?.get("last_value")
    }

    pub(super) async fn abort_expired(&mut self) -> Result<()> {
        let sql = "UPDATE transactions SET aborted = 1 WHERE aborted = 0 AND last_heartbeat + timeout < $1";
        self.execute(query(sql).bind(now())).await.map(drop)
    }

    async fn locks(&mut self) -> Result<Vec<HeldLock>> {
        Ok([self.locks_of_statements().await?, self.locks_of_clients().await?].concat())
    }

    pub(super) async fn locks_of_statements(&mut self) -> Result<Vec<HeldLock>> {
        let read = |row: &Cells| {
            let lock = Lock {
                database: row.get("database_name")?,
                table: row.get("table_name")?,
                partition: row.get("partition_name")?,
                mode: row.choice("mode", LockMode::ALL, LockMode::as_str)?,
            };
            Ok(HeldLock { number: row.get("number")?, lock, holder: read_status(row)?, queued: None })
        };
        self.fetch(query(LOCKS).bind(now())).await?.iter().map(read).collect()
    }

    /// Statements never stand in one another's way, since the first to commit wins. Only `LOCK TABLE` does.
    async fn check_locks(&mut self, kind: TransactionKind, wanted: &[Lock]) -> Result<()> {
        let held = self.locks().await?;
        let obstacle = held.iter().find(|HeldLock { lock: held, holder, .. }| {
            let clashes = |lock: &Lock| {
                (lock.covers(held) || held.covers(lock)) && lock.mode.max(held.mode) > LockMode::SharedRead
            };
            [kind, holder.kind].contains(&TransactionKind::Lock) && wanted.iter().any(clashes)
        });
        let Some(HeldLock { lock, holder, .. }) = obstacle else { return Ok(()) };
        Err(lock.refusal(format_args!("transaction {} of {}", holder.id, holder.user)))
    }
}

pub(super) fn read_status(row: &Cells) -> Result<TransactionStatus> {
    Ok(TransactionStatus {
        id: row.get("id")?,
        kind: row.choice("kind", TransactionKind::ALL, TransactionKind::as_str)?,
        aborted: row.flag("is_over")?,
        user: row.get("user_name")?,
        host: row.get("host")?,
        started: row.get("started")?,
        last_heartbeat: row.get("last_heartbeat")?,
    })
}

pub(super) fn read_table_name(row: &Cells) -> Result<TableName> {
    Ok(TableName { database: row.get("database_name")?, name: row.get("name")? })
}

pub(super) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}
