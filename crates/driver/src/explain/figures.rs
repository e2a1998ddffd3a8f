//! The figures beside an operator: the rows that it was expected to give, and what it did when it ran.

use std::time::Duration;

use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateOutputMode};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::metrics::MetricValue;
use datafusion::physical_plan::union::{InterleaveExec, UnionExec};
use serde::{Deserialize, Serialize};
use skep_exec::{CONTENDS, HiveSource, Plan, SharedExec};
use skep_optimizer::{Estimates, Place};

use super::document::{Lines, fields};

/// What an operator spent, in all its threads together and without waiting for its input.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Cost {
    pub time: Option<Duration>,
    pub spilled: usize,
    /// The bytes that a scan has read, and that it has to.
    pub scanned: Option<(u64, u64)>,
    /// Whether all its partitions have ended, if it tells.
    pub is_over: Option<bool>,
}

impl Cost {
    pub fn of(plan: &Plan) -> Self {
        let Some(metrics) = plan.metrics() else { return Self::default() };
        let scanning = metrics.sum_by_name("time_elapsed_processing").map(|time| time.as_usize());
        let nanoseconds = scanning.or(metrics.elapsed_compute());
        let ends = metrics.iter().filter_map(|metric| match metric.value() {
            MetricValue::EndTimestamp(end) => Some(end.value().is_some()),
            _ => None,
        });
        let (ends, partitions) = (ends.collect::<Vec<_>>(), plan.output_partitioning().partition_count());
        let scanned = HiveSource::of(plan.as_ref()).map(|(config, _)| {
            let files = config.file_groups.iter().flat_map(|group| group.iter());
            let total = files.map(|file| file.effective_size()).sum();
            (metrics.sum_by_name("bytes_scanned").map_or(0, |bytes| bytes.as_usize() as u64).min(total), total)
        });
        Self {
            scanned,
            is_over: (!ends.is_empty()).then(|| ends.len() >= partitions && !ends.contains(&false)),
            time: nanoseconds.map(|time| Duration::from_nanos(time as u64)),
            spilled: metrics.spilled_bytes().unwrap_or(0),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.time = self.time.into_iter().chain(other.time).reduce(|a, b| a + b);
        self.spilled += other.spilled;
        self.scanned = self.scanned.into_iter().chain(other.scanned).reduce(|a, b| (a.0 + b.0, a.1 + b.1));
        self.is_over = other.is_over.or(self.is_over);
    }

    pub fn lines(self) -> Lines {
        fields([
            ("Actual time", self.time.map(|time| format!("{:.3} ms", time.as_secs_f64() * 1e3)).unwrap_or_default()),
            ("Spilled bytes", if self.spilled > 0 { self.spilled.to_string() } else { String::new() }),
        ])
    }
}

/// Only scans, filters, joins and aggregates have one. That of a scan is of the rows that its filters keep.
pub(super) fn estimate(plan: &Plan, estimates: &Estimates) -> Lines {
    let thins_window = |filter: &FilterExec| {
        filter.predicate().downcast_ref::<ScalarFunctionExpr>().is_some_and(|call| call.name() == CONTENDS)
    };
    let is_filter = plan.downcast_ref().is_some_and(|filter| !thins_window(filter));
    let way = std::iter::successors(Some(plan), |plan| {
        plan.downcast_ref().map(SharedExec::input).or_else(|| plan.children().first().copied())
    });
    let scan = way.clone().last().and_then(|last| HiveSource::of(last.as_ref())?.1.spec().schema.fields().first());
    let scan = scan.filter(|_| is_filter || is_step(plan) || HiveSource::of(plan.as_ref()).is_some());
    let place = scan.map(|first| Place {
        scan: first.name().clone(),
        steps: way.filter(|plan| is_step(plan)).count(),
        is_filter,
    });
    fields(place.and_then(|place| estimates.rows(&place)).map(|rows| ("Statistics", format!("Num rows: {rows}"))))
}

fn is_step(plan: &Plan) -> bool {
    let is_join = plan.children().len() == 2 && !plan.is::<UnionExec>() && !plan.is::<InterleaveExec>();
    is_join
        || plan
            .downcast_ref::<AggregateExec>()
            .is_some_and(|step| step.mode().output_mode() == AggregateOutputMode::Final)
}
