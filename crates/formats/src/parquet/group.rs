//! Reads one row group, a window of rows at a time.
//!
//! Within a window the predicates come first, and each column is decoded only for the rows that are left when it is
//! first needed.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::{concat, take};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::errors::Result as Decoding;
use skep_error::Result;

use super::damage::{guarded, invalid};
use super::flat::{FlatColumn, Pages, Rows};
use super::reader::{File, Stored};
use crate::RowPredicate;
use crate::scan::Selection;

pub(super) struct Group {
    index: usize,
    /// How many rows of the file come before the group.
    first_row: u64,
    rows: usize,
    /// No row from this one on may pass.
    end: usize,
    window: usize,
    /// The first row of the next window.
    origin: usize,
    /// Opened when first needed.
    decoders: RefCell<BTreeMap<usize, Decoder>>,
    /// By predicate: its verdict on each entry of its column's dictionary, or `None` if it is put to the rows.
    verdicts: RefCell<BTreeMap<usize, Option<Vec<bool>>>>,
}

enum Decoder {
    Flat(FlatColumn),
    /// Gives whole windows. With it is the row that it has reached.
    General(ParquetRecordBatchReader, usize),
}

impl Group {
    pub fn new(file: &File, index: usize, selection: &Selection) -> Self {
        let rows = file.footer.metadata().row_group(index).num_rows() as usize;
        let window = rows.min(selection.window(file.batch_size));
        let first_row = file.group_rows().nth(index).map_or(0, |rows| rows.start);
        let end = (selection.end_of_candidates(first_row..first_row + rows as u64) - first_row) as usize;
        Self {
            index,
            first_row,
            rows,
            end,
            window,
            origin: 0,
            decoders: RefCell::default(),
            verdicts: RefCell::default(),
        }
    }

    pub fn next_window(&mut self, file: &File, selection: &Selection) -> Result<Option<RecordBatch>> {
        while self.origin < self.end {
            let decode = |column, rows: &UInt32Array| guarded(&file.path, || self.decode(file, column, rows));
            let test = |step, predicate: &dyn RowPredicate, rows: &UInt32Array| {
                guarded(&file.path, || self.test_dictionary(file, step, predicate, rows))
            };
            let start = self.first_row + self.origin as u64;
            let all = selection.rows_to_test(start..start + self.window.min(self.rows - self.origin) as u64);
            if all.is_empty() {
                self.origin += self.window;
                continue;
            }
            let (rows, mut decoded) = selection.apply_with(all, decode, test)?;
            let batch = (!rows.is_empty())
                .then(|| selection.output.batch(rows.len(), &mut decoded, |column| decode(column, &rows)));
            self.origin += self.window;
            if batch.is_some() {
                return batch.transpose();
            }
        }
        Ok(None)
    }

    fn decode(&self, file: &File, column: usize, rows: &UInt32Array) -> Decoding<ArrayRef> {
        let ty = file.spec.columns[column].ty.to_arrow();
        let Some(stored) = &file.columns[&column] else { return Ok(new_null_array(&ty, rows.len())) };
        match self.decoder(&mut self.decoders.borrow_mut(), file, column, stored)? {
            Decoder::Flat(flat) => {
                flat.read(Rows { origin: self.origin, chosen: rows.values() }, &stored.conversion, &ty)
            }
            Decoder::General(reader, reached) => {
                let window = reader.nth((self.origin - *reached) / self.window).transpose()?;
                *reached = self.origin + self.window;
                let window = window.filter(|window| window.num_rows() == self.window.min(self.rows - self.origin));
                let window = window
                    .ok_or_else(|| invalid("a row group does not have as many rows as the Parquet footer says"))?;
                let values = window.column(0);
                stored.conversion.apply(&if rows.len() < values.len() {
                    take(values, rows, None)?
                } else {
                    values.clone()
                })
            }
        }
    }

    /// Which rows pass a predicate, where that can be told from their dictionary keys.
    fn test_dictionary(
        &self,
        file: &File,
        step: usize,
        predicate: &dyn RowPredicate,
        rows: &UInt32Array,
    ) -> Decoding<Option<BooleanArray>> {
        let &[column] = predicate.columns() else { return Ok(None) };
        let Some(stored) = file.columns[&column].as_ref().filter(|_| predicate.is_deterministic()) else {
            return Ok(None);
        };
        let mut decoders = self.decoders.borrow_mut();
        let Decoder::Flat(flat) = self.decoder(&mut decoders, file, column, stored)? else { return Ok(None) };
        let rows = Rows { origin: self.origin, chosen: rows.values() };
        let Some(dictionary) = flat.dictionary(rows, &stored.conversion)? else { return Ok(None) };
        let mut verdicts = self.verdicts.borrow_mut();
        let verdicts = verdicts.entry(step).or_insert_with(|| {
            let expected_rows = rows.chosen.len() * self.rows.div_ceil(self.window);
            (dictionary.len() * 2 < expected_rows).then(|| judge(dictionary, predicate))?
        });
        Ok(verdicts.as_ref().map(|verdicts| flat.test(rows, verdicts)))
    }

    fn decoder<'a>(
        &self,
        open: &'a mut BTreeMap<usize, Decoder>,
        file: &File,
        column: usize,
        stored: &Stored,
    ) -> Decoding<&'a mut Decoder> {
        let vacant = match open.entry(column) {
            Entry::Occupied(entry) => return Ok(entry.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let decoding = &file.footer.decoding;
        let chunk = decoding.metadata().row_group(self.index).column(stored.first_leaf);
        let pages = || Pages::new(&file.bytes, chunk, self.rows);
        if let Some(flat) = FlatColumn::open(chunk, decoding.schema().field(stored.root).data_type(), self.end, pages)?
        {
            return Ok(vacant.insert(Decoder::Flat(flat)));
        }
        let schema = decoding.parquet_schema();
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file.bytes.clone(), decoding.clone())
            .with_row_groups(vec![self.index])
            .with_projection(ProjectionMask::roots(schema, [schema.get_column_root_idx(stored.first_leaf)]))
            .with_batch_size(self.window)
            .build()?;
        Ok(vacant.insert(Decoder::General(reader, 0)))
    }
}

/// The predicate's verdict on each entry, and then on NULL.
fn judge(dictionary: &ArrayRef, predicate: &dyn RowPredicate) -> Option<Vec<bool>> {
    let entries = concat(&[dictionary, &new_null_array(dictionary.data_type(), 1)]).ok()?;
    crate::scan::judge(entries, predicate)
}
