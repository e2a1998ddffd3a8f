//! A statement or a metadata call, from its start until its client closes it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use chrono_tz::Tz;
use parking_lot::Mutex;
use skep_config::{Settings, keys};
use skep_driver::{Control, Trace, Watcher, Work};
use skep_types::Column;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::cursor::{Cursor, Extent, Page};
use super::session::LastUse;
use super::{Failure, Id, Service, Session};

pub(crate) struct Operation {
    pub id: Id,
    pub session: Arc<Session>,
    pub started: SystemTime,
    /// The statement as it was sent, without its secrets.
    pub(super) shown: String,
    pub(super) trace: Trace,
    pub(super) stop: CancellationToken,
    /// Cancelled once it has been stopped, or has no more rows to compute.
    pub(super) spent: CancellationToken,
    pub(super) used: LastUse,
    pub(super) status: watch::Sender<Status>,
    pub(super) cursor: tokio::sync::Mutex<Cursor>,
    /// That of the cursor, which may be busy for long.
    extent: Mutex<Extent>,
    log: Mutex<Log>,
}

#[derive(Clone, Default)]
pub(crate) struct Status {
    pub state: State,
    /// With its variables substituted, once that has been done. It may hold secrets.
    pub statement: Arc<str>,
    /// The session's current one.
    pub database: Arc<str>,
    pub preferences: Preferences,
    /// Known once the statement is compiled.
    pub work: Option<Work>,
    /// Known once a query is planned, or anything else has run.
    pub columns: Option<Arc<[Column]>>,
    pub modified_rows: Option<u64>,
    pub control: Arc<Control>,
    pub ended: Option<SystemTime>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) enum State {
    /// Waiting for its turn.
    #[default]
    Pending,
    Running,
    /// A query has its first rows ready, and anything else has taken effect.
    Finished,
    Failed(Failure),
    Cancelled,
    TimedOut,
}

/// What is needed of the statement's settings after the session has gone on to another.
#[derive(Clone, Copy, Default)]
pub(crate) struct Preferences {
    pub zone: Tz,
    pub long_poll: Duration,
    pub shows_progress: bool,
    keeps_log: bool,
}

#[derive(Default)]
struct Log {
    lines: Vec<String>,
    read: usize,
}

impl Operation {
    pub(super) fn new(session: Arc<Session>, status: Status, cursor: Cursor) -> Self {
        let stop = session.closed.child_token();
        Self {
            id: Id::new(),
            shown: String::new(),
            trace: Trace::default(),
            spent: stop.child_token(),
            stop,
            extent: cursor.extent().into(),
            session,
            started: SystemTime::now(),
            used: LastUse::now(),
            status: watch::Sender::new(status),
            cursor: cursor.into(),
            log: Mutex::default(),
        }
    }

    /// The name that it has in every log.
    pub fn query_id(&self) -> String {
        format!("skep_{}", self.id)
    }

    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    /// Waits until `is_reached` or the operation has ended.
    pub async fn until(&self, is_reached: impl Fn(&Status) -> bool) -> Status {
        // Waiting fails only when the sender is gone, and `self` holds it.
        let _ = self.status.subscribe().wait_for(|status| status.ended.is_some() || is_reached(status)).await;
        self.touch();
        self.status()
    }

    pub async fn end(&self) -> Status {
        self.until(|_| false).await
    }

    pub async fn end_within(&self, patience: Duration) -> Status {
        tokio::time::timeout(patience, self.end()).await.unwrap_or_else(|_| self.status())
    }

    /// A write that has begun to commit finishes all the same, and its status says so.
    pub async fn cancel(&self) {
        self.stop.cancel();
        self.end_within(self.status().preferences.long_poll.max(Duration::from_secs(1))).await;
        let mut cursor = self.cursor.lock().await;
        cursor.stop();
        self.note_extent(&cursor);
    }

    /// Up to `rows` more rows, or the first ones again. Waits for the statement to finish.
    pub async fn fetch(&self, rows: usize, from_start: bool, service: &Service) -> Result<Page, Failure> {
        self.fetch_from(from_start.then_some(0), rows, service).await
    }

    /// As [`fetch`](Self::fetch), from any row that is still kept or yet to come.
    pub async fn fetch_from(&self, offset: Option<usize>, rows: usize, service: &Service) -> Result<Page, Failure> {
        let status = self.end().await;
        status.outcome()?;
        let mut cursor = self.cursor.lock().await;
        let rewind_bytes = service.settings.integer(keys::SKEP_SERVER_REWIND_BYTES).max(0) as usize;
        if offset.is_some_and(|offset| offset < cursor.position()) {
            cursor.rewind()?;
        }
        let page = tokio::select! {
            biased;
            page = async {
                cursor.skip_to(offset.unwrap_or(0), rewind_bytes, &service.admission).await?;
                cursor.next_page(rows, rewind_bytes, &service.admission).await
            } => page,
            () = self.stop.cancelled() => return Err(Failure::cancelled()),
        };
        self.touch();
        self.note_extent(&cursor);
        let page = page.map_err(|error| Failure::of_statement(&error, &status.statement, status.work))?;
        service.metrics.rows.inc_by(page.rows() as u64);
        Ok(page)
    }

    /// Up to `count` more lines of the log, or the first ones again.
    pub fn read_log(&self, count: usize, from_start: bool) -> Vec<String> {
        let mut log = self.log.lock();
        let start = if from_start { 0 } else { log.read };
        log.read = log.lines.len().min(start + count);
        log.lines[start..log.read].to_vec()
    }

    pub(super) fn last_log_lines(&self, count: usize) -> Vec<String> {
        let lines = &self.log.lock().lines;
        lines[lines.len().saturating_sub(count)..].to_vec()
    }

    pub(super) fn extent(&self) -> Extent {
        self.extent.lock().clone()
    }

    pub(super) fn note_extent(&self, cursor: &Cursor) {
        let extent = cursor.extent();
        let is_spent = !matches!(extent, Extent::Partial(_));
        *self.extent.lock() = extent;
        if is_spent {
            self.spent.cancel();
        }
    }

    pub(super) fn write_log(&self, level: &str, text: &str) {
        if self.status.borrow().preferences.keeps_log {
            self.log.lock().lines.extend(format!("{level:<5} : {text}").lines().map(String::from));
        }
    }

    pub(super) fn touch(&self) {
        self.used.touch();
        self.session.used.touch();
    }

    /// Whether a call is waiting for it now.
    pub(super) fn is_awaited(&self) -> bool {
        self.status.receiver_count() > 0 || self.cursor.try_lock().is_err()
    }
}

impl Watcher for Operation {
    fn compiled(&self, work: Work) {
        self.write_log("INFO", &format!("Executing command(queryId={})", self.query_id()));
        self.status.send_modify(|status| status.work = Some(work));
    }

    fn log(&self, line: &str) {
        self.write_log("INFO", line);
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }
}

impl Status {
    /// Why the operation has no result, if it has ended without one.
    pub fn outcome(&self) -> Result<(), Failure> {
        match &self.state {
            State::Pending | State::Running | State::Finished => Ok(()),
            State::Failed(failure) => Err(failure.clone()),
            State::Cancelled => Err(Failure::cancelled()),
            State::TimedOut => Err(Failure::timed_out()),
        }
    }

    pub fn has_rows(&self) -> bool {
        match &self.columns {
            Some(columns) => !columns.is_empty(),
            None => matches!(self.work, Some(Work::Query | Work::Report)),
        }
    }

    /// Whether the statement runs queries: then it can be stopped with nothing done, and its client wants to watch it.
    pub fn computes(&self) -> bool {
        matches!(self.work, Some(Work::Query | Work::Write))
    }
}

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Failed(_) => "failed",
            Self::Cancelled => "cancelled",
            Self::TimedOut => "timed_out",
        }
    }
}

impl Preferences {
    pub(super) fn of(settings: &Settings) -> Self {
        Self {
            zone: settings.time_zone(),
            long_poll: settings.period(keys::SERVER_LONG_POLLING_TIMEOUT),
            shows_progress: settings.flag(keys::SERVER_IN_PLACE_PROGRESS),
            keeps_log: settings.flag(keys::SERVER_OPERATION_LOG_ENABLED)
                && !settings.text(keys::SERVER_OPERATION_LOG_LEVEL).eq_ignore_ascii_case("none"),
        }
    }
}
