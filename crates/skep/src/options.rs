//! Hive's command-line flags.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgAction, CommandFactory, Parser};
use skep_config::{Namespace, keys};

const AFTER_HELP: &str = "\
With neither -e nor -f, skep runs the script on its standard input, or opens a shell on a terminal.
Long options may also be written with one dash, as in -hiveconf.
To serve Beeline and JDBC clients, see skep serve --help.
To run on more machines, see skep scheduler --help and skep executor --help.
To find what in your scripts would not run, see skep check --help.
To wait for a partition, see skep wait --help.
To check the catalog against the files, see skep fsck --help.
To look inside ORC files, see skep orcfiledump --help.

Environment:
  SKEP_HOME      Where the metastore and the warehouse are kept
  HIVE_CONF_DIR  Where hive-site.xml and .hiverc are looked for";

#[derive(Parser)]
#[command(name = "skep", version, about, after_help = AFTER_HELP, disable_help_flag = true, args_override_self = true)]
pub struct Options {
    /// Run these statements
    #[arg(short = 'e', value_name = "STATEMENTS", allow_hyphen_values = true, conflicts_with = "file")]
    pub execute: Option<OsString>,

    /// Run the script in this file
    #[arg(short = 'f')]
    pub file: Option<PathBuf>,

    #[command(flatten)]
    pub start: Start,

    /// Print only rows, with tabs between fields, and errors
    #[arg(short = 'S', long)]
    pub silent: bool,

    /// Print each statement before it runs
    #[arg(short, long)]
    pub verbose: bool,

    /// Print help
    #[arg(short, long, short_alias = 'H', action = ArgAction::Help)]
    help: Option<bool>,
}

// How a session starts.
#[derive(clap::Args)]
pub struct Start {
    /// Run this file first, in place of .hiverc
    #[arg(short = 'i', value_name = "FILE")]
    init: Vec<PathBuf>,

    /// Start in this database
    #[arg(long, value_name = "NAME")]
    database: Option<String>,

    /// Give ${NAME} a value
    #[arg(short = 'd', long = "hivevar", visible_alias = "define", value_name = "NAME=VALUE", value_parser = assignment)]
    variables: Vec<(String, String)>,

    /// Change a setting
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    hiveconf: Vec<(String, String)>,
}

impl Options {
    /// Exits on a wrong flag, or after `--help` or `--version`.
    pub fn from_environment() -> Self {
        Self::parse_from(with_two_dashes(std::env::args_os()))
    }

    /// Each setting and variable that the flags give a value.
    pub fn assignments(&self) -> impl Iterator<Item = (String, String)> {
        let silent = self.silent.then(|| (keys::SESSION_SILENT.name.into(), "true".into()));
        self.start.assignments().chain(silent)
    }
}

impl Start {
    pub fn assignments(&self) -> impl Iterator<Item = (String, String)> {
        let variable = |(name, value): &(String, String)| (format!("{}{name}", Namespace::Var.prefix()), value.clone());
        self.hiveconf.iter().cloned().chain(self.variables.iter().map(variable))
    }

    pub fn use_statement(&self) -> Option<String> {
        self.database.as_ref().map(|database| format!("USE `{}`", database.trim_matches('`').replace('`', "``")))
    }

    /// The files of `-i`, or else each `.hiverc` where Hive looks for one.
    pub fn init_files(&self) -> Vec<PathBuf> {
        if !self.init.is_empty() {
            return self.init.clone();
        }
        let directories = [std::env::var_os("HIVE_CONF_DIR").map(PathBuf::from), dirs::home_dir()];
        let files = directories.into_iter().flatten().map(|directory| directory.join(".hiverc"));
        files.filter(|path| path.is_file()).collect()
    }
}

/// Schedulers pass `-hiveconf`, which would otherwise read as `-h -i veconf`.
pub fn with_two_dashes(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut command = Options::command();
    command.build();
    let long_names: Vec<_> =
        command.get_arguments().filter_map(|flag| flag.get_long_and_visible_aliases()).flatten().collect();
    let is_long = |text: &&str| {
        let name = text.split('=').next().and_then(|flag| flag.strip_prefix('-'));
        name.is_some_and(|name| long_names.contains(&name))
    };
    arguments
        .map(|argument| argument.to_str().filter(is_long).map(|text| format!("-{text}").into()).unwrap_or(argument))
        .collect()
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected a name, '=' and a value"),
    }
}
