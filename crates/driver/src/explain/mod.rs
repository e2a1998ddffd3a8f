//! EXPLAIN: the stages and operators that would run, in Hive's layout and vocabulary.
//!
//! [`operators`] walks a physical plan and names each operator as Hive would, [`dag`] gathers those into the vertices
//! between shuffles, and [`expression`] turns expressions back into HiveQL. Together they make a [`document`].
//! [`logical`] and [`dependency`] show the plan from before it became physical, and [`picture`] one that is running.

mod columns;
mod dag;
mod dependency;
mod document;
mod expression;
mod figures;
mod joins;
mod logical;
mod operators;
mod picture;
mod reported;
mod stages;
mod storage;

use std::sync::Arc;

use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use futures::TryStreamExt;
use skep_analyzer::{Analyzed, Explanation};
use skep_config::{Settings, keys};
use skep_error::Result;
use skep_optimizer::Estimates;

pub(crate) use self::picture::vertices;
pub use self::picture::{OperatorPicture, Phase, StagePicture, VertexPicture};
pub(crate) use self::reported::{Reported, TaskFigures};
use crate::cluster::Placement;
use crate::planning::{plan_stages, plan_stages_in};
use crate::stages::{StagePlan, Task};
use crate::stores::is_put;
use crate::tables::BoundTables;
use crate::writes::run_writes;
use crate::{Output, Session};

/// What to show of a plan.
#[derive(Clone, Copy)]
struct Detail<'a> {
    /// Paths and properties.
    extended: bool,
    /// The rows that each operator gave, for a plan that has run.
    counted: bool,
    /// Whether those figures are for a picture, and so stay out of the lines.
    is_drawn: bool,
    /// The figures of the operators that ran elsewhere.
    reported: Option<&'a Reported>,
    estimates: &'a Estimates,
    /// They say which properties are secret.
    settings: &'a Settings,
}

impl<'a> Detail<'a> {
    fn plain(estimates: &'a Estimates, settings: &'a Settings) -> Self {
        Self { extended: false, counted: false, is_drawn: false, reported: None, estimates, settings }
    }
}

pub(crate) async fn explain(wanted: Explanation, mut statement: Analyzed, session: &Session) -> Result<Output> {
    let mut estimates = Estimates::default();
    let shows_stages = !matches!(wanted, Explanation::Logical { .. } | Explanation::Inputs(_));
    if shows_stages && session.settings().flag(keys::SKEP_OPTIMIZE) {
        statement.plans().into_iter().for_each(|plan| estimates.add(plan, &BoundTables::of(plan)));
    }
    let detail = Detail::plain(&estimates, session.settings());
    let lines = match wanted {
        Explanation::Stages { extended } => {
            stages::text(&plan_stages(statement, session, None).await?, Detail { extended, ..detail })?
        }
        Explanation::Json => vec![stages::json(&plan_stages(statement, session, None).await?, detail)?],
        Explanation::Rows => stages::text(&rehearse(statement, session).await?, Detail { counted: true, ..detail })?,
        Explanation::Logical { title } => logical::text(title, &statement.plans())?,
        Explanation::Locks(locks) => crate::acid::explain_locks(&locks),
        Explanation::Inputs(inputs) => vec![dependency::json(&inputs, &statement.plans(), detail)?],
    };
    Ok(Output::lines("Explain", lines))
}

/// What a plain `EXPLAIN` prints.
pub(crate) fn stage_lines(plan: &StagePlan, settings: &Settings) -> Result<Vec<String>> {
    stages::text(plan, Detail::plain(&Estimates::default(), settings))
}

/// Runs a statement's queries and nothing else of it. What they write is staged, and then thrown away.
async fn rehearse(statement: Analyzed, session: &Session) -> Result<StagePlan> {
    let (engine, control) = (session.engine(), session.control());
    let mut never_committed = session.warehouse().begin();
    // Executors do not tell how many rows each operator gave.
    let plan = plan_stages_in(&Placement::here(session), statement, session, Some(&mut never_committed)).await?;
    run_writes(&plan, session).await?;
    for stage in &plan.stages {
        let query = match &stage.task {
            Task::Query(query) => query.clone(),
            Task::Write(put) if is_put(put) => Arc::new(CoalescePartitionsExec::new(put.children()[0].clone())),
            _ => continue,
        };
        engine.run(query, &control)?.try_for_each(async |_| Ok(())).await?;
    }
    Ok(plan)
}
