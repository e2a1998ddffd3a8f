//! Thrift's binary protocol, its transports, and the messages of Hive's services.
//!
//! No length that a peer sends is trusted. A message is measured as it arrives, against a limit on its size and its
//! depth, and is decoded only once it is whole. Only [`cli`], [`hbase`] and [`metastore`] know of particular services.

pub mod cli;
mod client;
mod define;
mod fields;
pub mod hbase;
mod measure;
mod message;
pub mod metastore;
pub mod sasl;
mod transport;
mod value;

use std::io;

pub use client::{Argument, Client, Reply};
pub use fields::Fields;
pub use message::{ExceptionKind, Message};
pub use transport::{Protection, Transport};
pub use value::{EncodedList, Field, Reader, Type, Value};

fn malformed(complaint: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, complaint.into())
}

fn check_size(size: u64, limit: usize) -> io::Result<()> {
    if size > limit as u64 {
        return Err(malformed(format!("A message of at least {size} bytes is over the limit of {limit}")));
    }
    Ok(())
}
