//! Asking for compactions, which the server's own worker runs.

use skep_error::Error;
use skep_metastore::{Compaction, CompactionKind, CompactionRequest, CompactionState, Part, partition_name};
use skep_thrift::Message;
use skep_thrift::metastore::{
    self as thrift, CompactionInfo, CompactionResponse, CompactionType, ShowCompactionsRequest, Wrapped,
};

use super::names::values_in;
use super::{Failure, Handler, Result, Routed, limited};

impl Handler {
    pub(super) async fn compactions(&self, call: &Message<'_>) -> Routed {
        routes! { call;
            Compact(request) => _ = self.compact(request).await?,
            Compact2(request) => {
                let (id, state) = (self.compact(request).await?, CompactionState::Initiated.as_str().into());
                CompactionResponse { id, state, accepted: true, error: None }
            },
            ShowCompact(request) => {
                let all = self.catalog().compactions().await?.into_iter().map(info);
                let limit = request.limit.filter(|limit| *limit > 0);
                Wrapped(limited(all.filter(|info| is_wanted(info, &request)).collect(), limit))
            },
        }
    }

    async fn compact(&self, request: thrift::CompactionRequest) -> Result<i64> {
        let table = self.owned((None, &request.database, &request.table), "ALTERTABLE_COMPACT").await?;
        let kind = match request.kind {
            CompactionType::MINOR => CompactionKind::Minor,
            CompactionType::MAJOR => CompactionKind::Major,
            _ => return Err(Error::unsupported("A compaction that is neither minor nor major").into()),
        };
        let values = match request.partition {
            _ if !table.is_transactional() => {
                return Err(Failure::invalid(format!("{} is not transactional", table.name)));
            }
            None if !table.is_partitioned() => Vec::new(),
            name => self.partition(&table, &values_in(&table, &name.unwrap_or_default())?).await?.values,
        };
        let part = Part { table: table.name.clone(), name: partition_name(&table.partition_keys, &values), values };
        let (properties, initiator_host) =
            (request.properties.unwrap_or_default(), self.viewer.client.address.to_string());
        let request = CompactionRequest { part, kind, properties, initiator: "manual".into(), initiator_host };
        Ok(self.catalog().enqueue_compaction(&table, &request).await?)
    }
}

fn info(compaction: Compaction) -> CompactionInfo {
    let CompactionRequest { part, kind, initiator, initiator_host, .. } = compaction.request;
    CompactionInfo {
        highest_transaction: compaction.highest_write_id,
        database: part.table.database,
        table: part.table.name,
        partition: Some(part.name).filter(|name| !name.is_empty()),
        kind: if kind == CompactionKind::Major { CompactionType::MAJOR } else { CompactionType::MINOR },
        state: compaction.state.as_str().into(),
        // Hive reads each of these two as a host and an id, parted by the last dash.
        worker: compaction.worker_host.map(|host| format!("{host}-skep")),
        initiator: Some(format!("{initiator_host}-{initiator}")),
        started: compaction.started,
        ended: compaction.ended,
        id: Some(compaction.id),
        error: compaction.error,
        enqueued: Some(compaction.enqueued),
        pool: Some("default".into()),
        next_transaction: None,
        transaction: compaction.transaction,
        highest_write_id: compaction.highest_write_id,
    }
}

fn is_wanted(info: &CompactionInfo, request: &ShowCompactionsRequest) -> bool {
    let is_met = |wanted: &Option<String>, own: &str| {
        wanted.as_ref().is_none_or(|wanted| wanted.is_empty() || own.eq_ignore_ascii_case(wanted))
    };
    request.id.is_none_or(|id| id <= 0 || Some(id) == info.id)
        && request.kind.is_none_or(|kind| kind == info.kind)
        && is_met(&request.database, &info.database)
        && is_met(&request.table, &info.table)
        && is_met(&request.partition, info.partition.as_deref().unwrap_or_default())
        // Hive sends a state as its first letter.
        && request.state.as_ref().is_none_or(|state| info.state.starts_with(&state.to_lowercase()))
}
