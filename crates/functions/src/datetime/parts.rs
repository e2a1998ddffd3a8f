//! The fields of a date, a timestamp or an interval, which are also what `EXTRACT` gives.

use skep_error::Result;
use skep_types::calendar::{self, CivilDate, NANOS_PER_DAY, TimeOfDay};
use skep_types::{HiveType, Release, parse, text};

use super::{date, is_hybrid, timestamp};
use crate::{Call, Function, Typed};

fn of_date(call: Call, part: impl Fn(i32) -> i32 + Send + Sync + 'static) -> Result<Typed> {
    let call = if call.context.release == Release::Hive2 && call.ty(0).is_numeric() { call.text(0)? } else { call };
    date(call, 0)?.returns(HiveType::Int, move |batch| batch.map(&part))
}

fn weekday(days: i32, is_hybrid: bool) -> u32 {
    calendar::weekday(if is_hybrid { calendar::to_hybrid(days) } else { days })
}

pub const YEAR: Function = Function::scalar("year(date) -> int", |call| match call.ty(0) {
    HiveType::IntervalYearMonth => call.returns(HiveType::Int, |batch| batch.map(|months: i32| months / 12)),
    _ => of_date(call, |days| CivilDate::from_days(days).year),
})
.docs("The year of a date, or the whole years of an interval.")
.examples(&[
    ("year('2005-01-02')", "2005"),
    ("year(interval_year_month('-1-2'))", "-1"),
    ("year('20210102')", "NULL"),
]);

pub const QUARTER: Function = Function::scalar("quarter(date) -> int", |call| {
    of_date(call, |days| CivilDate::from_days(days).month.div_ceil(3) as i32)
})
.docs("The quarter of the year, from 1 to 4.")
.examples(&[("quarter('2021-11-07')", "4")]);

pub const MONTH: Function = Function::scalar("month(date) -> int", |call| match call.ty(0) {
    HiveType::IntervalYearMonth => call.returns(HiveType::Int, |batch| batch.map(|months: i32| months % 12)),
    _ => of_date(call, |days| CivilDate::from_days(days).month as i32),
})
.docs("The month from 1 to 12, or the months of an interval beyond its whole years.")
.examples(&[("month('2005-01-02')", "1"), ("month(interval_year_month('-1-2'))", "-2")]);

pub const WEEKOFYEAR: Function = Function::scalar("weekofyear(date) -> int", |call| {
    let is_hybrid = is_hybrid(&call);
    of_date(call, move |days| {
        let thursday = days.wrapping_add(3 - weekday(days, is_hybrid) as i32);
        CivilDate::from_days(thursday).day_of_year().div_ceil(7) as i32
    })
})
.docs("The ISO week: weeks start on Monday, and belong to the year of their Thursday.")
.examples(&[
    ("weekofyear('2008-02-20')", "8"),
    ("weekofyear('2021-01-02')", "53"),
    ("weekofyear('1008-01-01')", "53"),
]);

pub const DAY: Function = Function::scalar("day(date) -> int", |call| match call.ty(0) {
    HiveType::IntervalDayTime => {
        call.returns(HiveType::Int, |batch| batch.map(|nanos: i128| (nanos / i128::from(NANOS_PER_DAY)) as i32))
    }
    _ => of_date(call, |days| CivilDate::from_days(days).day as i32),
})
.aliases(&["dayofmonth"])
.docs("The day of the month, or the whole days of an interval.")
.examples(&[("day('2005-01-02')", "2"), ("day(interval_day_time('367 3:4:5'))", "367")]);

pub const DAYOFWEEK: Function = Function::scalar("dayofweek(date) -> int", |call| {
    let is_hybrid = is_hybrid(&call);
    of_date(call, move |days| (weekday(days, is_hybrid) as i32 + 1) % 7 + 1)
})
.docs("The day of the week, from 1 for Sunday to 7 for Saturday.")
.examples(&[("dayofweek('2021-01-02')", "7"), ("dayofweek('2021-03-14')", "1")]);

pub const HOUR: Function = Function::scalar("hour(time) -> int", |call| of_time(call, |time| time.hour))
    .docs("The hour of a timestamp, of a time such as `13:14:15`, or of an interval beyond its whole days.")
    .examples(&[("hour('2009-08-07 13:14:15')", "13"), ("hour('13:14:15')", "13"), ("hour('2009-08-07')", "0")]);

pub const MINUTE: Function = Function::scalar("minute(time) -> int", |call| of_time(call, |time| time.minute))
    .docs("The minute of a timestamp, of a time, or of an interval beyond its whole hours.")
    .examples(&[("minute('03:04:05')", "4")]);

pub const SECOND: Function = Function::scalar("second(time) -> int", |call| of_time(call, |time| time.second))
    .docs("The whole second of a timestamp, of a time, or of an interval beyond its whole minutes.")
    .examples(&[
        ("second(timestamp('2021-01-02 03:04:05.5'))", "5"),
        ("second(interval_day_time('-1 2:3:4.5'))", "-4"),
    ]);

fn of_time(call: Call, part: impl Fn(TimeOfDay) -> u32 + Send + Sync + 'static) -> Result<Typed> {
    let part = move |nanos: i128| part(TimeOfDay::from_nanos(calendar::split_days(nanos).1)) as i32;
    let release = call.context.release;
    match call.ty(0) {
        HiveType::Date if release == Release::Hive2 => call.returns_null(HiveType::Int),
        HiveType::IntervalDayTime => call.returns(HiveType::Int, move |batch| {
            batch.map(|nanos: i128| nanos.signum() as i32 * part(nanos.wrapping_abs()))
        }),
        ty if ty.is_text() => call.returns(HiveType::Int, move |batch| {
            let texts = batch.bytes(0);
            batch.collect(|row| {
                let text = text::trim(texts.get(row));
                let time = match release {
                    Release::Hive2 => parse::hive2::leading_time(text),
                    Release::Hive3 => parse::hive3::loose_timestamp(text),
                    Release::Hive4 => parse::loose_timestamp(text).or_else(|| time_alone(text)),
                };
                time.map(&part)
            })
        }),
        _ => timestamp(call, 0)?.returns(HiveType::Int, move |batch| batch.map(&part)),
    }
}

/// `HH:mm[:ss[.f]]`, on the first day of 1970.
fn time_alone(text: &[u8]) -> Option<i128> {
    const DATE: &[u8] = b"1970-01-01T";
    let mut whole = [0; 32];
    let whole = whole.get_mut(..DATE.len() + text.len())?;
    whole[..DATE.len()].copy_from_slice(DATE);
    whole[DATE.len()..].copy_from_slice(text);
    parse::date_time(whole)
}
