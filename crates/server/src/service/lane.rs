//! Threads of a statement's own, so that the operating system can put short statements before long ones.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use skep_error::{Error, Result};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinHandle;

/// How long a lane that is done with may take over what its last statement left to clean up.
const LINGER: Duration = Duration::from_secs(2);

pub(super) struct Lane {
    handle: Handle,
    /// Taken when the lane is dropped.
    runtime: Option<Runtime>,
    threads: Arc<Mutex<Threads>>,
    /// The server's runtime, which ends this one.
    owner: Handle,
}

#[derive(Default)]
struct Threads {
    ids: Vec<priority::Thread>,
    is_lowered: bool,
}

impl Lane {
    pub fn new() -> Result<Self> {
        let threads = Arc::new(Mutex::new(Threads::default()));
        let (starting, stopping) = (threads.clone(), threads.clone());
        let runtime = Builder::new_multi_thread()
            .thread_name("skep-lane")
            .thread_stack_size(skep_driver::STACK_SIZE)
            .on_thread_start(move || {
                let mut threads = starting.lock();
                threads.ids.push(priority::current());
                if threads.is_lowered {
                    priority::lower(priority::current());
                }
            })
            .on_thread_stop(move || stopping.lock().ids.retain(|id| *id != priority::current()))
            .enable_all()
            .build()
            .map_err(|cause| Error::io("start", "threads", cause))?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime), threads, owner: Handle::current() })
    }

    /// Runs `work` on a thread apart from the workers, which compiling would hold up.
    pub fn run<T: Send + 'static>(&self, work: impl AsyncFnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        let handle = self.handle.clone();
        self.handle.spawn_blocking(move || handle.block_on(work()))
    }

    /// Waits for `work` here, while the tasks that it starts run on the lane.
    pub async fn host<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        std::future::poll_fn(|context| {
            let _entered = self.handle.enter();
            work.as_mut().poll(context)
        })
        .await
    }

    /// For good, since only a privileged process may raise a thread's priority again.
    pub fn lower_priority(&self) {
        let mut threads = self.threads.lock();
        if !std::mem::replace(&mut threads.is_lowered, true) {
            threads.ids.iter().copied().for_each(priority::lower);
        }
    }

    pub fn is_lowered(&self) -> bool {
        self.threads.lock().is_lowered
    }
}

impl Drop for Lane {
    /// If the server stops first, the threads end with the process. One that is still at work would panic if its
    /// timers were shut down.
    fn drop(&mut self) {
        let Some(runtime) = self.runtime.take().map(ManuallyDrop::new) else { return };
        self.owner.spawn(async move {
            tokio::time::sleep(LINGER).await;
            ManuallyDrop::into_inner(runtime).shutdown_background();
        });
    }
}

#[cfg(target_os = "linux")]
mod priority {
    pub type Thread = libc::id_t;

    /// Leaves a thread a tenth of the share of one that is not lowered.
    const NICENESS: i32 = 10;

    pub fn current() -> Thread {
        // SAFETY: `gettid` takes no argument and cannot fail.
        unsafe { libc::gettid() as Thread }
    }

    /// On Linux a niceness belongs to one thread. The main thread's is the one that the server was started with.
    pub fn lower(thread: Thread) {
        // SAFETY: neither call takes a pointer. If one fails, the thread keeps its priority.
        unsafe {
            let usual = libc::getpriority(libc::PRIO_PROCESS, std::process::id());
            libc::setpriority(libc::PRIO_PROCESS, thread, usual + NICENESS);
        }
    }
}

/// Elsewhere a niceness belongs to the whole process, so lanes share the processors evenly.
#[cfg(not(target_os = "linux"))]
mod priority {
    pub type Thread = std::thread::ThreadId;

    pub fn current() -> Thread {
        std::thread::current().id()
    }

    pub fn lower(_: Thread) {}
}
