//! An executor belongs to the cluster for as long as its call lasts. So its death is known at once, with no wait for
//! heartbeats to stop, and so is the loss of any report of a task.

use std::sync::Arc;
use std::time::Duration;

use ballista_core::BALLISTA_PROTOCOL_VERSION;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpc;
use ballista_core::serde::protobuf::{
    ExecutorRegistration, ExecutorResource, ExecutorSpecification, ExecutorStatus, ExecutorStoppedParams,
    HeartBeatParams, UpdateTaskStatusParams, executor_resource, executor_status,
};
use tonic::{Request, Status, Streaming};

use super::{State, refusal, reply};
use crate::Member;
use crate::messages::Report;
use crate::network::host_and_port;
use crate::rpc::Replies;

/// Ballista drops an executor that fails to take a task. The next heartbeat brings it back.
const HEARTBEAT: Duration = Duration::from_secs(1);

impl State {
    pub(super) async fn admit(
        self: Arc<Self>,
        mut reports: Streaming<Report>,
        replies: Replies<()>,
    ) -> Result<(), Status> {
        let member = reports.message().await?.and_then(|report| report.member);
        let member = member.ok_or_else(|| refusal("the executor did not say who it is"))?;
        let heartbeat = heartbeat(&member)?;
        let registered = self.server.heart_beat_from_executor(Request::new(heartbeat.clone())).await;
        registered.map_err(|_| refusal(format_args!("it cannot reach this executor at {}", member.address())))?;
        self.status.lock().executors.push(member.clone());
        reply(&replies, ());
        tracing::info!(cores = member.cores, "The executor at {} has joined", member.address());

        let outcome = self.listen(&heartbeat, reports).await;
        self.status.lock().executors.retain(|other| other.id != member.id);
        tracing::warn!("The executor at {} has left", member.address());
        let stopped = ExecutorStoppedParams { executor_id: member.id, reason: "It has left".into() };
        self.server.executor_stopped(Request::new(stopped)).await?;
        outcome
    }

    async fn listen(&self, heartbeat: &HeartBeatParams, mut reports: Streaming<Report>) -> Result<(), Status> {
        let mut beats = tokio::time::interval(HEARTBEAT);
        loop {
            tokio::select! {
                report = reports.message() => {
                    let Some(Report { task: Some(task), remarks, .. }) = report? else { return Ok(()) };
                    if let Some(job) = self.remarks.lock().get_mut(&task.job_id) {
                        job.insert((task.stage_id as usize, task.task_id as usize), remarks);
                    }
                    let executor_id = heartbeat.executor_id.clone();
                    let update = UpdateTaskStatusParams { executor_id, task_status: vec![task] };
                    SchedulerGrpc::update_task_status(&self.server, Request::new(update)).await?;
                }
                _ = beats.tick() => {
                    self.server.heart_beat_from_executor(Request::new(heartbeat.clone())).await?;
                }
            }
        }
    }
}

fn heartbeat(member: &Member) -> Result<HeartBeatParams, Status> {
    let (host, port) = host_and_port(member.address()).map_err(refusal)?;
    let cores = ExecutorResource { resource: Some(executor_resource::Resource::Vcores(member.cores)) };
    let registration = ExecutorRegistration {
        id: member.id.clone(),
        host: Some(host),
        port: port.into(),
        grpc_port: port.into(),
        specification: Some(ExecutorSpecification { resources: vec![cores] }),
        os_info: Some(Default::default()),
        ballista_protocol_version: BALLISTA_PROTOCOL_VERSION,
    };
    Ok(HeartBeatParams {
        executor_id: member.id.clone(),
        metrics: Vec::new(),
        status: Some(ExecutorStatus { status: Some(executor_status::Status::Active(String::new())) }),
        metadata: Some(registration),
    })
}
