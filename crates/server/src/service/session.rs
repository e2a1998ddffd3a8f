//! One client's session.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use skep_driver::Client;
use tokio_util::sync::CancellationToken;

use super::Id;

pub(crate) struct Session {
    pub id: Id,
    pub client: Client,
    pub(super) opened: SystemTime,
    pub(super) driver: Arc<tokio::sync::Mutex<skep_driver::Session>>,
    /// Keeps statements in order. One holds it for as long as it may have to be started again.
    pub(super) order: tokio::sync::Mutex<()>,
    /// The parent of each of its operations' tokens.
    pub(super) closed: CancellationToken,
    pub(super) used: LastUse,
}

/// When a client last made a call about something.
pub(super) struct LastUse(Mutex<Instant>);

impl Session {
    pub(super) fn new(client: Client, driver: skep_driver::Session) -> Self {
        let (driver, order, closed) = (Arc::new(driver.into()), Default::default(), CancellationToken::new());
        Self { id: Id::new(), client, opened: SystemTime::now(), driver, order, closed, used: LastUse::now() }
    }

    /// Waits for the statement that has it.
    pub async fn driver(&self) -> tokio::sync::MutexGuard<'_, skep_driver::Session> {
        self.driver.lock().await
    }
}

impl LastUse {
    pub fn now() -> Self {
        Self(Mutex::new(Instant::now()))
    }

    pub fn touch(&self) {
        *self.0.lock() = Instant::now();
    }

    pub fn elapsed(&self) -> Duration {
        self.0.lock().elapsed()
    }

    /// Never, for a `period` of zero.
    pub fn is_older_than(&self, period: Duration) -> bool {
        !period.is_zero() && self.elapsed() > period
    }
}
