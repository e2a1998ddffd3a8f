//! Answers the optimizer's questions about the tables of a plan whose scans are bound to files.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{LogicalPlan, TableScan, TableSource};
use skep_exec::{HiveScan, ScanSpec};
use skep_optimizer::Tables;
use skep_plan::ScanFacts;

/// A file that cannot be read counts as nothing here. The scan itself reports it.
#[derive(Default)]
pub(crate) struct BoundTables {
    /// By table: one scan of each set of its files that has been seen, with that set's number.
    seen: RefCell<HashMap<String, Vec<Numbered>>>,
    numbered: Cell<usize>,
    scans: Vec<Arc<dyn TableSource>>,
    /// The rows of the largest of those.
    most_rows: OnceCell<u64>,
}

type Numbered = (Arc<dyn TableSource>, usize);

impl BoundTables {
    pub fn of(plan: &LogicalPlan) -> Self {
        let mut scans = Vec::new();
        // Nothing in the walk can fail.
        let _ = plan.apply(|node| {
            if let LogicalPlan::TableScan(scan) = node {
                scans.push(scan.source.clone());
            }
            Ok(TreeNodeRecursion::Continue)
        });
        Self { scans, ..Self::default() }
    }

    fn most_rows(&self) -> u64 {
        *self.most_rows.get_or_init(|| {
            let largest = self.scans.iter().max_by_key(|source| with_scan(source, |scan| Some(scan.spec().bytes())));
            largest.and_then(|source| with_scan(source, |scan| scan.estimated_rows().ok())).unwrap_or(0)
        })
    }
}

impl Tables for BoundTables {
    fn identity(&self, scan: &TableScan) -> usize {
        let mut seen = self.seen.borrow_mut();
        let alike = seen
            .entry(with_scan(&scan.source, |scan| Some(scan.spec().table.clone())).unwrap_or_default())
            .or_default();
        let is_same = |other: &Arc<dyn TableSource>| {
            let reads_same = || {
                with_scan(other, |other| with_scan(&scan.source, |own| Some(read_the_same(own.spec(), other.spec()))))
            };
            Arc::ptr_eq(other, &scan.source) || reads_same() == Some(true)
        };
        alike.iter().find(|(other, _)| is_same(other)).map(|(_, number)| *number).unwrap_or_else(|| {
            let number = self.numbered.replace(self.numbered.get() + 1);
            alike.push((scan.source.clone(), number));
            number
        })
    }

    fn rows(&self, scan: &TableScan) -> u64 {
        with_scan(&scan.source, |scan| scan.estimated_rows().ok()).unwrap_or(0)
    }

    fn facts(&self, scan: &TableScan) -> ScanFacts {
        with_scan(&scan.source, |scan| Some(scan.spec().facts.clone())).unwrap_or_default()
    }

    fn sample(&self, scan: &TableScan, column: usize) -> Vec<ArrayRef> {
        with_scan(&scan.source, |scan| scan.sample(column, self.most_rows()).ok()).unwrap_or_default()
    }
}

fn with_scan<T>(source: &Arc<dyn TableSource>, ask: impl FnOnce(&HiveScan) -> Option<T>) -> Option<T> {
    ask(source_as_provider(source).ok()?.downcast_ref()?)
}

fn read_the_same(a: &ScanSpec, b: &ScanSpec) -> bool {
    // Which rows a store gives depends on the columns and keys that it is asked for.
    a.store.is_none() && a.types == b.types && a.byte_limit == b.byte_limit && a.parts == b.parts
}
