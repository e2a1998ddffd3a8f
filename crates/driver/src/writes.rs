//! Runs the writes of a statement side by side. None depends on another, since each leaves only private files.

use std::collections::HashMap;

use futures::{StreamExt, stream};
use skep_config::keys;
use skep_error::Result;
use skep_exec::{Plan, WrittenFile};

use crate::stages::{StagePlan, Task};
use crate::stores::is_put;
use crate::{Session, watch};

/// The files of each `Write` stage that leaves any, by its position.
pub(crate) async fn run_writes(plan: &StagePlan, session: &Session) -> Result<HashMap<usize, Vec<WrittenFile>>> {
    run_each(plan, false, session).await
}

/// Runs the other `Write` stages, whose rows go to stores and cannot be taken back. Gives how many there were, if any ran.
pub(crate) async fn run_puts(plan: &StagePlan, session: &Session) -> Result<Option<u64>> {
    let written = run_each(plan, true, session).await?;
    Ok((!written.is_empty()).then(|| written.values().flatten().map(|put| put.rows).sum()))
}

/// Whatever the outcome, no write goes on after this returns.
async fn run_each(plan: &StagePlan, puts: bool, session: &Session) -> Result<HashMap<usize, Vec<WrittenFile>>> {
    let (engine, control, settings) = (session.engine(), session.control(), session.settings());
    let at_once =
        if settings.flag(keys::EXEC_PARALLEL) { settings.integer(keys::EXEC_PARALLEL_THREAD_NUMBER).max(1) } else { 1 };
    let log_start = watch::stage_logger(plan, session);
    let write = async |position: usize, query: Plan| {
        log_start(position, &plan.stages[position].task);
        let files = engine.run_write(query, &control).await;
        files.inspect(|_| watch::finish_stage(position, session)).map(|files| (position, files))
    };
    let mut waiting = Vec::new();
    for (position, stage) in plan.stages.iter().enumerate() {
        if let Task::Write(query) = &stage.task
            && is_put(query) == puts
        {
            waiting.push(write(position, query.clone()));
        }
    }
    let mut running = stream::iter(waiting).buffer_unordered(at_once as usize);
    let mut written = HashMap::new();
    while let Some(outcome) = running.next().await {
        match outcome {
            Ok((position, files)) => _ = written.insert(position, files),
            Err(error) => {
                control.stop_until(running.count()).await;
                return Err(error);
            }
        }
    }
    Ok(written)
}
