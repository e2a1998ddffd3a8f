//! What `/metrics` reports.

use std::fs;
use std::sync::atomic::Ordering;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Label = [(&'static str, &'static str); 1];

pub(crate) struct Metrics {
    pub rows: Counter,
    pub requeued: Counter,
    connections: Gauge,
    refusals: Family<Label, Counter>,
    sessions: Gauge,
    operations: Family<Label, Gauge>,
    statements: Family<Label, Counter>,
    seconds: Histogram,
    cache_bytes: Gauge,
    cache_capacity: Gauge,
    cache_hits: Counter,
    cache_misses: Counter,
    memory: Gauge,
    files: Gauge,
    registry: Registry,
}

/// Counts a connection for as long as it lives.
pub(crate) struct OpenConnection(Gauge);

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::default();
        let seconds = Histogram::new(exponential_buckets(0.001, 4.0, 11));
        registry.register("skep_statement_seconds", "From a statement's arrival to its first rows", seconds.clone());
        Self {
            rows: add(&mut registry, "skep_rows_sent", "Rows that clients have fetched"),
            requeued: add(&mut registry, "skep_statements_requeued", "Long statements that had to wait for a place"),
            connections: add(&mut registry, "skep_connections", "Open connections"),
            refusals: add(&mut registry, "skep_refusals", "Clients that were refused"),
            sessions: add(&mut registry, "skep_sessions", "Open sessions"),
            operations: add(&mut registry, "skep_operations", "Operations that have not been closed"),
            statements: add(&mut registry, "skep_statements", "Statements that have ended"),
            seconds,
            cache_bytes: add(&mut registry, "skep_cache_bytes", "What the cache holds"),
            cache_capacity: add(&mut registry, "skep_cache_capacity_bytes", "What the cache may hold"),
            cache_hits: add(&mut registry, "skep_cache_hits", "Reads that the cache answered"),
            cache_misses: add(&mut registry, "skep_cache_misses", "Reads that went to a file"),
            memory: add(&mut registry, "process_resident_memory_bytes", "Resident memory"),
            files: add(&mut registry, "process_open_fds", "Open file descriptors"),
            registry,
        }
    }

    pub fn count_connection(&self) -> OpenConnection {
        self.connections.inc();
        OpenConnection(self.connections.clone())
    }

    pub fn count_refusal(&self, cause: &'static str) {
        self.refusals.get_or_create(&[("cause", cause)]).inc();
    }

    pub fn count_statement(&self, outcome: &'static str, seconds: f64) {
        self.statements.get_or_create(&[("outcome", outcome)]).inc();
        self.seconds.observe(seconds);
    }

    /// `states` has the state of each open operation.
    pub fn report(&self, sessions: usize, states: &[&'static str]) -> String {
        self.sessions.set(sessions as i64);
        for state in ["pending", "running", "finished", "failed", "cancelled", "timed_out"] {
            let count = states.iter().filter(|other| **other == state).count();
            self.operations.get_or_create(&[("state", state)]).set(count as i64);
        }
        if let Some(cache) = skep_driver::cache_counters() {
            self.cache_bytes.set(cache.bytes as i64);
            self.cache_capacity.set(cache.capacity as i64);
            self.cache_hits.inner().fetch_max(cache.hits, Ordering::Relaxed);
            self.cache_misses.inner().fetch_max(cache.misses, Ordering::Relaxed);
        }
        self.memory.set(resident_bytes().unwrap_or(0));
        self.files.set(fs::read_dir("/dev/fd").map_or(0, |files| files.count() as i64));
        let mut text = String::new();
        let _ = encode(&mut text, &self.registry);
        text
    }
}

impl Drop for OpenConnection {
    fn drop(&mut self) {
        self.0.dec();
    }
}

pub(crate) fn resident_bytes() -> Option<i64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<i64>().ok()? << 10)
}
