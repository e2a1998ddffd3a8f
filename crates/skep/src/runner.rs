//! Runs scripts in one session, statement by statement.
//!
//! `SOURCE`, `!`, `quit` and `exit` are handled here and never reach the session, so no other interface has them.

use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use skep_config::{Home, Settings, keys};
use skep_driver::Session;
use skep_error::{Error, Result};
use tokio::runtime::{Handle, Runtime};

use crate::interrupt::Interrupt;
use crate::output::{self, Layout, Rows};
use crate::status::{Outcome, Stop};
use crate::{panics, progress, script};

/// How deep files may `SOURCE` one another.
const MAX_NESTED_FILES: usize = 64;

pub struct Runner {
    session: Session,
    runtime: Runtime,
    interrupt: Interrupt,
    verbose: bool,
    interactive: bool,
    quiet: bool,
    nested_files: usize,
}

/// A statement that the command line runs itself.
pub enum Local<'a> {
    Quit,
    Source(&'a str),
    Program(&'a str),
}

impl<'a> Local<'a> {
    pub fn recognize(statement: &'a str) -> Option<Self> {
        let (word, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
        match word.to_ascii_lowercase().as_str() {
            "quit" | "exit" if rest.trim().is_empty() => Some(Self::Quit),
            "source" => Some(Self::Source(rest)),
            _ => statement.strip_prefix('!').map(Self::Program),
        }
    }
}

/// Whether a line typed at the shell is whole without a `;`.
pub fn needs_no_semicolon(line: &str) -> bool {
    matches!(Local::recognize(line.trim()), Some(Local::Quit | Local::Program(_)))
}

impl Runner {
    pub fn open(home: Home, settings: Settings, verbose: bool, interactive: bool) -> Result<Self> {
        let runtime = skep_driver::runtime()?;
        let session = runtime.block_on(Session::open(home, settings))?;
        let interrupt = runtime.block_on(async { Interrupt::listen(session.control(), interactive) })?;
        Ok(Self { session, runtime, interrupt, verbose, interactive, quiet: false, nested_files: 0 })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn runtime(&self) -> &Handle {
        self.runtime.handle()
    }

    pub fn is_silent(&self) -> bool {
        self.quiet || self.session.settings().flag(keys::SESSION_SILENT)
    }

    /// Runs `work` as if under `-S`.
    pub fn quietly(&mut self, work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.quiet = true;
        let outcome = work(self);
        self.quiet = false;
        outcome
    }

    pub fn run_file(&mut self, path: &Path) -> Outcome {
        if self.nested_files == MAX_NESTED_FILES {
            let error = Error::execution(format!("SOURCE is nested more than {MAX_NESTED_FILES} files deep"))
                .with_hint(format!("does {} source itself?", path.display()));
            // Were this passed over like other errors, a file that sources itself twice would run 2^64 times.
            let status = Stop::report(&error, "").status();
            return Err(if self.interactive { Stop::Interrupted } else { Stop::Exit(status) });
        }
        let script = script::read(path).map_err(|error| Stop::report(&error, ""))?;
        self.nested_files += 1;
        let outcome = self.run_script(&script);
        self.nested_files -= 1;
        outcome
    }

    pub fn run_script(&mut self, script: &str) -> Outcome {
        for statement in skep_syntax::split_script(script) {
            match self.run_statement(&statement) {
                Err(Stop::Failed(_)) if self.session.settings().flag(keys::CLI_ERRORS_IGNORE) => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Whether the statement gives a value to a secret setting or property, and so must be kept out of logs and history.
    pub fn sets_secret(&self, statement: &str) -> bool {
        let assigned = statement.split_once('=').and_then(|(head, _)| head.split_whitespace().next_back());
        let mut keys = skep_syntax::property_keys(statement);
        keys.extend(assigned.filter(|_| skep_driver::is_command(statement)));
        keys.iter().any(|key| self.session.settings().is_secret(key))
    }

    fn run_statement(&mut self, statement: &str) -> Outcome {
        if self.verbose && !self.sets_secret(statement) {
            output::print(format!("{statement}\n").as_bytes())?;
        }
        match Local::recognize(statement) {
            Some(Local::Quit) => Err(Stop::Exit(0)),
            Some(Local::Source(path)) => self.run_file(Path::new(self.substitute(path)?.trim())),
            Some(Local::Program(line)) => self.run_program(&self.substitute(line)?),
            None => self.run_in_session(statement),
        }
    }

    fn substitute(&self, text: &str) -> Result<String, Stop> {
        self.session.settings().substitute(text).map_err(|error| Stop::report(&error, ""))
    }

    /// As in Hive, no shell reads the line: `!echo step 1 -> done (50%)` prints just that.
    fn run_program(&self, line: &str) -> Outcome {
        let mut words = line.split_whitespace();
        let program = words.next().ok_or_else(|| Stop::report(&Error::execution("'!' needs a program to run"), ""))?;
        if program != "echo" {
            self.session.settings().check_writable("Running a program").map_err(|error| Stop::report(&error, ""))?;
        }
        // Outside the shell, standard input may hold the rest of the script.
        let input = if self.interactive { Stdio::inherit() } else { Stdio::null() };
        let ended = Command::new(program).args(words).stdin(input).status();
        let ended = ended.map_err(|cause| Stop::report(&Error::io("run", program, cause), ""))?;
        match ended.code().unwrap_or_else(|| 128 + ended.signal().unwrap_or_default()) {
            0 => Ok(()),
            code => {
                Err(Stop::report_with(&Error::execution(format!("Command failed with exit code = {code}")), code as u8))
            }
        }
    }

    fn run_in_session(&mut self, statement: &str) -> Outcome {
        let runtime = self.runtime().clone();
        self.interrupt.begin_statement();
        let outcome = panics::catch(|| runtime.block_on(self.execute(statement)));
        let interrupted = self.interrupt.end_statement();
        match outcome.unwrap_or_else(|panic| Err(Stop::report(&panic, ""))) {
            Ok(()) | Err(Stop::Failed(_)) if interrupted => Err(Stop::Interrupted),
            outcome => outcome,
        }
    }

    async fn execute(&mut self, statement: &str) -> Outcome {
        let started = Instant::now();
        let (silent, is_command) = (self.is_silent(), skep_driver::is_command(statement));
        let control = self.session.control();

        // Most failures come before the first rows, so `OK` waits for those.
        let start = async {
            let mut output = self.session.execute(statement).await?;
            let first = output.next().await.transpose()?;
            Ok((output, first))
        };
        let shows_progress = !silent && io::stderr().is_terminal();
        let started_up = if shows_progress { progress::during(start, &control).await } else { start.await };
        let fail = |error: Error| Stop::report(&error, self.session.last_statement());
        let (mut output, mut next) = started_up.map_err(fail)?;
        if !silent {
            output.notices.iter().for_each(output::note);
            if !is_command {
                output::note("OK");
            }
        }

        let settings = self.session.settings();
        let layout = match is_command {
            false if !silent && io::stdout().is_terminal() => Layout::Table,
            false if settings.flag(keys::CLI_PRINT_HEADER) => Layout::TabsWithHeader,
            _ => Layout::Tabs,
        };
        let mut rows = Rows::new(&output.columns, layout, settings);
        while let Some(batch) = next {
            // A terminal is slow, so Ctrl-C is looked for more often than once a batch.
            for offset in (0..batch.num_rows()).step_by(output::ROWS_AT_ONCE) {
                if self.interrupt.is_requested() {
                    return Err(fail(Error::cancelled()));
                }
                let piece = batch.slice(offset, output::ROWS_AT_ONCE.min(batch.num_rows() - offset));
                output::print(rows.push(&piece).map_err(fail)?)?;
            }
            next = output.next().await.transpose().map_err(fail)?;
        }
        output::print(rows.finish())?;

        if !silent && !is_command {
            control.warnings().iter().for_each(|warning| output::note(format_args!("Warning: {warning}")));
            let fetched = if rows.count() == 0 { String::new() } else { format!(", Fetched: {} row(s)", rows.count()) };
            output::note(format_args!("Time taken: {:.3} seconds{fetched}", started.elapsed().as_secs_f64()));
        }
        Ok(())
    }
}
