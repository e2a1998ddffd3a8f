//! ORC as Hive reads and writes it, on the `skep-orc` crate.

mod convert;
mod events;
mod evolution;
mod options;
mod reader;
mod statistics;
mod stripe;

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use skep_error::{Error, Result};
use skep_orc::Tail;
use skep_types::{Column, HiveType};

pub use self::events::{DELETE_EVENT, EventField, EventSummary, INSERT_EVENT};
use crate::losses::{Losses, is_in_missing_days};
use crate::source::remembered;
use crate::{Batches, FileWriter, Format, FormatSpec, ReadAt, ReadRequest, check_layout, write_failed};

pub(crate) struct Orc {
    spec: Arc<FormatSpec>,
    /// Of the file read last. The next one usually has the same types.
    last_tail: Mutex<Option<Arc<Tail>>>,
}

impl Orc {
    pub(crate) fn new(spec: &FormatSpec) -> Self {
        Self { spec: Arc::new(spec.clone()), last_tail: Mutex::default() }
    }
}

impl Format for Orc {
    fn read_nonempty(&self, request: ReadRequest) -> Result<Batches> {
        let last_tail = || self.last_tail.lock();
        let like = last_tail().take();
        let tail = tail(request.file.as_ref(), &request.path, request.size, like.as_deref())?;
        *last_tail() = Some(tail.clone());
        let (batch_size, mut reader) = (request.batch_size, reader::Reader::new(&self.spec, tail, request)?);
        Ok(crate::scan::batches_of(batch_size, move || reader.next_window()))
    }

    fn numbers_rows(&self) -> bool {
        true
    }

    fn splittable(&self, _path: &str) -> bool {
        true
    }

    fn estimate_nonempty(&self, file: &dyn ReadAt, path: &str, size: u64) -> Result<u64> {
        Ok(tail(file, path, size, None)?.footer.rows())
    }

    fn writer(&self, sink: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        let columns = self.spec.columns.clone();
        let options = options::for_writing(&self.spec)?;
        let is_hybrid = !options.proleptic;
        let file = skep_orc::Writer::new(sink, &columns, options).map_err(write_failed)?;
        Ok(Box::new(Writer { file, columns, is_hybrid, is_exact: true }))
    }
}

fn tail(file: &dyn ReadAt, path: &str, size: u64, like: Option<&Tail>) -> Result<Arc<Tail>> {
    remembered(file, || Tail::read(&|buffer: &mut [u8], offset| file.read_exact_at(buffer, offset), size, like))
        .map_err(|cause| Error::io("read", path, cause))
}

pub(crate) fn columns_of(bytes: Arc<dyn ReadAt>, path: &str, size: u64) -> Result<Vec<Column>> {
    match &tail(bytes.as_ref(), path, size, None)?.root.ty {
        HiveType::Struct(columns) => Ok(columns.clone()),
        ty => Err(Error::io("read", path, format_args!("its rows are of the type {ty}, which names no columns"))),
    }
}

struct Writer {
    file: skep_orc::Writer<Box<dyn Write + Send>>,
    columns: Vec<Column>,
    is_hybrid: bool,
    is_exact: bool,
}

/// The last second of 1969, past its first millisecond, is stored just as the first second of 1970 is.
const AMBIGUOUS: Range<i128> = -999_000_000..0;

impl FileWriter for Writer {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        check_layout(batch, &self.columns)?;
        let changes_timestamp = |nanos| AMBIGUOUS.contains(&nanos) || (self.is_hybrid && is_in_missing_days(nanos));
        let losses = Losses { hybrid_dates: self.is_hybrid, changes_timestamp };
        self.is_exact = self.is_exact && !losses.touch(batch.columns(), &self.columns);
        self.file.write(batch).map_err(write_failed)
    }

    fn is_exact(&self) -> bool {
        self.is_exact
    }

    fn buffered_bytes(&self) -> usize {
        self.file.buffered_bytes()
    }

    fn flush(&mut self) -> Result<()> {
        self.file.end_stripe().map_err(write_failed)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.file.finish().map(drop).map_err(write_failed)
    }
}
