//! A private home to run the program in.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_skep");

/// Creates `digits`, which holds 0 to 9 in column `d`.
pub const CREATE_DIGITS: &str =
    "create table digits (d int); insert into digits values (0),(1),(2),(3),(4),(5),(6),(7),(8),(9);";

/// A query over `digits` that would run for hours.
pub const ENDLESS_QUERY: &str = "select max(a.d+b.d+c.d+e.d+f.d+g.d+h.d+i.d+j.d+k.d+l.d+m.d) from digits a, digits b, \
    digits c, digits e, digits f, digits g, digits h, digits i, digits j, digits k, digits l, digits m;";

/// The directory of a home that is `HIVE_CONF_DIR`, if it exists.
pub const SITE_FILES: &str = "site-files";

/// A new directory that is `SKEP_HOME`, `HOME` and the working directory at once.
pub struct Home(TempDir);

/// What a finished process left.
#[derive(Debug)]
pub struct Run {
    /// `None` when a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// One whose path is always as long.
    pub fn of_fixed_length() -> Self {
        Self(tempfile::Builder::new().prefix("skep-home-").rand_bytes(8).tempdir_in("/tmp").unwrap())
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Any program, with this home's environment and with pipes on all three streams.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let root = self.0.path();
        command.current_dir(root).env("SKEP_HOME", root).env("HOME", root).env("TZ", "UTC").env_remove("HIVE_CONF_DIR");
        if self.path(SITE_FILES).is_dir() {
            command.env("HIVE_CONF_DIR", self.path(SITE_FILES));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self) -> Command {
        self.program(PROGRAM)
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Run {
        let mut child = self.command().args(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Runs statements that must succeed, and gives their rows.
    #[track_caller]
    pub fn query(&self, statements: &str) -> String {
        self.run(&["-S", "-e", statements]).success()
    }

    /// Runs statements that must fail, and gives the report.
    #[track_caller]
    pub fn error(&self, statements: &str) -> String {
        let run = self.run(&["-S", "-e", statements]);
        assert!(run.status != Some(0) && run.stderr.starts_with("FAILED: "), "{run:#?}");
        run.stderr
    }
}

impl Run {
    /// Standard output, of a run that exited with 0 and left standard error empty.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status == Some(0) && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
