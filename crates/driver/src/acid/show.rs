//! `SHOW TRANSACTIONS`, `SHOW LOCKS` and `SHOW COMPACTIONS` in Hive's columns, and what `EXPLAIN` says of the same.

use itertools::Itertools;
use skep_analyzer::{AcidCommand, CompactionFilter, TableLock};
use skep_metastore::{
    Compaction, CompactionRequest, HeldLock, Lock, LockMode, QueuedLock, TransactionStatus, partition_name,
};

use crate::Output;

/// Hive gives titles as the first row.
fn table<const N: usize>(columns: [(&str, &str); N], rows: impl Iterator<Item = [String; N]>) -> Output {
    let titles = columns.map(|(_, title)| title.to_owned());
    Output::text(&columns.map(|(name, _)| name), [titles].into_iter().chain(rows).map(Vec::from).collect())
}

fn or(value: Option<impl ToString>, absent: &str) -> String {
    value.map_or_else(|| absent.into(), |value| value.to_string())
}

pub(super) fn transactions(transactions: Vec<TransactionStatus>) -> Output {
    let columns = [
        ("txnid", "Transaction ID"),
        ("state", "Transaction State"),
        ("startedtime", "Started Time"),
        ("lastheartbeattime", "Last Heartbeat Time"),
        ("user", "User"),
        ("host", "Hostname"),
    ];
    let row = |TransactionStatus { id, aborted, started, last_heartbeat, user, host, .. }| {
        let state = if aborted { "ABORTED" } else { "OPEN" };
        [id.to_string(), state.into(), started.to_string(), last_heartbeat.to_string(), user, host]
    };
    table(columns, transactions.into_iter().map(row))
}

pub(super) fn locks(mut locks: Vec<HeldLock>, scope: Option<&Lock>) -> Output {
    let columns = [
        ("lockid", "Lock ID"),
        ("database", "Database"),
        ("table", "Table"),
        ("partition", "Partition"),
        ("lock_state", "State"),
        ("blocked_by", "Blocked By"),
        ("lock_type", "Type"),
        ("transaction_id", "Transaction ID"),
        ("last_heartbeat", "Last Heartbeat"),
        ("acquired_at", "Acquired At"),
        ("user", "User"),
        ("hostname", "Hostname"),
        ("agent_info", "Agent Info"),
    ];
    locks.retain(|held| scope.is_none_or(|scope| scope.covers(&held.lock)));
    let row = |HeldLock { number, lock, holder, queued }| {
        let QueuedLock { id, mode, is_waiting, blocked_by, agent } = queued.unwrap_or_else(|| QueuedLock {
            id: holder.id,
            mode: lock.mode.as_str(),
            is_waiting: false,
            blocked_by: None,
            agent: holder.kind.as_str().into(),
        });
        [
            format!("{id}.{number}"),
            lock.database,
            or(lock.table, "NULL"),
            or(lock.partition, "NULL"),
            if is_waiting { "WAITING" } else { "ACQUIRED" }.into(),
            or(blocked_by.map(|(id, number)| format!("{id}.{number}")), ""),
            mode.into(),
            holder.id.to_string(),
            holder.last_heartbeat.to_string(),
            holder.started.to_string(),
            holder.user,
            holder.host,
            agent,
        ]
    };
    table(columns, locks.into_iter().map(row))
}

pub(super) fn compactions(mut compactions: Vec<Compaction>, filter: &CompactionFilter) -> Output {
    const NONE: &str = " --- ";
    let columns = [
        ("compactionid", "CompactionId"),
        ("dbname", "Database"),
        ("tabname", "Table"),
        ("partname", "Partition"),
        ("type", "Type"),
        ("state", "State"),
        ("workerhost", "Worker host"),
        ("workerid", "Worker"),
        ("enqueuetime", "Enqueue Time"),
        ("starttime", "Start Time"),
        ("duration", "Duration(ms)"),
        ("hadoopjobid", "HadoopJobId"),
        ("errormessage", "Error message"),
        ("initiatorhost", "Initiator host"),
        ("initiatorid", "Initiator"),
        ("poolname", "Pool name"),
        ("txnid", "TxnId"),
        ("nexttxnid", "Next TxnId"),
        ("committime", "Commit Time"),
        ("hightestwriteid", "Highest WriteId"),
    ];
    compactions.retain(|Compaction { id, request, state, .. }| {
        let object = Lock::on(&request.part.table, Some(request.part.name.clone()), LockMode::SharedRead);
        filter.id.is_none_or(|wanted| wanted == *id)
            && filter.scope.as_ref().is_none_or(|scope| scope.covers(&object))
            && filter.kind.is_none_or(|wanted| wanted == request.kind)
            && filter.state.is_none_or(|wanted| wanted == *state)
    });
    compactions.truncate(filter.limit.map_or(usize::MAX, |limit| limit as usize));
    let row = |compaction: Compaction| {
        let CompactionRequest { part, kind, initiator, initiator_host, .. } = compaction.request;
        [
            compaction.id.to_string(),
            part.table.database,
            part.table.name,
            or(Some(part.name).filter(|name| !name.is_empty()), NONE),
            kind.as_str().into(),
            compaction.state.as_str().into(),
            or(compaction.worker_host, NONE),
            NONE.into(),
            compaction.enqueued.to_string(),
            or(compaction.started, NONE),
            or(compaction.ended.zip(compaction.started).map(|(ended, started)| ended - started), NONE),
            NONE.into(),
            or(compaction.error, NONE),
            initiator_host,
            initiator,
            "default".into(),
            or(compaction.transaction, "0"),
            "0".into(),
            or(compaction.ended.filter(|_| compaction.highest_write_id.is_some()), "0"),
            or(compaction.highest_write_id, NONE),
        ]
    };
    table(columns, compactions.into_iter().map(row))
}

pub(crate) fn explain_locks(locks: &[TableLock]) -> Vec<String> {
    let lines = locks.iter().map(|TableLock { lock, .. }| format!("{} -> {}", lock.object(), lock.mode.as_str()));
    ["LOCK INFORMATION:".to_owned()].into_iter().chain(lines).collect()
}

/// The name of the command's operator in `EXPLAIN`, and its fields.
pub(crate) fn describe(command: &AcidCommand) -> (&'static str, Vec<(&'static str, String)>) {
    match command {
        AcidCommand::ShowTransactions => ("Show Transactions", vec![]),
        AcidCommand::ShowLocks { scope } => {
            ("Show Locks", Vec::from_iter(scope.iter().map(|lock| ("object", lock.object()))))
        }
        AcidCommand::ShowCompactions(_) => ("Show Compactions", vec![]),
        AcidCommand::AbortTransactions(ids) => ("Abort Transaction", vec![("Transaction IDs", ids.iter().join(", "))]),
        AcidCommand::AbortCompactions(ids) => ("Abort Compaction", vec![("Compaction IDs", ids.iter().join(", "))]),
        AcidCommand::Lock(lock) => ("Lock", vec![("mode", lock.mode.as_str().into()), ("object", lock.object())]),
        AcidCommand::Unlock(lock) => ("Unlock", vec![("object", lock.object())]),
        AcidCommand::Compact { table, partition, kind, .. } => (
            "Compact",
            vec![
                ("compaction type", kind.as_str().to_lowercase()),
                ("partition spec", partition_name(&table.partition_keys, partition)),
                ("table name", table.name.to_string()),
            ],
        ),
    }
}
