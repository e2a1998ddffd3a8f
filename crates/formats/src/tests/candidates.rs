//! Readers that skip the rows which an index has ruled out.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch};
use skep_error::Result;

use super::Table;
use crate::{GroupStatistics, ReadRequest, RowPredicate, ScanFilter};

/// It tests nothing, so the rows that come are all that were read.
struct Only(Vec<Range<u64>>);

impl ScanFilter for Only {
    fn predicates(&self) -> Vec<Arc<dyn RowPredicate>> {
        Vec::new()
    }

    fn may_match(&self, statistics: &dyn GroupStatistics) -> Result<Vec<bool>> {
        Ok(vec![true; statistics.row_counts().len()])
    }

    fn candidate_rows(&self) -> Option<&[Range<u64>]> {
        Some(&self.0)
    }
}

#[test]
fn orc_and_parquet_read_only_the_candidates() {
    let batch = |first| {
        let numbers: ArrayRef = Arc::new(Int32Array::from_iter_values(first..first + 3000));
        RecordBatch::try_from_iter([("n", numbers)]).unwrap()
    };
    let wanted = vec![0..1, 998..1003, 2999..3001, 10_500..10_502, 11_999..12_500];
    let expected = Vec::from_iter(wanted.iter().cloned().flatten().filter(|n| *n < 12_000).map(|n| n.to_string()));
    for format in ["orc", "parquet"] {
        let table = Table::new(format, "n:int").with("orc.row.index.stride", "1000");
        let file = table.write(&[0, 3000, 6000, 9000].map(batch)).unwrap();
        let request = ReadRequest { filter: Some(Arc::new(Only(wanted.clone()))), ..table.request(file) };
        assert_eq!(table.print(request), expected, "{format}");
    }
}

#[test]
fn a_parquet_page_is_right_up_to_the_last_candidate() {
    let value = |row: i32| (row % 3 > 0).then_some(row.wrapping_mul(7919) % 50_021);
    let numbers: ArrayRef = Arc::new(Int32Array::from_iter((0..40_000).map(value)));
    let table = Table::new("parquet", "n:int").with("parquet.enable.dictionary", "false");
    let file = table.write(&[RecordBatch::try_from_iter([("n", numbers)]).unwrap()]).unwrap();
    for last in [1, 2, 65, 9000, 39_998] {
        let filter = Arc::new(Only(vec![0..1, last..last + 1]));
        let request = ReadRequest { filter: Some(filter), ..table.request(file.clone()) };
        let printed = |row| value(row as i32).map_or("NULL".into(), |value| value.to_string());
        assert_eq!(table.print(request), [0, last].map(printed));
    }
}
