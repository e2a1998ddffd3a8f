//! TCLIService, which HiveServer2's clients speak. Each call takes one request and returns one response.
//!
//! Messages that have the same fields share a type, and fields that skep has no use for are left out.

use std::collections::BTreeMap;

use crate::{EncodedList, enums, structs};

pub type Properties = BTreeMap<String, String>;

enums! {
    /// Version 6 brought results by column.
    ProtocolVersion { V6 = 5, V10 = 9, V11 = 10 }
    StatusCode { SUCCESS = 0, ERROR = 3 }
    TypeId {
        BOOLEAN = 0, TINYINT = 1, SMALLINT = 2, INT = 3, BIGINT = 4, FLOAT = 5, DOUBLE = 6, STRING = 7, TIMESTAMP = 8,
        BINARY = 9, ARRAY = 10, MAP = 11, STRUCT = 12, UNION = 13, DECIMAL = 15, NULL = 16, DATE = 17, VARCHAR = 18,
        CHAR = 19, INTERVAL_YEAR_MONTH = 20, INTERVAL_DAY_TIME = 21, TIMESTAMP_LOCAL_TZ = 22,
    }
    OperationType {
        EXECUTE_STATEMENT = 0, GET_TYPE_INFO = 1, GET_CATALOGS = 2, GET_SCHEMAS = 3, GET_TABLES = 4,
        GET_TABLE_TYPES = 5, GET_COLUMNS = 6, GET_FUNCTIONS = 7, UNKNOWN = 8,
    }
    OperationState { INITIALIZED = 0, RUNNING = 1, FINISHED = 2, CANCELED = 3, ERROR = 5, PENDING = 7, TIMED_OUT = 8 }
    JobStatus { IN_PROGRESS = 0, COMPLETE = 1, NOT_AVAILABLE = 2 }
    Orientation { NEXT = 0, FIRST = 4 }
    InfoType {
        SERVER_NAME = 13, DBMS_NAME = 17, DBMS_VERSION = 18, MAX_COLUMN_NAME_LENGTH = 30, MAX_SCHEMA_NAME_LENGTH = 32,
        MAX_TABLE_NAME_LENGTH = 35, ODBC_KEYWORDS = 10006,
    }
}

/// The `fetch_type` that asks for an operation's log in place of its rows.
pub const FETCH_LOG: i16 = 1;

structs! {
    Status { 1 code: StatusCode, 3 sql_state: Option<String>, 4 error_code: Option<i32>, 5 message: Option<String> }
    Identifier { 1 guid: Vec<u8>, 2 secret: Vec<u8> }
    SessionHandle { 1 id: Identifier }
    OperationHandle { 1 id: Identifier, 2 kind: OperationType, 3 has_result_set: bool }

    /// Of every call that needs only a session.
    SessionRequest { 1 session: SessionHandle }
    /// Of every call that needs only an operation.
    OperationRequest { 1 operation: OperationHandle }
    /// Of every call that returns nothing.
    StatusResponse { 1 status: Status }
    /// Of every call that starts an operation.
    OperationResponse { 1 status: Status, 2 operation: Option<OperationHandle> }

    OpenSessionRequest { 1 protocol: ProtocolVersion, 2 user: Option<String>, 4 configuration: Option<Properties> }
    OpenSessionResponse {
        1 status: Status,
        2 protocol: ProtocolVersion,
        3 session: Option<SessionHandle>,
        4 configuration: Option<Properties>,
    }

    InfoRequest { 1 session: SessionHandle, 2 wanted: InfoType }
    /// A union.
    InfoValue { 1 text: Option<String>, 6 length: Option<i64> }
    InfoResponse { 1 status: Status, 2 value: InfoValue }

    ExecuteRequest {
        1 session: SessionHandle,
        2 statement: String,
        3 overlay: Option<Properties>,
        4 is_async: Option<bool>,
        5 timeout_seconds: Option<i64>,
    }

    /// Of `GetSchemas`, `GetFunctions` and `GetPrimaryKeys`. Hive has no catalogs, so field 2 is passed over.
    NameRequest { 1 session: SessionHandle, 3 schema: Option<String>, 4 name: Option<String> }
    TablesRequest { 1 session: SessionHandle, 3 schema: Option<String>, 4 table: Option<String>, 5 kinds: Option<Vec<String>> }
    ColumnsRequest { 1 session: SessionHandle, 3 schema: Option<String>, 4 table: Option<String>, 5 column: Option<String> }
    CrossReferenceRequest {
        1 session: SessionHandle,
        3 parent_schema: Option<String>,
        4 parent_table: Option<String>,
        6 foreign_schema: Option<String>,
        7 foreign_table: Option<String>,
    }

    OperationStatusRequest { 1 operation: OperationHandle, 2 wants_progress: Option<bool> }
    OperationStatusResponse {
        1 status: Status,
        2 state: Option<OperationState>,
        3 sql_state: Option<String>,
        4 error_code: Option<i32>,
        5 message: Option<String>,
        /// Milliseconds since the epoch, like `completed`.
        7 started: Option<i64>,
        8 completed: Option<i64>,
        9 has_result_set: Option<bool>,
        10 progress: Option<ProgressUpdate>,
        11 modified_rows: Option<i64>,
    }
    ProgressUpdate {
        1 headers: Vec<String>,
        2 rows: Vec<Vec<String>>,
        3 fraction: f64,
        4 status: JobStatus,
        5 footer: String,
        6 started: i64,
    }
    QueryIdResponse { 1 query_id: String }

    /// A union.
    Qualifier { 1 number: Option<i32> }
    Qualifiers { 1 by_name: BTreeMap<String, Qualifier> }
    PrimitiveType { 1 id: TypeId, 2 qualifiers: Option<Qualifiers> }
    /// A union. Hive describes even nested types by this one alternative.
    TypeEntry { 1 primitive: Option<PrimitiveType> }
    TypeDescription { 1 entries: Vec<TypeEntry> }
    ColumnDescription { 1 name: String, 2 ty: TypeDescription, 3 position: i32 }
    TableSchema { 1 columns: Vec<ColumnDescription> }
    SchemaResponse { 1 status: Status, 2 schema: Option<TableSchema> }

    FetchRequest { 1 operation: OperationHandle, 2 orientation: Orientation, 3 max_rows: i64, 4 fetch_type: Option<i16> }
    /// `nulls` has a bit for each value, lowest first, that is set for NULL.
    Cells { 1 values: EncodedList, 2 nulls: Vec<u8> }
    /// A union.
    Column {
        1 booleans: Option<Cells>,
        2 bytes: Option<Cells>,
        3 shorts: Option<Cells>,
        4 ints: Option<Cells>,
        5 longs: Option<Cells>,
        6 doubles: Option<Cells>,
        7 strings: Option<Cells>,
        8 binaries: Option<Cells>,
    }
    /// How rows travelled before version 6. Their list is required, and always empty.
    Row { 1 values: EncodedList }
    RowSet { 1 offset: i64, 2 rows: Vec<Row>, 3 columns: Option<Vec<Column>> }
    FetchResponse { 1 status: Status, 2 has_more_rows: Option<bool>, 3 results: Option<RowSet> }
}
