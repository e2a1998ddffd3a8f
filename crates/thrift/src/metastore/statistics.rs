//! Column statistics.

use super::Wrapped;
use crate::records;

/// Hive 4 keeps each engine's statistics apart, and this is its own name.
pub const ENGINE: &str = "hive";

/// Declares the statistics of the types that have a least and a greatest value.
macro_rules! ranges {
    ($($name:ident: $bound:ty),*) => {
        records! {$(
            $name {
                1 low: Option<$bound>, 2 high: Option<$bound>, 3 nulls: i64, 4 distinct: i64,
                5 bit_vector: Option<Vec<u8>>, 6 histogram: Option<Vec<u8>>,
            }
        )*}
    };
}

ranges!(LongStatistics: i64, DoubleStatistics: f64, DecimalStatistics: Decimal, TimeStatistics: Wrapped<i64>);

records! {
    /// `unscaled` is in two's complement, with the most significant byte first.
    Decimal { 1 unscaled: Vec<u8>, 3 scale: i16 }
    BooleanStatistics { 1 trues: i64, 2 falses: i64, 3 nulls: i64 }
    StringStatistics {
        1 max_length: i64, 2 average_length: f64, 3 nulls: i64, 4 distinct: i64, 5 bit_vector: Option<Vec<u8>>,
    }
    BinaryStatistics { 1 max_length: i64, 2 average_length: f64, 3 nulls: i64 }
    /// A union.
    StatisticsData {
        1 boolean: Option<BooleanStatistics>, 2 long: Option<LongStatistics>, 3 double: Option<DoubleStatistics>,
        4 string: Option<StringStatistics>, 5 binary: Option<BinaryStatistics>, 6 decimal: Option<DecimalStatistics>,
        /// In days.
        7 date: Option<TimeStatistics>,
        /// In seconds. Before Hive 4 they travel as `long`.
        8 timestamp: Option<TimeStatistics>,
    }
    ColumnStatisticsObject { 1 column: String, 2 ty: String, 3 data: StatisticsData }
    /// What some statistics describe.
    StatisticsSubject {
        1 is_table: bool, 2 database: String, 3 table: String, 4 partition: Option<String>,
        5 last_analyzed: Option<i64>, 6 catalog: Option<String>,
    }
    ColumnStatistics {
        1 subject: StatisticsSubject, 2 columns: Vec<ColumnStatisticsObject>, 3 is_compliant: Option<bool>,
        4 engine: Option<String>,
    }

    TableStatisticsRequest {
        1 database: String, 2 table: String, 3 columns: Vec<String>, 4 catalog: Option<String>,
        5 valid_write_ids: Option<String>, 6 engine: Option<String>,
    }
    PartitionStatisticsRequest {
        1 database: String, 2 table: String, 3 columns: Vec<String>, 4 partitions: Vec<String>,
        5 catalog: Option<String>, 6 valid_write_ids: Option<String>, 7 engine: Option<String>,
    }
    AggregateStatistics { 1 columns: Vec<ColumnStatisticsObject>, 2 partitions_found: i64 }
    SetStatisticsRequest {
        1 statistics: Vec<ColumnStatistics>, 2 merge: Option<bool>, 3 write_id: Option<i64>,
        4 valid_write_ids: Option<String>, 5 engine: Option<String>,
    }
}

impl ColumnStatisticsObject {
    /// As Hive 2 and 3 can read it.
    pub fn before_hive_4(mut self) -> Self {
        if let Some(TimeStatistics { low, high, nulls, distinct, bit_vector, histogram }) = self.data.timestamp.take() {
            let (low, high) = (low.map(|low| low.0), high.map(|high| high.0));
            self.data.long = Some(LongStatistics { low, high, nulls, distinct, bit_vector, histogram });
        }
        self
    }
}
