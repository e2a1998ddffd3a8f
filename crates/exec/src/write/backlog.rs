//! Rows set aside until their file's turn, in memory while there is room and then in a temporary file.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::error::ArrowError;
use arrow::ipc::reader::FileReader;
use arrow::ipc::writer::FileWriter;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_plan::metrics::Count;
use itertools::Itertools;
use parking_lot::Mutex;
use skep_error::{Error, Result};
use skep_types::compact;

use super::grouping::{BATCH_ROWS, Grouped};

/// Gives back the rows of each file in the order in which they came. `S` writes or reads the temporary file.
pub(super) struct Backlog<S = FileWriter<BufWriter<File>>> {
    directory: PathBuf,
    /// These came after those spilled.
    held: Vec<Grouped>,
    memory: MemoryReservation,
    files: Vec<Waiting>,
    spill: Option<S>,
    spilled_batches: usize,
    spilled_bytes: Count,
}

pub(super) type BacklogReader = Backlog<Mutex<FileReader<BufReader<File>>>>;

#[derive(Default, Clone)]
struct Waiting {
    /// Indexes of batches in the temporary file.
    spilled: Vec<usize>,
    /// About what its rows take in memory.
    bytes: u64,
}

impl<S> Backlog<S> {
    /// Zero if it has no rows for the file.
    pub fn bytes_of(&self, file: usize) -> u64 {
        self.files.get(file).map_or(0, |waiting| waiting.bytes)
    }
}

impl Backlog {
    pub fn new(directory: PathBuf, memory: MemoryReservation, spilled_bytes: Count) -> Self {
        Self { directory, held: Vec::new(), memory, files: Vec::new(), spill: None, spilled_batches: 0, spilled_bytes }
    }

    pub fn push(&mut self, rows: Grouped) -> Result<()> {
        self.files.resize(self.files.len().max(rows.counts().len()), Waiting::default());
        let row_bytes = rows.bytes().div_ceil(rows.len().max(1)) as u64;
        self.files.iter_mut().zip(rows.counts()).for_each(|(waiting, count)| waiting.bytes += count as u64 * row_bytes);
        let is_refused = self.memory.try_grow(rows.bytes()).is_err();
        self.held.push(rows);
        if is_refused { self.spill().map_err(|cause| spill_error(&self.directory, cause)) } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<(), ArrowError> {
        let held = std::mem::take(&mut self.held);
        for (file, waiting) in self.files.iter_mut().enumerate() {
            for batch in gather(&held, file) {
                let batch = compact(&batch?)?;
                let spill = match &mut self.spill {
                    Some(spill) => spill,
                    none => none.insert(FileWriter::try_new_buffered(
                        tempfile::tempfile_in(&self.directory)?,
                        &batch.schema(),
                    )?),
                };
                spill.write(&batch)?;
                waiting.spilled.push(self.spilled_batches);
                self.spilled_batches += 1;
                self.spilled_bytes.add(batch.get_array_memory_size());
            }
        }
        self.memory.free();
        Ok(())
    }

    pub fn into_reader(self) -> Result<BacklogReader> {
        let Self { directory, held, memory, files, spill, spilled_batches, spilled_bytes } = self;
        let reopen = |writer: FileWriter<BufWriter<File>>| {
            FileReader::try_new_buffered(writer.into_inner()?.into_inner().map_err(|error| error.into_error())?, None)
        };
        let spill = spill.map(reopen).transpose().map_err(|cause| spill_error(&directory, cause))?.map(Mutex::new);
        Ok(Backlog { directory, held, memory, files, spill, spilled_batches, spilled_bytes })
    }
}

impl BacklogReader {
    /// The rows of a file that has some.
    pub fn rows_of(&self, file: usize) -> impl Iterator<Item = Result<RecordBatch>> {
        let spilled = self.files[file].spilled.iter().filter_map(|&index| {
            let mut spill = self.spill.as_ref()?.lock();
            spill.set_index(index).map_or_else(|error| Some(Err(error)), |()| spill.next())
        });
        spilled.chain(gather(&self.held, file)).map(|batch| batch.map_err(|cause| spill_error(&self.directory, cause)))
    }
}

/// A file's rows, with short pieces joined. Only so many are joined, since a few rows may be a great many bytes.
fn gather(held: &[Grouped], file: usize) -> impl Iterator<Item = Result<RecordBatch, ArrowError>> {
    const JOINED_BYTES: usize = 16 << 20;
    let pieces = held
        .iter()
        .filter_map(move |rows| rows.of(file).map(|piece| (rows.bytes() / rows.len() * piece.num_rows(), piece)));
    pieces.batching(|pieces| {
        let (mut bytes, mut rows) = (0, 0);
        let joined = pieces.take_while_inclusive(|(size, piece)| {
            (bytes, rows) = (bytes + size, rows + piece.num_rows());
            bytes < JOINED_BYTES && rows < BATCH_ROWS
        });
        let joined = joined.map(|(_, piece)| piece).collect_vec();
        Some(concat_batches(joined.first()?.schema_ref(), &joined))
    })
}

fn spill_error(directory: &Path, cause: ArrowError) -> Error {
    Error::io("keep rows in", directory.display(), cause)
}
