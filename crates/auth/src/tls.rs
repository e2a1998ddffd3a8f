//! TLS, from certificates and keys in PEM files.

use std::path::Path;
use std::sync::Arc;

use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::required;

pub(crate) fn acceptor(settings: &Settings) -> Result<Option<TlsAcceptor>> {
    if !settings.flag(keys::SERVER_USE_TLS) {
        return Ok(None);
    }
    let path = |key| {
        let path = required(settings, key, keys::SERVER_USE_TLS.name);
        path.map(Path::new).map_err(|error| error.with_hint("skep reads PEM files, and not Java's key stores"))
    };
    Ok(Some(tls_config(path(keys::SERVER_TLS_CERTIFICATE)?, path(keys::SERVER_TLS_KEY)?)?.into()))
}

/// A server's side of TLS 1.2 and 1.3. `certificates` holds its own first, then those that lead to an authority.
pub fn tls_config(certificates: &Path, key: &Path) -> Result<Arc<ServerConfig>> {
    let chain = read_certificates(certificates)?;
    let secret = PrivateKeyDer::from_pem_file(key).map_err(|cause| Error::io("read the key", key.display(), cause))?;
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let config = builder.map_err(Error::internal)?.with_no_client_auth().with_single_cert(chain, secret);
    config.map(Arc::new).map_err(|cause| Error::io("use the key", key.display(), cause))
}

/// A client's side, which trusts only the authorities in this file.
pub fn client_config(authorities: &Path) -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    for certificate in read_certificates(authorities)? {
        roots.add(certificate).map_err(|cause| Error::io("use the certificate", authorities.display(), cause))?;
    }
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(Arc::new(builder.map_err(Error::internal)?.with_root_certificates(roots).with_no_client_auth()))
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it is what the other libraries are built with"
)]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    // ldap3 takes the process's default, and panics if it cannot tell which that is. An earlier choice stands.
    _ = ring::default_provider().install_default();
    Arc::new(ring::default_provider())
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(Error::io("read", path.display(), "it holds no certificate in PEM")),
        read => read.map_err(|cause| Error::io("read the certificate", path.display(), cause)),
    }
}
