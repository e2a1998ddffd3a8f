//! A transaction from its opening to its end, and the heartbeat that keeps it from being taken for dead.

use std::collections::BTreeMap;
use std::io;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use skep_error::{Error, Result};
use skep_metastore::{Metastore, NewTransaction, Table, TableName, TransactionKind};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use crate::{Snapshot, Warehouse};

const HEARTBEATS_PER_TIMEOUT: u32 = 4;
const LONGEST_UNLOCK: Duration = Duration::from_secs(5);

/// A statement's own threads may all be busy, or may stop when it returns.
static HEART: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).thread_name("skep-heartbeat").enable_all().build());

/// While it lives, the cleaner leaves every file that counted when it was opened. Dropping it ends it in the
/// background, which a process that is about to exit cannot wait for, so call [`end`](Self::end).
pub struct OpenTransaction {
    registered: Option<Registered>,
    write_ids: BTreeMap<TableName, i64>,
}

struct Registered {
    id: i64,
    metastore: Metastore,
    heartbeat: AbortHandle,
    /// That of a `LOCK TABLE`, and any in a remote metastore, would stop others if it outlived the process.
    blocks_others: bool,
}

impl Warehouse {
    /// The last that is taken. Directories from another warehouse are looked for where that is cheap or likely.
    pub async fn last_write_id(&self, table: &Table) -> Result<i64> {
        let given = self.metastore.write_ids(table).await?.high_watermark;
        let looks = table.id != 0 && (given == 0 || !table.is_partitioned());
        Ok(if looks { given.max(self.highest_write_id(table).await?) } else { given })
    }

    /// Opens a transaction that sees what `snapshot` does, with a write id for each of the `written` tables.
    pub async fn open_transaction(
        &self,
        _snapshot: &Snapshot,
        new: &NewTransaction,
        written: &[&Table],
    ) -> Result<OpenTransaction> {
        let (mut write_ids, mut shared) = (BTreeMap::new(), Vec::new());
        for &table in written {
            // It gives out write ids by name, even for a table that is yet to be created.
            if self.metastore.is_remote() && !table.temporary {
                shared.push((table, 0));
                continue;
            }
            let taken = self.last_write_id(table).await?;
            // Nobody else can write to a table that is temporary or yet to be created.
            match table.id != 0 && !table.temporary {
                true => shared.push((table, taken)),
                false => _ = write_ids.insert(table.name.clone(), taken.saturating_add(1)),
            }
        }
        let heart = HEART.as_ref().map_err(|cause| Error::io("start", "a thread", cause))?;
        // A reader's only holds back the cleaner, and a loss of power ends the reader too.
        let metastore = match new.kind {
            TransactionKind::Read if shared.is_empty() => self.metastore.unflushed(),
            _ => self.metastore.clone(),
        };
        let (id, given) = metastore.open_transaction(new, &shared).await?;
        write_ids.extend(shared.iter().map(|(table, _)| table.name.clone()).zip(given));
        let heartbeat = heart.spawn(beat(metastore.clone(), id, new.timeout / HEARTBEATS_PER_TIMEOUT)).abort_handle();
        let blocks_others = matches!(new.kind, TransactionKind::Lock) || metastore.is_remote();
        Ok(OpenTransaction { registered: Some(Registered { id, metastore, heartbeat, blocks_others }), write_ids })
    }
}

impl OpenTransaction {
    pub fn id(&self) -> i64 {
        self.registered.as_ref().map_or(0, |registered| registered.id)
    }

    pub fn write_id(&self, table: &TableName) -> Option<i64> {
        self.write_ids.get(table).copied()
    }

    /// Leaves no trace of a transaction that has not committed. If that fails, it is aborted once its time is up.
    pub async fn end(mut self) {
        if let Some(registered) = self.registered.take() {
            registered.end().await;
        }
    }
}

impl Drop for OpenTransaction {
    fn drop(&mut self) {
        if let Some((registered, runtime)) = self.registered.take().zip(HEART.as_ref().ok()) {
            let (waits, (done, ended)) = (registered.blocks_others, mpsc::channel());
            runtime.spawn(async move {
                registered.end().await;
                done.send(())
            });
            if waits {
                let _ = ended.recv_timeout(LONGEST_UNLOCK);
            }
        }
    }
}

impl Registered {
    async fn end(self) {
        self.heartbeat.abort();
        let _ = self.metastore.end_transaction(self.id).await;
    }
}

/// A beat that fails is made up for by the next.
async fn beat(metastore: Metastore, transaction: i64, interval: Duration) {
    loop {
        tokio::time::sleep(interval).await;
        // In a task of its own, so that it is not cut short while it holds the catalog's lock.
        let metastore = metastore.clone();
        if matches!(tokio::spawn(async move { metastore.heartbeat(transaction).await }).await, Ok(Ok(false))) {
            return;
        }
    }
}
