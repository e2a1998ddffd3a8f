//! `hcat`: HCatalog's command line.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::options::assignment;
use crate::runner::Runner;
use crate::script;
use crate::status::{Outcome, Stop};

/// Run DDL, and refuse statements that process data, as HCatalog does
#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("script").required(true))]
pub struct Options {
    /// Run these statements
    #[arg(short = 'e', value_name = "STATEMENTS", allow_hyphen_values = true, group = "script")]
    execute: Option<OsString>,

    /// Run the script in this file
    #[arg(short = 'f', group = "script")]
    file: Option<PathBuf>,

    /// Give this group to the directory of each table or database that is created
    #[arg(short = 'g')]
    group: Option<String>,

    /// Give it these permissions, such as rwxr-x--- or 750
    #[arg(short = 'p', allow_hyphen_values = true)]
    permissions: Option<String>,

    /// Change a setting
    #[arg(short = 'D', long = "hiveconf", value_name = "KEY=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
}

pub fn run(options: &Options) -> Outcome {
    let start = || {
        let script = script::chosen(options.execute.as_deref(), options.file.as_deref())?.unwrap_or_default();
        let own = skep_driver::hcatalog_settings(options.group.as_deref(), options.permissions.as_deref())?;
        let (home, settings) = crate::configure(options.settings.iter().cloned().chain(own))?;
        Ok((Runner::open(home, settings, false, false)?, script))
    };
    let (mut runner, script) = start().map_err(|error| Stop::report(&error, ""))?;
    runner.run_script(&script)
}
