//! Sends each event to HCatalog's topic for it, in order and at least once.
//!
//! The store keeps the id of the last event that the broker has confirmed. Whatever goes wrong, publishing starts
//! again from there.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_metastore::Notification;

use super::Feed;
use super::stomp::{Broker, Connection, Receipt};

/// Events that are sent before their receipts are awaited.
const WINDOW: u16 = 128;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The table parameter that names another topic for the table's partitions.
const OWN_TOPIC: &str = "hcat.msgbus.topic.name";

struct Publisher {
    feed: Feed,
    broker: Broker,
    prefix: String,
    /// Tables' own topics that the broker has refused. One table must not hold up the events of all others.
    refused: HashSet<String>,
}

/// Once this returns, no event is pruned before it is published, whether or not the broker is up.
pub(crate) async fn start_publisher(feed: Feed, settings: &Settings) -> Result<()> {
    match settings.text(keys::SKEP_BROKER).trim() {
        // Another server on this metastore may be publishing.
        "" => return Ok(()),
        "none" => return feed.metastore.stop_publishing().await,
        _ => feed.check_local()?,
    }
    let (broker, prefix) = (Broker::new(settings)?, settings.text(keys::HCAT_TOPIC_PREFIX).into());
    feed.metastore.start_publishing().await?;
    tokio::spawn(Publisher { feed, broker, prefix, refused: HashSet::new() }.run());
    Ok(())
}

impl Publisher {
    async fn run(mut self) -> Infallible {
        let (mut connection, mut pause) = (None, Duration::ZERO);
        loop {
            match self.publish_next(&mut connection).await {
                Ok(()) if pause.is_zero() => {}
                Ok(()) => {
                    tracing::info!("publishing again");
                    pause = Duration::ZERO;
                }
                Err(error) => {
                    // An outage is logged as it starts, and not for as long as it lasts.
                    if pause < LONGEST_PAUSE {
                        tracing::warn!(%error, "cannot publish notifications, and will go on trying");
                    }
                    (connection, pause) = (None, (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE));
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }

    async fn publish_next(&mut self, connection: &mut Option<Connection>) -> Result<()> {
        let stopped = || Error::execution(format!("Another server has set {} to none", keys::SKEP_BROKER.name));
        let published = self.feed.extent().await?.published.ok_or_else(stopped)?;
        let (events, _) = self.feed.after(published, WINDOW).await?;
        let connection = match connection {
            Some(connection) => connection,
            None => connection.insert(self.broker.connect().await?),
        };
        let mut confirmed = published;
        let outcome = self.send(&events, connection, &mut confirmed).await;
        if confirmed > published {
            self.feed.metastore.mark_published(confirmed).await?;
        }
        outcome
    }

    async fn send(&mut self, events: &[Notification], connection: &mut Connection, confirmed: &mut i64) -> Result<()> {
        for event in events {
            let id = event.id.to_string();
            let properties = [
                ("HCAT_EVENT", event.event_type()),
                ("HCAT_MESSAGE_VERSION", "0.1"),
                ("HCAT_MESSAGE_FORMAT", "json"),
                ("HCAT_EVENT_ID", &id),
            ];
            connection.send(&self.topic(event), &id, &properties, &event.short_message()).await?;
        }
        for event in events {
            if let Receipt::Refused(reason) = connection.receipt(&event.id.to_string()).await? {
                self.refused.extend(own_topic(event).map(String::from));
                return Err(Error::execution(format!("The broker refused event {}: {reason}", event.id)));
            }
            *confirmed = event.id;
        }
        Ok(())
    }

    fn topic(&self, event: &Notification) -> String {
        let (prefix, database) = (&self.prefix, event.database());
        let topic = match (own_topic(event), event.table(), event.event_type()) {
            (Some(own), ..) if !self.refused.contains(own) => own.into(),
            (_, Some(table), _) if event.is_within_table() => format!("{prefix}.{}", table.name),
            (.., "CREATE_DATABASE" | "DROP_DATABASE") => prefix.clone(),
            // HCatalog's classes do not know this type, so it is kept from the topics that they read.
            (.., "ALTER_DATABASE") => format!("{prefix}.altered-databases"),
            _ => format!("{prefix}.{database}"),
        };
        // To a broker, other characters can mean wildcards, options or further destinations.
        topic.replace(|character: char| !character.is_alphanumeric() && !".-".contains(character), "_")
    }
}

fn own_topic(event: &Notification) -> Option<&str> {
    let table = event.table().filter(|_| event.is_within_table())?;
    table.parameters.get(OWN_TOPIC).map(|topic| topic.trim()).filter(|topic| !topic.is_empty())
}
