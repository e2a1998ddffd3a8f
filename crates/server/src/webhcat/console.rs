//! A session that prints what the command line would, for as long as one request or one job lasts.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use arrow::array::RecordBatch;
use itertools::Itertools;
use serde_json::Value;
use skep_config::keys;
use skep_error::{Error, Result};
use skep_types::print::Printer;
use skep_warehouse::Sink;

use super::{Call, Refusal};
use crate::service::{Failure, Operation, Service, Session, Statement, Status};

const PAGE_ROWS: usize = 10_000;
const RESOURCE_SETTINGS: [(&str, &str); 3] = [
    (keys::DDL_OUTPUT_FORMAT.name, "json"),
    // Otherwise `ifExists` would mean nothing.
    (keys::EXEC_DROP_IGNORE_NONEXISTENT.name, "false"),
    // Substitution sees no quotes, so it would let a value out of its own.
    (keys::VARIABLE_SUBSTITUTE.name, "false"),
];

pub(super) struct Console {
    service: Arc<Service>,
    pub session: Arc<Session>,
    /// Settings that a script cannot take back.
    overlay: BTreeMap<String, String>,
}

#[derive(Default)]
pub(super) struct Transcript {
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub destination: Destination,
}

/// Where rows go from `stdout`, a page at a time.
#[derive(Default)]
pub(super) enum Destination {
    #[default]
    Kept,
    Dropped,
    File(Sink),
}

impl Console {
    pub async fn open(call: &Call, settings: &[(&str, &str)]) -> Result<Self> {
        let service = call.site.service.clone();
        Ok(Self { session: service.open_session(&call.caller, settings).await?, service, overlay: BTreeMap::new() })
    }

    pub async fn for_ddl(call: &Call, group: Option<&str>, permissions: Option<&str>) -> Result<Self, Refusal> {
        let settings = skep_driver::hcatalog_settings(group, permissions);
        let settings = settings.map_err(|error| Refusal::bad_parameter(error.message()))?;
        let mut console = Self::open(call, &[]).await?;
        console.overlay.extend(settings);
        Ok(console)
    }

    /// Runs a statement that was made from a request, and gives the JSON that it prints, or else an empty object.
    pub async fn ask(&self, statement: String) -> Result<Value, Refusal> {
        let (mut overlay, mut transcript) = (self.overlay.clone(), Transcript::default());
        overlay.extend(RESOURCE_SETTINGS.map(|(key, value)| (key.into(), value.into())));
        self.run(Statement { text: statement, overlay, timeout: None }, false, &mut transcript).await?;
        let printed = if transcript.stdout.is_empty() { b"{}" } else { &*transcript.stdout };
        Ok(serde_json::from_slice(printed).map_err(Error::internal)?)
    }

    /// Gives the command line's exit status.
    pub async fn run_script(&self, script: &str, transcript: &mut Transcript) -> u8 {
        for text in skep_syntax::split_script(script) {
            let [prints_header, ignores_errors] = {
                let driver = self.session.driver().await;
                [keys::CLI_PRINT_HEADER, keys::CLI_ERRORS_IGNORE].map(|key| driver.settings().flag(key))
            };
            if ["quit", "exit"].iter().any(|word| text.trim().eq_ignore_ascii_case(word)) {
                break;
            }
            let is_command = skep_driver::is_command(&text);
            let (statement, start) =
                (Statement { text, overlay: self.overlay.clone(), timeout: None }, std::time::Instant::now());
            match self.run(statement, prints_header && !is_command, transcript).await {
                Ok(()) if is_command => {}
                Ok(()) => {
                    transcript.stderr += &format!("OK\nTime taken: {:.3} seconds\n", start.elapsed().as_secs_f64())
                }
                Err(failure) => {
                    transcript.stderr += &format!("{}\n", failure.printed());
                    // A kill, or the end of the server, is no error of the statement's.
                    if !ignores_errors || failure.cause.is_none() {
                        return (failure.code as u8).max(1);
                    }
                }
            }
        }
        0
    }

    /// Cancels the statement that is running, and each later one.
    pub fn stop(&self) {
        self.service.close_session(self.session.id, "its request or job has ended");
    }

    async fn run(&self, statement: Statement, with_header: bool, transcript: &mut Transcript) -> Result<(), Failure> {
        let operation = self.service.execute(self.session.clone(), statement)?;
        let outcome = self.print_rows(&operation, with_header, transcript).await;
        self.service.close_operation(operation.id);
        outcome
    }

    async fn print_rows(&self, operation: &Operation, with_header: bool, out: &mut Transcript) -> Result<(), Failure> {
        let status = operation.end().await;
        status.outcome()?;
        let Some(columns) = status.columns.as_deref().filter(|columns| !columns.is_empty()) else { return Ok(()) };
        if with_header {
            out.stdout.extend(format!("{}\n", columns.iter().map(|column| &column.name).format("\t")).bytes());
        }
        loop {
            let page = operation.fetch(PAGE_ROWS, false, &self.service).await?;
            page.batches.iter().try_for_each(|batch| print(batch, &status, &mut out.stdout))?;
            out.pass_on()?;
            if page.batches.is_empty() {
                return Ok(());
            }
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Transcript {
    fn pass_on(&mut self) -> Result<()> {
        match &mut self.destination {
            Destination::Kept => return Ok(()),
            Destination::Dropped => {}
            Destination::File(file) => tokio::task::block_in_place(|| file.write_all(&self.stdout))
                .map_err(|cause| Error::io("write", "the job's output", cause))?,
        }
        self.stdout.clear();
        Ok(())
    }
}

fn print(batch: &RecordBatch, status: &Status, out: &mut Vec<u8>) -> Result<()> {
    let columns = batch.columns().iter().zip(status.columns.as_deref().unwrap_or_default());
    let printers = columns.map(|(array, column)| Printer::new(array, &column.ty, status.preferences.zone));
    let printers = printers.collect::<Result<Vec<_>>>()?;
    for row in 0..batch.num_rows() {
        for (number, printer) in (1..).zip(&printers) {
            printer.write(row, out);
            out.push(if number == printers.len() { b'\n' } else { b'\t' });
        }
    }
    Ok(())
}
