//! The catalog's objects as the metastore's Thrift messages, and back.
//!
//! Parameters pass untouched both ways. Names are lower-cased on the way in, as Hive's metastore does.

mod constraints;
mod listing;
mod objects;
mod statistics;
#[cfg(test)]
mod tests;
mod transactions;

pub use constraints::{read_constraints, write_constraints};
pub use listing::write_partition_list;
pub use objects::{
    read_columns, read_database, read_function, read_partition, read_storage, read_table, write_columns,
    write_database, write_function, write_partition, write_principal_type, write_storage, write_table,
};
pub use statistics::{read_statistics, write_statistics};
pub use transactions::{join_aborted, read_write_ids, split_aborted, write_write_ids};

pub(crate) fn catalog() -> Option<String> {
    Some(skep_thrift::metastore::CATALOG.into())
}
