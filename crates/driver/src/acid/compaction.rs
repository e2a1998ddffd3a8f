//! One compaction, from its place in the queue to its commit.
//!
//! It takes only the writes below the least write id that is still open, and rows keep their ids. So it neither waits
//! for a writer nor makes one fail.

use itertools::Itertools;
use skep_error::{Code, Error, Result};
use skep_metastore::{
    Compaction, CompactionKind, CompactionState, Lock, LockMode, Part, StorageDescriptor, Table, TransactionKind,
};
use skep_warehouse::{Compacted, Entry, EntryKind, Layout, OpenTransaction, Snapshot, StagedFile, location};

use super::copy::Copier;
use super::{HOST, new_transaction};
use crate::Session;

/// A table or partition, as it was under a snapshot.
pub(super) struct Found {
    pub table: Table,
    storage: StorageDescriptor,
    pub layout: Layout,
}

impl Found {
    pub async fn at(part: &Part, session: &Session) -> Result<(Self, Snapshot)> {
        let (warehouse, metastore) = (session.warehouse(), session.warehouse().metastore().alone());
        let snapshot = warehouse.snapshot(std::slice::from_ref(&part.table)).await?;
        let table =
            metastore.table(&part.table).await?.ok_or_else(|| Error::coded(Code::TableNotFound, &part.table))?;
        let storage = match table.is_partitioned() {
            true => metastore.partition(&table, &part.values).await?.map(|partition| partition.storage),
            false => Some(table.storage.clone()),
        };
        let missing = || Error::coded(Code::PartitionNotFound, format_args!("{} of {}", part.name, part.table));
        let storage = storage.ok_or_else(missing)?;
        let layout = warehouse.layouts(&snapshot, &table, storage.location.iter().cloned().collect()).await?.pop();
        Ok((Self { table, storage, layout: layout.ok_or_else(missing)? }, snapshot))
    }
}

/// Does nothing if another worker has taken the compaction.
pub(super) async fn compact(compaction: &Compaction, session: &Session) -> Result<()> {
    let mut open = None;
    let outcome = take_and_run(compaction, &mut open, session).await;
    if let Err(error) = &outcome {
        let reason = Some(error.message());
        session.warehouse().metastore().end_compaction(compaction.id, CompactionState::Failed, reason).await?;
    }
    if let Some(open) = open {
        open.end().await;
    }
    outcome
}

async fn take_and_run(compaction: &Compaction, open: &mut Option<OpenTransaction>, session: &Session) -> Result<()> {
    let (Compaction { id, request, .. }, warehouse) = (compaction, session.warehouse());
    let (Found { table, storage, mut layout }, snapshot) = Found::at(&request.part, session).await?;
    let lock =
        Lock::on(&table.name, Some(request.part.name.clone()).filter(|name| !name.is_empty()), LockMode::SharedRead);
    let new = new_transaction(TransactionKind::Compaction, vec![lock], session.settings());
    let open = open.insert(warehouse.open_transaction(&snapshot, &new, &[]).await?);
    if !warehouse.metastore().start_compaction(*id, open.id(), &HOST).await? {
        return Ok(());
    }
    let least_open = snapshot.write_ids(&table).await?.open.first().copied();
    drop(snapshot);
    if !choose_inputs(&mut layout.current, request.kind, least_open) {
        return warehouse.metastore().end_compaction(*id, CompactionState::Succeeded, None).await.map(drop);
    }

    let mut transaction = warehouse.begin();
    transaction.within(open);
    let staging = transaction.stage(storage.location.as_deref().map_or_else(|| location::of_table(&table), Ok)?)?;
    let mut written_as = table.clone();
    // Only how files are written may be overridden. Any other property could change what rows are read.
    let overrides = request.properties.iter().filter_map(|(key, value)| Some((key.strip_prefix("tblprops.")?, value)));
    let overrides = overrides.filter(|(key, _)| key.starts_with("orc.") && !key.starts_with("orc.force."));
    written_as.parameters.extend(overrides.map(|(key, value)| (key.to_owned(), value.clone())));
    let replaced = layout.current.iter().map(|entry| entry.name.clone()).collect();
    let entries =
        merged(layout, request.kind, open.id(), &Copier::new(&written_as, &storage, &staging, session)?).await?;
    transaction.compacted(Compacted { id: *id, table, partition: request.part.values.clone(), replaced, entries });
    transaction.commit().await
}

/// Leaves the entries to compact, and gives whether that would gain anything.
fn choose_inputs(entries: &mut Vec<Entry>, kind: CompactionKind, least_open: Option<i64>) -> bool {
    entries.truncate(entries.iter().take_while(|entry| least_open.is_none_or(|open| entry.last < open)).count());
    match kind {
        CompactionKind::Major => entries.iter().any(|entry| entry.kind != EntryKind::Base),
        CompactionKind::Minor => {
            entries.retain(Entry::is_delta);
            !entries.iter().map(|entry| (entry.first, entry.last, entry.statement)).all_equal()
        }
    }
}

async fn merged(
    mut inputs: Layout,
    kind: CompactionKind,
    transaction: i64,
    copier: &Copier<'_>,
) -> Result<Vec<Entry<StagedFile>>> {
    let first = inputs.current.first().map_or(0, |entry| entry.first);
    let last = inputs.current.iter().map(|entry| entry.last).max().unwrap_or(0);
    let entry = |kind, first, files| Entry { files, ..Entry::new(kind, first, last, None, Some(transaction)) };
    if kind == CompactionKind::Major {
        return Ok(vec![entry(EntryKind::Base, last, copier.rows(inputs, true).await?)]);
    }
    // As in Hive, deleted rows stay until a major compaction, and so do the events that delete them.
    let deletes =
        inputs.current.extract_if(.., |entry| entry.kind == EntryKind::DeleteDelta).flat_map(|entry| entry.files);
    let deletes = copier.deletes(deletes.collect(), last).await?;
    let rows = copier.rows(inputs, true).await?;
    let mut entries = Vec::new();
    if !rows.is_empty() || deletes.is_empty() {
        entries.push(entry(EntryKind::Delta, first, rows));
    }
    entries.extend((!deletes.is_empty()).then(|| entry(EntryKind::DeleteDelta, first, deletes)));
    Ok(entries)
}
