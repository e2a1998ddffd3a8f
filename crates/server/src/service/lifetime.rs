//! The end of what clients have left behind, and of the server itself.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use skep_config::keys;
use skep_driver::Work;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::{Operation, Service};

const SWEEP: Duration = Duration::from_secs(1);
/// A client that has not asked about a result for this long is not waited for when the server stops.
const READING: Duration = Duration::from_secs(1);
const DRAIN_POLL: Duration = Duration::from_millis(20);
/// How long cancelled statements get to remove their files. What they leave is collected later.
const CLEAN_UP: Duration = Duration::from_secs(5);
/// Long enough for another worker to wake and take the next task.
const HOLD_WORKER: Duration = Duration::from_millis(2);

impl Service {
    /// Closes idle operations and sessions. Calls `release_memory` for a few seconds after the server has gone quiet.
    pub async fn expire(&self, release_memory: fn()) -> Infallible {
        let mut quiet_sweeps = 0;
        loop {
            tokio::time::sleep(SWEEP).await;
            self.close_idle();
            let is_quiet = self.executions.is_empty() && self.used.is_older_than(SWEEP);
            quiet_sweeps = if is_quiet { quiet_sweeps + 1_u64 } else { 0 };
            if quiet_sweeps == 2 {
                tokio::task::spawn_blocking(move || {
                    skep_driver::forget_changed_files();
                    // This thread has just been left the buffers of all that it dropped.
                    release_memory();
                });
                self.warehouse.metastore().release_memory().await;
            }
            // Lanes linger before their threads end, and only then is their memory free.
            if (2..8).contains(&quiet_sweeps) {
                self.admission.trim();
                self.sessions.lock().shrink_to_fit();
                self.operations.lock().shrink_to_fit();
                on_each_worker(release_memory).await;
                release_memory();
            }
        }
    }

    fn close_idle(&self) {
        let operation_timeout = self.settings.period(keys::SERVER_IDLE_OPERATION_TIMEOUT);
        let mut busy_sessions = HashSet::new();
        for operation in self.operations() {
            let status = operation.status();
            // A write is of use even if nobody asks how it went. A query is not.
            let is_needed = operation.is_awaited() || (status.ended.is_none() && status.work != Some(Work::Query));
            if !is_needed && operation.used.is_older_than(operation_timeout) {
                self.close_operation(operation.id);
            } else if is_needed {
                busy_sessions.insert(operation.session.id);
            }
        }
        let timeout = self.settings.period(keys::SERVER_IDLE_SESSION_TIMEOUT);
        let sessions: Vec<_> = self.sessions.lock().values().cloned().collect();
        for session in sessions.iter().filter(|session| !busy_sessions.contains(&session.id)) {
            if session.used.is_older_than(timeout) {
                self.close_session(session.id, "idle");
            }
        }
    }

    /// Refuses new sessions and statements, and waits for those that are running and for their rows to be read.
    pub async fn drain(&self) {
        self.stopping.cancel();
        let is_done = |operation: &Operation| {
            operation.status().ended.is_some() && !operation.is_awaited() && operation.used.is_older_than(READING)
        };
        let drained = async {
            while !self.operations().iter().all(|operation| is_done(operation)) {
                tokio::time::sleep(DRAIN_POLL).await;
            }
        };
        let _ = tokio::time::timeout(self.settings.period(keys::SERVER_GRACEFUL_STOP_TIMEOUT), drained).await;
    }

    pub async fn close_all(&self) {
        let ids: Vec<_> = self.sessions.lock().keys().copied().collect();
        ids.into_iter().for_each(|id| self.close_session(id, "stopping"));
        self.executions.close();
        let _ = tokio::time::timeout(CLEAN_UP, self.executions.wait()).await;
    }
}

/// A thread's heap can be tidied only by that thread.
async fn on_each_worker(work: fn()) {
    let mut tasks = JoinSet::new();
    for _ in 0..Handle::current().metrics().num_workers() {
        tasks.spawn(async move {
            work();
            std::thread::sleep(HOLD_WORKER);
        });
    }
    tasks.join_all().await;
}
