//! Messages to and from the JVM.
//!
//! A message is its length and then its items, the first of which is a request's operation or a reply's status. An item
//! is a 32-bit little-endian integer, or a buffer, which is its length and then its bytes. In a reply the bytes start
//! at the next multiple of 16, so that arrays can use them in place. [`columns`](crate::columns) makes arrays of
//! buffers.

use std::collections::BTreeMap;

use arrow::buffer::Buffer;
use skep_error::{Error, Result};

const LENGTH_BYTES: usize = 4;
const ALIGNMENT: usize = 16;

/// In the order of `Connection.Operation`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operation {
    Prepare,
    /// Closes all instances.
    End,
    Inspect,
    /// Initializes an instance only to learn its type.
    Describe,
    Open,
    Close,
    Run,
}

/// What an instance is to run, in the order of `Instance.Step`.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Rows,
    Partials,
    Finish,
    Decode,
    Encode,
}

/// Numbered as in `Failure`. After any but the first come the exception's text, and where it was thrown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Status {
    Done,
    Thrown,
    OutOfMemory,
    NoClass,
    ArgumentCount,
    ArgumentType,
    Arguments,
}

pub(crate) struct Request {
    pub operation: Operation,
    pub bytes: Vec<u8>,
}

impl Request {
    pub fn new(operation: Operation) -> Self {
        Self { operation, bytes: [[0; LENGTH_BYTES], (operation as u32).to_le_bytes()].concat() }
    }

    /// The same items under another operation.
    pub fn repeating(operation: Operation, bytes: &[u8]) -> Self {
        let mut request = Self::new(operation);
        request.bytes.extend(&bytes[request.bytes.len()..]);
        request
    }

    /// One that is too large belongs to a message that is refused.
    pub fn count(&mut self, count: usize) -> &mut Self {
        self.bytes.extend((count as u32).to_le_bytes());
        self
    }

    pub fn flag(&mut self, flag: bool) -> &mut Self {
        self.count(flag.into())
    }

    pub fn buffer(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).bytes.extend(bytes);
        self
    }

    /// A buffer of integers.
    pub fn counts(&mut self, counts: impl ExactSizeIterator<Item = usize>) -> &mut Self {
        self.count(counts.len() * 4).bytes.reserve(counts.len() * 4);
        counts.fold(self, Self::count)
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        self.buffer(text.as_bytes())
    }

    pub fn pairs(&mut self, pairs: &BTreeMap<String, String>) -> &mut Self {
        pairs.iter().fold(self.count(pairs.len()), |request, (key, value)| request.string(key).string(value))
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let length = i32::try_from(self.bytes.len() - LENGTH_BYTES)
            .map_err(|_| Error::execution("The arguments for one call of Java code take over 2 GiB"))?;
        self.bytes[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
        Ok(self.bytes)
    }
}

pub(crate) struct Reply {
    bytes: Buffer,
    position: usize,
}

impl Reply {
    pub fn open(bytes: Buffer) -> Result<(Status, Self)> {
        use Status::*;
        let mut reply = Self { bytes, position: 0 };
        Ok((reply.choice(&[Done, Thrown, OutOfMemory, NoClass, ArgumentCount, ArgumentType, Arguments])?, reply))
    }

    pub fn count(&mut self) -> Result<usize> {
        Ok(self.take(4)?.iter().rev().fold(0, |count, byte| count << 8 | usize::from(*byte)))
    }

    pub fn choice<T: Copy>(&mut self, choices: &[T]) -> Result<T> {
        choices.get(self.count()?).copied().ok_or_else(|| damaged("a number is out of range"))
    }

    pub fn flag(&mut self) -> Result<bool> {
        self.choice(&[false, true])
    }

    pub fn buffer(&mut self) -> Result<Buffer> {
        let length = self.count()?;
        self.position = self.position.next_multiple_of(ALIGNMENT);
        self.take(length)
    }

    pub fn string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.buffer()?).into_owned())
    }

    fn take(&mut self, length: usize) -> Result<Buffer> {
        let start = self.position;
        self.position += length;
        match self.position <= self.bytes.len() {
            true => Ok(self.bytes.slice_with_length(start, length)),
            false => Err(damaged("it ends too soon")),
        }
    }
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::internal(format_args!("Cannot read the JVM's reply: {cause}"))
}
