//! From the type that a partition was written with to the one that its table has now.
//!
//! Hive does not use `CAST` for this, but converters that differ from it for structs and timestamps.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StructArray, new_null_array};
use arrow::compute::nullif;
use arrow::datatypes::{Decimal128Type, Float64Type, Int64Type};
use chrono_tz::Tz;
use skep_error::{Error, Result};
use skep_types::calendar::{self, NANOS_PER_SECOND};
use skep_types::{HiveType, Release, cast, convert_members};

/// From 0000-01-01 to 9999-12-31.
const TIMESTAMP_DAYS: std::ops::Range<i32> = -719_528..2_932_897;

pub(super) fn convert(
    array: &ArrayRef,
    from: &HiveType,
    to: &HiveType,
    zone: Tz,
    release: Release,
) -> Result<ArrayRef> {
    match (from, to) {
        _ if from == to => Ok(array.clone()),
        (HiveType::Struct(from), HiveType::Struct(to)) => {
            let members = to.iter().enumerate().map(|(position, to)| match from.get(position) {
                Some(from) => convert(array.as_struct().column(position), &from.ty, &to.ty, zone, release),
                None => Ok(new_null_array(&to.ty.to_arrow(), array.len())),
            });
            let (fields, members) = (HiveType::struct_fields(to), members.collect::<Result<_>>()?);
            let array = StructArray::try_new_with_length(fields, members, array.nulls().cloned(), array.len());
            Ok(Arc::new(array.map_err(Error::internal)?))
        }
        _ if !from.is_primitive() => {
            convert_members(array, from, to, &|array, from, to| convert(array, from, to, zone, release))
        }
        (HiveType::Timestamp, _) if to.is_numeric() || *to == HiveType::Boolean => from_timestamps(array, to),
        (_, HiveType::Timestamp) if from.is_numeric() => to_timestamps(array, from),
        _ => release.cast(array, from, to, zone),
    }
}

/// The seconds since 1970, in no zone. An integer wraps, and a decimal has only the digits of a double.
fn from_timestamps(array: &ArrayRef, to: &HiveType) -> Result<ArrayRef> {
    let timestamps = array.as_primitive::<Decimal128Type>();
    if to.is_floating() || to.is_decimal() {
        let seconds: ArrayRef = Arc::new(timestamps.unary::<_, Float64Type>(|timestamp| {
            let (seconds, nanos) = calendar::split_seconds(timestamp);
            seconds as f64 + f64::from(nanos) / NANOS_PER_SECOND as f64
        }));
        return cast(&seconds, &HiveType::Double, to, Tz::UTC);
    }
    let seconds: ArrayRef =
        Arc::new(timestamps.unary::<_, Int64Type>(|timestamp| calendar::split_seconds(timestamp).0));
    cast(&seconds, &HiveType::BigInt, to, Tz::UTC)
}

fn to_timestamps(array: &ArrayRef, from: &HiveType) -> Result<ArrayRef> {
    let timestamps = if from.is_floating() {
        // Java saturates the seconds and then wraps their milliseconds, which takes the least number round to zero.
        let seconds = cast(array, from, &HiveType::Double, Tz::UTC)?;
        let wrap = |seconds: f64| if seconds.is_finite() && seconds as i64 == i64::MIN { 0.0 } else { seconds };
        let seconds: ArrayRef = Arc::new(seconds.as_primitive::<Float64Type>().unary::<_, Float64Type>(wrap));
        cast(&seconds, &HiveType::Double, &HiveType::Timestamp, Tz::UTC)?
    } else {
        cast(array, from, &HiveType::Timestamp, Tz::UTC)?
    };
    let range = calendar::midnight(TIMESTAMP_DAYS.start)..calendar::midnight(TIMESTAMP_DAYS.end);
    let outside =
        BooleanArray::from_unary(timestamps.as_primitive::<Decimal128Type>(), |value| !range.contains(&value));
    nullif(&timestamps, &outside).map_err(Error::internal)
}
