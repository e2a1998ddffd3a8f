//! Sees a job through for its client, and cancels it and removes its files when the client leaves.

use std::sync::Arc;
use std::time::Duration;

use ballista_core::JobId;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpc;
use ballista_core::serde::protobuf::{CleanJobDataParams, JobStatus, job_status};
use tokio::sync::mpsc::{self, Receiver};
use tonic::{Request, Status, Streaming};

use super::{State, graph, nodes, refusal, reply};
use crate::Job;
use crate::messages::{Blocks, Ending, Success, Update};
use crate::rpc::Replies;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// Ballista drops a status that finds the queue full, and sends one for each stage that it starts.
const QUEUED_STATUSES: usize = 1 << 16;

impl State {
    pub(super) async fn run(self: Arc<Self>, mut job: Streaming<Job>, updates: Replies<Update>) -> Result<(), Status> {
        let job = job.message().await?.ok_or_else(|| refusal("no job was sent"))?;
        let stages = job.stages.len();
        let plan = nodes::plan(job).map_err(refusal)?;
        let (subscriber, statuses) = mpsc::channel(QUEUED_STATUSES);
        let id = self.server.submit_physical_plan("", self.context.clone(), plan, Some(subscriber)).await;
        let id = id.map_err(refusal)?;
        self.status.lock().running += 1;
        self.remarks.lock().insert(id.to_string(), Default::default());
        tracing::info!(stages, "Job {id} has started");

        let ending = self.watch(&id, statuses, &updates).await;
        self.remarks.lock().remove(id.as_str());
        self.count(&id, &ending, updates.is_closed());
        reply(&updates, Update { stages: Vec::new(), ending: Some(ending) });
        updates.closed().await;
        let everything = CleanJobDataParams { job_id: id.into(), remove_stage_ids: Vec::new() };
        self.server.clean_job_data(Request::new(everything)).await.map(drop)
    }

    async fn watch(&self, id: &JobId, mut statuses: Receiver<JobStatus>, updates: &Replies<Update>) -> Ending {
        let mut given_up = None;
        let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + WATCH_INTERVAL, WATCH_INTERVAL);
        loop {
            tokio::select! {
                status = statuses.recv() => match status.map(|status| status.status) {
                    Some(Some(job_status::Status::Successful(_))) => return self.output(id).await,
                    Some(Some(job_status::Status::Failed(failed))) => {
                        return Ending::Failed(given_up.unwrap_or(failed.error));
                    }
                    Some(_) => continue,
                    None => return Ending::Failed("The scheduler dropped the job".into()),
                },
                () = updates.closed(), if given_up.is_none() => given_up = Some("The client has left".into()),
                _ = ticks.tick() => if given_up.is_none() {
                    given_up = self.inspect(id, updates).await.err().map(str::to_owned);
                },
            }
            // Asked until it is done, because Ballista ignores this while it is still planning the job.
            if given_up.is_some()
                && let Err(cause) = self.server.cancel_job(id.clone()).await
            {
                return Ending::Failed(cause.to_string());
            }
        }
    }

    /// Tells the client how far the job is. Fails if it can get no further, and must be sent again.
    async fn inspect(&self, id: &JobId, updates: &Replies<Update>) -> Result<(), &'static str> {
        if self.status.lock().executors.is_empty() {
            return Err("All executors were lost");
        }
        let jobs = self.server.state.task_manager.get_running_job_cache();
        let Some(job) = jobs.get(id) else { return Ok(()) };
        let graph = job.execution_graph.read().await;
        reply(updates, Update { stages: graph::progress(&graph), ending: None });
        if graph::keeps_losing(&graph) {
            return Err("The same work was lost with executors again and again");
        }
        if graph::is_stuck(&graph) { Err("Rows that several stages share were lost") } else { Ok(()) }
    }

    async fn output(&self, id: &JobId) -> Ending {
        loop {
            match self.cluster.job_state().get_execution_graph(id).await {
                Ok(Some(graph)) => {
                    let output = Blocks { job: id.to_string(), blocks: graph::output(&graph) };
                    let remarks = self.remarks.lock().remove(id.as_str()).unwrap_or_default();
                    return Ending::Succeeded(Success { output, remarks: graph::remarks(&graph, remarks) });
                }
                // Ballista tells of the end just before it stores the graph.
                Ok(None) => tokio::task::yield_now().await,
                Err(cause) => return Ending::Failed(cause.to_string()),
            }
        }
    }

    fn count(&self, id: &JobId, ending: &Ending, is_abandoned: bool) {
        let status = &mut *self.status.lock();
        let (count, outcome) = match ending {
            Ending::Succeeded(_) => (&mut status.succeeded, "succeeded"),
            Ending::Failed(_) if is_abandoned => (&mut status.cancelled, "been cancelled"),
            Ending::Failed(_) => (&mut status.failed, "failed"),
        };
        *count += 1;
        status.running -= 1;
        tracing::info!("Job {id} has {outcome}");
    }
}
