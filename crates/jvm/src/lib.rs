//! Users' Java functions and SerDes, run in a child JVM.
//!
//! A statement that needs Java gets a [`Java`], which on first use takes a JVM for itself alone: a warm one of the same
//! user's, or a new one. So a crash fails one statement, and cancelling it can kill the JVM. Each thread that calls has
//! a pair of pipes to a thread there, and sends whole batches as Arrow's buffers.
//!
//! The JVM's side is in `worker/`, and is embedded as `worker.jar`. It needs only Java 8 and the user's own jars of
//! Hive.

mod call;
mod channel;
mod class;
mod columns;
mod instance;
mod jvm;
mod launch;
mod pool;
mod process;
mod resources;
mod serde_class;
mod statement;
pub mod transfer;
mod types;
mod wire;

pub use call::{Argument, Call, Caller, Manner};
pub use class::{Class, Role};
pub use instance::PerTask;
pub use launch::Launch;
pub use resources::Resource;
pub use serde_class::{SerDeClass, Shape};
pub use statement::{Environment, Guard, Host, Java};
