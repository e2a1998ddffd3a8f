//! `skep check`: what in some scripts would not run, and where their queries give other rows than Hive's.
//!
//! Findings go to standard output as `file:line: kind: message`, and the totals to standard error.

mod address;
mod compare;
mod files;
mod findings;
mod hive;
mod rows;
mod scripts;

use std::path::PathBuf;

use skep_config::keys;
use skep_driver::{Rehearsal, Session};
use skep_error::Result;

use self::address::Address;
use self::compare::Comparer;
use self::scripts::Checker;
use crate::options::Start;
use crate::status::{NO_SCRIPT, Outcome, Stop};

const AFTER_HELP: &str = "\
Nothing is changed, in the catalog or in files, here or on the server.

Exit status: 0 if all is well, 1 if a statement would not run or a query differs, 3 if the check could not be made.

Environment:
  SKEP_AGAINST_PASSWORD  The password for the server of --against";

/// List what in HiveQL scripts would not run, without running them
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Options {
    /// Scripts, and directories to search for .hql, .sql, .q and .hive files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    start: Start,

    /// Run each query here and on this HiveServer2, and compare the rows: HOST:PORT or a jdbc:hive2:// URL
    #[arg(long, value_name = "ADDRESS", value_parser = Address::parse)]
    against: Option<Address>,

    /// Compare the queries of INSERT and CREATE TABLE AS SELECT too, without writing their rows
    #[arg(long, requires = "against")]
    writes: bool,

    /// Do not compare a query that gives more rows
    #[arg(long, value_name = "ROWS", default_value_t = 1_000_000)]
    max_rows: usize,
}

pub fn run(options: &Options) -> Outcome {
    let checked = skep_driver::runtime().and_then(|runtime| runtime.block_on(check(options)));
    checked.map_err(|error| Stop::report_with(&error, NO_SCRIPT))?
}

async fn check(options: &Options) -> Result<Outcome> {
    // A rehearsal commits nothing. This also keeps the queries of --against from taking locks in Hive's metastore.
    let read_only = (keys::SKEP_READ_ONLY.name.to_owned(), "true".to_owned());
    let (home, settings) = crate::configure(options.start.assignments().chain([read_only]))?;
    let scripts = files::scripts(&options.paths, &settings)?;
    let comparer = match &options.against {
        Some(address) => Some(Comparer::connect(address, settings.user(), options.writes, options.max_rows).await?),
        None => None,
    };
    let mut checker = Checker::new(Rehearsal::new(Session::open(home, settings).await?), comparer);
    for script in &scripts {
        checker.check_script(script, &options.start).await?;
    }
    Ok(checker.finish(scripts.len()).await)
}
