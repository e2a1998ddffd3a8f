//! Someone who looks at the catalog and at the server's work, and what they may see of it.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use skep_config::keys;
use skep_driver::Client;
use skep_error::Result;
use uuid::Uuid;

use super::report::{Summary, epoch_seconds};
use super::{Caller, Service, Session};

pub(crate) struct Viewer {
    pub service: Arc<Service>,
    /// It runs no statement, so a look at the catalog waits for none.
    pub driver: skep_driver::Session,
    pub client: Client,
}

#[derive(Serialize)]
pub(crate) struct SessionSummary {
    id: String,
    user: String,
    logged_in: String,
    address: String,
    /// Unknown while a statement has the session.
    database: Option<String>,
    opened: f64,
    idle_seconds: f64,
    operations: usize,
}

impl Viewer {
    pub fn new(service: Arc<Service>, caller: &Caller) -> Result<Self> {
        let client = caller.client();
        let mut driver = skep_driver::Session::new(service.warehouse.clone(), service.settings.clone());
        driver.act_for(client.clone(), service.audit.clone())?;
        Ok(Self { service, driver, client })
    }

    /// Whether they may see and stop the statements and sessions of others.
    pub async fn oversees(&self) -> Result<bool> {
        let has_no_rules =
            self.service.authenticator.is_open() && !self.service.settings.flag(keys::AUTHORIZATION_ENABLED);
        Ok(has_no_rules || self.driver.may_administer().await?)
    }

    /// Adds a line to the audit log.
    pub fn record<T>(&self, what: &str, outcome: Result<T>) -> Result<T> {
        self.service.audit.record(&self.client, what, outcome.as_ref().err());
        outcome
    }

    /// The latest first.
    pub async fn statements(&self) -> Result<Vec<Summary>> {
        let (oversees, mut all) = (self.oversees().await?, self.service.history.summaries());
        all.retain(|summary| oversees || self.is(&summary.user, &summary.logged_in));
        all.sort_by(|a, b| b.started.total_cmp(&a.started));
        Ok(all)
    }

    /// `None` as well for one that they may not see.
    pub async fn statement(&self, id: Uuid) -> Result<Option<(Summary, Value)>> {
        let Service { history, settings, .. } = self.service.as_ref();
        let running = history.running(id).map(|operation| (operation.summary(), json!(operation.details(settings))));
        let Some((summary, details)) = running.or_else(|| history.ended(id)) else { return Ok(None) };
        Ok(self.may_see(&summary.user, &summary.logged_in).await?.then_some((summary, details)))
    }

    /// False if they see no such statement running.
    pub async fn cancel(&self, id: Uuid) -> Result<bool> {
        let Some(operation) = self.service.history.running(id) else { return Ok(false) };
        let is_allowed = self.may_stop(&operation.session, &format!("CANCEL {}", operation.query_id())).await?;
        if is_allowed {
            operation.cancel().await;
        }
        Ok(is_allowed)
    }

    /// The latest first.
    pub async fn sessions(&self) -> Result<Vec<SessionSummary>> {
        let (oversees, operations) = (self.oversees().await?, self.service.operations());
        let mut open: Vec<_> = self.service.sessions.lock().values().cloned().collect();
        open.retain(|session| oversees || self.is(&session.client.user, &session.client.logged_in));
        open.sort_by_key(|session| std::cmp::Reverse(session.opened));
        let summarize = |session: &Arc<Session>| SessionSummary {
            id: session.id.to_string(),
            user: session.client.user.clone(),
            logged_in: session.client.logged_in.clone(),
            address: session.client.address.to_string(),
            database: session.driver.try_lock().ok().map(|driver| driver.database().to_owned()),
            opened: epoch_seconds(session.opened),
            idle_seconds: session.used.elapsed().as_secs_f64(),
            operations: operations.iter().filter(|operation| operation.session.id == session.id).count(),
        };
        Ok(open.iter().map(summarize).collect())
    }

    /// False if they see no such session.
    pub async fn close_session(&self, id: Uuid) -> Result<bool> {
        let found = self.service.sessions.lock().values().find(|session| session.id.public == id).cloned();
        let Some(session) = found else { return Ok(false) };
        let is_allowed = self.may_stop(&session, &format!("CLOSE SESSION {id}")).await?;
        if is_allowed {
            self.service.close_session(session.id, "closed on the web");
        }
        Ok(is_allowed)
    }

    /// Stopping another's work is audited.
    async fn may_stop(&self, session: &Session, what: &str) -> Result<bool> {
        if self.is(&session.client.user, &session.client.logged_in) {
            return Ok(true);
        }
        if self.oversees().await? { self.record(what, Ok(true)) } else { Ok(false) }
    }

    async fn may_see(&self, user: &str, logged_in: &str) -> Result<bool> {
        Ok(self.is(user, logged_in) || self.oversees().await?)
    }

    fn is(&self, user: &str, logged_in: &str) -> bool {
        [user, logged_in].contains(&self.client.user.as_str())
    }
}
