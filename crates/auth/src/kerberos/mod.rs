//! Accepting Kerberos tickets, through SASL on a socket and through SPNEGO over HTTP, and presenting them.

mod gss;
mod login;
mod names;
mod sasl;

use std::sync::Arc;

use gss::{Accepted, Credential};
pub use login::{GssapiLogin, KerberosClient, LoginStep};
use names::NameRules;
use sasl::Protection;
pub use sasl::{GssapiExchange, SecurityLayer, Step};
use skep_config::{Settings, keys};
use skep_error::{Error, Result};

use crate::authenticator::blocking;
use crate::{optional, required};

#[derive(Clone)]
pub struct Kerberos(Arc<Service>);

struct Service {
    credential: Credential,
    /// That of `HTTP/host`, which browsers and some clients ask for.
    http_credential: Option<Credential>,
    names: NameRules,
    protection: Protection,
}

impl Kerberos {
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        let principal = required(settings, keys::KERBEROS_PRINCIPAL, "Kerberos")?;
        let keytab = required(settings, keys::KERBEROS_KEYTAB, "Kerberos")?;
        let (_, realm) = principal.rsplit_once('@').ok_or_else(|| {
            Error::execution(format!("{} needs a realm, as in hive/_HOST@EXAMPLE.ORG", keys::KERBEROS_PRINCIPAL.name))
        })?;
        let http_keytab = optional(settings, keys::SPNEGO_KEYTAB).unwrap_or(keytab);
        let http_credential = optional(settings, keys::SPNEGO_PRINCIPAL).map(|name| Credential::new(name, http_keytab));
        Ok(Self(Arc::new(Service {
            names: NameRules::parse(settings.text(keys::KERBEROS_NAME_RULES), realm)?,
            credential: Credential::new(principal, keytab)?,
            http_credential: http_credential.transpose()?,
            protection: Protection::named(settings.text(keys::SERVER_SASL_QOP)),
        })))
    }

    /// Starts the server's side of the SASL mechanism `GSSAPI`.
    pub fn sasl(&self) -> GssapiExchange {
        GssapiExchange::new(self.clone())
    }

    /// Checks the token of `Authorization: Negotiate`. Gives the user, and the token to reply with, which may be empty.
    pub async fn negotiate(&self, token: Vec<u8>) -> Result<(String, Vec<u8>)> {
        let service = Arc::clone(&self.0);
        blocking(move || {
            let Accepted { principal, reply, .. } = match &service.http_credential {
                Some(http) => http.accept(&token).or_else(|_| service.credential.accept(&token))?,
                None => service.credential.accept(&token)?,
            };
            Ok((service.names.short_name(&principal)?, reply))
        })
        .await
    }
}
