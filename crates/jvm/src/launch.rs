//! The command that starts a JVM: which Java, with which options, over which jars of Hive and Hadoop.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use skep_config::{Settings, keys};
use skep_error::{Error, Result};

/// Hive reaches into these, which Java 17 allows only when told to.
const OPENED_PACKAGES: [&str; 6] =
    ["java.io", "java.lang", "java.net", "java.nio", "java.util", "java.util.concurrent"];

/// JVMs of equal launches can stand in for one another. Making one touches no file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    java_home: Option<PathBuf>,
    options: String,
    classpath: String,
    hive_home: Option<PathBuf>,
    hadoop_home: Option<PathBuf>,
    hadoop_classpath: String,
    pub(crate) log: Option<PathBuf>,
    pub(crate) idle_timeout: Duration,
}

impl Launch {
    pub fn new(settings: &Settings) -> Self {
        let path = |key| settings.get(key).filter(|path| !path.is_empty()).map(PathBuf::from);
        Self {
            java_home: path(keys::JAVA_HOME.name).or_else(|| path("env:JAVA_HOME")),
            options: settings.text(keys::JAVA_OPTIONS).into(),
            classpath: settings.text(keys::JAVA_CLASSPATH).into(),
            hive_home: path("env:HIVE_HOME"),
            hadoop_home: path("env:HADOOP_HOME"),
            hadoop_classpath: settings.get("env:HADOOP_CLASSPATH").unwrap_or_default().into(),
            log: path(keys::JAVA_LOG.name),
            idle_timeout: settings.period(keys::JAVA_IDLE_TIMEOUT),
        }
    }

    /// Whether the user has said where Hive's jars are.
    pub fn is_set_up(&self) -> bool {
        !self.classpath.is_empty() || self.hive_home.is_some()
    }

    /// Up to the name of the main class. It holds in any working directory.
    pub(crate) fn command(&self, worker: &Path, temporary: &Path) -> Result<Command> {
        let java = self.java_home.as_ref().map_or("java".into(), |home| absolute(&home.join("bin/java")));
        let entries = self.hive_and_hadoop()?.into_iter().filter(|entry| !entry.as_os_str().is_empty());
        let classpath = env::join_paths([worker.into()].into_iter().chain(entries.map(|entry| absolute(&entry))));
        let mut temporary_option = OsString::from("-Djava.io.tmpdir=");
        temporary_option.push(temporary);
        let mut command = Command::new(java);
        // A JVM that is killed would leave its performance data behind.
        command.args(["-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UsePerfData"]).arg(temporary_option);
        // It would take a quarter of the time to start.
        command.arg("-Dlog4j2.disable.jmx=true");
        command.args(OPENED_PACKAGES.map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
        command.args(self.options.split_whitespace());
        command.arg("-cp").arg(classpath.map_err(|cause| Error::io("make", "Java's class path", cause))?);
        Ok(command)
    }

    fn hive_and_hadoop(&self) -> Result<Vec<PathBuf>> {
        if !self.classpath.is_empty() {
            return Ok(env::split_paths(&self.classpath).collect());
        }
        let Some(home) = &self.hive_home else {
            let hint = format!("set HIVE_HOME, or set {} to the jars of Hive and Hadoop", keys::JAVA_CLASSPATH.name);
            return Err(
                Error::execution("Java code needs Hive's jars, and skep does not know where they are").with_hint(hint)
            );
        };
        let library = home.join("lib");
        let files =
            fs::read_dir(&library).map_err(|cause| Error::io("list Hive's jars in", library.display(), cause))?;
        let is_jar = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "jar");
        let mut jars: Vec<_> = files.flatten().map(|file| file.path()).filter(is_jar).collect();
        // As in Hive's launcher, the bundle's copy of a class wins.
        let is_bundle =
            |jar: &Path| jar.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"hive-exec-"));
        jars.sort_by_key(|jar| (!is_bundle(jar), jar.clone()));
        jars.extend(env::split_paths(&self.hadoop()));
        Ok(jars)
    }

    /// Each distribution lays its jars out in its own way, which only its `hadoop` knows.
    fn hadoop(&self) -> String {
        let program = self.hadoop_home.as_ref().map_or("hadoop".into(), |home| home.join("bin/hadoop"));
        match Command::new(program).arg("classpath").stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
            _ => self.hadoop_classpath.clone(),
        }
    }
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}
