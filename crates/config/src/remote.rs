//! What the user of a server's session may set, see and use. The command line has none of these limits.

use skep_error::{Error, Result};

use crate::keys::{self, Text};
use crate::{Namespace, Settings};

/// The starts of the names that a remote user may not set: those of the server itself, and all that name a file, a
/// program, a host or a share of the machine.
const RESTRICTED: &[&str] = &[
    "dfs.",
    "fs.",
    "hadoop.proxyuser.",
    "hadoop.rpc.",
    "hadoop.security.",
    "hadoop.tmp.dir",
    "hive.aux.jars.path",
    "hive.conf.",
    "hive.exec.local.scratchdir",
    "hive.exec.scratchdir",
    "hive.exec.script.wrapper",
    "hive.exec.stagingdir",
    "hive.metastore.uris",
    "hive.metastore.warehouse.",
    "hive.reloadable.aux.jars.path",
    "hive.security.",
    "hive.server2.",
    // It can give a new table `avro.schema.url`.
    "hive.table.parameters.default",
    "hive.users.in.admin.role",
    "ipc.",
    "javax.jdo.",
    "skep.",
];

/// The exceptions, which affect only the session's own statements.
const OPEN: &[&str] = &[
    "dfs.block.size",
    "dfs.blocksize",
    "dfs.replication",
    "hive.server2.in.place.progress",
    "hive.server2.logging.operation.level",
    "hive.server2.long.polling.timeout",
    "hive.server2.thrift.resultset.",
    "skep.hive.version",
    "skep.optimize",
    "skep.runtime.filters",
];

#[derive(Clone)]
pub(crate) struct Remote {
    user: String,
    logged_in: String,
}

impl Settings {
    /// Makes these the settings of a remote user, for good. What is set so far becomes what `RESET` returns to.
    pub fn restrict_to(&mut self, user: &str, logged_in: &str) {
        self.keep_as_initial();
        self.remote = Some(Remote { user: user.into(), logged_in: logged_in.into() });
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// The user whom statements act as.
    pub fn user(&self) -> &str {
        self.remote.as_ref().map(|remote| remote.user.as_str()).or(self.get("system:user.name")).unwrap_or("anonymous")
    }

    /// The user who authenticated, who may be acting for another.
    pub fn logged_in_user(&self) -> &str {
        self.remote.as_ref().map_or(self.user(), |remote| &remote.logged_in)
    }

    /// The entries of a setting that is a list with commas.
    pub fn list(&self, key: Text) -> impl Iterator<Item = &str> {
        self.text(key).split(',').map(str::trim).filter(|entry| !entry.is_empty())
    }

    /// Refuses `feature` to a remote user whom the list in `permission` does not name.
    pub fn require(&self, permission: Text, feature: &str) -> Result<()> {
        let Some(Remote { user, .. }) = &self.remote else { return Ok(()) };
        if self.list(permission).any(|entry| ["*", "true"].contains(&entry) || (entry == user && entry != "false")) {
            return Ok(());
        }
        Err(Error::denied(format!("{feature} is not allowed to remote users, unless {} names them", permission.name)))
    }

    /// Refuses a remote user a built-in that the server's lists of functions rule out.
    pub fn check_function(&self, name: &str, aliases: &[&str]) -> Result<()> {
        if self.remote.is_none() {
            return Ok(());
        }
        let is_named = |entry: &str| aliases.iter().chain([&name]).any(|name| name.eq_ignore_ascii_case(entry));
        let (black, white) = (keys::SERVER_UDF_BLACKLIST, keys::SERVER_UDF_WHITELIST);
        if self.list(black).any(is_named) {
            Err(Error::denied(format!("UDF {name} is not allowed, since {} names it", black.name)))
        } else if self.list(white).next().is_some() && !self.list(white).any(is_named) {
            Err(Error::denied(format!("UDF {name} is not allowed, since {} does not name it", white.name)))
        } else {
            Ok(())
        }
    }

    /// Refuses a remote user the value of `key`, which may have a prefix such as `env:`.
    pub fn check_readable(&self, key: &str) -> Result<()> {
        match Namespace::split(key) {
            (Some(Namespace::Env | Namespace::System), _) => self.require(keys::SERVER_ALLOW_ENVIRONMENT, key),
            _ => Ok(()),
        }
    }

    /// As [`check_readable`](Self::check_readable), and the server's secrets are refused too.
    pub(crate) fn check_substitutable(&self, namespace: Namespace, key: &str) -> Result<()> {
        self.check_readable(key)?;
        if self.remote.is_some() && namespace != Namespace::Var && self.is_secret(key) && !self.is_changed(key) {
            return Err(Error::denied(format!("{key} is a hidden config")));
        }
        Ok(())
    }

    /// Refuses a remote user a change to `key`.
    pub fn check_changeable(&self, key: &str) -> Result<()> {
        let (namespace, name) = Namespace::split(key);
        if self.remote.is_none() || namespace.is_some_and(|namespace| namespace != Namespace::Conf) {
            return self.check_readable(key);
        }
        let starts = |start: &str| name.starts_with(start);
        let (listed, lifted) = (keys::CONF_RESTRICTED_LIST, keys::SERVER_ALLOWED_SETTINGS);
        let reason = if self.list(listed).any(starts) {
            format!("since {} names it", listed.name)
        } else if RESTRICTED.iter().copied().any(starts) && !OPEN.iter().copied().chain(self.list(lifted)).any(starts) {
            format!("unless {} names it", lifted.name)
        } else {
            return Ok(());
        };
        Err(Error::denied(format!("Cannot modify {name} at runtime, {reason}")))
    }
}

#[cfg(test)]
mod tests {
    use crate::Settings;

    fn remote(pairs: &[(&str, &str)]) -> Settings {
        let mut settings = Settings::default();
        pairs.iter().for_each(|(key, value)| settings.set(key, value).unwrap());
        settings.restrict_to("ann", "ann");
        settings
    }

    #[test]
    fn restricted_settings_stay_unless_the_server_lifts_them() {
        let mut settings =
            remote(&[("skep.server.allowed.settings", "skep.threads"), ("hive.conf.restricted.list", "tez.queue")]);
        for key in ["skep.scheduler", "hiveconf:fs.s3a.endpoint", "hive.conf.hidden.list", "tez.queue.name", "system:a"]
        {
            assert!(settings.set(key, "x").is_err(), "{key}");
        }
        for key in ["skep.threads", "skep.optimize", "dfs.replication", "hivevar:skep.scheduler"] {
            settings.set(key, "1").unwrap();
        }
    }

    #[test]
    fn the_servers_secrets_and_environment_are_not_substituted() {
        let mut settings = remote(&[("fs.s3a.secret.key", "hunter2"), ("system:a", "1")]);
        settings.set("name", "fs.s3a.secret.key").unwrap();
        for text in ["${hiveconf:fs.s3a.secret.key}", "${hiveconf:${hiveconf:name}}", "${system:a}", "${env:UNSET}"] {
            assert!(settings.substitute(text).is_err(), "{text}");
        }
        settings.set("my.token", "mine").unwrap();
        assert_eq!(settings.substitute("${hiveconf:my.token}").unwrap(), "mine");
        let allowed = remote(&[("system:a", "1"), ("skep.server.allow.environment", "bob, ann")]);
        assert_eq!(allowed.substitute("${system:a}").unwrap(), "1");
    }
}
