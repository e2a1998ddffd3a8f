//! Watching and stopping a statement from another thread.

use std::collections::BTreeMap;

use datafusion::physical_plan::metrics::Count;
use parking_lot::Mutex;
use skep_formats::Anomalies;
use tokio::sync::watch;

/// Shared by whoever runs a statement and whoever watches it.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: watch::Sender<bool>,
    scans: Mutex<Vec<WatchedScan>>,
    jobs: Mutex<Vec<watch::Receiver<Vec<StageProgress>>>>,
}

/// Bytes of files, over the plans started so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

/// The partitions of one stage of a job on a cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct StageProgress {
    pub done: u32,
    pub running: u32,
    pub total: u32,
}

type Tables = BTreeMap<String, Anomalies>;

#[derive(Debug)]
struct WatchedScan {
    done: Count,
    total: u64,
    table: String,
    anomalies: Anomalies,
}

impl Control {
    /// Fails every plan that runs under this control, until `reset`.
    pub fn cancel(&self) {
        self.cancelled.send_replace(true);
    }

    pub fn is_cancelled(&self) -> bool {
        *self.cancelled.borrow()
    }

    /// Resolves once the statement is cancelled.
    pub async fn cancelled(&self) {
        // Waiting fails only when the sender is gone, and `self` holds it.
        let _ = self.cancelled.subscribe().wait_for(|cancelled| *cancelled).await;
    }

    /// Fails the plans that are running, so that `ended` comes soon. The statement does not count as cancelled for it.
    pub async fn stop_until(&self, ended: impl Future) {
        let was_cancelled = self.cancelled.send_replace(true);
        ended.await;
        self.cancelled.send_replace(was_cancelled);
    }

    /// Readies the control for the next statement.
    pub fn reset(&self) {
        self.cancelled.send_replace(false);
        self.scans.lock().clear();
        self.jobs.lock().clear();
    }

    pub fn progress(&self) -> Progress {
        self.scans.lock().iter().fold(Progress::default(), |sum, scan| Progress {
            done: sum.done + scan.total.min(scan.done.value() as u64),
            total: sum.total + scan.total,
        })
    }

    /// The stages of the jobs that the statement has sent to a cluster, once those have run for a moment.
    pub fn stages(&self) -> Vec<StageProgress> {
        self.jobs.lock().iter().flat_map(|job| job.borrow().clone()).collect()
    }

    /// Where a job is to tell of its stages.
    pub fn watch_job(&self) -> watch::Sender<Vec<StageProgress>> {
        let job = watch::Sender::default();
        self.jobs.lock().push(job.subscribe());
        job
    }

    /// What the scans so far have read as NULL or taken for rows, which the user may not expect. A sentence each.
    pub fn warnings(&self) -> Vec<String> {
        self.anomalies().iter().flat_map(|(table, anomalies)| anomalies.describe(table)).collect()
    }

    /// What one task on a cluster has to add to the warnings. It is empty if there is nothing.
    pub fn remarks(&self) -> Vec<u8> {
        let anomalies = Some(self.anomalies()).filter(|tables| !tables.is_empty());
        anomalies.and_then(|tables| serde_json::to_vec(&tables).ok()).unwrap_or_default()
    }

    /// Takes in the [`remarks`](Self::remarks) of the tasks that shared one stage.
    pub fn add_remarks(&self, tasks: &[Vec<u8>]) {
        let mut tables = Tables::new();
        for (table, part) in tasks.iter().filter_map(|task| serde_json::from_slice::<Tables>(task).ok()).flatten() {
            tables.entry(table).or_default().add_part(&part);
        }
        tables.into_iter().for_each(|(table, anomalies)| self.watch_scan(Count::new(), 0, &table, anomalies));
    }

    fn anomalies(&self) -> Tables {
        let mut tables = Tables::new();
        for scan in self.scans.lock().iter().filter(|scan| !scan.anomalies.is_empty()) {
            tables.entry(scan.table.clone()).or_default().merge(&scan.anomalies);
        }
        tables
    }

    pub(crate) fn watch_scan(&self, done: Count, total: u64, table: &str, anomalies: Anomalies) {
        self.scans.lock().push(WatchedScan { done, total, table: table.into(), anomalies });
    }
}
