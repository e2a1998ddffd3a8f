//! One statement's hold on a JVM.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_config::{Namespace, Settings, keys};
use skep_error::{Code, Error, Result};

use crate::jvm::Jvm;
use crate::wire::{Operation, Reply, Request, Status};
use crate::{Launch, Resource, pool};

/// For the `close` methods of a statement's functions, all together.
const CLOSING_TIME: Duration = Duration::from_secs(10);

/// What the session, or the executor, does for a statement's Java.
pub trait Host: Send + Sync {
    /// Puts a resource at a local path that is not yet taken. An archive is unpacked there.
    fn fetch(&self, resource: &Resource, target: &Path) -> Result<()>;

    fn is_cancelled(&self) -> bool;
}

/// All that users' code gets from the session. It travels to executors, and so holds no secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Environment {
    pub(crate) session: String,
    pub(crate) user: String,
    pub(crate) zone: String,
    pub(crate) threads: usize,
    pub(crate) settings: BTreeMap<String, String>,
    pub resources: Vec<Resource>,
    /// Why each of the other jars that were added cannot be had. It matters only if a class is missing.
    pub absent: Vec<String>,
}

impl Environment {
    /// Statements with the same name of a `session`, and the same jars, share static fields.
    pub fn new(session: &str, settings: &Settings) -> Self {
        let chosen = settings.visible(Namespace::Conf).into_iter().filter(|(key, _)| settings.is_chosen(key));
        Self {
            session: session.into(),
            user: settings.user().into(),
            zone: settings.time_zone().name().into(),
            threads: settings.threads(),
            settings: chosen.map(|(key, value)| (key.into(), value.into())).collect(),
            resources: Vec::new(),
            absent: Vec::new(),
        }
    }
}

/// The way to a statement's JVM, which starts when it is first asked for something. Plans hold clones of it.
#[derive(Clone)]
pub struct Java(Arc<Statement>);

/// Dropping it ends the statement's use of Java.
pub struct Guard(Java);

struct Statement {
    launch: Launch,
    host: Box<dyn Host>,
    state: Mutex<State>,
    has_ended: AtomicBool,
    /// The instances that were dropped, and that the JVM has yet to hear of.
    dropped: Mutex<Vec<usize>>,
}

struct State {
    environment: Environment,
    lease: Option<Arc<Lease>>,
    is_prepared: bool,
}

/// The JVM goes back to the pool once the statement has ended and its last call has returned.
struct Lease(Option<Jvm>);

impl Guard {
    pub fn new(launch: Launch, environment: Environment, host: Box<dyn Host>) -> Self {
        let state = Mutex::new(State { environment, lease: None, is_prepared: false });
        Self(Java(Arc::new(Statement { launch, host, state, has_ended: false.into(), dropped: Mutex::default() })))
    }

    pub fn java(&self) -> &Java {
        &self.0
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let statement = &self.0.0;
        statement.has_ended.store(true, Ordering::Relaxed);
        let lease = statement.state.lock().lease.take();
        if let Some(lease) = lease.filter(|_| statement.host.is_cancelled()) {
            lease.jvm().fail(Error::cancelled);
        }
    }
}

impl Lease {
    fn jvm(&self) -> &Jvm {
        self.0.as_ref().expect("it is taken only as the lease is dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let deadline = Instant::now() + CLOSING_TIME;
        let end = |jvm: &Jvm| jvm.exchange(Request::new(Operation::End), &|| Instant::now() > deadline);
        self.0.take().filter(|jvm| matches!(end(jvm), Ok((Status::Done, _)))).into_iter().for_each(pool::give_back);
    }
}

impl Java {
    pub fn add(&self, resource: Resource) {
        let mut state = self.0.state.lock();
        if !state.environment.resources.contains(&resource) {
            state.environment.resources.push(resource);
            state.is_prepared = false;
        }
    }

    pub fn environment(&self) -> Environment {
        self.0.state.lock().environment.clone()
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.state.lock().environment.threads
    }

    pub(crate) fn note_dropped(&self, instance: usize) {
        self.0.dropped.lock().push(instance);
    }

    pub(crate) fn take_dropped(&self) -> Vec<usize> {
        mem::take(&mut self.0.dropped.lock())
    }

    /// Turns what the `class` throws into an error.
    pub(crate) fn ask(&self, request: Request, class: &str) -> Result<Reply> {
        let (lease, is_compiling) = (self.lease()?, request.operation == Operation::Describe);
        let gives_up = || self.0.has_ended.load(Ordering::Relaxed) || self.0.host.is_cancelled();
        let (status, mut reply) = lease.jvm().exchange(request, &gives_up)?;
        if status == Status::Done {
            return Ok(reply);
        }
        let (cause, place) = (reply.string()?, reply.string()?);
        let failed = format!("The Java class {class} failed: {cause}");
        let refused = |code| Error::coded(code, format_args!("for {class}: {cause}"));
        let error = match status {
            Status::NoClass => return Err(self.missing(class)),
            Status::OutOfMemory => {
                let hint = format!("give it more, as with set {}=-Xmx8g", keys::JAVA_OPTIONS.name);
                return Err(lease.jvm().fail(|| Error::execution(failed).with_hint(hint)));
            }
            _ if !is_compiling => Error::execution(failed),
            Status::ArgumentCount => return Err(refused(Code::ArgumentCount)),
            Status::ArgumentType => return Err(refused(Code::ArgumentType)),
            Status::Arguments => return Err(refused(Code::WrongArguments)),
            _ => Error::semantic(failed),
        };
        Err(if place.is_empty() { error } else { error.with_hint(format!("it was thrown at {place}")) })
    }

    fn missing(&self, class: &str) -> Error {
        let error = Error::semantic(format!("Cannot find the Java class {class}"));
        match &self.0.state.lock().environment.absent[..] {
            [] => error.with_hint("name its jar with ADD JAR or USING JAR"),
            absent => error.with_hint(absent.join("; ")),
        }
    }

    fn lease(&self) -> Result<Arc<Lease>> {
        let Statement { launch, host, state, has_ended, .. } = self.0.as_ref();
        let mut state = state.lock();
        if has_ended.load(Ordering::Relaxed) || host.is_cancelled() {
            return Err(Error::cancelled());
        }
        let lease = match &state.lease {
            Some(lease) => lease.clone(),
            None => Arc::new(Lease(Some(pool::take(launch, &state.environment.user)?))),
        };
        state.lease.get_or_insert_with(|| lease.clone());
        if !state.is_prepared {
            lease.jvm().prepare(&state.environment, host.as_ref())?;
            state.is_prepared = true;
        }
        Ok(lease)
    }
}

impl PartialEq for Java {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Java {}

impl Hash for Java {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Java {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Java")
    }
}
