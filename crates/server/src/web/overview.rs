//! The server's statements, sessions, cache and executors.

use std::time::Duration;

use axum::Json;
use axum::extract::Path;
use serde_json::{Value, json};
use skep_config::keys;
use skep_error::Error;
use uuid::Uuid;

use super::{Answer, Refusal};
use crate::metrics::resident_bytes;
use crate::service::{Viewer, epoch_seconds};

const SCHEDULER_PATIENCE: Duration = Duration::from_secs(3);

pub(super) async fn viewer(viewer: Viewer) -> Answer {
    Ok(Json(json!({
        "user": viewer.client.user,
        "oversees": viewer.oversees().await?,
        "chooses_name": viewer.service.authenticator.is_open(),
    })))
}

pub(super) async fn server(Viewer { service, .. }: Viewer) -> Json<Value> {
    let cache = skep_driver::cache_counters().map(
        |cache| json!({"bytes": cache.bytes, "capacity": cache.capacity, "hits": cache.hits, "misses": cache.misses}),
    );
    Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "started": epoch_seconds(service.started),
        "authentication": service.authenticator.name(),
        "authorization": service.settings.flag(keys::AUTHORIZATION_ENABLED),
        "threads": service.settings.threads(),
        "memory": resident_bytes(),
        "memory_limit": service.settings.memory_limit(),
        "cache": cache,
    }))
}

/// Null without a cluster.
pub(super) async fn executors(Viewer { service, .. }: Viewer) -> Answer {
    let scheduler = service.settings.text(keys::SKEP_SCHEDULER).trim();
    if scheduler.is_empty() {
        return Ok(Json(Value::Null));
    }
    let status = tokio::time::timeout(SCHEDULER_PATIENCE, skep_driver::cluster_status(&service.settings)).await;
    let status = status.map_err(|_| Error::io("use the scheduler at", scheduler, "it does not answer"))??;
    let executors = status.executors.iter().map(|member| json!({"address": member.address(), "cores": member.cores}));
    Ok(Json(json!({
        "scheduler": scheduler,
        "executors": executors.collect::<Value>(),
        "running": status.running,
        "succeeded": status.succeeded,
        "failed": status.failed,
        "cancelled": status.cancelled,
    })))
}

pub(super) async fn queries(viewer: Viewer) -> Answer {
    Ok(Json(json!(viewer.statements().await?)))
}

pub(super) async fn query(viewer: Viewer, Path(id): Path<String>) -> Answer {
    let (summary, details) = viewer.statement(parse(&id)).await?.ok_or_else(|| Refusal::missing("query"))?;
    Ok(Json(json!({"summary": summary, "details": details})))
}

pub(super) async fn cancel(viewer: Viewer, Path(id): Path<String>) -> Answer {
    done(viewer.cancel(parse(&id)).await?, "running query")
}

pub(super) async fn sessions(viewer: Viewer) -> Answer {
    Ok(Json(json!(viewer.sessions().await?)))
}

pub(super) async fn close_session(viewer: Viewer, Path(id): Path<String>) -> Answer {
    done(viewer.close_session(parse(&id)).await?, "session")
}

fn done(was_found: bool, what: &str) -> Answer {
    if was_found { Ok(Json(Value::Null)) } else { Err(Refusal::missing(what)) }
}

/// Takes a statement's name in the logs too. Anything else gives an id that nothing has.
fn parse(id: &str) -> Uuid {
    id.trim_start_matches("skep_").parse().unwrap_or_default()
}
