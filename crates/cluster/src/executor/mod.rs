//! An executor: it takes tasks from Ballista's scheduler, and serves the files that they write by Ballista's Flight
//! service, both on one port.

mod directory;
mod service;
mod task;

use std::collections::BTreeMap;
use std::future::ready;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpcServer;
use ballista_executor::flight_service::BallistaFlightService;
use datafusion::arrow::datatypes::SchemaRef;
use futures::{StreamExt, stream};
use skep_error::{Error, Result};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tonic::service::Routes;
use tonic::{Code, Streaming};

use self::directory::WorkDirectory;
use self::service::Tasks;
use crate::messages::Report;
use crate::network::{Listener, MAX_MESSAGE_BYTES};
use crate::{Client, Member, Network, Rows, Shuffle, rpc};

const JOIN_INTERVAL: Duration = Duration::from_millis(500);

/// Does what stages say.
pub trait Worker: Send + Sync + 'static {
    /// Starts some partitions of a stage, given in ascending order. `is_cancelled` is for work that blocks its thread.
    fn start(
        &self,
        work: &[u8],
        settings: &BTreeMap<String, String>,
        partitions: &[usize],
        inputs: Arc<Shuffle>,
        is_cancelled: Box<dyn Fn() -> bool + Send + Sync>,
    ) -> Result<Output>;
}

pub struct Output {
    pub schema: SchemaRef,
    /// Partitions of the output, by number. Dropping them stops the work.
    pub partitions: Vec<(usize, Rows)>,
    /// Asked once all rows are written, for anything else that the client should hear. Mostly there is nothing.
    pub remarks: Box<dyn FnOnce() -> Vec<u8> + Send>,
}

pub struct Executor {
    listener: Listener,
    network: Network,
    directory: WorkDirectory,
}

impl Executor {
    /// Its files go in a new directory under `work_directory`, which is removed when it is dropped.
    pub fn listen(address: SocketAddr, network: Network, work_directory: &Path) -> Result<Self> {
        Ok(Self { listener: network.listen(address)?, network, directory: WorkDirectory::create(work_directory)? })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Works for a scheduler, and waits for it whenever it is away. Ends only with an error, such as being refused.
    ///
    /// Others reach this executor by the name `host`. Tasks run on `threads`, and not on the current runtime, so that
    /// the executor answers however busy they are.
    pub async fn serve(self, scheduler: &str, host: &str, worker: Arc<dyn Worker>, threads: Handle) -> Result<()> {
        let Self { listener, network, directory } = self;
        let address = format!("{host}:{}", listener.address.port());
        network.endpoint(&address)?;
        let client = Client::new(scheduler, network.clone())?;
        let cores = threads.metrics().num_workers() as u32;
        let tasks = Tasks::new(worker, threads, network, directory.path());
        let files = BallistaFlightService::new(directory.path().to_string_lossy().into_owned());
        let routes = Routes::new(ExecutorGrpcServer::new(tasks.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(FlightServiceServer::new(files));
        let membership = async {
            let mut last_absence = None;
            loop {
                let member = Member { id: format!("{address}/{}", uuid::Uuid::new_v4().simple()), cores };
                let absence = attend(&client, member, &tasks).await?;
                tasks.leave();
                directory.clear();
                if last_absence.replace(absence.clone()).as_ref() != Some(&absence) {
                    tracing::warn!("{absence}. Waiting for it");
                }
                tokio::time::sleep(JOIN_INTERVAL).await;
            }
        };
        tokio::select! {
            outcome = listener.serve(routes) => outcome,
            refusal = membership => refusal,
        }
    }
}

/// Belongs to the cluster for as long as the scheduler is there, and gives the reason that it is not. Fails if refused.
async fn attend(client: &Client, member: Member, tasks: &Tasks) -> Result<Error> {
    let (reports, receiver) = mpsc::unbounded_channel();
    tasks.join(member.id.clone(), reports);
    let introduction = stream::once(ready(Report { member: Some(member), ..Report::default() }));
    let joining = async {
        let mut replies: Streaming<()> = client.call(rpc::JOIN, introduction.chain(rpc::received(receiver))).await?;
        replies.message().await.map(|_| replies)
    };
    match joining.await {
        Ok(mut replies) => {
            tracing::info!("Joined the scheduler");
            loop {
                if let Err(absence) = client.next(&mut replies).await {
                    return Ok(absence);
                }
            }
        }
        Err(status) if status.code() == Code::FailedPrecondition => Err(client.unusable(&status)),
        Err(status) => Ok(client.unusable(&status)),
    }
}
