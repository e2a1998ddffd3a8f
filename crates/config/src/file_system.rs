//! Hadoop's settings for file systems, and `fs.defaultFS`, the file system of every path that names none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use skep_error::{Error, Result};

use crate::{Settings, site};

const KEYS: [&str; 2] = ["fs.defaultFS", "fs.default.name"];

/// The starts of the names that say how HDFS is reached.
const HDFS_SETTINGS: [&str; 9] = [
    "dfs.",
    "fs.default",
    "fs.permissions.",
    "fs.trash.",
    "hadoop.rpc.protection",
    "hadoop.security.authentication",
    "hadoop.security.crypto.",
    "hadoop.security.token.service.",
    "ipc.client.",
];
pub(crate) const S3_SETTINGS: &str = "fs.s3";

fn is_for_hdfs(name: &str) -> bool {
    HDFS_SETTINGS.iter().any(|start| name.starts_with(start))
}

impl Settings {
    /// Takes the settings for file systems from Hadoop's own configuration files, and then from those beside Hive's.
    pub(crate) fn read_hadoop_sites(&mut self) -> Result<()> {
        let variable = |name: &str| self.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let hadoop = variable("env:HADOOP_CONF_DIR").or_else(|| Some(variable("env:HADOOP_HOME")?.join("etc/hadoop")));
        for directory in [hadoop, variable("env:HIVE_CONF_DIR")].into_iter().flatten() {
            self.read_hadoop_directory(&directory)?;
        }
        Ok(())
    }

    fn read_hadoop_directory(&mut self, directory: &Path) -> Result<()> {
        let values = [site::read(&directory.join("core-site.xml"))?, site::read(&directory.join("hdfs-site.xml"))?];
        // A value may refer to any other of these files, even one that is not kept.
        let mut all = self.clone();
        values.iter().flatten().for_each(|(name, value)| _ = all.set(name, value));
        for (name, value) in values.iter().flatten() {
            if name.starts_with(S3_SETTINGS) || is_for_hdfs(name) {
                self.set(name, &all.expand_site_value(value)?)?;
            }
        }
        Ok(())
    }

    /// The settings that say how HDFS is reached.
    pub fn for_hdfs(&self) -> BTreeMap<String, String> {
        self.chosen().filter(|(name, _)| is_for_hdfs(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The path with the default file system before it, unless that is the local one or the path names its own.
    pub fn qualify_path(&self, path: &str) -> Result<String> {
        let hostless = path.strip_prefix("hdfs://").or(path.strip_prefix("hdfs:")).filter(|rest| rest.starts_with('/'));
        let Some((key, value)) = self.remote_file_system().filter(|_| hostless.is_some() || !path.contains(":/"))
        else {
            return Ok(path.into());
        };
        // Hadoop's first releases gave only a host and a port.
        let (scheme, rest) = value.split_once("://").unwrap_or(("hdfs", value));
        let root = format!("{scheme}://{}", rest.split('/').next().unwrap_or_default());
        match (scheme, hostless) {
            ("hdfs", Some(absolute)) => Ok(root + absolute),
            (_, Some(_)) => Ok(path.into()),
            ("hdfs" | "s3" | "s3a" | "s3n", None) if path.starts_with('/') => Ok(root + path),
            ("hdfs", None) if !path.is_empty() => Ok(format!("{root}{}/{path}", self.home_on_hdfs(path)?)),
            _ => Err(Error::unsupported(format_args!("A path on {value}, where {key} puts '{path}',"))
                .with_hint(format!("start the path with its file system, as in file:, or set {key}=file:///"))),
        }
    }

    /// What a relative `path` starts from.
    fn home_on_hdfs(&self, path: &str) -> Result<String> {
        let user = self.get("env:HADOOP_USER_NAME").or(self.get("system:user.name")).ok_or_else(|| {
            Error::semantic(format!("Cannot tell whose directory on HDFS holds '{path}'"))
                .with_hint("start the path with /, or set HADOOP_USER_NAME")
        })?;
        Ok(format!("{}/{user}", self.get("dfs.user.home.dir.prefix").unwrap_or("/user").trim_end_matches('/')))
    }

    /// As in Hive, no statement runs while the default file system is not even a URI.
    pub fn check_default_file_system(&self) -> Result<()> {
        match self.remote_file_system().filter(|(_, value)| !value.starts_with(char::is_alphanumeric)) {
            Some((key, value)) => Err(Error::execution(format!("{key} is {value}, which is not a URI"))),
            None => Ok(()),
        }
    }

    pub(crate) fn remote_file_system(&self) -> Option<(&'static str, &str)> {
        let is_local = |value: &str| ["", "local"].contains(&value) || value.starts_with("file:");
        KEYS.into_iter().filter_map(|key| Some((key, self.get(key)?))).find(|(_, value)| !is_local(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_without_a_host_is_on_the_default_name_node() {
        let mut settings = Settings::default();
        settings.set("fs.defaultFS", "hdfs://prod/").unwrap();
        settings.set("system:user.name", "ann").unwrap();
        for (written, qualified) in [
            ("/a", "hdfs://prod/a"),
            ("hdfs:///a", "hdfs://prod/a"),
            ("hdfs:/a", "hdfs://prod/a"),
            ("a/b", "hdfs://prod/user/ann/a/b"),
            ("hdfs://other:9000/a", "hdfs://other:9000/a"),
            ("file:/a", "file:/a"),
        ] {
            assert_eq!(settings.qualify_path(written).unwrap(), qualified);
        }
    }
}
