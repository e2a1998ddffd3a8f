//! The `skep` command: Hive's command line.
//!
//! Standard output carries rows and nothing else. Errors, timing and progress go to standard error.

mod check;
mod cluster;
mod completions;
mod copy_catalog;
mod fsck;
mod hcat;
mod ingest;
mod interrupt;
mod options;
mod orcfiledump;
mod output;
mod panics;
mod passwd;
mod progress;
mod runner;
mod script;
mod serve;
mod shell;
mod status;
mod subcommand;
mod wait;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::thread;

use skep_config::{Home, Settings, keys};
use skep_error::{Error, Result};

use options::Options;
use runner::Runner;
use status::{Outcome, Stop};
use subcommand::Subcommand;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let work = || match Subcommand::from_environment() {
        Some(subcommand) => subcommand.run(),
        None => run(&Options::from_environment()),
    };
    panics::record_quietly();
    // Statements are compiled by recursion, which needs more stack than a main thread is sure to have.
    let worker = thread::Builder::new().stack_size(skep_driver::STACK_SIZE).spawn(work);
    let outcome = match worker {
        Ok(worker) => worker.join().unwrap_or_else(|_| Err(Stop::report(&panics::last(), ""))),
        Err(cause) => Err(Stop::report(&Error::io("start", "a thread", cause), "")),
    };
    ExitCode::from(outcome.err().map_or(0, Stop::status))
}

fn run(options: &Options) -> Outcome {
    let script = script::chosen(options.execute.as_deref(), options.file.as_deref());
    let script = script.map_err(|error| Stop::report_with(&error, status::NO_SCRIPT))?;
    let interactive = script.is_none() && io::stdin().is_terminal();
    let (home, settings) = configure(options.assignments()).map_err(|error| Stop::report(&error, ""))?;
    let history = home.root().join("history");
    let mut runner =
        Runner::open(home, settings, options.verbose, interactive).map_err(|error| Stop::report(&error, ""))?;

    runner.quietly(|runner| {
        options.start.use_statement().map_or(Ok(()), |statement| runner.run_script(&statement))?;
        options.start.init_files().iter().try_for_each(|path| runner.run_file(path))
    })?;
    match script {
        Some(script) => runner.run_script(&script),
        None if interactive => shell::run(&mut runner, &history),
        None => script::for_each_piece(io::stdin().lock(), |piece| runner.run_script(piece)),
    }
}

fn configure(assignments: impl Iterator<Item = (String, String)>) -> Result<(Home, Settings)> {
    let home = Home::from_environment()?;
    let mut settings = Settings::from_environment()?;
    for (name, value) in assignments {
        settings.set(&name, &value)?;
    }
    // Scripts build paths from this setting, so it always has a value.
    if settings.text(keys::METASTORE_WAREHOUSE_DIR).is_empty() {
        settings.set(keys::METASTORE_WAREHOUSE_DIR.name, &home.warehouse_dir(&settings)?.to_string_lossy())?;
    }
    settings.keep_as_initial();
    Ok((home, settings))
}
