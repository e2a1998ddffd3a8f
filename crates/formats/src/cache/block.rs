//! Reads the rows of one block from the cache, first decoding the columns that it lacks.
//!
//! The columns of the predicates come first. The others are decoded only if a row passes, which is still before any row
//! is given, so a block that cannot be kept can always be handed to its format instead.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::concat_batches;
use skep_error::Result;

use super::chunk::{CHUNK_ROWS, Chunk};
use super::{BlockRows, Reading};
use crate::scan::first_rows;
use crate::{Anomalies, Batches, ReadRequest, RowPredicate};

/// One block's columns may take at most this share of the cache.
const MOST_SHARE: u64 = 8;

pub(super) struct Block {
    number: usize,
    /// Or one of the marks of [`BlockRows`].
    rows: usize,
    columns: BTreeMap<usize, Arc<[Chunk]>>,
    /// For each chunk, whether its bounds show that no row of it passes. Empty if that was not asked.
    pub ruled_out: Vec<bool>,
}

impl Block {
    /// With those of the predicates' columns that are in the cache.
    pub fn find(number: usize, reading: &Reading) -> Self {
        let mut block =
            Self { number, rows: reading.rows[number].get(), columns: BTreeMap::new(), ruled_out: Vec::new() };
        block.fetch(reading.selection.predicate_columns(), reading);
        block
    }

    /// How many rows each chunk has, if that is known.
    pub fn chunk_rows(&self) -> impl Iterator<Item = usize> + use<> {
        let rows = if self.rows < BlockRows::UNFIT { self.rows } else { 0 };
        (0..rows).step_by(CHUNK_ROWS).map(move |start| CHUNK_ROWS.min(rows - start))
    }

    pub fn chunk(&self, column: usize, index: usize) -> Option<&Chunk> {
        self.columns.get(&column)?.get(index)
    }

    /// Whether its rows can be tested without reading the file.
    pub fn is_ready(&self, reading: &Reading) -> bool {
        let is_tested = |column: &usize| self.columns.contains_key(column);
        self.is_ruled_out()
            || self.rows < BlockRows::UNFIT && reading.selection.predicate_columns().iter().all(is_tested)
    }

    fn is_ruled_out(&self) -> bool {
        !self.ruled_out.is_empty() && !self.ruled_out.contains(&false)
    }

    /// Takes these columns from the cache, and gives those that are not there.
    fn fetch(&mut self, wanted: BTreeSet<usize>, reading: &Reading) -> Vec<usize> {
        let cache = &reading.source.cache;
        let is_missing = |column: &usize| {
            if !self.columns.contains_key(column)
                && self.rows < BlockRows::UNFIT
                && let Some(chunks) = cache.columns.get(&reading.key_of(self.number, *column))
            {
                cache.hits.fetch_add(1, Relaxed);
                self.columns.insert(*column, chunks);
            }
            !self.columns.contains_key(column)
        };
        wanted.into_iter().filter(is_missing).collect()
    }

    /// Whether the block now has these columns, and knows its rows.
    fn load(&mut self, wanted: BTreeSet<usize>, reading: &Reading) -> bool {
        let mut missing = self.fetch(wanted, reading);
        if missing.is_empty() && self.rows < BlockRows::UNFIT {
            return true;
        }
        if self.rows == BlockRows::UNFIT || !reading.may_fill() {
            return false;
        }
        if !reading.source.spec.is_self_describing() {
            // A file of rows would be parsed again for the other columns.
            missing = self.fetch(reading.selection.columns(), reading);
        }
        let decoded = decode(self.number, &missing, reading);
        let Some((rows, columns)) = decoded.filter(|(rows, _)| [*rows, BlockRows::UNKNOWN].contains(&self.rows)) else {
            reading.rows[self.number].set(BlockRows::UNFIT);
            return false;
        };
        self.rows = rows;
        reading.rows[self.number].set(rows);
        for (column, chunks) in missing.into_iter().zip(columns).filter(|_| rows > 0) {
            let (cache, chunks) = (&reading.source.cache, Arc::<[Chunk]>::from(chunks));
            cache.misses.fetch_add(1, Relaxed);
            cache.columns.insert(reading.key_of(self.number, column), chunks.clone());
            self.columns.insert(column, chunks);
        }
        true
    }
}

/// The count of a block's rows, and the chunks of each of these columns. `None` if it is not fit to keep.
fn decode(block: usize, columns: &[usize], reading: &Reading) -> Option<(usize, Vec<Vec<Chunk>>)> {
    let anomalies = Anomalies::default();
    let mut batches = reading.source.format.read(ReadRequest {
        range: reading.range_of(block),
        columns: columns.to_vec(),
        batch_size: CHUNK_ROWS,
        filter: None,
        anomalies: anomalies.clone(),
        ..reading.request.clone()
    });
    let mut chunks: Vec<Vec<Chunk>> = columns.iter().map(|_| Vec::new()).collect();
    let (mut rows, mut bytes, mut held) = (0, 0, Vec::<RecordBatch>::new());
    loop {
        let next = batches.as_mut().ok()?.next().transpose().ok()?;
        let is_last = next.is_none();
        held.extend(next);
        // Every column is cut at the same rows, however its format batches it.
        while let Some(first) = held.first()
            && (is_last || held.iter().map(RecordBatch::num_rows).sum::<usize>() >= CHUNK_ROWS)
        {
            let all = concat_batches(first.schema_ref(), &held).ok()?;
            let length = all.num_rows().min(CHUNK_ROWS);
            for (chunks, values) in chunks.iter_mut().zip(all.columns()) {
                let chunk = Chunk::new(&values.slice(0, length)).ok()?;
                bytes += chunk.bytes() as u64;
                chunks.push(chunk);
            }
            rows += length;
            held = Vec::from_iter((length < all.num_rows()).then(|| all.slice(length, all.num_rows() - length)));
        }
        if bytes > reading.source.cache.capacity / MOST_SHARE || !anomalies.is_empty() {
            return None;
        }
        if is_last {
            return Some((rows, chunks));
        }
    }
}

pub(super) struct BlockReader {
    block: Block,
    reading: Arc<Reading>,
    /// The first row that has not been tested.
    position: usize,
    has_output_columns: bool,
    ready: VecDeque<RecordBatch>,
    from_file: Option<Batches>,
}

impl BlockReader {
    pub fn new(block: Block, reading: Arc<Reading>) -> Self {
        Self { block, reading, position: 0, has_output_columns: false, ready: VecDeque::new(), from_file: None }
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.ready.is_empty() && self.from_file.is_none() {
            if self.position >= self.block.rows || self.block.is_ruled_out() {
                return Ok(None);
            }
            if !self.read_window()? {
                self.from_file = Some(self.reading.directly(self.reading.range_of(self.block.number))?);
            }
        }
        self.from_file.as_mut().map_or_else(|| Ok(self.ready.pop_front()), |batches| batches.next().transpose())
    }

    /// False if the cache cannot give the block.
    fn read_window(&mut self) -> Result<bool> {
        let Self { block, reading, .. } = self;
        let (selection, batch_size) = (&reading.selection, reading.request.batch_size.max(1));
        let first_columns =
            || if selection.has_predicates() { selection.predicate_columns() } else { selection.columns() };
        if self.position == 0 && !block.load(first_columns(), reading) {
            return Ok(false);
        }
        let (index, start) = (self.position / CHUNK_ROWS, self.position % CHUNK_ROWS);
        let most = if selection.has_predicates() { CHUNK_ROWS } else { batch_size };
        let length = most.min(CHUNK_ROWS - start).min(block.rows - self.position);
        self.position += length;
        if length == 0 || block.ruled_out.get(index) == Some(&true) {
            return Ok(true);
        }
        let decode = |column, rows: &UInt32Array| block.columns[&column][index].values(rows);
        let test = |_, predicate: &dyn RowPredicate, rows: &UInt32Array| match predicate.columns() {
            [column] => Ok(block.columns[column][index].test(predicate, rows)),
            _ => Ok(None),
        };
        let (rows, mut decoded) =
            selection.apply_with(first_rows(start + length).slice(start, length), decode, test)?;
        if rows.is_empty() {
            return Ok(true);
        }
        if !std::mem::replace(&mut self.has_output_columns, true) && !block.load(selection.columns(), reading) {
            return Ok(false);
        }
        let passed =
            selection.output.batch(rows.len(), &mut decoded, |column| block.columns[&column][index].values(&rows))?;
        let starts = (0..rows.len()).step_by(batch_size);
        self.ready.extend(starts.map(|start| passed.slice(start, batch_size.min(rows.len() - start))));
        Ok(true)
    }
}
