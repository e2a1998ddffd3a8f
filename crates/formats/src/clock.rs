//! The zone that a Parquet or Avro file's timestamps were shifted from.

use chrono::{NaiveDateTime, TimeZone};
use chrono_tz::{OffsetComponents, Tz};
use skep_types::{Zone, calendar};

pub(crate) const WRITER_ZONE: &str = "writer.time.zone";
pub(crate) const WRITER_LEGACY_ZONES: &str = "writer.zone.conversion.legacy";

/// Turns instants into the readings of a zone's clocks.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    zone: Zone,
    before_1900: Zone,
}

impl Clock {
    pub const UTC: Self = Self { zone: Zone::UTC, before_1900: Zone::UTC };

    /// `legacy` follows `java.util.TimeZone`, which applies today's standard offset to everything before 1900.
    pub fn new(zone: Zone, legacy: bool) -> Self {
        match zone {
            Zone::Region(Tz::UTC | Tz::Etc__UTC | Tz::GMT | Tz::Etc__GMT) => Self::UTC,
            Zone::Region(region) if legacy => {
                let standard = region.offset_from_utc_datetime(&NaiveDateTime::MAX).base_utc_offset();
                Self { zone, before_1900: Zone::Fixed(standard.num_seconds() as i32) }
            }
            _ => Self { zone, before_1900: zone },
        }
    }

    pub fn ever_goes_back(self) -> bool {
        matches!(self.zone, Zone::Region(_))
    }

    #[inline]
    pub fn readings(self, instants: impl Iterator<Item = i128>) -> Vec<i128> {
        if self.zone == Zone::UTC {
            instants.collect()
        } else {
            instants.map(|instant| self.reading(instant)).collect()
        }
    }

    #[inline]
    pub fn reading(self, instant: i128) -> i128 {
        match self.zone_at(instant) {
            Zone::UTC => instant,
            zone => zone.to_local(instant),
        }
    }

    pub fn instant(self, reading: i128) -> i128 {
        self.zone_at(reading).to_instant(reading)
    }

    #[inline]
    fn zone_at(self, time: i128) -> Zone {
        const FIRST_DAY_OF_1900: i32 = -25_567;
        if time < calendar::midnight(FIRST_DAY_OF_1900) { self.before_1900 } else { self.zone }
    }
}
