//! A pair of named pipes to one thread of a JVM. Java 8 has no Unix sockets, and a port would be open to other users.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;

use arrow::buffer::{Buffer, MutableBuffer};
use rustix::fs::{CWD, Mode, OFlags, fcntl_setfl, mkfifoat, open};
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::process::Process;

/// Most batches fit, so that neither side waits for the other in the middle of one.
const PIPE_BYTES: libc::c_int = 256 << 10;
const GLANCE_MILLISECONDS: libc::c_int = 50;

/// Asked now and then during a wait, which then fails as `Interrupted`.
pub(crate) type GivesUp<'a> = &'a dyn Fn() -> bool;

pub(crate) struct Channel {
    requests: File,
    replies: File,
}

impl Channel {
    pub fn open(process: &Process, number: usize, gives_up: GivesUp) -> io::Result<Self> {
        let paths = ["requests", "replies"].map(|end| process.directory().join(format!("{number}.{end}")));
        paths.iter().try_for_each(|path| mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR))?;
        let end = |path, flags| open(path, flags | OFlags::CLOEXEC, Mode::empty()).map(File::from);
        // No open may wait for the JVM, which might have died. So we stand in as its reader until it has answered.
        let _reader = end(&paths[0], OFlags::RDONLY | OFlags::NONBLOCK)?;
        let requests = end(&paths[0], OFlags::WRONLY)?;
        let mut channel = Self { requests, replies: end(&paths[1], OFlags::RDONLY | OFlags::NONBLOCK)? };
        fcntl_setfl(&channel.replies, OFlags::empty())?;
        for pipe in [&channel.requests, &channel.replies] {
            // SAFETY: the descriptor is open, and the call touches no memory. If it fails, the pipe is only slower.
            unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, PIPE_BYTES) };
        }
        process.tell(&number.to_string())?;
        channel.await_reply(process, gives_up)?;
        channel.replies.read_exact(&mut [0])?;
        paths.iter().try_for_each(fs::remove_file)?;
        Ok(channel)
    }

    pub fn exchange(&mut self, request: &[u8], process: &Process, gives_up: GivesUp) -> io::Result<Buffer> {
        self.requests.write_all(request)?;
        self.await_reply(process, gives_up)?;
        let mut length = [0; 4];
        self.replies.read_exact(&mut length)?;
        let mut reply = MutableBuffer::from_len_zeroed(u32::from_le_bytes(length) as usize);
        self.replies.read_exact(&mut reply)?;
        Ok(reply.into())
    }

    /// A long wait hands the thread's other tasks on, since one of them may be the one that cancels.
    fn await_reply(&self, process: &Process, gives_up: GivesUp) -> io::Result<()> {
        if self.has_reply() {
            return Ok(());
        }
        let wait = || loop {
            if gives_up() {
                return Err(ErrorKind::Interrupted.into());
            } else if self.has_reply() {
                return Ok(());
            } else if !process.is_alive() {
                return Err(ErrorKind::BrokenPipe.into());
            }
        };
        match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
            Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(wait),
            _ => wait(),
        }
    }

    fn has_reply(&self) -> bool {
        let mut watched = libc::pollfd { fd: self.replies.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: it is given one `pollfd`, which outlives the call.
        unsafe { libc::poll(&mut watched, 1, GLANCE_MILLISECONDS) > 0 }
    }
}
