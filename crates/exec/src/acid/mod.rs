//! The rows of full ACID tables: reading those that no delete has taken away, and writing events.
//!
//! A row is identified by the write that made it, its bucket, and its number among that write's rows in the bucket.
//! Every file is in the order of those ids.

mod deletes;
mod events;
mod ids;
mod read;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_warehouse::{DataFile, EntryKind, Layout, location};

use self::deletes::LazyDeletes;
pub(crate) use self::events::EventMaker;
pub use self::events::Events;

/// Hive's streaming writers keep, in a file of this name beside each of theirs, how much of that may be read.
const FLUSH_LENGTH: &str = "_flush_length";

/// What decides which rows of a partition's files a scan sees, and what their ids are.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Versions {
    pub deletes: Vec<DataFile>,
    /// The open and aborted writes that share a file with committed ones, in order.
    pub invalid: Vec<i64>,
    originals: Vec<Original>,
    flush_lengths: Vec<DataFile>,
    #[serde(skip)]
    deleted: LazyDeletes,
    /// The id of each original's first row.
    #[serde(skip)]
    first_rows: OnceLock<Result<Vec<i64>>>,
}

/// A file of bare rows, which was loaded or is older than the table's conversion. Its rows are numbered by where they
/// are, counting on from the files before it that have the same write id and bucket.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Original {
    file: DataFile,
    write_id: i64,
    bucket: i32,
}

impl PartialEq for Versions {
    fn eq(&self, other: &Self) -> bool {
        (&self.deletes, &self.invalid, &self.originals) == (&other.deletes, &other.invalid, &other.originals)
    }
}

impl Versions {
    /// Also gives the files that hold rows, in the order of their writes.
    pub fn of(layout: Layout) -> Result<(Self, Vec<DataFile>)> {
        let Layout { current, mut invalid, .. } = layout;
        invalid.retain(|id| current.iter().any(|entry| entry.spans(*id)));
        let (mut versions, mut rows) = (Self { invalid, ..Self::default() }, Vec::new());
        for entry in current {
            for file in entry.files {
                let name = file.path.file_name().unwrap_or_default().to_string_lossy();
                let holds_events = entry.kind != EntryKind::Original && name.starts_with("bucket_");
                if holds_events && name.ends_with(FLUSH_LENGTH) {
                    versions.flush_lengths.push(file);
                } else if entry.kind == EntryKind::DeleteDelta {
                    versions.deletes.push(file);
                } else {
                    if !holds_events {
                        let number = location::bucket_of(&file.path).unwrap_or(0);
                        let bucket = bucket_property(number, entry.statement.unwrap_or(0))?;
                        versions.originals.push(Original { file: file.clone(), write_id: entry.first, bucket });
                    }
                    rows.push(file);
                }
            }
        }
        Ok((versions, rows))
    }

    /// Those that it names and that hold no rows.
    pub fn other_files(&self) -> impl Iterator<Item = &DataFile> {
        self.deletes.iter().chain(&self.flush_lengths)
    }
}

/// Packs the version of the packing, the bucket and the statement into the `bucketid` of a `ROW__ID`.
fn bucket_property(bucket: u32, statement: u16) -> Result<i32> {
    const LIMIT: u32 = 1 << 12;
    if bucket >= LIMIT || u32::from(statement) >= LIMIT {
        return Err(Error::execution(format!(
            "A transaction can write at most {LIMIT} buckets, in {LIMIT} statements"
        )));
    }
    Ok((1 << 29 | bucket << 16 | u32::from(statement)).cast_signed())
}
