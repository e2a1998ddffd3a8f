//! Hive's file formats, read into and written from Arrow.
//!
//! A [`FormatSpec`] names a format as the metastore does, by Java class names and properties. Opening it gives a
//! [`Format`], whose batches hold each column as `HiveType::to_arrow` lays it out. Everything here is synchronous, and
//! knows neither the query engine nor the catalog.

mod anomalies;
mod avro;
mod cache;
mod classes;
mod clock;
mod codec;
mod container;
mod filter;
mod infer;
mod lazy_binary;
mod losses;
mod nested;
mod orc;
mod parquet;
mod rcfile;
mod scan;
mod sequence;
mod serde;
mod source;
mod spec;
mod spool;
#[cfg(test)]
mod tests;
mod text;

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use skep_error::{Error, Result};
use skep_types::Column;

pub use anomalies::Anomalies;
pub use cache::{BLOCK_BYTES, CacheCounters, ColumnCache};
pub use classes::{StorageClasses, storage_classes, storage_names};
pub use codec::{Codec, CodecWriter};
pub use filter::{ColumnBounds, GroupStatistics, RowPredicate, ScanFilter};
pub use infer::SelfDescribing;
pub use nested::maps;
pub use orc::{DELETE_EVENT, EventField, EventSummary, INSERT_EVENT};
pub use serde::{Columns, Framing, Quoting, RecordBuffer, Records, SerDe, register_serde, serde_classes};
pub use source::{Memo, ReadAt};
pub use spec::{DescribedColumn, FormatSpec};
pub use spool::SPOOL_CLASSES;
pub use text::{FieldSerDe, require_text};

/// The rows that one [`ReadRequest`] asks for. No batch is empty, and an error names the file.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A file format, bound to the columns and properties of one table or partition.
pub trait Format: Send + Sync {
    /// A file of no bytes has no rows, in any format.
    fn read(&self, request: ReadRequest) -> Result<Batches> {
        if request.size == 0 { Ok(Box::new(std::iter::empty())) } else { self.read_nonempty(request) }
    }

    fn read_nonempty(&self, request: ReadRequest) -> Result<Batches>;

    /// Whether reading the file in several byte ranges spreads the work. Any file may be read that way.
    fn splittable(&self, path: &str) -> bool;

    /// Whether a request may ask for the index after the last column's, and get where each row starts in the file.
    fn gives_offsets(&self, _path: &str) -> bool {
        false
    }

    /// Whether its reader can go to a row by its number, as [`ScanFilter::candidate_rows`] asks.
    fn numbers_rows(&self) -> bool {
        false
    }

    /// About how many rows the file holds, from its footer or from a sample.
    fn estimate_rows(&self, file: &dyn ReadAt, path: &str, size: u64) -> Result<u64> {
        if size == 0 { Ok(0) } else { self.estimate_nonempty(file, path, size) }
    }

    fn estimate_nonempty(&self, file: &dyn ReadAt, path: &str, size: u64) -> Result<u64>;

    /// What the name of a new file must end in, with its dot. Only compressed text needs one.
    fn extension(&self) -> Result<&'static str> {
        Ok("")
    }

    /// Starts a file. Batches must have the format's columns, in order; their names do not matter.
    fn writer(&self, sink: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>>;
}

/// A part of one file to read.
#[derive(Clone)]
pub struct ReadRequest {
    pub file: Arc<dyn ReadAt>,
    /// Names the file in errors. Its extension says how a text file is compressed.
    pub path: String,
    pub size: u64,
    /// Ranges that tile `0..size` give every row exactly once between them, wherever they are cut.
    pub range: Range<u64>,
    /// The columns to return, as indexes into [`FormatSpec::columns`], in any order. With none, rows are only counted.
    pub columns: Vec<usize>,
    /// The most rows that a batch may have.
    pub batch_size: usize,
    /// Applied exactly: only rows that pass are returned. It may use columns that are not.
    pub filter: Option<Arc<dyn ScanFilter>>,
    /// Where the reader counts what it read as NULL.
    pub anomalies: Anomalies,
}

/// One file being written. It buffers for itself, and the file is whole only after `finish`.
pub trait FileWriter: Send {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// Whether the rows written so far are sure to be read back as they were. Text never is: a value may hold a delimiter.
    fn is_exact(&self) -> bool {
        false
    }

    /// The bytes held in memory, for callers that keep many files open.
    fn buffered_bytes(&self) -> usize;

    /// Hands what is held in memory to the sink. In a columnar file this ends the row group.
    fn flush(&mut self) -> Result<()>;

    /// Writes what is left, and flushes and drops the sink.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// A sink has no name here, so the caller adds the path.
fn write_failed(cause: impl std::fmt::Display) -> Error {
    Error::execution(cause.to_string())
}

/// Writers downcast arrays by the table's types, which would panic on any other layout.
fn check_layout(batch: &RecordBatch, columns: &[Column]) -> Result<()> {
    let given = batch.columns().iter().map(|array| array.data_type().clone());
    match given.eq(columns.iter().map(|column| column.ty.to_arrow())) {
        true => Ok(()),
        false => Err(Error::internal(format_args!("A batch of {} does not fit the table", batch.schema()))),
    }
}
