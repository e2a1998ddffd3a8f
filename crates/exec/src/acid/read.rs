//! Reading a split of a full ACID table, as a layer over the ORC reader.
//!
//! Statistics prune, and predicates narrow, as for any ORC file. Deleted rows are then dropped from what is left.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Field, Fields, Schema};
use skep_error::{Error, Result};
use skep_formats::{
    Batches, EventSummary, Format, FormatSpec, GroupStatistics, INSERT_EVENT, ReadRequest, RowPredicate, ScanFilter,
};
use skep_warehouse::DataFile;

use super::deletes::{Deletes, check_operation};
use super::ids::{Ids, Numbering};
use super::{FLUSH_LENGTH, Versions};

const UPDATE_EVENT: i32 = 1;

impl Versions {
    /// The index by which a request asks for `ROW__ID`. The one before it is for positions.
    pub(crate) fn row_id_column(format: &FormatSpec) -> usize {
        format.columns.len() + 1
    }

    /// If the request's predicates `may_fail`, they are never shown a deleted row.
    pub(crate) fn read(
        &self,
        file: &DataFile,
        spec: &FormatSpec,
        format: &dyn Format,
        mut request: ReadRequest,
        may_fail: bool,
    ) -> Result<Batches> {
        request.size = self.size_of(file)?;
        let deletes = self.deleted.get(self, spec)?;
        let (row_id, mut predicates) = (Self::row_id_column(spec), Vec::new());
        predicates.extend(request.filter.iter().flat_map(|filter| filter.predicates()));
        let wants_ids =
            request.columns.contains(&row_id) || predicates.iter().any(|test| test.columns().contains(&row_id));

        let original = self.originals.iter().position(|original| original.file.path == file.path);
        let mut numbering = match original.map(|at| &self.originals[at]) {
            Some(original) => {
                Numbering { write_id: Some(original.write_id), bucket: Some(original.bucket), first_row: None }
            }
            None => {
                let summary = EventSummary::read(request.file.clone(), &request.path, request.size)?;
                // Hive 2's compactor keeps the last event of each row, which may be an update.
                let is_base =
                    file.path.iter().nth_back(1).is_some_and(|name| name.as_encoded_bytes().starts_with(b"base_"));
                let expected: &[_] = if is_base { &[INSERT_EVENT, UPDATE_EVENT] } else { &[INSERT_EVENT] };
                check_operation(&summary, expected, &request.path)?;
                Numbering::of(&summary)
            }
        };
        let mut deletes = Some(deletes).filter(|deletes| deletes.may_hide(numbering.write_id, numbering.bucket));
        if deletes.is_none() && !wants_ids {
            return format.read(request);
        }
        if let Some(original) = original {
            numbering.first_row = Some(self.first_row(original)?);
        }

        let fields = numbering.fields();
        let first_id = spec.columns.len();
        let shape = |wanted: &[usize]| Shape::new(wanted, row_id, numbering, first_id..first_id + fields.len().max(1));
        for predicate in predicates.iter_mut().filter(|predicate| predicate.columns().contains(&row_id)) {
            *predicate = Arc::new(OnIds { shape: shape(predicate.columns()), predicate: predicate.clone() });
        }
        if let Some(deletes) = deletes.take_if(|_| may_fail && !predicates.is_empty()) {
            predicates.insert(0, Arc::new(IsLive { shape: shape(&[]), deletes }));
        }
        request.filter = request.filter.map(|pruning| Arc::new(Filter { pruning, predicates }) as _);
        let shape = shape(&request.columns);
        request.columns.clone_from(&shape.read);

        let batches = if fields.is_empty() {
            format.read(request)?
        } else {
            let mut spec = spec.clone();
            spec.columns.extend(fields.iter().map(|field| field.column()));
            spec.open()?.read(request)?
        };
        let finish = move |batch: Result<RecordBatch>| {
            let batch = batch?;
            let (wanted, live) =
                (shape.wanted(&batch)?, deletes.as_ref().map(|deletes| deletes.live(&shape.ids(&batch))));
            match live {
                Some(live) => filter_record_batch(&wanted, &live).map_err(Error::internal),
                None => Ok(wanted),
            }
        };
        Ok(Box::new(batches.map(finish).filter(|batch| !matches!(batch, Ok(batch) if batch.num_rows() == 0))))
    }

    /// How much of a file may be read: the last whole number in its side file, if it has one.
    pub(super) fn size_of(&self, file: &DataFile) -> Result<u64> {
        let is_beside = |side: &&DataFile| {
            side.path.to_string_lossy().strip_suffix(FLUSH_LENGTH) == Some(&*file.path.to_string_lossy())
        };
        let Some(side) = self.flush_lengths.iter().find(is_beside) else { return Ok(file.size) };
        let Some(offset) = (side.size / 8 * 8).checked_sub(8) else { return Ok(0) };
        let mut length = [0; 8];
        crate::open_file(side)?
            .read_exact_at(&mut length, offset)
            .map_err(|cause| Error::io("read", side.path.display(), cause))?;
        Ok(u64::from_be_bytes(length).min(file.size))
    }

    fn first_row(&self, original: usize) -> Result<i64> {
        let count = || {
            let mut totals = HashMap::new();
            let firsts = self.originals.iter().map(|original| {
                let (file, total) =
                    (&original.file, totals.entry((original.write_id, original.bucket)).or_insert(0_i64));
                let rows = EventSummary::read(crate::open_file(file)?, &file.path.to_string_lossy(), file.size)?.rows;
                Ok(std::mem::replace(total, total.wrapping_add_unsigned(rows)))
            });
            firsts.collect()
        };
        self.first_rows.get_or_init(count).as_ref().map(|firsts| firsts[original]).map_err(Error::clone)
    }
}

/// Columns that may include `ROW__ID`, in terms of those that the file has.
struct Shape {
    /// The table's own, and then what the ids are made from.
    read: Vec<usize>,
    own: usize,
    /// Where `ROW__ID` goes among the table's own.
    row_id: Option<usize>,
    numbering: Numbering,
}

impl Shape {
    fn new(wanted: &[usize], row_id: usize, numbering: Numbering, ids: Range<usize>) -> Self {
        let own = wanted.iter().copied().filter(|column| *column != row_id);
        let row_id = wanted.iter().position(|column| *column == row_id);
        Self { own: own.clone().count(), read: own.chain(ids).collect(), row_id, numbering }
    }

    fn ids<'a>(&self, batch: &'a RecordBatch) -> Ids<'a> {
        self.numbering.ids(&batch.columns()[self.own..])
    }

    fn wanted(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = batch.columns()[..self.own].to_vec();
        if let Some(position) = self.row_id {
            columns.insert(position, self.ids(batch).to_struct()?);
        }
        let field = |column: &ArrayRef| Field::new("", column.data_type().clone(), true);
        let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Fields>()));
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(schema, columns, &options).map_err(Error::internal)
    }
}

struct Filter {
    pruning: Arc<dyn ScanFilter>,
    predicates: Vec<Arc<dyn RowPredicate>>,
}

impl ScanFilter for Filter {
    fn predicates(&self) -> Vec<Arc<dyn RowPredicate>> {
        self.predicates.clone()
    }

    fn may_match(&self, statistics: &dyn GroupStatistics) -> Result<Vec<bool>> {
        self.pruning.may_match(statistics)
    }

    fn candidate_rows(&self) -> Option<&[Range<u64>]> {
        self.pruning.candidate_rows()
    }
}

/// A predicate that reads `ROW__ID`.
struct OnIds {
    predicate: Arc<dyn RowPredicate>,
    shape: Shape,
}

impl RowPredicate for OnIds {
    fn columns(&self) -> &[usize] {
        &self.shape.read
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        self.predicate.evaluate(&self.shape.wanted(batch)?)
    }
}

struct IsLive {
    deletes: Arc<Deletes>,
    shape: Shape,
}

impl RowPredicate for IsLive {
    fn columns(&self) -> &[usize] {
        &self.shape.read
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        Ok(self.deletes.live(&self.shape.ids(batch)))
    }
}
