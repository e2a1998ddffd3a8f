//! A running JVM, which any number of threads may ask at once.

use std::io::ErrorKind;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use skep_error::{Error, Result};

use crate::channel::{Channel, GivesUp};
use crate::process::Process;
use crate::resources::Placed;
use crate::wire::{Operation, Reply, Request, Status};
use crate::{Environment, Host, Launch};

pub(crate) struct Jvm {
    pub launch: Launch,
    /// Users' code may leave anything behind in it, so it serves no other.
    pub user: String,
    pub process: Process,
    free_channels: Mutex<Vec<Channel>>,
    channel_count: AtomicUsize,
    placed: Mutex<Placed>,
    /// Why it can no longer be used.
    failure: OnceLock<Error>,
}

impl Jvm {
    pub fn start(launch: &Launch, user: &str) -> Result<Self> {
        let (free_channels, channel_count, placed, failure) = Default::default();
        let (process, launch, user) = (Process::start(launch)?, launch.clone(), user.to_owned());
        Ok(Self { launch, user, process, free_channels, channel_count, placed, failure })
    }

    /// Makes this the environment of the instances that are opened from now on.
    pub fn prepare(&self, environment: &Environment, host: &dyn Host) -> Result<()> {
        let jars = self.placed.lock().place(&environment.resources, self.process.directory(), host)?;
        let mut request = Request::new(Operation::Prepare);
        request.string(&environment.session).string(&environment.user).string(&environment.zone);
        request.pairs(&environment.settings).count(jars.len());
        jars.iter().for_each(|jar| _ = request.string(&jar.to_string_lossy()));
        match self.exchange(request, &|| host.is_cancelled())? {
            (Status::Done, _) => Ok(()),
            (_, mut reply) => Err(Error::execution(format!("Cannot prepare the JVM: {}", reply.string()?))),
        }
    }

    /// An error means that the JVM is gone. What users' code throws is in the reply.
    pub fn exchange(&self, request: Request, gives_up: GivesUp) -> Result<(Status, Reply)> {
        if let Some(failure) = self.failure.get() {
            return Err(failure.clone());
        }
        let (request, free) = (request.finish()?, self.free_channels.lock().pop());
        let open = || Channel::open(&self.process, self.channel_count.fetch_add(1, Ordering::Relaxed), gives_up);
        let exchanged = free.map_or_else(open, Ok).and_then(|mut channel| {
            let reply = channel.exchange(&request, &self.process, gives_up)?;
            self.free_channels.lock().push(channel);
            Ok(reply)
        });
        Reply::open(exchanged.map_err(|cause| {
            self.fail(|| match cause.kind() {
                ErrorKind::Interrupted => Error::cancelled(),
                ErrorKind::BrokenPipe | ErrorKind::UnexpectedEof => self.process.obituary(),
                _ => Error::io("reach", "the JVM", cause),
            })
        })?)
    }

    /// Kills it. All who are asking it, or ask later, hear of the first failure.
    pub fn fail(&self, why: impl FnOnce() -> Error) -> Error {
        let failure = self.failure.get_or_init(why).clone();
        self.process.kill();
        failure
    }
}
