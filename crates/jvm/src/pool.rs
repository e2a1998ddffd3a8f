//! JVMs between statements. A warm one answers in a millisecond, and a new one in a second.

use std::sync::Once;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_error::Result;

use crate::Launch;
use crate::jvm::Jvm;

const MOST_IDLE: usize = 4;
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Each with the time of its last use, the latest last.
static IDLE: Mutex<Vec<(Jvm, Instant)>> = Mutex::new(Vec::new());

pub(crate) fn take(launch: &Launch, user: &str) -> Result<Jvm> {
    let fits = |(jvm, _): &(Jvm, _)| jvm.launch == *launch && jvm.user == user && jvm.process.is_alive();
    let mut idle = IDLE.lock();
    let warm = idle.iter().rposition(fits).map(|position| idle.remove(position).0);
    drop(idle);
    warm.inspect(|jvm| jvm.process.forget_output()).map_or_else(|| Jvm::start(launch, user), Ok)
}

pub(crate) fn give_back(jvm: Jvm) {
    static SWEEPER: Once = Once::new();
    IDLE.lock().push((jvm, Instant::now()));
    sweep();
    SWEEPER.call_once(|| {
        _ = thread::Builder::new().name("jvm-sweeper".into()).spawn(|| {
            loop {
                thread::sleep(SWEEP_INTERVAL);
                sweep();
            }
        });
    });
}

fn sweep() {
    let mut idle = IDLE.lock();
    let is_spent =
        |(jvm, since): &mut (Jvm, Instant)| since.elapsed() >= jvm.launch.idle_timeout || !jvm.process.is_alive();
    let mut spent: Vec<_> = idle.extract_if(.., is_spent).collect();
    let excess = idle.len().saturating_sub(MOST_IDLE);
    spent.extend(idle.drain(..excess));
    // Killing them takes a while.
    drop(idle);
}
