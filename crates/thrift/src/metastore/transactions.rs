//! Transactions, write ids, locks and compactions. Times are milliseconds since the Unix epoch.
//!
//! `aborted_bits` is a Java `BitSet` over the list beside it: bit 0 is the lowest of the first byte.

use std::collections::BTreeSet;

use super::Parameters;
use crate::{enums, records};

enums! {
    TransactionType { DEFAULT = 0, READ_ONLY = 2, COMPACTION = 3 }
    TransactionState { COMMITTED = 1, ABORTED = 2, OPEN = 3 }
    Operation { SELECT = 1, INSERT = 2, UPDATE = 3, DELETE = 4, UNSET = 5, NO_TXN = 6 }
    LockType { SHARED_READ = 1, SHARED_WRITE = 2, EXCLUSIVE = 3, EXCL_WRITE = 4 }
    LockLevel { DB = 1, TABLE = 2, PARTITION = 3 }
    LockState { ACQUIRED = 1, WAITING = 2, ABORT = 3, NOT_ACQUIRED = 4 }
    CompactionType { MINOR = 1, MAJOR = 2 }
}

records! {
    OpenTransactionsRequest {
        1 count: i32, 2 user: String, 3 host: String, 4 agent: Option<String>, 5 replication_policy: Option<String>,
        7 kind: Option<TransactionType>,
    }
    CommitRequest {
        1 transaction: i64, 2 replication_policy: Option<String>, 6 exclusive_write: Option<bool>,
        7 kind: Option<TransactionType>,
    }
    /// `open` holds the aborted ones too, in order.
    OpenTransactions { 1 high_watermark: i64, 2 open: Vec<i64>, 3 min_open: Option<i64>, 4 aborted_bits: Vec<u8> }
    TransactionInfo {
        1 id: i64, 2 state: TransactionState, 3 user: String, 4 host: String, 5 agent: Option<String>,
        8 started: Option<i64>, 9 last_heartbeat: Option<i64>,
    }
    OpenTransactionsInfo { 1 high_watermark: i64, 2 open: Vec<TransactionInfo> }
    HeartbeatRequest { 1 lock: Option<i64>, 2 transaction: Option<i64> }
    HeartbeatRangeRequest { 1 min: i64, 2 max: i64 }
    HeartbeatRangeResponse { 1 aborted: BTreeSet<i64>, 2 unknown: BTreeSet<i64> }

    AllocateWriteIdsRequest {
        1 database: String, 2 table: String, 3 transactions: Option<Vec<i64>>, 4 replication_policy: Option<String>,
        6 reallocate: Option<bool>,
    }
    TransactionWriteId { 1 transaction: i64, 2 write_id: i64 }
    /// Tables are `database.table`, and `valid_transactions` is `highWatermark:minOpen:open,…:aborted,…`.
    ValidWriteIdsRequest { 1 tables: Vec<String>, 2 valid_transactions: Option<String>, 3 write_id: Option<i64> }
    ValidWriteIds {
        1 table: String, 2 high_watermark: i64, 3 invalid: Vec<i64>, 4 min_open: Option<i64>, 5 aborted_bits: Vec<u8>,
    }
    /// Of `get_max_allocated_table_write_id`, and with `write_id` of `seed_write_id`.
    WriteIdRequest { 1 database: String, 2 table: String, 3 write_id: Option<i64> }
    ChangedRows { 1 table_id: i64, 2 inserted: i64, 3 updated: i64, 4 deleted: i64 }
    DynamicPartitions {
        1 transaction: i64, 2 write_id: i64, 3 database: String, 4 table: String, 5 partitions: Vec<String>,
        6 operation: Option<Operation>,
    }

    LockComponent {
        1 kind: LockType, 2 level: LockLevel, 3 database: String, 4 table: Option<String>,
        5 partition: Option<String>, 6 operation: Option<Operation>, 7 is_transactional: Option<bool>,
        8 is_dynamic_partition_write: Option<bool>,
    }
    LockRequest {
        1 components: Vec<LockComponent>, 2 transaction: Option<i64>, 3 user: String, 4 host: String,
        5 agent: Option<String>, 6 zero_wait_read: Option<bool>,
    }
    LockResponse { 1 lock: i64, 2 state: LockState, 3 error: Option<String> }
    ShowLocksRequest {
        1 database: Option<String>, 2 table: Option<String>, 3 partition: Option<String>, 5 transaction: Option<i64>,
    }
    LockInfo {
        1 lock: i64, 2 database: String, 3 table: Option<String>, 4 partition: Option<String>, 5 state: LockState,
        6 kind: LockType, 7 transaction: Option<i64>, 8 last_heartbeat: i64, 9 acquired: Option<i64>, 10 user: String,
        11 host: String, 13 agent: Option<String>, 14 blocked_by: Option<i64>, 15 blocked_by_number: Option<i64>,
        16 number: Option<i64>,
    }

    CompactionRequest {
        1 database: String, 2 table: String, 3 partition: Option<String>, 4 kind: CompactionType,
        5 run_as: Option<String>, 6 properties: Option<Parameters>, 7 initiator: Option<String>,
        9 pool: Option<String>,
    }
    CompactionResponse { 1 id: i64, 2 state: String, 3 accepted: bool, 4 error: Option<String> }
    ShowCompactionsRequest {
        1 id: Option<i64>, 3 database: Option<String>, 4 table: Option<String>, 5 partition: Option<String>,
        6 kind: Option<CompactionType>, 7 state: Option<String>, 8 limit: Option<i64>,
    }
    CompactionInfo {
        1 database: String, 2 table: String, 3 partition: Option<String>, 4 kind: CompactionType, 5 state: String,
        6 worker: Option<String>, 7 started: Option<i64>,
        /// Hive 4.0.1 gives the highest write id here, and not in the field that is named for it.
        9 highest_transaction: Option<i64>,
        11 ended: Option<i64>, 13 id: Option<i64>,
        14 error: Option<String>, 15 enqueued: Option<i64>, 17 initiator: Option<String>, 20 pool: Option<String>,
        /// The last that had been opened when the compaction committed.
        21 next_transaction: Option<i64>,
        22 transaction: Option<i64>, 24 highest_write_id: Option<i64>,
    }
    FindCompactionRequest { 1 worker: String, 2 version: String, 3 pool: Option<String> }
    /// A compaction, as its worker and its cleaner name it.
    CompactionWork {
        1 id: i64, 2 database: String, 3 table: String, 4 partition: Option<String>, 5 kind: CompactionType,
        6 run_as: Option<String>, 12 highest_write_id: Option<i64>, 13 error: Option<String>,
    }
    AbortCompactionsRequest { 1 ids: Vec<i64> }
}
