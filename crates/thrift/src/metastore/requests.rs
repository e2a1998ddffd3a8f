//! The requests of the calls on databases, tables and partitions. A negative or absent `limit` is none.

use super::{
    ColumnConstraint, Database, EnvironmentContext, ExpressionConstraint, FieldSchema, ForeignKey, Partition,
    PartitionSpec, PrimaryKey, Table, UniqueConstraint, Wrapped,
};
use crate::{EncodedList, enums, records};

enums! {
    ClientCapability { INSERT_ONLY_TABLES = 2 }
    FilterMode { BY_NAMES = 0, BY_VALUES = 1, BY_EXPR = 2 }
}

pub type ClientCapabilities = Wrapped<Vec<ClientCapability>>;

records! {
    GetDatabaseRequest { 1 name: String, 2 catalog: Option<String>, 3 processor_capabilities: Option<Vec<String>> }
    AlterDatabaseRequest { 1 name: String, 2 database: Database }
    DropDatabaseRequest {
        1 name: String, 2 catalog: Option<String>, 3 if_exists: bool, 4 delete_data: bool, 5 cascade: bool,
    }

    GetTableRequest {
        1 database: String, 2 table: String, 3 capabilities: Option<ClientCapabilities>, 4 catalog: Option<String>,
        6 valid_write_ids: Option<String>, 7 with_statistics: Option<bool>,
        8 processor_capabilities: Option<Vec<String>>, 9 processor: Option<String>, 10 engine: Option<String>,
    }
    GetTablesRequest {
        1 database: String, 2 tables: Option<Vec<String>>, 3 capabilities: Option<ClientCapabilities>,
        4 catalog: Option<String>, 5 processor_capabilities: Option<Vec<String>>, 6 processor: Option<String>,
        8 pattern: Option<String>,
    }
    /// Of `get_fields_req` and `get_schema_req`.
    FieldsRequest { 1 catalog: Option<String>, 2 database: String, 3 table: String }
    CreateTableRequest {
        1 table: Table, 2 context: Option<EnvironmentContext>, 3 primary_keys: Vec<PrimaryKey>,
        4 foreign_keys: Vec<ForeignKey>, 5 unique: Vec<UniqueConstraint>, 6 not_null: Vec<ColumnConstraint>,
        7 defaults: Vec<ExpressionConstraint>, 8 checks: Vec<ExpressionConstraint>,
        9 processor_capabilities: Option<Vec<String>>, 10 processor: Option<String>,
    }
    AlterTableRequest {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 new: Table,
        5 context: Option<EnvironmentContext>, 6 write_id: Option<i64>, 7 valid_write_ids: Option<String>,
        8 processor_capabilities: Option<Vec<String>>, 9 processor: Option<String>,
        /// The change is made only if this parameter still has `expected_value`.
        10 expected_key: Option<String>,
        11 expected_value: Option<String>,
    }
    DropTableRequest {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 delete_data: bool,
        5 context: Option<EnvironmentContext>,
    }
    TruncateTableRequest {
        1 database: String, 2 table: String, 3 partitions: Option<Vec<String>>, 4 write_id: Option<i64>,
        5 valid_write_ids: Option<String>, 6 context: Option<EnvironmentContext>,
    }

    GetPartitionRequest { 1 catalog: Option<String>, 2 database: String, 3 table: String, 4 values: Vec<String> }
    PartitionsRequest { 1 catalog: Option<String>, 2 database: String, 3 table: String, 4 limit: Option<i16> }
    /// `values` are those of the leading keys, and an empty one stands for any.
    PartialSpecRequest {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 values: Option<Vec<String>>,
        5 limit: Option<i16>, 13 names: Option<Vec<String>>,
    }
    PartitionsByFilterRequest {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 filter: String, 5 limit: Option<i16>,
    }
    PartitionsByNamesRequest {
        1 database: String, 2 table: String, 3 names: Vec<String>, 4 with_statistics: Option<bool>,
        5 processor_capabilities: Option<Vec<String>>, 6 processor: Option<String>, 7 engine: Option<String>,
    }
    /// `expression` is a Java object, serialized by Kryo.
    PartitionsByExprRequest {
        1 database: String, 2 table: String, 3 expression: Vec<u8>, 5 limit: Option<i16>,
        6 catalog: Option<String>, 7 order: Option<String>,
    }
    /// With `has_unknown`, the client must test the partitions itself.
    PartitionsByExprResult { 1 partitions: EncodedList, 2 has_unknown: bool }
    PartitionSpecsByExprResult { 1 specs: Vec<PartitionSpec>, 2 has_unknown: bool }
    /// `filters` are names, the values of the leading keys, or conditions that must all hold.
    FilterSpec { 7 mode: Option<FilterMode>, 8 filters: Vec<String> }
    PartitionSpecsRequest { 1 catalog: Option<String>, 2 database: String, 3 table: String, 8 filter: FilterSpec }
    PartitionValuesRequest {
        1 database: String, 2 table: String, 3 keys: Vec<FieldSchema>, 4 distinct: Option<bool>,
        5 filter: Option<String>, 7 ascending: Option<bool>, 8 limit: Option<i64>, 9 catalog: Option<String>,
    }

    /// With `columns`, the partitions' storage descriptors leave theirs out.
    AddPartitionsRequest {
        1 database: String, 2 table: String, 3 partitions: Vec<Partition>, 4 if_not_exists: bool,
        5 need_result: Option<bool>, 6 catalog: Option<String>, 7 valid_write_ids: Option<String>,
        9 columns: Option<Vec<FieldSchema>>, 10 context: Option<EnvironmentContext>,
    }
    AppendPartitionRequest {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 name: Option<String>,
        5 values: Option<Vec<String>>,
    }
    AlterPartitionsRequest {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 partitions: Vec<Partition>,
        5 context: Option<EnvironmentContext>, 6 write_id: Option<i64>, 7 valid_write_ids: Option<String>,
        9 columns: Option<Vec<FieldSchema>>,
    }
    RenamePartitionRequest {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 values: Vec<String>, 5 new: Partition,
        6 valid_write_ids: Option<String>,
    }
    DropPartitionRequest {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 name: Option<String>,
        5 values: Option<Vec<String>>, 6 delete_data: bool, 7 context: Option<EnvironmentContext>,
    }
    /// A union.
    PartitionChoice { 1 names: Option<Vec<String>>, 2 expressions: Option<Vec<Wrapped<Vec<u8>>>> }
    DropPartitionsRequest {
        1 database: String, 2 table: String, 3 partitions: PartitionChoice, 4 delete_data: bool,
        5 if_exists: Option<bool>, 7 context: Option<EnvironmentContext>, 8 need_result: Option<bool>,
        9 catalog: Option<String>,
    }
}
