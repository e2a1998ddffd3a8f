//! Ctrl-C.
//!
//! The first cancels the running statement, which then cleans up after itself. A second ends the program at once, which
//! the commit protocol makes safe. Between statements it ends a script and does nothing to a shell.

use std::sync::Arc;

use parking_lot::Mutex;
use skep_driver::Control;
use skep_error::{Error, Result};
use tokio::signal::unix::{SignalKind, signal};

use crate::status;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    Running,
    Cancelling,
}

#[derive(Clone)]
pub struct Interrupt {
    state: Arc<Mutex<State>>,
    control: Arc<Control>,
}

impl Interrupt {
    /// Takes over SIGINT for the life of the current runtime.
    pub fn listen(control: Arc<Control>, interactive: bool) -> Result<Self> {
        let mut signals = signal(SignalKind::interrupt()).map_err(|cause| Error::io("handle", "Ctrl-C", cause))?;
        let interrupt = Self { state: Arc::new(Mutex::new(State::Idle)), control };
        let listener = interrupt.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                let mut state = listener.state.lock();
                match *state {
                    State::Running => {
                        *state = State::Cancelling;
                        listener.control.cancel();
                    }
                    State::Idle if interactive => {}
                    State::Idle | State::Cancelling => std::process::exit(status::INTERRUPTED.into()),
                }
            }
        });
        Ok(interrupt)
    }

    pub fn begin_statement(&self) {
        *self.state.lock() = State::Running;
    }

    pub fn is_requested(&self) -> bool {
        *self.state.lock() == State::Cancelling
    }

    /// Whether Ctrl-C was pressed during the statement, even if too late to stop it.
    pub fn end_statement(&self) -> bool {
        std::mem::replace(&mut *self.state.lock(), State::Idle) == State::Cancelling
    }
}
