//! Calls to HBase's Thrift gateway, and what their failures mean.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_thrift::hbase::{ServerType, TableName};
use skep_thrift::{Argument, Client, Field};

/// A host that is down may not say so, and the next gateway should soon have its turn.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The way to one table. There may be several gateways to it.
#[derive(Clone)]
pub(super) struct Gateway {
    addresses: Arc<[String]>,
    is_framed: bool,
    timeout: Duration,
    table: String,
}

pub(super) struct Connection {
    pub gateway: Gateway,
    address: String,
    client: Client,
    /// Whether the gateway has answered on it.
    is_proven: bool,
}

impl Gateway {
    pub fn new(settings: &Settings, table: &str) -> Result<Self> {
        let addresses: Arc<[String]> = settings.list(keys::HBASE_GATEWAY).map(String::from).collect();
        if addresses.is_empty() {
            let message =
                format!("Cannot reach the HBase table {table}, since {} is not set", keys::HBASE_GATEWAY.name);
            return Err(Error::execution(message).with_hint("set it to the host:port of `hbase thrift2 start`"));
        }
        let (is_framed, timeout) = (settings.flag(keys::HBASE_FRAMED), settings.period(keys::HBASE_TIMEOUT));
        Ok(Self { addresses, is_framed, timeout, table: table.into() })
    }

    /// The table, as the calls for its rows name it.
    pub fn table(&self) -> &str {
        &self.table
    }

    /// The table, as the calls for its definition name it.
    pub fn table_name(&self) -> TableName {
        let (namespace, qualifier) = self.table.split_once(':').unwrap_or(("default", &self.table));
        TableName { namespace: Some(namespace.into()), qualifier: qualifier.into() }
    }

    /// The gateways take turns, and one that cannot be reached is passed over.
    pub async fn connect(&self) -> Result<Connection> {
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let (count, mut failures) = (self.addresses.len(), Vec::new());
        let first = TURN.fetch_add(1, Ordering::Relaxed) % count;
        for address in (first..first + count).map(|turn| &self.addresses[turn % count]) {
            match Client::connect(address, self.timeout.min(CONNECT_TIMEOUT)).await {
                Ok(mut client) => {
                    client.set_timeout(self.timeout);
                    if self.is_framed {
                        client.use_frames();
                    }
                    return Ok(Connection {
                        gateway: self.clone(),
                        address: address.clone(),
                        client,
                        is_proven: false,
                    });
                }
                Err(cause) => failures.push(format!("{address}: {cause}")),
            }
        }
        let error =
            Error::execution(format!("Cannot connect to HBase's Thrift gateway at {}", failures.join(", or at ")));
        Err(error.with_hint(format!("{} must be the host:port of `hbase thrift2 start`", keys::HBASE_GATEWAY.name)))
    }
}

impl Connection {
    /// Connects anew if need be. The gateway closes a connection that has been idle for a minute.
    pub async fn revive(&mut self) -> Result<()> {
        if !self.client.is_usable().await {
            *self = self.gateway.connect().await?;
        }
        Ok(())
    }

    /// For a call that returns nothing.
    pub async fn run(&mut self, verb: &str, method: &str, arguments: &[&dyn Argument]) -> Result<()> {
        self.call::<Option<bool>>(verb, method, arguments).await.map(drop)
    }

    /// `verb` says, in an error, what was to be done to the table.
    pub async fn call<T: Field>(&mut self, verb: &str, method: &str, arguments: &[&dyn Argument]) -> Result<T> {
        let reply = match self.client.call(method, arguments).await {
            Ok(reply) => reply,
            Err(cause) => return Err(self.unanswered(verb, cause)),
        };
        if reply.is_unknown_method() {
            return Err(self.mismatch(method).await);
        }
        self.is_proven = true;
        // A region server's message goes on with its stack.
        reply
            .returned()
            .map_err(|cause| self.failed(verb, cause.to_string().lines().next().unwrap_or("no reason given")))
    }

    fn failed(&self, verb: &str, cause: impl Display) -> Error {
        let (table, address) = (&self.gateway.table, &self.address);
        Error::execution(format!("Cannot {verb} the HBase table {table} through the gateway at {address}: {cause}"))
    }

    fn unanswered(&self, verb: &str, cause: std::io::Error) -> Error {
        let hint = if self.is_proven {
            format!("a call may take as long as {}", keys::HBASE_TIMEOUT.name)
        } else {
            let framed = keys::HBASE_FRAMED.name;
            format!("it must use the binary protocol, without HTTP or a login, and frames just if {framed} is true")
        };
        self.failed(verb, cause).with_hint(hint)
    }

    async fn mismatch(&mut self, method: &str) -> Error {
        let version =
            self.client.call("getThriftServerType", &[]).await.and_then(|reply| reply.returned::<ServerType>());
        let address = &self.address;
        Error::execution(match version {
            Ok(ServerType::ONE) => {
                format!(
                    "The HBase gateway at {address} speaks version 1 of the Thrift interface, and skep needs version 2"
                )
            }
            _ => format!(
                "{address} has no call {method}, so it is not the version 2 Thrift gateway of HBase 2.2 or later"
            ),
        })
        .with_hint("start the gateway with `hbase thrift2 start`, and not `hbase thrift start`")
    }
}
