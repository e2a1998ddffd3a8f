//! Reads the files that Ballista's shuffle writer leaves, from this executor's disk or from another's Flight service.
//!
//! Ballista's own reader holds each remote block in memory whole, and takes blocks in random order. This one streams.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ballista_core::JobId;
use ballista_core::client::BallistaClient;
use ballista_core::error::BallistaError;
use ballista_core::execution_plans::create_shuffle_path;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::scheduler::{PartitionId, ShuffleLayout};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::error::DataFusionError;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use skep_error::{Error, Result};

use crate::messages::{Block, Blocks, address_of};
use crate::network::{MAX_MESSAGE_BYTES, host_and_port};
use crate::{Network, Rows};

/// How many blocks of a partition are on their way at once.
const OPEN_BLOCKS: usize = 4;

type Batches = BoxStream<'static, Result<RecordBatch, DataFusionError>>;

/// The output of earlier stages that one task, or the client, may read.
pub struct Shuffle {
    job: JobId,
    /// By stage and partition.
    blocks: HashMap<(usize, usize), Vec<Block>>,
    peers: Arc<Peers>,
    /// This executor's id and directory.
    own: Option<(String, PathBuf)>,
    loss: OnceLock<(Block, Error)>,
}

impl Shuffle {
    pub(crate) fn new(listed: Blocks, peers: Arc<Peers>, own: Option<(String, PathBuf)>) -> Arc<Self> {
        let mut blocks: HashMap<_, Vec<_>> = HashMap::new();
        for block in listed.blocks {
            blocks.entry((block.stage as usize, block.partition as usize)).or_default().push(block);
        }
        Arc::new(Self { job: listed.job.into(), blocks, peers, own, loss: OnceLock::new() })
    }

    /// The rows of one partition of a stage's output.
    pub fn read(self: &Arc<Self>, stage: usize, partition: usize) -> Rows {
        let (shuffle, blocks) = (self.clone(), self.blocks.get(&(stage, partition)).cloned().unwrap_or_default());
        stream::iter(blocks).map(move |block| shuffle.clone().open(block)).buffered(OPEN_BLOCKS).try_flatten().boxed()
    }

    /// The first block that could not be read. Operators reword errors, so it is kept here.
    pub(crate) fn loss(&self) -> Option<&(Block, Error)> {
        self.loss.get()
    }

    async fn open(self: Arc<Self>, block: Block) -> Result<Rows> {
        let batches = match &self.own {
            Some((id, directory)) if *id == block.executor => self.open_file(&block, directory),
            _ => self.fetch(&block).await,
        };
        let batches = batches.map_err(|cause| self.lose(&block, cause))?;
        Ok(batches.map_err(move |cause| self.lose(&block, cause)).boxed())
    }

    fn open_file(&self, block: &Block, directory: &Path) -> Result<Batches, BallistaError> {
        let (stage, partition) = (block.stage_id as usize, block.partition as usize);
        let path = create_shuffle_path(directory, &self.job, stage, partition, Some(block.file), false)?;
        let reader = StreamReader::try_new_buffered(File::open(path)?, None)?;
        // SAFETY: this process wrote the file, from valid arrays, in a directory of its own.
        let reader = unsafe { reader.with_skip_validation(true) };
        Ok(stream::iter(reader).err_into().boxed())
    }

    async fn fetch(&self, block: &Block) -> Result<Batches, BallistaError> {
        let partition = PartitionId::new(&self.job, block.stage_id as usize, block.partition as usize);
        let layout = ShuffleLayout::Passthrough;
        let mut client = self.peers.client(address_of(&block.executor)).await?;
        Ok(client.fetch_partition(&block.executor, &partition, Some(block.file), layout, false).await?.boxed())
    }

    fn lose(&self, block: &Block, cause: impl std::fmt::Display) -> Error {
        let address = address_of(&block.executor);
        self.peers.clients.lock().remove(address);
        let error = Error::io("fetch rows from the executor at", address, cause);
        self.loss.get_or_init(|| (block.clone(), error.clone()));
        error
    }
}

/// A connection to each executor that has been read from.
pub(crate) struct Peers {
    network: Network,
    clients: Mutex<HashMap<String, BallistaClient>>,
}

impl Peers {
    pub fn new(network: Network) -> Arc<Self> {
        Arc::new(Self { network, clients: Mutex::default() })
    }

    async fn client(&self, address: &str) -> Result<BallistaClient, BallistaError> {
        if let Some(client) = self.clients.lock().get(address) {
            return Ok(client.clone());
        }
        let (host, port) = host_and_port(address).map_err(|error| error.to_string())?;
        let endpoint = Some(Arc::new(BallistaConfigGrpcEndpoint::new(self.network.for_ballista())));
        // One try, since the scheduler is what tries again. Our endpoint decides on TLS and on windows.
        let client = BallistaClient::try_new(&host, port, MAX_MESSAGE_BYTES, false, endpoint, 1, 0, 0, 0).await?;
        self.clients.lock().insert(address.to_owned(), client.clone());
        Ok(client)
    }
}
