//! The notification log as server-sent events.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::stream;
use serde_json::json;
use skep_analyzer::Columns;
use skep_error::{Error, Result};
use skep_metastore::{LogExtent, Notification, Table};

use super::{Call, Refusal};
use crate::service::Viewer;

const PAGE_EVENTS: u16 = 16;
/// A stream that has had nothing to say for this long says where it is, which also finds a client that has gone.
const QUIET: Duration = Duration::from_secs(15);

struct Subscription {
    call: Call,
    /// Whose rights decide what is sent.
    viewer: Viewer,
    /// The last id that has been sent or passed over.
    position: i64,
    /// The id at which a stream that does not follow the log ends.
    end: Option<i64>,
    has_started: bool,
}

pub(super) async fn stream(headers: HeaderMap, call: Call) -> Result<Response, Refusal> {
    let viewer = call.viewer()?;
    let extent = viewer.record("NOTIFICATIONS", call.site.feed.extent().await)?;
    let resumed = headers.get("last-event-id").map(|id| {
        let id = id.to_str().ok().and_then(|id| id.parse().ok());
        id.ok_or_else(|| Refusal::bad_parameter("Last-Event-ID must be a whole number"))
    });
    let position = match resumed.transpose()? {
        Some(id) => id,
        None if call.parameter("after") == Some("start") => extent.first - 1,
        None => call.number("after")?.unwrap_or(extent.last),
    };
    check_held(position, extent).map_err(|error| {
        Refusal::new(StatusCode::GONE, error.message())
            .with("firstEventId", extent.first)
            .with("lastEventId", extent.last)
    })?;
    let end = (call.parameter("follow").is_some() && !call.flag("follow")).then_some(extent.last);
    let subscription = Subscription { call, viewer, position, end, has_started: false };
    let chunks = stream::unfold(Some(subscription), async |subscription| {
        let mut subscription = subscription?;
        Some(match subscription.next().await {
            Ok(chunk) => (Ok::<_, Infallible>(chunk?), Some(subscription)),
            Err(error) => (Ok(format!("event: error\ndata: {}\n\n", json!({"error": error.message()}))), None),
        })
    });
    let headers = [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

impl Subscription {
    /// The next events, and always an id to resume after. `None` at the end.
    async fn next(&mut self) -> Result<Option<String>> {
        let site = self.call.site.clone();
        if !std::mem::replace(&mut self.has_started, true) {
            return Ok(Some(self.bookmark()));
        }
        if self.end.is_some_and(|end| self.position >= end) || site.service.is_stopping() {
            return Ok(None);
        }
        let Ok(page) = tokio::time::timeout(QUIET, site.feed.after(self.position, PAGE_EVENTS)).await else {
            return Ok(Some(self.bookmark()));
        };
        let (events, extent) = page?;
        check_held(self.position, extent)?;
        // Rights are read anew for each page, so a `REVOKE` holds at once.
        let (mut chunk, mut readable, mut sent) = (String::new(), HashMap::new(), self.position);
        for event in &events {
            self.position = event.id;
            if self.wants(event) && self.may_see(event, &mut readable).await? {
                chunk += &frame(event);
                sent = event.id;
            }
        }
        Ok(Some(if sent == self.position { chunk } else { chunk + &self.bookmark() }))
    }

    fn bookmark(&self) -> String {
        format!("id: {}\n\n", self.position)
    }

    fn wants(&self, event: &Notification) -> bool {
        let table = event.table().map_or("", |table| &table.name.name);
        [("database", event.database()), ("table", table), ("type", event.event_type())].iter().all(|(name, value)| {
            self.call.parameter(name).is_none() || self.call.each(name).any(|wanted| wanted.eq_ignore_ascii_case(value))
        })
    }

    /// Anybody may describe a database or a function. `readable` remembers tables by their ids.
    async fn may_see(&self, event: &Notification, readable: &mut HashMap<i64, bool>) -> Result<bool> {
        let Some(logged) = event.table() else { return Ok(true) };
        if let Some(known) = readable.get(&logged.id) {
            return Ok(*known);
        }
        let driver = &self.viewer.driver;
        // The table may have a new owner.
        let current = driver.warehouse().metastore().table(&logged.name).await?;
        let table: &Table = current.as_ref().filter(|current| current.id == logged.id).unwrap_or(logged);
        let may_read = driver.may_select(table, Columns::All).await? || driver.may_administer().await?;
        readable.insert(logged.id, may_read);
        Ok(may_read)
    }
}

/// A client must learn that it has missed events.
fn check_held(position: i64, LogExtent { first, last, .. }: LogExtent) -> Result<()> {
    if (first - 1..=last).contains(&position) {
        return Ok(());
    }
    Err(Error::execution(format!("The log cannot go on after {position}: it has the events from {first} to {last}")))
}

fn frame(event: &Notification) -> String {
    let (id, kind) = (event.id, event.event_type());
    let data = json!({
        "eventId": id, "eventTime": event.time, "eventType": kind, "dbName": event.database(),
        "tableName": event.table().map(|table| &table.name.name),
        "messageFormat": Notification::MESSAGE_FORMAT, "message": event.message(),
    });
    format!("id: {id}\nevent: {kind}\ndata: {data}\n\n")
}
