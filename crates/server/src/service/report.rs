//! What onlookers are told of a statement. None of it holds a secret.

use std::collections::HashSet;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use skep_config::Settings;
use skep_driver::{Progress, StagePicture, Work};
use skep_error::{Error, Kind};

use super::cursor::Extent;
use super::{Operation, State, Status};

const SUMMARY_CHARS: usize = 300;
const STATEMENT_CHARS: usize = 32 << 10;
const MESSAGE_CHARS: usize = 2000;
const LOG_LINES: usize = 100;

/// A line in a list of statements.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub id: String,
    pub session: String,
    pub user: String,
    pub logged_in: String,
    pub database: String,
    pub opening: String,
    /// An operation's, or `fetching` while a query that has finished has rows left to compute.
    pub state: String,
    pub started: f64,
    /// Until its first rows were ready.
    pub seconds: f64,
    /// Those that it has given or written.
    pub rows: Option<u64>,
    /// Whether a query has computed all its rows.
    pub is_whole: bool,
    /// The bytes that its scans have read, and that they have to.
    pub scanned: (u64, u64),
}

#[derive(Serialize)]
pub(crate) struct Details {
    pub statement: String,
    pub error: Option<Fault>,
    pub log: Vec<String>,
    pub stages: Vec<StagePicture>,
    /// The partitions that are done, running and there in all, in each of its stages on a cluster.
    pub tasks: Vec<[u32; 3]>,
}

#[derive(Serialize)]
pub(crate) struct Fault {
    message: String,
    hint: Option<String>,
    code: Option<u32>,
    /// In the statement as it was sent, counted in UTF-16 as a browser counts.
    place: Option<[usize; 2]>,
}

impl Operation {
    pub fn summary(&self) -> Summary {
        let (status, extent) = (self.status(), self.extent());
        let is_open = !self.stop.is_cancelled();
        let state = match (&status.state, &extent) {
            (State::Finished, Extent::Partial(_)) if is_open => "fetching",
            (State::Finished, Extent::Lost(_, error)) if error.kind() != Kind::Cancelled => "failed",
            (State::Finished, Extent::Lost(..)) => "cancelled",
            (state, _) => state.name(),
        };
        let given = (status.state == State::Finished && status.has_rows()).then(|| extent.rows() as u64);
        let Progress { done, total } = status.control.progress();
        let ended = status.ended.unwrap_or_else(SystemTime::now);
        Summary {
            id: self.id.to_string(),
            session: self.session.id.to_string(),
            user: self.session.client.user.clone(),
            logged_in: self.session.client.logged_in.clone(),
            database: status.database.to_string(),
            opening: shortened(self.shown.trim_start(), SUMMARY_CHARS),
            state: state.into(),
            started: epoch_seconds(self.started),
            seconds: ended.duration_since(self.started).unwrap_or_default().as_secs_f64(),
            rows: given.or(status.modified_rows),
            is_whole: status.work != Some(Work::Query) || matches!(extent, Extent::Whole(_)),
            scanned: (done, total),
        }
    }

    pub fn details(&self, settings: &Settings) -> Details {
        let status = self.status();
        let mask = Mask::of(&status.statement, settings);
        let error = match (&status.state, self.extent()) {
            (State::Failed(failure), _) => failure.cause.clone(),
            (_, Extent::Lost(_, error)) if error.kind() != Kind::Cancelled => Some(error),
            _ => None,
        };
        Details {
            statement: shortened(&self.shown, STATEMENT_CHARS),
            error: error.map(|error| self.fault(&error, &status, &mask)),
            log: self.last_log_lines(LOG_LINES).iter().map(|line| mask.apply(line)).collect(),
            stages: self.trace.picture(settings),
            tasks: status.control.stages().iter().map(|stage| [stage.done, stage.running, stage.total]).collect(),
        }
    }

    fn fault(&self, error: &Error, status: &Status, mask: &Mask) -> Fault {
        // A variable or a secret before the place has moved it.
        let units = |end: usize| {
            let head = status.statement.get(..end).filter(|head| self.shown.starts_with(head))?;
            Some(head.encode_utf16().count())
        };
        Fault {
            message: mask.apply(error.message()),
            hint: error.hint().map(|hint| mask.apply(hint)),
            code: error.code().map(|code| code.number()),
            place: error.span().and_then(|span| Some([units(span.start)?, units(span.end)?])),
        }
    }
}

/// The words of a statement that are secret, which its errors may quote.
struct Mask<'a>(Vec<&'a str>);

impl<'a> Mask<'a> {
    fn of(statement: &'a str, settings: &Settings) -> Self {
        let shown = skep_driver::redact(statement, settings);
        if shown == statement {
            return Self(Vec::new());
        }
        let harmless: HashSet<_> = words(&shown).collect();
        Self(words(statement).filter(|word| !harmless.contains(word)).collect())
    }

    fn apply(&self, text: &str) -> String {
        shortened(&self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***")), MESSAGE_CHARS)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || matches!(c, '=' | '\'' | '"')).filter(|word| !word.is_empty())
}

fn shortened(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

pub(crate) fn epoch_seconds(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}
