//! Starting a JVM, hearing what it prints, and making sure that it ends.

use std::fs::{self, File, Permissions};
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use skep_config::keys;
use skep_error::{Error, Result};
use tempfile::TempDir;

use crate::Launch;

const WORKER: &[u8] = include_bytes!("../worker.jar");
/// How much of what it printed last goes into the error, if it dies.
const TAIL_BYTES: usize = 2000;
const LAST_WORDS_TIME: Duration = Duration::from_secs(1);

/// Dropping it kills it, and whatever it started. If skep is killed, it sees its stdin end, and cleans up itself.
pub(crate) struct Process {
    child: Mutex<Child>,
    stdin: ChildStdin,
    tail: Arc<Mutex<Vec<u8>>>,
    listener: JoinHandle<()>,
    directory: TempDir,
}

impl Process {
    /// Within [`directory`](Self::directory).
    pub const WORKING_DIRECTORY: &str = "work";

    pub fn start(launch: &Launch) -> Result<Self> {
        let unprepared = |cause| Error::io("prepare", "a JVM", cause);
        let directory =
            tempfile::Builder::new().prefix("skep-jvm-").permissions(Permissions::from_mode(0o700)).tempdir();
        let directory = directory.map_err(unprepared)?;
        let [worker, working, temporary] =
            ["worker.jar", Self::WORKING_DIRECTORY, "tmp"].map(|name| directory.path().join(name));
        fs::write(&worker, WORKER).and(fs::create_dir(&working)).and(fs::create_dir(&temporary)).map_err(unprepared)?;
        let open_log = |path: &Path| {
            File::options()
                .create(true)
                .append(true)
                .open(path)
                .map_err(|cause| Error::io("open", path.display(), cause))
        };
        let log = launch.log.as_deref().map(open_log).transpose()?;
        let (printed, output) = io::pipe().map_err(unprepared)?;
        let mut command = launch.command(&worker, &temporary)?;
        command.arg("skep.jvm.Main").arg(directory.path()).current_dir(working).process_group(0);
        command.stdin(Stdio::piped()).stdout(output.try_clone().map_err(unprepared)?).stderr(output);
        let mut child = command.spawn().map_err(|cause| {
            let hint = format!("install Java 8 or later, and set JAVA_HOME or {} to it", keys::JAVA_HOME.name);
            Error::io("start Java,", command.get_program().display(), cause).with_hint(hint)
        })?;
        let stdin = child.stdin.take().ok_or_else(|| Error::internal("A pipe is missing"))?;
        let tail = Arc::<Mutex<Vec<u8>>>::default();
        let heard = tail.clone();
        let listener = thread::Builder::new().name("jvm-output".into()).spawn(move || listen(printed, &heard, log));
        Ok(Self { child: child.into(), stdin, tail, listener: listener.map_err(unprepared)?, directory })
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn tell(&self, line: &str) -> io::Result<()> {
        (&self.stdin).write_all(format!("{line}\n").as_bytes())
    }

    pub fn is_alive(&self) -> bool {
        matches!(self.child.lock().try_wait(), Ok(None))
    }

    pub fn forget_output(&self) {
        self.tail.lock().clear();
    }

    pub fn kill(&self) {
        let mut child = self.child.lock();
        // Once it is reaped, its id may pass to another process.
        if let Ok(None) = child.try_wait() {
            _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            _ = child.wait();
        }
    }

    /// The error for a JVM that has stopped answering.
    pub fn obituary(&self) -> Error {
        let deadline = Instant::now() + LAST_WORDS_TIME;
        while (self.is_alive() || !self.listener.is_finished()) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
        }
        self.kill();
        let status = self.child.lock().wait().map_or_else(|cause| cause.to_string(), |status| status.to_string());
        match String::from_utf8_lossy(&self.tail.lock()).trim() {
            "" => Error::execution(format!("The JVM has ended ({status})")),
            printed => Error::execution(format!("The JVM has ended ({status}). It last printed:\n{printed}")),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn listen(mut printed: PipeReader, tail: &Mutex<Vec<u8>>, mut log: Option<File>) {
    let mut buffer = [0; 8 << 10];
    while let Ok(count @ 1..) = printed.read(&mut buffer) {
        // A full disk is no reason to stop the JVM.
        log.iter_mut().for_each(|log| _ = log.write_all(&buffer[..count]));
        let mut tail = tail.lock();
        tail.extend(&buffer[..count]);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_embedded_jar_was_built_from_these_sources() {
        let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/worker/skep/jvm")).unwrap();
        let mut sources: Vec<_> = files.map(|file| file.unwrap().path()).collect();
        sources.sort();
        let digest = Sha256::digest(sources.iter().flat_map(|source| fs::read(source).unwrap()).collect::<Vec<_>>());
        let comment: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        assert!(WORKER.ends_with(comment.as_bytes()), "run scripts/build-jvm-worker");
    }
}
