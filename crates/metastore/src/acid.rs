//! Transactions, write ids, locks and compactions as plain data. Times are milliseconds since the Unix epoch.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Parameters, Table, TableName};

pub const TRANSACTIONAL: &str = "transactional";
pub const TRANSACTIONAL_PROPERTIES: &str = "transactional_properties";
pub const INSERT_ONLY: &str = "insert_only";

impl Table {
    /// Whether its files are in bases and deltas.
    pub fn is_transactional(&self) -> bool {
        self.flag(TRANSACTIONAL)
    }

    /// Whether its rows have ids, so that they can be updated and deleted.
    pub fn is_full_acid(&self) -> bool {
        let kind = self.parameters.get(TRANSACTIONAL_PROPERTIES);
        self.is_transactional() && !kind.is_some_and(|kind| kind.eq_ignore_ascii_case(INSERT_ONLY))
    }
}

/// An enum that is stored and shown in Hive's spelling.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $spelling:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $spelling,)*
                }
            }

            /// Takes any letter case.
            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|choice| choice.as_str().eq_ignore_ascii_case(name))
            }
        }
    };
}

spelled! {
    TransactionKind {
        Write = "DEFAULT",
        Read = "READ_ONLY",
        Compaction = "COMPACTION",
        /// It only holds the lock of a `LOCK TABLE`.
        Lock = "LOCK",
    }
}

spelled! {
    LockMode {
        SharedRead = "SHARED_READ",
        SharedWrite = "SHARED_WRITE",
        /// Leaves others free to read. Only the metastore service's clients take it.
        ExclusiveWrite = "EXCL_WRITE",
        Exclusive = "EXCLUSIVE",
    }
}

spelled! {
    /// What a write does to the rows that a partition had, from least to most.
    WriteKind {
        Insert = "INSERT",
        /// An update deletes too.
        Delete = "DELETE",
        Overwrite = "OVERWRITE",
    }
}

spelled! {
    CompactionKind {
        /// Joins the deltas.
        Minor = "MINOR",
        /// Makes a new base.
        Major = "MAJOR",
    }
}

spelled! {
    CompactionState {
        Initiated = "initiated",
        Working = "working",
        ReadyForCleaning = "ready for cleaning",
        Succeeded = "succeeded",
        Failed = "failed",
        Aborted = "aborted",
        /// Only in Hive's metastore, like the next: its worker found nothing to do.
        Refused = "refused",
        NotInitiated = "did not initiate",
    }
}

/// Which writes to a table a reader sees: Hive's valid write id list.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct WriteIds {
    /// The last that has been given out.
    pub high_watermark: i64,
    /// In order, like `aborted`.
    pub open: Vec<i64>,
    pub aborted: Vec<i64>,
    /// Only from a remote metastore, whose other clients put files in a table before they commit. Then nothing counts
    /// that is named after a later write, or after a compaction that had not committed at this moment.
    pub moment: Option<Arc<Moment>>,
}

/// Which transactions had committed at some time: Hive's valid transaction list.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Moment {
    pub high_watermark: i64,
    /// In order, like `aborted`.
    pub open: Vec<i64>,
    pub aborted: Vec<i64>,
}

impl Moment {
    pub fn has_committed(&self, transaction: i64) -> bool {
        transaction <= self.high_watermark
            && [&self.open, &self.aborted].iter().all(|ids| ids.binary_search(&transaction).is_err())
    }
}

/// The place of one write among those to a transactional table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub write_id: i64,
    /// Tells apart the writes of one transaction.
    pub statement: u16,
    /// Whether it holds the ids of rows to delete, and no rows.
    pub deletes: bool,
    /// Whether its rows take the place of those that the transaction deletes.
    pub updates: bool,
}

#[derive(Debug, Clone)]
pub struct NewTransaction {
    pub kind: TransactionKind,
    pub user: String,
    pub host: String,
    /// It is aborted after this long without a heartbeat.
    pub timeout: Duration,
    pub locks: Vec<Lock>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TransactionStatus {
    pub id: i64,
    pub kind: TransactionKind,
    pub aborted: bool,
    pub user: String,
    pub host: String,
    pub started: i64,
    pub last_heartbeat: i64,
}

/// On a database, one of its tables, or a partition of that.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lock {
    pub database: String,
    pub table: Option<String>,
    pub partition: Option<String>,
    pub mode: LockMode,
}

impl Lock {
    pub fn on(table: &TableName, partition: Option<String>, mode: LockMode) -> Self {
        Self { database: table.database.clone(), table: Some(table.name.clone()), partition, mode }
    }

    /// Whether this is on the same object as `other`, or on one that holds it.
    pub fn covers(&self, other: &Self) -> bool {
        let holds = |outer: &Option<String>, inner: &Option<String>| outer.is_none() || outer == inner;
        self.database == other.database && holds(&self.table, &other.table) && holds(&self.partition, &other.partition)
    }

    /// As in `default.t.ds=1`.
    pub fn object(&self) -> String {
        let names = [Some(&self.database), self.table.as_ref(), self.partition.as_ref()];
        names.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(".")
    }
}

#[derive(Debug, Clone)]
pub struct HeldLock {
    /// Its place among the holder's locks, from 1.
    pub number: i64,
    pub lock: Lock,
    pub holder: TransactionStatus,
    pub queued: Option<QueuedLock>,
}

/// What more a remote metastore says of a lock, since there locks wait for one another.
#[derive(Debug, Clone)]
pub struct QueuedLock {
    pub id: i64,
    /// In Hive's spelling. It has more of them than [`LockMode`].
    pub mode: &'static str,
    pub is_waiting: bool,
    /// An id and a number.
    pub blocked_by: Option<(i64, i64)>,
    pub agent: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartitionWrite {
    /// Empty for a table that has no partitions.
    pub partition: String,
    pub write_id: i64,
    pub kind: WriteKind,
}

/// A table that has no partitions, or one partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    pub table: TableName,
    pub values: Vec<String>,
    pub name: String,
}

#[derive(Debug, Clone)]
pub struct CompactionRequest {
    pub part: Part,
    pub kind: CompactionKind,
    /// Those that win over the table's in the new files.
    pub properties: Parameters,
    /// `manual`, or the name of what decided on it.
    pub initiator: String,
    pub initiator_host: String,
}

#[derive(Debug, Clone)]
pub struct Compaction {
    pub id: i64,
    pub request: CompactionRequest,
    pub state: CompactionState,
    pub enqueued: i64,
    pub transaction: Option<i64>,
    pub worker_host: Option<String>,
    pub started: Option<i64>,
    pub ended: Option<i64>,
    pub highest_write_id: Option<i64>,
    pub error: Option<String>,
}

/// Entries of a directory that no open transaction can be reading.
#[derive(Debug, Clone)]
pub struct Cleanup {
    pub id: i64,
    pub part: Part,
    pub names: Vec<String>,
    /// In the place of `names`: all that a reader with these ids has no use for.
    pub as_of: Option<WriteIds>,
}

/// What a commit records of a transactional table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TableEvent {
    /// Write ids up to this one are taken.
    RaiseWatermark(i64),
    Written(Vec<PartitionWrite>),
    /// A streamed batch has landed.
    Token(String),
    Compacted {
        compaction: i64,
        highest_write_id: i64,
    },
    /// Readers that start from now on have no use for these entries of the partition's directory.
    Obsolete {
        partition: String,
        names: Vec<String>,
        compaction: Option<i64>,
    },
    /// The [`Cleanup`] of this id is done.
    Cleaned(i64),
}
