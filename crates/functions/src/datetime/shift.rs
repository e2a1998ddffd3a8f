//! Moving along the calendar, and distances in it.
//!
//! The older of these functions return their date as a `string`, as Hive's do.

use skep_error::Result;
use skep_patterns::date::{Pattern, WEEKDAYS};
use skep_types::calendar::{self, CivilDate, NANOS_PER_SECOND, SECONDS_PER_DAY};
use skep_types::{HiveType, decimal, print};

use super::{date, is_hybrid, plain_date, timestamp};
use crate::kernel::Compiled;
use crate::{Call, Function, Typed};

pub const TO_DATE: Function = Function::scalar("to_date(timestamp) -> date", |call| Ok(plain_date(call, 0)?.take(0)))
    .docs("The date of a timestamp or a string.")
    .examples(&[("to_date('2021-01-02 03:04:05')", "2021-01-02"), ("to_date('2021-02-30')", "NULL")]);

pub const DATE_ADD: Function = Function::scalar("date_add(date, days) -> date", |call| add_days(call, 1))
    .docs("The date so many days later.")
    .examples(&[("date_add('1969-12-31 23:59:58.5', 1)", "1970-01-01")]);

pub const DATE_SUB: Function = Function::scalar("date_sub(date, days) -> date", |call| add_days(call, -1))
    .docs("The date so many days earlier.")
    .examples(&[("date_sub('1900-01-11', 10)", "1900-01-01")]);

fn add_days(call: Call, sign: i32) -> Result<Typed> {
    let add = move |date: i32, days: i32| date.wrapping_add(days.wrapping_mul(sign));
    let call = plain_date(call, 0)?.widen(1, &HiveType::Int)?;
    if is_hybrid(&call) {
        let add = move |date: i32, days: i32| calendar::from_hybrid(add(calendar::to_hybrid(date), days));
        return call.returns(HiveType::Date, move |batch| batch.zip(add));
    }
    call.returns(HiveType::Date, move |batch| batch.zip(add))
}

pub const DATEDIFF: Function = Function::scalar("datediff(end, start) -> int", |call| {
    let call = date(date(call, 0)?, 1)?;
    if is_hybrid(&call) {
        let between = |end: i32, start: i32| calendar::to_hybrid(end).wrapping_sub(calendar::to_hybrid(start));
        return call.returns(HiveType::Int, move |batch| batch.zip(between));
    }
    call.returns(HiveType::Int, |batch| batch.zip(i32::wrapping_sub))
})
.docs("The days from the start's date to the end's.")
.examples(&[("datediff('2021-03-14 02:30:00', '2021-01-01')", "72")]);

pub const ADD_MONTHS: Function = Function::scalar("add_months(date, months[, pattern]) -> string", |call| {
    let call = timestamp(call, 0)?.widen(1, &HiveType::Int)?.or_default(2, Typed::string("yyyy-MM-dd")).text(2)?;
    let pattern = Compiled::new(&call, 2, Pattern::legacy);
    call.returns(HiveType::String, move |batch| {
        let (start, months, mut pattern) = (batch.values::<i128>(0), batch.values::<i32>(1), pattern.reader(batch));
        batch.try_write(|row, out| {
            let (days, time) = calendar::split_days(start.get(row));
            let start = CivilDate::from_days(days);
            let end = start.plus_months(months.get(row));
            let end = if start == start.last_of_month() { end.last_of_month() } else { end };
            let (pattern, local) = (pattern.get(row)?, |days| calendar::midnight(days) + i128::from(time));
            Ok(end.to_days().map(|days| pattern.format_without_zone(local(days), out)))
        })
    })
})
.docs(
    "The date so many months later, written by a pattern of `SimpleDateFormat`. The last day of a month, or a day \
     that the later month lacks, becomes that month's last.",
)
.examples(&[
    ("add_months('2021-02-28', 1)", "2021-03-31"),
    ("add_months('2021-01-02 03:04:05', 1, 'yyyy/MM/dd HH')", "2021/02/02 03"),
]);

pub const MONTHS_BETWEEN: Function = Function::scalar("months_between(end, start) -> double", |call| {
    timestamp(timestamp(call, 0)?, 1)?.returns(HiveType::Double, |batch| batch.zip(months_between))
})
.docs(
    "The months from start to end: whole if both fall on the same day of the month or on its last, and otherwise with \
     a fraction of a 31-day month, to eight places.",
)
.examples(&[
    ("months_between('1997-02-28 10:30:00', '1996-10-30')", "3.94959677"),
    ("months_between('2002-03-31', '2002-02-28 10:30:00')", "1.0"),
    ("months_between('1976-01-01', '1975-12-31 23:59:59')", "3.7E-7"),
]);

fn months_between(end: i128, start: i128) -> f64 {
    const MONTH: i64 = 31 * SECONDS_PER_DAY;
    const PLACES: u8 = 8;
    let [(end, end_seconds), (start, start_seconds)] = [end, start].map(|timestamp| {
        let (days, nanos) = calendar::split_days(timestamp);
        let date = CivilDate::from_days(days);
        (date, i64::from(date.day) * SECONDS_PER_DAY + nanos as i64 / NANOS_PER_SECOND)
    });
    let months = i64::from(end.year - start.year) * 12 + i64::from(end.month) - i64::from(start.month);
    if end.day == start.day || end == end.last_of_month() && start == start.last_of_month() {
        return months as f64;
    }
    let seconds = i128::from(months * MONTH + end_seconds - start_seconds);
    decimal::to_double(decimal::divide_half_up(seconds * 10i128.pow(PLACES.into()), MONTH.into()), PLACES)
}

pub const LAST_DAY: Function = Function::scalar("last_day(date) -> string", |call| {
    plain_date(call, 0)?.returns(HiveType::String, |batch| {
        let dates = batch.values::<i32>(0);
        batch.write(|row, out| {
            CivilDate::from_days(dates.get(row)).last_of_month().to_days().map(|last| print::date(last, out))
        })
    })
})
.docs("The last day of the date's month.")
.examples(&[("last_day('2016-02-03')", "2016-02-29")]);

pub const NEXT_DAY: Function = Function::scalar("next_day(date, weekday) -> string", |call| {
    plain_date(call, 0)?.require(1, "a string", HiveType::is_text)?.text(1)?.returns(HiveType::String, |batch| {
        let (dates, names) = (batch.values::<i32>(0), batch.bytes(1));
        batch.write(|row, out| {
            let names_it = |day: &&str| {
                [&day[..2], &day[..3], day].iter().any(|form| names.get(row).eq_ignore_ascii_case(form.as_bytes()))
            };
            let (date, wanted) = (dates.get(row), WEEKDAYS.iter().position(names_it)? as u32);
            date.checked_add_unsigned((wanted + 6 - calendar::weekday(date)) % 7 + 1).map(|next| print::date(next, out))
        })
    })
})
.docs("The first later date that falls on a weekday, named in full or by two or three letters.")
.examples(&[("next_day('2021-01-02', 'mo')", "2021-01-04"), ("next_day('2021-01-02', 'xx')", "NULL")]);
