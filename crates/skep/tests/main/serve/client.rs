//! A server in a private home, and the least of a client for it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use skep_thrift::cli::*;
use skep_thrift::{Message, Transport, Value, sasl};
use tokio::net::TcpStream;

use crate::support::Home;

pub struct Server {
    pub home: Home,
    pub binary: String,
    pub http: String,
    process: Child,
}

pub struct Client {
    pub transport: Transport<TcpStream>,
    pub session: SessionHandle,
}

/// Fails the test if `probe` has given nothing within half a minute.
#[track_caller]
pub fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Server {
    /// With the table `digits`.
    pub fn start(settings: &[&str]) -> Self {
        let home = Home::new();
        home.query(crate::support::CREATE_DIGITS);
        Self::launch(home.command(), home, settings)
    }

    /// Another process over the same catalog and warehouse.
    pub fn beside(other: &Self) -> Self {
        Self::launch(other.home.command(), Home::new(), &[])
    }

    /// The log goes into `home`.
    fn launch(mut command: Command, home: Home, settings: &[&str]) -> Self {
        let ports = ["hive.server2.thrift.port=0", "hive.server2.thrift.http.port=0", "hive.metastore.port=0"];
        let flags = ports.iter().chain(settings).map(|setting| format!("--hiveconf={setting}"));
        let process = command.arg("serve").args(flags).stderr(File::create(home.path("log")).unwrap()).spawn();
        let mut server = Self { home, binary: String::new(), http: String::new(), process: process.unwrap() };
        let address = |name| server.address(name);
        (server.binary, server.http) = (eventually(|| address("binary")), eventually(|| address("http")));
        server
    }

    /// Where the log says that a port is.
    pub fn address(&self, name: &str) -> Option<String> {
        Some(self.log().split_once(&format!("\"{name}\":\""))?.1.split_once('"')?.0.to_owned())
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.home.path("log")).unwrap()
    }

    pub fn get(&self, path: &str) -> String {
        exchange(&self.http, format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
    }

    #[track_caller]
    pub fn await_metric(&self, line: &str) {
        eventually(|| self.get("/metrics").lines().any(|found| found == line).then_some(()));
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
    }

    pub fn exit_status(&mut self) -> ExitStatus {
        eventually(|| self.process.try_wait().unwrap())
    }

    pub async fn connect(&self) -> Client {
        Client::open(log_in(&self.binary, "PLAIN").await.unwrap(), &[]).await.unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Sends bytes, and gives all that comes back before the server closes the connection.
pub fn exchange(address: &str, request: &[u8]) -> String {
    let (mut stream, mut reply) = (std::net::TcpStream::connect(address).unwrap(), Vec::new());
    stream.set_read_timeout(Some(Duration::from_secs(10))).and_then(|()| stream.write_all(request)).unwrap();
    if let Err(cause) = stream.read_to_end(&mut reply) {
        assert_eq!(cause.kind(), io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&reply).into_owned()
}

pub async fn bare(address: &str) -> Transport<TcpStream> {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    Transport::new(stream, 100 << 20)
}

pub async fn log_in(address: &str, mechanism: &str) -> io::Result<Transport<TcpStream>> {
    let mut transport = bare(address).await;
    transport.write_sasl(sasl::START, mechanism.as_bytes()).await?;
    transport.write_sasl(sasl::COMPLETE, b"\0ann\0hunter2").await?;
    assert_eq!(transport.read_sasl().await?.0, sasl::COMPLETE);
    transport.use_frames(None);
    Ok(transport)
}

pub fn properties(pairs: &[(&str, &str)]) -> Option<Properties> {
    Some(pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
}

fn check(status: Status) -> Result<(), String> {
    if status.code == StatusCode::SUCCESS { Ok(()) } else { Err(status.message.unwrap()) }
}

impl Client {
    pub async fn open(transport: Transport<TcpStream>, configuration: &[(&str, &str)]) -> Result<Self, String> {
        let mut client = Self { transport, session: SessionHandle::default() };
        let (user, configuration) = (Some("bob".into()), properties(configuration));
        let request = OpenSessionRequest { protocol: ProtocolVersion::V10, user, configuration };
        let response: OpenSessionResponse = client.call("OpenSession", request).await?;
        check(response.status)?;
        Ok(Self { session: response.session.unwrap(), ..client })
    }

    pub async fn call<T: Value>(&mut self, method: &str, request: impl Value) -> Result<T, String> {
        self.transport.write(&Message::call(method, 1, &request)).await.unwrap();
        let reply = self.transport.read().await.unwrap().unwrap();
        Message::parse(&reply).unwrap().returned().map_err(|exception| exception.to_string())
    }

    /// Runs the statement asynchronously.
    pub fn request(&self, statement: &str) -> ExecuteRequest {
        let session = self.session.clone();
        ExecuteRequest { session, statement: statement.into(), is_async: Some(true), ..Default::default() }
    }

    pub async fn submit(&mut self, request: ExecuteRequest) -> Result<OperationHandle, String> {
        let response: OperationResponse = self.call("ExecuteStatement", request).await?;
        check(response.status).map(|()| response.operation.unwrap())
    }

    pub async fn start(&mut self, statement: &str) -> OperationHandle {
        self.submit(self.request(statement)).await.unwrap()
    }

    pub async fn status(&mut self, operation: &OperationHandle) -> OperationStatusResponse {
        let request = OperationStatusRequest { operation: operation.clone(), wants_progress: Some(true) };
        self.call("GetOperationStatus", request).await.unwrap()
    }

    /// The state that follows the waiting and the running.
    pub async fn end(&mut self, operation: &OperationHandle) -> OperationState {
        loop {
            match self.status(operation).await.state.unwrap() {
                OperationState::PENDING | OperationState::RUNNING => {}
                state => return state,
            }
        }
    }

    pub async fn act(&mut self, method: &str, operation: &OperationHandle) -> Result<(), String> {
        check(self.call::<StatusResponse>(method, OperationRequest { operation: operation.clone() }).await?.status)
    }

    /// The first column, which must be of strings.
    pub async fn fetch(&mut self, request: FetchRequest) -> Result<Vec<String>, String> {
        let response: FetchResponse = self.call("FetchResults", request).await?;
        check(response.status)?;
        let first = response.results.and_then(|rows| rows.columns?.into_iter().next()?.strings);
        Ok(first.map_or(Vec::new(), |cells| cells.values.decode().unwrap()))
    }

    pub async fn run(&mut self, request: ExecuteRequest) -> Result<Vec<String>, String> {
        let operation = self.submit(request).await?;
        let rows = self.fetch(page(&operation, Orientation::NEXT, 1000)).await;
        self.act("CloseOperation", &operation).await.and(rows)
    }

    pub async fn query(&mut self, statement: &str) -> Result<Vec<String>, String> {
        self.run(self.request(statement)).await
    }
}

pub fn page(operation: &OperationHandle, orientation: Orientation, max_rows: i64) -> FetchRequest {
    FetchRequest { operation: operation.clone(), orientation, max_rows, fetch_type: None }
}
