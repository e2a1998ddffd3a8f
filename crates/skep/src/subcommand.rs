//! What the program does besides running statements, chosen by its first word.

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;

use crate::cluster;
use crate::options::with_two_dashes;
use crate::orcfiledump;
use crate::status::Outcome;

#[derive(Parser)]
#[command(name = "skep", bin_name = "skep", no_binary_name = true, rename_all = "lower")]
pub enum Subcommand {
    Check(crate::check::Options),
    Cluster(cluster::StatusOptions),
    Completions(crate::completions::Options),
    #[command(name = "copy-catalog")]
    CopyCatalog(crate::copy_catalog::Options),
    Executor(cluster::ExecutorOptions),
    Fsck(crate::fsck::Options),
    Hcat(crate::hcat::Options),
    Ingest(crate::ingest::Options),
    Scheduler(cluster::SchedulerOptions),
    Serve(crate::serve::Options),
    OrcFileDump(orcfiledump::Options),
    Passwd(crate::passwd::Options),
    Wait(crate::wait::Options),
}

impl Subcommand {
    /// Reads `NAME`, or Hive's `--NAME` or `--service NAME`. `None` if the command line names no subcommand. Exits on a
    /// wrong flag.
    pub fn from_environment() -> Option<Self> {
        let mut arguments = std::env::args_os();
        // Called as `hcat`, the program is that subcommand.
        let alias = arguments.next().filter(|program| Path::new(program).ends_with("hcat")).map(|_| "hcat".into());
        let mut arguments = alias.into_iter().chain(arguments).peekable();
        arguments.next_if(|word| word == "--service");
        let name = arguments.next()?.to_str()?.trim_start_matches('-').to_owned();
        <Self as clap::Subcommand>::has_subcommand(&name)
            .then(|| Self::parse_from([OsString::from(name)].into_iter().chain(with_two_dashes(arguments))))
    }

    pub fn run(self) -> Outcome {
        match self {
            Self::Check(options) => crate::check::run(&options),
            Self::Cluster(options) => cluster::print_status(&options),
            Self::Completions(options) => crate::completions::run(&options),
            Self::CopyCatalog(options) => crate::copy_catalog::run(&options),
            Self::Executor(options) => cluster::run_executor(&options),
            Self::Fsck(options) => crate::fsck::run(&options),
            Self::Hcat(options) => crate::hcat::run(&options),
            Self::Ingest(options) => crate::ingest::run(&options),
            Self::Scheduler(options) => cluster::run_scheduler(&options),
            Self::Serve(options) => crate::serve::run(&options),
            Self::OrcFileDump(options) => orcfiledump::run(&options),
            Self::Passwd(options) => crate::passwd::run(&options),
            Self::Wait(options) => crate::wait::run(&options),
        }
    }
}
