//! Connections to NameNodes, and requests that are sent again where that is safe.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use hdfs_native::{Client, ClientBuilder, HdfsError};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::Hdfs;
use crate::location::{NAME_NODE_PORT, Remote};
use crate::storage::background::Pending;

/// Hadoop's names and values.
pub(crate) type Configuration = Arc<BTreeMap<String, String>>;

const MAX_CLIENTS: usize = 64;
const FAILOVER_ATTEMPTS: &str = "dfs.client.failover.max.attempts";
/// A lone NameNode has nothing to fail over to, and Hadoop's 15 attempts would take minutes.
const LONE_ATTEMPTS: &str = "2";
/// How many times a NameNode that is starting up is asked again, a second apart.
const BUSY_ATTEMPTS: usize = 30;
/// The kind of error of a request that may have taken effect.
pub(super) const UNANSWERED: ErrorKind = ErrorKind::ConnectionAborted;

impl Hdfs {
    /// Sessions share a client only if all their settings for HDFS are the same.
    pub(in crate::storage) fn connect(authority: &str, configuration: &Configuration) -> io::Result<Self> {
        static CONNECTED: LazyLock<Mutex<HashMap<(String, Configuration), Hdfs>>> = LazyLock::new(Mutex::default);
        let connected = || CONNECTED.lock();
        let key = (authority.to_owned(), configuration.clone());
        if let Some(hdfs) = connected().get(&key) {
            return Ok(hdfs.clone());
        }
        let builder = builder(authority, configuration);
        let build = async move { builder.with_io_runtime(Handle::current()).build_async().await.map_err(translate) };
        let hdfs = Self(Pending::start(build).wait()?);
        let mut connected = connected();
        if connected.len() == MAX_CLIENTS {
            connected.clear();
        }
        Ok(connected.entry(key).or_insert(hdfs).clone())
    }

    /// Sends a request about `path` until it has not been turned away.
    pub(super) fn call<T: Send + 'static, F: Future<Output = hdfs_native::Result<T>> + Send>(
        &self,
        path: &Path,
        request: impl Fn(Client, String) -> F + Send + 'static,
    ) -> io::Result<T> {
        let (client, path) = (self.0.clone(), absolute(path));
        let attempts = async move {
            for _ in 1..BUSY_ATTEMPTS {
                match request(client.clone(), path.clone()).await {
                    Err(HdfsError::RPCError(class, _)) if class.ends_with(".RetriableException") => {}
                    outcome => return outcome.map_err(translate),
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            request(client, path).await.map_err(translate)
        };
        Pending::start(attempts).wait()
    }

    /// As [`call`](Self::call), for a change that does no harm if it is made twice.
    pub(super) fn call_repeatable<T: Send + 'static, F: Future<Output = hdfs_native::Result<T>> + Send>(
        &self,
        path: &Path,
        request: impl Fn(Client, String) -> F + Clone + Send + 'static,
    ) -> io::Result<()> {
        match self.call(path, request.clone()) {
            Err(cause) if cause.kind() == UNANSWERED => self.call(path, request).map(drop),
            outcome => outcome.map(drop),
        }
    }
}

fn builder(authority: &str, configuration: &Configuration) -> ClientBuilder {
    let mut values = BTreeMap::clone(configuration);
    let is_nameservice = values.contains_key(&format!("dfs.ha.namenodes.{authority}"));
    if !is_nameservice {
        values.entry(FAILOVER_ATTEMPTS.into()).or_insert_with(|| LONE_ATTEMPTS.into());
    }
    let port = if is_nameservice || authority.contains(':') { "" } else { NAME_NODE_PORT };
    // The session has read Hadoop's files already, and may have changed what they say.
    ClientBuilder::new().with_url(format!("hdfs://{authority}{port}")).with_config_dir("/dev/null").with_config(values)
}

/// The path as the NameNode knows it.
pub(super) fn absolute(path: &Path) -> String {
    format!("/{}", Remote::of(path).map_or("", |remote| remote.key))
}

/// Keeps the first line of the server's words, which go on with its stack.
pub(super) fn translate(error: HdfsError) -> io::Error {
    let (kind, text) = match error {
        HdfsError::FileNotFound(_) => (ErrorKind::NotFound, "No such file or directory".into()),
        HdfsError::AlreadyExists(text) => (ErrorKind::AlreadyExists, text),
        HdfsError::PermissionDenied(text) | HdfsError::RPCError(_, text) if text.contains("(is not a directory)") => {
            (ErrorKind::NotADirectory, text)
        }
        HdfsError::PermissionDenied(text) => (ErrorKind::PermissionDenied, text),
        HdfsError::RPCError(class, text) | HdfsError::FatalRPCError(class, text) => match class.rsplit('.').next() {
            Some("ParentNotDirectoryException") => (ErrorKind::NotADirectory, text),
            Some("PathIsNotEmptyDirectoryException") => (ErrorKind::DirectoryNotEmpty, text),
            _ if text.contains("must both be directories") => (ErrorKind::AlreadyExists, text),
            _ => (ErrorKind::Other, text),
        },
        HdfsError::IOError(cause) if cause.kind() == ErrorKind::ConnectionRefused => {
            (ErrorKind::ConnectionRefused, format!("HDFS cannot be reached: {cause}"))
        }
        HdfsError::IOError(cause) => (UNANSWERED, format!("HDFS did not answer: {cause}")),
        HdfsError::UnsupportedFeature(text) if text.contains("encryption zone") => {
            (ErrorKind::Unsupported, "encryption zones are not supported".into())
        }
        HdfsError::GSSAPIError(_, _, text) => (ErrorKind::Other, format!("Kerberos failed, so try kinit: {text}")),
        HdfsError::NoSASLMechanism => (ErrorKind::Other, "the NameNode wants a Kerberos ticket, so try kinit".into()),
        other => (ErrorKind::Other, other.to_string()),
    };
    io::Error::new(kind, text.lines().next().unwrap_or_default())
}
