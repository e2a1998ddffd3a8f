//! Hive's catalog objects, and the store that keeps them: a SQL database, or a running Hive metastore.
//!
//! The store knows nothing of files. Statements change the catalog through `skep-warehouse`, which keeps it in step
//! with the directories.

mod access;
mod acid;
mod clients;
mod constraint;
mod derivation;
mod export;
mod key_filter;
mod model;
mod notification;
mod partition_name;
mod remote;
mod store;
#[cfg(test)]
mod tests;
pub mod wire;

pub use access::{ADMIN_ROLE, Grant, Membership, PUBLIC_ROLE, Principal, Privilege, Securable};
pub use acid::*;
pub use clients::{ClientTransaction, ClientWrite, LockRequest, Requester};
pub use constraint::{Constraint, ConstraintKind, ParentKey};
pub use derivation::{Derivation, index_parameter};
pub use export::ExportMetadata;
pub use key_filter::KeyFilter;
pub use model::*;
pub use notification::{Insertion, LogExtent, Notification, Subject};
pub use partition_name::{DEFAULT_PARTITION, escape_path_name, partition_name, partition_values, unescape_path_name};
pub use remote::{CatalogCopy, Copied, Remote, Script, Setback};
pub use store::{
    CatalogTransaction, Claim, Claimant, ListedPartition, Metastore, PartitionList, PendingCommit, Placement,
    Placements, TableSummary,
};
