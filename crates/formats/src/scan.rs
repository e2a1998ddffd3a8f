//! What every format's reader shares: applying predicates in turn, and assembling batches.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{Schema, SchemaRef};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

use crate::{Batches, ReadRequest, RowPredicate, ScanFilter};

/// Predicates leave few rows of a window, so theirs is larger than a batch.
const BATCHES_PER_FILTERED_WINDOW: usize = 4;

/// Turns a function that gives the next batch into an iterator, which ends at the first error.
pub(crate) fn batches(mut next: impl FnMut() -> Result<Option<RecordBatch>> + Send + 'static) -> Batches {
    let mut failed = false;
    Box::new(std::iter::from_fn(move || {
        if failed {
            return None;
        }
        next().inspect_err(|_| failed = true).transpose()
    }))
}

/// Like [`batches`], for a function whose batches may be longer than `batch_size`.
pub(crate) fn batches_of(
    batch_size: usize,
    mut next: impl FnMut() -> Result<Option<RecordBatch>> + Send + 'static,
) -> Batches {
    let (batch_size, mut surplus) = (batch_size.max(1), None);
    batches(move || {
        let Some(rows) = surplus.take().map(Ok).or_else(|| next().transpose()).transpose()? else { return Ok(None) };
        if rows.num_rows() <= batch_size {
            return Ok(Some(rows));
        }
        surplus = Some(rows.slice(batch_size, rows.num_rows() - batch_size));
        Ok(Some(rows.slice(0, batch_size)))
    })
}

/// 0, 1, 2 and so on.
pub(crate) fn first_rows(count: usize) -> UInt32Array {
    const SHARED: u32 = 1 << 15;
    static ROWS: LazyLock<UInt32Array> = LazyLock::new(|| UInt32Array::from_iter_values(0..SHARED));
    if (1024..=SHARED as usize).contains(&count) {
        return ROWS.slice(0, count);
    }
    UInt32Array::from_iter_values(0..count as u32)
}

/// A predicate's verdict on each entry of a dictionary. `None` if it fails, as it may on an entry that no row which
/// reaches it has.
pub(crate) fn judge(entries: ArrayRef, predicate: &dyn RowPredicate) -> Option<Vec<bool>> {
    let verdicts = predicate.evaluate(&RecordBatch::try_from_iter([("entries", entries)]).ok()?).ok()?;
    Some(verdicts.iter().map(|verdict| verdict == Some(true)).collect())
}

/// Arrays of the same rows, by their column's index in the table.
pub(crate) type Decoded = BTreeMap<usize, ArrayRef>;

/// Some of a table's columns, in the order that a batch is to have them.
pub(crate) struct Projection {
    pub columns: Vec<usize>,
    pub schema: SchemaRef,
}

impl Projection {
    /// `extra` are numbered on from the table's.
    fn new(table: &[Column], extra: &[Column], columns: &[usize]) -> Result<Self> {
        let fields = columns.iter().map(|&column| match table.iter().chain(extra).nth(column) {
            Some(column) => Ok(column.to_arrow()),
            None => Err(Error::internal(format_args!("A scan asked for column {column} of {}", table.len()))),
        });
        Ok(Self { columns: columns.to_vec(), schema: Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)) })
    }

    /// Takes each column from `decoded`, first adding those that it lacks.
    pub fn batch(
        &self,
        rows: usize,
        decoded: &mut Decoded,
        mut decode: impl FnMut(usize) -> Result<ArrayRef>,
    ) -> Result<RecordBatch> {
        for &column in &self.columns {
            if let Entry::Vacant(entry) = decoded.entry(column) {
                entry.insert(decode(column)?);
            }
        }
        let arrays = self.columns.iter().map(|column| decoded[column].clone()).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options).map_err(Error::internal)
    }
}

/// The columns and rows that a request asks for.
pub(crate) struct Selection {
    pub output: Projection,
    steps: Vec<(Arc<dyn RowPredicate>, Projection)>,
    filter: Option<Arc<dyn ScanFilter>>,
}

impl Selection {
    pub fn new(table: &[Column], request: &ReadRequest) -> Result<Self> {
        Self::over(table, &[], request)
    }

    /// For a format that gives each row's offset, as the column after the table's last.
    pub fn with_offsets(table: &[Column], request: &ReadRequest) -> Result<Self> {
        Self::over(table, &[Column::new("offset", HiveType::BigInt)], request)
    }

    fn over(table: &[Column], extra: &[Column], request: &ReadRequest) -> Result<Self> {
        let predicates = request.filter.iter().flat_map(|filter| filter.predicates());
        let steps = predicates.map(|step| Projection::new(table, extra, step.columns()).map(|input| (step, input)));
        let (steps, filter) = (steps.collect::<Result<_>>()?, request.filter.clone());
        Ok(Self { output: Projection::new(table, extra, &request.columns)?, steps, filter })
    }

    /// How many rows a columnar format should take at once.
    pub fn window(&self, batch_size: usize) -> usize {
        let is_filtered = self.steps.iter().any(|(predicate, _)| predicate.is_needed());
        batch_size.max(1).saturating_mul(if is_filtered { BATCHES_PER_FILTERED_WINDOW } else { 1 })
    }

    /// The output columns of those `rows` that pass, if any do.
    pub fn select(
        &self,
        rows: UInt32Array,
        decode: impl Fn(usize, &UInt32Array) -> Result<ArrayRef>,
    ) -> Result<Option<RecordBatch>> {
        let (rows, mut decoded) = self.apply(rows, &decode)?;
        if rows.is_empty() {
            return Ok(None);
        }
        self.output.batch(rows.len(), &mut decoded, |column| decode(column, &rows)).map(Some)
    }

    pub fn has_predicates(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Whether any of these rows of the file may pass.
    pub fn may_keep(&self, rows: Range<u64>) -> bool {
        self.candidates(rows).is_none_or(|mut candidates| candidates.next().is_some())
    }

    /// Where the last of these rows that may pass ends.
    pub fn end_of_candidates(&self, rows: Range<u64>) -> u64 {
        self.candidates(rows.clone())
            .map_or(rows.end, |candidates| candidates.last().map_or(rows.start, |last| last.end))
    }

    /// Those of a window of the file's rows that may pass, counted from its start.
    pub fn rows_to_test(&self, window: Range<u64>) -> UInt32Array {
        let within = |rows: Range<u64>| (rows.start - window.start) as u32..(rows.end - window.start) as u32;
        match self.candidates(window.clone()) {
            Some(candidates) => candidates.flat_map(within).collect(),
            None => first_rows((window.end - window.start) as usize),
        }
    }

    fn candidates(&self, rows: Range<u64>) -> Option<impl Iterator<Item = Range<u64>>> {
        let all = self.filter.as_ref()?.candidate_rows()?;
        let reaching = all[all.partition_point(|range| range.end <= rows.start)..].iter();
        let overlapping = reaching.take_while(move |range| range.start < rows.end);
        Some(overlapping.map(move |range| range.start.max(rows.start)..range.end.min(rows.end)))
    }

    pub fn predicate_columns(&self) -> BTreeSet<usize> {
        self.steps.iter().flat_map(|(_, input)| &input.columns).copied().collect()
    }

    /// Every column that has to be read.
    pub fn columns(&self) -> BTreeSet<usize> {
        self.predicate_columns().into_iter().chain(self.output.columns.iter().copied()).collect()
    }

    /// Narrows `rows` to those that pass, calling `decode` once for each predicate column with the rows left by then.
    /// Also returns the output columns that were decoded on the way. The caller numbers the rows, in ascending order.
    pub fn apply(
        &self,
        rows: UInt32Array,
        decode: impl Fn(usize, &UInt32Array) -> Result<ArrayRef>,
    ) -> Result<(UInt32Array, Decoded)> {
        self.apply_with(rows, decode, |_, _, _| Ok(None))
    }

    /// Like [`apply`](Self::apply), for a format that can sometimes `test` rows without decoding them. It is given the
    /// predicate's position too.
    pub fn apply_with(
        &self,
        mut rows: UInt32Array,
        decode: impl Fn(usize, &UInt32Array) -> Result<ArrayRef>,
        test: impl Fn(usize, &dyn RowPredicate, &UInt32Array) -> Result<Option<BooleanArray>>,
    ) -> Result<(UInt32Array, Decoded)> {
        let mut decoded = Decoded::new();
        for (step, (predicate, input)) in self.steps.iter().enumerate().filter(|(_, step)| step.0.is_needed()) {
            let passes = match test(step, predicate.as_ref(), &rows)? {
                Some(passes) => passes,
                None => predicate.evaluate(&input.batch(rows.len(), &mut decoded, |column| decode(column, &rows))?)?,
            };
            let later = self.steps[step + 1..].iter().map(|(_, input)| input).chain([&self.output]);
            decoded.retain(|column, _| later.clone().any(|projection| projection.columns.contains(column)));

            let passed = passes.true_count();
            predicate.record(rows.len(), passed);
            if passed == rows.len() {
                continue;
            }
            let kept = positions_of(&passes, passed);
            if passed == 0 {
                return Ok((kept, Decoded::new()));
            }
            for array in decoded.values_mut() {
                *array = take(array, &kept, None).map_err(Error::internal)?;
            }
            // Rows ascend, so these are all from the first.
            rows = match rows.values().last() == Some(&(rows.len() as u32 - 1)) {
                true => kept,
                false => take(&rows, &kept, None).map_err(Error::internal)?.as_primitive().clone(),
            };
        }
        Ok((rows, decoded))
    }
}

/// Where the `count` trues of a mask are.
fn positions_of(mask: &BooleanArray, count: usize) -> UInt32Array {
    /// The places of the ones in each byte.
    static ONES: [[u32; 8]; 256] = {
        let (mut ones, mut byte) = ([[0; 8]; 256], 0);
        while byte < 256 {
            let (mut rest, mut found) = (byte as u8, 0);
            while rest != 0 {
                ones[byte][found] = rest.trailing_zeros();
                (rest, found) = (rest & (rest - 1), found + 1);
            }
            byte += 1;
        }
        ones
    };
    let trues = mask.nulls().map_or_else(|| mask.values().clone(), |nulls| mask.values() & nulls.inner());
    if count < mask.len() / 16 {
        let mut positions = Vec::with_capacity(count);
        positions.extend(trues.set_indices_u32());
        return positions.into();
    }
    // Writing eight for every byte, and keeping only the right ones, leaves the processor nothing to guess.
    let (mut positions, mut filled, mut first) = (vec![0; count + 8], 0, 0);
    for word in trues.bit_chunks().iter_padded() {
        for byte in word.to_le_bytes().map(usize::from) {
            positions[filled..filled + 8].iter_mut().zip(&ONES[byte]).for_each(|(slot, one)| *slot = first + one);
            (filled, first) = (filled + byte.count_ones() as usize, first + 8);
        }
    }
    positions.truncate(count);
    positions.into()
}
