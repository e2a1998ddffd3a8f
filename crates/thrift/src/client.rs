//! One connection to a Thrift service, which makes one call at a time.

use std::io::{Error, ErrorKind, Result};
use std::time::Duration;

use skep_auth::{KerberosClient, LoginStep, SecurityLayer};
use tokio::net::TcpStream;

use crate::message::{EXCEPTION, REPLY};
use crate::metastore::{Call, Failure};
use crate::{ExceptionKind, Field, Message, Protection, Transport, Type, Value, malformed, sasl};

/// The most that Thrift's own lengths can say.
const LARGEST_REPLY: usize = i32::MAX as usize;

/// It must be used on the runtime that connected it.
pub struct Client {
    transport: Transport<TcpStream>,
    timeout: Duration,
    sequence: i32,
    /// After a call that failed or was dropped, the next bytes may be the answer to that one.
    is_broken: bool,
}

/// What a call can be given: any [`Field`], or a `&str`. `None` leaves its number out.
pub trait Argument: Sync {
    fn write_argument(&self, id: i16, out: &mut Vec<u8>);
}

impl<T: Field + Sync> Argument for T {
    fn write_argument(&self, id: i16, out: &mut Vec<u8>) {
        self.write_field(id, out);
    }
}

impl Argument for &str {
    fn write_argument(&self, id: i16, out: &mut Vec<u8>) {
        String::from(*self).write_field(id, out);
    }
}

/// The server's answer to a call, which may be an exception.
pub struct Reply(Vec<u8>);

impl Client {
    /// Connects to `host:port`, without frames. `timeout` limits this, the login and each call.
    pub async fn connect(address: &str, timeout: Duration) -> Result<Self> {
        let stream = within(timeout, TcpStream::connect(address)).await?;
        stream.set_nodelay(true)?;
        Ok(Self { transport: Transport::new(stream, LARGEST_REPLY), timeout, sequence: 0, is_broken: false })
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    /// For a server on the framed transport. SASL brings frames of its own.
    pub fn use_frames(&mut self) {
        self.transport.use_frames(None);
    }

    /// SASL `PLAIN`. A refusal is `ErrorKind::PermissionDenied`.
    pub async fn log_in_with_password(&mut self, user: &str, password: &str) -> Result<()> {
        self.transport.write_sasl(sasl::START, b"PLAIN").await?;
        self.finish_login(format!("\0{user}\0{password}").as_bytes(), None).await
    }

    /// SASL `GSSAPI`, to the principal `service`, in which `_HOST` stands for `host`.
    pub async fn log_in_with_kerberos(&mut self, client: &KerberosClient, service: &str, host: &str) -> Result<()> {
        let denied = |cause| Error::new(ErrorKind::PermissionDenied, cause);
        let mut step = within(self.timeout, async { client.log_in(service, host).await.map_err(denied) }).await?;
        self.transport.write_sasl(sasl::START, b"GSSAPI").await?;
        loop {
            match step {
                LoginStep::Done(layer, response) => return self.finish_login(&response, layer).await,
                LoginStep::Response(login, response) => {
                    self.transport.write_sasl(sasl::OK, &response).await?;
                    let (_, challenge) = within(self.timeout, self.transport.read_sasl()).await?;
                    step = login.step(&challenge).map_err(denied)?;
                }
            }
        }
    }

    async fn finish_login(&mut self, response: &[u8], layer: Option<SecurityLayer>) -> Result<()> {
        self.transport.write_sasl(sasl::COMPLETE, response).await?;
        if within(self.timeout, self.transport.read_sasl()).await?.0 != sasl::COMPLETE {
            return Err(malformed("The server did not end the login"));
        }
        self.transport.use_frames(layer.map(|layer| Box::new(layer) as _));
        Ok(())
    }

    /// The arguments are numbered from 1. An error means that no answer came, so the call may have been made or not,
    /// and the client is of no more use.
    pub async fn call(&mut self, method: &str, arguments: &[&dyn Argument]) -> Result<Reply> {
        let mut encoded = Vec::new();
        (1..).zip(arguments).for_each(|(id, argument)| argument.write_argument(id, &mut encoded));
        self.call_encoded(method, &encoded).await
    }

    /// For a call that is made by another task, or more than once.
    pub async fn call_encoded(&mut self, method: &str, arguments: &[u8]) -> Result<Reply> {
        if std::mem::replace(&mut self.is_broken, true) {
            return Err(Error::new(ErrorKind::NotConnected, "An earlier call on the connection did not end"));
        }
        self.sequence = self.sequence.wrapping_add(1);
        let call = Message::call_with(method, self.sequence, |out| out.extend_from_slice(arguments));
        let exchange = async {
            self.transport.write(&call).await?;
            self.transport.read().await?.ok_or_else(|| Error::new(ErrorKind::UnexpectedEof, "Connection closed"))
        };
        let bytes = within(self.timeout, exchange).await?;
        let Message { kind, sequence, .. } = Message::parse(&bytes)?;
        if kind != EXCEPTION && (kind, sequence) != (REPLY, self.sequence) {
            return Err(malformed("The server's message is not the answer to the call"));
        }
        self.is_broken = false;
        Ok(Reply(bytes))
    }

    /// Whether a call stands a chance: none has failed, and the server is not known to have left since.
    pub async fn is_usable(&mut self) -> bool {
        tokio::select! {
            biased;
            () = self.transport.abandoned() => false,
            () = std::future::ready(()) => !self.is_broken,
        }
    }
}

impl Reply {
    /// Whether the server has no such call, as one of another release may not.
    pub fn is_unknown_method(&self) -> bool {
        let is_unknown = |message: Message| {
            message.kind == EXCEPTION
                && message.field(2).is_ok_and(|kind: ExceptionKind| kind == ExceptionKind::UNKNOWN_METHOD)
        };
        Message::parse(&self.0).is_ok_and(is_unknown)
    }

    /// The declared exception, if there is one: its number among the call's, and the text in its first field.
    fn thrown(&self) -> Result<Option<(i16, String)>> {
        let Message { kind, mut fields, .. } = Message::parse(&self.0)?;
        let (REPLY, Some((number @ 1.., Type::STRUCT))) = (kind, fields.next_field()?) else { return Ok(None) };
        let text =
            if fields.next_field()? == Some((1, Type::STRING)) { String::read(&mut fields)? } else { String::new() };
        Ok(Some((number, text)))
    }

    /// What the call returns. Any exception becomes an error with its text.
    pub fn returned<T: Field>(&self) -> Result<T> {
        match self.thrown()? {
            Some((_, text)) => Err(Error::other(text)),
            None => Message::parse(&self.0)?.returned(),
        }
    }

    /// For a call of the metastore, whose exceptions are known.
    pub fn decode<C: Call>(&self) -> std::result::Result<C::Returned, Failure> {
        C::decode(&Message::parse(&self.0)?)
    }
}

impl Protection for SecurityLayer {
    fn wrap(&self, frame: &[u8]) -> Result<Vec<u8>> {
        SecurityLayer::wrap(self, frame).map_err(Error::other)
    }

    fn unwrap(&self, frame: &[u8]) -> Result<Vec<u8>> {
        SecurityLayer::unwrap(self, frame).map_err(Error::other)
    }
}

async fn within<T>(timeout: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::new(ErrorKind::TimedOut, format!("No answer within {timeout:?}"));
    tokio::time::timeout(timeout, work).await.map_err(late)?
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    /// A server of `add`, which never answers `hang` and leaves at `quit`.
    async fn connect() -> Client {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(async move {
            let mut transport = Transport::new(listener.accept().await.unwrap().0, 1000);
            while let Ok(Some(bytes)) = transport.read().await {
                let call = Message::parse(&bytes).unwrap();
                let answer = match call.method.as_str() {
                    "add" => call.reply(&(call.field::<i32>(1).unwrap() + call.field::<i32>(3).unwrap())),
                    "hang" => continue,
                    "quit" => return,
                    _ => call.exception(ExceptionKind::UNKNOWN_METHOD, "no such call"),
                };
                transport.write(&answer).await.unwrap();
            }
        });
        Client::connect(&address, Duration::from_secs(60)).await.unwrap()
    }

    #[tokio::test]
    async fn an_exception_leaves_the_connection_usable() {
        let mut client = connect().await;
        let unknown = client.call("subtract", &[]).await.unwrap();
        assert!(unknown.is_unknown_method() && unknown.returned::<i32>().is_err() && client.is_usable().await);
        assert_eq!(client.call("add", &[&2, &None::<i32>, &3]).await.unwrap().returned::<i32>().unwrap(), 5);
        assert_eq!(client.call("quit", &[]).await.err().unwrap().kind(), ErrorKind::UnexpectedEof);
    }

    #[tokio::test]
    async fn a_late_answer_is_never_taken_for_the_next() {
        let mut client = connect().await;
        client.set_timeout(Duration::from_millis(20));
        assert_eq!(client.call("hang", &[&"a"]).await.err().unwrap().kind(), ErrorKind::TimedOut);
        assert!(!client.is_usable().await && client.call("add", &[&1, &1, &1]).await.is_err());
    }
}
