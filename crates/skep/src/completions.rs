//! `skep completions SHELL`.

use clap::{CommandFactory, Subcommand as _};
use clap_complete::Shell;

use crate::output;
use crate::status::Outcome;
use crate::subcommand::Subcommand;

/// Print the script by which a shell completes skep's flags and subcommands
#[derive(clap::Args)]
pub struct Options {
    shell: Shell,
}

pub fn run(options: &Options) -> Outcome {
    let (mut command, mut script) = (Subcommand::augment_subcommands(crate::options::Options::command()), Vec::new());
    clap_complete::generate(options.shell, &mut command, "skep", &mut script);
    output::print(&script)
}
