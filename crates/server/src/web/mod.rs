//! The web interface: the pages under `assets`, and the JSON that they ask for. `docs/web.md` is the manual.

mod assets;
mod catalog;
mod csv;
mod overview;
mod results;

use std::sync::Arc;

use axum::extract::{Extension, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router, middleware};
use serde_json::{Value, json};
use skep_config::keys;
use skep_error::{Error, Result};

use crate::net::{Listener, status_of};
use crate::service::{Caller, Failure, Service, Viewer};

/// Only the server's own files run or load, no text can become markup, and no other page can frame or read ours.
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

type Answer<T = Json<Value>> = Result<T, Refusal>;

struct Refusal(StatusCode, String);

/// `None` if the port is off, as 0 also makes it in Hive, or is the default and taken.
pub(crate) async fn bind(service: &Arc<Service>) -> Result<Option<Listener>> {
    if service.settings.integer(keys::SERVER_WEB_PORT) == 0 {
        return Ok(None);
    }
    let table = "/api/databases/{database}/tables/{table}";
    let routes = Router::new()
        .route("/api/viewer", get(overview::viewer))
        .route("/api/server", get(overview::server))
        .route("/api/executors", get(overview::executors))
        .route("/api/queries", get(overview::queries))
        .route("/api/queries/{id}", get(overview::query))
        .route("/api/queries/{id}/cancel", post(overview::cancel))
        .route("/api/sessions", get(overview::sessions).post(results::open_session))
        .route("/api/sessions/{id}", delete(overview::close_session))
        .route("/api/results", post(results::run))
        .route("/api/results/{handle}", get(results::wait).delete(results::close))
        .route("/api/results/{handle}/rows", get(results::rows))
        .route("/api/results/{handle}/csv", get(results::download))
        .route("/api/words", get(catalog::words))
        .route("/api/databases", get(catalog::databases))
        .route("/api/databases/{database}", get(catalog::database))
        .route("/api/databases/{database}/tables", get(catalog::table_names))
        .route(table, get(catalog::table))
        .route(&format!("{table}/totals"), get(catalog::totals))
        .route(&format!("{table}/partitions"), get(catalog::partitions))
        .route(&format!("{table}/statistics"), get(catalog::statistics))
        .fallback(get(assets::serve))
        .layer(middleware::map_response(guard))
        .with_state(service.clone());
    Listener::bind_site(keys::SERVER_WEB_PORT, routes, service).await
}

async fn guard(mut response: Response) -> Response {
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

impl FromRequestParts<Arc<Service>> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Response> {
        let caller = Extension::<Caller>::from_request_parts(parts, service).await;
        let Extension(caller) = caller.map_err(IntoResponse::into_response)?;
        Self::new(service.clone(), &caller).map_err(|error| Refusal::from(error).into_response())
    }
}

impl Refusal {
    fn missing(what: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("There is no such {what}"))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(status_of(&error), error.message().into())
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        // The failure's own message quotes the statement, secrets and all.
        Self(StatusCode::UNPROCESSABLE_ENTITY, failure.cause.map_or(failure.message, |cause| cause.message().into()))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}
