//! The ports. A connection's first byte says what it speaks, so a client at the wrong one is told so in its own terms.

mod binary;
mod http;
mod ingest;
mod origin;
mod port;

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use skep_config::keys::{self, Integer};
use skep_error::{Error, Result};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::either::Either;

use crate::service::{Caller, Service};
pub(crate) use http::status_of;

/// After a failure to accept, which is most often for want of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// The first byte of a TLS handshake.
const TLS_HELLO: u8 = 0x16;
/// A fatal `handshake_failure`. TLS has no way to say more.
const TLS_ALERT: &[u8] = &[0x15, 3, 3, 0, 2, 2, 40];
/// What is read of a call that is going to be refused.
const REFUSED_CALL_BYTES: usize = 64 << 10;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Binary,
    Http,
    Metastore,
}

pub(crate) struct Listener {
    socket: TcpListener,
    mode: Mode,
    /// What an HTTP port serves in the place of HiveServer2.
    site: Option<Router>,
}

/// A connection, with what is known of it before its first call.
#[derive(Clone)]
struct Peer {
    service: Arc<Service>,
    address: IpAddr,
    /// Why none of its calls will be made.
    mismatch: Option<&'static str>,
}

impl Listener {
    /// `None` if `hive.server2.transport.mode` leaves this mode out.
    pub async fn bind(mode: Mode, service: &Service) -> Result<Option<Self>> {
        let (name, port) = match mode {
            Mode::Binary => ("binary", keys::SERVER_PORT),
            Mode::Http => ("http", keys::SERVER_HTTP_PORT),
            Mode::Metastore => return Self::bind_metastore(service).await,
        };
        let chosen = service.settings.text(keys::SERVER_TRANSPORT_MODE);
        if !chosen.eq_ignore_ascii_case(name) && !chosen.eq_ignore_ascii_case("all") {
            return Ok(None);
        }
        // A configuration that was written for Hive has not asked for the HTTP port, so another server may have it.
        let is_optional = mode == Mode::Http
            && [port.name, keys::SERVER_TRANSPORT_MODE.name].iter().all(|key| !service.settings.is_chosen(key));
        Ok(port::open(port, is_optional, service).await?.map(|socket| Self { socket, mode, site: None }))
    }

    /// `None` too if the catalog is another metastore's, whose clients can ask that one.
    async fn bind_metastore(service: &Service) -> Result<Option<Self>> {
        if service.settings.list(keys::METASTORE_URIS).next().is_some() {
            return Ok(None);
        }
        let socket = port::open_extra(keys::METASTORE_PORT, service).await?;
        Ok(socket.map(|socket| Self { socket, mode: Mode::Metastore, site: None }))
    }

    /// Serves `routes` on a port of their own, to the server's users and to no other site's pages. Each request has its
    /// [`Caller`] as an extension. `None` if the port is off, or is the default and taken.
    pub async fn bind_site(port: Integer, routes: Router, service: &Service) -> Result<Option<Self>> {
        Ok(port::open_extra(port, service).await?.map(|socket| Self { socket, mode: Mode::Http, site: Some(routes) }))
    }

    pub fn address(&self) -> Option<String> {
        self.socket.local_addr().ok().map(|address| address.to_string())
    }

    pub async fn run(self, service: Arc<Service>) -> Infallible {
        loop {
            match self.socket.accept().await {
                Ok((stream, address)) => {
                    let peer = Peer { service: service.clone(), address: address.ip().to_canonical(), mismatch: None };
                    tokio::spawn(peer.serve(stream, self.mode, self.site.clone()));
                }
                Err(error) => {
                    tracing::error!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}

impl Peer {
    async fn serve(mut self, stream: TcpStream, mode: Mode, site: Option<Router>) {
        let _counted = self.service.metrics.count_connection();
        let outcome = match self.within_login_time(self.secure(stream)).await {
            Ok(Some((stream, first, is_secure))) => {
                let is_http = first.is_ascii_uppercase();
                self.mismatch = match mode {
                    _ if !is_secure && self.service.authenticator.tls().is_some() => {
                        Some("This server expects TLS, and the client does not use it: connect with ssl=true")
                    }
                    _ if site.is_some() && !is_http => Some("This port is not HiveServer2's: connect to that one"),
                    Mode::Metastore if is_http => Some("This port is the metastore's, which has no HTTP transport"),
                    Mode::Binary if is_http => Some(
                        "This port expects the binary transport, and the client uses HTTP: leave out \
                         transportMode=http, or connect to the HTTP port",
                    ),
                    Mode::Http if !is_http => Some(
                        "This port expects the HTTP transport, and the client uses the binary one: connect with \
                         transportMode=http, or to the binary port",
                    ),
                    _ => None,
                };
                if is_http {
                    http::serve(stream, self.clone(), site).await
                } else {
                    binary::serve(stream, first, mode, &self).await
                }
            }
            // A probe of the port.
            Ok(None) => Ok(()),
            Err(error) => Err(error),
        };
        match outcome {
            Err(error) if matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::TimedOut) => {
                self.refuse("protocol", &error.to_string());
            }
            Err(error) => tracing::debug!(address = %self.address, %error, "connection lost"),
            Ok(()) => {}
        }
    }

    /// Gives the stream inside any TLS, its first byte, and whether there is TLS.
    async fn secure(&self, stream: TcpStream) -> io::Result<Option<(impl Stream + use<>, u8, bool)>> {
        stream.set_nodelay(true)?;
        let mut first = [0];
        stream.peek(&mut first).await?;
        let is_secure = first == [TLS_HELLO];
        let stream = match self.service.authenticator.tls() {
            _ if !is_secure => Either::Left(stream),
            Some(tls) => Either::Right(Box::new(tls.accept(stream).await?)),
            None => {
                self.refuse("transport", "This server does not use TLS, and the client does: leave out ssl=true");
                let mut transport = skep_thrift::Transport::new(stream, 0);
                transport.write(TLS_ALERT).await?;
                transport.close().await;
                return Ok(None);
            }
        };
        // Longer reads go round the buffer.
        let mut stream = BufReader::with_capacity(1, stream);
        let first = stream.fill_buf().await?.first().copied();
        Ok(first.map(|first| (stream, first, is_secure)))
    }

    async fn within_login_time<T>(&self, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let late = |_| io::Error::new(io::ErrorKind::TimedOut, "The client did not log in in time");
        let limit = self.service.settings.period(keys::SERVER_LOGIN_TIMEOUT);
        tokio::time::timeout(if limit.is_zero() { Duration::MAX } else { limit }, step).await.map_err(late)?
    }

    /// Names the caller even if it is refused, for the audit log.
    async fn check_password(&self, user: &str, password: &str, caller: &mut Caller) -> Result<()> {
        caller.user = Some(user.into());
        caller.user = Some(self.service.authenticator.check_password(user, password).await?);
        Ok(())
    }

    fn message_limit(&self) -> usize {
        let limit = self.service.settings.integer(keys::SERVER_MAX_MESSAGE_SIZE);
        if limit > 0 { limit as usize } else { i32::MAX as usize }
    }

    fn refuse(&self, cause: &'static str, reason: &str) {
        self.service.metrics.count_refusal(cause);
        tracing::warn!(address = %self.address, cause, reason, "client refused");
    }

    /// Says that the server does not take what the client `offers`.
    fn wrong_authentication(&self, offers: &str) -> Error {
        let expected = self.service.authenticator.name();
        Error::denied(format!("This server expects {expected} authentication, and the client uses {offers}"))
    }
}
