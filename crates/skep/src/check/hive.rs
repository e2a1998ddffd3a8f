//! A session on a HiveServer2, over its binary transport.

use std::io;
use std::time::Duration;

use skep_auth::KerberosClient;
use skep_thrift::cli::*;
use skep_thrift::{Argument, Client, Value};
use skep_types::print;

use super::address::Address;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);
/// A statement may run for longer, since it is polled. Compiling one and fetching its rows may not.
const CALL_TIMEOUT: Duration = Duration::from_secs(3600);
/// For a server that answers a poll at once.
const POLL_PAUSE: Duration = Duration::from_millis(20);
const ROWS_AT_ONCE: i64 = 10_000;
const PASSWORD_VARIABLE: &str = "SKEP_AGAINST_PASSWORD";

pub(super) type TextRow = Vec<Option<Vec<u8>>>;

pub(super) struct Hive {
    client: Client,
    session: SessionHandle,
}

pub(super) enum Failure {
    /// The server's own words. The session can go on.
    Refused(String),
    Connection(io::Error),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::Connection(cause)
    }
}

impl Hive {
    pub async fn open(address: &Address, own_user: &str) -> Result<Self, Failure> {
        let option = |name: &str| address.options.get(name).cloned();
        let user = option("user").unwrap_or_else(|| own_user.into());
        let mut client = Client::connect(&address.socket(), LOGIN_TIMEOUT).await?;
        if let Some(principal) = option("principal") {
            client.log_in_with_kerberos(&KerberosClient::default(), &principal, &address.host).await?;
        } else if !option("auth").is_some_and(|auth| auth.eq_ignore_ascii_case("nosasl")) {
            // Java's server takes no empty password, even where it checks none.
            let password = option("password").or_else(|| std::env::var(PASSWORD_VARIABLE).ok());
            client.log_in_with_password(&user, password.as_deref().unwrap_or("anonymous")).await?;
        }
        client.set_timeout(CALL_TIMEOUT);
        let settings = address.settings.iter().map(|(key, value)| (format!("set:hiveconf:{key}"), value.clone()));
        let (protocol, user, configuration) = (ProtocolVersion::V6, Some(user), Some(settings.collect()));
        let mut hive = Self { client, session: SessionHandle::default() };
        let opened: OpenSessionResponse =
            hive.call("OpenSession", &OpenSessionRequest { protocol, user, configuration }).await?;
        hive.session = given(opened.status, opened.session)?;
        Ok(hive)
    }

    /// The server ends the session by itself if this fails.
    pub async fn close(mut self) {
        let request = SessionRequest { session: self.session.clone() };
        let _ = self.call::<StatusResponse>("CloseSession", &request).await;
    }

    /// The statement's rows. It stops taking them once it has more than `enough`.
    pub async fn run(&mut self, statement: &str, enough: usize) -> Result<Vec<TextRow>, Failure> {
        let (session, statement) = (self.session.clone(), statement.into());
        let request = ExecuteRequest { session, statement, is_async: Some(true), ..Default::default() };
        let started: OperationResponse = self.call("ExecuteStatement", &request).await?;
        let operation = given(started.status, started.operation)?;
        let rows = self.rows_of(&operation, enough).await;
        if !matches!(rows, Err(Failure::Connection(_))) {
            self.call::<StatusResponse>("CloseOperation", &OperationRequest { operation }).await?;
        }
        rows
    }

    async fn rows_of(&mut self, operation: &OperationHandle, enough: usize) -> Result<Vec<TextRow>, Failure> {
        let poll = OperationStatusRequest { operation: operation.clone(), wants_progress: None };
        let has_rows = loop {
            let found: OperationStatusResponse = self.call("GetOperationStatus", &poll).await?;
            match given(found.status, found.state)? {
                OperationState::FINISHED => break found.has_result_set.unwrap_or(operation.has_result_set),
                OperationState::INITIALIZED | OperationState::PENDING | OperationState::RUNNING => {
                    tokio::time::sleep(POLL_PAUSE).await;
                }
                _ => return Err(Failure::Refused(found.message.unwrap_or_else(|| "It was cancelled".into()))),
            }
        };
        let (operation, orientation) = (operation.clone(), Orientation::NEXT);
        let fetch = FetchRequest { operation, orientation, max_rows: ROWS_AT_ONCE, fetch_type: None };
        let mut rows = Vec::new();
        while has_rows && rows.len() <= enough {
            let fetched: FetchResponse = self.call("FetchResults", &fetch).await?;
            let columns = given(fetched.status, fetched.results)?.columns.unwrap_or_default();
            let mut columns =
                columns.iter().map(|column| Ok(texts(column)?.into_iter())).collect::<io::Result<Vec<_>>>()?;
            let count = columns.first().map_or(0, ExactSizeIterator::len);
            if count == 0 {
                break;
            }
            rows.extend((0..count).map(|_| columns.iter_mut().map(|column| column.next().flatten()).collect()));
        }
        Ok(rows)
    }

    async fn call<T: Value>(&mut self, method: &str, request: &dyn Argument) -> io::Result<T> {
        self.client.call(method, &[request]).await?.returned()
    }
}

fn given<T>(status: Status, value: Option<T>) -> Result<T, Failure> {
    let value = value.filter(|_| status.code != StatusCode::ERROR);
    value.ok_or_else(|| Failure::Refused(status.message.unwrap_or_else(|| "The server gave no reason".into())))
}

/// The values as the command line would print them.
fn texts(column: &Column) -> io::Result<Vec<Option<Vec<u8>>>> {
    fn each<T: Value>(cells: &Cells, text: fn(T) -> Vec<u8>) -> io::Result<Vec<Option<Vec<u8>>>> {
        let is_null = |row: usize| cells.nulls.get(row / 8).is_some_and(|bits| bits >> (row % 8) & 1 == 1);
        let values = cells.values.decode()?.into_iter().enumerate();
        Ok(values.map(|(row, value)| (!is_null(row)).then(|| text(value))).collect())
    }
    fn plain(value: impl ToString) -> Vec<u8> {
        value.to_string().into_bytes()
    }
    fn double(value: f64) -> Vec<u8> {
        let mut text = Vec::new();
        print::double(value, &mut text);
        text
    }
    match column {
        Column { booleans: Some(cells), .. } => each::<bool>(cells, plain),
        Column { bytes: Some(cells), .. } => each::<i8>(cells, plain),
        Column { shorts: Some(cells), .. } => each::<i16>(cells, plain),
        Column { ints: Some(cells), .. } => each::<i32>(cells, plain),
        Column { longs: Some(cells), .. } => each::<i64>(cells, plain),
        Column { doubles: Some(cells), .. } => each(cells, double),
        Column { strings: Some(cells), .. } | Column { binaries: Some(cells), .. } => each(cells, |bytes| bytes),
        _ => Err(io::Error::other("A column has no values")),
    }
}
