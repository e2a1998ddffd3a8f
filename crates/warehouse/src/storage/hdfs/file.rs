//! The bytes of a file on HDFS.

use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::file::{FileReader, FileWriter};
use hdfs_native::{Client, HdfsError};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::client::translate;
use super::status_of;
use crate::storage::Identity;
use crate::storage::background::Pending;
use crate::storage::file_system::{Output, RemoteFile};

/// How much is gathered before it is sent on.
const CHUNK_BYTES: usize = 1 << 20;
/// Between the first questions about a file that is being closed, in milliseconds.
const CLOSING_PAUSES: [u64; 6] = [4, 8, 16, 32, 64, 128];

/// A file that was listed. Its first read looks up its blocks, which stay where they are when it is renamed.
pub(super) struct Listed(Arc<Wanted>);

struct Wanted {
    client: Client,
    path: String,
    identity: Identity,
    size: u64,
    blocks: Mutex<Option<Arc<FileReader>>>,
}

impl Listed {
    pub fn new(client: Client, path: String, identity: Identity, size: u64) -> Self {
        Self(Arc::new(Wanted { client, path, identity, size, blocks: Mutex::default() }))
    }
}

impl Wanted {
    /// `None` if another file is at the path.
    async fn blocks(&self) -> hdfs_native::Result<Option<Arc<FileReader>>> {
        let mut blocks = self.blocks.lock().await;
        if blocks.is_none() {
            let found = self.client.read(&self.path).await?;
            // Asked second, so that a file that took the name just before the blocks were looked up cannot pass.
            let is_listed = status_of(&self.client.get_file_info(&self.path).await?).identity == self.identity;
            *blocks = (is_listed && found.file_length() as u64 == self.size).then(|| Arc::new(found));
        }
        Ok(blocks.clone())
    }

    async fn read(&self, range: &Range<u64>) -> io::Result<Option<Bytes>> {
        let blocks = match self.blocks().await {
            Ok(None) | Err(HdfsError::FileNotFound(_)) => return Ok(None),
            Ok(Some(blocks)) => blocks,
            Err(cause) => return Err(translate(cause)),
        };
        let (start, length) = (range.start as usize, (range.end - range.start) as usize);
        let bytes = match range.end <= self.size {
            true => blocks.read_range(start, length).await.map_err(translate)?,
            false => Bytes::new(),
        };
        if bytes.len() == length { Ok(Some(bytes)) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }
}

impl RemoteFile for Listed {
    fn fetch(&self, range: Range<u64>) -> Pending<Option<Bytes>> {
        let file = self.0.clone();
        Pending::start(async move {
            let outcome = file.read(&range).await;
            // The blocks may have gone to other DataNodes since, or the tokens for them may have expired.
            if outcome.is_err() && file.blocks.lock().await.take().is_some() {
                return file.read(&range).await;
            }
            outcome
        })
    }
}

/// One chunk is on its way while the next is filled.
pub(super) struct Upload {
    client: Client,
    path: String,
    /// `None` once it has failed or is finished.
    writer: Option<Pending<FileWriter>>,
    chunk: Vec<u8>,
    size: u64,
}

impl Upload {
    pub fn new(client: Client, path: String, writer: FileWriter) -> Self {
        Self { client, path, writer: Some(Pending::start(async { Ok(writer) })), chunk: Vec::new(), size: 0 }
    }

    fn send(&mut self, is_last: bool) -> io::Result<Pending<FileWriter>> {
        let mut writer = self.writer.take().ok_or_else(|| io::Error::other("the file is no longer open"))?.wait()?;
        let chunk = Bytes::from(std::mem::take(&mut self.chunk));
        let (client, path, size) = (self.client.clone(), self.path.clone(), self.size);
        Ok(Pending::start(async move {
            writer.write_bytes(chunk).await.map_err(translate)?;
            if is_last {
                close(&mut writer, &client, &path, size).await.map_err(translate)?;
            }
            Ok(writer)
        }))
    }
}

/// The NameNode closes a file only once a DataNode has reported its last block. That takes a few milliseconds, but the
/// client sleeps for 500 before it asks again. So once the NameNode has the last block's length, we ask sooner.
async fn close(writer: &mut FileWriter, client: &Client, path: &str, size: u64) -> hdfs_native::Result<()> {
    let is_whole = async || client.get_file_info(path).await.is_ok_and(|found| found.length as u64 == size);
    let length_is_known = async {
        for pause in CLOSING_PAUSES {
            sleep(Duration::from_millis(pause)).await;
            if is_whole().await {
                return Some(());
            }
        }
        None
    };
    tokio::select! {
        closed = writer.close() => return closed,
        Some(()) = length_is_known => {}
    }
    let mut pauses = CLOSING_PAUSES.into_iter();
    let closed = loop {
        let Some(pause) = pauses.next() else { break writer.close().await };
        if let Ok(closed) = timeout(Duration::from_millis(pause), writer.close()).await {
            break closed;
        }
    };
    match closed {
        // A request that was given up has closed it.
        Err(HdfsError::RPCError(_, text)) if text.contains("not open for writing") && is_whole().await => Ok(()),
        closed => closed,
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() >= CHUNK_BYTES {
            self.writer = Some(self.send(false)?);
        }
        self.chunk.extend_from_slice(bytes);
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output for Upload {
    fn finish(&mut self) -> io::Result<u64> {
        self.send(true)?.wait().map(|_| self.size)
    }
}
