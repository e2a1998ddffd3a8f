//! The figures of operators that ran on a cluster.
//!
//! A task runs a copy of a piece of the plan, so an operator is known by its kind and the names of its columns, which
//! are its own within a statement. Two that are alike in those get no figures.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_exec::Plan;

use super::figures::Cost;

/// What the operators of one task did.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct TaskFigures(ByOperator);

/// What those of a statement's jobs did.
#[derive(Default)]
pub(crate) struct Reported(Mutex<ByOperator>);

type ByOperator = HashMap<u64, Option<Figures>>;

/// An operator's rows and cost.
type Figures = (Option<usize>, Cost);

impl TaskFigures {
    pub fn of(plan: &Plan) -> Self {
        let (mut found, mut pending) = (HashMap::new(), vec![plan]);
        while let Some(plan) = pending.pop() {
            pending.extend(plan.children());
            let figures = plan.metrics().map(|metrics| (metrics.output_rows(), Cost::of(plan)));
            found.entry(key(plan)).and_modify(|twin| *twin = None).or_insert(figures);
        }
        Self(found)
    }
}

impl Reported {
    /// Takes in the tasks that shared one stage.
    pub fn add_stage(&self, tasks: impl IntoIterator<Item = TaskFigures>) {
        let mut sums = HashMap::new();
        for (key, figures) in tasks.into_iter().flat_map(|task| task.0) {
            sums.entry(key).and_modify(|sum: &mut Option<_>| *sum = sum.zip(figures).map(add)).or_insert(figures);
        }
        let mut all = self.0.lock();
        for (key, sum) in sums {
            all.entry(key).and_modify(|twin| *twin = None).or_insert(sum);
        }
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub(super) fn of(&self, plan: &Plan) -> Option<Figures> {
        let all = self.0.lock();
        if all.is_empty() { None } else { *all.get(&key(plan))? }
    }
}

fn add(((rows, mut cost), (more_rows, more_cost)): (Figures, Figures)) -> Figures {
    cost.add(more_cost);
    (rows.into_iter().chain(more_rows).reduce(|a, b| a + b), cost)
}

fn key(plan: &Plan) -> u64 {
    let mut hasher = DefaultHasher::new();
    plan.name().hash(&mut hasher);
    for schema in plan.children().into_iter().chain([plan]).map(|plan| plan.schema()) {
        schema.fields().len().hash(&mut hasher);
        schema.fields().iter().for_each(|field| field.name().hash(&mut hasher));
    }
    hasher.finish()
}
