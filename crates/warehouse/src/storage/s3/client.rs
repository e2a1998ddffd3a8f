//! Requests to a bucket: signed, sent and tried again.
//!
//! The credentials, the signature and the connections are `object_store`'s. Its `ObjectStore` itself cannot name a
//! directory marker, make a copy depend on an ETag, or copy more than 5 GB.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, ReqwestConnector};
use object_store::{ClientOptions, HeaderMap, HeaderValue, StaticCredentialProvider};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Semaphore;

use super::settings::{BucketSettings, Credentials, is_region};
use super::xml;
use crate::storage::background::Pending;

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
const MAX_CONNECTIONS: usize = 96;
/// A server that is busy recovers, and is given all the retries. One that does not answer seldom does.
const RETRIES_WITHOUT_ANSWER: u32 = 3;
const RETRIES_AFTER_TIMEOUT: u32 = 1;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub struct Request {
    method: &'static str,
    key: String,
    query: Vec<String>,
    pub headers: HeaderMap,
    body: Bytes,
    /// Why it cannot be sent.
    flaw: Option<&'static str>,
}

impl Request {
    /// An empty key means the bucket.
    pub fn new(method: &'static str, key: &str) -> Self {
        // A URL would take these for steps, and so name another key.
        let flaw = key.split('/').any(|name| matches!(name, "." | "..")).then_some("its key has . or .. in it");
        Self { method, key: encode_key(key), flaw, ..Self::default() }
    }

    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.query.push(format!("{name}={}", utf8_percent_encode(value, IN_QUERY)));
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        match HeaderValue::from_str(value) {
            Ok(value) => _ = self.headers.insert(name, value),
            Err(_) => self.flaw = Some("a header of the request is not valid"),
        }
        self
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }
}

pub fn encode_key(key: &str) -> String {
    utf8_percent_encode(key, IN_PATH).to_string()
}

pub struct Response {
    status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

pub struct Client {
    pub settings: BucketSettings,
    http: HttpClient,
    credentials: Option<AwsCredentialProvider>,
    /// Amazon says where a bucket is when it is asked in the wrong region.
    region: Mutex<String>,
    connections: Semaphore,
    pub unanswered_deletions: AtomicU64,
}

impl Client {
    pub fn new(settings: BucketSettings) -> object_store::Result<Self> {
        let options = ClientOptions::new().with_allow_http(true).with_user_agent(HeaderValue::from_static("skep"));
        let options = match settings.timeout {
            Duration::ZERO => options.with_timeout_disabled(),
            timeout => options.with_timeout(timeout),
        };
        let credentials: Option<AwsCredentialProvider> = match settings.credentials.clone() {
            Credentials::Anonymous => None,
            Credentials::Keys { id, secret, token } => {
                Some(Arc::new(StaticCredentialProvider::new(AwsCredential { key_id: id, secret_key: secret, token })))
            }
            Credentials::Role(variables) => {
                let mut builder = AmazonS3Builder::new().with_bucket_name(&settings.name).with_region(&settings.region);
                for (name, value) in variables {
                    builder = builder.with_config(name.to_ascii_lowercase().parse()?, value);
                }
                Some(builder.build()?.credentials().clone())
            }
        };
        let (http, region) = (ReqwestConnector::default().connect(&options)?, Mutex::new(settings.region.clone()));
        let (connections, unanswered_deletions) = (Semaphore::new(MAX_CONNECTIONS), AtomicU64::default());
        Ok(Self { settings, http, credentials, region, connections, unanswered_deletions })
    }

    /// A request that makes an object.
    pub fn creating(&self, method: &'static str, key: &str) -> Request {
        let headers = self.settings.encryption.iter();
        headers.fold(Request::new(method, key), |request, (name, value)| request.header(name, value))
    }

    pub fn start(self: &Arc<Self>, request: Request) -> Pending<Response> {
        Pending::start(self.clone().call(request))
    }

    pub fn send(self: &Arc<Self>, request: Request) -> io::Result<Response> {
        self.start(request).wait()
    }

    /// Every request that is made here can be repeated.
    pub async fn call(self: Arc<Self>, request: Request) -> io::Result<Response> {
        if let Some(flaw) = request.flaw {
            return Err(io::Error::other(flaw));
        }
        let mut attempt = 0;
        loop {
            let region = self.region.lock().clone();
            let (error, retries) = match self.call_once(&request, &region).await {
                Err(error) if error.kind() == ErrorKind::TimedOut => (error, RETRIES_AFTER_TIMEOUT),
                Err(error) => (error, RETRIES_WITHOUT_ANSWER),
                Ok(response) => {
                    // A copy, or the end of an upload, can fail after its status has been sent.
                    let has_document = response.status >= 300 || matches!(request.method, "PUT" | "POST");
                    let complaint = has_document.then(|| xml::complaint(&response.body)).flatten();
                    if response.status < 300 && complaint.is_none() {
                        return Ok(response);
                    }
                    let is_passing = self.learns_region(&response, &region)
                        || matches!(response.status, 200 | 408 | 429 | 500 | 502..=504)
                        || complaint.as_ref().is_some_and(|(code, _)| code == "RequestTimeout");
                    (self.refusal(response.status, complaint), if is_passing { u32::MAX } else { 0 })
                }
            };
            if attempt >= retries.min(self.settings.retries) {
                return Err(error);
            }
            if request.method == "DELETE" && error.kind() != ErrorKind::ResourceBusy {
                self.unanswered_deletions.fetch_add(1, Ordering::SeqCst);
            }
            tokio::time::sleep(FIRST_PAUSE * (1 << attempt.min(6))).await;
            attempt += 1;
        }
    }

    async fn call_once(&self, request: &Request, region: &str) -> io::Result<Response> {
        let _connection = self.connections.acquire().await.map_err(io::Error::other)?;
        let bucket = self.settings.url(region);
        let query = if request.query.is_empty() { String::new() } else { format!("?{}", request.query.join("&")) };
        let mut message = HttpRequest::new(request.body.clone().into());
        *message.method_mut() = request.method.parse().map_err(io::Error::other)?;
        *message.uri_mut() = format!("{bucket}/{}{query}", request.key).parse().map_err(io::Error::other)?;
        *message.headers_mut() = request.headers.clone();
        if matches!(request.method, "PUT" | "POST") {
            message.headers_mut().insert("content-length", request.body.len().into());
        }
        if let Some(provider) = &self.credentials {
            let keys = provider.get_credential().await;
            let keys = keys.map_err(|cause| io::Error::other(format!("no keys for the role: {}", root_of(&cause))))?;
            let authorizer = AwsAuthorizer::new(&keys, "s3", region).with_request_payer(self.settings.requester_pays);
            authorizer.authorize(&mut message, None);
        }
        let silence = |cause: HttpError| {
            let kind = if cause.kind() == HttpErrorKind::Timeout { ErrorKind::TimedOut } else { ErrorKind::Other };
            io::Error::new(kind, format!("no answer from {bucket}: {}", root_of(&cause)))
        };
        let (head, body) = self.http.execute(message).await.map_err(silence)?.into_parts();
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body: body.bytes().await.map_err(silence)? })
    }

    fn learns_region(&self, response: &Response, asked: &str) -> bool {
        let told = response.header("x-amz-bucket-region").filter(|told| *told != asked && is_region(told));
        let Some(told) = told.filter(|_| matches!(response.status, 301 | 307 | 400)) else { return false };
        told.clone_into(&mut self.region.lock());
        true
    }

    /// Takes only the code and the message, since the rest of a complaint repeats the request with its token.
    fn refusal(&self, status: u16, complaint: Option<(String, String)>) -> io::Error {
        let kind = match (status, complaint.as_ref().map(|(code, _)| code.as_str())) {
            (404, None | Some("NoSuchKey")) => ErrorKind::NotFound,
            (401 | 403, _) => ErrorKind::PermissionDenied,
            (412, _) => ErrorKind::StaleNetworkFileHandle,
            (416, _) => ErrorKind::UnexpectedEof,
            (429, _) | (503, Some("SlowDown")) => ErrorKind::ResourceBusy,
            (501, _) => ErrorKind::Unsupported,
            _ => ErrorKind::Other,
        };
        let mut text = match (complaint, kind) {
            (Some((code, message)), _) => format!("{message} ({code})"),
            (None, ErrorKind::NotFound) => "No such file or directory".into(),
            (None, ErrorKind::PermissionDenied) => "Access denied: the keys are wrong, or lack the right".into(),
            (None, _) => format!("the server answered with status {status}"),
        };
        if let Credentials::Keys { id, secret, token } = &self.settings.credentials {
            [id, secret].into_iter().chain(token).for_each(|secret| text = text.replace(secret, "***"));
        }
        io::Error::new(kind, text)
    }
}

fn root_of(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
