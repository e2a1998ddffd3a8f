//! The ids of a file's rows. Whatever the footer tells of them is not decoded.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array, Int64Array, StructArray};
use arrow::datatypes::{ArrowPrimitiveType, Int32Type, Int64Type};
use skep_error::{Error, Result};
use skep_formats::{EventField, EventSummary};
use skep_plan::VirtualColumn;
use skep_types::HiveType;

/// A write id and a `bucketid`: the part of an id that many rows share.
pub(super) type Writer = (i64, i32);

/// How one file gives its rows' ids.
#[derive(Debug, Clone, Copy)]
pub(super) struct Numbering {
    /// Each is `None` if it differs from row to row.
    pub write_id: Option<i64>,
    pub bucket: Option<i32>,
    /// That of the first row, if each later row has the next.
    pub first_row: Option<i64>,
}

impl Numbering {
    pub fn of(summary: &EventSummary) -> Self {
        let only =
            |field| summary.range(field).filter(|range| range.start() == range.end()).map(|range| *range.start());
        let (write_id, bucket) = (only(EventField::WriteId), only(EventField::Bucket).map(|bucket| bucket as i32));
        let rows = summary.range(EventField::RowId).filter(|_| write_id.is_some() && bucket.is_some());
        let unbroken = rows.filter(|rows| rows.end().abs_diff(*rows.start()).checked_add(1) == Some(summary.rows));
        Self { write_id, bucket, first_row: unbroken.map(|rows| *rows.start()) }
    }

    /// The fields of the events that must be decoded.
    pub fn fields(self) -> Vec<EventField> {
        let known = [self.write_id.is_some(), self.bucket.is_some(), self.first_row.is_some()];
        let fields = [EventField::WriteId, EventField::Bucket, EventField::RowId].into_iter().zip(known);
        fields.filter(|(_, is_known)| !is_known).map(|(field, _)| field).collect()
    }

    /// `columns` are the [`fields`](Self::fields), or if there are none the rows' positions in the file.
    pub fn ids(self, columns: &[ArrayRef]) -> Ids<'_> {
        let (rows, mut leading) = (columns.len() - 1, columns.iter());
        Ids {
            write_ids: Part::next::<Int64Type>(self.write_id, &mut leading),
            buckets: Part::next::<Int32Type>(self.bucket, &mut leading),
            rows: columns[rows].as_primitive::<Int64Type>().values(),
            offset: self.first_row.unwrap_or(0),
            are_positions: self.first_row.is_some(),
        }
    }
}

/// The ids of a batch.
pub(super) struct Ids<'a> {
    write_ids: Part<'a, i64>,
    buckets: Part<'a, i32>,
    /// Each row's number, less `offset`.
    pub rows: &'a [i64],
    pub offset: i64,
    /// Otherwise they are what the file says, and may be in any order.
    pub are_positions: bool,
}

enum Part<'a, T> {
    Same(T),
    Each(&'a [T]),
}

impl<'a, T: arrow::datatypes::ArrowNativeType> Part<'a, T> {
    fn next<A: ArrowPrimitiveType<Native = T>>(known: Option<T>, columns: &mut std::slice::Iter<'a, ArrayRef>) -> Self {
        known.map_or_else(
            || Self::Each(columns.next().map_or(&[][..], |column| column.as_primitive::<A>().values())),
            Self::Same,
        )
    }

    /// The value of the first of these rows, and where it stops repeating.
    fn run(&self, rows: Range<usize>) -> (T, usize) {
        match self {
            Self::Same(value) => (*value, rows.end),
            Self::Each(values) => {
                let first = values[rows.start];
                (first, rows.start + values[rows].iter().take_while(|value| **value == first).count())
            }
        }
    }

    fn to_vec(&self, rows: usize) -> Vec<T> {
        match self {
            Self::Same(value) => vec![*value; rows],
            Self::Each(values) => values.to_vec(),
        }
    }
}

impl Ids<'_> {
    /// The runs of rows that have one writer.
    pub fn runs(&self) -> impl Iterator<Item = (Writer, Range<usize>)> {
        let mut start = 0;
        std::iter::from_fn(move || {
            (start < self.rows.len()).then(|| {
                let (write_id, end) = self.write_ids.run(start..self.rows.len());
                let (bucket, end) = self.buckets.run(start..end);
                ((write_id, bucket), std::mem::replace(&mut start, end)..end)
            })
        })
    }

    /// The values of `ROW__ID`.
    pub fn to_struct(&self) -> Result<ArrayRef> {
        let length = self.rows.len();
        let members: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from(self.write_ids.to_vec(length))),
            Arc::new(Int32Array::from(self.buckets.to_vec(length))),
            Arc::new(Int64Array::from_iter_values(self.rows.iter().map(|row| row.wrapping_add(self.offset)))),
        ];
        let fields = HiveType::struct_fields(&VirtualColumn::row_id_fields());
        Ok(Arc::new(StructArray::try_new(fields, members, None).map_err(Error::internal)?))
    }
}
