//! The server's queue of compactions. From Hive 4 on, skep is the worker and the cleaner of those that it asks for.
//!
//! A worker cannot claim a request by its id, only the next of a pool. So each request has a pool of its own.

use std::sync::Arc;

use skep_error::{Error, Result};
use skep_thrift::metastore::calls::*;
use skep_thrift::metastore::{
    self as thrift, AbortCompactionsRequest, CompactionInfo, CompactionType, CompactionWork, FindCompactionRequest,
    ShowCompactionsRequest,
};

use super::connection::Answer;
use super::transactions::AGENT;
use super::{Release, Remote};
use crate::partition_name::partition_values;
use crate::{
    Cleanup, Compaction, CompactionKind, CompactionRequest, CompactionState, Moment, Parameters, Part, TableName,
    WriteIds,
};

const POOL_PREFIX: &str = "skep-";

fn is_ours(info: &CompactionInfo) -> bool {
    info.pool.as_ref().is_some_and(|pool| pool.starts_with(POOL_PREFIX))
}

fn state_of(info: &CompactionInfo) -> CompactionState {
    // Hive 2 and 3 say `attempted`.
    CompactionState::named(&info.state).unwrap_or(CompactionState::NotInitiated)
}

fn part_of(info: &CompactionInfo) -> Part {
    let name = info.partition.clone().unwrap_or_default();
    Part { table: TableName::new(&info.database, &info.table), values: partition_values(&name), name }
}

impl Remote {
    /// Whether the server lets a client do the work. If not, a request is left to Hive's own workers.
    pub fn takes_workers(&self) -> bool {
        self.release == Release::Four
    }

    /// In the order in which they were asked for. Only Hive 4 narrows them to `id`.
    async fn queue(&self, id: Option<i64>) -> Answer<Vec<CompactionInfo>> {
        let mut queue =
            self.connections.ask::<ShowCompact>((ShowCompactionsRequest { id, ..Default::default() },)).await?.0;
        queue.retain(|info| id.is_none() || info.id == id);
        queue.sort_by_key(|info| info.id);
        queue.iter_mut().for_each(|info| info.highest_write_id = info.highest_write_id.or(info.highest_transaction));
        Ok(queue)
    }

    /// `None` unless the compaction is in this state.
    async fn work(&self, id: i64, state: CompactionState) -> Answer<Option<(CompactionWork, CompactionInfo)>> {
        Ok(self.queue(Some(id)).await?.pop().filter(|info| state_of(info) == state).map(|info| {
            let work = CompactionWork {
                id,
                database: info.database.clone(),
                table: info.table.clone(),
                partition: info.partition.clone(),
                kind: info.kind,
                run_as: Some(self.user.clone()),
                highest_write_id: info.highest_write_id,
                ..CompactionWork::default()
            };
            (work, info)
        }))
    }

    pub(crate) async fn compactions(&self) -> Result<Vec<Compaction>> {
        Ok(self.queue(None).await?.into_iter().map(read_compaction).collect())
    }

    /// Those that skep has asked for, and no worker has taken.
    pub(crate) async fn waiting_compactions(&self) -> Result<Vec<Compaction>> {
        let is_waiting = |info: &CompactionInfo| is_ours(info) && state_of(info) == CompactionState::Initiated;
        Ok(self.queue(None).await?.into_iter().filter(is_waiting).map(read_compaction).collect())
    }

    /// Gives the id. It joins one of skep's that is under way, and takes the place of one whose worker has died.
    pub(crate) async fn enqueue_compaction(&self, wanted: &CompactionRequest) -> Result<i64> {
        let CompactionRequest { part, kind, properties, initiator, initiator_host } = wanted;
        let request = thrift::CompactionRequest {
            database: part.table.database.clone(),
            table: part.table.name.clone(),
            partition: Some(part.name.clone()).filter(|name| !name.is_empty()),
            kind: if *kind == CompactionKind::Major { CompactionType::MAJOR } else { CompactionType::MINOR },
            properties: Some(properties.clone()).filter(|properties| !properties.is_empty()),
            initiator: Some(format!("{initiator_host}-{initiator}")),
            pool: Some(format!("{POOL_PREFIX}{}", uuid::Uuid::new_v4().simple())),
            ..thrift::CompactionRequest::default()
        };
        loop {
            let response = self.connections.ask::<Compact2>((request.clone(),)).await?;
            if response.accepted {
                return Ok(response.id);
            }
            let Some(earlier) = self.queue(Some(response.id)).await?.pop().filter(is_ours) else {
                let already = || format!("Compaction is already scheduled with id={}", response.id);
                return Err(Error::execution(response.error.clone().unwrap_or_else(already)));
            };
            let open = self.moment().await?.open.clone();
            let has_died = state_of(&earlier) == CompactionState::Working
                && earlier.transaction.is_some_and(|worker| worker > 0 && !open.contains(&worker));
            if !has_died
                || !self.end_compaction(response.id, CompactionState::Failed, Some("Its worker has died")).await?
            {
                return Ok(response.id);
            }
        }
    }

    /// Gives false unless the compaction was still waiting for a worker.
    pub(crate) async fn start_compaction(&self, id: i64, transaction: i64, host: &str) -> Result<bool> {
        let waiting = self.work(id, CompactionState::Initiated).await?.filter(|(_, info)| is_ours(info));
        let Some((work, CompactionInfo { pool, .. })) = waiting else { return Ok(false) };
        let request = FindCompactionRequest { worker: format!("{host}-{transaction}"), version: AGENT.into(), pool };
        if self.connections.tell::<FindNextCompact2>((request,)).await?.0.is_none() {
            return Ok(false);
        }
        self.connections.ask::<UpdateCompactorState>((work, transaction)).await?;
        Ok(true)
    }

    /// For a compaction that commits nothing. Gives false if it had ended or committed already.
    pub(crate) async fn end_compaction(&self, id: i64, state: CompactionState, error: Option<&str>) -> Result<bool> {
        if state == CompactionState::Aborted {
            self.connections.ask::<AbortCompactions>((AbortCompactionsRequest { ids: vec![id] },)).await?;
            return Ok(true);
        }
        let unended = match self.work(id, CompactionState::Working).await? {
            None => self.work(id, CompactionState::Initiated).await?,
            working => working,
        };
        let Some((work, _)) = unended else { return Ok(false) };
        let work = (CompactionWork { error: Some(error.unwrap_or("There is nothing to compact").into()), ..work },);
        // To call it cleaned would have the server forget aborted transactions whose files are still there.
        match state {
            CompactionState::Failed => self.connections.tell::<MarkFailed>(work).await?,
            _ => self.connections.tell::<MarkRefused>(work).await?,
        }
        Ok(true)
    }

    pub(super) async fn note_compacting(&self, id: i64, transaction: i64, highest_write_id: i64) -> Answer<()> {
        let ended = || Error::execution(format!("Compaction {id} was aborted"));
        let (work, _) = self.work(id, CompactionState::Working).await?.ok_or_else(ended)?;
        let work = CompactionWork { highest_write_id: Some(highest_write_id), ..work };
        self.connections.ask::<UpdateCompactorState>((work, transaction)).await
    }

    pub(super) async fn note_compacted(&self, id: i64, transaction: i64) -> Answer<()> {
        let is_open = self.heartbeat(transaction).await.map_err(super::Setback::Unanswered)?;
        match self.work(id, CompactionState::Working).await? {
            Some((work, _)) if is_open => self.connections.tell::<MarkCompacted>((work,)).await,
            _ => Ok(()),
        }
    }

    pub(super) async fn note_cleaned(&self, id: i64) -> Answer<()> {
        let Some((work, _)) = self.work(id, CompactionState::ReadyForCleaning).await? else { return Ok(()) };
        self.connections.tell::<MarkCleaned>((work,)).await
    }

    /// Of skep's compactions that every open transaction began after. Each sees the table as its compaction left it,
    /// since what has become obsolete later may still have readers.
    pub(crate) async fn due_cleanups(&self) -> Result<Vec<Cleanup>> {
        let mut ready = self.queue(None).await?;
        ready.retain(|info| is_ours(info) && state_of(info) == CompactionState::ReadyForCleaning);
        if ready.is_empty() {
            return Ok(Vec::new());
        }
        let (now, mut cleanups) = (self.moment().await?, Vec::new());
        for info in ready {
            let (Some(id), Some(own), Some(last_beside), Some(high_watermark @ 1..)) =
                (info.id, info.transaction, info.next_transaction, info.highest_write_id)
            else {
                continue;
            };
            if last_beside > 0 && now.has_committed(own) && now.open.first().is_none_or(|open| *open > last_beside) {
                let part = part_of(&info);
                let moment = Some(Arc::new(Moment { high_watermark: own, ..Moment::clone(&now) }));
                let ids = WriteIds { high_watermark, moment, ..self.write_ids(&part.table, Arc::clone(&now)).await? };
                cleanups.push(Cleanup { id, part, names: Vec::new(), as_of: Some(ids) });
            }
        }
        Ok(cleanups)
    }
}

fn read_compaction(info: CompactionInfo) -> Compaction {
    // Each is a host, a dash, and a thread or `manual`.
    let split =
        |id: &Option<String>| Some(id.as_ref()?.rsplit_once('-')?).map(|(host, rest)| (host.into(), rest.into()));
    let (initiator_host, initiator) = split(&info.initiator).unwrap_or_default();
    let kind = if info.kind == CompactionType::MINOR { CompactionKind::Minor } else { CompactionKind::Major };
    let given = |number: Option<i64>| number.filter(|number| *number > 0);
    Compaction {
        id: info.id.unwrap_or(0),
        request: CompactionRequest {
            part: part_of(&info),
            kind,
            properties: Parameters::new(),
            initiator,
            initiator_host,
        },
        state: state_of(&info),
        enqueued: info.enqueued.unwrap_or(0),
        transaction: given(info.transaction),
        worker_host: split(&info.worker).map(|(host, _): (String, String)| host),
        started: given(info.started),
        ended: given(info.ended),
        highest_write_id: given(info.highest_write_id),
        error: info.error,
    }
}
