//! Ballista's scheduler, behind a service of our own that checks versions and can speak TLS.

mod graph;
mod jobs;
mod members;
mod nodes;
mod placement;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::serde::{BallistaCodec, BallistaLogicalExtensionCodec};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::metrics::NoopMetricsCollector;
use ballista_scheduler::scheduler_server::SchedulerServer;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use parking_lot::Mutex;
use skep_error::{Error, Result};
use tonic::Streaming;

use crate::network::{Listener, MAX_MESSAGE_BYTES};
use crate::rpc::{self, Replies};
use crate::{Network, Status};

/// How long a job's graph, with its settings, is kept after the job has ended.
const GRAPH_SECONDS: u64 = 30;

pub struct Scheduler {
    listener: Listener,
    network: Network,
}

struct State {
    server: SchedulerServer<LogicalPlanNode, PhysicalPlanNode>,
    cluster: BallistaCluster,
    context: Arc<SessionContext>,
    status: Mutex<Status>,
    /// Of each job that runs.
    remarks: Mutex<HashMap<String, graph::TaskRemarks>>,
}

impl Scheduler {
    pub fn listen(address: SocketAddr, network: Network) -> Result<Self> {
        Ok(Self { listener: network.listen(address)?, network })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Ends only with an error.
    pub async fn serve(self) -> Result<()> {
        let (network, state) = (&self.network, Arc::new(State::start(&self.network).await?));
        let (for_status, for_jobs, for_members) = (state.clone(), state.clone(), state);
        let router = axum::Router::new()
            .route(rpc::STATUS, rpc::method(network, move |asked, replies| for_status.clone().tell(asked, replies)))
            .route(rpc::RUN, rpc::method(network, move |job, updates| for_jobs.clone().run(job, updates)))
            .route(
                rpc::JOIN,
                rpc::method(network, move |reports, replies| for_members.clone().admit(reports, replies)),
            );
        self.listener.serve(router.into()).await
    }
}

impl State {
    async fn start(network: &Network) -> Result<Self> {
        let config = Arc::new(SchedulerConfig {
            scheduling_policy: TaskSchedulingPolicy::PushStaged,
            task_distribution: TaskDistributionPolicy::Custom(Arc::new(placement::Placement)),
            // A job's output is removed when its client has read it, however long that takes.
            finished_job_data_clean_up_interval_seconds: 0,
            finished_job_state_clean_up_interval_seconds: GRAPH_SECONDS,
            grpc_client_max_message_size: MAX_MESSAGE_BYTES as u32,
            override_create_grpc_client_endpoint: Some(network.for_ballista()),
            ..SchedulerConfig::default()
        });
        let cluster = BallistaCluster::new_from_config(&config).await.map_err(Error::internal)?;
        let codec = BallistaCodec::new(Arc::new(BallistaLogicalExtensionCodec::default()), Arc::new(nodes::TaskCodec));
        let metrics = Arc::new(NoopMetricsCollector::default());
        let mut server = SchedulerServer::new(config.scheduler_endpoint(), cluster.clone(), codec, config, metrics);
        server.init().await.map_err(Error::internal)?;
        let session = SessionStateBuilder::new().with_config(SessionConfig::new().with_round_robin_repartition(false));
        let context = Arc::new(SessionContext::new_with_state(session.build()));
        Ok(Self { server, cluster, context, status: Mutex::default(), remarks: Mutex::default() })
    }

    async fn tell(self: Arc<Self>, _: Streaming<()>, replies: Replies<Status>) -> Result<(), tonic::Status> {
        reply(&replies, self.status.lock().clone());
        Ok(())
    }
}

/// A caller that has left is noticed elsewhere.
fn reply<T>(replies: &Replies<T>, message: T) {
    let _ = replies.send(Ok(message));
}

fn refusal(reason: impl std::fmt::Display) -> tonic::Status {
    tonic::Status::failed_precondition(reason.to_string())
}
