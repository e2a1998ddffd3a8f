//! The transactions of the metastore service's clients.
//!
//! Unlike a statement, a client puts files in a table before it commits, and may go on doing so after it is aborted.

use skep_error::Result;

use super::sql::{BATCH, Cells, query, query_with_rows};
use super::transactions::{STATUSES, now, read_status, read_table_name};
use super::{CatalogTransaction, Metastore};
use crate::{
    ClientTransaction, ClientWrite, Requester, Table, TableName, TransactionKind, TransactionStatus, WriteIds,
};

/// How long a writer that has gone silent is taken to be still writing: Hive's `aborted.txn.time.threshold`.
const SILENT_WRITER_MILLIS: i64 = 12 * 60 * 60 * 1000;

const STANDINGS: &str = "SELECT id, owner, CASE WHEN last_heartbeat + timeout < $1 THEN 1 ELSE aborted END AS is_over
    FROM transactions JOIN client_transactions ON transaction_id = id WHERE id BETWEEN $2 AND $3 ORDER BY id";

impl Metastore {
    pub async fn open_client_transactions(&self, count: usize, requester: &Requester) -> Result<Vec<i64>> {
        let (mut catalog, mut ids) = (self.begin().await?, Vec::new());
        let Requester { owner, user, host, timeout, .. } = requester;
        for _ in 0..count {
            // A reader is of this kind too, for which the writes that it must not see are remembered.
            let id = catalog.add_transaction(TransactionKind::Write, user, host, *timeout).await?;
            let insert = query("INSERT INTO client_transactions VALUES ($1, $2, 0)");
            catalog.execute(insert.bind(id).bind(owner.as_str())).await?;
            ids.push(id);
        }
        catalog.commit().await.map(|()| ids)
    }

    /// Those from `first` to `last` that clients have opened and not committed, with their ids.
    pub async fn client_transactions(&self, first: i64, last: i64) -> Result<Vec<(i64, ClientTransaction)>> {
        let read = |row: &Cells| {
            Ok((row.get("id")?, ClientTransaction { owner: row.get("owner")?, aborted: row.flag("is_over")? }))
        };
        self.read().await?.fetch(query(STANDINGS).bind(now()).bind(first).bind(last)).await?.iter().map(read).collect()
    }

    /// A heartbeat of those from `first` to `last` that are not over.
    pub async fn renew_transactions(&self, first: i64, last: i64) -> Result<()> {
        let sql = "UPDATE transactions SET last_heartbeat = $1
                   WHERE id BETWEEN $2 AND $3 AND aborted = 0 AND last_heartbeat + timeout >= $1
                   AND id IN (SELECT transaction_id FROM client_transactions)";
        self.execute_alone(query(sql).bind(now()).bind(first).bind(last)).await.map(drop)
    }

    /// Aborts a transaction whose client knows that it is over, so that its tasks need only a short time to stop.
    pub async fn give_up_transaction(&self, id: i64) -> Result<()> {
        let mut catalog = self.begin().await?;
        let abort = "UPDATE transactions SET aborted = 1, last_heartbeat = $2 WHERE id = $1";
        catalog.execute(query(abort).bind(id).bind(now())).await?;
        let shorten = "UPDATE client_transactions SET grace = (SELECT timeout FROM transactions WHERE id = $1)
                       WHERE transaction_id = $1 AND grace > 0";
        catalog.execute(query(shorten).bind(id)).await?;
        catalog.commit().await
    }

    /// The last id that has been given out, and the transactions that are open or aborted.
    pub async fn transaction_snapshot(&self) -> Result<(i64, Vec<TransactionStatus>)> {
        let mut catalog = self.read().await?;
        let statuses = catalog.fetch(query(STATUSES).bind(now())).await?;
        Ok((catalog.commit_id().await?, statuses.iter().map(read_status).collect::<Result<_>>()?))
    }

    /// The write id that a transaction has of a table, which need not exist yet. It gets one above `taken` if it has none,
    /// or asks for one `anew`. `None` if the transaction is not open.
    pub async fn write_id_for(
        &self,
        transaction: i64,
        name: &TableName,
        taken: i64,
        anew: bool,
    ) -> Result<Option<i64>> {
        let mut catalog = self.begin().await?;
        if !catalog.is_open(transaction).await? {
            return Ok(None);
        }
        let write_id = match catalog.table(name).await? {
            Some(table) => match catalog.held_write_id(transaction, &table).await?.filter(|_| !anew) {
                None => Some(catalog.next_write_id(transaction, &table, taken).await?),
                held => held,
            },
            None => catalog.early_write_id(transaction, name).await?,
        };
        let sql = "UPDATE client_transactions SET grace = $2 WHERE transaction_id = $1";
        catalog.execute(query(sql).bind(transaction).bind(SILENT_WRITER_MILLIS)).await?;
        catalog.commit().await.map(|()| write_id)
    }

    /// Notes the tables and partitions that a transaction says it writes to. An empty name stands for the whole table.
    pub async fn note_writes(&self, transaction: i64, parts: &[(TableName, String)]) -> Result<()> {
        let mut catalog = self.begin().await?;
        for batch in parts.chunks(BATCH) {
            let insert =
                query_with_rows("INSERT INTO client_writes VALUES {rows} ON CONFLICT DO NOTHING", 0, batch.len(), 4);
            let insert = batch.iter().fold(insert, |insert, (table, partition)| {
                insert.bind(transaction).bind(&*table.database).bind(&*table.name).bind(&**partition)
            });
            catalog.execute(insert).await?;
        }
        catalog.commit().await
    }
}

impl CatalogTransaction {
    /// Which writes to a table an open transaction sees: its own, and those that had committed when it began.
    pub async fn write_ids_seen_by(&mut self, table: &Table, transaction: i64) -> Result<WriteIds> {
        let (mut ids, own) = (self.write_ids(table).await?, self.held_write_id(transaction, table).await?);
        let later = self.writes_since(table, transaction).await?;
        ids.open.extend(later.iter().map(|write| write.write_id).filter(|id| *id > 0));
        ids.open.retain(|id| Some(*id) != own);
        ids.open.sort_unstable();
        ids.open.dedup();
        Ok(ids)
    }

    /// One for each table of which the transaction has a write id.
    pub async fn client_writes(&mut self, transaction: i64) -> Result<Vec<ClientWrite>> {
        let tables = "SELECT database_name, name, write_id FROM write_ids JOIN tables ON id = table_id
                      WHERE transaction_id = $1";
        let partitions = "SELECT partition_name AS name FROM client_writes
                          WHERE transaction_id = $1 AND database_name = $2 AND table_name = $3";
        let mut writes = Vec::new();
        for row in self.fetch(query(tables).bind(transaction)).await? {
            let table = read_table_name(&row)?;
            let select = query(partitions).bind(transaction).bind(&*table.database).bind(&*table.name);
            writes.push(ClientWrite {
                partitions: self.fetch_names(select).await?,
                write_id: row.get("write_id")?,
                table,
            });
        }
        Ok(writes)
    }

    /// Gives a new table the write ids that were taken under its name.
    pub(super) async fn adopt_write_ids(&mut self, table_id: i64, name: &TableName) -> Result<()> {
        let sql = "DELETE FROM early_write_ids WHERE database_name = $1 AND table_name = $2
                   RETURNING transaction_id, write_id";
        for row in self.fetch(query(sql).bind(&*name.database).bind(&*name.name)).await? {
            self.hold_write_id(row.get("transaction_id")?, table_id, row.get("write_id")?).await?;
        }
        Ok(())
    }

    async fn held_write_id(&mut self, transaction: i64, table: &Table) -> Result<Option<i64>> {
        let select = query("SELECT write_id FROM write_ids WHERE transaction_id = $1 AND table_id = $2");
        self.fetch(select.bind(transaction).bind(table.id)).await?.first().map(|row| row.get("write_id")).transpose()
    }

    /// The write id that a transaction has of a table that is yet to be created.
    pub async fn held_early(&mut self, transaction: Option<i64>, name: &TableName) -> Result<Option<i64>> {
        let sql =
            "SELECT write_id FROM early_write_ids WHERE transaction_id = $1 AND database_name = $2 AND table_name = $3";
        let rows = self.fetch(query(sql).bind(transaction).bind(&*name.database).bind(&*name.name)).await?;
        rows.first().map(|row| row.get("write_id")).transpose()
    }

    async fn early_write_id(&mut self, transaction: i64, name: &TableName) -> Result<Option<i64>> {
        let sql = "INSERT INTO early_write_ids SELECT $1, $2, $3, coalesce(max(write_id), 0) + 1 FROM early_write_ids
                   WHERE database_name = $2 AND table_name = $3 ON CONFLICT DO NOTHING";
        self.execute(query(sql).bind(transaction).bind(&*name.database).bind(&*name.name)).await?;
        self.held_early(Some(transaction), name).await
    }
}
