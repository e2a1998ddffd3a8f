//! Takes a statement from the queue to its end: its turn, its time limit, and a second start if it had to make room.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use skep_config::{Settings, keys};
use skep_driver::{Control, Work};
use skep_error::{Error, Kind, Result};
use tokio::sync::{MutexGuard, OwnedMutexGuard};
use tokio::time::Instant;

use super::admission::Turn;
use super::cursor::Cursor;
use super::lane::Lane;
use super::operation::Preferences;
use super::{Failure, Operation, Service, State, history};

/// A query counts as finished with this many rows ready. Most results are whole by then, and hold nothing else.
const FIRST_ROWS: usize = 10_000;
/// How much of a statement the logs show.
const LOGGED_CHARS: usize = 4096;

#[derive(Default)]
pub(crate) struct Statement {
    pub text: String,
    /// Settings for this statement alone.
    pub overlay: BTreeMap<String, String>,
    pub timeout: Option<Duration>,
}

struct Execution<'a> {
    service: &'a Service,
    operation: &'a Arc<Operation>,
    text: Arc<str>,
    /// In place of the session's, if there is an overlay.
    settings: Option<Settings>,
    deadline: Option<Instant>,
}

pub(super) async fn run(service: Arc<Service>, operation: Arc<Operation>, statement: Statement) {
    let text = without_comments_if_command(&statement.text).into();
    let mut execution = Execution { service: &service, operation: &operation, text, settings: None, deadline: None };
    let outcome = AssertUnwindSafe(execution.run(&statement)).catch_unwind().await.unwrap_or_else(|_| Err(panicked()));
    execution.end(outcome).await;
    // A result that lies open must not count as work in hand.
    match operation.spent.is_cancelled() {
        true => history::file_away(service, operation).await,
        false => _ = tokio::spawn(history::file_away(service, operation)),
    }
}

impl Execution<'_> {
    async fn run(&mut self, statement: &Statement) -> Result<Cursor> {
        let (operation, admission) = (self.operation, &self.service.admission);
        let mut order = Some(self.unless_stopped(operation.session.order.lock()).await?);
        self.prepare(statement).await?;
        let mut turn = self.unless_stopped(admission.short_turn()).await??;
        loop {
            if let Some(cursor) = self.attempt(turn, &mut order).await? {
                return Ok(cursor);
            }
            self.service.metrics.requeued.inc();
            operation.trace.clear();
            operation.write_log("INFO", "Waiting for one of the long statements to finish");
            operation.status.send_modify(|status| status.state = State::Pending);
            turn = self.unless_stopped(admission.long_turn()).await??;
        }
    }

    async fn prepare(&mut self, statement: &Statement) -> Result<()> {
        let driver = self.operation.session.driver.lock().await;
        // A command changes the session's own settings, so it must not be given a copy.
        if !statement.overlay.is_empty() && !skep_driver::is_command(&self.text) {
            let settings = self.settings.insert(driver.settings().clone());
            statement.overlay.iter().try_for_each(|(key, value)| settings.set(key, value))?;
        }
        let settings = self.settings.as_ref().unwrap_or(driver.settings());
        let limits = statement.timeout.into_iter().chain([settings.period(keys::QUERY_TIMEOUT)]);
        let limit = limits.filter(|limit| !limit.is_zero()).min();
        self.deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        self.operation.status.send_modify(|status| {
            (status.statement, status.preferences) = (self.text.clone(), Preferences::of(settings));
            status.database = driver.database().into();
        });
        let query_id = self.operation.query_id();
        self.operation.write_log("INFO", &format!("Compiling command(queryId={query_id}): {}", self.logged()));
        Ok(())
    }

    /// `None` if the statement turned out long when there was no room for it, and was stopped with nothing done.
    async fn attempt(&self, mut turn: Turn<'_>, order: &mut Option<MutexGuard<'_, ()>>) -> Result<Option<Cursor>> {
        let control = Arc::new(Control::default());
        self.operation.status.send_modify(|status| (status.state, status.control) = (State::Running, control.clone()));
        let driver = self.operation.session.driver.clone().lock_owned().await;
        let (operation, text, settings) = (self.operation.clone(), self.text.clone(), self.settings.clone());
        let lane = turn.lane().clone();
        let mut work = turn.lane().run(async move || start(driver, operation, &text, settings, lane).await);
        let is_evicted = tokio::select! {
            biased;
            outcome = &mut work => return outcome.map_err(|_| panicked())?.map(Some),
            () = self.stopped() => false,
            () = self.eviction(&mut turn, order) => true,
        };
        control.cancel();
        // An operator may hold its thread long after this. A lowered lane is given to no other statement.
        turn.lane().lower_priority();
        turn.leave_place();
        match work.await.map_err(|_| panicked())? {
            // A query's remaining rows are lost with its control. Anything else was too far on to stop.
            Ok(cursor) if self.operation.status().work != Some(Work::Query) => Ok(Some(cursor)),
            Err(error) if error.kind() != Kind::Cancelled => Err(error),
            _ if is_evicted => Ok(None),
            _ => Err(Error::cancelled()),
        }
    }

    /// Moves the statement among the long ones when its time comes. Resolves only if it must stop and queue instead.
    async fn eviction(&self, turn: &mut Turn<'_>, order: &mut Option<MutexGuard<'_, ()>>) {
        let (admission, lane, was_short) = (&self.service.admission, turn.lane().clone(), turn.is_short());
        if was_short {
            admission.outlasted().await;
            turn.leave_place();
        }
        let settle = async {
            let status = self.operation.until(|status| status.work.is_some()).await;
            if was_short && status.computes() && !turn.take_long_place() {
                return;
            }
            if status.work == Some(Work::Query) {
                *order = None;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = settle => {}
            never = admission.give_way(&lane) => match never {},
        }
    }

    fn logged(&self) -> &str {
        let shown = &self.operation.shown;
        shown.char_indices().nth(LOGGED_CHARS).map_or(shown, |(end, _)| &shown[..end])
    }

    async fn stopped(&self) {
        match self.deadline {
            Some(deadline) => _ = tokio::time::timeout_at(deadline, self.operation.stop.cancelled()).await,
            None => self.operation.stop.cancelled().await,
        }
    }

    async fn unless_stopped<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.stopped() => Err(Error::cancelled()),
            outcome = wait => Ok(outcome),
        }
    }

    async fn end(self, outcome: Result<Cursor>) {
        let (operation, status) = (self.operation, self.operation.status());
        let state = match outcome {
            Ok(cursor) => {
                operation.note_extent(&cursor);
                *operation.cursor.lock().await = cursor;
                status.control.warnings().iter().for_each(|warning| operation.write_log("WARN", warning));
                State::Finished
            }
            Err(error) if error.kind() != Kind::Cancelled => {
                if error.kind() == Kind::Internal {
                    tracing::error!(query_id = operation.query_id(), %error, "internal error");
                }
                operation.write_log("ERROR", error.render(&status.statement).lines().next().unwrap_or_default());
                State::Failed(Failure::of_statement(&error, &status.statement, status.work))
            }
            Err(_) if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) => State::TimedOut,
            Err(_) => State::Cancelled,
        };
        if state != State::Finished {
            operation.spent.cancel();
        }
        let (query_id, outcome) = (operation.query_id(), state.name());
        let seconds = operation.started.elapsed().unwrap_or_default().as_secs_f64();
        operation.write_log(
            "INFO",
            &format!("Completed executing command(queryId={query_id}); Time taken: {seconds:.3} seconds"),
        );
        let code = if let State::Failed(failure) = &state { Some(failure.code) } else { None };
        self.service.metrics.count_statement(outcome, seconds);
        operation.touch();
        operation.status.send_modify(|status| (status.state, status.ended) = (state, Some(SystemTime::now())));
        // An error's text may quote a secret, so only its code is logged.
        let (session, user) = (operation.session.id, &operation.session.client.user);
        tracing::info!(query_id, %session, user, outcome, code, seconds, statement = self.logged(), "statement");
    }
}

/// Runs the statement as far as its first rows. It has the session only until those are all that is left to do.
async fn start(
    mut driver: OwnedMutexGuard<skep_driver::Session>,
    operation: Arc<Operation>,
    text: &str,
    overlaid: Option<Settings>,
    lane: Arc<Lane>,
) -> Result<Cursor> {
    let own = overlaid.map(|settings| std::mem::replace(driver.settings_mut(), settings));
    let outcome = driver.execute_watched(text, operation.status().control, operation.clone()).await;
    if let Some(own) = own {
        *driver.settings_mut() = own;
    }
    operation.status.send_modify(|status| {
        (status.statement, status.database) = (driver.last_statement().into(), driver.database().into());
    });
    drop(driver);

    let output = outcome?;
    output.notices.iter().for_each(|notice| operation.write_log("INFO", notice));
    operation.status.send_modify(|status| {
        (status.columns, status.modified_rows) = (Some(output.columns.as_slice().into()), output.modified_rows);
    });
    let mut cursor = Cursor::of_output(output, lane);
    cursor.fill(FIRST_ROWS).await?;
    Ok(cursor)
}

/// Tools put comments before every statement, and a command is known by its first word.
pub(super) fn without_comments_if_command(statement: &str) -> &str {
    let mut rest = statement.trim_start();
    while let Some((_, after)) = [("--", "\n"), ("/*", "*/")]
        .into_iter()
        .find_map(|(opening, closing)| rest.strip_prefix(opening)?.split_once(closing))
    {
        rest = after.trim_start();
    }
    if skep_driver::is_command(rest) { rest } else { statement }
}

/// The panic's own words are in the server's log.
fn panicked() -> Error {
    Error::internal("The statement panicked").with_hint("this is a bug in skep")
}
