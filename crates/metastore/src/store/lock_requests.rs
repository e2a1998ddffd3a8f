//! The locks of the metastore service's clients, which wait their turn as they do in Hive.

use std::time::Duration;

use skep_error::Result;

use super::sql::{Cells, json, query};
use super::transactions::now;
use super::{CatalogTransaction, Metastore};
use crate::{HeldLock, Lock, LockRequest, QueuedLock, Requester, TransactionKind, TransactionStatus};

const LIVE: &str = "SELECT r.*, coalesce(t.last_heartbeat, r.last_heartbeat) AS beat
    FROM lock_requests r LEFT JOIN transactions t ON t.id = r.transaction_id
    WHERE coalesce(t.aborted, 0) = 0 AND coalesce(t.last_heartbeat, r.last_heartbeat) + r.timeout >= $1 ORDER BY r.id";
const FORGET_DEAD: &str = "DELETE FROM lock_requests WHERE (transaction_id IS NULL AND last_heartbeat + timeout < $1)
    OR transaction_id IN (SELECT id FROM transactions WHERE aborted = 1)";

impl Metastore {
    /// Queues the request, and grants it if it can. `None` if its transaction is not open.
    pub async fn request_locks(
        &self,
        requester: &Requester,
        transaction: Option<i64>,
        locks: &[Lock],
    ) -> Result<Option<LockRequest>> {
        let mut catalog = self.begin().await?;
        catalog.forget_dead_locks().await?;
        if let Some(transaction) = transaction
            && !catalog.is_open(transaction).await?
        {
            return Ok(None);
        }
        let (id, Requester { owner, user, host, agent, timeout }) =
            (catalog.next_in("lock_requests").await?, requester);
        let insert = query("INSERT INTO lock_requests VALUES ($1, $2, $3, $4, $5, $6, $7, NULL, $8, $9)")
            .bind(id)
            .bind(transaction)
            .bind(owner.as_str())
            .bind(user.as_str())
            .bind(host.as_str())
            .bind(agent.as_deref())
            .bind(json(&locks)?)
            .bind(now())
            .bind(timeout.as_millis() as i64);
        catalog.execute(insert).await?;
        let request = catalog.grant_in_turn(id).await?;
        catalog.commit().await.map(|()| request)
    }

    /// Counts as a heartbeat, and grants a request whose turn has come. `None` if it has been given up.
    pub async fn renew_locks(&self, id: i64) -> Result<Option<LockRequest>> {
        let mut catalog = self.begin().await?;
        catalog.forget_dead_locks().await?;
        let own = "UPDATE lock_requests SET last_heartbeat = $2 WHERE id = $1";
        let shared = "UPDATE transactions SET last_heartbeat = $2
                      WHERE id IN (SELECT transaction_id FROM lock_requests WHERE id = $1)";
        for sql in [own, shared] {
            catalog.execute(query(sql).bind(id).bind(now())).await?;
        }
        let request = catalog.grant_in_turn(id).await?;
        catalog.commit().await.map(|()| request)
    }

    pub async fn release_locks(&self, id: i64) -> Result<()> {
        self.execute_alone(query("DELETE FROM lock_requests WHERE id = $1").bind(id)).await.map(drop)
    }
}

impl CatalogTransaction {
    /// Those that are granted or waiting, in order.
    pub async fn lock_requests(&mut self) -> Result<Vec<LockRequest>> {
        self.fetch(query(LIVE).bind(now())).await?.iter().map(read_request).collect()
    }

    /// In the form of a statement's.
    pub(super) async fn locks_of_clients(&mut self) -> Result<Vec<HeldLock>> {
        let mut held = Vec::new();
        for LockRequest { id, transaction, requester, locks, acquired, last_heartbeat } in self.lock_requests().await? {
            let (Requester { user, host, agent, .. }, started) = (requester, acquired.unwrap_or(0));
            let (kind, is_waiting) = (TransactionKind::Write, acquired.is_none());
            let holder = TransactionStatus {
                id: transaction.unwrap_or(0),
                kind,
                aborted: false,
                user,
                host,
                started,
                last_heartbeat,
            };
            held.extend((1..).zip(locks).map(|(number, lock)| {
                let (mode, agent) = (lock.mode.as_str(), agent.clone().unwrap_or_default());
                let queued = Some(QueuedLock { id, mode, is_waiting, blocked_by: None, agent });
                HeldLock { number, lock, holder: holder.clone(), queued }
            }));
        }
        Ok(held)
    }

    /// Comes before any heartbeat, so that a lock which others have taken for dead cannot come back.
    async fn forget_dead_locks(&mut self) -> Result<()> {
        self.abort_expired().await?;
        self.execute(query(FORGET_DEAD).bind(now())).await.map(drop)
    }

    /// An earlier request stands in the way even while it waits, so that readers cannot starve a writer.
    async fn grant_in_turn(&mut self, id: i64) -> Result<Option<LockRequest>> {
        let mut earlier = self.lock_requests().await?;
        earlier.retain(|request| request.id <= id);
        let Some(mut request) = earlier.pop().filter(|request| request.id == id) else { return Ok(None) };
        if request.acquired.is_some() {
            return Ok(Some(request));
        }
        earlier.retain(|other| other.transaction.is_none() || other.transaction != request.transaction);
        let statements = self.locks_of_statements().await?;
        let mut held = earlier.iter().flat_map(|other| &other.locks).chain(statements.iter().map(|held| &held.lock));
        if !held.any(|held| request.locks.iter().any(|wanted| held.excludes(wanted))) {
            request.acquired = Some(now());
            self.execute(query("UPDATE lock_requests SET acquired = $2 WHERE id = $1").bind(id).bind(now())).await?;
        }
        Ok(Some(request))
    }
}

fn read_request(row: &Cells) -> Result<LockRequest> {
    Ok(LockRequest {
        id: row.get("id")?,
        transaction: row.get("transaction_id")?,
        requester: Requester {
            owner: row.get("owner")?,
            user: row.get("user_name")?,
            host: row.get("host")?,
            agent: row.get("agent")?,
            timeout: Duration::from_millis(row.get::<i64>("timeout")?.unsigned_abs()),
        },
        locks: row.json("locks")?,
        acquired: row.get("acquired")?,
        last_heartbeat: row.get("beat")?,
    })
}
