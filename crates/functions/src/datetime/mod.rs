//! Functions of dates and times.
//!
//! Each takes a date, either kind of timestamp, or a string, which it converts as `CAST` would in Hive 4.

mod instant;
mod lenient;
mod parts;
mod shift;
mod template;
mod truncate;

use skep_error::Result;
use skep_types::{HiveType, Release};
pub use template::cast_with_format;

use crate::{Call, Function};

pub static FUNCTIONS: &[Function] = &[
    parts::YEAR,
    parts::QUARTER,
    parts::MONTH,
    parts::WEEKOFYEAR,
    parts::DAY,
    parts::DAYOFWEEK,
    parts::HOUR,
    parts::MINUTE,
    parts::SECOND,
    shift::TO_DATE,
    shift::DATE_ADD,
    shift::DATE_SUB,
    shift::DATEDIFF,
    shift::ADD_MONTHS,
    shift::MONTHS_BETWEEN,
    shift::LAST_DAY,
    shift::NEXT_DAY,
    truncate::TRUNC,
    truncate::FLOOR_YEAR,
    truncate::FLOOR_QUARTER,
    truncate::FLOOR_MONTH,
    truncate::FLOOR_WEEK,
    truncate::FLOOR_DAY,
    truncate::FLOOR_HOUR,
    truncate::FLOOR_MINUTE,
    truncate::FLOOR_SECOND,
    instant::CURRENT_DATE,
    instant::CURRENT_TIMESTAMP,
    instant::UNIX_TIMESTAMP,
    instant::FROM_UNIXTIME,
    instant::DATE_FORMAT,
    instant::FROM_UTC_TIMESTAMP,
    instant::TO_UTC_TIMESTAMP,
    instant::TO_EPOCH_MILLI,
    instant::DATETIME_LEGACY_HYBRID_CALENDAR,
    instant::TUMBLING_WINDOW,
    template::CAST_FORMAT,
    lenient::DATE,
    lenient::TIMESTAMP,
];

fn date(call: Call, index: usize) -> Result<Call> {
    temporal(read_by(call, index, Release::Hive2, &lenient::DATE)?, index, &HiveType::Date)
}

/// As [`date`], for the functions in which Hive 3 takes no `T` before a time.
fn plain_date(call: Call, index: usize) -> Result<Call> {
    date(read_by(call, index, Release::Hive3, &lenient::DATE)?, index)
}

fn timestamp(call: Call, index: usize) -> Result<Call> {
    temporal(read_by(call, index, Release::Hive2, &lenient::TIMESTAMP)?, index, &HiveType::Timestamp)
}

/// In that release, has a string read by `reader`.
fn read_by<'a>(mut call: Call<'a>, index: usize, release: Release, reader: &Function) -> Result<Call<'a>> {
    if call.context.release == release && call.args.get(index).is_some_and(|arg| arg.ty.is_text()) {
        call.args[index] = call.context.call(reader.name, [call.take(index)])?;
    }
    Ok(call)
}

/// Hive 3 takes a time that has no zone to be in UTC, and so to be its own instant.
fn instant(call: Call, index: usize) -> Result<Call> {
    let is_utc = call.context.release == Release::Hive3 && *call.ty(index) != HiveType::TimestampLocalTz;
    temporal(call, index, if is_utc { &HiveType::Timestamp } else { &HiveType::TimestampLocalTz })
}

/// Whether days before 1582-10-15 are counted as the Julian calendar's, as in Hive 2.
fn is_hybrid(call: &Call) -> bool {
    call.context.release == Release::Hive2
}

fn temporal<'a>(call: Call<'a>, index: usize, to: &HiveType) -> Result<Call<'a>> {
    call.require(index, "a date, a timestamp or a string", |ty| ty.is_temporal() || ty.is_text())?.convert(index, to)
}
