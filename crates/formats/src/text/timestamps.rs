//! `timestamp.formats`: further spellings of a timestamp, tried before the usual one.

use skep_error::Result;
use skep_patterns::date::Pattern;
use skep_types::text::trim;
use skep_types::{Release, Zone, parse};

use super::Grammar;
use crate::FormatSpec;

const NANOS_PER_MILLI: i128 = 1_000_000;
/// From the start of the year 1 to the end of 9999.
const MILLIS: std::ops::Range<i128> = -62_135_596_800_000..253_402_300_800_000;

pub(super) struct Timestamps {
    formats: Vec<Format>,
    takes_instants: bool,
    release: Release,
}

enum Format {
    Millis,
    Iso8601,
    Pattern(Pattern),
}

impl Timestamps {
    pub fn new(spec: &FormatSpec, grammar: Grammar) -> Result<Self> {
        let listed = spec.property("timestamp.formats").filter(|_| grammar != Grammar::Java).unwrap_or_default();
        let listed = listed.replace("\\,", "\0");
        let formats = listed.split(',').filter(|format| !format.is_empty()).map(|format| match format {
            "millis" => Ok(Format::Millis),
            "iso8601" => Ok(Format::Iso8601),
            "rfc1123" => Pattern::new(b"[EEE, ]d MMM yyyy HH:mm[:ss] z").map(Format::Pattern),
            pattern => Pattern::new(pattern.replace('\0', ",").as_bytes()).map(Format::Pattern),
        });
        let formats = formats.collect::<Result<_>>()?;
        Ok(Self { formats, takes_instants: grammar == Grammar::OpenX, release: spec.release() })
    }

    /// A text that names its zone gives the time in UTC.
    #[inline]
    pub fn parse(&self, text: &[u8]) -> Option<i128> {
        let listed = self.formats.iter().find_map(|format| {
            let nanos = match format {
                Format::Millis => from_millis(parse::integer(text)?.into()),
                Format::Iso8601 => iso8601(text),
                Format::Pattern(pattern) => pattern.parse(text, Zone::UTC),
            }?;
            // Hive keeps only the milliseconds of these.
            Some(nanos - nanos.rem_euclid(NANOS_PER_MILLI))
        });
        let instant = || self.takes_instants.then(|| iso8601(text).or_else(|| since_epoch(text)))?;
        let usual = || match self.release {
            Release::Hive2 => parse::hive2::date_time(trim(text), 9),
            Release::Hive3 => parse::hive3::date_time(trim(text), 9),
            Release::Hive4 => parse::date_time(trim(text)),
        };
        listed.or_else(usual).or_else(instant)
    }
}

fn from_millis(millis: i128) -> Option<i128> {
    MILLIS.contains(&millis).then(|| millis * NANOS_PER_MILLI)
}

fn iso8601(text: &[u8]) -> Option<i128> {
    let time = text.iter().position(|byte| *byte == b'T')?;
    let (local, zone) = text.split_at(time + text[time..].iter().position(|byte| b"Z+-".contains(byte))?);
    Some(Zone::parse(zone)?.to_instant(parse::date_time(local)?))
}

/// Seconds, perhaps with a fraction. A whole number of thirteen digits or more is milliseconds.
fn since_epoch(text: &[u8]) -> Option<i128> {
    let is_millis = text.len() >= 13 && !text.contains(&b'.');
    from_millis(parse::decimal(text, 38, if is_millis { 0 } else { 3 })?)
}
