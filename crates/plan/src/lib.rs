//! The logical operators that Hive has and DataFusion lacks.
//!
//! The compiler builds them and the engine turns them into physical operators, and neither knows the other.

mod facts;
mod generate;
mod reduce;
mod shared;
mod transform;
mod virtual_column;

pub use facts::{Buckets, ColumnFacts, ScanFacts, common_buckets};
pub use generate::Generate;
pub use reduce::Reduce;
pub use shared::Shared;
pub use transform::{Script, Transform};
pub use virtual_column::VirtualColumn;
