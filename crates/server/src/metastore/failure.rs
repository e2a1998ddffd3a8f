//! Our errors as the metastore's exceptions, by whose types clients decide what to do next.

use std::io;

use skep_error::{Code, Error, Kind};
use skep_thrift::metastore::{Exception, Fault};
use skep_thrift::{ExceptionKind, Message};

pub(super) type Result<T> = std::result::Result<T, Failure>;

pub(super) enum Failure {
    Thrown(Fault, Error),
    /// Makes a client fall back to an older call, if it has one.
    UnknownMethod,
    Malformed(io::Error),
}

impl Failure {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self::Thrown(fault, Error::semantic(message))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Fault::InvalidObject, message)
    }

    pub fn error(&self) -> Option<&Error> {
        if let Self::Thrown(_, error) = self { Some(error) } else { None }
    }

    pub fn reply(self, call: &Message, throws: &[Fault]) -> Vec<u8> {
        match self {
            Self::Thrown(fault, error) => {
                let hint = error.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
                Exception::new(fault, format!("{error}{hint}")).reply(call, throws)
            }
            Self::UnknownMethod => {
                call.exception(ExceptionKind::UNKNOWN_METHOD, format_args!("Invalid method name: '{}'", call.method))
            }
            Self::Malformed(complaint) => call.exception(ExceptionKind::PROTOCOL_ERROR, complaint),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let fault = match (error.code(), error.kind()) {
            (Some(Code::TableNotFound | Code::DatabaseNotFound | Code::PartitionNotFound), _) => Fault::NoSuchObject,
            (Some(Code::TableExists | Code::PartitionExists), _) => Fault::AlreadyExists,
            // The catalog has no code for these, and clients that race to create an object must be told which it was.
            (None, Kind::Execution) if is_repeat(error.message()) => Fault::AlreadyExists,
            (_, Kind::Semantic) => Fault::InvalidObject,
            _ => Fault::Meta,
        };
        Self::Thrown(fault, error)
    }
}

impl From<io::Error> for Failure {
    fn from(complaint: io::Error) -> Self {
        Self::Malformed(complaint)
    }
}

fn is_repeat(message: &str) -> bool {
    ["Database ", "Function ", "Partition "].iter().any(|kind| message.starts_with(kind))
        && message.contains(" already exists")
}
