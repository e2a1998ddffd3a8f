//! Transactions and write ids, as the server keeps them.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::MutexGuard;
use skep_error::{Error, Result};
use skep_thrift::metastore::calls::*;
use skep_thrift::metastore::{
    AllocateWriteIdsRequest, CommitRequest, Fault, HeartbeatRequest, OpenTransactionsRequest, TransactionState,
    TransactionType, ValidWriteIdsRequest, Wrapped, WriteIdRequest,
};

use super::connection::Answer;
use super::{Release, Remote};
use crate::{Moment, NewTransaction, Table, TableName, TransactionKind, TransactionStatus, WriteIds, wire};

pub(super) const AGENT: &str = "skep";

impl Remote {
    /// Fails with `Kind::Conflict` if another holds a lock that is in the way. Write ids are given after the locks, so
    /// that they are greater than those of all whom the locks have waited for.
    pub(crate) async fn open_transaction(
        &self,
        new: &NewTransaction,
        written: &[(&Table, i64)],
    ) -> Result<(i64, Vec<i64>)> {
        let kind = match new.kind {
            TransactionKind::Read => TransactionType::READ_ONLY,
            TransactionKind::Compaction => TransactionType::COMPACTION,
            _ => TransactionType::DEFAULT,
        };
        let (user, host, agent) = (new.user.clone(), new.host.clone(), Some(AGENT.into()));
        let request =
            OpenTransactionsRequest { count: 1, user, host, agent, replication_policy: None, kind: Some(kind) };
        let id = self.connections.ask::<OpenTxns>((request,)).await?.0.pop();
        let id = id.ok_or_else(|| Error::execution("The metastore opened no transaction"))?;
        let prepare = async {
            self.lock(id, new, &|| true).await?;
            let mut write_ids = Vec::new();
            for (table, _) in written {
                write_ids.push(self.allocate_write_id(id, &table.name).await?);
            }
            Ok((id, write_ids))
        };
        let outcome = prepare.await;
        if outcome.is_err() {
            let _ = self.end_transaction(id).await;
        }
        outcome
    }

    /// Asking again gives the same one.
    pub(super) async fn allocate_write_id(&self, transaction: i64, name: &TableName) -> Result<i64> {
        if self.release == Release::Two {
            return Err(Error::unsupported("With Hive 2's metastore, writing to a transactional table"));
        }
        let (database, table, transactions) = (name.database.clone(), name.name.clone(), Some(vec![transaction]));
        let request = AllocateWriteIdsRequest { database, table, transactions, ..Default::default() };
        let given = self.connections.ask::<AllocateTableWriteIds>((request,)).await?.0.pop();
        given.map(|given| given.write_id).ok_or_else(|| Error::execution("The metastore gave no write id"))
    }

    /// Gives false if the transaction is no longer open.
    pub async fn heartbeat(&self, transaction: i64) -> Result<bool> {
        let request = HeartbeatRequest { lock: Some(0), transaction: Some(transaction) };
        match self.connections.ask::<Heartbeat>((request,)).await {
            Err(setback) if setback.is_end_of_transaction() => Ok(false),
            answer => Ok(answer.map(|()| true)?),
        }
    }

    pub(super) fn writers(&self) -> MutexGuard<'_, HashMap<i64, bool>> {
        self.writers.lock()
    }

    /// The server refuses it if another has updated or deleted from the same partition since it began.
    pub(super) async fn commit_writes(&self, transaction: i64, is_repeat: bool) -> Answer<()> {
        let request = CommitRequest { transaction, exclusive_write: Some(false), ..CommitRequest::default() };
        match self.connections.tell::<CommitTxn>((request,)).await {
            // The server forgets one that has committed long before it forgets one that was aborted with files.
            Err(setback) if is_repeat && setback.is(Fault::NoSuchTxn) => {}
            answer => answer?,
        }
        self.writers().entry(transaction).and_modify(|has_committed| *has_committed = true);
        Ok(())
    }

    /// One that has put no file anywhere is committed, which leaves no trace of it.
    pub async fn end_transaction(&self, transaction: i64) -> Result<()> {
        let has_committed = self.writers().remove(&transaction);
        match has_committed {
            Some(true) => Ok(()),
            Some(false) => self.abort_transaction(transaction).await,
            None => {
                Ok(self.connections.ask::<CommitTxn>((CommitRequest { transaction, ..Default::default() },)).await?)
            }
        }
    }

    /// Passes over a transaction that is not open.
    pub(crate) async fn abort_transaction(&self, transaction: i64) -> Result<()> {
        match self.connections.ask::<AbortTxn>((Wrapped(transaction),)).await {
            Err(setback) if setback.is_end_of_transaction() => Ok(()),
            answer => Ok(answer?),
        }
    }

    /// Those that are open or aborted, in order, and the greatest id of any.
    async fn unfinished(&self) -> Result<(Vec<TransactionStatus>, i64)> {
        let mut all = self.connections.ask::<GetOpenTxnsInfo>(()).await?;
        all.open.retain(|info| info.state != TransactionState::COMMITTED);
        all.open.sort_by_key(|info| info.id);
        let statuses = all.open.into_iter().map(|info| TransactionStatus {
            id: info.id,
            kind: TransactionKind::Write,
            aborted: info.state == TransactionState::ABORTED,
            user: info.user,
            host: info.host,
            started: info.started.unwrap_or(0),
            last_heartbeat: info.last_heartbeat.unwrap_or(0),
        });
        Ok((statuses.collect(), all.high_watermark))
    }

    pub(crate) async fn transactions(&self) -> Result<Vec<TransactionStatus>> {
        Ok(self.unfinished().await?.0)
    }

    /// Which transactions have committed by now.
    pub async fn moment(&self) -> Result<Arc<Moment>> {
        let (statuses, high_watermark) = self.unfinished().await?;
        let ids =
            |aborted| statuses.iter().filter(|status| status.aborted == aborted).map(|status| status.id).collect();
        Ok(Arc::new(Moment { high_watermark, open: ids(false), aborted: ids(true) }))
    }

    /// The writes to a table that had committed at a moment.
    pub async fn write_ids(&self, table: &TableName, moment: Arc<Moment>) -> Result<WriteIds> {
        let Moment { high_watermark, open, aborted } = &*moment;
        // Hive 2 names directories after the transactions themselves.
        if self.release == Release::Two {
            let (high_watermark, open, aborted) = (*high_watermark, open.clone(), aborted.clone());
            return Ok(WriteIds { high_watermark, open, aborted, moment: Some(moment) });
        }
        let list = |ids: &[i64]| Vec::from_iter(ids.iter().map(i64::to_string)).join(",");
        let least_open = open.first().unwrap_or(&i64::MAX);
        let valid_transactions = Some(format!("{high_watermark}:{least_open}:{}:{}", list(open), list(aborted)));
        let request = ValidWriteIdsRequest { tables: vec![table.to_string()], valid_transactions, write_id: None };
        let ids = self.connections.ask::<GetValidWriteIds>((request,)).await?.0.pop();
        let ids = ids.ok_or_else(|| Error::execution(format!("The metastore gave no write ids for {table}")))?;
        Ok(WriteIds { moment: Some(moment), ..wire::read_write_ids(&ids) })
    }

    /// For directories that were brought from another warehouse, to a table that has had no write.
    pub(super) async fn seed_write_id(&self, name: &TableName, write_id: i64) -> Answer<()> {
        let given = self.write_ids(name, self.moment().await?).await?.high_watermark;
        if given >= write_id {
            return Ok(());
        } else if given > 0 {
            let message = format!("{name} has directories up to write id {write_id}, and has given out only {given}");
            return Err(Error::execution(message).into());
        }
        let request =
            WriteIdRequest { database: name.database.clone(), table: name.name.clone(), write_id: Some(write_id) };
        self.connections.tell::<SeedWriteId>((request,)).await
    }
}
