//! `+` and `-` on dates, timestamps and intervals.

use skep_error::Result;
use skep_types::HiveType::{self, Date, IntervalDayTime, IntervalYearMonth, Timestamp, TimestampLocalTz, Void};
use skep_types::calendar::{CivilDate, midnight, split_days};
use skep_types::{Release, Zone, common_type};

use crate::{Call, Typed};

pub(super) fn shift(mut call: Call, subtract: bool) -> Result<Typed> {
    if !subtract && call.ty(0).is_interval() && call.ty(1).is_temporal() {
        call.args.swap(0, 1);
    }
    let sign: i32 = if subtract { -1 } else { 1 };
    let add = move |a: i128, b: i128| a.wrapping_add(b.wrapping_mul(sign.into()));
    // Hive 2's timestamp is an instant, so a sum that passes a change of the clocks moves by an hour.
    let instants_in = (call.context.release == Release::Hive2).then(|| Zone::from(call.context.zone));
    let nanoseconds = |call: Call, ty: HiveType| match instants_in.filter(|_| *call.ty(0) == Timestamp) {
        None => call.returns(ty, move |batch| batch.zip(add)),
        Some(zone) if ty == Timestamp => {
            call.returns(ty, move |batch| batch.zip(|a: i128, b: i128| zone.to_local(add(zone.to_instant(a), b))))
        }
        Some(zone) => {
            call.returns(ty, move |batch| batch.zip(|a: i128, b: i128| add(zone.to_instant(a), zone.to_instant(b))))
        }
    };
    match (call.ty(0).clone(), call.ty(1).clone()) {
        (Void, other) | (other, Void) => call.returns_null(other),
        (IntervalYearMonth, IntervalYearMonth) => call
            .returns(IntervalYearMonth, move |batch| batch.zip(|a: i32, b: i32| a.wrapping_add(b.wrapping_mul(sign)))),
        (Date, IntervalYearMonth) => call.returns(Date, move |batch| {
            let (days, months) = (batch.values::<i32>(0), batch.values::<i32>(1));
            batch.collect(|row| plus_months(days.get(row), months.get(row).checked_mul(sign)?))
        }),
        (Timestamp, IntervalYearMonth) if instants_in.is_some() => call.returns(Timestamp, move |batch| {
            let zone = instants_in.unwrap_or(Zone::UTC);
            let (times, months) = (batch.values::<i128>(0), batch.values::<i32>(1));
            batch.collect(|row| {
                Some(zone.to_local(months_later(zone.to_instant(times.get(row)), months.get(row).checked_mul(sign)?)?))
            })
        }),
        (ty @ (Timestamp | TimestampLocalTz), IntervalYearMonth) => {
            let zone = (ty == TimestampLocalTz).then(|| Zone::from(call.context.zone));
            call.returns(ty, move |batch| {
                let (times, months) = (batch.values::<i128>(0), batch.values::<i32>(1));
                batch.collect(|row| {
                    let start = zone.map_or(times.get(row), |zone| zone.to_local(times.get(row)));
                    let local = months_later(start, months.get(row).checked_mul(sign)?)?;
                    Some(zone.map_or(local, |zone| zone.to_instant(local)))
                })
            })
        }
        (Date, HiveType::TinyInt | HiveType::SmallInt | HiveType::Int) => call
            .convert(1, &HiveType::Int)?
            .returns(Date, move |batch| batch.zip(|date: i32, days: i32| date.wrapping_add(days.wrapping_mul(sign)))),
        (Date, IntervalDayTime) => nanoseconds(call.convert(0, &Timestamp)?, Timestamp),
        (ty @ (Timestamp | TimestampLocalTz | IntervalDayTime), IntervalDayTime) => nanoseconds(call, ty),
        (a, b) if subtract && a.is_temporal() && b.is_temporal() => {
            let ty = call.common(0..2, common_type)?;
            nanoseconds(call.convert_all(if ty == Date { &Timestamp } else { &ty })?, IntervalDayTime)
        }
        (a, b) => Err(call.wrong_arguments(format_args!("it does not apply to {a} and {b}"))),
    }
}

fn months_later(timestamp: i128, months: i32) -> Option<i128> {
    let (day, time) = split_days(timestamp);
    Some(midnight(plus_months(day, months)?) + i128::from(time))
}

fn plus_months(days: i32, months: i32) -> Option<i32> {
    CivilDate::from_days(days).plus_months(months).to_days()
}
