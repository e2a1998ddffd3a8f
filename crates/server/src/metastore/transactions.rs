//! Transactions and write ids, for clients that read and write a transactional table's files themselves.

use std::collections::BTreeSet;

use skep_analyzer::Need;
use skep_config::keys;
use skep_error::{Error, Kind};
use skep_metastore::{Change, Privilege, Requester, TableEvent, TableName, TransactionStatus, WriteIds, wire};
use skep_thrift::Message;
use skep_thrift::metastore::{
    AllocateWriteIdsRequest, Fault, HeartbeatRangeRequest, HeartbeatRangeResponse, OpenTransactions,
    OpenTransactionsInfo, OpenTransactionsRequest, TransactionInfo, TransactionState, TransactionWriteId,
    ValidWriteIds, ValidWriteIdsRequest, Wrapped,
};

use super::names::table_name;
use super::{Failure, Handler, Result, Routed};

/// The most transactions in one call, as Hive's `hive.txn.max.open.batch` has it.
const MAX_BATCH: i32 = 1000;

impl Handler {
    pub(super) async fn transactions(&self, call: &Message<'_>) -> Routed {
        routes! { call;
            OpenTxns(request) => Wrapped(self.open_transactions(request).await?),
            CommitTxn(request) => self.commit_transaction(request.transaction).await?,
            AbortTxn(Wrapped(id)) => match self.is_aborted(id).await? {
                Some(_) => self.give_up(id).await?,
                None => self.abort(id).await?,
            },
            AbortTxns(Wrapped(ids)) => for id in ids {
                match self.abort(id).await {
                    Err(Failure::Thrown(Fault::NoSuchTxn, _)) => {}
                    outcome => outcome?,
                }
            },
            HeartbeatTxnRange(request) => self.beat_range(request).await?,
            GetOpenTxns() => self.open_list().await?,
            GetOpenTxnsReq(_) => self.open_list().await?,
            GetOpenTxnsInfo() => {
                let (high_watermark, statuses) = self.catalog().transaction_snapshot().await?;
                OpenTransactionsInfo { high_watermark, open: statuses.into_iter().map(info).collect() }
            },
            AllocateTableWriteIds(request) => Wrapped(self.allocate(request).await?),
            GetValidWriteIds(request) => Wrapped(self.valid_write_ids(request).await?),
            GetMaxAllocatedTableWriteId(request) => {
                let table = self.table((None, &request.database, &request.table)).await?;
                Wrapped(self.catalog().write_ids(&table).await?.high_watermark)
            },
            SeedWriteId(request) => {
                let table = self.owned((None, &request.database, &request.table), "ALTERTABLE").await?.name.clone();
                let event = TableEvent::RaiseWatermark(request.write_id.unwrap_or(0));
                self.commit(|transaction| transaction.change(Change::RecordEvent { table, event })).await?
            },
            AddDynamicPartitions(request) => {
                self.check_open(request.transaction).await?;
                let table = table_name((None, &request.database, &request.table))?;
                let parts: Vec<_> = request.partitions.into_iter().map(|name| (table.clone(), name)).collect();
                self.catalog().note_writes(request.transaction, &parts).await?
            },
            // Any id above its own makes Hive start again in a new transaction, which sees the other's write.
            GetLatestTxnidInConflict(id) => if self.is_behind(id).await? { id.saturating_add(1) } else { -1 },
            // The cleaner waits for every open transaction as it is, and the other two serve only replication.
            AddWriteIdsToMinHistory(_, _) => (),
            AddWriteNotificationLog(_) => Wrapped(()),
            AddWriteNotificationLogInBatch(_) => Wrapped(()),
        }
    }

    pub(super) fn requester(&self, user: String, host: String, agent: Option<String>) -> Requester {
        let (owner, timeout) = (self.viewer.client.logged_in.clone(), self.settings().period(keys::TXN_TIMEOUT));
        Requester { owner, user, host, agent, timeout }
    }

    /// An id is easy to guess, so where users log in it is of no use to another.
    pub(super) fn is_own(&self, owner: &str) -> bool {
        self.viewer.service.authenticator.is_open() || owner == self.viewer.client.logged_in
    }

    /// Fails unless the transaction is the user's, and open.
    pub(super) async fn check_open(&self, id: i64) -> Result<()> {
        match self.is_aborted(id).await? {
            Some(false) => Ok(()),
            Some(true) => Err(aborted(id)),
            None => Err(unknown(id)),
        }
    }

    /// `None` unless it is the user's.
    async fn is_aborted(&self, id: i64) -> Result<Option<bool>> {
        let found = self.catalog().client_transactions(id, id).await?.pop();
        Ok(found.filter(|(_, found)| self.is_own(&found.owner)).map(|(_, found)| found.aborted))
    }

    async fn open_transactions(&self, request: OpenTransactionsRequest) -> Result<Vec<i64>> {
        if request.replication_policy.is_some() {
            return Err(Error::unsupported("Replication").into());
        }
        let requester = self.requester(request.user, request.host, request.agent);
        // A commit that was interrupted is finished first, so that it counts as one from before.
        let _snapshot = self.warehouse().snapshot(&[]).await?;
        Ok(self.catalog().open_client_transactions(request.count.clamp(0, MAX_BATCH) as usize, &requester).await?)
    }

    async fn commit_transaction(&self, id: i64) -> Result<()> {
        let failure = match self.is_aborted(id).await? {
            Some(true) => aborted(id),
            Some(false) => match self.commit(|transaction| transaction.commit_for_client(id)).await {
                Err(Failure::Thrown(_, error)) if error.kind() == Kind::Conflict => {
                    Failure::new(Fault::TxnAborted, error.message())
                }
                Err(_) if self.is_aborted(id).await? == Some(true) => aborted(id),
                outcome => return outcome,
            },
            None => return Err(unknown(id)),
        };
        self.give_up(id).await?;
        Err(failure)
    }

    /// A rollback. Under a snapshot, a transaction that has passed its commit point has ended.
    async fn give_up(&self, id: i64) -> Result<()> {
        let _snapshot = self.warehouse().snapshot(&[]).await?;
        Ok(self.catalog().give_up_transaction(id).await?)
    }

    /// `ABORT TRANSACTIONS`, of which the writer knows nothing yet.
    async fn abort(&self, id: i64) -> Result<()> {
        if self.is_aborted(id).await?.is_none() {
            if self.catalog().transactions().await?.iter().all(|status| status.id != id) {
                return Err(unknown(id));
            }
            self.require("ABORT_TRANSACTIONS", &[Need::Admin]).await?;
        }
        let _snapshot = self.warehouse().snapshot(&[]).await?;
        Ok(self.catalog().abort_transaction(id).await?)
    }

    pub(super) async fn beat(&self, id: i64) -> Result<()> {
        self.check_open(id).await?;
        Ok(self.catalog().renew_transactions(id, id).await?)
    }

    async fn beat_range(
        &self,
        HeartbeatRangeRequest { min, max }: HeartbeatRangeRequest,
    ) -> Result<HeartbeatRangeResponse> {
        let max = max.min(min.saturating_add(MAX_BATCH.into()));
        let found = self.catalog().client_transactions(min, max).await?;
        if let Some((id, _)) = found.iter().find(|(_, found)| !self.is_own(&found.owner)) {
            return Err(unknown(*id));
        }
        self.catalog().renew_transactions(min, max).await?;
        let known: BTreeSet<_> = found.iter().map(|(id, _)| *id).collect();
        let aborted = found.iter().filter(|(_, found)| found.aborted).map(|(id, _)| *id).collect();
        Ok(HeartbeatRangeResponse { aborted, unknown: (min..=max).filter(|id| !known.contains(id)).collect() })
    }

    async fn open_list(&self) -> Result<OpenTransactions> {
        let (high_watermark, statuses) = self.catalog().transaction_snapshot().await?;
        let ids = |aborted| {
            Vec::from_iter(statuses.iter().filter(|status| status.aborted == aborted).map(|status| status.id))
        };
        let (open, aborted_bits) = wire::join_aborted(&ids(false), &ids(true));
        Ok(OpenTransactions { high_watermark, open, min_open: ids(false).first().copied(), aborted_bits })
    }

    async fn allocate(&self, request: AllocateWriteIdsRequest) -> Result<Vec<TransactionWriteId>> {
        let (name, anew) = (table_name((None, &request.database, &request.table))?, request.reallocate == Some(true));
        self.require_writer(&name).await?;
        let (snapshot, mut given) = (self.warehouse().snapshot(std::slice::from_ref(&name)).await?, Vec::new());
        let taken = match self.find_table(&name).await?.filter(|table| table.is_transactional()) {
            Some(table) => self.warehouse().last_write_id(&table).await?,
            None => 0,
        };
        for transaction in request.transactions.unwrap_or_default() {
            self.check_open(transaction).await?;
            let write_id = self.catalog().write_id_for(transaction, &name, taken, anew).await?;
            given.push(TransactionWriteId { transaction, write_id: write_id.ok_or_else(|| aborted(transaction))? });
        }
        drop(snapshot);
        // A statement that is listing files has not heard of these ids, and would take their directories for committed.
        // A commit waits for every such listing to end.
        self.commit(|_| {}).await.map(|()| given)
    }

    /// Any privilege that changes rows will do. A table that is yet to be created needs the right to create it.
    pub(super) async fn require_writer(&self, name: &TableName) -> Result<()> {
        if self.find_table(name).await?.is_none() {
            return self.require("QUERY", &[Need::DatabaseOwner(name.database.clone())]).await;
        }
        for privilege in [Privilege::Update, Privilege::Delete] {
            if self.require("QUERY", &[Need::privilege(privilege, name)]).await.is_ok() {
                return Ok(());
            }
        }
        self.require("QUERY", &[Need::privilege(Privilege::Insert, name)]).await
    }

    /// As of the start of the client's own transaction, or else as of now.
    async fn valid_write_ids(&self, request: ValidWriteIdsRequest) -> Result<Vec<ValidWriteIds>> {
        let listed = request.valid_transactions.unwrap_or_default();
        let open = self.catalog().client_transactions(0, i64::MAX).await?;
        let own = open.iter().rev().find(|(id, found)| !found.aborted && is_valid_in(&listed, *id)).map(|(id, _)| *id);
        let (mut catalog, mut found) = (self.catalog().read().await?, Vec::new());
        for written in &request.tables {
            let (database, table) =
                written.split_once('.').ok_or_else(|| Failure::invalid(format!("Invalid table name {written}")))?;
            let name = TableName::new(database, table);
            let ids = match (catalog.table(&name).await?, own) {
                (Some(table), Some(own)) => catalog.write_ids_seen_by(&table, own).await?,
                (Some(table), None) => catalog.write_ids(&table).await?,
                (None, _) => WriteIds {
                    high_watermark: catalog.held_early(own, &name).await?.unwrap_or(0),
                    ..WriteIds::default()
                },
            };
            found.push(wire::write_write_ids(&name, &ids));
        }
        Ok(found)
    }
}

/// Whether a list of the form `highWatermark:minOpen:1,3-5:2` counts the transaction as committed, as it does its own.
fn is_valid_in(list: &str, id: i64) -> bool {
    let mut parts = list.split(':');
    let is_begun = parts.next().and_then(|last| last.parse().ok()).is_some_and(|last: i64| id <= last);
    let holds = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse().ok().zip(last.parse().ok()).is_some_and(|(first, last)| (first..=last).contains(&id))
    };
    is_begun && !parts.skip(1).flat_map(|ranges| ranges.split(',')).any(holds)
}

fn info(
    TransactionStatus { id, aborted, user, host, started, last_heartbeat, .. }: TransactionStatus,
) -> TransactionInfo {
    let state = if aborted { TransactionState::ABORTED } else { TransactionState::OPEN };
    TransactionInfo { id, state, user, host, agent: None, started: Some(started), last_heartbeat: Some(last_heartbeat) }
}

pub(super) fn aborted(id: i64) -> Failure {
    Failure::new(Fault::TxnAborted, format!("Transaction txnid:{id} already aborted"))
}

fn unknown(id: i64) -> Failure {
    Failure::new(Fault::NoSuchTxn, format!("No such transaction txnid:{id}: it has committed, or was aborted long ago"))
}
