//! A file that is open for reading, here or far away.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytes::Bytes;
use parking_lot::Mutex;
use rustix::fs::{Advice, fadvise};
use skep_error::Result;

use super::background::Pending;
use super::file_system::{RemoteFile, Source};
use super::read_ahead::{Fetch, ReadAhead};
use super::{Storage, found};
use crate::DataFile;

/// Every byte that it gives is of the file that was listed, even if that is replaced while it is open.
pub struct Reader(Contents);

enum Contents {
    Local(File),
    Remote { file: Box<Mutex<ReadAhead<Followed>>>, unread: Range<u64> },
    Piece { whole: Box<Reader>, range: Range<u64>, unread: Range<u64> },
}

impl Storage {
    /// Opens `file` if it is at `path`.
    pub(crate) fn open(&self, file: &DataFile, path: &Path) -> Result<Option<Reader>> {
        Ok(self.source(file, path)?.map(|source| match source {
            Source::Local(local) => Reader(Contents::Local(local)),
            Source::Remote(place) => {
                let followed = Followed { storage: self.clone(), file: file.clone(), place };
                let (file, unread) = (Box::new(Mutex::new(ReadAhead::new(followed, file.size))), 0..file.size);
                Reader(Contents::Remote { file, unread })
            }
        }))
    }

    fn source(&self, file: &DataFile, path: &Path) -> Result<Option<Source>> {
        Ok(self.look(path, |files| files.open(path, file.identity, file.size))?.flatten())
    }
}

impl Reader {
    pub(crate) fn piece(self, range: Range<u64>) -> Self {
        Self(Contents::Piece { whole: Box::new(self), unread: range.clone(), range })
    }

    /// Fills `buffer` from `offset`, or fails.
    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match &self.0 {
            Contents::Local(file) => file.read_exact_at(buffer, offset),
            Contents::Remote { file, .. } => file.lock().read_exact_at(buffer, offset),
            Contents::Piece { whole, range, .. } => match range.start.checked_add(offset) {
                Some(start) if start.saturating_add(buffer.len() as u64) <= range.end => {
                    whole.read_exact_at(buffer, start)
                }
                _ => Err(io::ErrorKind::UnexpectedEof.into()),
            },
        }
    }

    /// Says which bytes are wanted next, each range from its start onwards, so that they can be fetched together.
    pub fn will_read(&self, ranges: &[Range<u64>]) {
        match &self.0 {
            Contents::Local(_) => {}
            Contents::Remote { file, .. } => file.lock().will_read(ranges),
            Contents::Piece { whole, range, .. } => {
                let in_whole = |offset: u64| range.start.saturating_add(offset).min(range.end);
                whole.will_read(&Vec::from_iter(ranges.iter().map(|part| in_whole(part.start)..in_whole(part.end))));
            }
        }
    }

    /// As [`will_read`](Self::will_read), for bytes that will all be read. The kernel is asked for local ones too.
    pub fn prefetch(&self, ranges: &[Range<u64>]) {
        let Contents::Local(file) = &self.0 else { return self.will_read(ranges) };
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            // It is only advice.
            let _ = fadvise(file, range.start, (range.end - range.start).try_into().ok(), Advice::WillNeed);
        }
    }

    pub fn is_remote(&self) -> bool {
        match &self.0 {
            Contents::Piece { whole, .. } => whole.is_remote(),
            contents => matches!(contents, Contents::Remote { .. }),
        }
    }

    pub(super) fn as_local(&self) -> Option<&File> {
        match &self.0 {
            Contents::Local(file) => Some(file),
            Contents::Remote { .. } | Contents::Piece { .. } => None,
        }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Contents::Local(file) => file.read(buffer),
            Contents::Remote { file, unread } => read_next(unread, buffer, |to, at| file.lock().read_exact_at(to, at)),
            Contents::Piece { whole, unread, .. } => read_next(unread, buffer, |to, at| whole.read_exact_at(to, at)),
        }
    }
}

fn read_next(
    unread: &mut Range<u64>,
    buffer: &mut [u8],
    read_exact_at: impl FnOnce(&mut [u8], u64) -> io::Result<()>,
) -> io::Result<usize> {
    let length = (unread.end - unread.start).min(buffer.len() as u64) as usize;
    read_exact_at(&mut buffer[..length], unread.start)?;
    unread.start += length as u64;
    Ok(length)
}

/// A remote file cannot be held open, so a commit may move it between any two requests.
struct Followed {
    storage: Storage,
    file: DataFile,
    /// Where it was last seen.
    place: Box<dyn RemoteFile>,
}

impl Fetch for Followed {
    fn start(&self, range: Range<u64>) -> Pending<Option<Bytes>> {
        self.place.fetch(range)
    }

    fn fetch_elsewhere(&mut self, range: Range<u64>) -> io::Result<Bytes> {
        // Another request may have found it since this one started.
        if let Some(bytes) = self.start(range.clone()).wait()? {
            return Ok(bytes);
        }
        let fetch_at = |path: &Path| {
            let Some(Source::Remote(place)) = self.storage.source(&self.file, path)? else { return Ok(None) };
            Ok(found(place.fetch(range.clone()).wait(), path)?.flatten().map(|bytes| (place, bytes)))
        };
        let bytes;
        (self.place, bytes) = self.file.follow(&self.storage, fetch_at).map_err(io::Error::other)?;
        Ok(bytes)
    }
}
