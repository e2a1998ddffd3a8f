//! WebHCat's REST API, which `docs/hcatalog.md` describes. Each resource is a statement in a session of the caller's.

mod call;
mod console;
mod definitions;
mod events;
mod jobs;
mod refusal;
mod resources;

use std::sync::Arc;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::{MethodRouter, any, get, post, put};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::hs2::HIVE_VERSION;
use crate::notify::Feed;
use crate::service::Service;
use call::Call;
use console::{Console, Transcript};
use jobs::Jobs;
use refusal::Refusal;

const VERSION: &str = "v1";

type Answer = Result<Json<Value>, Refusal>;

struct Site {
    service: Arc<Service>,
    feed: Feed,
    jobs: Jobs,
}

pub(crate) fn routes(service: &Arc<Service>, feed: Feed) -> Router {
    use resources as r;
    let table = Router::new()
        .route("/", get(r::table).put(r::create_table).post(r::rename_table).delete(r::drop_table))
        .route("/like/{new}", put(r::create_table_like))
        .route("/partition", get(r::partitions))
        .route("/partition/{partition}", get(r::partition).put(r::add_partition).delete(r::drop_partition))
        .route("/column", get(r::columns))
        .route("/column/{column}", get(r::column).put(r::add_column))
        .route("/property", get(r::properties))
        .route("/property/{property}", get(r::property).put(r::set_property));
    let unsupported = || any(async || Refusal::new(StatusCode::NOT_IMPLEMENTED, "Only Hive jobs are supported"));
    let api = Router::new()
        .route("/", constant(json!({"responseTypes": ["application/json"]})))
        .route("/status", constant(json!({"status": "ok", "version": VERSION})))
        .route("/version", constant(json!({"supportedVersions": [VERSION], "version": VERSION})))
        .route("/version/{module}", get(module_version))
        .route("/ddl", post(ddl))
        .route("/ddl/database", get(r::databases))
        .route("/ddl/database/{db}", get(r::database).put(r::create_database).delete(r::drop_database))
        .route("/ddl/database/{db}/table", get(r::tables))
        .nest("/ddl/database/{db}/table/{table}", table)
        .route("/hive", post(jobs::submit))
        .route("/jobs", get(jobs::list))
        .route("/jobs/{id}", get(jobs::status).delete(jobs::kill))
        .route("/notifications", get(events::stream))
        .route("/pig", unsupported())
        .route("/sqoop", unsupported())
        .route("/mapreduce/{kind}", unsupported());
    let site = Router::new()
        .nest("/templeton/v1", api)
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "There is no such resource under /templeton/v1"))
        .with_state(Arc::new(Site { service: service.clone(), feed, jobs: Jobs::default() }));
    // A router's own layers come after it has matched the path.
    Router::new().fallback_service(site).layer(axum::middleware::map_request(call::without_final_slash))
}

fn constant(value: Value) -> MethodRouter<Arc<Site>> {
    get(async move || Json(value.clone()))
}

async fn module_version(Path(module): Path<String>) -> Answer {
    match module.as_str() {
        "hive" => Ok(Json(json!({"module": module, "version": HIVE_VERSION}))),
        "hadoop" | "pig" | "sqoop" => Err(Refusal::new(StatusCode::NOT_IMPLEMENTED, format!("skep has no {module}"))),
        _ => Err(Refusal::new(StatusCode::NOT_FOUND, format!("No version support for {module}"))),
    }
}

/// Answers with what `hcat -e` would have printed, also when a statement fails.
async fn ddl(call: Call) -> Answer {
    let script = call.required("exec")?;
    let console = Console::for_ddl(&call, call.parameter("group"), call.parameter("permissions")).await?;
    let mut transcript = Transcript::default();
    let status = console.run_script(script, &mut transcript).await;
    let Transcript { stdout, stderr, .. } = transcript;
    Ok(Json(json!({"stdout": String::from_utf8_lossy(&stdout), "stderr": stderr, "exitcode": status})))
}
