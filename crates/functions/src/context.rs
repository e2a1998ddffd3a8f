//! Everything besides its arguments that a function may depend on.

use std::sync::Arc;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use skep_config::{Settings, keys};
use skep_types::Release;

/// The facts of one statement. They travel with each bound function, so that any process evaluates it alike.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallContext {
    #[serde(with = "zone_name")]
    pub zone: Tz,
    /// When the statement started, in nanoseconds since the epoch.
    pub now: i128,
    pub database: Arc<str>,
    pub user: Arc<str>,
    /// Who authenticated, and may be acting for `user`.
    pub logged_in_user: Arc<str>,
    /// Whether comparisons that may lose digits are refused.
    pub strict_comparisons: bool,
    /// Whether conversions between numbers and dates or timestamps are refused.
    pub strict_timestamps: bool,
    /// Whether date patterns are those of `SimpleDateFormat`.
    pub legacy_date_patterns: bool,
    pub masks_with_sha512: bool,
    /// Whether `/` of two integers is a decimal.
    pub exact_division: bool,
    /// Whether an integer that is cast to a timestamp counts seconds rather than milliseconds.
    pub integers_are_seconds: bool,
    /// The release of Hive whose answers are wanted. The usual one is not written, so that what a materialized view
    /// has recorded of its query stays true.
    #[serde(default, skip_serializing_if = "is_latest")]
    pub release: Release,
}

impl CallContext {
    pub fn new(settings: &Settings, database: &str) -> Self {
        let now = chrono::Utc::now();
        Self {
            zone: settings.time_zone(),
            // Hive's clock ticks in milliseconds.
            now: i128::from(now.timestamp_millis()) * 1_000_000,
            database: database.into(),
            user: settings.user().into(),
            logged_in_user: settings.logged_in_user().into(),
            strict_comparisons: settings.is_strict(keys::STRICT_CHECKS_TYPE_SAFETY),
            strict_timestamps: settings.flag(keys::STRICT_TIMESTAMP_CONVERSION),
            legacy_date_patterns: settings.text(keys::DATETIME_FORMATTER).eq_ignore_ascii_case("simple"),
            exact_division: settings.text(keys::COMPAT) == "latest",
            integers_are_seconds: settings.flag(keys::INT_TIMESTAMP_IN_SECONDS),
            release: Release::numbered(settings.text(keys::SKEP_HIVE_VERSION)),
            masks_with_sha512: settings.text(keys::MASKING_ALGO).eq_ignore_ascii_case("sha512"),
        }
    }

    /// For binding what depends on no context.
    pub(crate) fn neutral() -> Self {
        let (database, user, logged_in_user) = Default::default();
        Self {
            zone: Tz::UTC,
            now: 0,
            database,
            user,
            logged_in_user,
            strict_comparisons: false,
            strict_timestamps: false,
            legacy_date_patterns: false,
            masks_with_sha512: false,
            exact_division: false,
            integers_are_seconds: false,
            release: Release::default(),
        }
    }
}

fn is_latest(release: &Release) -> bool {
    *release == Release::Hive4
}

mod zone_name {
    use chrono_tz::Tz;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(zone: &Tz, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(zone.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tz, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
