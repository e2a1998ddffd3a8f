//! Decoded columns, kept between queries in a compact form.
//!
//! Any format can be read in byte ranges, so the cache knows none of them. It cuts a file at every [`BLOCK_BYTES`], and
//! keeps the columns of the rows that each block owns. Whatever it cannot keep is read from the file as usual.

mod block;
mod chunk;
mod pruning;

use std::collections::HashSet;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use moka::sync::Cache;
use skep_error::Result;
use skep_types::HiveType;

use self::block::{Block, BlockReader};
use self::chunk::Chunk;
use crate::scan::{Selection, batches};
use crate::{Batches, FileWriter, Format, FormatSpec, ReadAt, ReadRequest};

/// Only whole blocks are kept, so a scan should cut its files at multiples of this.
pub const BLOCK_BYTES: u64 = 512 << 10;
/// A request for smaller batches wants only the first few rows, and is not made to wait for a whole block.
const FEWEST_ROWS_WORTH_FILLING: usize = 1024;
const MOST_LAYOUTS: u64 = 4096;
/// What an entry takes beside its value.
const ENTRY_BYTES: usize = 256;

pub struct ColumnCache {
    capacity: u64,
    /// A number for each way to read a file. None is given out twice.
    layouts: Cache<FormatSpec, u64>,
    layouts_made: AtomicU64,
    blocks: Cache<FileKey, Arc<[BlockRows]>>,
    columns: Cache<ColumnKey, Arc<[Chunk]>>,
    hits: AtomicU64,
    misses: AtomicU64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct CacheCounters {
    pub capacity: u64,
    pub bytes: u64,
    /// How often a column of a block was found, and how often one had to be decoded.
    pub hits: u64,
    pub misses: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FileKey {
    file: u64,
    layout: u64,
}

#[derive(PartialEq, Eq, Hash)]
struct ColumnKey {
    file: FileKey,
    block: usize,
    column: usize,
    ty: HiveType,
}

/// How many rows a block owns, once that is known.
struct BlockRows(AtomicUsize);

impl BlockRows {
    const UNKNOWN: usize = usize::MAX;
    /// The block is too large to keep, or reading it gives warnings or errors, which every query should get.
    const UNFIT: usize = usize::MAX - 1;

    fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    fn set(&self, rows: usize) {
        self.0.store(rows, Relaxed);
    }
}

impl ColumnCache {
    pub fn new(capacity: u64) -> Self {
        let weight = |bytes: usize| u32::try_from(ENTRY_BYTES + bytes).unwrap_or(u32::MAX);
        let for_blocks = capacity / 64;
        let blocks = Cache::builder().weigher(move |_, blocks: &Arc<[BlockRows]>| weight(size_of_val(&**blocks)));
        let columns =
            Cache::builder().weigher(move |_, chunks: &Arc<[Chunk]>| weight(chunks.iter().map(Chunk::bytes).sum()));
        Self {
            capacity,
            layouts: Cache::new(MOST_LAYOUTS),
            layouts_made: AtomicU64::default(),
            blocks: blocks.max_capacity(for_blocks).build(),
            columns: columns.max_capacity(capacity - for_blocks).build(),
            hits: AtomicU64::default(),
            misses: AtomicU64::default(),
        }
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// As of the last few changes.
    pub fn bytes(&self) -> u64 {
        self.blocks.weighted_size() + self.columns.weighted_size()
    }

    pub fn counters(&self) -> CacheCounters {
        self.columns.run_pending_tasks();
        let (hits, misses) = (self.hits.load(Relaxed), self.misses.load(Relaxed));
        CacheCounters { capacity: self.capacity, bytes: self.bytes(), hits, misses }
    }

    /// Drops what is kept of the files that have these [versions](crate::ReadAt::version).
    pub fn forget(&self, versions: &HashSet<u64>) {
        let gone = |key: &FileKey| versions.contains(&key.file);
        self.columns.iter().filter(|(key, _)| gone(&key.file)).for_each(|(key, _)| self.columns.invalidate(&*key));
        self.blocks.iter().filter(|(key, _)| gone(key)).for_each(|(key, _)| self.blocks.invalidate(&*key));
        self.columns.run_pending_tasks();
        self.blocks.run_pending_tasks();
    }

    /// `format`, which `spec` opened, read through this cache. Unless it `fills`, it only takes what is there.
    pub fn over(self: &Arc<Self>, spec: Arc<FormatSpec>, format: Arc<dyn Format>, fills: bool) -> Arc<dyn Format> {
        let mut layout = spec.for_reading();
        if spec.reads_any_columns() {
            // Each query narrows the types to the fields that it uses, and no column depends on another's.
            layout.columns.iter_mut().for_each(|column| column.ty = HiveType::Void);
        }
        let layout = self.layouts.get_with(layout, || self.layouts_made.fetch_add(1, Relaxed));
        Arc::new(Cached { cache: self.clone(), spec, format, layout, fills })
    }
}

#[derive(Clone)]
struct Cached {
    cache: Arc<ColumnCache>,
    spec: Arc<FormatSpec>,
    format: Arc<dyn Format>,
    layout: u64,
    fills: bool,
}

impl Format for Cached {
    /// A file is cached only if it has a [`version`](crate::ReadAt::version).
    fn read_nonempty(&self, request: ReadRequest) -> Result<Batches> {
        let (Range { start, end }, size) = (request.range.clone(), request.size);
        let block_bytes = if self.format.splittable(&request.path) { BLOCK_BYTES } else { size };
        let count = size.div_ceil(block_bytes);
        let whole = start.div_ceil(block_bytes)..if end >= size { count } else { end / block_bytes };
        let has_index = request.filter.as_ref().is_some_and(|filter| filter.candidate_rows().is_some());
        let (Some(file), false, Ok(selection)) = (
            request.file.version(),
            whole.is_empty() || has_index,
            Selection::with_offsets(&self.spec.columns, &request),
        ) else {
            return self.format.read(request);
        };
        let key = FileKey { file, layout: self.layout };
        let unknown = || (0..count).map(|_| BlockRows(BlockRows::UNKNOWN.into())).collect();
        let rows = self.cache.blocks.get_with(key, unknown);
        let reading = Arc::new(Reading { source: self.clone(), request, selection, key, block_bytes, rows });

        let numbers = (whole.start as usize..whole.end as usize).filter(|number| reading.rows[*number].get() != 0);
        let mut blocks: Vec<_> = numbers.map(|number| Block::find(number, &reading)).collect();
        pruning::rule_out_chunks(&mut blocks, &reading)?;
        if !blocks.iter().all(|block| block.is_ready(&reading)) && !reading.is_worth_filling() {
            return reading.directly(start..end);
        }
        let ragged = |range: Range<u64>| (!range.is_empty()).then(|| reading.directly(range)).transpose();
        let (head, tail) = (ragged(start..whole.start * block_bytes)?, ragged(whole.end * block_bytes..end.min(size))?);
        let body = blocks.into_iter().map(move |block| {
            let mut reader = BlockReader::new(block, reading.clone());
            batches(move || reader.next_batch())
        });
        Ok(Box::new(head.into_iter().chain(body).chain(tail).flatten()))
    }

    fn splittable(&self, path: &str) -> bool {
        self.format.splittable(path)
    }

    fn gives_offsets(&self, path: &str) -> bool {
        self.format.gives_offsets(path)
    }

    fn estimate_nonempty(&self, file: &dyn ReadAt, path: &str, size: u64) -> Result<u64> {
        self.format.estimate_nonempty(file, path, size)
    }

    fn writer(&self, sink: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        self.format.writer(sink)
    }
}

/// One request, and what is known of its file.
struct Reading {
    source: Cached,
    request: ReadRequest,
    selection: Selection,
    key: FileKey,
    block_bytes: u64,
    rows: Arc<[BlockRows]>,
}

impl Reading {
    fn directly(&self, range: Range<u64>) -> Result<Batches> {
        self.source.format.read(ReadRequest { range, ..self.request.clone() })
    }

    fn range_of(&self, block: usize) -> Range<u64> {
        let start = block as u64 * self.block_bytes;
        start..self.request.size.min(start + self.block_bytes)
    }

    fn key_of(&self, block: usize, column: usize) -> ColumnKey {
        let ty = self.source.spec.columns.get(column).map_or(HiveType::BigInt, |column| column.ty.clone());
        ColumnKey { file: self.key, block, column, ty }
    }

    fn may_fill(&self) -> bool {
        self.source.fills && self.request.batch_size >= FEWEST_ROWS_WORTH_FILLING
    }

    fn is_worth_filling(&self) -> bool {
        self.may_fill() && !pruning::skips_most_rows(self)
    }
}
