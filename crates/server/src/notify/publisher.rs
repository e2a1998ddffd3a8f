//! Sends each event to HCatalog's topic for it, in order and at least once.
//!
//! The store keeps the id of the last event that the broker has confirmed. Whatever goes wrong, publishing starts
//! again from there.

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
}

/// Once this returns, no event is pruned before it is published, whether or not the broker is up.
pub(crate) async fn start_publisher(feed: Feed, settings: &Settings) -> Result<()> {
    match settings.text(keys::SKEP_BROKER).trim() {
        // Another server on this metastore may be publishing.
        "" => return Ok(()),
        "none" if feed.metastore.is_remote() => return Ok(()),
        "none" => return feed.metastore.stop_publishing().await,
        _ => feed.check_local()?,
    }
    let (broker, prefix) = (Broker::new(settings)?, settings.text(keys::HCAT_TOPIC_PREFIX).into());
    feed.metastore.start_publishing().await?;
    tokio::spawn(Publisher { feed, broker, prefix }.run());
    Ok(())
}

impl Publisher {
    async fn run(self) -> Infallible {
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

    async fn publish_next(&self, connection: &mut Option<Connection>) -> Result<()> {
        let stopped = || Error::execution(format!("Another server has set {} to none", keys::SKEP_BROKER.name));
        let published = self.feed.extent().await?.published.ok_or_else(stopped)?;
        let (events, _) = self.feed.after(published, WINDOW).await?;
        let connection = match connection {
            Some(connection) => connection,
            None => connection.insert(self.broker.connect().await?),
        };
        let mut confirmed = published;
        let outcome = self.send_all(&events, connection, &mut confirmed).await;
        if confirmed > published {
            self.feed.metastore.mark_published(confirmed).await?;
        }
        outcome
    }

    async fn send_all(&self, events: &[Notification], connection: &mut Connection, confirmed: &mut i64) -> Result<()> {
        for run in events.chunk_by(|a, b| self.own_topic(a).is_none() && self.own_topic(b).is_none()) {
            if let [event] = run
                && let Some(topic) = self.own_topic(event)
            {
                self.send_to_own_topic(event, &topic, connection).await?;
                *confirmed = event.id;
                continue;
            }
            for event in run {
                send(event, &self.usual_topic(event), connection).await?;
            }
            for event in run {
                connection.receipt(event.id).await?.confirmed()?;
                *confirmed = event.id;
            }
        }
        Ok(())
    }

    /// A topic that the broker forbids must not hold up all other tables, so the usual one then takes its place.
    async fn send_to_own_topic(&self, event: &Notification, topic: &str, connection: &mut Connection) -> Result<()> {
        if self.offer(event, topic, connection).await?.confirmed().is_ok() {
            return Ok(());
        }
        self.offer(event, &self.usual_topic(event), connection).await?.confirmed()?;
        // Only now is it certain that the broker is not refusing everything.
        if let Err(error) = self.offer(event, topic, connection).await?.confirmed() {
            tracing::warn!(topic, event = event.id, %error, "published to the table's usual topic instead");
        }
        Ok(())
    }

    async fn offer(&self, event: &Notification, topic: &str, connection: &mut Connection) -> Result<Receipt> {
        send(event, topic, connection).await?;
        let receipt = connection.receipt(event.id).await?;
        // A refusal ends a connection.
        if matches!(receipt, Receipt::Refused(_)) {
            *connection = self.broker.connect().await?;
        }
        Ok(receipt)
    }

    fn usual_topic(&self, event: &Notification) -> String {
        let prefix = &self.prefix;
        plain(&match (event.table(), event.event_type()) {
            (Some(table), _) if event.is_within_table() => format!("{prefix}.{}", table.name),
            (_, "CREATE_DATABASE" | "DROP_DATABASE") => prefix.clone(),
            // HCatalog's classes do not know this type, so it is kept from the topics that they read.
            (_, "ALTER_DATABASE") => format!("{prefix}.altered-databases"),
            _ => format!("{prefix}.{}", event.database()),
        })
    }

    fn own_topic(&self, event: &Notification) -> Option<String> {
        let named = event.table().filter(|_| event.is_within_table())?.parameters.get(OWN_TOPIC)?;
        Some(plain(named.trim())).filter(|topic| !topic.is_empty() && *topic != self.usual_topic(event))
    }
}

async fn send(event: &Notification, topic: &str, connection: &mut Connection) -> Result<()> {
    let properties = [
        ("HCAT_EVENT", event.event_type()),
        ("HCAT_MESSAGE_VERSION", "0.1"),
        ("HCAT_MESSAGE_FORMAT", "json"),
        ("HCAT_EVENT_ID", &event.id.to_string()),
    ];
    connection.send(topic, event.id, &properties, &event.short_message()).await
}

/// To a broker, other characters can mean wildcards, options or further destinations.
fn plain(topic: &str) -> String {
    topic.replace(|character: char| !character.is_alphanumeric() && !".-".contains(character), "_")
}
