//! Ballista's gRPC service of an executor. Its own cannot speak TLS, and goes on computing a task that is cancelled.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpc;
use ballista_core::serde::protobuf::{
    CancelTasksParams, CancelTasksResult, LaunchMultiTaskParams, LaunchMultiTaskResult, LaunchTaskParams,
    LaunchTaskResult, RemoveJobDataParams, RemoveJobDataResult, StopExecutorParams, StopExecutorResult, TaskStatus,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::task::{Attempt, Runner};
use super::{Worker, directory};
use crate::Network;
use crate::messages::Report;

/// A task may arrive just after the word that its job is over.
const REMEMBERED_JOBS: usize = 1024;

#[derive(Clone)]
pub(super) struct Tasks {
    runner: Arc<Runner>,
    threads: Handle,
    directory: PathBuf,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// This executor's id, and the way to the scheduler.
    membership: Option<(String, UnboundedSender<Report>)>,
    running: HashMap<Attempt, CancellationToken>,
    ended_jobs: VecDeque<String>,
}

impl Tasks {
    pub fn new(worker: Arc<dyn Worker>, threads: Handle, network: Network, directory: &Path) -> Self {
        let runner = Arc::new(Runner::new(worker, network, directory));
        Self { runner, threads, directory: directory.to_owned(), state: Arc::default() }
    }

    pub fn join(&self, id: String, reports: UnboundedSender<Report>) {
        self.state.lock().membership = Some((id, reports));
    }

    pub fn leave(&self) {
        let mut state = self.state.lock();
        state.membership = None;
        state.running.values().for_each(CancellationToken::cancel);
    }

    fn launch(&self, attempt: Attempt, plan: Vec<u8>) -> Result<(), Status> {
        let mut state = self.state.lock();
        let (id, reports) = state.membership.clone().ok_or_else(|| Status::unavailable("The executor has left"))?;
        if state.ended_jobs.contains(&attempt.job) {
            return Ok(());
        }
        let (tasks, cancelled) = (self.clone(), CancellationToken::new());
        state.running.insert(attempt.clone(), cancelled.clone());
        self.threads.spawn(async move {
            let (status, remarks) = tasks.runner.run(&attempt, plan, id, cancelled).await;
            let is_over = {
                let mut state = tasks.state.lock();
                state.running.remove(&attempt);
                state.ended_jobs.contains(&attempt.job) || state.membership.is_none()
            };
            let Attempt { job, stage: stage_id, stage_attempt: stage_attempt_num, task: task_id } = attempt;
            let task = TaskStatus {
                job_id: job.clone(),
                stage_id,
                stage_attempt_num,
                task_id,
                status: Some(status),
                ..Default::default()
            };
            // A scheduler that does not hear of it has dropped this executor, with all its tasks.
            let _ = reports.send(Report { member: None, task: Some(task), remarks });
            // It may have made files since those of its job were removed.
            if is_over {
                directory::remove(&tasks.directory.join(job));
            }
        });
        Ok(())
    }

    fn cancel(&self, is_chosen: impl Fn(&Attempt) -> bool) {
        self.state.lock().running.iter().filter(|(task, _)| is_chosen(task)).for_each(|(_, token)| token.cancel());
    }
}

#[tonic::async_trait]
impl ExecutorGrpc for Tasks {
    async fn launch_multi_task(
        &self,
        request: Request<LaunchMultiTaskParams>,
    ) -> Result<Response<LaunchMultiTaskResult>, Status> {
        for tasks in request.into_inner().multi_tasks {
            let (job, stage, stage_attempt) = (checked(tasks.job_id)?, tasks.stage_id, tasks.stage_attempt_num);
            for task in tasks.task_ids {
                self.launch(
                    Attempt { job: job.clone(), stage, stage_attempt, task: task.task_id },
                    tasks.plan.clone(),
                )?;
            }
        }
        Ok(Response::new(LaunchMultiTaskResult::default()))
    }

    async fn cancel_tasks(&self, request: Request<CancelTasksParams>) -> Result<Response<CancelTasksResult>, Status> {
        for chosen in request.into_inner().task_infos {
            self.cancel(|task| (&task.job, task.stage, task.task) == (&chosen.job_id, chosen.stage_id, chosen.task_id));
        }
        Ok(Response::new(CancelTasksResult { cancelled: true }))
    }

    async fn remove_job_data(
        &self,
        request: Request<RemoveJobDataParams>,
    ) -> Result<Response<RemoveJobDataResult>, Status> {
        let RemoveJobDataParams { job_id, remove_stage_ids } = request.into_inner();
        let job = checked(job_id)?;
        let files = self.directory.join(&job);
        let mut directories: Vec<_> = remove_stage_ids.iter().map(|stage| files.join(stage.to_string())).collect();
        if directories.is_empty() {
            {
                let ended = &mut self.state.lock().ended_jobs;
                ended.push_front(job.clone());
                ended.truncate(REMEMBERED_JOBS);
            }
            self.cancel(|task| task.job == job);
            directories.push(files);
        }
        tokio::task::spawn_blocking(move || directories.iter().for_each(|path| directory::remove(path)));
        Ok(Response::new(RemoveJobDataResult {}))
    }

    async fn launch_task(&self, _: Request<LaunchTaskParams>) -> Result<Response<LaunchTaskResult>, Status> {
        Err(Status::unimplemented("The scheduler launches tasks with LaunchMultiTask"))
    }

    async fn stop_executor(&self, _: Request<StopExecutorParams>) -> Result<Response<StopExecutorResult>, Status> {
        Err(Status::unimplemented("An executor is stopped by a signal"))
    }
}

/// A job's id names a directory.
fn checked(job: String) -> Result<String, Status> {
    let is_name = !job.is_empty() && job.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if is_name { Ok(job) } else { Err(Status::invalid_argument("The job's id is not a name")) }
}
