//! The client's side of the SASL mechanism `GSSAPI` (RFC 4752).

use skep_config::{Settings, keys};
use skep_error::Result;

use super::gss::{Context, Credential, refused};
use super::sasl::{Protection, SecurityLayer};
use crate::authenticator::blocking;
use crate::optional;

/// Who this process is to other services. By default that is whom `kinit` named.
#[derive(Debug, Clone, Default)]
pub struct KerberosClient {
    /// A principal, and the keytab that has its key.
    keytab: Option<(String, String)>,
}

/// One login, between two of its steps.
pub struct GssapiLogin {
    credential: Credential,
    service: String,
    context: Option<Context>,
    is_established: bool,
}

/// Each has what to send to the server.
pub enum LoginStep {
    /// Give the login the server's answer.
    Response(GssapiLogin, Vec<u8>),
    Done(Option<SecurityLayer>, Vec<u8>),
}

impl KerberosClient {
    /// Without a ticket of the user's, it is the server that these settings describe, if it may read the keytab.
    pub fn with_servers_keytab(settings: &Settings) -> Self {
        let named = optional(settings, keys::KERBEROS_PRINCIPAL).zip(optional(settings, keys::KERBEROS_KEYTAB));
        Self { keytab: named.map(|(principal, keytab)| (principal.into(), keytab.into())) }
    }

    /// Gets a ticket for `service`, in which `_HOST` stands for `host`.
    pub async fn log_in(&self, service: &str, host: &str) -> Result<LoginStep> {
        let (keytab, service) = (self.keytab.clone(), service.replace("/_HOST", &format!("/{}", host.to_lowercase())));
        blocking(move || {
            let start = |keytab| {
                let (credential, service) = (Credential::of_client(keytab)?, service.clone());
                GssapiLogin { credential, service, context: None, is_established: false }.step(&[])
            };
            let keytab = keytab.as_ref().filter(|(_, path)| std::fs::File::open(path).is_ok());
            start(None).or_else(|refusal| keytab.map_or(Err(refusal), |(name, path)| start(Some((name, path)))))
        })
        .await
    }
}

impl GssapiLogin {
    /// Takes the strongest protection that the server offers.
    pub fn step(mut self, challenge: &[u8]) -> Result<LoginStep> {
        let Some(mut context) = self.context.take_if(|_| self.is_established) else {
            let (token, goes_on) = self.credential.initiate(&mut self.context, &self.service, challenge)?;
            return Ok(LoginStep::Response(Self { is_established: !goes_on, ..self }, token));
        };
        let offered = context.unwrap(challenge, false)?.first().copied().unwrap_or(0);
        let strongest = [Protection::Privacy, Protection::Integrity, Protection::None]
            .into_iter()
            .find(|protection| offered & *protection as u8 != 0)
            .ok_or_else(|| refused("the server offers no quality of protection"))?;
        let choice = context.wrap(&strongest.with_largest_message(), false)?;
        Ok(LoginStep::Done(SecurityLayer::new(context, strongest), choice))
    }
}
