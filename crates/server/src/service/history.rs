//! The statements that are running, and the last of those that have ended.
//!
//! Those are kept in a file without a name. In memory, each would pin a page among a busy server's freed ones.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use skep_config::{Settings, keys};
use uuid::Uuid;

use super::report::{Details, Summary};
use super::{Operation, Service};

/// The room that each statement has in the file, which takes no disk until it is written.
const SLOT_BYTES: usize = 256 << 10;
/// A statement that succeeds sooner than this is the first to be forgotten.
const ROUTINE_SECONDS: f64 = 1.0;

pub(super) struct History {
    /// Whether there is a web interface to look at it.
    is_shown: bool,
    capacity: usize,
    file: Option<File>,
    lists: Mutex<Lists>,
}

#[derive(Default)]
struct Lists {
    running: HashMap<Uuid, Arc<Operation>>,
    /// The oldest first.
    ended: VecDeque<Entry>,
}

struct Entry {
    id: Uuid,
    offset: u64,
    /// Of the summary, and of the details after it. Both are JSON.
    lengths: [usize; 2],
    is_routine: bool,
}

impl History {
    pub fn new(settings: &Settings) -> Self {
        let is_shown = settings.integer(keys::SERVER_WEB_PORT) > 0;
        let capacity = settings.integer(keys::SERVER_WEB_HISTORY).try_into().unwrap_or(0);
        let file = (is_shown && capacity > 0)
            .then(tempfile::tempfile)
            .and_then(|file| file.inspect_err(|error| tracing::warn!(%error, "past statements cannot be kept")).ok());
        Self { is_shown, capacity, file, lists: Mutex::default() }
    }

    pub fn begin(&self, operation: &Arc<Operation>) {
        self.lists.lock().running.insert(operation.id.public, operation.clone());
    }

    pub fn running(&self, id: Uuid) -> Option<Arc<Operation>> {
        self.lists.lock().running.get(&id).cloned()
    }

    /// In no order.
    pub fn summaries(&self) -> Vec<Summary> {
        let (running, ended): (Vec<_>, Vec<_>) = {
            let lists = self.lists.lock();
            let texts = lists.ended.iter().filter_map(|entry| self.read(entry.offset, entry.lengths[0]));
            (lists.running.values().cloned().collect(), texts.collect())
        };
        let ended = ended.iter().filter_map(|text| serde_json::from_slice(text).ok());
        running.iter().map(|operation| operation.summary()).chain(ended).collect()
    }

    /// The summary and the details of a statement that has ended.
    pub fn ended(&self, id: Uuid) -> Option<(Summary, Value)> {
        let lists = self.lists.lock();
        let Entry { offset, lengths: [first, second], .. } = *lists.ended.iter().find(|entry| entry.id == id)?;
        let text = self.read(offset, first + second)?;
        drop(lists);
        serde_json::from_slice(&text[..first]).ok().zip(serde_json::from_slice(&text[first..]).ok())
    }

    fn end(&self, operation: &Operation, settings: &Settings) {
        match self.is_shown {
            true => operation.trace.settle(settings),
            false => operation.trace.clear(),
        }
        let record = self.file.as_ref().map(|file| {
            let summary = operation.summary();
            let is_routine = summary.state == "finished" && summary.seconds < ROUTINE_SECONDS;
            (file, encode(&summary, operation.details(settings)), is_routine)
        });
        let (id, mut lists) = (operation.id.public, self.lists.lock());
        lists.running.remove(&id);
        let Some((file, Ok((text, first)), is_routine)) = record else { return };
        let offset = lists.free_slot(self.capacity);
        // After a failure the entry is empty, and still holds its slot.
        let lengths = file.write_all_at(&text, offset).map_or([0, 0], |()| [first, text.len() - first]);
        lists.ended.push_back(Entry { id, offset, lengths, is_routine });
    }

    fn read(&self, offset: u64, length: usize) -> Option<Vec<u8>> {
        let mut text = vec![0; length];
        self.file.as_ref()?.read_exact_at(&mut text, offset).ok().map(|()| text)
    }
}

impl Lists {
    /// A flood of routine statements takes no more than half of the places from the others.
    fn free_slot(&mut self, capacity: usize) -> u64 {
        let unused = (self.ended.len() * SLOT_BYTES) as u64;
        if self.ended.len() < capacity {
            return unused;
        }
        let has_enough_routine = self.ended.iter().filter(|entry| entry.is_routine).count() * 2 >= capacity;
        let oldest = self.ended.iter().position(|entry| entry.is_routine || !has_enough_routine);
        oldest.and_then(|position| self.ended.remove(position)).map_or(unused, |entry| entry.offset)
    }
}

/// Gives the text of a slot, and where the details start in it. They lose what does not fit.
fn encode(summary: &Summary, mut details: Details) -> io::Result<(Vec<u8>, usize)> {
    let cuts: [fn(&mut Details); 4] = [
        |_| {},
        |details| {
            let vertices = details.stages.iter_mut().flat_map(|stage| &mut stage.vertices);
            vertices.flat_map(|vertex| &mut vertex.operators).for_each(|operator| operator.lines.truncate(1));
        },
        |details| details.log.clear(),
        |details| details.stages.clear(),
    ];
    let mut text = serde_json::to_vec(summary)?;
    let first = text.len();
    for cut in cuts {
        cut(&mut details);
        text.truncate(first);
        serde_json::to_writer(&mut text, &details)?;
        if text.len() <= SLOT_BYTES {
            return Ok((text, first));
        }
    }
    Err(io::ErrorKind::FileTooLarge.into())
}

/// Moves a statement that has ended into the past, as soon as it computes no more rows.
pub(super) async fn file_away(service: Arc<Service>, operation: Arc<Operation>) {
    operation.spent.cancelled().await;
    // Its client is answered first.
    tokio::task::yield_now().await;
    service.history.end(&operation, &service.settings);
}
