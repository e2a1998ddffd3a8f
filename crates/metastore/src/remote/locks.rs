//! The locks of Hive's `DbTxnManager`. Each belongs to a transaction, and ends with it.

use std::time::{Duration, Instant};

use skep_error::{Error, Result};
use skep_thrift::metastore::calls::{self, CheckLock, ShowLocks, UpdateTransactionStatistics};
use skep_thrift::metastore::{
    ChangedRows, LockComponent, LockInfo, LockLevel, LockRequest, LockState, LockType, Operation, ShowLocksRequest,
    Wrapped,
};

use super::connection::Answer;
use super::script::Identity;
use super::transactions::AGENT;
use super::{Release, Remote, absent_if_unknown};
use crate::{
    HeldLock, Lock, LockMode, NewTransaction, PartitionWrite, QueuedLock, TransactionKind, TransactionStatus, WriteKind,
};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

fn component(lock: &Lock, operation: Operation) -> LockComponent {
    LockComponent {
        kind: match lock.mode {
            LockMode::SharedRead => LockType::SHARED_READ,
            LockMode::SharedWrite => LockType::SHARED_WRITE,
            _ => LockType::EXCLUSIVE,
        },
        level: match (&lock.table, &lock.partition) {
            (None, _) => LockLevel::DB,
            (_, None) => LockLevel::TABLE,
            _ => LockLevel::PARTITION,
        },
        database: lock.database.clone(),
        table: lock.table.clone(),
        partition: lock.partition.clone(),
        operation: Some(operation),
        is_transactional: Some(operation != Operation::NO_TXN),
        is_dynamic_partition_write: Some(false),
    }
}

impl Remote {
    /// Gives an open transaction the locks in `new`. It waits its turn until `gives_up`, or Hive's time is up, and then
    /// fails with `Kind::Conflict`.
    pub async fn lock(
        &self,
        transaction: i64,
        new: &NewTransaction,
        gives_up: &(dyn Fn() -> bool + Sync),
    ) -> Result<()> {
        if new.locks.is_empty() {
            return Ok(());
        }
        let components = new.locks.iter().map(|lock| component(lock, Operation::NO_TXN)).collect();
        let request = request(transaction, components, &new.user, &new.host);
        let mut response = self.connections.ask::<calls::Lock>((request,)).await?;
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        while response.state == LockState::WAITING && !gives_up() && started.elapsed() < self.longest_lock_wait {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            response = self.connections.ask::<CheckLock>((Wrapped(response.lock),)).await?;
        }
        if response.state == LockState::ACQUIRED {
            return Ok(());
        }
        let objects = Vec::from_iter(new.locks.iter().map(Lock::object)).join(", ");
        Err(Error::conflict(format!("Locks on the underlying objects cannot be acquired: {objects}"))
            .with_hint("SHOW LOCKS says who holds them"))
    }

    /// From this the server finds conflicts, and keeps an aborted transaction in mind until its files are gone. It
    /// learns it from a request for locks, whether or not they are granted.
    pub(super) async fn announce(&self, transaction: i64, table: &Identity, writes: &[PartitionWrite]) -> Answer<()> {
        let written = |PartitionWrite { partition, kind, .. }: &PartitionWrite| {
            let lock =
                Lock::on(&table.name, Some(partition.clone()).filter(|name| !name.is_empty()), LockMode::SharedRead);
            component(&lock, if *kind == WriteKind::Insert { Operation::INSERT } else { Operation::UPDATE })
        };
        for batch in writes.chunks(self.batch) {
            let request = request(transaction, batch.iter().map(written).collect(), &self.user, AGENT);
            self.connections.ask::<calls::Lock>((request,)).await?;
        }
        // Hive 4 adds to a materialized view, and does not build it anew, unless it has been told of a deleted row.
        if self.release == Release::Four && table.id > 0 && writes.iter().any(|write| write.kind != WriteKind::Insert) {
            let rows = ChangedRows { table_id: table.id, deleted: 1, ..ChangedRows::default() };
            absent_if_unknown(self.connections.ask::<UpdateTransactionStatistics>((rows,)).await)?;
        }
        Ok(())
    }

    pub(crate) async fn locks(&self) -> Result<Vec<HeldLock>> {
        let mut locks = self.connections.ask::<ShowLocks>((ShowLocksRequest::default(),)).await?.0;
        locks.sort_by_key(|info| (info.lock, info.number));
        Ok(locks.into_iter().map(read_lock).collect())
    }
}

fn request(transaction: i64, components: Vec<LockComponent>, user: &str, host: &str) -> LockRequest {
    let (user, host, agent) = (user.into(), host.into(), Some(AGENT.into()));
    LockRequest { components, transaction: Some(transaction), user, host, agent, zero_wait_read: None }
}

fn read_lock(info: LockInfo) -> HeldLock {
    let (mode, spelled) = match info.kind {
        LockType::SHARED_READ => (LockMode::SharedRead, None),
        LockType::SHARED_WRITE => (LockMode::SharedWrite, None),
        LockType::EXCL_WRITE => (LockMode::SharedWrite, Some("EXCL_WRITE")),
        _ => (LockMode::Exclusive, None),
    };
    HeldLock {
        number: info.number.unwrap_or(0),
        lock: Lock { database: info.database, table: info.table, partition: info.partition, mode },
        holder: TransactionStatus {
            id: info.transaction.unwrap_or(0),
            kind: TransactionKind::Write,
            aborted: false,
            user: info.user,
            host: info.host,
            started: info.acquired.unwrap_or(0),
            last_heartbeat: info.last_heartbeat,
        },
        queued: Some(QueuedLock {
            id: info.lock,
            mode: spelled.unwrap_or(mode.as_str()),
            is_waiting: info.state != LockState::ACQUIRED,
            blocked_by: info.blocked_by.zip(info.blocked_by_number),
            agent: info.agent.unwrap_or_default(),
        }),
    }
}
