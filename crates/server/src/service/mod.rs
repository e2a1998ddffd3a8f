//! Sessions and operations, whatever protocol a client reaches them by.

mod admission;
mod cursor;
mod execution;
mod failure;
mod history;
mod lane;
mod lifetime;
mod metadata;
mod operation;
mod report;
mod session;
#[cfg(test)]
mod tests;
mod transactions;
mod viewer;

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use skep_auth::Authenticator;
use skep_config::{Home, Settings, keys};
use skep_driver::{Audit, Client};
use skep_error::{Error, Result};
use skep_warehouse::Warehouse;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::metrics::Metrics;
use admission::Admission;
use cursor::Cursor;
pub(crate) use execution::Statement;
pub(crate) use failure::Failure;
use history::History;
pub(crate) use metadata::{Question, TablePattern};
pub(crate) use operation::{Operation, State, Status};
pub(crate) use report::epoch_seconds;
use session::LastUse;
pub(crate) use session::Session;
pub(crate) use transactions::Batch;
pub(crate) use viewer::Viewer;

pub(crate) struct Service {
    /// The server's own, which each session starts with.
    pub settings: Settings,
    pub authenticator: Authenticator,
    pub metrics: Metrics,
    pub tables: crate::metastore::TableCache,
    pub started: SystemTime,
    pub warehouse: Warehouse,
    audit: Audit,
    admission: Admission,
    sessions: Mutex<HashMap<Id, Arc<Session>>>,
    operations: Mutex<HashMap<Id, Arc<Operation>>>,
    history: History,
    executions: TaskTracker,
    /// By any client, for an operation.
    used: LastUse,
    stopping: CancellationToken,
}

/// Names a session or an operation. Only its public half is ever shown, and both halves are needed to use it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) struct Id {
    pub public: Uuid,
    pub secret: Uuid,
}

/// Whom a connection or an HTTP request is from.
#[derive(Clone)]
pub(crate) struct Caller {
    /// `None` if it did not say, which only a server without authentication allows.
    pub user: Option<String>,
    pub acting_for: Option<String>,
    pub address: IpAddr,
}

impl Service {
    pub async fn open(home: Home, settings: Settings) -> Result<Self> {
        let authenticator = Authenticator::new(&settings, &home)?;
        let warehouse = skep_driver::Session::open(home.clone(), settings.clone()).await?.warehouse().clone();
        warehouse.metastore().connect_fully().await?;
        Ok(Self {
            authenticator,
            metrics: Metrics::new(),
            started: SystemTime::now(),
            tables: Default::default(),
            warehouse,
            audit: Audit::open(&settings, &home)?,
            admission: Admission::new(&settings),
            sessions: Mutex::default(),
            operations: Mutex::default(),
            history: History::new(&settings),
            executions: TaskTracker::new(),
            used: LastUse::now(),
            stopping: CancellationToken::new(),
            settings,
        })
    }

    /// `settings` may have names with a prefix, such as `hivevar:`.
    pub async fn open_session(&self, caller: &Caller, settings: &[(&str, &str)]) -> Result<Arc<Session>> {
        self.check_accepting()?;
        let client = caller.client();
        let allowed = self.authenticator.check_proxy(&client.logged_in, &client.user, client.address).await;
        self.audit.record(&client, "LOGIN", allowed.as_ref().err());
        allowed?;
        let mut driver = skep_driver::Session::new(self.warehouse.clone(), self.settings.clone());
        driver.act_for(client.clone(), self.audit.clone())?;
        settings.iter().try_for_each(|(key, value)| driver.settings_mut().set(key, value))?;

        let (limit, mut sessions) = (self.settings.integer(keys::SERVER_SESSIONS_PER_USER), self.sessions.lock());
        if limit > 0 && sessions.values().filter(|open| open.client.user == client.user).count() as i64 >= limit {
            let user = client.user;
            return Err(Error::denied(format!("Connection limit per user reached (user: {user} limit: {limit})")));
        }
        let session = Arc::new(Session::new(client, driver));
        sessions.insert(session.id, session.clone());
        tracing::info!(session = %session.id, user = session.client.user, address = %caller.address, "session opened");
        Ok(session)
    }

    /// Cancels and closes its operations. Its temporary tables go when the last of those has stopped.
    pub fn close_session(&self, id: Id, reason: &str) {
        let Some(session) = self.sessions.lock().remove(&id) else { return };
        let closed: Vec<_> = {
            let mut operations = self.operations.lock();
            session.closed.cancel();
            operations.extract_if(|_, operation| operation.session.id == id).collect()
        };
        drop(closed);
        tracing::info!(session = %id, user = session.client.user, reason, "session closed");
    }

    pub fn session(&self, id: Id, caller: &Caller) -> Option<Arc<Session>> {
        let session = self.sessions.lock().get(&id).filter(|session| self.is_owner(caller, session)).cloned()?;
        session.used.touch();
        Some(session)
    }

    pub fn operation(&self, id: Id, caller: &Caller) -> Option<Arc<Operation>> {
        let operation =
            self.operations.lock().get(&id).filter(|found| self.is_owner(caller, &found.session)).cloned()?;
        operation.touch();
        self.used.touch();
        Some(operation)
    }

    /// Queues a statement, and returns at once.
    pub fn execute(self: &Arc<Self>, session: Arc<Session>, statement: Statement) -> Result<Arc<Operation>> {
        self.check_accepting()?;
        let mut operation = Operation::new(session, Status::default(), Cursor::default());
        operation.shown = skep_driver::redact(execution::without_comments_if_command(&statement.text), &self.settings);
        let operation = self.register(operation);
        self.history.begin(&operation);
        self.executions.spawn(execution::run(self.clone(), operation.clone(), statement));
        Ok(operation)
    }

    /// Answers a metadata call, as an operation that has finished.
    pub async fn answer(&self, session: Arc<Session>, question: Question) -> Result<Arc<Operation>> {
        self.audit.record(&session.client, question.name(), None);
        let (columns, rows) = question.answer(&*session.driver.lock().await).await?;
        let (columns, ended) = (Some(columns.into()), Some(SystemTime::now()));
        let status = Status { state: State::Finished, columns, ended, ..Status::default() };
        Ok(self.register(Operation::new(session, status, Cursor::of_batch(rows))))
    }

    /// Runs work that the server, when it stops, gives a moment to end.
    pub fn run_to_end(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.executions.spawn(work);
    }

    pub fn close_operation(&self, id: Id) {
        let closed = self.operations.lock().remove(&id);
        closed.iter().for_each(|operation| operation.stop.cancel());
    }

    /// Records a caller who was not let in.
    pub fn refuse_login(&self, caller: &Caller, error: &Error) {
        self.audit.record(&caller.client(), "LOGIN", Some(error));
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// In Prometheus's text format.
    pub fn report_metrics(&self) -> String {
        let states: Vec<_> = self.operations().iter().map(|operation| operation.status.borrow().state.name()).collect();
        self.metrics.report(self.sessions.lock().len(), &states)
    }

    fn register(&self, operation: Operation) -> Arc<Operation> {
        let (operation, mut operations) = (Arc::new(operation), self.operations.lock());
        // The session may have closed since it was looked up, and then nobody would close this.
        if !operation.stop.is_cancelled() {
            operations.insert(operation.id, operation.clone());
        }
        operation
    }

    fn operations(&self) -> Vec<Arc<Operation>> {
        self.operations.lock().values().cloned().collect()
    }

    /// A handle that has leaked is of no use to another user.
    fn is_owner(&self, caller: &Caller, session: &Session) -> bool {
        self.authenticator.is_open() || caller.user.as_ref() == Some(&session.client.logged_in)
    }

    fn check_accepting(&self) -> Result<()> {
        if self.is_stopping() { Err(Error::execution("The server is stopping")) } else { Ok(()) }
    }
}

impl Id {
    fn new() -> Self {
        Self { public: Uuid::new_v4(), secret: Uuid::new_v4() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.public.fmt(f)
    }
}

impl Caller {
    fn client(&self) -> Client {
        let logged_in = self.user.as_deref().filter(|user| !user.is_empty()).unwrap_or("anonymous").to_owned();
        Client { user: self.acting_for.clone().unwrap_or(logged_in.clone()), logged_in, address: self.address }
    }
}
