//! Databases, tables, partitions and functions. Times are seconds since the Unix epoch.

use std::collections::BTreeMap;

use super::{ColumnStatistics, Wrapped};
use crate::{enums, records};

pub type Parameters = BTreeMap<String, String>;

/// Hints that travel with a change, such as `DO_NOT_UPDATE_STATS`, `CASCADE` and `ifPurge`.
pub type EnvironmentContext = Wrapped<Parameters>;

enums! {
    PrincipalType { USER = 1, ROLE = 2, GROUP = 3 }
    DatabaseType { NATIVE = 1, REMOTE = 2 }
    FunctionType { JAVA = 1 }
    ResourceType { JAR = 1, FILE = 2, ARCHIVE = 3 }
}

records! {
    Catalog { 1 name: String, 2 description: Option<String>, 3 location: String }

    /// `CreateDatabaseRequest` has the same fields.
    Database {
        1 name: String, 2 description: Option<String>, 3 location: Option<String>, 4 parameters: Parameters,
        6 owner: Option<String>, 7 owner_type: Option<PrincipalType>, 8 catalog: Option<String>,
        9 create_time: Option<i32>, 10 managed_location: Option<String>, 11 kind: Option<DatabaseType>,
    }

    FieldSchema { 1 name: String, 2 ty: String, 3 comment: Option<String> }
    SerDeInfo { 1 name: Option<String>, 2 library: Option<String>, 3 parameters: Parameters }
    /// `order` is 1 for ascending, and 0 for descending.
    Order { 1 column: String, 2 order: i32 }
    SkewedInfo { 1 columns: Vec<String>, 2 values: Vec<Vec<String>>, 3 locations: BTreeMap<Vec<String>, String> }
    StorageDescriptor {
        1 columns: Vec<FieldSchema>, 2 location: Option<String>, 3 input_format: Option<String>,
        4 output_format: Option<String>, 5 compressed: bool, 6 num_buckets: i32, 7 serde: SerDeInfo,
        8 bucket_columns: Vec<String>, 9 sort_columns: Vec<Order>, 10 parameters: Parameters,
        11 skew: Option<SkewedInfo>, 12 stored_as_subdirectories: Option<bool>,
    }

    Table {
        1 name: String, 2 database: String, 3 owner: Option<String>, 4 create_time: i32, 5 last_access_time: i32,
        6 retention: i32, 7 storage: Option<StorageDescriptor>, 8 partition_keys: Vec<FieldSchema>,
        9 parameters: Parameters, 10 view_original_text: Option<String>, 11 view_expanded_text: Option<String>,
        12 kind: Option<String>, 14 temporary: Option<bool>, 15 rewrite_enabled: Option<bool>,
        17 catalog: Option<String>, 18 owner_type: Option<PrincipalType>, 19 write_id: Option<i64>,
        21 statistics: Option<ColumnStatistics>,
        /// 1 is none, 2 read-only, 4 write-only and 8 both.
        22 access_type: Option<i8>,
        25 id: Option<i64>, 28 transaction: Option<i64>,
    }
    TableMeta {
        1 database: String, 2 name: String, 3 kind: String, 4 comment: Option<String>, 5 catalog: Option<String>,
        6 owner: Option<String>, 7 owner_type: Option<PrincipalType>,
    }

    Partition {
        1 values: Vec<String>, 2 database: String, 3 table: String, 4 create_time: i32, 5 last_access_time: i32,
        6 storage: Option<StorageDescriptor>, 7 parameters: Parameters, 9 catalog: Option<String>,
        10 write_id: Option<i64>, 12 statistics: Option<ColumnStatistics>,
    }
    /// Partitions, either with one storage descriptor between them or each with its own.
    PartitionSpec {
        1 database: String, 2 table: String, 3 root: Option<String>, 4 shared: Option<PartitionsWithSharedStorage>,
        5 list: Option<Wrapped<Vec<Partition>>>, 6 catalog: Option<String>,
    }
    PartitionsWithSharedStorage { 1 partitions: Vec<PartitionWithoutStorage>, 2 storage: StorageDescriptor }
    PartitionWithoutStorage {
        1 values: Vec<String>, 2 create_time: i32, 3 last_access_time: i32, 4 relative_path: Option<String>,
        5 parameters: Parameters,
    }

    ResourceUri { 1 kind: ResourceType, 2 uri: String }
    Function {
        1 name: String, 2 database: String, 3 class: String, 4 owner: Option<String>,
        5 owner_type: Option<PrincipalType>, 6 create_time: i32, 7 kind: Option<FunctionType>,
        8 resources: Vec<ResourceUri>, 9 catalog: Option<String>,
    }
}
