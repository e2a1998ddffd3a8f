//! Finding the file of each row, from its dynamic partition and its number.

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use datafusion::common::hash_utils::RandomState;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use skep_error::Result;
use skep_types::print::Printer;
use skep_types::{HiveType, Release};

use super::WriteSpec;

/// A file's partition values and its number.
pub(super) type Label = (Vec<String>, Option<u32>);

const RECENT_KEYS: usize = 1 << 12;

/// Counts the files from zero, in the order in which they first appear.
#[derive(Default)]
pub(super) struct Router {
    /// From a partition's printed values, each followed by where it starts, to those values apart.
    partitions: IndexMap<Vec<u8>, Vec<String>, RandomState>,
    /// The index of each file's partition, and its number. Empty unless the write is numbered.
    numbered: IndexSet<(usize, u32), RandomState>,
    /// Where the only key is an integer or a date: recent values, by their low bits, each with its partition's index.
    recent: Vec<Option<(i64, usize)>>,
}

impl Router {
    /// The index of each row's file, given the columns that follow the data.
    pub fn route(&mut self, columns: &[ArrayRef], spec: &WriteSpec) -> Result<Vec<usize>> {
        let (keys, numbers) = columns.split_at(spec.partition_types.len());
        let mut files = self.partition_indexes(keys, spec)?;
        if let [numbers] = numbers {
            files.resize(numbers.len(), 0);
            for (file, number) in files.iter_mut().zip(numbers.as_primitive::<Int32Type>().values()) {
                *file = self.numbered.insert_full((*file, number.cast_unsigned())).0;
            }
        }
        spec.check_file_count(self.file_count())?;
        Ok(files)
    }

    fn partition_indexes(&mut self, columns: &[ArrayRef], spec: &WriteSpec) -> Result<Vec<usize>> {
        let typed = columns.iter().zip(&spec.partition_types);
        let zone = spec.format.zone;
        let printer = |(column, ty): (_, &HiveType)| match ty.is_decimal() {
            // Every release names a partition without the trailing zeros, as Hive 3 casts it.
            true => Printer::new(&Release::Hive3.cast(column, ty, &HiveType::String, zone)?, &HiveType::String, zone),
            false => Printer::new(column, ty, zone),
        };
        let printers: Vec<_> = typed.map(printer).try_collect()?;
        let (mut key, mut spans) = (Vec::new(), Vec::new());
        let (mut indexes, numbers) = (Vec::<usize>::new(), only_numbers(columns));
        if numbers.is_some() {
            self.recent.resize(RECENT_KEYS, None);
        }
        for row in 0..columns.first().map_or(0, |column| column.len()) {
            let number = numbers.as_ref().map(|numbers| numbers[row]);
            if let Some(number) = number
                && let Some((_, index)) =
                    self.recent[number as usize % RECENT_KEYS].filter(|(known, _)| *known == number)
            {
                indexes.push(index);
                continue;
            }
            key.clear();
            spans.clear();
            for printer in &printers {
                let start = key.len();
                if !printer.is_null(row) {
                    printer.write(row, &mut key);
                }
                if key.len() == start {
                    key.extend_from_slice(spec.default_partition.as_bytes());
                }
                spans.push(start..key.len());
                key.extend_from_slice(&start.to_le_bytes());
            }
            // Rows often come in runs, and comparing is cheaper than hashing.
            let previous = indexes
                .last()
                .copied()
                .filter(|&last| self.partitions.get_index(last).is_some_and(|(known, _)| *known == key));
            indexes.push(match previous.or_else(|| self.partitions.get_index_of(&key)) {
                Some(index) => index,
                None => {
                    spec.check_partition_count(self.partitions.len() + 1)?;
                    let values = spans.iter().map(|span| String::from_utf8_lossy(&key[span.clone()]).into_owned());
                    self.partitions.insert_full(key.clone(), values.collect()).0
                }
            });
            if let Some(number) = number {
                self.recent[number as usize % RECENT_KEYS] = Some((number, indexes[row]));
            }
        }
        Ok(indexes)
    }

    /// A write that routes no rows has file 0, with no values and no number.
    pub fn label(&self, file: usize) -> Label {
        let (partition, number) = self.numbered.get_index(file).map_or((file, None), |(at, n)| (*at, Some(*n)));
        (self.partitions.get_index(partition).map(|(_, values)| values.clone()).unwrap_or_default(), number)
    }

    pub fn file_count(&self) -> usize {
        self.partitions.len().max(self.numbered.len())
    }
}

/// The keys, if they are one column of integers or dates with no NULL.
fn only_numbers(columns: &[ArrayRef]) -> Option<ScalarBuffer<i64>> {
    let [column] = columns else { return None };
    let are_numbers =
        column.null_count() == 0 && (column.data_type().is_integer() || *column.data_type() == DataType::Date32);
    let numbers = are_numbers.then(|| cast(column, &DataType::Int64).ok())??;
    Some(numbers.as_primitive::<Int64Type>().values().clone())
}
