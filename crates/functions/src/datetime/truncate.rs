//! Rounding down to the start of a unit.

use skep_error::Result;
use skep_types::calendar::{self, CivilDate, NANOS_PER_SECOND};
use skep_types::decimal::MAX_PRECISION;
use skep_types::{HiveType, Release, Zone, decimal, print};

use super::{plain_date, timestamp};
use crate::kernel::{with_float, with_integer};
use crate::{Call, Function, Typed};

/// The first day of the period of so many months, counted from January, that holds the day.
fn start_of_months(days: i32, months: u32) -> i32 {
    let date = CivilDate::from_days(days);
    CivilDate { month: date.month - (date.month - 1) % months, day: 1, ..date }.to_days().unwrap_or(days)
}

pub const TRUNC: Function = Function::scalar("trunc(value[, unit]) -> string or number", |call| match call.ty(0) {
    ty if ty.is_numeric() => truncate_number(call.or_default(1, Typed::int(0))),
    _ if call.args.len() == 1 => Err(call.wrong_count()),
    _ => truncate_date(call),
})
.docs(
    "For a date, the first day of its `MONTH` (`MON`, `MM`), `QUARTER` (`Q`) or `YEAR` (`YYYY`, `YY`), as a string; \
     any other unit gives NULL. For a number, the number cut toward zero to so many decimal places.",
)
.examples(&[
    ("trunc('2021-03-14', 'MM')", "2021-03-01"),
    ("trunc('2021-03-14', 'DD')", "NULL"),
    ("trunc(1234.567, 2)", "1234.56"),
    ("trunc(1234.567, -2)", "1200"),
    ("trunc(-1.2345D, 2)", "-1.23"),
    ("trunc(12.34D, 2)", "12.33"),
    ("trunc(300, -3)", "0"),
]);

fn truncate_date(call: Call) -> Result<Typed> {
    plain_date(call, 0)?.require(1, "a string", HiveType::is_text)?.text(1)?.returns(HiveType::String, |batch| {
        let (dates, units) = (batch.values::<i32>(0), batch.bytes(1));
        batch.write(|row, out| {
            let months = match units.get(row) {
                b"MONTH" | b"MON" | b"MM" => 1,
                b"QUARTER" | b"Q" => 3,
                b"YEAR" | b"YYYY" | b"YY" => 12,
                _ => return None,
            };
            print::date(start_of_months(dates.get(row), months), out);
            Some(())
        })
    })
}

fn truncate_number(call: Call) -> Result<Typed> {
    let call = call.require(1, "an integer", HiveType::is_integer)?.int(1)?;
    match call.ty(0).clone() {
        HiveType::Decimal { precision, scale } => {
            // As in Hive, the result has no fraction unless the places are a constant.
            let kept =
                call.args[1].constant_integer().unwrap_or(0).clamp(0, (MAX_PRECISION - (precision - scale)).into());
            let result = match call.context.release {
                Release::Hive4 => ((precision - scale + kept as u8).max(1), kept as u8),
                _ => (MAX_PRECISION, 18),
            };
            call.returns(result.into(), move |batch| {
                let (x, places) = (batch.values::<i128>(0), batch.values::<i32>(1));
                batch.collect(|row| {
                    let cut = zero_last_digits(x.get(row), i64::from(scale) - i64::from(places.get(row)));
                    decimal::rescale(cut, scale, result)
                })
            })
        }
        ty if ty.is_integer() => with_integer!(ty, T => call.returns(ty, |batch| {
            batch.zip(|x: T, places: i32| zero_last_digits(x.into(), -i64::from(places)) as T)
        })),
        ty => with_float!(ty, T => call.double(0)?.returns(ty, |batch| {
            batch.zip(|x: f64, places: i32| truncate_floating(x, places) as T)
        })),
    }
}

fn zero_last_digits(value: i128, count: i64) -> i128 {
    decimal::POWERS_OF_TEN.get(count.max(0) as usize).map_or(0, |unit| value - value % unit)
}

/// Cuts the exact value, as Hive does: the double nearest to 12.34 is a little less, so two places leave 12.33.
fn truncate_floating(x: f64, places: i32) -> f64 {
    let unit = 10f64.powi(places.saturating_abs());
    let scaled = x * unit;
    if !x.is_finite() || places >= 0 && (!scaled.is_finite() || scaled.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64) {
        return x;
    }
    if places < 0 {
        return x - x % unit;
    }
    let was_rounded_up = scaled.fract() == 0.0 && x.abs().mul_add(unit, -scaled.abs()) < 0.0;
    (scaled.trunc() - if was_rounded_up { x.signum() } else { 0.0 }) / unit + 0.0
}

/// A timestamp with a local time zone is floored on the session's clock, and keeps its type.
fn floor(call: Call, start: impl Fn(i128) -> i128 + Send + Sync + 'static) -> Result<Typed> {
    if *call.ty(0) == HiveType::TimestampLocalTz {
        let zone = Zone::from(call.context.zone);
        return call.returns(HiveType::TimestampLocalTz, move |batch| {
            batch.map(|instant| zone.to_instant(start(zone.to_local(instant))))
        });
    }
    timestamp(call, 0)?.returns(HiveType::Timestamp, move |batch| batch.map(&start))
}

fn floor_date(call: Call, start: impl Fn(i32) -> i32 + Send + Sync + 'static) -> Result<Typed> {
    floor(call, move |timestamp| calendar::midnight(start(calendar::split_days(timestamp).0)))
}

fn floor_time<const SECONDS: u64>(call: Call) -> Result<Typed> {
    floor(call, |timestamp| {
        timestamp.wrapping_sub((calendar::split_days(timestamp).1 % (SECONDS * NANOS_PER_SECOND as u64)).into())
    })
}

pub const FLOOR_YEAR: Function =
    Function::scalar("floor_year(timestamp) -> timestamp", |call| floor_date(call, |days| start_of_months(days, 12)))
        .docs("The start of the year. Also `FLOOR(timestamp TO YEAR)`.")
        .examples(&[("floor_year(timestamp('2021-05-02 03:04:05'))", "2021-01-01 00:00:00")]);

pub const FLOOR_QUARTER: Function =
    Function::scalar("floor_quarter(timestamp) -> timestamp", |call| floor_date(call, |days| start_of_months(days, 3)))
        .docs("The start of the quarter. Also `FLOOR(timestamp TO QUARTER)`.")
        .examples(&[("floor_quarter(timestamp('2021-05-02 03:04:05'))", "2021-04-01 00:00:00")]);

pub const FLOOR_MONTH: Function =
    Function::scalar("floor_month(timestamp) -> timestamp", |call| floor_date(call, |days| start_of_months(days, 1)))
        .docs("The start of the month. Also `FLOOR(timestamp TO MONTH)`.")
        .examples(&[("floor_month(timestamp('2021-05-02 03:04:05'))", "2021-05-01 00:00:00")]);

pub const FLOOR_WEEK: Function = Function::scalar("floor_week(timestamp) -> timestamp", |call| {
    floor_date(call, |days| days.wrapping_sub_unsigned(calendar::weekday(days)))
})
.docs("The start of the week's Monday. Also `FLOOR(timestamp TO WEEK)`.")
.examples(&[("floor_week(timestamp('2021-01-02 03:04:05'))", "2020-12-28 00:00:00")]);

pub const FLOOR_DAY: Function = Function::scalar("floor_day(timestamp) -> timestamp", floor_time::<86_400>)
    .docs("The start of the day. Also `FLOOR(timestamp TO DAY)`.")
    .examples(&[("floor_day(timestamp('2021-01-02 03:04:05'))", "2021-01-02 00:00:00")]);

pub const FLOOR_HOUR: Function = Function::scalar("floor_hour(timestamp) -> timestamp", floor_time::<3600>)
    .docs("The start of the hour. Also `FLOOR(timestamp TO HOUR)`.")
    .examples(&[("floor_hour(timestamp('2021-01-02 03:04:05'))", "2021-01-02 03:00:00")]);

pub const FLOOR_MINUTE: Function = Function::scalar("floor_minute(timestamp) -> timestamp", floor_time::<60>)
    .docs("The start of the minute. Also `FLOOR(timestamp TO MINUTE)`.")
    .examples(&[("floor_minute(timestamp('2021-01-02 03:04:05'))", "2021-01-02 03:04:00")]);

pub const FLOOR_SECOND: Function = Function::scalar("floor_second(timestamp) -> timestamp", floor_time::<1>)
    .docs("The timestamp without its fraction. Also `FLOOR(timestamp TO SECOND)`.")
    .examples(&[("floor_second(timestamp('2021-01-02 03:04:05.5'))", "2021-01-02 03:04:05")]);
