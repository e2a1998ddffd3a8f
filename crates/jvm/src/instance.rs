//! Objects of users' classes, inside the JVM.

use std::collections::VecDeque;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::Result;
use tokio::task;

use crate::Java;
use crate::wire::{Operation, Reply, Request, Step};

const FEWEST_KEPT: usize = 8;

/// How to make and initialize an object.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub java: Java,
    pub class: String,
    request: Vec<u8>,
}

impl Recipe {
    pub fn new(java: &Java, class: &str, add_details: impl FnOnce(&mut Request)) -> Self {
        let mut request = Request::new(Operation::Describe);
        add_details(request.string(class));
        Self { java: java.clone(), class: class.into(), request: request.bytes }
    }

    /// The reply has the type of what an instance would give.
    pub fn describe(&self) -> Result<Reply> {
        self.java.ask(Request::repeating(Operation::Describe, &self.request), &self.class)
    }

    /// The reply is as that of [`describe`](Self::describe).
    pub fn open(&self) -> Result<(Instance, Reply)> {
        for number in self.java.take_dropped() {
            let mut request = Request::new(Operation::Close);
            request.count(number);
            self.java.ask(request, "of a function that was being closed")?;
        }
        let mut reply = self.java.ask(Request::repeating(Operation::Open, &self.request), &self.class)?;
        Ok((Instance { java: self.java.clone(), class: self.class.clone(), number: reply.count()? }, reply))
    }
}

pub(crate) struct Instance {
    java: Java,
    class: String,
    number: usize,
}

impl Instance {
    pub fn run(&mut self, step: Step, add_details: impl FnOnce(&mut Request) -> &mut Request) -> Result<Reply> {
        let mut request = Request::new(Operation::Run);
        add_details(request.count(self.number).count(step as usize));
        self.java.ask(request, &self.class)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.java.note_dropped(self.number);
    }
}

/// An object for each task, since a function may keep state from one row of a partition to the next.
///
/// Making one may be costly. So once there are twice as many as threads, a task takes over the one that was idle
/// longest.
pub struct PerTask<T> {
    idle: Mutex<VecDeque<(Option<task::Id>, T)>>,
    most: usize,
}

impl<T> PerTask<T> {
    pub fn new(java: &Java) -> Self {
        Self { idle: Mutex::default(), most: FEWEST_KEPT.max(2 * java.threads()) }
    }

    pub fn with<R>(&self, make: impl FnOnce() -> Result<T>, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let (task, mut idle) = (task::try_id(), self.idle.lock());
        let position = idle.iter().position(|(last, _)| *last == task).or((idle.len() >= self.most).then_some(0));
        let found = position.and_then(|position| idle.remove(position));
        drop(idle);
        let mut object = found.map_or_else(make, |(_, object)| Ok(object))?;
        let result = work(&mut object)?;
        self.idle.lock().push_back((task, object));
        Ok(result)
    }
}
