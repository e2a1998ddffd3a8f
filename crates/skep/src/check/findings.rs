//! What the check has found, printed as it comes.

use std::collections::HashSet;
use std::fmt::Display;

use skep_error::Error;

use crate::output;
use crate::status::{Outcome, Stop};

/// Where a statement starts.
#[derive(Clone)]
pub(super) struct Place {
    pub file: String,
    pub line: usize,
}

#[derive(Default)]
pub(super) struct Findings {
    pub statements: usize,
    pub failing: usize,
    pub unchecked: usize,
    pub same: usize,
    pub different: usize,
    pub uncompared: usize,
    /// A file that many scripts source is reported on once.
    printed: HashSet<String>,
    /// Why no more can be printed.
    stop: Option<Stop>,
}

impl Findings {
    /// `statement` is the text that the error points into.
    pub fn error(&mut self, place: &Place, error: &Error, statement: &str) {
        // Only a finding's first line starts at the margin.
        let report =
            error.render_in_file(&place.file, place.line, statement).replace("\n  ", "\n").replace('\n', "\n  ");
        self.failing += usize::from(self.print(report));
    }

    pub fn say(&mut self, place: &Place, kind: &str, message: impl Display) {
        self.print(format!("{}:{}: {kind}: {message}", place.file, place.line));
    }

    /// Whether the report is new.
    fn print(&mut self, report: String) -> bool {
        if self.stop.is_none() && !self.printed.contains(&report) {
            self.stop = output::print(format!("{report}\n").as_bytes()).err();
        }
        self.printed.insert(report)
    }

    pub fn is_read(&self) -> bool {
        self.stop.is_none()
    }

    pub fn finish(self, scripts: usize, compared: bool) -> Outcome {
        self.stop.map_or(Ok(()), Err)?;
        let Self { statements, failing, unchecked, same, different, uncompared, .. } = self;
        output::note(format_args!(
            "Scripts: {scripts}. Statements: {statements}. Would not run: {failing}. Not checked: {unchecked}."
        ));
        if compared {
            output::note(format_args!("Same rows: {same}. Different: {different}. Not compared: {uncompared}."));
        }
        if failing + different == 0 { Ok(()) } else { Err(Stop::Exit(1)) }
    }
}
