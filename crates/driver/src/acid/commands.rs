//! Runs the statements about transactions, locks and compactions.

use std::time::Duration;

use skep_analyzer::AcidCommand;
use skep_error::{Code, Error, Result};
use skep_metastore::{
    Change, CompactionKind, CompactionRequest, CompactionState, Lock, Parameters, Part, Remote, Table, TableEvent,
    TransactionKind, partition_name,
};
use skep_warehouse::{OpenTransaction, is_archived};

use super::{HOST, check_compactable, compaction, new_transaction, show};
use crate::{Output, Session};

/// How often `AND WAIT` looks at a compaction that another worker has taken.
const POLL: Duration = Duration::from_millis(200);

/// Those of a session's `LOCK TABLE` statements. Each lasts as long as its transaction.
pub(crate) type HeldLocks = Vec<(Lock, OpenTransaction)>;

pub(crate) async fn run(command: &AcidCommand, session: &mut Session) -> Result<Output> {
    let metastore = session.warehouse().metastore().clone();
    match command {
        AcidCommand::ShowTransactions => return Ok(show::transactions(metastore.transactions().await?)),
        AcidCommand::ShowLocks { scope } => return Ok(show::locks(metastore.locks().await?, scope.as_ref())),
        AcidCommand::ShowCompactions(filter) => return Ok(show::compactions(metastore.compactions().await?, filter)),
        AcidCommand::AbortTransactions(ids) => abort(ids, session).await?,
        AcidCommand::AbortCompactions(ids) => {
            let named = metastore.compactions().await?.into_iter().filter(|compaction| ids.contains(&compaction.id));
            for compaction in named {
                abort(compaction.transaction.as_slice(), session).await?;
                metastore.end_compaction(compaction.id, CompactionState::Aborted, None).await?;
            }
        }
        AcidCommand::Lock(lock) => {
            let new = new_transaction(TransactionKind::Lock, vec![lock.clone()], session.settings());
            let snapshot = session.warehouse().snapshot(&[]).await?;
            let open = session.warehouse().open_transaction(&snapshot, &new, &[]).await?;
            session.locks_mut().push((lock.clone(), open));
        }
        AcidCommand::Unlock(object) => {
            let is_named = |(held, _): &mut (Lock, _)| held.covers(object) && object.covers(held);
            let held: Vec<_> = session.locks_mut().extract_if(.., is_named).collect();
            if held.is_empty() {
                return Err(Error::execution(format!("{} is not locked by this session", object.object())));
            }
            for (_, open) in held {
                open.end().await;
            }
        }
        AcidCommand::Compact { table, partition, kind, wait, properties } => {
            // The command line has no worker but itself, unless it must leave the work to Hive's.
            let waits = *wait || (!session.settings().is_remote() && works(session));
            compact(table, partition, *kind, properties.clone(), waits, session).await?;
        }
    }
    Ok(Output::none())
}

/// Under a snapshot, a transaction that has passed its commit point has ended.
async fn abort(transactions: &[i64], session: &Session) -> Result<()> {
    let _snapshot = session.warehouse().snapshot(&[]).await?;
    for transaction in transactions {
        session.warehouse().metastore().abort_transaction(*transaction).await?;
    }
    Ok(())
}

fn works(session: &Session) -> bool {
    session.warehouse().metastore().remote().is_none_or(Remote::takes_workers)
}

/// As in Hive, it is a major compaction.
pub(crate) async fn concatenate(table: &Table, values: &[String], session: &Session) -> Result<()> {
    compact(table, values, CompactionKind::Major, Parameters::new(), true, session).await
}

async fn compact(
    table: &Table,
    values: &[String],
    kind: CompactionKind,
    properties: Parameters,
    waits: bool,
    session: &Session,
) -> Result<()> {
    check_compactable(table)?;
    let (metastore, name) = (session.warehouse().metastore(), partition_name(&table.partition_keys, values));
    if table.is_partitioned() && metastore.partition(table, values).await?.is_none() {
        return Err(Error::coded(Code::PartitionNotFound, name));
    }
    let part = Part { table: table.name.clone(), values: values.into(), name };
    let request =
        CompactionRequest { part, kind, properties, initiator: "manual".into(), initiator_host: HOST.clone() };
    let id = metastore.enqueue_compaction(table, &request).await?;
    while waits && let Some(queued) = metastore.compactions().await?.into_iter().find(|queued| queued.id == id) {
        match queued.state {
            _ if session.control().is_cancelled() => return Err(Error::cancelled()),
            CompactionState::Initiated if works(session) => compaction::compact(&queued, session).await?,
            CompactionState::Initiated | CompactionState::Working => tokio::time::sleep(POLL).await,
            CompactionState::ReadyForCleaning | CompactionState::Succeeded | CompactionState::Refused => {
                // Nothing is left to compact, and whatever cleans next will try again.
                let _ = session.warehouse().clean().await;
                break;
            }
            CompactionState::Failed | CompactionState::Aborted | CompactionState::NotInitiated => {
                let reason = queued.error.unwrap_or_else(|| queued.state.as_str().into());
                return Err(Error::execution(format!("Compaction {id} did not finish: {reason}")));
            }
        }
    }
    Ok(())
}

/// For `MSCK REPAIR`: later writes get ids above those of directories that were brought from another warehouse.
pub(crate) async fn adopt_directories(table: &Table, session: &Session) -> Result<()> {
    let event = TableEvent::RaiseWatermark(session.warehouse().highest_write_id(table).await?);
    let mut transaction = session.warehouse().begin();
    transaction.change(Change::RecordEvent { table: table.name.clone(), event });
    transaction.commit().await
}

/// Only the rows of ORC files can be given ids, and an archive can hold no deltas.
pub(crate) async fn check_conversion(old: &Table, new: &Table, session: &Session) -> Result<()> {
    if (old.is_transactional(), old.is_full_acid()) == (new.is_transactional(), new.is_full_acid()) {
        return Ok(());
    }
    for partition in session.warehouse().metastore().partitions(old).await? {
        let demand = if is_archived(&partition) {
            "unarchived before its table can be transactional"
        } else if new.is_full_acid() && partition.storage.input_format != new.storage.input_format {
            "stored using an ACID compliant format (such as ORC)"
        } else {
            continue;
        };
        let name = partition_name(&old.partition_keys, &partition.values);
        return Err(Error::semantic(format!("Partition {name} must be {demand}")));
    }
    Ok(())
}
