//! Hive's settings and variables, and where skep keeps its state.
//!
//! [`Settings`] is a plain value that belongs to one session. A known key is checked when it is set, so reading it
//! cannot fail.

mod file_system;
mod home;
pub mod keys;
mod memory;
mod namespace;
mod period;
mod release;
mod remote;
mod resources;
mod settings;
mod site;
mod substitute;
mod zone;

pub use home::Home;
pub use namespace::Namespace;
pub use period::parse as parse_period;
pub use resources::{ResourceKind, Resources};
pub use settings::Settings;
