//! What Hive's expressions mean: operators, casts and built-in functions.
//!
//! Binding a [`Function`] to [`Typed`] arguments checks them, writes the casts that Hive applies, and gives a
//! DataFusion expression. DataFusion's own coercion never runs, so two things hold for every expression built here:
//!
//! - Its Arrow type is exactly `ty.to_arrow()`.
//! - It is a literal if all its arguments are, unless it is volatile or evaluating it fails.
//!
//! An operator of DataFusion's is used wherever it gives Hive's answer, because the optimizer and the scans can see
//! through those. Everything else is a kernel of ours.
//!
//! To add a function, add one declaration to the `FUNCTIONS` of its family. [`Function`] shows how.

mod aggregate;
mod call;
mod cast;
mod classes;
pub mod codec;
mod collection;
mod conditional;
mod context;
mod datetime;
mod digest;
mod engine_error;
mod function;
mod hash;
mod history;
mod java;
mod kernel;
mod mask;
mod math;
mod operator;
mod ordering;
mod reference;
mod reflect;
mod registry;
mod scalar;
mod session;
mod string;
mod surrogate_key;
mod table;
#[cfg(test)]
mod tests;
mod typed;
mod utility;
pub mod window;
mod xpath;

pub use aggregate::Summary;
pub use call::Call;
pub use cast::cast;
pub use collection::{accessed, field};
pub use context::CallContext;
pub use datetime::cast_with_format;
pub use engine_error::{from_engine, to_engine};
pub use function::{Function, Kind};
pub use history::is_newer_than;
pub use java::{JavaFunction, JavaTable};
pub use kernel::Batch;
pub use ordering::ordering_key;
pub use reference::reference_page;
pub use reflect::reflecting_class;
pub use registry::{Registry, register_function};
pub use surrogate_key::SURROGATE_KEY;
pub use typed::{Typed, constant_value};
