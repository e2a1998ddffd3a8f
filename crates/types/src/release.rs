//! The releases of Hive whose answers can be asked for, and where their casts differ from Hive 4's.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Date32Array, Decimal128Array};
use arrow::compute::nullif;
use arrow::datatypes::Decimal128Type;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use crate::calendar::split_days;
use crate::parse::{hive2, hive3};
use crate::{HiveType, Zone, can_cast, cast, convert_members, print, text, views};

/// Hive 2.3, 3.1 or 4.0. A later one is greater.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Release {
    Hive2,
    Hive3,
    #[default]
    Hive4,
}

impl Release {
    /// From the value of `skep.hive.version`.
    pub fn numbered(number: &str) -> Self {
        match number {
            "2" => Self::Hive2,
            "3" => Self::Hive3,
            _ => Self::Hive4,
        }
    }

    /// [`cast`], as this release has it.
    pub fn cast(self, array: &ArrayRef, from: &HiveType, to: &HiveType, zone: Tz) -> Result<ArrayRef> {
        use HiveType::{BigInt, Boolean, Date, Decimal, String, Timestamp};
        if self == Self::Hive4 || from == to || !can_cast(from, to) {
            return cast(array, from, to, zone);
        }
        from.check_layout(array)?;
        let is_hive2 = self == Self::Hive2;
        let is_quantity = |ty: &HiveType| ty.is_numeric() || *ty == Boolean;
        let texts = || array.as_binary_view().iter().map(|value| value.map(text::trim));
        match (from, to) {
            _ if !from.is_primitive() => {
                convert_members(array, from, to, &|array, from, to| self.cast(array, from, to, zone))
            }
            (Decimal { scale, .. }, _) if to.is_text() => {
                let values = array.as_primitive::<Decimal128Type>();
                let shortest = views::written(values.len(), |row, out| {
                    Ok(values.is_valid(row).then(|| print::shortest_decimal(values.value(row), *scale, out)).is_some())
                })?;
                cast(&(Arc::new(shortest) as ArrayRef), &String, to, zone)
            }
            (_, Date) if from.is_text() => {
                Ok(Arc::new(texts().map(|text| self.cast_to_date(text?)).collect::<Date32Array>()))
            }
            (_, Timestamp) if from.is_text() => {
                let parse = if is_hive2 { hive2::loose_timestamp } else { hive3::loose_timestamp };
                Ok(timestamps(texts().map(|text| parse(text?)).collect()))
            }
            (_, Boolean) if from.is_text() && is_hive2 => {
                Ok(Arc::new(BooleanArray::from_unary(array.as_binary_view(), |text| !text.is_empty())))
            }
            _ if from.is_text() && to.is_integer() && is_hive2 => {
                let is_padded = BooleanArray::from_unary(array.as_binary_view(), |value| text::trim(value) != value);
                nullif(&cast(array, from, to, zone)?, &is_padded).map_err(Error::internal)
            }
            // Hive 2's timestamp is an instant, and Hive 3's counts as UTC.
            (Timestamp, _) if is_quantity(to) => {
                let instants = if is_hive2 { shifted(array, zone, Zone::to_instant) } else { array.clone() };
                if to.is_floating() {
                    cast(&instants, &HiveType::decimal(38, 9), to, zone)
                } else if to.is_integer() && is_hive2 {
                    cast(&cast(&instants, from, &BigInt, Tz::UTC)?, &BigInt, to, zone)
                } else {
                    cast(&instants, from, to, Tz::UTC)
                }
            }
            (_, Timestamp) if is_quantity(from) && is_hive2 => {
                Ok(shifted(&cast(array, from, to, zone)?, zone, Zone::to_local))
            }
            _ => cast(array, from, to, zone),
        }
    }

    fn cast_to_date(self, text: &[u8]) -> Option<i32> {
        let day_of = |timestamp| split_days(timestamp).0;
        match self {
            Self::Hive2 => hive2::date(text).or_else(|| hive2::date_time(text, usize::MAX).map(day_of)),
            _ => hive3::date(text).or_else(|| hive3::loose_timestamp(text).map(day_of)),
        }
    }
}

fn shifted(array: &ArrayRef, zone: Tz, shift: fn(Zone, i128) -> i128) -> ArrayRef {
    timestamps(array.as_primitive::<Decimal128Type>().unary(|nanos| shift(zone.into(), nanos)))
}

fn timestamps(values: Decimal128Array) -> ArrayRef {
    Arc::new(values.with_data_type(HiveType::Timestamp.to_arrow()))
}
