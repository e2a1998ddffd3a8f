//! Following the metastore's notification log, and publishing it to a broker.

mod publisher;
mod stomp;

use std::sync::Arc;
use std::time::Duration;

use skep_error::{Error, Result};
use skep_metastore::{LogExtent, Metastore, Notification};
use tokio::sync::Mutex;
use tokio::time::Instant;

pub(crate) use publisher::start_publisher;

/// Other processes write to the log too, so it has to be asked.
const POLL: Duration = Duration::from_millis(100);

/// The log. However many wait for its next event, one of them asks the store.
#[derive(Clone)]
pub(crate) struct Feed {
    metastore: Metastore,
    /// The last id, and when it was read.
    seen: Arc<Mutex<(i64, Instant)>>,
}

impl Feed {
    pub fn new(metastore: Metastore) -> Self {
        Self { metastore, seen: Arc::new(Mutex::new((0, Instant::now()))) }
    }

    pub async fn extent(&self) -> Result<LogExtent> {
        self.check_local()?;
        self.metastore.log_extent().await
    }

    /// Waits until there are events after `id`.
    pub async fn after(&self, id: i64, limit: u16) -> Result<(Vec<Notification>, LogExtent)> {
        while self.last().await? <= id {
            tokio::time::sleep(POLL).await;
        }
        self.metastore.notifications(id, limit).await
    }

    async fn last(&self) -> Result<i64> {
        let mut seen = self.seen.lock().await;
        if seen.1.elapsed() >= POLL {
            let asked = Instant::now();
            *seen = (self.extent().await?.last, asked);
        }
        Ok(seen.0)
    }

    fn check_local(&self) -> Result<()> {
        match self.metastore.is_remote() {
            true => Err(Error::unsupported("Following the notifications of a remote metastore")),
            false => Ok(()),
        }
    }
}
