//! What a server or an executor keeps of files between queries: listings, footers and columns.
//!
//! Every query still lists its files, and finds here only what was read from the very bytes that it listed.

use std::collections::HashSet;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use moka::sync::Cache;
use skep_config::Settings;
use skep_error::Result;
use skep_formats::{CacheCounters, ColumnCache, Format, FormatSpec, Memo, ReadAt};
use skep_warehouse::location::is_remote;
use skep_warehouse::{DataFile, Identity, Reader};

/// Footers get one part in this many of the cache, and so do listings.
const SIDE_SHARE: u64 = 32;
/// A guess at the size of a parsed footer: so many bytes, and one for each so many of the file.
const FOOTER_BYTES: u64 = 8 << 10;
const FILE_BYTES_PER_FOOTER_BYTE: u64 = 512;

static CACHE: OnceLock<FileCache> = OnceLock::new();

struct FileCache {
    columns: Arc<ColumnCache>,
    files: Cache<Generation, Known>,
    versions_made: AtomicU64,
}

#[derive(PartialEq, Eq, Hash)]
struct Generation {
    path: PathBuf,
    size: u64,
    identity: Identity,
    changed: i64,
}

impl Generation {
    fn of(file: &DataFile) -> Option<Self> {
        Some(Self { changed: file.generation()?, path: file.path.clone(), size: file.size, identity: file.identity })
    }
}

#[derive(Clone)]
struct Known {
    version: u64,
    footer: Arc<Memo>,
}

/// Turns the cache on for this process, unless `skep.cache.size` is 0. Only the first call counts.
pub fn start_cache(settings: &Settings) {
    let bytes = settings.cache_size() as u64;
    if bytes == 0 {
        return;
    }
    let side = bytes / SIDE_SHARE;
    skep_warehouse::remember_listings(side);
    let weight = |file: &Generation, _: &Known| {
        (FOOTER_BYTES + file.size / FILE_BYTES_PER_FOOTER_BYTE).try_into().unwrap_or(u32::MAX)
    };
    CACHE.get_or_init(|| FileCache {
        columns: Arc::new(ColumnCache::new(bytes - 2 * side)),
        files: Cache::builder().max_capacity(side).weigher(weight).build(),
        versions_made: AtomicU64::default(),
    });
}

/// Of the cached columns. `None` if the cache is off.
pub fn cache_counters() -> Option<CacheCounters> {
    CACHE.get().map(|cache| cache.columns.counters())
}

/// Drops what is kept of local files that have changed or are gone. It could never be found again, but takes memory.
pub fn forget_changed_files() {
    let Some(cache) = CACHE.get() else { return };
    let mut versions = HashSet::new();
    for (file, known) in cache.files.iter().filter(|(file, _)| !is_remote(&file.path)) {
        if !DataFile::from_path(&file.path).is_ok_and(|now| (now.size, now.identity) == (file.size, file.identity)) {
            cache.files.invalidate(&*file);
            versions.insert(known.version);
        }
    }
    cache.files.run_pending_tasks();
    cache.columns.forget(&versions);
    skep_warehouse::forget_changed_listings();
}

/// How much of the memory limit the cache has taken.
pub(crate) fn bytes() -> usize {
    CACHE.get().map_or(0, |cache| cache.columns.bytes() + cache.files.weighted_size()) as usize
}

/// Opens a format for a scan that reads about `scanned` bytes. One that could not fit leaves the cache as it is.
pub(crate) fn open_format(spec: &Arc<FormatSpec>, scanned: impl FnOnce() -> u64) -> Result<Arc<dyn Format>> {
    let format = spec.open()?;
    // A user's SerDe may read the same bytes otherwise the next time.
    let Some(FileCache { columns, .. }) = CACHE.get().filter(|_| spec.java.is_none()) else { return Ok(format) };
    Ok(columns.over(spec.clone(), format, scanned() <= columns.capacity()))
}

/// Whether the file has been opened before, so that what is wanted of it may be here.
pub(crate) fn knows(file: &DataFile) -> bool {
    CACHE.get().is_some_and(|cache| Generation::of(file).is_some_and(|file| cache.files.contains_key(&file)))
}

/// `None` if the file is not to be cached.
pub(crate) fn open_file(file: &DataFile) -> Option<Arc<dyn ReadAt>> {
    let (cache, generation) = (CACHE.get()?, Generation::of(file)?);
    let new = || Known { version: cache.versions_made.fetch_add(1, Relaxed), footer: Arc::default() };
    Some(Arc::new(CachedFile {
        known: cache.files.get_with(generation, new),
        file: file.clone(),
        reader: OnceLock::new(),
    }))
}

/// It is opened only if the cache lacks something.
struct CachedFile {
    known: Known,
    file: DataFile,
    reader: OnceLock<Result<Reader>>,
}

impl CachedFile {
    fn reader(&self) -> io::Result<&Reader> {
        self.reader.get_or_init(|| self.file.open()).as_ref().map_err(|error| io::Error::other(error.clone()))
    }
}

impl ReadAt for CachedFile {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.reader()?.read_exact_at(buffer, offset)
    }

    fn version(&self) -> Option<u64> {
        Some(self.known.version)
    }

    fn is_remote(&self) -> bool {
        is_remote(&self.file.path)
    }

    fn will_read(&self, ranges: &[Range<u64>]) {
        // A file that cannot be opened fails the read that follows.
        self.reader().iter().for_each(|reader| reader.prefetch(ranges));
    }

    fn memo(&self) -> Option<&Memo> {
        Some(&self.known.footer)
    }
}
