//! Locks. They keep out other clients' locks, and skep's own commits in any process.

use itertools::Itertools;
use skep_analyzer::Need;
use skep_metastore::{Lock, LockMode, LockRequest, TableName, WriteKind};
use skep_thrift::Message;
use skep_thrift::metastore::{
    self as thrift, Fault, LockComponent, LockInfo, LockResponse, LockState, LockType, Operation, ShowLocksRequest,
    Wrapped,
};

use super::transactions::aborted;
use super::{Failure, Handler, Result, Routed};

const MODES: [(LockType, LockMode); 4] = [
    (LockType::SHARED_READ, LockMode::SharedRead),
    (LockType::SHARED_WRITE, LockMode::SharedWrite),
    (LockType::EXCL_WRITE, LockMode::ExclusiveWrite),
    (LockType::EXCLUSIVE, LockMode::Exclusive),
];

impl Handler {
    pub(super) async fn locks(&self, call: &Message<'_>) -> Routed {
        routes! { call;
            Lock(request) => self.lock(request).await?,
            CheckLock(Wrapped(id)) => response(&self.renew(id).await?),
            Unlock(Wrapped(id)) => match self.own_request(id).await? {
                Some(LockRequest { transaction: Some(transaction), acquired: Some(_), .. }) => {
                    Err(Failure::new(Fault::TxnOpen, format!("Unlocking locks associated with transaction txnid:{transaction} not permitted")))?
                }
                Some(_) => self.catalog().release_locks(id).await?,
                None => {}
            },
            Heartbeat(request) => {
                if let Some(transaction) = request.transaction.filter(|id| *id > 0) {
                    self.beat(transaction).await?;
                }
                if let Some(lock) = request.lock.filter(|id| *id > 0) {
                    self.renew(lock).await?;
                }
            },
            ShowLocks(request) => Wrapped(self.show_locks(request).await?),
        }
    }

    async fn lock(&self, request: thrift::LockRequest) -> Result<LockResponse> {
        let transaction = request.transaction.filter(|id| *id > 0);
        let locks = request.components.iter().map(read_lock).collect::<Result<Vec<_>>>()?;
        self.require_locks(&locks).await?;
        if let Some(transaction) = transaction {
            self.check_open(transaction).await?;
            let written =
                request.components.iter().zip(&locks).filter_map(|(component, lock)| written_part(component, lock));
            self.catalog().note_writes(transaction, &Vec::from_iter(written)).await?;
        }
        let requester = self.requester(request.user, request.host, request.agent);
        let _snapshot = self.warehouse().snapshot(&[]).await?;
        let queued = self.catalog().request_locks(&requester, transaction, &locks).await?;
        let queued = queued.ok_or_else(|| aborted(transaction.unwrap_or(0)))?;
        let only_reads = locks.iter().all(|lock| lock.mode == LockMode::SharedRead);
        if queued.acquired.is_none() && only_reads && request.zero_wait_read == Some(true) {
            self.catalog().release_locks(queued.id).await?;
            let error = Some("Unable to acquire read lock due to an existing exclusive lock".into());
            return Ok(LockResponse { lock: queued.id, state: LockState::NOT_ACQUIRED, error });
        }
        Ok(response(&queued))
    }

    /// A lock stops others, so it takes a right to what it is on.
    async fn require_locks(&self, locks: &[Lock]) -> Result<()> {
        let objects = locks.iter().map(|lock| (&lock.database, &lock.table, lock.mode > LockMode::SharedRead));
        for (database, table, writes) in objects.unique().collect_vec() {
            let Some(name) = table.as_ref().map(|table| TableName::new(database, table)) else {
                self.require("LOCKDB", &Vec::from_iter(writes.then(|| Need::DatabaseOwner(database.clone())))).await?;
                continue;
            };
            let is_reader = match self.find_table(&name).await? {
                Some(table) => !writes && self.session().may_describe(&table).await?,
                None => !writes,
            };
            if !is_reader {
                self.require_writer(&name).await?;
            }
        }
        Ok(())
    }

    async fn renew(&self, id: i64) -> Result<LockRequest> {
        let unknown = || Failure::new(Fault::NoSuchLock, format!("No such lock lockid:{id}"));
        self.own_request(id).await?.ok_or_else(unknown)?;
        // A commit that was interrupted is finished before anything is granted.
        let _snapshot = self.warehouse().snapshot(&[]).await?;
        self.catalog().renew_locks(id).await?.ok_or_else(unknown)
    }

    async fn own_request(&self, id: i64) -> Result<Option<LockRequest>> {
        let requests = self.catalog().read().await?.lock_requests().await?;
        Ok(requests.into_iter().find(|request| request.id == id && self.is_own(&request.requester.owner)))
    }

    /// Whether, while a transaction waited for its locks, another committed a write that it would lose to.
    pub(super) async fn is_behind(&self, transaction: i64) -> Result<bool> {
        let mut catalog = self.catalog().read().await?;
        let requests =
            catalog.lock_requests().await?.into_iter().filter(|request| request.transaction == Some(transaction));
        let mut locks: Vec<_> =
            requests.flat_map(|request| request.locks).filter(|lock| lock.mode > LockMode::SharedWrite).collect();
        locks.sort();
        for locks in Vec::from_iter(locks.chunk_by(|a, b| (&a.database, &a.table) == (&b.database, &b.table))) {
            let name = TableName::new(&locks[0].database, locks[0].table.as_deref().unwrap_or_default());
            let Some(table) = catalog.table(&name).await? else { continue };
            for write in catalog.writes_since(&table, transaction).await? {
                let is_covered = |lock: &&Lock| lock.partition.as_ref().is_none_or(|own| *own == write.partition);
                if locks
                    .iter()
                    .filter(is_covered)
                    .any(|lock| write.kind != WriteKind::Insert || lock.mode == LockMode::Exclusive)
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// With those of skep's own statements.
    async fn show_locks(&self, request: ShowLocksRequest) -> Result<Vec<LockInfo>> {
        let is_met = |wanted: &Option<String>, own: Option<&String>| {
            wanted
                .as_ref()
                .filter(|wanted| !wanted.is_empty())
                .is_none_or(|wanted| own.is_some_and(|own| own.eq_ignore_ascii_case(wanted)))
        };
        let mut held = self.catalog().locks().await?;
        held.retain(|held| {
            let Lock { database, table, partition, .. } = &held.lock;
            is_met(&request.database, Some(database))
                && is_met(&request.table, table.as_ref())
                && is_met(&request.partition, partition.as_ref())
                && request.transaction.is_none_or(|id| id <= 0 || id == held.holder.id)
        });
        let info = |skep_metastore::HeldLock { number, lock, holder, queued }| {
            let is_waiting = queued.as_ref().is_some_and(|queued| queued.is_waiting);
            LockInfo {
                lock: queued.as_ref().map_or(0, |queued| queued.id),
                database: lock.database,
                table: lock.table,
                partition: lock.partition,
                state: if is_waiting { LockState::WAITING } else { LockState::ACQUIRED },
                kind: MODES.iter().find(|(_, mode)| *mode == lock.mode).map_or(LockType::EXCLUSIVE, |(kind, _)| *kind),
                transaction: Some(holder.id),
                last_heartbeat: holder.last_heartbeat,
                acquired: (!is_waiting).then_some(holder.started),
                user: holder.user,
                host: holder.host,
                agent: queued.map(|queued| queued.agent),
                number: Some(number),
                ..LockInfo::default()
            }
        };
        Ok(held.into_iter().map(info).collect())
    }
}

fn read_lock(component: &LockComponent) -> Result<Lock> {
    let mode = MODES.iter().find(|(kind, _)| *kind == component.kind);
    let (_, mode) = *mode.ok_or_else(|| Failure::invalid(format!("Unknown lock type {}", component.kind.0)))?;
    let table = component.table.as_ref().map(|table| table.to_lowercase());
    let partition = component.partition.clone().filter(|_| table.is_some());
    Ok(Lock { database: component.database.to_lowercase(), table, partition, mode })
}

/// The table and the partition that a lock is taken to write to. Dynamic partitions are named later.
fn written_part(component: &LockComponent, lock: &Lock) -> Option<(TableName, String)> {
    let changes_rows =
        [Operation::INSERT, Operation::UPDATE, Operation::DELETE].map(Some).contains(&component.operation);
    let is_dynamic = component.is_dynamic_partition_write == Some(true) && lock.partition.is_none();
    let table = TableName::new(&lock.database, lock.table.as_ref()?);
    ((changes_rows || lock.mode > LockMode::SharedRead) && !is_dynamic)
        .then(|| (table, lock.partition.clone().unwrap_or_default()))
}

fn response(request: &LockRequest) -> LockResponse {
    let state = if request.acquired.is_some() { LockState::ACQUIRED } else { LockState::WAITING };
    LockResponse { lock: request.id, state, error: None }
}
