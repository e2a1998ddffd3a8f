//! A statement as a DAG of tasks. The runner executes this value, and EXPLAIN prints it.

use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;
use skep_analyzer::{Command, Destination};
use skep_types::Column;

use crate::merge::Merge;
use crate::statistics::Recording;
use crate::stores::StoreInsert;

/// Stages in an order that they can run in. All that they change is committed together, after the last.
#[derive(Default)]
pub struct StagePlan {
    pub stages: Vec<Stage>,
    /// Those of its writes that go to a store, and so wait for no commit.
    pub store_inserts: Vec<StoreInsert>,
}

pub struct Stage {
    /// The positions of the stages that must finish first.
    pub parents: Vec<usize>,
    pub task: Task,
}

pub enum Task {
    /// Runs a query whose rows go to the client.
    Query(Arc<dyn ExecutionPlan>),
    /// Hands the rows of the parent `Query` to the client.
    Fetch { columns: Vec<Column> },
    /// Runs a query that ends in the write operator, which leaves private files.
    Write(Arc<dyn ExecutionPlan>),
    /// The write of rows that later stages read. It has run by the time that they are planned.
    Shared(Arc<dyn ExecutionPlan>),
    /// Joins the files of the parent `Write`, if they turn out small.
    Merge(Box<Merge>),
    /// Makes the files of the parent `Write` or `Merge` those of a table or directory.
    Move(Box<Destination>),
    /// Records the statistics of what the parent `Move` adds to its table, which its write has gathered.
    Statistics,
    /// Records what `ANALYZE TABLE` has found out, through the parent `Query` if there is one.
    Analyze(Box<Recording>),
    /// A command on the catalog. The CREATE TABLE of a CTAS is one too.
    Ddl(Box<Command>),
}

impl StagePlan {
    /// Adds a stage and gives its position.
    pub fn push(&mut self, task: Task, parents: impl IntoIterator<Item = usize>) -> usize {
        self.stages.push(Stage { parents: parents.into_iter().collect(), task });
        self.stages.len() - 1
    }

    /// Hive makes the stage that delivers the result first, and so calls it Stage-0.
    pub fn number(&self, position: usize) -> usize {
        match self.stages.iter().position(|stage| matches!(stage.task, Task::Fetch { .. } | Task::Move(_))) {
            Some(first) if position == first => 0,
            Some(first) if position < first => position + 1,
            _ => position,
        }
    }
}
