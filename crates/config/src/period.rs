//! Settings that are a length of time.

use std::time::Duration;

use crate::Settings;
use crate::keys::Period;

const UNITS: &[(&[&str], f64)] = &[
    (&["d", "day"], 86_400.0),
    (&["h", "hour"], 3_600.0),
    (&["m", "min", "minute"], 60.0),
    (&["s", "sec", "second"], 1.0),
    (&["ms", "msec", "millisecond"], 1e-3),
    (&["us", "usec"], 1e-6),
    (&["ns", "nsec"], 1e-9),
];

/// So long that it never passes, and short enough to add to any instant.
const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

impl Settings {
    /// Zero if it is not positive, which turns a time limit off.
    pub fn period(&self, key: Period) -> Duration {
        parse(self.get(key.name).unwrap_or(key.default), key.default).unwrap_or_default()
    }
}

/// A time such as `30s` or `4 hours`. A bare number has the unit that the setting's default is written in.
pub fn parse(text: &str, default: &str) -> Option<Duration> {
    fn split(text: &str) -> (&str, &str) {
        text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()))
    }
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = split(&text);
    let unit = if unit.is_empty() { split(default).1 } else { unit };
    let find = |unit| UNITS.iter().find(|(names, _)| names.contains(&unit));
    let (_, seconds) = find(unit).or_else(|| find(unit.strip_suffix('s')?))?;
    let count = number.trim().parse::<i64>().ok()?.max(0);
    Some(Duration::from_secs_f64((count as f64 * seconds).min(FOREVER.as_secs_f64())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_has_the_unit_of_the_default() {
        let millis = |text| parse(text, "5000ms").map(|period| period.as_millis());
        assert_eq!(["250", "2s", "3 Minutes", "1h", "-1"].map(millis), [250, 2000, 180_000, 3_600_000, 0].map(Some));
        assert_eq!(["", "s", "1.5s", "2 weeks"].map(millis), [None; 4]);
        assert_eq!(parse("9223372036854775807", "1d"), Some(FOREVER));
    }
}
