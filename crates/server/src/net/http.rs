//! HTTP: the login, and HiveServer2's port, which has a Thrift call in each `POST`, the health check and the metrics.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Extension, FromRequest, Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use skep_auth::Kerberos;
use skep_config::keys;
use skep_error::{Error, Kind, Result};
use skep_thrift::{ExceptionKind, Message};

use super::{Peer, REFUSED_CALL_BYTES, Stream, origin};
use crate::hs2::Handler;
use crate::service::Caller;

/// How long a connection may go without sending a whole header, as in Hive. Sessions outlive their connections.
const IDLE_CONNECTION: Duration = Duration::from_secs(30 * 60);
const THRIFT: &str = "application/x-thrift";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) async fn serve(stream: impl Stream, peer: Peer, site: Option<Router>) -> io::Result<()> {
    let mut connection = http1::Builder::new();
    connection.timer(TokioTimer::new()).header_read_timeout(IDLE_CONNECTION);
    let has_pages = site.is_some();
    let routes = match site {
        Some(site) => Router::new().fallback_service(site),
        None => Router::new()
            .route("/metrics", get(metrics))
            .route("/ingest/{table}", post(super::ingest::post))
            .fallback(call),
    };
    let routes = routes
        .layer(middleware::from_fn_with_state((peer.clone(), has_pages), admit))
        .route("/health", get(health))
        .layer(DefaultBodyLimit::max(peer.message_limit()))
        .with_state(peer);
    connection.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)).await.map_err(io::Error::other)
}

async fn health(State(peer): State<Peer>) -> (StatusCode, &'static str) {
    if peer.service.is_stopping() { (StatusCode::SERVICE_UNAVAILABLE, "stopping\n") } else { (StatusCode::OK, "ok\n") }
}

async fn metrics(State(peer): State<Peer>) -> Response {
    ([(header::CONTENT_TYPE, OPEN_METRICS)], peer.service.report_metrics()).into_response()
}

async fn call(State(peer): State<Peer>, Extension(mut caller): Extension<Caller>, request: Request) -> Response {
    let path = peer.service.settings.text(keys::SERVER_HTTP_PATH).trim_matches(['/', '*']);
    if request.method() != Method::POST || request.uri().path().trim_matches('/') != path {
        let reason = format!("This server takes calls by POST at /{path}: connect with httpPath={path}");
        return explain(request, &reason, (StatusCode::NOT_FOUND, format!("{reason}\n"))).await;
    }
    let length = request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if length.is_some_and(|length: u64| length > peer.message_limit() as u64) {
        let reason = format!("The message is over the limit of {} bytes", peer.message_limit());
        peer.refuse("protocol", &reason);
        return (StatusCode::PAYLOAD_TOO_LARGE, reason).into_response();
    }
    let parameters = Query::<HashMap<String, String>>::try_from_uri(request.uri()).unwrap_or_default().0;
    caller.acting_for = parameters.into_iter().find(|(key, _)| key.eq_ignore_ascii_case("doAs")).map(|(_, user)| user);
    let body = match Bytes::from_request(request, &()).await {
        Ok(body) => body,
        Err(rejection) => return rejection.into_response(),
    };
    match Message::parse(&body) {
        Ok(call) => thrift(Handler::new(peer.service, caller).answer(&call).await),
        Err(complaint) => {
            peer.refuse("protocol", &complaint.to_string());
            (StatusCode::BAD_REQUEST, complaint.to_string()).into_response()
        }
    }
}

/// Lets through only a request that is at the right port and from a known user, and gives it its [`Caller`].
async fn admit(State((peer, has_pages)): State<(Peer, bool)>, mut request: Request, next: Next) -> Response {
    if let Some(mismatch) = peer.mismatch {
        peer.refuse("transport", mismatch);
        return explain(request, mismatch, (StatusCode::BAD_REQUEST, format!("{mismatch}\n"))).await;
    }
    // Only browsers send it. Any page that the user visits could otherwise reach a server on their own machine.
    if !has_pages && request.headers().contains_key(header::ORIGIN) {
        return (StatusCode::FORBIDDEN, "Requests from web pages are refused\n").into_response();
    }
    if has_pages && let Err(refusal) = origin::check(request.method(), request.headers(), &peer.service.settings) {
        peer.refuse("origin", refusal.message());
        return (StatusCode::FORBIDDEN, format!("{refusal}\n")).into_response();
    }
    let authenticator = &peer.service.authenticator;
    let mut caller = Caller { user: None, acting_for: None, address: peer.address };
    let (outcome, is_mismatch) = match (credentials(request.headers()), authenticator.kerberos()) {
        (None, _) if authenticator.is_open() => (Ok(None), false),
        // Browsers and Kerberos clients wait to be asked.
        (None, _) => return challenge(&peer, &peer.wrong_authentication("none")),
        (Some((Scheme::Basic, token)), _) if authenticator.takes_passwords() => {
            (check_password(&token, &mut caller, &peer).await.map(|()| None), false)
        }
        (Some((Scheme::Negotiate, token)), Some(kerberos)) => (negotiate(token, &mut caller, kerberos).await, false),
        (Some((Scheme::Basic, _)), _) => (Err(peer.wrong_authentication("a password")), true),
        (Some((Scheme::Negotiate, _)), _) => (Err(peer.wrong_authentication("Kerberos")), true),
        (Some((Scheme::Other, _)), _) => (Err(peer.wrong_authentication("another scheme")), true),
    };
    match outcome {
        Ok(proof) => {
            request.extensions_mut().insert(caller);
            let mut response = next.run(request).await;
            response.headers_mut().extend(proof.map(|proof| (header::WWW_AUTHENTICATE, proof)));
            response
        }
        Err(refusal) => {
            peer.service.refuse_login(&caller, &refusal);
            peer.refuse("authentication", refusal.message());
            let challenge = challenge(&peer, &refusal);
            if is_mismatch { explain(request, &format!("401: {refusal}"), challenge).await } else { challenge }
        }
    }
}

/// The status that answers an error.
pub(crate) fn status_of(error: &Error) -> StatusCode {
    match error.kind() {
        Kind::Denied => StatusCode::FORBIDDEN,
        Kind::Conflict => StatusCode::CONFLICT,
        Kind::Parse | Kind::Semantic | Kind::Unsupported => StatusCode::BAD_REQUEST,
        Kind::Execution => StatusCode::UNPROCESSABLE_ENTITY,
        Kind::Cancelled | Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

enum Scheme {
    Basic,
    Negotiate,
    Other,
}

/// The scheme, and its token decoded.
fn credentials(headers: &HeaderMap) -> Option<(Scheme, Vec<u8>)> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().unwrap_or_default();
    let (name, token) = value.split_once(' ').unwrap_or_default();
    let scheme = match name.to_ascii_lowercase().as_str() {
        "basic" => Scheme::Basic,
        "negotiate" => Scheme::Negotiate,
        _ => Scheme::Other,
    };
    // Hive's JDBC driver writes `Negotiate : TOKEN`.
    Some((scheme, BASE64_STANDARD.decode(token.trim_matches([' ', ':'])).unwrap_or_default()))
}

async fn check_password(token: &[u8], caller: &mut Caller, peer: &Peer) -> Result<()> {
    let pair = str::from_utf8(token).ok().and_then(|text| text.split_once(':'));
    let (user, password) = pair.ok_or_else(|| Error::denied("The credentials are not a user and a password"))?;
    peer.check_password(user, password, caller).await
}

/// Gives the header by which Kerberos proves the server to the client.
async fn negotiate(token: Vec<u8>, caller: &mut Caller, kerberos: &Kerberos) -> Result<Option<HeaderValue>> {
    let (user, proof) = kerberos.negotiate(token).await?;
    caller.user = Some(user);
    Ok(format!("Negotiate {}", BASE64_STANDARD.encode(&proof)).try_into().ok().filter(|_| !proof.is_empty()))
}

fn challenge(peer: &Peer, reason: &Error) -> Response {
    let authenticator = &peer.service.authenticator;
    let offered =
        [(authenticator.kerberos().is_some(), "Negotiate"), (authenticator.takes_passwords(), "Basic realm=skep")];
    let mut response = (StatusCode::UNAUTHORIZED, format!("{reason}\n")).into_response();
    for (_, scheme) in offered.into_iter().filter(|(is_offered, _)| *is_offered) {
        response.headers_mut().append(header::WWW_AUTHENTICATE, HeaderValue::from_static(scheme));
    }
    response
}

/// A Thrift client shows nothing of an HTTP error but its number, so it is told by an exception instead.
async fn explain(request: Request, reason: &str, to_others: impl IntoResponse) -> Response {
    let body = axum::body::to_bytes(request.into_body(), REFUSED_CALL_BYTES).await.unwrap_or_default();
    match Message::parse(&body) {
        Ok(call) => thrift(call.exception(ExceptionKind::UNKNOWN, reason)),
        Err(_) => to_others.into_response(),
    }
}

fn thrift(reply: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, THRIFT)], reply).into_response()
}
