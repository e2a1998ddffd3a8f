//! The ids that a partition's delete deltas name, and which rows of a batch they leave.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::{AsArray, BooleanArray, BooleanBufferBuilder};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Int64Type;
use itertools::Itertools;
use parking_lot::{Mutex, RwLock};
use skep_error::{Error, Result};
use skep_formats::{DELETE_EVENT, EventField, EventSummary, FormatSpec, ReadRequest};
use skep_warehouse::DataFile;

use super::Versions;
use super::ids::{Ids, Numbering, Writer};

const BATCH_ROWS: usize = 1 << 13;

type ByWriter = BTreeMap<Writer, Vec<i64>>;

#[derive(Debug)]
pub(super) struct Deletes {
    /// Each list is in order.
    rows: ByWriter,
    /// The writes none of whose rows count.
    invalid: Vec<i64>,
}

/// The threads that ask for the deletes share the reading of their files.
#[derive(Debug, Default)]
pub(super) struct LazyDeletes {
    next_file: AtomicUsize,
    /// Shared by those that are reading, so that taking it alone waits for them.
    readers: RwLock<()>,
    of_files: Mutex<Vec<Result<ByWriter>>>,
    whole: OnceLock<Result<Arc<Deletes>>>,
}

impl LazyDeletes {
    pub fn get(&self, versions: &Versions, table: &FormatSpec) -> Result<Arc<Deletes>> {
        let reading = self.readers.read();
        while let Some(file) = versions.deletes.get(self.next_file.fetch_add(1, Ordering::Relaxed)) {
            let found = read_file(file, versions, table);
            self.of_files.lock().push(found);
        }
        drop(reading);
        self.whole.get_or_init(|| self.join(versions).map(Arc::new)).clone()
    }

    fn join(&self, versions: &Versions) -> Result<Deletes> {
        let _alone = self.readers.write();
        let (of_files, mut rows) = (std::mem::take(&mut *self.of_files.lock()), ByWriter::new());
        if of_files.len() < versions.deletes.len() {
            return Err(Error::internal("a thread ended while it read deletes"));
        }
        for found in of_files.into_iter().flatten_ok() {
            let (writer, mut more) = found?;
            rows.entry(writer).and_modify(|known| known.append(&mut more)).or_insert(more);
        }
        // Each file has added a run that is in order, which this sort makes use of.
        rows.values_mut().for_each(|rows| rows.sort());
        Ok(Deletes { rows, invalid: versions.invalid.clone() })
    }
}

fn read_file(file: &DataFile, versions: &Versions, table: &FormatSpec) -> Result<ByWriter> {
    let (bytes, path, size) = (crate::open_file(file)?, file.path.to_string_lossy(), versions.size_of(file)?);
    let summary = EventSummary::read(bytes.clone(), &path, size)?;
    check_operation(&summary, &[DELETE_EVENT], &path)?;
    let numbering = Numbering { first_row: None, ..Numbering::of(&summary) };
    let (mut fields, mut rows) = (numbering.fields(), ByWriter::new());
    let id_fields = fields.len();
    fields.extend((!versions.invalid.is_empty()).then_some(EventField::CurrentWriteId));
    let format = FormatSpec { columns: fields.iter().map(|field| field.column()).collect(), ..table.clone() }.open()?;
    let batches = format.read(ReadRequest {
        file: bytes,
        path: path.into_owned(),
        size,
        range: 0..size,
        columns: (0..fields.len()).collect(),
        batch_size: BATCH_ROWS,
        filter: None,
        anomalies: Default::default(),
    })?;
    for batch in batches {
        let mut batch = batch?;
        if let Some(current) = batch.columns().get(id_fields) {
            let counts = |id| versions.invalid.binary_search(&id).is_err();
            let valid = BooleanArray::from_unary(current.as_primitive::<Int64Type>(), counts);
            batch = filter_record_batch(&batch, &valid).map_err(Error::internal)?;
        }
        let ids = numbering.ids(&batch.columns()[..id_fields]);
        for (writer, run) in ids.runs() {
            rows.entry(writer).or_default().extend_from_slice(&ids.rows[run]);
        }
    }
    Ok(rows)
}

impl Deletes {
    /// Whether a file may have rows that do not count. `None` stands for any value.
    pub fn may_hide(&self, write_id: Option<i64>, bucket: Option<i32>) -> bool {
        let is_within =
            |(id, other): &Writer| write_id.is_none_or(|own| own == *id) && bucket.is_none_or(|own| own == *other);
        !self.invalid.is_empty() || self.rows.keys().any(is_within)
    }

    /// Which rows count.
    pub fn live(&self, ids: &Ids) -> BooleanArray {
        let mut live = BooleanBufferBuilder::new(ids.rows.len());
        live.append_n(ids.rows.len(), true);
        for (writer, run) in ids.runs() {
            if self.invalid.binary_search(&writer.0).is_ok() {
                run.for_each(|row| live.set_bit(row, false));
            } else if let Some(deleted) = self.rows.get(&writer) {
                let rows = &ids.rows[run.clone()];
                let found = |row| live.set_bit(run.start + row, false);
                match ids.are_positions || rows.is_sorted() {
                    true => find_in_order(rows, ids.offset, deleted, found),
                    false => find_each(rows, ids.offset, deleted, found),
                }
            }
        }
        live.finish().into()
    }
}

/// Reports the place of each of `rows` that, with `offset` added, is among `deleted`.
fn find_in_order(rows: &[i64], offset: i64, deleted: &[i64], mut found: impl FnMut(usize)) {
    let (first, last) = (rows[0].wrapping_add(offset), rows[rows.len() - 1].wrapping_add(offset));
    let within = &deleted[deleted.partition_point(|id| *id < first)..];
    // The end is near, and a binary search for it would miss the cache at each step.
    let within = &within[..within.iter().take_while(|id| **id <= last).count()];
    if last.abs_diff(first) == rows.len() as u64 - 1 {
        within.iter().for_each(|id| found(id.abs_diff(first) as usize));
    } else if within.len() < rows.len() {
        within.iter().filter_map(|id| rows.binary_search(&id.wrapping_sub(offset)).ok()).for_each(found);
    } else {
        find_each(rows, offset, within, found);
    }
}

fn find_each(rows: &[i64], offset: i64, deleted: &[i64], found: impl FnMut(usize)) {
    (0..rows.len()).filter(|row| deleted.binary_search(&rows[*row].wrapping_add(offset)).is_ok()).for_each(found);
}

/// Before Hive 3 a delta mixed inserts, updates and deletes.
pub(super) fn check_operation(summary: &EventSummary, expected: &[i32], path: &str) -> Result<()> {
    match summary.range(EventField::Operation) {
        _ if summary.rows == 0 => Ok(()),
        _ if !summary.has_events => {
            Err(Error::io("read", path, "it is named like a file of events, and holds bare rows"))
        }
        Some(found) if !found.clone().all(|one| expected.iter().any(|allowed| i64::from(*allowed) == one)) => {
            Err(Error::unsupported(format_args!("The mix of events in {path}"))
                .with_hint("it is in Hive 2's layout: have that Hive run a major compaction"))
        }
        _ => Ok(()),
    }
}
