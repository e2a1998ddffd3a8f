//! How the functions of Hive 2 and 3 read a string, where that is not as `CAST` does.

use skep_types::calendar::midnight;
use skep_types::parse::{hive2, hive3};
use skep_types::{HiveType, Release, text};

use crate::Function;

pub const DATE: Function = Function::scalar("lenient date(text)", |call| {
    let parse = if call.context.release == Release::Hive2 { hive2::leading_date } else { hive3::date };
    call.text(0)?.returns(HiveType::Date, move |batch| {
        let texts = batch.bytes(0);
        batch.collect(|row| parse(text::trim(texts.get(row))))
    })
})
.hidden();

/// Hive 2's.
pub const TIMESTAMP: Function = Function::scalar("lenient timestamp(text)", |call| {
    call.text(0)?.returns(HiveType::Timestamp, |batch| {
        let texts = batch.bytes(0);
        batch.collect(|row| {
            let text = text::trim(texts.get(row));
            hive2::loose_timestamp(text).or_else(|| hive2::leading_date(text).map(midnight))
        })
    })
})
.hidden();
