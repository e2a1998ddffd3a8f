//! Dates and timestamps before Hive 4, where a field that is too large carries over: February 30 is in March.

use super::Cursor;
use crate::calendar::{CivilDate, NANOS_PER_SECOND, midnight, split_days};

/// Hive 2 reads through `java.sql`, and in its functions through `SimpleDateFormat`.
pub mod hive2 {
    use super::*;

    /// `yyyy-m-d`, with a month up to 12 and a day up to 31.
    pub fn date(text: &[u8]) -> Option<i32> {
        let mut cursor = Cursor(text);
        checked_date(&mut cursor).filter(|_| cursor.is_done())
    }

    /// A [`date`] and `h:m:s[.f]`.
    pub fn date_time(text: &[u8], fraction_digits: usize) -> Option<i128> {
        let mut cursor = Cursor(text);
        let day = checked_date(&mut cursor)?;
        let time = time(cursor.expect(b' ')?, 9)? + i128::from(cursor.nanoseconds(fraction_digits)?);
        cursor.is_done().then(|| midnight(day) + time)
    }

    /// The rule for `CAST`.
    pub fn loose_timestamp(text: &[u8]) -> Option<i128> {
        date_time(text, usize::MAX).or_else(|| date(text).map(midnight))
    }

    /// The rule for `to_date` and its kin: any three numbers, whatever follows them.
    pub fn leading_date(text: &[u8]) -> Option<i32> {
        rolled_date(&mut Cursor(text), 6)
    }

    /// The rule for `hour` and its kin: `h:m:s` after a date or alone, whatever follows it.
    pub fn leading_time(text: &[u8]) -> Option<i128> {
        let mut cursor = Cursor(text);
        let after_date = rolled_date(&mut cursor, 6).and_then(|_| time(cursor.expect(b' ')?, 6));
        after_date.or_else(|| time(&mut Cursor(text), 6))
    }

    fn checked_date(cursor: &mut Cursor) -> Option<i32> {
        let has_full_year = cursor.0.get(4) == Some(&b'-');
        let (year, month, day) = fields(cursor, 2).filter(|_| has_full_year)?;
        rolled(year, month, day).filter(|_| year < 10_000 && (1..=12).contains(&month) && (1..=31).contains(&day))
    }
}

/// Hive 3 reads through `java.time`, with its lenient resolver.
pub mod hive3 {
    use super::*;
    use crate::parse::time::with_zone;

    /// `y-m-d`, and anything after a space.
    pub fn date(text: &[u8]) -> Option<i32> {
        let mut cursor = Cursor(text);
        rolled_date(&mut cursor, 2).filter(|_| cursor.is_done() || cursor.eat(b' '))
    }

    /// `y-m-d h:m:s[.f]`, or the ISO form, which is strict.
    pub fn date_time(text: &[u8], fraction_digits: usize) -> Option<i128> {
        crate::parse::date_time(text).map(in_common_era).or_else(|| {
            let mut cursor = Cursor(text);
            let day = rolled_date(&mut cursor, 2)?;
            let time = time(cursor.expect(b' ')?, 2)? + i128::from(cursor.nanoseconds(fraction_digits)?);
            cursor.is_done().then(|| midnight(day) + time)
        })
    }

    /// The rule for `CAST`: a zone is ignored, and a time that cannot be read counts as midnight.
    pub fn loose_timestamp(text: &[u8]) -> Option<i128> {
        let zoned = || Some(in_common_era(with_zone(text)?.0));
        date_time(text, usize::MAX).or_else(zoned).or_else(|| date(text).map(midnight))
    }

    fn in_common_era(timestamp: i128) -> i128 {
        let (day, time) = split_days(timestamp);
        without_era(day).map_or(timestamp, |day| midnight(day) + i128::from(time))
    }
}

/// The month and the day have up to `digits` digits.
fn fields(cursor: &mut Cursor, digits: usize) -> Option<(u32, u32, u32)> {
    Some((cursor.number(6)?, cursor.expect(b'-')?.number(digits)?, cursor.expect(b'-')?.number(digits)?))
}

fn rolled_date(cursor: &mut Cursor, digits: usize) -> Option<i32> {
    fields(cursor, digits).and_then(|(year, month, day)| rolled(year, month, day))
}

fn rolled(year: u32, month: u32, day: u32) -> Option<i32> {
    let first = CivilDate::new(year.try_into().ok()?, 1, 1)?.plus_months(i32::try_from(month).ok()? - 1);
    without_era(first.to_days()?.checked_add_unsigned(day)? - 1)
}

/// These releases print a year before the first without its era, so that `0000-00-00` is `0002-11-30`.
fn without_era(day: i32) -> Option<i32> {
    /// 0001-01-01
    const FIRST_DAY: i32 = -719_162;
    if day >= FIRST_DAY {
        return Some(day);
    }
    let date = CivilDate::from_days(day);
    CivilDate { year: 1 - date.year, ..date }.to_days()
}

/// The nanoseconds of `h:m:s`, each of up to `digits` digits.
fn time(cursor: &mut Cursor, digits: usize) -> Option<i128> {
    let hours = i128::from(cursor.number(digits)?);
    let minutes = hours * 60 + i128::from(cursor.expect(b':')?.number(digits)?);
    Some((minutes * 60 + i128::from(cursor.expect(b':')?.number(digits)?)) * i128::from(NANOS_PER_SECOND))
}
