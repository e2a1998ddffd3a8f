//! As much of STOMP 1.2 as a sender needs.

use std::io;
use std::path::Path;
use std::time::Duration;

use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_util::either::Either;
use url::Url;

const DEFAULT_PORT: u16 = 61613;
const PATIENCE: Duration = Duration::from_secs(30);
/// An error may carry a stack trace.
const FRAME_BYTES: u64 = 1 << 20;

pub(super) struct Broker {
    host: String,
    port: u16,
    tls: Option<TlsConnector>,
    /// The frame that opens a connection.
    greeting: String,
}

pub(super) struct Connection {
    stream: BufStream<Either<TcpStream, Box<TlsStream<TcpStream>>>>,
}

pub(super) enum Receipt {
    Confirmed,
    Refused(String),
}

/// What the broker says, up to the NUL that ends it.
struct Frame(String);

impl Broker {
    pub fn new(settings: &Settings) -> Result<Self> {
        let invalid = || {
            Error::execution(format!(
                "{} must be stomp://HOST:PORT, stomp+ssl://HOST:PORT or none",
                keys::SKEP_BROKER.name
            ))
        };
        let url = Url::parse(settings.text(keys::SKEP_BROKER)).map_err(|_| invalid())?;
        let host = url.host_str().filter(|_| !url.authority().contains('@')).ok_or_else(invalid)?;
        let (host, authorities) = (host.trim_matches(['[', ']']), settings.text(keys::SKEP_BROKER_TLS_AUTHORITY));
        let tls = match url.scheme() {
            "stomp" => None,
            "stomp+ssl" if authorities.is_empty() => {
                return Err(Error::execution(format!("stomp+ssl needs {}", keys::SKEP_BROKER_TLS_AUTHORITY.name)));
            }
            "stomp+ssl" => Some(skep_auth::client_config(Path::new(authorities))?.into()),
            _ => return Err(invalid()),
        };
        let mut greeting = format!("CONNECT\naccept-version:1.1,1.2\nhost:{host}\nheart-beat:0,0\n");
        for (header, key) in [("login", keys::SKEP_BROKER_USER), ("passcode", keys::SKEP_BROKER_PASSWORD)] {
            match settings.text(key) {
                "" => {}
                // This frame has no escapes.
                value if value.contains(char::is_control) => {
                    return Err(Error::execution(format!("{} has a control character", key.name)));
                }
                value => greeting += &format!("{header}:{value}\n"),
            }
        }
        Ok(Self { host: host.into(), port: url.port().unwrap_or(DEFAULT_PORT), tls, greeting: greeting + "\n\0" })
    }

    pub async fn connect(&self) -> Result<Connection> {
        let connect = async {
            let socket = TcpStream::connect((self.host.as_str(), self.port)).await?;
            socket.set_nodelay(true)?;
            let stream = match &self.tls {
                None => Either::Left(socket),
                Some(tls) => {
                    let name = ServerName::try_from(self.host.clone()).map_err(io::Error::other)?;
                    Either::Right(tls.connect(name, socket).await?.into())
                }
            };
            let mut connection = Connection { stream: BufStream::new(stream) };
            connection.stream.write_all(self.greeting.as_bytes()).await?;
            let answer = connection.read().await?;
            if answer.command() == "CONNECTED" { Ok(connection) } else { Err(io::Error::other(answer.complaint())) }
        };
        in_time("connect to", connect).await
    }
}

impl Connection {
    /// No argument may hold a line break or a NUL, nor a header a colon or a backslash.
    pub async fn send(&mut self, topic: &str, receipt: i64, properties: &[(&str, &str)], text: &str) -> Result<()> {
        let properties: String = properties.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        // With `content-length`, ActiveMQ would make a BytesMessage of it, and HCatalog's subscribers take text.
        let frame =
            format!("SEND\ndestination:/topic/{topic}\npersistent:true\nreceipt:{receipt}\n{properties}\n{text}\0");
        in_time("send to", self.stream.write_all(frame.as_bytes())).await
    }

    /// The answer to the oldest message that has had none.
    pub async fn receipt(&mut self, receipt: i64) -> Result<Receipt> {
        let read = async {
            let frame = self.read().await?;
            match (frame.command(), frame.header("receipt-id") == Some(&receipt.to_string())) {
                ("RECEIPT", true) => Ok(Receipt::Confirmed),
                ("ERROR", true) => Ok(Receipt::Refused(frame.complaint())),
                _ => Err(io::Error::other(frame.complaint())),
            }
        };
        in_time("get a receipt from", read).await
    }

    async fn read(&mut self) -> io::Result<Frame> {
        self.stream.flush().await?;
        let mut bytes = Vec::new();
        (&mut self.stream).take(FRAME_BYTES).read_until(0, &mut bytes).await?;
        if bytes.pop() != Some(0) {
            return Err(io::Error::other("it closed the connection, or does not speak STOMP"));
        }
        // Line ends between frames are heart-beats.
        Ok(Frame(String::from_utf8_lossy(bytes.trim_ascii_start()).into_owned()))
    }
}

impl Receipt {
    pub fn confirmed(self) -> Result<()> {
        match self {
            Self::Confirmed => Ok(()),
            Self::Refused(reason) => Err(Error::execution(format!("The broker refused a message: {reason}"))),
        }
    }
}

impl Frame {
    fn command(&self) -> &str {
        self.0.lines().next().unwrap_or_default()
    }

    fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.0.lines().skip(1).take_while(|line| !line.is_empty());
        headers.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    fn complaint(&self) -> String {
        match self.header("message") {
            Some(message) => message.replace("\\c", ":"),
            None => format!("it answered {:.40?}", self.command()),
        }
    }
}

async fn in_time<T>(verb: &str, step: impl Future<Output = io::Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(PATIENCE, step).await.unwrap_or_else(|late| Err(late.into()));
    outcome.map_err(|cause| Error::io(verb, "the broker", cause))
}
