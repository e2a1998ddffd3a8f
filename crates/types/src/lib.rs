//! Hive's types: their Arrow layout, conversion rules, casts, parsing and printing.
//!
//! This crate knows values, and nothing of queries or files. Behaviour is that of Hive 4 at run time; where Hive
//! folds a constant by other rules than it applies to a column, the column's rules hold.

pub mod calendar;
mod cast;
mod compact;
pub mod decimal;
pub mod hash;
mod hive_type;
pub mod parse;
pub mod print;
mod release;
mod rules;
mod spelling;
pub mod text;
pub mod views;
mod zone;

pub use cast::{cast, convert_members, map_array};
pub use compact::{compact, compact_array};
pub use hive_type::{Column, HiveType};
pub use release::Release;
pub use rules::{can_cast, common_type, comparison_type, implicitly_converts, union_type};
pub use spelling::MAX_TYPE_DEPTH;
pub use zone::Zone;
