//! Indexes, which tell a scan the parts of its files that may hold the rows it wants.
//!
//! An index is some [`segment`]s, each of which covers some data files. It knows a file by a digest of its identity and
//! of how it is read, so a file that it has not seen is scanned. The scan still tests every row that it reads.
//! `docs/indexes.md` gives the stored form.

mod build;
mod condition;
mod key;
mod lookup;
mod run;
mod segment;

use std::sync::Arc;

use skep_types::HiveType;
use skep_warehouse::DataFile;

pub use self::build::{IndexRebuild, NewSegment};
pub(crate) use self::condition::unnormalized;
pub(crate) use self::lookup::{Candidates, restricted};
use crate::digest::{Digest, digest, format_digest};
use crate::{ScanPart, ScanSpec};

#[derive(Debug, Clone)]
pub struct Index {
    pub name: String,
    /// Positions among the table's data columns.
    pub columns: Vec<usize>,
    pub segments: Vec<DataFile>,
}

/// A data file, under the name that an index knows it by.
#[derive(Clone, Copy)]
struct Named<'a> {
    /// An index into [`ScanSpec::parts`].
    part: usize,
    file: &'a DataFile,
    digest: Digest,
}

impl Index {
    /// The scan's files that the index can cover: all but those of partitions that store a key in another type.
    fn files<'a>(&self, scan: &'a ScanSpec) -> Vec<Named<'a>> {
        let mut named = Vec::new();
        let mut parts = scan.parts.iter().enumerate().peekable();
        while let Some((_, first)) = parts.peek().copied() {
            let reading = self.reading(first, scan);
            while let Some((part, alike)) = parts.next_if(|(_, part)| Arc::ptr_eq(&part.format, &first.format)) {
                // No directory is in the digest, so an index outlasts a change of its table's name.
                let name = |file: &'a DataFile| {
                    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
                    Some(Named { part, file, digest: digest(&(reading?, name, file.identity, file.size)) })
                };
                named.extend(alike.files.iter().filter(|file| file.size > 0).filter_map(name));
            }
        }
        named
    }

    /// A digest of how the keys are read from a partition's files.
    fn reading(&self, part: &ScanPart, scan: &ScanSpec) -> Option<Digest> {
        let is_stored = |&key: &usize| part.format.columns.get(key).is_some_and(|stored| stored.ty == scan.types[key]);
        self.columns.iter().all(is_stored).then_some(())?;
        // Each query asks for its own fields of a struct.
        let mut format = part.format.as_ref().clone();
        format
            .columns
            .iter_mut()
            .filter(|column| !column.ty.is_primitive())
            .for_each(|column| column.ty = HiveType::Void);
        Some(digest(&(format_digest(&format), &self.columns)))
    }
}
