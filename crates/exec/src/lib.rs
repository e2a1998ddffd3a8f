//! Physical planning, and the operators that read and write Hive's files.
//!
//! An [`Engine`] turns an optimized logical plan into DataFusion's operators, and runs them. It knows nothing of
//! HiveQL, sessions or the catalog: a [`ScanSpec`] lists the files to read, and a [`WriteSpec`] says where to stage
//! new ones.
//!
//! Every plan can run on a cluster. So every scan is a `DataSourceExec` over a `FileScanConfig`, no operator derives
//! anything from its partition's number, and everything survives the [`codec`].

mod acid;
mod archive;
mod cache;
pub mod codec;
mod concat;
mod control;
mod digest;
mod engine;
mod files;
mod fragment;
mod generate;
mod index;
mod java;
mod local;
mod plan;
mod scan;
mod script;
mod window;
mod write;

pub use acid::{Events, Versions};
pub use cache::{cache_counters, forget_changed_files, start_cache};
pub use concat::ConcatExec;
pub use control::{Control, Progress, StageProgress};
pub use digest::{Digest, digest, format_digest};
pub use engine::{Engine, RowStream};
pub use files::open_file;
use files::storage_of;
pub use fragment::{Fragment, Fragments, Inputs};
pub use generate::GenerateExec;
pub use index::{Index, IndexRebuild, NewSegment};
pub use java::{IsCancelled, JavaHost};
pub use local::BucketsExec;
pub use scan::{HiveScan, HiveSource, ScanPart, ScanSpec, StoreScan};
pub use script::TransformExec;
pub use skep_operators::{CONTENDS, SharedExec};
pub use window::WindowExec;
pub use write::{WriteExec, WriteSpec, WrittenFile};

/// A tree of physical operators.
pub type Plan = std::sync::Arc<dyn datafusion::physical_plan::ExecutionPlan>;

type Expression = std::sync::Arc<dyn datafusion::physical_plan::PhysicalExpr>;
