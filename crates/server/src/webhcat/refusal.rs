//! An error as WebHCat reports it: a status, and JSON with `error` and perhaps Hive's `errorCode`.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use skep_error::{Code, Error, Kind};

use crate::net::status_of;
use crate::service::Failure;

const ABSENT: [Code; 4] = [Code::DatabaseNotFound, Code::TableNotFound, Code::PartitionNotFound, Code::NotPartitioned];
const PRESENT: [Code; 3] = [Code::TableExists, Code::PartitionExists, Code::DuplicateColumn];
const DATABASE_EXISTS: i32 = 10242;

pub(super) struct Refusal {
    status: StatusCode,
    body: Value,
}

impl Refusal {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, body: json!({"error": error.into()}) }
    }

    pub fn bad_parameter(error: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.body[key] = value.into();
        self
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let error = failure.cause.as_ref().map_or(&*failure.message, Error::message);
        // These two have no code of their own on the command line.
        let code = match failure.code {
            _ if error.starts_with("Database ") && error.ends_with(" already exists") => DATABASE_EXISTS,
            _ if error.starts_with("Partition already exists") => Code::PartitionExists.number() as i32,
            code => code,
        };
        let is_among = |codes: &[Code]| codes.iter().any(|known| known.number() as i32 == code);
        let status = if failure.cause.as_ref().is_some_and(|cause| cause.kind() == Kind::Denied) {
            StatusCode::FORBIDDEN
        } else if is_among(&ABSENT) {
            StatusCode::NOT_FOUND
        } else if is_among(&PRESENT) || code == DATABASE_EXISTS {
            StatusCode::CONFLICT
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        };
        Self::new(status, error).with("errorCode", code).with("sqlState", failure.sql_state)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(status_of(&error), error.message())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(self.body)).into_response()
    }
}
