//! Which statements run, and which of them come first.
//!
//! No estimate tells a short statement from a long one: a lookup in a huge table is short, and a join of tiny ones can
//! take hours. So every statement starts as a short one, and becomes long by outlasting its allowance. Only a few
//! long ones run at a time, and their threads give way to short ones.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use super::lane::Lane;

pub(crate) struct Admission {
    allowance: Duration,
    short_places: Semaphore,
    long_places: Semaphore,
    short_running: watch::Sender<usize>,
    /// The one that was used last is at the back.
    idle_lanes: Mutex<VecDeque<Arc<Lane>>>,
}

/// Leave to run, and the lane to run on.
pub(super) struct Turn<'a> {
    admission: &'a Admission,
    lane: Arc<Lane>,
    place: Option<Place<'a>>,
}

struct Place<'a> {
    _permit: SemaphorePermit<'a>,
    /// The count that this place is in, if it is a short statement's.
    counted: Option<&'a watch::Sender<usize>>,
}

impl Admission {
    pub fn new(settings: &Settings) -> Self {
        let long = settings.integer(keys::SKEP_SERVER_LONG_STATEMENTS).clamp(1, 10_000);
        Self {
            allowance: settings.period(keys::SKEP_SERVER_SHORT_STATEMENT_TIME),
            // Few enough that a short statement is not made long by the crowd.
            short_places: Semaphore::new((2 * settings.threads()).clamp(4, 16)),
            long_places: Semaphore::new(long as usize),
            short_running: watch::Sender::new(0),
            idle_lanes: Mutex::default(),
        }
    }

    pub(super) async fn short_turn(&self) -> Result<Turn<'_>> {
        let _permit = self.short_places.acquire().await.map_err(Error::internal)?;
        self.short_running.send_modify(|count| *count += 1);
        self.turn(Place { _permit, counted: Some(&self.short_running) })
    }

    pub(super) async fn long_turn(&self) -> Result<Turn<'_>> {
        self.turn(Place { _permit: self.long_places.acquire().await.map_err(Error::internal)?, counted: None })
    }

    fn turn<'a>(&'a self, place: Place<'a>) -> Result<Turn<'a>> {
        let idle = std::iter::from_fn(|| self.idle_lanes.lock().pop_back()).find(|lane| !lane.is_lowered());
        let lane = idle.map_or_else(|| Lane::new().map(Arc::new), Ok)?;
        Ok(Turn { admission: self, lane, place: Some(place) })
    }

    /// Resolves when work that starts now has become long.
    pub(super) async fn outlasted(&self) {
        tokio::time::sleep(self.allowance).await;
    }

    /// Lowers a lane once a short statement needs the processors, so that a server with one user keeps its lanes.
    pub(super) async fn give_way(&self, lane: &Lane) -> Infallible {
        let _ = self.short_running.subscribe().wait_for(|count| *count > 0).await;
        lane.lower_priority();
        std::future::pending().await
    }

    /// Ends the threads that a busy time has left, and with them the buffers that they keep.
    pub fn trim(&self) {
        self.idle_lanes.lock().clear();
    }
}

impl Turn<'_> {
    pub fn lane(&self) -> &Arc<Lane> {
        &self.lane
    }

    pub fn is_short(&self) -> bool {
        self.place.as_ref().is_some_and(|place| place.counted.is_some())
    }

    pub fn leave_place(&mut self) {
        self.place = None;
    }

    /// False if the long statements have no room for one more.
    pub fn take_long_place(&mut self) -> bool {
        self.place = self.admission.long_places.try_acquire().ok().map(|_permit| Place { _permit, counted: None });
        self.place.is_some()
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut idle = self.admission.idle_lanes.lock();
        match Arc::strong_count(&self.lane) {
            _ if self.lane.is_lowered() => {}
            1 => idle.push_back(self.lane.clone()),
            // It is still computing rows for a client, so it is the last choice.
            _ => idle.push_front(self.lane.clone()),
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.counted.iter().for_each(|running| running.send_modify(|count| *count -= 1));
    }
}
