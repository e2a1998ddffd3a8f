//! One session's settings and variables.
//!
//! A setting is looked up in what the session set, then in what it started with, then among the defaults of
//! the chosen release of Hive.

use std::collections::BTreeMap;
use std::env;
use std::num::NonZero;
use std::path::Path;

use chrono_tz::Tz;
use skep_error::{Error, Result};

use crate::file_system::S3_SETTINGS;
use crate::keys::{self, Definition, Flag, Integer, Kind, Text};
use crate::remote::Remote;
use crate::{Namespace, Resources, site, zone};

/// Hadoop's older name for a setting, and the standalone metastore's newer ones, each with the name that skep reads.
const SYNONYMS: [(&str, &str); 4] = [
    ("mapred.reduce.tasks", keys::JOB_REDUCES.name),
    ("metastore.thrift.port", keys::METASTORE_PORT.name),
    ("metastore.thrift.uris", keys::METASTORE_URIS.name),
    ("metastore.warehouse.dir", keys::METASTORE_WAREHOUSE_DIR.name),
];

/// A name that holds one of these, ignoring case and punctuation, has a value that is never shown.
const SECRET_WORDS: &[&str] = &[
    "password",
    "passwd",
    "bindpw",
    "secret",
    "token",
    "credential",
    "accesskey",
    "accountkey",
    "privatekey",
    "apikey",
    "encryptionkey",
];

const S3_VARIABLES: &str = "AWS_";

type Values = BTreeMap<String, String>;

#[derive(Clone, Default)]
pub struct Settings {
    initial: Values,
    changed: Values,
    variables: Values,
    system: Values,
    environment: Values,
    resources: Resources,
    pub(crate) remote: Option<Remote>,
}

impl Settings {
    /// The settings of `$HIVE_CONF_DIR/hive-site.xml`, after Hadoop's own for file systems, with the process's
    /// environment behind `env:` and `system:`.
    pub fn from_environment() -> Result<Self> {
        let environment: Values = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let mut settings = Self { system: system_properties(&environment), environment, ..Self::default() };
        settings.read_hadoop_sites()?;
        if let Some(directory) = env::var_os("HIVE_CONF_DIR") {
            for (name, value) in site::read(&Path::new(&directory).join("hive-site.xml"))? {
                settings.set(&name, &settings.expand_site_value(&value)?)?;
            }
        }
        settings.keep_as_initial();
        Ok(settings)
    }

    /// The value of a setting, or of a name with a prefix such as `hivevar:`.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (namespace, name) = Namespace::split(key);
        self.get_in(namespace.unwrap_or(Namespace::Conf), name)
    }

    pub(crate) fn get_in(&self, namespace: Namespace, name: &str) -> Option<&str> {
        match namespace {
            Namespace::Conf => self.in_force(name).or_else(|| Some(keys::find(name)?.default)),
            Namespace::Var => self.variables.get(name).map(String::as_str),
            Namespace::System => self.system.get(name).map(String::as_str),
            Namespace::Env => self.environment.get(name).map(String::as_str),
        }
    }

    /// Whether a setting was given a value, and not left to its default.
    pub fn is_chosen(&self, name: &str) -> bool {
        self.explicit(name).is_some()
    }

    pub(crate) fn explicit(&self, name: &str) -> Option<&str> {
        self.changed.get(name).or_else(|| self.initial.get(name)).map(String::as_str)
    }

    /// Whether the session itself gave the setting its value.
    pub(crate) fn is_changed(&self, key: &str) -> bool {
        self.changed.contains_key(Namespace::split(key).1)
    }

    /// Sets a setting, or a name with a prefix such as `hivevar:`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        // Scripts repeat what the server has anyway. For a secret, that would confirm a guess.
        self.check_changeable(key).or_else(|refusal| {
            let is_repeated = self.check_readable(key).is_ok() && !self.is_secret(key) && self.get(key) == Some(value);
            if is_repeated { Ok(()) } else { Err(refusal) }
        })?;
        let (namespace, name) = Namespace::split(key);
        let values = match namespace.unwrap_or(Namespace::Conf) {
            Namespace::Conf => {
                if let Some((_, usual)) = SYNONYMS.iter().find(|(other, _)| *other == name) {
                    self.set(usual, value)?;
                }
                keys::find(name).map_or(Ok(()), |definition| validate(definition, value))?;
                &mut self.changed
            }
            Namespace::Var => &mut self.variables,
            Namespace::System => &mut self.system,
            Namespace::Env => return Err(Error::execution("env:* variables can not be set.")),
        };
        values.insert(name.to_owned(), value.to_owned());
        Ok(())
    }

    /// Makes the present settings the ones that [`reset`](Self::reset) returns to.
    pub fn keep_as_initial(&mut self) {
        self.initial.append(&mut self.changed);
    }

    /// Returns every setting to what the session started with. Variables stay.
    pub fn reset(&mut self) {
        self.changed.clear();
    }

    /// Returns one setting to what the session started with.
    pub fn reset_key(&mut self, name: &str) {
        self.changed.remove(name);
    }

    /// Returns one setting to its default, whatever the session started with.
    pub fn reset_to_default(&mut self, name: &str) {
        self.changed.remove(name);
        self.initial.remove(name);
    }

    pub fn flag(&self, key: Flag) -> bool {
        self.chosen_flag(key).or_else(|| parse_flag(self.release_default(key.name).unwrap_or(key.default)))
            == Some(true)
    }

    /// The flag, unless it was left to its default.
    pub fn chosen_flag(&self, key: Flag) -> Option<bool> {
        self.explicit(key.name).and_then(parse_flag)
    }

    pub fn integer(&self, key: Integer) -> i64 {
        self.explicit(key.name).unwrap_or(key.default).trim().parse().unwrap_or_default()
    }

    /// The text as it was set. Compare a choice without regard to case, as Hive does.
    pub fn text(&self, key: Text) -> &str {
        self.in_force(key.name).unwrap_or(key.default)
    }

    pub fn time_zone(&self) -> Tz {
        zone::parse(self.text(keys::LOCAL_TIME_ZONE)).unwrap_or(Tz::UTC)
    }

    /// How many threads a query may use: `skep.threads`, or one a core when that is not positive.
    pub fn threads(&self) -> usize {
        let chosen = usize::try_from(self.integer(keys::SKEP_THREADS)).ok().and_then(NonZero::new);
        chosen.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    /// For skep's own use, so it is not held to what a remote user may set.
    pub fn set_threads(&mut self, threads: usize) {
        self.changed.insert(keys::SKEP_THREADS.name.into(), threads.to_string());
    }

    /// The bytes that a query may hold before it spills.
    pub fn memory_limit(&self) -> usize {
        static DEFAULT: std::sync::LazyLock<usize> = std::sync::LazyLock::new(crate::memory::default_limit);
        crate::memory::parse_size(self.text(keys::SKEP_MEMORY_LIMIT)).unwrap_or_else(|| *DEFAULT)
    }

    /// The part of the memory limit that a server or an executor may fill with cached files.
    pub fn cache_size(&self) -> usize {
        let (size, limit) = (self.text(keys::SKEP_CACHE_SIZE), self.memory_limit());
        if size.trim() == "0" { 0 } else { crate::memory::parse_size(size).unwrap_or(limit / 2).min(limit) }
    }

    /// How many reducers the user asked for, if any.
    pub fn reducers(&self) -> Option<i32> {
        i32::try_from(self.integer(keys::JOB_REDUCES)).ok().filter(|count| *count > 0)
    }

    /// Whether one of the `hive.strict.checks` is on. `hive.mapred.mode`, when it is set, decides for all of them.
    pub fn is_strict(&self, check: Flag) -> bool {
        match self.explicit("hive.mapred.mode") {
            None | Some("") => self.flag(check),
            Some(mode) => mode == "strict",
        }
    }

    /// How to turn one of those checks off.
    pub fn strict_hint(check: Flag) -> String {
        format!("set {}=false, and make sure that hive.mapred.mode is not strict", check.name)
    }

    /// Refuses `what` under `skep.read.only`.
    pub fn check_writable(&self, what: &str) -> Result<()> {
        match self.flag(keys::SKEP_READ_ONLY) {
            true => Err(Error::denied(format!("{what} is not allowed, since {} is set", keys::SKEP_READ_ONLY.name))),
            false => Ok(()),
        }
    }

    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    pub fn resources_mut(&mut self) -> &mut Resources {
        &mut self.resources
    }

    /// The settings that were given values. Of two with one name, the later counts.
    pub(crate) fn chosen(&self) -> impl Iterator<Item = (&String, &String)> {
        self.initial.iter().chain(&self.changed)
    }

    /// The settings and environment variables that say how S3 is reached. They include secrets.
    pub fn for_s3(&self) -> BTreeMap<String, String> {
        let settings = self.chosen().filter(|(name, _)| name.starts_with(S3_SETTINGS));
        let variables = self.environment.iter().filter(|(name, _)| name.starts_with(S3_VARIABLES));
        settings.chain(variables).map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// Whether the value of `key` must be kept out of output and logs.
    pub fn is_secret(&self, key: &str) -> bool {
        let (_, name) = Namespace::split(key);
        let letters: String =
            name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
        let mut listed = self.list(keys::CONF_HIDDEN_LIST);
        let is_database = [keys::DATABASE_URL.name, keys::JDO_URL.name].contains(&name);
        let holds_password = |url: &str| url.contains('@') || url.to_ascii_lowercase().contains("password");
        (is_database && self.get(name).is_some_and(holds_password))
            || SECRET_WORDS.iter().any(|word| letters.contains(word))
            || listed.any(|entry| name.starts_with(entry))
    }

    /// The names and values in one namespace, in order, without the secrets.
    pub fn visible(&self, namespace: Namespace) -> BTreeMap<&str, &str> {
        let (defaults, layers): (&[Definition], &[&Values]) = match namespace {
            Namespace::Conf => (keys::ALL, &[&self.initial, &self.changed]),
            Namespace::Var => (&[], &[&self.variables]),
            _ if self.check_readable(namespace.prefix()).is_err() => (&[], &[]),
            Namespace::System => (&[], &[&self.system]),
            Namespace::Env => (&[], &[&self.environment]),
        };
        let defaults = defaults.iter().map(|definition| (definition.name, definition.default));
        let explicit = layers.iter().copied().flatten().map(|(name, value)| (name.as_str(), value.as_str()));
        let of_release = self.release_defaults().filter(|_| namespace == Namespace::Conf);
        let defaults = defaults.chain(of_release).map(|(name, value)| -> (&str, &str) { (name, value) });
        defaults.chain(explicit).filter(|(name, _)| !self.is_secret(name)).collect()
    }
}

/// Written by hand, so that a secret cannot reach a log through `{:?}`.
impl std::fmt::Debug for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.visible(Namespace::Conf)).finish()
    }
}

fn parse_flag(value: &str) -> Option<bool> {
    value.trim().to_ascii_lowercase().parse().ok()
}

fn validate(definition: &Definition, value: &str) -> Result<()> {
    let Definition { name, kind, choices, .. } = definition;
    let complaint = match kind {
        // Hive reads a flag that is neither true nor false as its default, and scripts rely on that.
        Kind::Flag => return Ok(()),
        Kind::Integer if value.trim().parse::<i64>().is_err() => format!("because {name} expects INT type value."),
        Kind::Text if *name == keys::LOCAL_TIME_ZONE.name && zone::parse(value).is_none() => {
            "in validation : Invalid value.. expects a time zone such as UTC, Europe/Paris or GMT+8.".to_owned()
        }
        Kind::Text
            if (*name == keys::SKEP_MEMORY_LIMIT.name || *name == keys::SKEP_CACHE_SIZE.name && value != "0")
                && value != "auto"
                && crate::memory::parse_size(value).is_none() =>
        {
            "in validation : Invalid value.. expects a size such as 2GB or 512MB, or auto.".to_owned()
        }
        Kind::Text if !choices.is_empty() && !choices.iter().any(|choice| choice.eq_ignore_ascii_case(value)) => {
            format!("in validation : Invalid value.. expects one of [{}].", choices.join(", ").to_lowercase())
        }
        Kind::Period if crate::period::parse(value, definition.default).is_none() => {
            "in validation : Invalid value.. expects a time such as 30s, 5min or 2h.".to_owned()
        }
        Kind::Integer | Kind::Period | Kind::Text => return Ok(()),
    };
    Err(Error::execution(format!("'SET {name}={value}' FAILED {complaint}")))
}

/// For a container or a scheduler's job, whose environment often names no user.
fn account_name() -> Option<String> {
    let (mut entry, mut texts, mut found) = (std::mem::MaybeUninit::uninit(), [0; 4096], std::ptr::null_mut());
    // SAFETY: the call fills `entry` and points `found` at it, or leaves that null. The name is a C string in `texts`.
    unsafe {
        libc::getpwuid_r(libc::geteuid(), entry.as_mut_ptr(), texts.as_mut_ptr(), texts.len(), &mut found);
        Some(std::ffi::CStr::from_ptr(found.as_ref()?.pw_name).to_str().ok()?.to_owned())
    }
}

/// The system properties of Java's that scripts and `hive-site.xml` files use.
fn system_properties(environment: &Values) -> Values {
    let directory = env::current_dir().ok().map(|path| path.display().to_string());
    [
        ("user.name", environment.get("USER").or_else(|| environment.get("LOGNAME")).cloned().or_else(account_name)),
        ("user.home", environment.get("HOME").cloned()),
        ("user.dir", directory),
        ("java.io.tmpdir", Some(env::temp_dir().display().to_string())),
        ("file.separator", Some(std::path::MAIN_SEPARATOR.to_string())),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some((name.to_owned(), value?)))
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid() {
        for definition in keys::ALL {
            assert_eq!(validate(definition, definition.default), Ok(()));
            assert!(!matches!(definition.kind, Kind::Flag) || parse_flag(definition.default).is_some());
        }
    }

    #[test]
    fn the_standalone_metastores_names_are_read() {
        let mut settings = Settings::default();
        settings.set("metastore.thrift.uris", "thrift://a:1").unwrap();
        assert_eq!(settings.text(keys::METASTORE_URIS), "thrift://a:1");
        assert!(settings.set("metastore.thrift.port", "many").is_err());
    }

    #[test]
    fn checks_known_keys_and_accepts_the_rest() {
        let mut settings = Settings::default();
        assert!(settings.set("hive.exec.max.dynamic.partitions", "many").is_err());
        assert!(settings.set("hive.default.fileformat", "xml").is_err());
        assert!(settings.set("hive.local.time.zone", "Mars/Olympus").is_err());
        assert!(settings.set("env:HOME", "/").is_err());
        settings.set("mapreduce.map.java.opts", "-Xmx4g").unwrap();
        assert_eq!(settings.get("hiveconf:mapreduce.map.java.opts"), Some("-Xmx4g"));
        assert_eq!(settings.integer(keys::EXEC_MAX_DYNAMIC_PARTITIONS), 1000);
    }

    #[test]
    fn reset_returns_to_the_start_and_keeps_variables() {
        let mut settings = Settings::default();
        settings.set("hive.cli.print.header", "TRUE").unwrap();
        settings.keep_as_initial();
        settings.set("hive.cli.print.header", "false").unwrap();
        settings.set("hivevar:day", "1").unwrap();
        settings.reset();
        assert!(settings.flag(keys::CLI_PRINT_HEADER));
        assert_eq!(settings.get("hivevar:day"), Some("1"));
        settings.reset_to_default("hive.cli.print.header");
        assert!(!settings.flag(keys::CLI_PRINT_HEADER));
    }

    #[test]
    fn the_user_is_the_account_where_the_environment_names_none() {
        let id = std::process::Command::new("id").arg("-un").output().unwrap();
        let account = id.status.success().then(|| String::from_utf8(id.stdout).unwrap().trim().to_owned());
        assert_eq!(system_properties(&Values::new()).get("user.name"), account.as_ref());
    }

    #[test]
    fn secrets_are_not_listed() {
        let mut settings = Settings::default();
        settings.set("hive.conf.hidden.list", "my.private").unwrap();
        for key in ["fs.s3a.secret.key", "fs.s3a.access.key", "javax.jdo.option.ConnectionPassword", "my.private.url"] {
            settings.set(key, "hunter2").unwrap();
        }
        assert!(!format!("{settings:?}").contains("hunter2"));
    }
}
