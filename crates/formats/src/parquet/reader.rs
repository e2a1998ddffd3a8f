//! Reads the row groups of one byte range.
//!
//! A row group belongs to the range that holds its middle, as in Hive.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use skep_bytes::Scratch;
use skep_error::Result;

use super::convert::{Conversion, Planner};
use super::damage::{guarded, invalid};
use super::footer::Footer;
use super::group::Group;
use super::statistics::RowGroups;
use super::time::Conventions;
use crate::scan::Selection;
use crate::{FormatSpec, ReadAt, ReadRequest};

const GROUPS_AHEAD: usize = 8;

pub(super) struct Reader {
    file: File,
    selection: Selection,
    groups: std::vec::IntoIter<usize>,
    current: Option<Group>,
}

impl Reader {
    pub fn new(spec: &Arc<FormatSpec>, request: ReadRequest) -> Result<Self> {
        let selection = Selection::new(&spec.columns, &request)?;
        let file = guarded(&request.path, || File::open(spec, &request, selection.columns()))?;

        let all = file.footer.metadata().row_groups().iter().zip(file.group_rows()).enumerate();
        let wanted = all.filter(|(_, (_, rows))| !rows.is_empty() && selection.may_keep(rows.clone()));
        let own = wanted.filter(|(_, (group, _))| request.range.contains(&middle(group, request.size)));
        let mut groups: Vec<usize> = own.map(|(group, _)| group).collect();
        if let Some(filter) = request.filter.filter(|_| !groups.is_empty()) {
            let mut may_match = filter.may_match(&RowGroups::new(&file, &groups))?.into_iter();
            groups.retain(|_| may_match.next().unwrap_or(true));
        }
        Ok(Self { file, selection, groups: groups.into_iter(), current: None })
    }

    pub fn next_window(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(group) = &mut self.current
                && let Some(batch) = group.next_window(&self.file, &self.selection)?
            {
                return Ok(Some(batch));
            }
            if self.file.bytes.file.is_remote() {
                // A limit may want no more than the first.
                let (unread, most) = (self.groups.as_slice(), if self.current.is_some() { GROUPS_AHEAD } else { 1 });
                self.file.fetch_ahead(&unread[..most.min(unread.len())]);
            }
            self.current = self.groups.next().map(|group| Group::new(&self.file, group, &self.selection));
            if self.current.is_none() {
                return Ok(None);
            }
        }
    }
}

fn middle(group: &RowGroupMetaData, size: u64) -> u64 {
    let start = group.columns().first().map_or(0, |chunk| chunk.byte_range().0);
    (start + group.compressed_size() as u64 / 2).min(size - 1)
}

/// An open file, matched to the table.
pub(super) struct File {
    pub spec: Arc<FormatSpec>,
    pub footer: Arc<Footer>,
    /// The table's columns that are read. `None` if the file lacks one, which makes it NULL.
    pub columns: BTreeMap<usize, Option<Stored>>,
    pub path: String,
    pub bytes: FileBytes,
    pub batch_size: usize,
}

pub(super) struct Stored {
    /// The position among the file's top-level fields.
    pub root: usize,
    pub first_leaf: usize,
    pub conversion: Conversion,
}

impl File {
    /// The numbers that each row group's rows have in the file.
    pub fn group_rows(&self) -> impl Iterator<Item = Range<u64>> {
        let groups = self.footer.metadata().row_groups().iter();
        groups.scan(0, |next, group| {
            let first = *next;
            *next += group.num_rows() as u64;
            Some(first..*next)
        })
    }

    /// Asks for the chunks of the wanted columns together: those of the first row group, and of the next while small.
    fn fetch_ahead(&self, groups: &[usize]) {
        const AHEAD_BYTES: u64 = 16 << 20;
        let schema = self.footer.decoding.parquet_schema();
        let roots: BTreeSet<_> = self.columns.values().flatten().map(|stored| stored.root).collect();
        let (mut chunks, mut total) = (Vec::new(), 0_u64);
        for group in groups.iter().map(|group| self.footer.metadata().row_group(*group)) {
            let leaves = (0..group.num_columns()).filter(|leaf| roots.contains(&schema.get_column_root_idx(*leaf)));
            for (start, bytes) in leaves.map(|leaf| group.column(leaf).byte_range()) {
                chunks.push(start..start.saturating_add(bytes));
                total = total.saturating_add(bytes);
            }
            if total > AHEAD_BYTES {
                break;
            }
        }
        self.bytes.file.will_read(&chunks);
    }

    fn open(spec: &Arc<FormatSpec>, request: &ReadRequest, read: BTreeSet<usize>) -> parquet::errors::Result<Self> {
        let footer = Footer::read(request.file.as_ref(), request.size)?;
        let conventions = Conventions::of(footer.metadata().file_metadata(), spec);
        let by_position = spec.flag("parquet.column.index.access", false);
        let fields = footer.decoding.schema().fields();

        let mut columns = BTreeMap::new();
        for index in read {
            let column = &spec.columns[index];
            let root =
                if by_position { (index < fields.len()).then_some(index) } else { footer.members.find(&column.name) };
            let stored = root.map(|root| {
                let planner = Planner { conventions: &conventions, zone: spec.zone, column: &column.name };
                let first_leaf = footer.members.leaves_before(root);
                let conversion =
                    planner.plan(fields[root].data_type(), &footer.stored.columns()[first_leaf..], &column.ty);
                conversion.map(|conversion| Stored { root, first_leaf, conversion })
            });
            columns.insert(index, stored.transpose()?);
        }
        let bytes = FileBytes { file: request.file.clone(), size: request.size, position: 0 };
        let (path, batch_size) = (request.path.clone(), request.batch_size.max(1));
        Ok(Self { spec: spec.clone(), footer, columns, path, bytes, batch_size })
    }
}

/// The file, as the `parquet` crate wants to read it: page headers from a stream, and pages whole.
#[derive(Clone)]
pub(super) struct FileBytes {
    file: Arc<dyn ReadAt>,
    size: u64,
    position: u64,
}

impl Length for FileBytes {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for FileBytes {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        const TYPICAL_PAGE_HEADER_BYTES: usize = 512;
        Ok(BufReader::with_capacity(TYPICAL_PAGE_HEADER_BYTES, Self { position: start, ..self.clone() }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if length as u64 > self.size.saturating_sub(start) {
            return Err(invalid("a Parquet page runs past the end of the file"));
        }
        let mut page = Scratch::new(length);
        self.file.read_exact_at(&mut page, start)?;
        Ok(Bytes::from_owner(page))
    }
}

impl Read for FileBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.size.saturating_sub(self.position).min(buffer.len() as u64);
        self.file.read_exact_at(&mut buffer[..length as usize], self.position)?;
        self.position += length;
        Ok(length as usize)
    }
}
