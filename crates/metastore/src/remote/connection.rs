//! Connections to the metastore's servers, and what can become of a call.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{fmt, io};

use parking_lot::Mutex;
use skep_auth::KerberosClient;
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_thrift::metastore::calls::SetUgi;
use skep_thrift::metastore::{Arguments, Call, Exception, Failure, Fault};
use skep_thrift::{Client, ExceptionKind, Field, Reply};
use tokio::runtime::{Builder, Runtime};

const DEFAULT_PORT: u16 = 9083;
const MOST_IDLE: usize = 8;
/// So that a server that is down does not keep the next from being tried for as long as a call may take.
const LONGEST_CONNECT: Duration = Duration::from_secs(20);

/// A socket belongs to a runtime, and those of statements come and go. Here a call also runs to its end.
static NETWORK: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).thread_name("skep-metastore").enable_all().build());

/// Why a call gave no result.
#[derive(Debug)]
pub enum Setback {
    Thrown(Exception),
    /// The server is of a release that lacks it.
    UnknownCall(&'static str),
    /// It was not made, since what it is about is gone or is not as it was.
    Overtaken(Error),
    /// It was not made, for another reason.
    Declined(Error),
    /// It may have been made, or not.
    Unanswered(Error),
}

pub(super) type Answer<T> = Result<T, Setback>;

impl Setback {
    pub(super) fn is(&self, fault: Fault) -> bool {
        matches!(self, Self::Thrown(exception) if exception.fault == fault)
    }

    /// Whether a transaction that the call needs is no longer open.
    pub fn is_end_of_transaction(&self) -> bool {
        self.is(Fault::TxnAborted) || self.is(Fault::NoSuchTxn)
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Declined(error)
    }
}

impl From<io::Error> for Setback {
    fn from(cause: io::Error) -> Self {
        Self::Declined(Error::execution(format!("The metastore's answer is malformed: {cause}")))
    }
}

impl From<Setback> for Error {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Thrown(Exception { fault: Fault::TxnAborted, message }) if message.contains("write conflict") => {
                Self::conflict(message).with_hint("run the statement again")
            }
            Setback::Thrown(exception) => Self::execution(format!("The metastore refused: {exception}")),
            Setback::UnknownCall(name) => Self::unsupported(format!("With this release of the metastore, {name}")),
            Setback::Overtaken(error) | Setback::Declined(error) | Setback::Unanswered(error) => error,
        }
    }
}

/// `None` if the call found no such object.
pub(super) fn found<T>(answer: Answer<T>) -> Answer<Option<T>> {
    match answer {
        Err(setback) if setback.is(Fault::NoSuchObject) => Ok(None),
        answer => answer.map(Some),
    }
}

/// The call `C`, with other types for the same messages.
pub(super) struct Retyped<C, A, R>(PhantomData<(C, A, R)>);

impl<C: Call, A: Arguments, R: Field> Call for Retyped<C, A, R> {
    const NAME: &str = C::NAME;
    const THROWS: &[Fault] = C::THROWS;
    type Arguments = A;
    type Returned = R;
}

pub(super) struct Connections(Arc<Servers>);

struct Servers {
    /// Each is `host:port`.
    addresses: Vec<String>,
    /// The one to try first: the last that could be reached, or the next if it has since left a call unanswered.
    preferred: AtomicUsize,
    login: Login,
    timeout: Duration,
    attempts: u32,
    pause: Duration,
    idle: Mutex<Vec<(usize, Client)>>,
}

enum Login {
    Plain { user: String, is_framed: bool },
    Kerberos { client: KerberosClient, service: String },
}

impl fmt::Debug for Connections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.addresses.fmt(f)
    }
}

impl Connections {
    pub fn new(settings: &Settings) -> Result<Self> {
        let addresses = settings.list(keys::METASTORE_URIS).map(address).collect::<Result<Vec<_>>>()?;
        let service = settings.text(keys::METASTORE_KERBEROS_PRINCIPAL).trim().to_owned();
        let login = match settings.flag(keys::METASTORE_SASL) {
            _ if addresses.is_empty() => return Err(Error::execution("hive.metastore.uris names no metastore")),
            true if service.is_empty() => {
                let (sasl, principal) = (keys::METASTORE_SASL.name, keys::METASTORE_KERBEROS_PRINCIPAL.name);
                return Err(Error::execution(format!("{sasl} needs {principal}")));
            }
            true => Login::Kerberos { client: KerberosClient::with_servers_keytab(settings), service },
            false => {
                Login::Plain { user: super::hadoop_user(settings), is_framed: settings.flag(keys::METASTORE_FRAMED) }
            }
        };
        let timeout = settings.period(keys::METASTORE_CLIENT_TIMEOUT);
        Ok(Self(Arc::new(Servers {
            addresses,
            preferred: AtomicUsize::new(0),
            login,
            timeout: if timeout.is_zero() { Duration::MAX } else { timeout },
            attempts: settings.integer(keys::METASTORE_CONNECT_RETRIES).clamp(1, u32::MAX.into()) as u32,
            pause: settings.period(keys::METASTORE_CONNECT_RETRY_DELAY),
            idle: Mutex::default(),
        })))
    }

    pub fn least_address(&self) -> &str {
        self.0.addresses.iter().min().map_or("", String::as_str)
    }

    /// For a call that may be made twice. It is made again if its answer is lost.
    pub async fn ask<C: Call>(&self, arguments: C::Arguments) -> Answer<C::Returned> {
        self.call::<C>(arguments, self.0.attempts.max(2)).await
    }

    /// For a call that must not be made again before the caller has looked at what became of it.
    pub async fn tell<C: Call>(&self, arguments: C::Arguments) -> Answer<C::Returned> {
        self.call::<C>(arguments, 1).await
    }

    async fn call<C: Call>(&self, arguments: C::Arguments, attempts: u32) -> Answer<C::Returned> {
        let (servers, mut encoded) = (Arc::clone(&self.0), Vec::new());
        arguments.write(&mut encoded);
        let network = NETWORK.as_ref().map_err(|cause| Error::io("start", "a thread", cause))?;
        let exchange = network.spawn(async move { servers.exchange(C::NAME, &encoded, attempts).await });
        let reply = exchange.await.unwrap_or_else(|cause| Err(Error::internal(cause))).map_err(Setback::Unanswered)?;
        let failed = |cause: String| {
            Setback::Unanswered(Error::execution(format!("The metastore failed in {}: {cause}", C::NAME)))
        };
        reply.decode::<C>().map_err(|failure| match failure {
            Failure::Thrown(exception) => Setback::Thrown(exception),
            Failure::Refused(ExceptionKind::UNKNOWN_METHOD, _) => Setback::UnknownCall(C::NAME),
            Failure::Refused(_, cause) => failed(cause),
            Failure::Malformed(cause) => failed(cause.to_string()),
        })
    }
}

impl Servers {
    async fn exchange(&self, method: &str, arguments: &[u8], mut attempts: u32) -> Result<Reply> {
        loop {
            let (server, mut client) = self.take().await?;
            let cause = match client.call_encoded(method, arguments).await {
                Ok(reply) => {
                    let mut idle = self.idle.lock();
                    if idle.len() < MOST_IDLE {
                        idle.push((server, client));
                    }
                    return Ok(reply);
                }
                Err(cause) => cause,
            };
            // The others to that server have most likely been lost with it.
            self.idle.lock().retain(|(other, _)| *other != server);
            self.preferred.store(server + 1, Ordering::Relaxed);
            attempts -= 1;
            if attempts == 0 {
                let address = &self.addresses[server];
                return Err(Error::execution(format!("The metastore at {address} did not answer {method}: {cause}")));
            }
        }
    }

    async fn take(&self) -> Result<(usize, Client)> {
        loop {
            let Some((server, mut client)) = self.idle.lock().pop() else { break };
            if client.is_usable().await {
                return Ok((server, client));
            }
        }
        let (mut causes, count) = (Vec::new(), self.addresses.len());
        for attempt in 0..self.attempts {
            if attempt > 0 {
                tokio::time::sleep(self.pause).await;
            }
            causes.clear();
            let first = self.preferred.load(Ordering::Relaxed);
            for server in (first..first + count).map(|server| server % count) {
                match self.connect(&self.addresses[server]).await {
                    Ok(client) => {
                        self.preferred.store(server, Ordering::Relaxed);
                        return Ok((server, client));
                    }
                    Err(cause) => causes.push(format!("{}: {cause}", self.addresses[server])),
                }
            }
        }
        Err(Error::execution(format!("Cannot connect to the metastore at {}", causes.join("; nor at "))).with_hint(
            "check hive.metastore.uris, and that hive.metastore.sasl.enabled and \
             hive.metastore.thrift.framed.transport.enabled are as the server has them",
        ))
    }

    async fn connect(&self, address: &str) -> io::Result<Client> {
        let mut client = Client::connect(address, self.timeout.min(LONGEST_CONNECT)).await?;
        match &self.login {
            Login::Kerberos { client: kerberos, service } => {
                let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
                client.log_in_with_kerberos(kerberos, service, host).await?;
            }
            Login::Plain { user, is_framed } => {
                if *is_framed {
                    client.use_frames();
                }
                // So that the directories which the server makes are the user's. It is free to refuse.
                client.call(SetUgi::NAME, &[user, &Vec::<String>::new()]).await?;
            }
        }
        client.set_timeout(self.timeout);
        Ok(client)
    }
}

fn address(uri: &str) -> Result<String> {
    let place =
        uri.strip_prefix("thrift://").map(|place| place.trim_end_matches('/')).filter(|place| !place.is_empty());
    let place = place.ok_or_else(|| Error::execution(format!("{uri} is not a metastore's thrift://host:port")))?;
    let has_port = place.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
    Ok(if has_port { place.into() } else { format!("{place}:{DEFAULT_PORT}") })
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn an_address_needs_the_scheme_and_not_the_port() {
        assert_eq!(address("thrift://a.example:1/").unwrap(), "a.example:1");
        assert_eq!(address("thrift://[::1]").unwrap(), "[::1]:9083");
        assert!(address("a.example:1").is_err() && address("thrift://").is_err());
    }
}
