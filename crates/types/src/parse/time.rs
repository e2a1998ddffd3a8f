//! Dates and timestamps.

use super::{Cursor, Word};
use crate::calendar::{CivilDate, TimeOfDay, midnight};
use crate::{Zone, text};

/// Days since 1970 of `y-m-d`. Fields may be short, and anything but a digit may follow.
#[inline]
pub fn date(text: &[u8]) -> Option<i32> {
    text.try_into().ok().and_then(usual_date).or_else(|| any_date(&mut Cursor(text)))
}

/// Nanoseconds since 1970 of `y-m-d h:m:s[.f]`, or of the ISO form with `T`. This is the rule for a field of a text
/// file, where a date alone is NULL.
#[inline]
pub fn date_time(text: &[u8]) -> Option<i128> {
    match usual_date_time(text, 9) {
        Some((nanos, [])) => Some(nanos),
        _ => any_date_time(text),
    }
}

/// A [`date_time`] or a date alone. This is the rule for a literal.
#[inline]
pub fn timestamp(text: &[u8]) -> Option<i128> {
    date_time(text).or_else(|| {
        let mut cursor = Cursor(text);
        any_date(&mut cursor).filter(|_| cursor.is_done()).map(midnight)
    })
}

/// The rule for `CAST`: a zone is ignored, and a time that cannot be read counts as midnight.
#[inline]
pub fn loose_timestamp(text: &[u8]) -> Option<i128> {
    date_time(text).or_else(|| Some(with_zone(text)?.0)).or_else(|| date(text).map(midnight))
}

/// The instant of `yyyy-MM-dd[ HH:mm:ss[.f]][ zone]`, in `zone` unless the text has its own.
pub fn timestamp_local_tz(text: &[u8], zone: impl Into<Zone>) -> Option<i128> {
    let (local, own_zone) = with_zone(text)?;
    Some(own_zone.unwrap_or(zone.into()).to_instant(local))
}

pub(super) fn with_zone(text: &[u8]) -> Option<(i128, Option<Zone>)> {
    let (local, zone) = usual_date_time(text, usize::MAX).or_else(|| {
        let (date, rest) = text.split_first_chunk()?;
        Some((midnight(usual_date(date)?), rest))
    })?;
    Some((local, if zone.is_empty() { None } else { Some(Zone::parse(text::trim(zone))?) }))
}

#[inline(always)]
fn usual_date(text: &[u8; 10]) -> Option<i32> {
    let [century, _, year, _, _, month, ..] = Word::pairs_in_shape(*text.first_chunk()?, b"0000-00-")?;
    let (tens, ones) = (text[8].wrapping_sub(b'0'), text[9].wrapping_sub(b'0'));
    if ones > 9 {
        return None;
    }
    let day = u32::from(tens) * 10 + u32::from(ones);
    CivilDate::new(i32::from(century) * 100 + i32::from(year), month.into(), day)?.to_days()
}

/// Reads `yyyy-MM-dd HH:mm:ss[.f]`, and returns the rest of the text too.
#[inline(always)]
fn usual_date_time(text: &[u8], fraction_digits: usize) -> Option<(i128, &[u8])> {
    let (date, rest) = text.split_first_chunk()?;
    let (time, rest) = rest.strip_prefix(b" ")?.split_first_chunk()?;
    let [hour, _, _, minute, _, _, second, _] = Word::pairs_in_shape(*time, b"00:00:00")?.map(u32::from);
    let mut cursor = Cursor(rest);
    let time = TimeOfDay { hour, minute, second, nanosecond: cursor.nanoseconds(fraction_digits)? }.to_nanos()?;
    Some((midnight(usual_date(date)?) + i128::from(time), cursor.0))
}

#[cold]
fn any_date(cursor: &mut Cursor) -> Option<i32> {
    let sign = if cursor.eat(b'-') { -1 } else { 1 };
    let year = sign * cursor.number(4)? as i32;
    let month = cursor.expect(b'-')?.number(2)?;
    let day = cursor.expect(b'-')?.number(2).filter(|_| cursor.digits(1).is_empty())?;
    CivilDate::new(year, month, day)?.to_days()
}

#[cold]
fn any_date_time(text: &[u8]) -> Option<i128> {
    let mut cursor = Cursor(text);
    let day = midnight(any_date(&mut cursor)?);
    let is_iso = cursor.eat(b'T');
    if !is_iso {
        cursor.expect(b' ')?;
    }
    let mut time = TimeOfDay { hour: cursor.number(2)?, ..TimeOfDay::default() };
    time.minute = cursor.expect(b':')?.number(2)?;
    if !(is_iso && cursor.is_done()) {
        time.second = cursor.expect(b':')?.number(2)?;
        time.nanosecond = cursor.nanoseconds(9)?;
    }
    Some(day + i128::from(time.to_nanos().filter(|_| cursor.is_done())?))
}
