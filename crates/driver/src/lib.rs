//! Sessions that run HiveQL: the library behind every interface of skep.
//!
//! Open a [`Session`] and give it one statement at a time. It takes each through the phases in `ARCHITECTURE.md`:
//! `compile` as far as optimized logical plans, `planning` to a DAG of stages, and `run` through those stages.

mod access;
mod acid;
mod bucket_joins;
mod buckets;
mod catalog;
mod cluster;
mod commands;
mod compile;
mod ddl;
mod explain;
mod format;
mod hcatalog;
mod indexes;
mod java;
mod key_filters;
mod materialized;
mod merge;
mod output;
mod parts;
mod planning;
mod pruning;
mod read_only;
mod reads;
mod rehearsal;
mod row_source;
mod run;
mod scan;
mod schema_file;
mod session;
mod shared;
mod stages;
mod statistics;
mod stores;
mod strict;
mod system;
mod tables;
mod trace;
mod used_fields;
mod watch;
mod writes;

pub use access::{Audit, Client, redact};
pub use acid::{Compactor, Receipt, RecordFormat, Stream, StreamOptions};
pub use cluster::{CLUSTER_VERSION, FragmentWorker, cluster_status};
pub use commands::is_command;
pub use explain::{OperatorPicture, Phase, StagePicture, VertexPicture};
pub(crate) use format::format_spec;
pub use hcatalog::hcatalog_settings;
pub use output::Output;
pub use rehearsal::{Rehearsal, Trial, Untried, Verdict};
pub use session::Session;
use skep_error::{Error, Result};
pub use skep_exec::{Control, Progress, StageProgress, cache_counters, forget_changed_files, start_cache};
pub use skep_formats::CacheCounters;
pub use skep_functions::{Batch, Call, Function, Summary, Typed, register_function};
pub use trace::Trace;
pub use watch::{Watcher, Work};

/// The stack that a thread needs to run the most deeply nested statement that the parser accepts. Only the part that
/// a statement touches takes memory.
pub const STACK_SIZE: usize = 256 << 20;

/// A runtime whose threads have [`STACK_SIZE`]. The thread that blocks on it needs as much.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_SIZE).enable_all().build();
    runtime.map_err(|cause| Error::io("start", "threads", cause))
}
