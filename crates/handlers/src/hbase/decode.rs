//! Makes arrays of a page of HBase's rows, a column at a time.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryViewArray, BooleanArray, Decimal128Array, Int64Array, PrimitiveArray,
    RecordBatch, RecordBatchOptions,
};
use arrow::datatypes::{Fields, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, Schema};
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_formats::{Anomalies, FieldSerDe, maps};
use skep_thrift::hbase::{Cell, Rows};
use skep_types::{Column, HiveType};

use super::NANOS_PER_MILLI;
use super::mapping::{Encoding, Entries, Mapped, Mapping, Source};

/// Where a value lies in a page, unless it has no cell.
type Span = Option<Range<usize>>;

pub(super) struct Decoder<'a> {
    pub mapping: &'a Mapping,
    pub page: &'a Rows,
    pub anomalies: &'a Anomalies,
}

impl Decoder<'_> {
    pub fn batch(&self, columns: &[usize]) -> Result<RecordBatch> {
        let wanted = columns.iter().map(|column| &self.mapping.columns[*column]);
        let schema = Schema::new(wanted.clone().map(|mapped| mapped.column.to_arrow()).collect::<Fields>());
        let arrays = wanted.map(|mapped| self.column(mapped)).try_collect()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.page.rows.len()));
        RecordBatch::try_new_with_options(Arc::new(schema), arrays, &options).map_err(Error::internal)
    }

    fn column(&self, Mapped { column, source }: &Mapped) -> Result<ArrayRef> {
        let text = &self.mapping.values;
        match source {
            Source::Key(encoding) => {
                self.values(self.page.rows.iter().map(|row| Some(row.key.clone())), column, *encoding, text)
            }
            Source::Cell { family, qualifier, encoding } => {
                let find = |cells: &[Cell]| {
                    let place = cells.binary_search_by(|cell| self.name(cell).cmp(&(family, qualifier)));
                    Some(cells[place.ok()?].value.clone())
                };
                self.values(self.rows().map(find), column, *encoding, text)
            }
            Source::Map(entries) => self.map(entries, &column.name),
            Source::Timestamp => {
                let latest = self.rows().map(|cells| cells.iter().map(|cell| cell.timestamp).max());
                if column.ty == HiveType::BigInt {
                    return Ok(Arc::new(latest.collect::<Int64Array>()));
                }
                let nanos = latest.map(|millis| Some(i128::from(millis.filter(is_within_years)?) * NANOS_PER_MILLI));
                Ok(Arc::new(nanos.collect::<Decimal128Array>().with_data_type(column.ty.to_arrow())))
            }
        }
    }

    /// As in Hive, a cell with an empty value makes no entry, and a row without entries has an empty map.
    fn map(&self, Entries { family, prefix, hides_prefix, key, value }: &Entries, name: &str) -> Result<ArrayRef> {
        let (mut found, hidden) = (Vec::new(), if *hides_prefix { prefix.len() } else { 0 });
        let mut lengths = Vec::with_capacity(self.page.rows.len());
        for cells in self.rows() {
            let (before, first) = (found.len(), cells.partition_point(|cell| self.name(cell) < (family, prefix)));
            let is_wanted =
                |cell: &&Cell| matches!(self.name(cell), (own, name) if own == family && name.starts_with(prefix));
            found.extend(cells[first..].iter().take_while(is_wanted).filter(|cell| !cell.value.is_empty()));
            lengths.push(found.len() - before);
        }
        let text = &self.mapping.entries;
        let keys = found.iter().map(|cell| Some(cell.qualifier.start + hidden..cell.qualifier.end));
        let keys = self.values(keys, &Column::new(name, key.0.clone()), key.1, text)?;
        let values = found.iter().map(|cell| Some(cell.value.clone()));
        let values = self.values(values, &Column::new(name, value.0.clone()), value.1, text)?;
        maps(&key.0, &value.0, lengths, [keys, values], None).map_err(Error::internal)
    }

    fn values(
        &self,
        spans: impl Iterator<Item = Span>,
        column: &Column,
        encoding: Encoding,
        text: &FieldSerDe,
    ) -> Result<ArrayRef> {
        if encoding == Encoding::Text {
            return text.decode(&self.page.bytes, spans, column, self.anomalies);
        }
        let values = spans.map(|span| Some(&self.page.bytes[span?]));
        Ok(match column.ty {
            HiveType::Boolean => Arc::new(values.map(|value| Some(*value?.first()? != 0)).collect::<BooleanArray>()),
            HiveType::TinyInt => self.numbers::<Int8Type, 1>(values, column, i8::from_be_bytes),
            HiveType::SmallInt => self.numbers::<Int16Type, 2>(values, column, i16::from_be_bytes),
            HiveType::Int => self.numbers::<Int32Type, 4>(values, column, i32::from_be_bytes),
            HiveType::BigInt => self.numbers::<Int64Type, 8>(values, column, i64::from_be_bytes),
            HiveType::Float => self.numbers::<Float32Type, 4>(values, column, f32::from_be_bytes),
            HiveType::Double => self.numbers::<Float64Type, 8>(values, column, f64::from_be_bytes),
            _ => Arc::new(values.collect::<BinaryViewArray>()),
        })
    }

    /// As in Hive, a number is the first bytes of a longer value, and a shorter value is NULL.
    fn numbers<'b, T: ArrowPrimitiveType, const N: usize>(
        &self,
        values: impl Iterator<Item = Option<&'b [u8]>>,
        column: &Column,
        read: impl Fn([u8; N]) -> T::Native,
    ) -> ArrayRef {
        let (mut misses, mut example) = (0, None);
        let numbers = values.map(|value| {
            let value = value.filter(|value| !value.is_empty())?;
            if value.len() < N {
                misses += 1;
                example.get_or_insert(value);
            }
            value.first_chunk().copied().map(&read)
        });
        let numbers: PrimitiveArray<T> = numbers.collect();
        example.into_iter().for_each(|example| self.anomalies.unparsable(column, misses, example));
        Arc::new(numbers)
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.page.rows.iter().map(|row| &self.page.cells[row.cells.clone()])
    }

    fn name(&self, cell: &Cell) -> (&[u8], &[u8]) {
        (&self.page.bytes[cell.family.clone()], &self.page.bytes[cell.qualifier.clone()])
    }
}

/// Some programs put other numbers than times in their cells' timestamps.
fn is_within_years(millis: &i64) -> bool {
    const YEAR_10000: i64 = 253_402_300_800_000;
    (0..YEAR_10000).contains(millis)
}
