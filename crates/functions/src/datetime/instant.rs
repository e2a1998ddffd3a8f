//! Functions that relate clock readings to instants, and so depend on a time zone: the session's, unless one is named.

use datafusion::common::ScalarValue;
use skep_error::Result;
use skep_patterns::date::Pattern;
use skep_types::calendar;
use skep_types::{HiveType, Release, Zone, parse};

use super::{instant, timestamp};
use crate::kernel::Compiled;
use crate::{Call, Function, Typed};

pub const CURRENT_DATE: Function = Function::scalar("current_date() -> date", |call| {
    Ok(Typed::literal(ScalarValue::Date32(Some(calendar::split_days(local_now(&call)).0)), HiveType::Date))
})
.docs("The date on which the statement started. The parentheses are optional.")
.examples(&[("current_date() = to_date(current_timestamp())", "true")]);

pub const CURRENT_TIMESTAMP: Function = Function::scalar("current_timestamp() -> timestamp", |call| {
    Ok(Typed::literal(ScalarValue::Decimal128(Some(local_now(&call)), 38, 9), HiveType::Timestamp))
})
.docs("The time at which the statement started, to the millisecond. The parentheses are optional.")
.examples(&[("current_timestamp() = current_timestamp()", "true")]);

fn local_now(call: &Call) -> i128 {
    Zone::from(call.context.zone).to_local(call.context.now)
}

/// Hive 3 reads and writes times in UTC, whatever the session's zone.
fn clock_zone(call: &Call) -> Zone {
    if call.context.release == Release::Hive3 { chrono_tz::UTC.into() } else { call.context.zone.into() }
}

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

/// The second argument, in the dialect that `hive.datetime.formatter` names.
fn pattern(call: &Call) -> Compiled<Pattern> {
    Compiled::new(call, 1, if call.context.legacy_date_patterns { Pattern::legacy } else { Pattern::new })
}

pub const UNIX_TIMESTAMP: Function = Function::scalar("unix_timestamp([time[, pattern]]) -> bigint", |call| {
    let seconds = |instant| calendar::split_seconds(instant).0;
    let zone = clock_zone(&call);
    let call =
        if call.context.legacy_date_patterns { call.or_default(1, Typed::string(DEFAULT_PATTERN)) } else { call };
    match &call.args[..] {
        [] => Ok(Typed::bigint(seconds(call.context.now))),
        [time] if time.ty.is_text() => call.returns(HiveType::BigInt, move |batch| {
            let text = batch.bytes(0);
            batch.collect(|row| Some(seconds(zone.to_instant(parse::date_time(text.get(row))?))))
        }),
        [time, _] if time.ty.is_text() => {
            let call = call.text(1)?;
            let pattern = pattern(&call);
            call.returns(HiveType::BigInt, move |batch| {
                let (text, mut pattern) = (batch.bytes(0), pattern.reader(batch));
                batch.collect(|row| pattern.get(row).ok()?.parse(text.get(row), zone).map(seconds))
            })
        }
        _ => {
            let mut call = instant(call, 0)?;
            call.args.truncate(1);
            call.returns(HiveType::BigInt, move |batch| batch.map(seconds))
        }
    }
})
.aliases(&["to_unix_timestamp"])
.docs(
    "The seconds since 1970 UTC of a date, a timestamp, or the start of the statement. A string is read as \
     `yyyy-MM-dd HH:mm:ss` or by a pattern of `date_format`, and gives NULL unless all of it matches.",
)
.examples(&[
    ("unix_timestamp('2021-01-02 03:00 UTC', 'yyyy-MM-dd HH:mm z')", "1609556400"),
    ("from_unixtime(unix_timestamp('20210230', 'yyyyMMdd'))", "2021-02-28 00:00:00"),
    ("from_unixtime(unix_timestamp('02 jan 21 03 PM', 'dd MMM yy hh a'))", "2021-01-02 15:00:00"),
    ("unix_timestamp('2021-1-2', 'yyyy-MM-dd')", "NULL"),
    ("unix_timestamp('2021-01-02')", "NULL"),
]);

pub const FROM_UNIXTIME: Function = Function::scalar("from_unixtime(seconds[, pattern]) -> string", |call| {
    let default = if call.context.legacy_date_patterns { DEFAULT_PATTERN } else { "uuuu-MM-dd HH:mm:ss" };
    let call = call.widen(0, &HiveType::BigInt)?.or_default(1, Typed::string(default)).text(1)?;
    let (pattern, zone) = (pattern(&call), clock_zone(&call));
    call.returns(HiveType::String, move |batch| {
        let (seconds, mut pattern) = (batch.values::<i64>(0), pattern.reader(batch));
        batch.try_write(|row, out| {
            pattern.get(row)?.format(calendar::from_seconds(seconds.get(row)), zone, out);
            Ok(Some(()))
        })
    })
})
.docs("The time at so many seconds after 1970 UTC, as `yyyy-MM-dd HH:mm:ss` or by a pattern of `date_format`.")
.examples(&[("from_unixtime(3000000000, 'yyyy')", "2065")]);

pub const DATE_FORMAT: Function = Function::scalar("date_format(time, pattern) -> string", |call| {
    // A string is read as a timestamp, so any zone in it is ignored.
    let call = if call.ty(0).is_text() { timestamp(call, 0)? } else { call };
    let call = instant(call, 0)?.require(1, "a string", HiveType::is_text)?.text(1)?;
    let (pattern, zone) = (pattern(&call), clock_zone(&call));
    call.returns(HiveType::String, move |batch| {
        let (instants, mut pattern) = (batch.values::<i128>(0), pattern.reader(batch));
        batch.write(|row, out| pattern.get(row).ok().map(|pattern| pattern.format(instants.get(row), zone, out)))
    })
})
.docs(
    "The time written by a pattern of Java's `DateTimeFormatter`, with English names and weeks that start on Sunday. \
     NULL if the pattern is not valid. With `hive.datetime.formatter=SIMPLE`, this function, `from_unixtime` and \
     `unix_timestamp` use the patterns and lenient parsing of `SimpleDateFormat`, as Hive 3 does.",
)
.examples(&[
    ("date_format('2015-04-08 21:30:45.123', 'EEE, d MMMM yy hh:mm:ss.S a')", "Wed, 8 April 15 09:30:45.1 PM"),
    ("date_format('2021-01-02', 'G Y w W D F e QQQ')", "AD 2021 1 1 2 2 7 Q1"),
    ("date_format('2021-01-02', 'b')", "NULL"),
]);

pub const FROM_UTC_TIMESTAMP: Function =
    Function::scalar("from_utc_timestamp(timestamp, zone) -> timestamp", |call| change_zone(call, Zone::to_local))
        .docs("What the zone's clocks show when UTC's show the timestamp. A zone that is not known counts as UTC.")
        .examples(&[
            ("from_utc_timestamp('2012-02-11 04:30:00', 'PST')", "2012-02-10 20:30:00"),
            ("from_utc_timestamp('2012-02-11 04:30:00', 'GMT+8')", "2012-02-11 12:30:00"),
            ("from_utc_timestamp('2012-02-11 04:30:00', '+08:00')", "2012-02-11 04:30:00"),
        ]);

pub const TO_UTC_TIMESTAMP: Function =
    Function::scalar("to_utc_timestamp(timestamp, zone) -> timestamp", |call| change_zone(call, Zone::to_instant))
        .docs("What UTC's clocks show when the zone's show the timestamp. A zone that is not known counts as UTC.")
        .examples(&[
            ("to_utc_timestamp('2021-03-14 02:30:00', 'America/Los_Angeles')", "2021-03-14 10:30:00"),
            ("to_utc_timestamp('2021-11-07 01:30:00', 'PST')", "2021-11-07 08:30:00"),
        ]);

fn change_zone(call: Call, shift: fn(Zone, i128) -> i128) -> Result<Typed> {
    let call = call.convert(0, &HiveType::Timestamp)?.text(1)?;
    // Java's `TimeZone` knows an offset only after `GMT`.
    let zone = Compiled::new(&call, 1, |name| {
        let is_known = |zone: &Zone| matches!(zone, Zone::Region(_)) || name.starts_with(b"GMT");
        Ok(Zone::parse_abbreviated(name).filter(is_known).unwrap_or(Zone::UTC))
    });
    call.returns(HiveType::Timestamp, move |batch| {
        let (timestamps, mut zone) = (batch.values::<i128>(0), zone.reader(batch));
        batch.collect(|row| Some(shift(*zone.get(row).ok()?, timestamps.get(row))))
    })
}

pub const TO_EPOCH_MILLI: Function = Function::scalar("to_epoch_milli(timestamp) -> bigint", |call| {
    let call = if *call.ty(0) == HiveType::TimestampLocalTz { call } else { timestamp(call, 0)? };
    call.returns(HiveType::BigInt, |batch| batch.map(|nanos: i128| nanos.div_euclid(1_000_000) as i64))
})
.docs("The milliseconds since 1970 UTC. A timestamp without a zone is taken as UTC.")
.examples(&[("to_epoch_milli(timestamp('2012-02-11 04:30:00'))", "1328934600000")]);

pub const DATETIME_LEGACY_HYBRID_CALENDAR: Function = Function::scalar(
    "datetime_legacy_hybrid_calendar(time) -> date or timestamp",
    |call| {
        if *call.ty(0) == HiveType::Date {
            return call.returns(HiveType::Date, |batch| batch.map(calendar::from_hybrid));
        }
        timestamp(call, 0)?.returns(HiveType::Timestamp, |batch| {
            batch.map(|timestamp| {
                let (days, time) = calendar::split_days(timestamp);
                calendar::midnight(calendar::from_hybrid(days)) + i128::from(time)
            })
        })
    },
)
.docs(
    "The date or timestamp as Hive 2 would have shown it: a day before 1582-10-15 gets its year, month and day from \
     the Julian calendar.",
)
.examples(&[("datetime_legacy_hybrid_calendar(date('0601-03-07'))", "0601-03-04")]);

pub const TUMBLING_WINDOW: Function = Function::scalar(
    "tumbling_window(time, length[, origin]) -> timestamp",
    |call| {
        let epoch = Typed::literal(ScalarValue::Decimal128(Some(0), 38, 9), HiveType::Timestamp);
        let call = timestamp(timestamp(call.or_default(2, epoch), 0)?, 2)?.widen(1, &HiveType::IntervalDayTime)?;
        call.returns(HiveType::Timestamp, |batch| {
            let [time, length, origin] = [0, 1, 2].map(|index| batch.values::<i128>(index));
            batch.collect(|row| {
                time.get(row)
                    .checked_sub(time.get(row).checked_sub(origin.get(row))?.checked_rem_euclid(length.get(row))?)
            })
        })
    },
)
.docs(
    "The start of the window that holds the time, where windows of one length follow each other from 1970 or `origin`.",
)
.examples(&[
    ("tumbling_window(TIMESTAMP '2020-01-01 10:07:00', interval_day_time('0 0:5:0'))", "2020-01-01 10:05:00"),
    (
        "tumbling_window('2020-01-01 10:07:00', interval_day_time('0 0:5:0'), '2020-01-01 00:01:00')",
        "2020-01-01 10:06:00",
    ),
]);
