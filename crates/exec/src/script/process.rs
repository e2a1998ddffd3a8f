//! Starting a script among the files added for it, and making sure that it ends.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};
use skep_error::{Error, Result};
use skep_plan::Script;
use tempfile::TempDir;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

/// How often to try a program that is still open for writing.
const BUSY_ATTEMPTS: usize = 200;

/// Dropping it before it has exited kills it, and whatever it started.
pub(super) struct Process {
    child: Child,
    /// Removed when the process is dropped.
    _directory: Option<TempDir>,
}

impl Process {
    pub async fn start(script: &Script, files: Vec<PathBuf>) -> Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        let first_archive = files.len().saturating_sub(script.archives);
        let directory =
            tokio::task::spawn_blocking(move || localize(&files, first_archive)).await.map_err(Error::internal)??;
        let started = spawn(script, directory.as_ref().map(TempDir::path)).await;
        let mut child = started.map_err(|cause| {
            let error = Error::io("start the script", format_args!("'{}'", script.program), &cause);
            match cause.kind() {
                ErrorKind::NotFound => error.with_hint("name a program on the PATH, or one given by ADD FILE"),
                _ => error,
            }
        })?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let process = Self { child, _directory: directory };
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { return Err(Error::internal("A pipe is missing")) };
        Ok((process, stdin, stdout, stderr))
    }

    pub async fn wait(&mut self) -> Result<ExitStatus> {
        self.child.wait().await.map_err(|cause| Error::io("wait for", "a script", cause))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // A child has an id only until it is reaped, so the id cannot have passed to another process.
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            // It fails only if all of them have exited.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

async fn spawn(script: &Script, directory: Option<&Path>) -> io::Result<Child> {
    // Hive looks in the working directory before the PATH.
    let local = std::path::absolute(directory.unwrap_or(Path::new(".")).join(&script.program))?;
    let program = if local.is_file() { &local } else { Path::new(&script.program) };
    let spawn = |command: &mut Command| {
        if let Some(directory) = directory {
            command.current_dir(directory);
        }
        command.args(&script.arguments).envs(&script.environment).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    };
    let mut attempts = 0;
    loop {
        attempts += 1;
        let spawned = spawn(&mut Command::new(program));
        match spawned.as_ref().err().and_then(Errno::from_io_error) {
            // Another thread forked while our copy was open, and its child has yet to close it.
            Some(Errno::TXTBSY) if attempts < BUSY_ATTEMPTS => tokio::time::sleep(Duration::from_millis(5)).await,
            // Java gives a file without `#!` to the shell.
            Some(Errno::NOEXEC) => return spawn(Command::new("/bin/sh").arg(program)),
            _ => return spawned,
        }
    }
}

/// A private directory with the files in it, if there are any. They are copies, and executable as on Hadoop: through
/// a link, Python would look for a script's modules beside the original.
fn localize(files: &[PathBuf], first_archive: usize) -> Result<Option<TempDir>> {
    if files.is_empty() {
        return Ok(None);
    }
    let directory =
        TempDir::with_prefix("skep-script-").map_err(|cause| Error::io("create", "a script's directory", cause))?;
    // Of two files with one name, the later is taken.
    for (position, file) in files.iter().enumerate().rev() {
        let failed = |cause: io::Error| Error::io("copy the added file", file.display(), cause);
        let copy = directory.path().join(file.file_name().ok_or_else(|| failed(ErrorKind::InvalidInput.into()))?);
        if copy.exists() {
            continue;
        } else if file.is_dir() {
            std::path::absolute(file).and_then(|file| symlink(file, copy)).map_err(failed)?;
        } else if position >= first_archive {
            crate::archive::unpack(file, &copy)?;
        } else {
            fs::copy(file, &copy)
                .and_then(|_| fs::set_permissions(&copy, Permissions::from_mode(0o700)))
                .map_err(failed)?;
        }
    }
    Ok(Some(directory))
}
