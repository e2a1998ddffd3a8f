//! The catalog's objects as plain data, field for field after Hive's Thrift structures.
//!
//! Names of databases, tables and columns are lower case. Locations are Hive's strings, such as `file:/a/b`. Times
//! are seconds since the Unix epoch. Commit records hold these objects, so a field added later needs a serde default.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use skep_types::{Column, HiveType};

use crate::Constraint;

pub type Parameters = BTreeMap<String, String>;

pub const DEFAULT_DATABASE: &str = "default";

/// The parameters of tables and partitions that mean something to Hive itself.
pub mod parameter {
    pub const COMMENT: &str = "comment";
    pub const EXTERNAL: &str = "EXTERNAL";
    pub const EXTERNAL_PURGE: &str = "external.table.purge";
    pub const AUTO_PURGE: &str = "auto.purge";
    pub const SKIP_TRASH: &str = "skip.trash";
    /// Marks a table that Hive 4 made external although it was not declared so.
    pub const TRANSLATED_TO_EXTERNAL: &str = "TRANSLATED_TO_EXTERNAL";
    pub const AVRO_SCHEMA_URL: &str = "avro.schema.url";
    pub const STORAGE_HANDLER: &str = "storage_handler";
    /// The value of [`STORAGE_HANDLER`] that leaves a table's rows in its files.
    pub const HANDLER_OF_FILES: &str = "org.apache.hadoop.hive.ql.metadata.DefaultStorageHandler";
    pub const IMMUTABLE: &str = "immutable";
    pub const LAST_DDL_TIME: &str = "transient_lastDdlTime";
    pub const NUM_FILES: &str = "numFiles";
    pub const TOTAL_SIZE: &str = "totalSize";
    pub const NUM_ROWS: &str = "numRows";
    pub const RAW_DATA_SIZE: &str = "rawDataSize";
    /// JSON that says which statistics are current: `{"BASIC_STATS":"true","COLUMN_STATS":{"id":"true"}}`.
    pub const STATS_ACCURATE: &str = "COLUMN_STATS_ACCURATE";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Database {
    pub name: String,
    pub description: Option<String>,
    pub location: String,
    pub managed_location: Option<String>,
    pub parameters: Parameters,
    pub owner: Option<String>,
    pub owner_type: PrincipalType,
    pub create_time: i64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PrincipalType {
    #[default]
    User,
    Role,
    Group,
}

impl PrincipalType {
    pub const ALL: [Self; 3] = [Self::User, Self::Role, Self::Group];

    /// Hive's spelling.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "USER",
            Self::Role => "ROLE",
            Self::Group => "GROUP",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableName {
    pub database: String,
    pub name: String,
}

impl TableName {
    /// Lower-cases both parts, as the metastore does.
    pub fn new(database: impl AsRef<str>, name: impl AsRef<str>) -> Self {
        Self { database: database.as_ref().to_lowercase(), name: name.as_ref().to_lowercase() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.name)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TableKind {
    #[default]
    Managed,
    External,
    View,
    MaterializedView,
    /// Holds an index of another table.
    Index,
}

impl TableKind {
    pub const ALL: [Self; 5] = [Self::Managed, Self::External, Self::View, Self::MaterializedView, Self::Index];

    /// Hive's spelling.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Managed => "MANAGED_TABLE",
            Self::External => "EXTERNAL_TABLE",
            Self::View => "VIRTUAL_VIEW",
            Self::MaterializedView => "MATERIALIZED_VIEW",
            Self::Index => "INDEX_TABLE",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: TableName,
    /// Given by the store and never used again, so it tells a table from a later one of the same name. It is 0 until
    /// the table is stored, and survives a rename.
    pub id: i64,
    pub kind: TableKind,
    pub storage: StorageDescriptor,
    pub partition_keys: Vec<FieldSchema>,
    pub parameters: Parameters,
    pub view_original_text: Option<String>,
    pub view_expanded_text: Option<String>,
    pub rewrite_enabled: bool,
    pub owner: Option<String>,
    pub owner_type: PrincipalType,
    pub create_time: i64,
    pub last_access_time: i64,
    pub retention: i32,
    /// The store gives them in the order of their names.
    #[serde(default)]
    pub constraints: Vec<Constraint>,
    /// Whether only one session sees the table. It is not stored: it says which store the table came from.
    #[serde(default)]
    pub temporary: bool,
}

impl Table {
    pub fn is_view(&self) -> bool {
        self.kind == TableKind::View
    }

    pub fn is_partitioned(&self) -> bool {
        !self.partition_keys.is_empty()
    }

    /// Whether a file gives the table its columns, so that they may change without the catalog's knowledge.
    pub fn has_schema_file(&self) -> bool {
        let url = self.parameters.get(parameter::AVRO_SCHEMA_URL);
        url.or(self.storage.serde.parameters.get(parameter::AVRO_SCHEMA_URL)).is_some_and(|url| url != "none")
    }

    /// The class of `STORED BY`, if the rows are in some store and not in files. Hive calls such a table non-native.
    pub fn storage_handler(&self) -> Option<&str> {
        let class = self.parameters.get(parameter::STORAGE_HANDLER).filter(|c| *c != parameter::HANDLER_OF_FILES);
        class.filter(|_| matches!(self.kind, TableKind::Managed | TableKind::External)).map(String::as_str)
    }

    /// As in Hive, the parameter `EXTERNAL` decides, and `kind` only follows it.
    pub fn is_external(&self) -> bool {
        self.flag(parameter::EXTERNAL)
    }

    /// Whether its maker asked for an external table, and Hive 4 did not just make it one.
    pub fn is_declared_external(&self) -> bool {
        self.is_external() && !self.flag(parameter::TRANSLATED_TO_EXTERNAL)
    }

    /// Whether dropping the table or one of its partitions deletes the files.
    pub fn owns_data(&self) -> bool {
        !self.is_view() && (!self.is_external() || self.flag(parameter::EXTERNAL_PURGE))
    }

    /// Whether the parameter is `true`, in any case.
    pub fn flag(&self, key: &str) -> bool {
        self.parameters.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The data columns, then the partition keys.
    pub fn all_columns(&self) -> impl Iterator<Item = &FieldSchema> {
        self.storage.columns.iter().chain(&self.partition_keys)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldSchema {
    pub name: String,
    pub ty: HiveType,
    pub comment: Option<String>,
}

impl FieldSchema {
    pub fn new(name: impl Into<String>, ty: HiveType) -> Self {
        Self { name: name.into(), ty, comment: None }
    }

    pub fn to_column(&self) -> Column {
        Column { name: self.name.clone(), ty: self.ty.clone() }
    }
}

/// Where the files of a table or partition are, and how to read them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StorageDescriptor {
    pub columns: Vec<FieldSchema>,
    /// `None` for a view.
    pub location: Option<String>,
    /// Java class names, like `serde.library`. Empty where Hive has null.
    pub input_format: String,
    pub output_format: String,
    pub serde: SerDeInfo,
    pub compressed: bool,
    /// -1 when the data is not bucketed.
    pub num_buckets: i32,
    pub bucket_columns: Vec<String>,
    pub sort_columns: Vec<SortColumn>,
    pub skew: Option<SkewedInfo>,
    pub stored_as_subdirectories: bool,
    pub parameters: Parameters,
}

impl StorageDescriptor {
    pub fn is_orc_or_parquet(&self) -> bool {
        [".OrcInputFormat", ".MapredParquetInputFormat"].iter().any(|class| self.input_format.ends_with(class))
    }

    /// Whether the two are equal but for their locations.
    pub fn same_layout(&self, other: &Self) -> bool {
        let Self {
            columns,
            location: _,
            input_format,
            output_format,
            serde,
            compressed,
            num_buckets,
            bucket_columns,
            sort_columns,
            skew,
            stored_as_subdirectories,
            parameters,
        } = self;
        (columns, input_format, output_format) == (&other.columns, &other.input_format, &other.output_format)
            && (serde, compressed, parameters) == (&other.serde, &other.compressed, &other.parameters)
            && (num_buckets, bucket_columns) == (&other.num_buckets, &other.bucket_columns)
            && (sort_columns, skew) == (&other.sort_columns, &other.skew)
            && *stored_as_subdirectories == other.stored_as_subdirectories
    }
}

impl Default for StorageDescriptor {
    fn default() -> Self {
        Self {
            columns: Vec::new(),
            location: None,
            input_format: String::new(),
            output_format: String::new(),
            serde: SerDeInfo::default(),
            compressed: false,
            num_buckets: -1,
            bucket_columns: Vec::new(),
            sort_columns: Vec::new(),
            skew: None,
            stored_as_subdirectories: false,
            parameters: Parameters::new(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SerDeInfo {
    pub name: Option<String>,
    pub library: String,
    pub parameters: Parameters,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SortColumn {
    pub column: String,
    pub ascending: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SkewedInfo {
    pub columns: Vec<String>,
    /// Each entry has one value for each of `columns`.
    pub values: Vec<Vec<String>>,
    /// The directory of each skewed value, when stored as directories.
    pub locations: Vec<(Vec<String>, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Partition {
    /// One for each partition key, unescaped.
    pub values: Vec<String>,
    pub storage: StorageDescriptor,
    pub parameters: Parameters,
    pub create_time: i64,
    pub last_access_time: i64,
}

/// A name that `CREATE FUNCTION` has given to a Java class.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    pub database: String,
    pub name: String,
    pub class: String,
    /// What `USING` named.
    #[serde(default)]
    pub resources: Vec<Resource>,
}

/// A file that a function needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resource {
    pub kind: ResourceKind,
    pub uri: String,
}

/// Numbered as in Hive's Thrift interface.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ResourceKind {
    Jar = 1,
    File = 2,
    Archive = 3,
}

/// What is known about one column of a table or partition. Which fields are set depends on the column's type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnStatistics {
    pub column: String,
    pub ty: HiveType,
    pub nulls: i64,
    pub distinct: Option<i64>,
    /// The least and greatest values as Hive prints them, which loses nothing for any type.
    pub low: Option<String>,
    pub high: Option<String>,
    pub average_length: Option<f64>,
    pub max_length: Option<i64>,
    pub trues: Option<i64>,
    pub falses: Option<i64>,
    /// The distinct-count sketch, in Hive's format.
    pub bit_vector: Option<Vec<u8>>,
    pub histogram: Option<Vec<u8>>,
    pub last_analyzed: i64,
}

impl ColumnStatistics {
    /// Statistics outlive a change to a partition's columns.
    pub fn describes(&self, column: &FieldSchema) -> bool {
        self.column == column.name && self.ty == column.ty
    }
}

/// One write to the catalog. A list of them is applied in order, all or none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    CreateDatabase(Database),
    /// Replaces the database of the same name.
    AlterDatabase(Database),
    /// The database must have no tables or functions left.
    DropDatabase(String),
    CreateFunction(Function),
    DropFunction(Function),
    /// Commits a transaction, or forgets one that has left no files.
    EndTransaction(i64),
    RecordEvent {
        table: TableName,
        event: crate::TableEvent,
    },
    CreateTable(Table),
    /// Replaces the table called `name`. `table.name` may differ, which renames it.
    AlterTable {
        name: TableName,
        table: Table,
    },
    /// Drops its partitions and statistics too.
    DropTable(TableName),
    AddPartition {
        table: TableName,
        partition: Partition,
    },
    /// Replaces the partition that has `values`. `partition.values` may differ, which renames it.
    AlterPartition {
        table: TableName,
        values: Vec<String>,
        partition: Partition,
    },
    DropPartition {
        table: TableName,
        values: Vec<String>,
    },
    /// Only for the notification log: rows have been written to the table, or to partitions that it now has.
    Inserted {
        table: TableName,
        insertions: Vec<crate::Insertion>,
    },
    /// Likewise: the changes to the table and its partitions so far are those of `TRUNCATE`.
    Truncated(TableName),
    /// Says what a materialized view or an index is now made from.
    SetDerivation {
        table: TableName,
        derivation: crate::Derivation,
    },
    /// Replaces the statistics of the columns given. `values` is empty for the table itself.
    SetColumnStatistics {
        table: TableName,
        values: Vec<String>,
        statistics: Vec<ColumnStatistics>,
    },
}

impl Change {
    /// The table that the change is to, under its name before the change.
    pub fn table(&self) -> Option<&TableName> {
        match self {
            Self::CreateDatabase(_) | Self::AlterDatabase(_) | Self::DropDatabase(_) => None,
            Self::CreateFunction(_) | Self::DropFunction(_) => None,
            Self::EndTransaction(_) => None,
            Self::CreateTable(table) => Some(&table.name),
            Self::AlterTable { name: table, .. }
            | Self::DropTable(table)
            | Self::RecordEvent { table, .. }
            | Self::AddPartition { table, .. }
            | Self::AlterPartition { table, .. }
            | Self::DropPartition { table, .. }
            | Self::Inserted { table, .. }
            | Self::Truncated(table)
            | Self::SetDerivation { table, .. }
            | Self::SetColumnStatistics { table, .. } => Some(table),
        }
    }
}
