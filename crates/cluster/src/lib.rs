//! Runs stages of work on other machines, with Apache DataFusion Ballista.
//!
//! A [`Client`] sends a [`Job`] to a [`Scheduler`], where Ballista keeps the graph of its stages, hands their tasks to
//! [`Executor`]s, and runs again those whose output is lost. Rows go between stages through Ballista's shuffle files.
//!
//! What a stage does is bytes here, which a [`Worker`] understands. So this crate knows none of skep's operators, and
//! Ballista's planner, which would reorder joins and drop sorts, never sees one.

mod client;
mod executor;
mod messages;
mod network;
mod rpc;
mod scheduler;
mod shuffle;

pub use client::Client;
pub use executor::{Executor, Output, Worker};
pub use messages::{Input, Job, Member, Remarks, Stage, StageProgress, Status};
pub use network::{Network, TlsFiles};
pub use scheduler::Scheduler;
pub use shuffle::Shuffle;

pub type Rows = futures::stream::BoxStream<'static, skep_error::Result<datafusion::arrow::array::RecordBatch>>;
