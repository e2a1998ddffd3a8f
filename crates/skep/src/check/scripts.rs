//! Follows scripts statement by statement, as the command line would, but goes on after an error.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use skep_driver::{Rehearsal, Verdict};
use skep_error::{Error, Result};

use super::compare::Comparer;
use super::files;
use super::findings::{Findings, Place};
use crate::options::Start;
use crate::runner::Local;
use crate::script;
use crate::status::Outcome;

pub(super) struct Checker {
    rehearsal: Rehearsal,
    comparer: Option<Comparer>,
    findings: Findings,
    /// The files that are being followed, each sourced by the one before.
    open_files: Vec<PathBuf>,
}

/// A break ends the script. An error ends the whole check.
type Step = Result<ControlFlow<()>>;

impl Checker {
    pub fn new(rehearsal: Rehearsal, comparer: Option<Comparer>) -> Self {
        Self { rehearsal, comparer, findings: Findings::default(), open_files: Vec::new() }
    }

    /// Each script has a session of its own.
    pub async fn check_script(&mut self, path: &Path, start: &Start) -> Result<()> {
        self.rehearsal.restart();
        if let Some(comparer) = &mut self.comparer {
            comparer.end_session().await;
        }
        if let Some(statement) = start.use_statement() {
            self.rehearse(&statement, &Place { file: "--database".into(), line: 1 }).await?;
        }
        for file in start.init_files().iter().map(PathBuf::as_path).chain([path]) {
            if self.follow(file, &Place { file: file.display().to_string(), line: 1 }).await?.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub async fn finish(mut self, scripts: usize) -> Outcome {
        if let Some(comparer) = &mut self.comparer {
            comparer.end_session().await;
        }
        self.findings.finish(scripts, self.comparer.is_some())
    }

    /// `named_at` gets the blame if the file cannot be read.
    async fn follow(&mut self, path: &Path, named_at: &Place) -> Step {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        let read = match self.open_files.contains(&identity) {
            true => Err(Error::execution(format!("{} sources itself", path.display()))),
            false => script::read(path),
        };
        let text = read.inspect_err(|error| self.findings.error(named_at, error, "")).unwrap_or_default();
        self.open_files.push(identity);
        let mut flow = ControlFlow::Continue(());
        for (line, statement) in skep_syntax::split_script_with_lines(&text) {
            flow = self.check_statement(&statement, path, &Place { file: path.display().to_string(), line }).await?;
            if flow.is_break() {
                break;
            }
        }
        self.open_files.pop();
        Ok(flow)
    }

    async fn check_statement(&mut self, written: &str, file: &Path, place: &Place) -> Step {
        if !self.findings.is_read() {
            return Ok(ControlFlow::Break(()));
        }
        self.findings.statements += 1;
        match self.rehearsal.settings().substitute(written) {
            Err(error) => self.findings.error(place, &error, ""),
            Ok(text) => match Local::recognize(&text) {
                Some(Local::Quit) => return Ok(ControlFlow::Break(())),
                Some(Local::Source(path)) => return Box::pin(self.follow(&files::locate(path, file), place)).await,
                Some(Local::Program(_)) => {}
                None => self.rehearse(&text, place).await?,
            },
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn rehearse(&mut self, text: &str, place: &Place) -> Result<()> {
        match (self.rehearsal.check(text).await, &mut self.comparer) {
            (Err(error), _) => self.findings.error(place, &with_unset_variable(error, text), text),
            (Ok(Verdict::Needs(name)), _) => {
                self.findings.unchecked += 1;
                self.findings.say(place, "not checked", format_args!("the definition of {name} is not known"));
            }
            (Ok(Verdict::SetsUp), Some(comparer)) => comparer.set_up(text, place),
            (Ok(Verdict::Runs), Some(comparer)) => {
                comparer.compare(text, place, &mut self.rehearsal, &mut self.findings).await?;
            }
            (Ok(_), None) => {}
        }
        Ok(())
    }
}

/// A variable without a value stays as it was written, which is the likeliest cause of an error there.
fn with_unset_variable(error: Error, text: &str) -> Error {
    let rest = error.span().and_then(|span| text.get(span.start..)).unwrap_or_default();
    let name = rest.lines().next().and_then(|line| Some(line.split_once("${")?.1.split_once('}')?.0));
    match name {
        Some(name) => error.with_hint(format!("{name} has no value; --hivevar and --hiveconf give one")),
        None => error,
    }
}
