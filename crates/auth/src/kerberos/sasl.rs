//! The SASL mechanism `GSSAPI` (RFC 4752): a ticket, then an agreement on how to protect the messages that follow.

use parking_lot::Mutex;
use skep_error::Result;

use super::Kerberos;
use super::gss::{Accepted, Context, refused};
use crate::authenticator::blocking;

/// Hive's `auth`, `auth-int` and `auth-conf`, as their bits in the protocol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protection {
    None = 1,
    Integrity = 2,
    Privacy = 4,
}

impl Protection {
    pub fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "auth" => Self::None,
            "auth-int" => Self::Integrity,
            _ => Self::Privacy,
        }
    }

    /// As it is offered or chosen. The size has three bytes, which must be zero without a layer.
    pub fn with_largest_message(self) -> [u8; 4] {
        let size = if self == Self::None { 0 } else { u8::MAX };
        [self as u8, size, size, size]
    }
}

pub struct GssapiExchange {
    kerberos: Kerberos,
    awaited: Awaited,
}

enum Awaited {
    Ticket,
    /// The empty answer to the server's proof of itself.
    Acknowledgement(Accepted),
    Choice(Accepted),
}

pub enum Step {
    /// Send this, and give the exchange the client's answer.
    Challenge(GssapiExchange, Vec<u8>),
    /// `acting_for` is another user whom the client asks to be, which is yet to be checked.
    Done { user: String, acting_for: Option<String>, layer: Option<SecurityLayer> },
}

impl GssapiExchange {
    pub(super) fn new(kerberos: Kerberos) -> Self {
        Self { kerberos, awaited: Awaited::Ticket }
    }

    pub async fn step(self, response: Vec<u8>) -> Result<Step> {
        blocking(move || self.advance(&response)).await
    }

    fn advance(self, response: &[u8]) -> Result<Step> {
        let Self { kerberos, awaited } = self;
        let mut accepted = match awaited {
            Awaited::Ticket => kerberos.0.credential.accept(response)?,
            Awaited::Acknowledgement(accepted) => accepted,
            Awaited::Choice(accepted) => return finish(&kerberos, accepted, response),
        };
        let proof = std::mem::take(&mut accepted.reply);
        if !proof.is_empty() {
            return Ok(Step::Challenge(Self { kerberos, awaited: Awaited::Acknowledgement(accepted) }, proof));
        }
        let offer = accepted.context.wrap(&kerberos.0.protection.with_largest_message(), false)?;
        Ok(Step::Challenge(Self { kerberos, awaited: Awaited::Choice(accepted) }, offer))
    }
}

fn finish(Kerberos(service): &Kerberos, accepted: Accepted, response: &[u8]) -> Result<Step> {
    let Accepted { mut context, principal, .. } = accepted;
    let choice = context.unwrap(response, false)?;
    let wanted = match &choice[..] {
        [chosen, _, _, _, wanted @ ..] if *chosen == service.protection as u8 => {
            str::from_utf8(wanted).map_err(refused)?
        }
        _ => return Err(refused("the client's quality of protection is not that of hive.server2.thrift.sasl.qop")),
    };
    let user = service.names.short_name(&principal)?;
    let acting_for = Some(wanted.to_owned()).filter(|wanted| !["", &principal, &user].contains(&wanted.as_str()));
    Ok(Step::Done { user, acting_for, layer: SecurityLayer::new(context, service.protection) })
}

/// Signs, and perhaps encrypts, the frames of one connection. Each must be unwrapped once, and in order.
pub struct SecurityLayer {
    context: Mutex<Context>,
    encrypts: bool,
}

impl SecurityLayer {
    pub(super) fn new(context: Context, protection: Protection) -> Option<Self> {
        let encrypts = protection == Protection::Privacy;
        (protection != Protection::None).then(|| Self { context: context.into(), encrypts })
    }

    pub fn wrap(&self, frame: &[u8]) -> Result<Vec<u8>> {
        self.context.lock().wrap(frame, self.encrypts)
    }

    pub fn unwrap(&self, frame: &[u8]) -> Result<Vec<u8>> {
        self.context.lock().unwrap(frame, self.encrypts)
    }
}
