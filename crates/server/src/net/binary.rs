//! The binary transport: SASL and then frames, or calls from the first byte (`NOSASL`).

use std::io;

use skep_auth::{SecurityLayer, Step};
use skep_config::keys;
use skep_error::{Error, Result};
use skep_thrift::sasl::{self, Plain};
use skep_thrift::{ExceptionKind, Message, Protection, Transport};

use super::{Mode, Peer, REFUSED_CALL_BYTES, Stream};
use crate::hs2::Handler;
use crate::metastore;
use crate::service::Caller;

/// The first byte of a bare call. Anything else that is not SASL is taken for the length of a frame.
const BARE_CALL: u8 = 0x80;

pub(super) async fn serve(stream: impl Stream, first: u8, mode: Mode, peer: &Peer) -> io::Result<()> {
    let mut caller = Caller { user: None, acting_for: None, address: peer.address };
    let refusal = match peer.mismatch {
        Some(mismatch) => Some(("transport", Error::denied(mismatch))),
        None if first == sasl::START || peer.service.authenticator.is_open() => None,
        None => Some(("authentication", peer.wrong_authentication("NOSASL"))),
    };
    let mut transport =
        Transport::new(stream, if refusal.is_some() { REFUSED_CALL_BYTES } else { peer.message_limit() });
    if first != BARE_CALL && first != sasl::START {
        transport.use_frames(None);
    }
    if let Some((cause, refusal)) = refusal {
        peer.refuse(cause, refusal.message());
        return peer.within_login_time(refuse(transport, first, &refusal)).await;
    }
    if first == sasl::START
        && let Err(refusal) = peer.within_login_time(log_in(&mut transport, &mut caller, peer)).await?
    {
        peer.service.refuse_login(&caller, &refusal);
        peer.refuse("authentication", refusal.message());
        return refuse(transport, first, &refusal).await;
    }

    let outcome = match mode {
        Mode::Metastore => match metastore::Handler::open(peer.service.clone(), caller).await {
            Ok(handler) => answer_calls(&mut transport, handler).await,
            Err(refusal) => return peer.within_login_time(refuse(transport, BARE_CALL, &refusal)).await,
        },
        _ => answer_calls(&mut transport, Closing(Handler::new(peer.service.clone(), caller), peer)).await,
    };
    if let Err(complaint) = &outcome
        && complaint.kind() == io::ErrorKind::InvalidData
    {
        let _ = peer.within_login_time(transport.write(&Message::complaint(complaint))).await;
    }
    outcome
}

/// One of the two Thrift services.
trait Answers {
    /// The encoded reply, which is empty if the call expects none.
    fn reply(&mut self, call: &Message) -> impl Future<Output = Vec<u8>> + Send;
}

impl Answers for Closing<'_> {
    fn reply(&mut self, call: &Message) -> impl Future<Output = Vec<u8>> + Send {
        self.0.answer(call)
    }
}

impl Answers for metastore::Handler {
    fn reply(&mut self, call: &Message) -> impl Future<Output = Vec<u8>> + Send {
        self.answer(call)
    }
}

async fn answer_calls(transport: &mut Transport<impl Stream>, mut handler: impl Answers) -> io::Result<()> {
    while let Some(call) = transport.read().await? {
        let call = Message::parse(&call)?;
        let reply = tokio::select! {
            biased;
            reply = handler.reply(&call) => reply,
            () = transport.abandoned() => break,
        };
        if !reply.is_empty() {
            transport.write(&reply).await?;
        }
    }
    Ok(())
}

/// Closes the sessions that a connection leaves open, however it ends.
struct Closing<'a>(Handler, &'a Peer);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        let service = &self.1.service;
        if service.settings.flag(keys::SERVER_CLOSE_SESSION_ON_DISCONNECT) {
            self.0.opened.iter().for_each(|id| service.close_session(*id, "disconnected"));
        }
    }
}

/// Answers in the terms that the client began in.
async fn refuse(mut transport: Transport<impl Stream>, first: u8, reason: &Error) -> io::Result<()> {
    if first == sasl::START {
        transport.write_sasl(sasl::BAD, reason.message().as_bytes()).await?;
    } else if let Some(call) = transport.read().await? {
        transport.write(&Message::parse(&call)?.exception(ExceptionKind::UNKNOWN, reason)).await?;
    }
    transport.close().await;
    Ok(())
}

/// Fills in `caller` as far as it gets. The inner error is a refusal, which the client is yet to be told.
async fn log_in(transport: &mut Transport<impl Stream>, caller: &mut Caller, peer: &Peer) -> io::Result<Result<()>> {
    let authenticator = &peer.service.authenticator;
    let (_, mechanism) = transport.read_sasl().await?;
    let mut layer = None;
    match (mechanism.as_slice(), authenticator.kerberos()) {
        (b"PLAIN", _) if authenticator.takes_passwords() => {
            let (_, response) = transport.read_sasl().await?;
            let Plain { acting_for, user, password } = Plain::parse(&response)?;
            caller.acting_for = Some(acting_for.to_owned()).filter(|other| !other.is_empty() && other != user);
            if let Err(refusal) = peer.check_password(user, password, caller).await {
                return Ok(Err(refusal));
            }
        }
        (b"GSSAPI", Some(kerberos)) => {
            let mut exchange = kerberos.sasl();
            loop {
                match exchange.step(transport.read_sasl().await?.1).await {
                    Ok(Step::Challenge(next, challenge)) => {
                        transport.write_sasl(sasl::OK, &challenge).await?;
                        exchange = next;
                    }
                    Ok(Step::Done { user, acting_for, layer: agreed }) => {
                        (caller.user, caller.acting_for, layer) = (Some(user), acting_for, agreed);
                        break;
                    }
                    Err(refusal) => return Ok(Err(refusal)),
                }
            }
        }
        (other, _) => {
            let name = String::from_utf8_lossy(&other[..other.len().min(20)]);
            return Ok(Err(peer.wrong_authentication(&format!("SASL {name}"))));
        }
    }
    transport.write_sasl(sasl::COMPLETE, &[]).await?;
    transport.use_frames(layer.map(|layer| Box::new(Protected(layer)) as _));
    Ok(Ok(()))
}

struct Protected(SecurityLayer);

impl Protection for Protected {
    fn wrap(&self, frame: &[u8]) -> io::Result<Vec<u8>> {
        self.0.wrap(frame).map_err(io::Error::other)
    }

    fn unwrap(&self, frame: &[u8]) -> io::Result<Vec<u8>> {
        self.0.unwrap(frame).map_err(io::Error::other)
    }
}
