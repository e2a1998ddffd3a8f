//! Dates and timestamps, between a file's calendar and zone and ours.
//!
//! Our days are proleptic Gregorian. Files may count in the hybrid calendar, which is Julian before 1582-10-15. Moving
//! between the two keeps a day's year, month and day, not its place in time.

use parquet::basic::TimeUnit;
use parquet::errors::Result;
use parquet::file::metadata::FileMetaData;
use skep_error::Error;
use skep_types::calendar::{self, from_hybrid, to_hybrid};
use skep_types::{Release, Zone};

use super::damage::invalid;
use crate::FormatSpec;
use crate::clock::{Clock, WRITER_LEGACY_ZONES, WRITER_ZONE};
use crate::losses::is_in_missing_days;

pub(super) const WRITER_PROLEPTIC: &str = "writer.date.proleptic";
/// skep's own note, on a file whose INT96 days are counted as Hive 3 counts them.
pub(super) const WRITER_INT96_PROLEPTIC: &str = "skep.int96.proleptic";

pub(super) const INT96_BYTES: usize = 12;
const JULIAN_DAY_OF_1970: i32 = 2_440_588;

/// How one file's dates and timestamps were written.
pub(super) struct Conventions {
    pub hybrid_dates: bool,
    pub hybrid_int96: bool,
    /// For INT96. An unknown zone is an error only once such a column is read.
    int96_zone: std::result::Result<Clock, String>,
    /// For 64-bit timestamps that are marked as instants.
    pub session_zone: Clock,
}

impl Conventions {
    pub fn of(file: &FileMetaData, spec: &FormatSpec) -> Self {
        let note = |key: &str| file.key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref();
        let flag = |key: &str| note(key).map(|value| value.eq_ignore_ascii_case("true"));

        let by_java = file.created_by().is_some_and(|writer| writer.starts_with("parquet-mr"));
        let legacy = flag(WRITER_LEGACY_ZONES).unwrap_or(
            note(WRITER_ZONE).is_none() && spec.flag("hive.parquet.timestamp.legacy.conversion.enabled", true),
        );
        let int96_zone = match note(WRITER_ZONE) {
            _ if !by_java && spec.flag("hive.parquet.timestamp.skip.conversion", true) => Ok(Clock::UTC),
            Some(name) => {
                Zone::parse(name.as_bytes()).map(|zone| Clock::new(zone, legacy)).ok_or_else(|| name.to_owned())
            }
            None => Ok(Clock::new(spec.zone.into(), legacy)),
        };
        let proleptic =
            flag(WRITER_PROLEPTIC).unwrap_or(spec.flag("hive.parquet.date.proleptic.gregorian.default", false));
        // Hive 4 notes the calendar of its dates, and Hive 3 does not.
        let is_hive3s = spec.release() == Release::Hive3 && note(WRITER_PROLEPTIC).is_none();
        let hybrid_int96 = !flag(WRITER_INT96_PROLEPTIC).unwrap_or(is_hive3s);
        Self { hybrid_dates: !proleptic, hybrid_int96, int96_zone, session_zone: Clock::new(spec.zone.into(), false) }
    }

    pub fn int96_zone(&self) -> Result<Clock> {
        self.int96_zone.clone().map_err(|name| invalid(format!("its {WRITER_ZONE}, {name}, is not a known time zone")))
    }
}

/// How a new file is to have its dates and timestamps.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    pub hybrid_dates: bool,
    pub hybrid_int96: bool,
    /// `None` for INT96.
    pub unit: Option<TimeUnit>,
}

impl Encoding {
    pub fn of(spec: &FormatSpec) -> skep_error::Result<Self> {
        let unit = match spec.property("hive.parquet.timestamp.time.unit").unwrap_or("micros").to_lowercase().as_str() {
            _ if !spec.flag("hive.parquet.write.int64.timestamp", false) => None,
            "millis" => Some(TimeUnit::MILLIS),
            "micros" => Some(TimeUnit::MICROS),
            "nanos" => Some(TimeUnit::NANOS),
            other => return Err(Error::execution(format!("A time unit must be millis, micros or nanos, not {other}"))),
        };
        let hybrid_dates = !spec.flag("hive.parquet.date.proleptic.gregorian", true);
        Ok(Self { hybrid_dates, hybrid_int96: spec.release() != Release::Hive3, unit })
    }

    /// Whether the timestamp would be read back as another, or as NULL.
    pub fn changes(self, timestamp: i128) -> bool {
        match self.unit {
            None => self.hybrid_int96 && is_in_missing_days(timestamp),
            Some(TimeUnit::MILLIS) => timestamp % 1_000_000 != 0,
            Some(TimeUnit::MICROS) => timestamp % 1_000 != 0,
            Some(TimeUnit::NANOS) => i64::try_from(timestamp).is_err(),
        }
    }
}

/// A timestamp that 64 bits cannot hold has no such number.
pub(super) fn to_int64(timestamp: i128, unit: TimeUnit) -> Option<i64> {
    let (seconds, nanos) = calendar::split_seconds(timestamp);
    let (per_second, fraction) = match unit {
        TimeUnit::MILLIS => (1_000, nanos / 1_000_000),
        TimeUnit::MICROS => (1_000_000, nanos / 1_000),
        TimeUnit::NANOS => return timestamp.try_into().ok(),
    };
    seconds.checked_mul(per_second)?.checked_add(fraction.into())
}

/// Nanoseconds of the day, then a Julian day number, both little-endian.
#[inline]
pub(super) fn from_int96(bytes: &[u8; INT96_BYTES], hybrid: bool) -> i128 {
    let [nanos @ .., a, b, c, d] = *bytes;
    let day = i32::from_le_bytes([a, b, c, d]).saturating_sub(JULIAN_DAY_OF_1970);
    calendar::midnight(if hybrid { from_hybrid(day) } else { day }) + i128::from(i64::from_le_bytes(nanos))
}

pub(super) fn to_int96(timestamp: i128, hybrid: bool) -> [u8; INT96_BYTES] {
    let (day, nanos) = calendar::split_days(timestamp);
    let mut bytes = [0; INT96_BYTES];
    bytes[..8].copy_from_slice(&nanos.to_le_bytes());
    let day = if hybrid { to_hybrid(day) } else { day };
    bytes[8..].copy_from_slice(&day.saturating_add(JULIAN_DAY_OF_1970).to_le_bytes());
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(date: &str) -> i32 {
        skep_types::parse::date(date.as_bytes()).unwrap()
    }

    #[test]
    fn calendars_meet_at_known_julian_day_numbers() {
        // From the astronomical tables: the first day of the era, the Battle of Hastings, and both sides of the reform.
        let known = [
            ("0001-01-01", 1_721_424),
            ("1066-10-14", 2_110_701),
            ("1582-10-04", 2_299_160),
            ("1582-10-15", 2_299_161),
        ];
        for (date, julian_day) in known {
            let hybrid = julian_day - JULIAN_DAY_OF_1970;
            assert_eq!((to_hybrid(day(date)), from_hybrid(hybrid)), (hybrid, day(date)), "{date}");
        }
    }

    #[test]
    fn every_day_before_the_reform_comes_back() {
        assert!((day("0001-01-01")..=day("1582-10-04")).all(|day| from_hybrid(to_hybrid(day)) == day));
    }
}
