//! The defaults that `skep.hive.version` changes. A value that the user gave wins over them.

use crate::Settings;
use crate::keys::*;

/// Each setting, with its default for Hive 2 and for Hive 3. Where the release has no such setting, that is the value
/// under which Hive 4 acts as it does.
const EARLIER_DEFAULTS: &[(&str, &str, &str)] = &[
    (CTAS_EXTERNAL_TABLES.name, "false", "false"),
    (DATETIME_FORMATTER.name, "SIMPLE", "SIMPLE"),
    (DEFAULT_NULLS_LAST.name, "false", "false"),
    (EXEC_DYNAMIC_PARTITION_MODE.name, "strict", "strict"),
    (OPTIMIZE_CLUSTERED_SORT.name, "false", "false"),
    (OPTIMIZE_DELETE_ALL.name, "false", "false"),
    (REMOVE_ORDERBY_IN_SUBQUERY.name, "false", "true"),
    (STRICT_CHECKS_CARTESIAN_PRODUCT.name, "true", "false"),
    (STRICT_TIMESTAMP_CONVERSION.name, "false", "false"),
    ("hive.avro.proleptic.gregorian", "false", "true"),
    ("hive.avro.proleptic.gregorian.default", "false", "true"),
    ("hive.parquet.date.proleptic.gregorian", "false", "true"),
    ("hive.parquet.date.proleptic.gregorian.default", "false", "true"),
    ("hive.parquet.timestamp.legacy.conversion.enabled", "true", "false"),
    ("hive.parquet.timestamp.skip.conversion", "true", "false"),
    ("orc.force.positional.evolution", "false", "false"),
    ("orc.proleptic.gregorian", "false", "true"),
    ("orc.proleptic.gregorian.default", "false", "true"),
];

impl Settings {
    /// The defaults that the chosen release has in place of Hive 4's.
    pub(crate) fn release_defaults(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let version = self.explicit(SKEP_HIVE_VERSION.name);
        let changed = if matches!(version, Some("2" | "3")) { EARLIER_DEFAULTS } else { &[] };
        changed.iter().map(move |&(name, in_2, in_3)| (name, if version == Some("2") { in_2 } else { in_3 }))
    }

    pub(crate) fn release_default(&self, name: &str) -> Option<&'static str> {
        self.release_defaults().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    /// What the user gave, or else the chosen release's own default.
    pub(crate) fn in_force(&self, name: &str) -> Option<&str> {
        self.explicit(name).or_else(|| self.release_default(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_given_value_wins_in_either_order() {
        let (version, nulls) = ((SKEP_HIVE_VERSION.name, "3"), (DEFAULT_NULLS_LAST.name, "true"));
        for order in [[version, nulls], [nulls, version]] {
            let mut settings = Settings::default();
            order.iter().for_each(|(key, value)| settings.set(key, value).unwrap());
            assert!(settings.flag(DEFAULT_NULLS_LAST));
            assert_eq!(settings.text(DATETIME_FORMATTER), "SIMPLE");
            settings.reset_key(DEFAULT_NULLS_LAST.name);
            assert_eq!(settings.get(DEFAULT_NULLS_LAST.name), Some("false"));
            settings.reset();
            assert_eq!(settings.text(DATETIME_FORMATTER), "DATETIME");
        }
    }

    #[test]
    fn a_remote_user_may_choose_any_known_release() {
        let mut settings = Settings::default();
        settings.restrict_to("ann", "ann");
        assert!(settings.set(SKEP_HIVE_VERSION.name, "1").is_err());
        settings.set(SKEP_HIVE_VERSION.name, "2").unwrap();
        assert!(settings.flag(STRICT_CHECKS_CARTESIAN_PRODUCT));
    }
}
