//! The notification log. Hive's client takes a gap in its ids for a loss, so it is served whole or not at all.

use std::ops::ControlFlow;

use skep_analyzer::Need;
use skep_metastore::{Insertion, Notification, Privilege};
use skep_thrift::Message;
use skep_thrift::metastore::{
    CATALOG, Fault, FireEventRequest, InsertEvent, NotificationCountRequest, NotificationEvent, NotificationRequest,
    Wrapped,
};

use super::names::{check_catalog, database_name, name_of};
use super::{Failure, Handler, Result, Routed};

const PAGE_EVENTS: u16 = 256;
/// A reply ends once it has this much, well within what clients accept. They ask again for the rest.
const REPLY_BYTES: usize = 32 << 20;

impl Handler {
    pub(super) async fn notifications(&self, call: &Message<'_>) -> Routed {
        routes! { call;
            GetNextNotification(request) => Wrapped(self.next_events(request).await?),
            GetCurrentNotificationEventId() => Wrapped(self.catalog().log_extent().await?.last),
            GetNotificationEventsCount(request) => Wrapped(self.count_events(request).await?),
            FireListenerEvent(request) => Wrapped(self.log_insertions(request).await?),
        }
    }

    async fn next_events(&self, request: NotificationRequest) -> Result<Vec<NotificationEvent>> {
        let NotificationRequest { last_event, limit, skipped_types, catalog, database, tables } = request;
        check_catalog(&catalog.unwrap_or_default())?;
        let (database, limit) = (database.unwrap_or_default(), limit.filter(|limit| *limit > 0).unwrap_or(i32::MAX));
        let (mut events, mut bytes) = (Vec::new(), 0);
        let take = |event: &Notification| {
            if !skipped_types.iter().flatten().any(|skipped| skipped == event.event_type()) {
                let event = write_event(event);
                bytes += event.message.len();
                events.push(event);
            }
            until(events.len() >= limit as usize || bytes >= REPLY_BYTES)
        };
        self.read_log(last_event, &database, &tables.unwrap_or_default(), take).await?;
        Ok(events)
    }

    async fn count_events(&self, request: NotificationCountRequest) -> Result<i64> {
        let NotificationCountRequest { from_event, database, catalog, to_event, limit, tables } = request;
        let (last, limit) = (to_event.unwrap_or(i64::MAX), limit.filter(|limit| *limit > 0).unwrap_or(i64::MAX));
        let mut count = 0;
        let take = |event: &Notification| {
            count += i64::from(event.id <= last);
            until(event.id >= last || count >= limit)
        };
        let database = database_name(catalog.as_deref(), &database)?;
        self.read_log(from_event, database, &tables.unwrap_or_default(), take).await?;
        Ok(count)
    }

    /// Hands over the events after an id that are about the database and the tables, of which none means any.
    async fn read_log(
        &self,
        mut after: i64,
        database: &str,
        tables: &[String],
        mut take: impl FnMut(&Notification) -> ControlFlow<()>,
    ) -> Result<()> {
        self.require("get_next_notification", &[Need::Admin]).await?;
        let is_wanted = |event: &&Notification| {
            let is_named = |name: &String| event.table().is_some_and(|table| table.name.name == name.to_lowercase());
            (database.is_empty() || event.database() == database.to_lowercase())
                && (tables.is_empty() || tables.iter().any(is_named))
        };
        loop {
            let (events, _) = self.catalog().notifications(after, PAGE_EVENTS).await?;
            match events.last() {
                Some(last) if events.iter().filter(is_wanted).try_for_each(&mut take).is_continue() => after = last.id,
                _ => return Ok(()),
            }
        }
    }

    /// Gives the ids of the events.
    async fn log_insertions(&self, request: FireEventRequest) -> Result<Vec<i64>> {
        let FireEventRequest { successful, data, database, table, values, catalog } = request;
        let (database, table) = (database.unwrap_or_default(), table.unwrap_or_default());
        let table = self.table_with((catalog.as_deref(), &database, &table), "QUERY", &[Privilege::Insert]).await?;
        let mut insertions = Vec::new();
        let events = data.insert.into_iter().chain(data.inserts.into_iter().flatten()).filter(|_| successful);
        for InsertEvent { replace, files, values: own } in events {
            let values = own.or_else(|| values.clone()).unwrap_or_default();
            if !values.is_empty() {
                let name = name_of(&table, &values)?;
                let missing = || Failure::new(Fault::NoSuchObject, format!("{} has no partition {name}", table.name));
                self.catalog().partition(&table, &values).await?.ok_or_else(missing)?;
            }
            // As in Hive, a client that does not say has replaced the files.
            insertions.push(Insertion { values, replaces: replace.unwrap_or(true), files });
        }
        Ok(self.catalog().log_insertions(&table.name, &insertions).await?.collect())
    }
}

fn until(is_done: bool) -> ControlFlow<()> {
    if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

fn write_event(event: &Notification) -> NotificationEvent {
    NotificationEvent {
        id: event.id,
        time: event.time as i32,
        kind: event.event_type().into(),
        database: Some(event.database().into()),
        table: event.table().map(|table| table.name.name.clone()),
        message: event.message(),
        format: Some(Notification::MESSAGE_FORMAT.into()),
        catalog: Some(CATALOG.into()),
    }
}
