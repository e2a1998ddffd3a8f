//! A panic is a fault in skep. It fails one statement with an internal error, and the shell lives on.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic::{self, AssertUnwindSafe};

use parking_lot::Mutex;
use skep_error::Error;

/// Only the hook sees where a panic happened, and it may run on another thread than the one that reports it.
static LAST: Mutex<String> = Mutex::new(String::new());

pub fn record_quietly() {
    panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("unknown cause");
        let place = panic.location().map_or(String::new(), |place| format!(" at {place}"));
        let backtrace = Backtrace::capture();
        let frames =
            if backtrace.status() == BacktraceStatus::Captured { format!("\n{backtrace}") } else { String::new() };
        *LAST.lock() = format!("{message}{place}{frames}");
    }));
}

pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| last())
}

pub fn last() -> Error {
    Error::internal(LAST.lock()).with_hint("this is a bug in skep")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_error_line() {
        let usual_hook = std::panic::take_hook();
        super::record_quietly();
        let outcome = super::catch(|| panic!("oops"));
        std::panic::set_hook(usual_hook);
        assert!(outcome.unwrap_err().render("").starts_with("FAILED: Internal error: oops at "));
    }
}
