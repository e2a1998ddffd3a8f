//! What a statement tells whoever runs it for a client, while it runs.

use skep_analyzer::{Analyzed, Command};
use skep_config::keys;
use skep_exec::Plan;

use crate::stages::{StagePlan, Task};
use crate::{Session, Trace, explain};

/// Given to [`Session::execute_watched`].
pub trait Watcher: Send + Sync {
    /// The statement has a meaning, and starts to run. A command such as `SET` is never compiled.
    fn compiled(&self, work: Work);

    /// A line for the log that the client shows.
    fn log(&self, line: &str);

    /// Where the statement is to keep its stages.
    fn trace(&self) -> &Trace;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Query,
    /// Runs queries and commits what they give. If it is cancelled, it has done nothing.
    Write,
    /// `SHOW`, `DESCRIBE` or `EXPLAIN`.
    Report,
    /// Any other statement on the catalog.
    Change,
}

impl Work {
    pub(crate) fn of(statement: &Analyzed) -> Self {
        match statement {
            Analyzed::Query(_) => Self::Query,
            Analyzed::Write(_) | Analyzed::Survey(_) => Self::Write,
            Analyzed::Explain { .. } | Analyzed::SyntaxTree(_) | Analyzed::Command(Command::Inspect(_)) => Self::Report,
            _ => Self::Change,
        }
    }
}

/// Tells of the stages that are about to run.
pub(crate) fn announce(plan: &StagePlan, session: &Session) {
    let (Some(watcher), settings) = (session.watcher(), session.settings()) else { return };
    watcher.trace().follow(plan, settings);
    for (position, _) in plan.stages.iter().enumerate().filter(|(_, stage)| matches!(stage.task, Task::Shared(_))) {
        finish_stage(position, session);
    }
    if settings.flag(keys::LOG_EXPLAIN_OUTPUT)
        && let Ok(lines) = explain::stage_lines(plan, settings)
    {
        watcher.log(&format!("EXPLAIN output: {}", lines.join("\n")));
    }
}

/// Tells of the source of a multi-insert, which runs before there are other stages.
pub(crate) fn announce_source(operators: &Plan, session: &Session) {
    let mut plan = StagePlan::default();
    plan.push(Task::Shared(operators.clone()), None);
    session.watcher().iter().for_each(|watcher| watcher.trace().follow(&plan, session.settings()));
}

pub(crate) fn finish_stage(position: usize, session: &Session) {
    session.watcher().iter().for_each(|watcher| watcher.trace().finish(position, session.settings()));
}

/// Tells of the start of each stage, under the number that `EXPLAIN` gives it.
pub(crate) fn stage_logger(plan: &StagePlan, session: &Session) -> impl Fn(usize, &Task) + use<> {
    let watcher = session.watcher().cloned();
    let numbers: Vec<_> = (0..plan.stages.len()).map(|position| plan.number(position)).collect();
    move |position, task| {
        let Some(watcher) = &watcher else { return };
        watcher.trace().start(position);
        let kind = match task {
            Task::Fetch { .. } => return,
            Task::Ddl(_) => "DDL",
            Task::Move(_) => "MOVE",
            Task::Statistics | Task::Analyze(_) => "STATS",
            _ => "MAPRED",
        };
        watcher.log(&format!("Starting task [Stage-{}:{kind}] in serial mode", numbers[position]));
    }
}
