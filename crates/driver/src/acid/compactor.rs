//! Compaction in the background: the initiator, the worker and the cleaner.

use std::time::{Duration, Instant};

use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_metastore::{CompactionKind, CompactionRequest, Parameters, Part};
use skep_warehouse::Entry;

use super::HOST;
use super::compaction::{Found, compact};
use crate::Session;

/// How often the queue is looked at.
const POLL: Duration = Duration::from_secs(1);
/// A remote metastore gives its whole history of compactions each time.
const REMOTE_POLL: Duration = Duration::from_secs(15);

/// Any number may work on one home, in any processes.
pub struct Compactor {
    session: Session,
}

impl Compactor {
    /// The session's settings decide when to compact, and on how many threads.
    pub fn new(session: Session) -> Self {
        Self { session }
    }

    /// Never returns. Dropping the future abandons the compaction under way, which changes nothing.
    pub async fn run(self, report: impl Fn(Error)) {
        let (settings, mut initiated) = (self.session.settings(), None::<Instant>);
        let interval = settings.period(keys::COMPACTOR_CHECK_INTERVAL);
        let poll = if self.session.warehouse().metastore().is_remote() { REMOTE_POLL } else { POLL };
        if settings.flag(keys::SKEP_READ_ONLY) {
            std::future::pending().await
        }
        loop {
            if settings.flag(keys::COMPACTOR_INITIATOR_ON) && initiated.is_none_or(|last| last.elapsed() >= interval) {
                initiated = Some(Instant::now());
                self.initiate().await.unwrap_or_else(&report);
            }
            let outcome = self.work().await.and(self.clean().await);
            // What has failed will most likely fail again.
            let pause = if outcome.is_ok() { poll } else { interval.max(poll) };
            outcome.unwrap_or_else(&report);
            tokio::time::sleep(pause).await;
        }
    }

    /// Queues a compaction for each partition that has been written to, and has too many deltas or too large.
    pub async fn initiate(&self) -> Result<()> {
        let mut outcome = Ok(());
        for part in self.session.warehouse().metastore().take_changed_partitions().await? {
            outcome = outcome.and(self.consider(part).await);
        }
        outcome
    }

    /// Runs the compactions that are waiting. One that fails has its error in `SHOW COMPACTIONS`.
    pub async fn work(&self) -> Result<()> {
        for compaction in &self.session.warehouse().metastore().waiting_compactions().await? {
            let _ = compact(compaction, &self.session).await;
        }
        Ok(())
    }

    /// Aborts the transactions of dead writers, and removes the directories that nothing can be reading.
    pub async fn clean(&self) -> Result<()> {
        self.session.warehouse().clean().await
    }

    async fn consider(&self, part: Part) -> Result<()> {
        let found = match Found::at(&part, &self.session).await {
            Ok((found, _)) => found,
            // It has been dropped since.
            Err(error) if error.code().is_some() => return Ok(()),
            Err(error) => return Err(error),
        };
        let Some(kind) = wanted(&found, self.session.settings()) else { return Ok(()) };
        let (properties, initiator, initiator_host) = (Parameters::new(), "initiator".into(), HOST.clone());
        let request = CompactionRequest { part, kind, properties, initiator, initiator_host };
        self.session.warehouse().metastore().enqueue_compaction(&found.table, &request).await.map(drop)
    }
}

/// Hive's rules, and its table properties that override them.
fn wanted(Found { table, layout, .. }: &Found, settings: &Settings) -> Option<CompactionKind> {
    if table.flag("no_auto_compaction") || table.flag("NO_AUTO_COMPACTION") {
        return None;
    }
    let own = |name: &str| table.parameters.get(&format!("compactorthreshold.{name}"))?.trim().parse::<f64>().ok();
    let (count, share) = (keys::COMPACTOR_DELTA_NUM_THRESHOLD, keys::COMPACTOR_DELTA_PCT_THRESHOLD);
    let most_deltas = own(count.name).unwrap_or(settings.integer(count) as f64);
    let greatest_share = own(share.name).or_else(|| settings.text(share).trim().parse().ok());

    let (deltas, base): (Vec<_>, Vec<_>) = layout.current.iter().partition(|entry| entry.is_delta());
    let bytes =
        |entries: &[&Entry]| entries.iter().flat_map(|entry| &entry.files).map(|file| file.size).sum::<u64>() as f64;
    let (has_base, are_many) = (bytes(&base) > 0.0, deltas.len() as f64 > most_deltas);
    let are_large = has_base && greatest_share.is_some_and(|share| bytes(&deltas) > share * bytes(&base));
    if are_large || (are_many && !has_base) {
        Some(CompactionKind::Major)
    } else {
        are_many.then_some(CompactionKind::Minor)
    }
}
