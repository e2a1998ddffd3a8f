//! The dates and timestamps that a columnar file gives back changed. Its other values all come back as they were.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Date32Type, Decimal128Type};
use skep_types::calendar::{FIRST_GREGORIAN_DAY, NANOS_PER_DAY};
use skep_types::{Column, HiveType};

/// 5 to 14 October 1582.
const MISSING_DAYS: Range<i32> = FIRST_GREGORIAN_DAY - 10..FIRST_GREGORIAN_DAY;

pub(crate) struct Losses<F> {
    /// Whether dates are written in the calendar that is Julian before the reform.
    pub hybrid_dates: bool,
    pub changes_timestamp: F,
}

/// Whether the hybrid calendar lacks this timestamp's day.
pub(crate) fn is_in_missing_days(timestamp: i128) -> bool {
    let midnight = |day| i128::from(day) * i128::from(NANOS_PER_DAY);
    (midnight(MISSING_DAYS.start)..midnight(MISSING_DAYS.end)).contains(&timestamp)
}

impl<F: Fn(i128) -> bool> Losses<F> {
    pub fn touch(&self, arrays: &[ArrayRef], columns: &[Column]) -> bool {
        arrays.iter().zip(columns).any(|(array, column)| self.change(array, &column.ty))
    }

    fn change(&self, array: &ArrayRef, ty: &HiveType) -> bool {
        match ty {
            HiveType::Date if self.hybrid_dates => {
                array.as_primitive::<Date32Type>().iter().flatten().any(|day| MISSING_DAYS.contains(&day))
            }
            HiveType::Timestamp | HiveType::TimestampLocalTz => {
                array.as_primitive::<Decimal128Type>().iter().flatten().any(&self.changes_timestamp)
            }
            HiveType::Array(element) => {
                let lists = array.as_list::<i32>();
                self.change(&in_use(lists.values(), lists.offsets()), element)
            }
            HiveType::Map(key, value) => {
                let maps = array.as_map();
                self.change(&in_use(maps.keys(), maps.offsets()), key)
                    || self.change(&in_use(maps.values(), maps.offsets()), value)
            }
            HiveType::Struct(fields) => self.touch(array.as_struct().columns(), fields),
            HiveType::Union(alternatives) => {
                array.as_struct().columns()[1..].iter().zip(alternatives).any(|(array, ty)| self.change(array, ty))
            }
            _ => false,
        }
    }
}

/// A slice of lists still holds the members of all the others.
fn in_use(members: &ArrayRef, offsets: &[i32]) -> ArrayRef {
    let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
    members.slice(start, end - start)
}
