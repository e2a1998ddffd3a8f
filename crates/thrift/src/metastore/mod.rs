//! ThriftHiveMetastore, as Hive 2.3, 3.1 and 4 speak it. Both a client and a server use these types.
//!
//! Messages that have the same fields share a type, and fields that skep has no use for are left out. Clients differ in
//! what they leave unset, so a missing field reads as its default. An `Option` is not written when it is `None`.

mod call;
pub mod calls;
mod constraints;
mod notifications;
mod objects;
mod requests;
mod statistics;
mod transactions;

pub use call::{Arguments, Call, Empty, Exception, Failure, Fault, Wrapped};
pub use constraints::*;
pub use notifications::*;
pub use objects::*;
pub use requests::*;
pub use statistics::*;
pub use transactions::*;

/// The catalog that every database is in, unless a site has made others.
pub const CATALOG: &str = "hive";
