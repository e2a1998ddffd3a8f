//! Opening a port. All are on the host of `hive.server2.thrift.bind.host`.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use skep_config::keys::{self, Integer};
use skep_error::{Error, Result};
use tokio::net::{TcpListener, TcpSocket};

use crate::service::Service;

const BACKLOG: u32 = 1024;

/// Opens a port other than HiveServer2's own two. `None` if its number is negative, or is the default and taken: a
/// second server on a machine, or one beside Hive, must be able to start without naming every port.
pub(super) async fn open_extra(port: Integer, service: &Service) -> Result<Option<TcpListener>> {
    let number = service.settings.integer(port);
    let is_default = keys::describe(port.name).is_some_and(|(default, ..)| default.parse() == Ok(number));
    if number < 0 { Ok(None) } else { open(port, is_default, service).await }
}

/// `None` if the port `is_optional` and taken.
pub(super) async fn open(port: Integer, is_optional: bool, service: &Service) -> Result<Option<TcpListener>> {
    let address = address(port, service).await?;
    service.authenticator.check_listener(address.ip())?;
    match listen(address) {
        Ok(socket) => Ok(Some(socket)),
        Err(error) if is_optional && error.kind() == io::ErrorKind::AddrInUse => {
            tracing::warn!(%address, setting = port.name, "the port is taken, so the server runs without it");
            Ok(None)
        }
        Err(cause) => Err(Error::io("listen on", address, cause).with_hint(format!("change {}", port.name))),
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    // Connections inherit it, so that the sessions of a machine that has vanished are closed in the end.
    socket.set_keepalive(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn address(port: Integer, service: &Service) -> Result<SocketAddr> {
    let number = u16::try_from(service.settings.integer(port));
    let number = number.map_err(|_| Error::execution(format!("{} must be from 0 to 65535", port.name)))?;
    match service.settings.text(keys::SERVER_BIND_HOST).trim() {
        "" => Ok((Ipv4Addr::LOCALHOST, number).into()),
        host => {
            let found =
                tokio::net::lookup_host((host, number)).await.map_err(|cause| Error::io("find", host, cause))?;
            found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| Error::io("find", host, "it has no address"))
        }
    }
}
