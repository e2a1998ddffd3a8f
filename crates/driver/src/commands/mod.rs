//! The commands that are not HiveQL: `SET`, `RESET`, `dfs`, and `ADD`, `LIST` or `DELETE` of a resource.
//!
//! Hive tells them by their first words, and the rest is free text that no SQL lexer could read. So they are
//! recognised here, before parsing.

mod dfs;
mod resources;
mod set;
mod words;

use skep_config::{ResourceKind, Settings, keys};
use skep_error::{Error, Result};

use crate::{Output, Session};
use words::first_word;

#[derive(Clone, Copy)]
enum Command {
    Set,
    Reset,
    Reload,
    Dfs,
    Add(ResourceKind),
    List(ResourceKind),
    Delete(ResourceKind),
}

/// Runs `statement` if it is a command. Its variables are already substituted.
pub(crate) async fn run(statement: &str, session: &mut Session) -> Option<Result<Output>> {
    let (command, arguments) = recognize(statement)?;
    Some(execute(command, arguments.trim(), session).await)
}

/// As [`run`], but `dfs` is only checked. Gives whether the command may have changed the session.
pub(crate) async fn rehearse(statement: &str, session: &mut Session) -> Option<Result<bool>> {
    Some(match recognize(statement)? {
        (Command::Dfs, arguments) => words::split(arguments.trim()).and_then(|words| dfs::parse(&words).map(|_| false)),
        (Command::List(_), _) => Ok(false),
        (command, arguments) => execute(command, arguments.trim(), session).await.map(|_| true),
    })
}

/// Whether `statement` is a command. Hive prints neither `OK`, a time nor a header for those.
pub fn is_command(statement: &str) -> bool {
    recognize(statement).is_some()
}

fn recognize(statement: &str) -> Option<(Command, &str)> {
    let (verb, rest) = first_word(statement);
    let (noun, locations) = first_word(rest);
    let on_resource = |command: fn(ResourceKind) -> Command| Some((command(resources::kind(noun)?), locations));
    let is_sql = ["role", "autocommit"].iter().any(|word| noun.eq_ignore_ascii_case(word)) && !rest.contains('=');
    match verb.to_ascii_lowercase().as_str() {
        "set" if !is_sql => Some((Command::Set, rest)),
        "reset" => Some((Command::Reset, rest)),
        "reload" if ["", "function", "functions"].contains(&rest.trim().to_ascii_lowercase().as_str()) => {
            Some((Command::Reload, ""))
        }
        "dfs" => Some((Command::Dfs, rest)),
        "add" => on_resource(Command::Add),
        "list" => on_resource(Command::List),
        "delete" => on_resource(Command::Delete),
        _ => None,
    }
}

/// A session stays with the metastore that it was opened on, and a script cannot lift `skep.read.only`.
fn keeping_the_sessions_footing<T>(
    settings: &mut Settings,
    change: impl FnOnce(&mut Settings) -> Result<T>,
) -> Result<T> {
    let before = settings.clone();
    let outcome = change(settings)?;
    let name = if before.flag(keys::SKEP_READ_ONLY) && !settings.flag(keys::SKEP_READ_ONLY) {
        keys::SKEP_READ_ONLY.name
    } else if !before.list(keys::METASTORE_URIS).eq(settings.list(keys::METASTORE_URIS)) {
        keys::METASTORE_URIS.name
    } else {
        return Ok(outcome);
    };
    *settings = before;
    Err(Error::denied(format!("Cannot modify {name} at runtime"))
        .with_hint("give it with --hiveconf, or in hive-site.xml"))
}

async fn execute(command: Command, arguments: &str, session: &mut Session) -> Result<Output> {
    let control = session.control();
    let settings = session.settings_mut();
    Ok(match command {
        Command::Set => match keeping_the_sessions_footing(settings, |settings| set::set(arguments, settings))? {
            lines if lines.is_empty() => Output::none(),
            lines => Output::lines("set", lines),
        },
        Command::Reset => {
            keeping_the_sessions_footing(settings, |settings| set::reset(arguments, settings))?;
            Output::none()
        }
        // Every statement looks functions up in the catalog, so none is ever out of date.
        Command::Reload => Output::none(),
        Command::Dfs => {
            settings.require(keys::SERVER_ALLOW_DFS, "dfs")?;
            let (words, settings) = (words::split(arguments)?, settings.clone());
            let task = tokio::task::spawn_blocking(move || dfs::run(&words, &settings, &|| control.is_cancelled()));
            Output::lines("DFS Output", task.await.map_err(Error::internal)??)
        }
        Command::Add(kind) => {
            settings.require(keys::SERVER_ALLOW_RESOURCES, "ADD JAR, FILE or ARCHIVE")?;
            let mut output = Output::none();
            output.notices = resources::add(kind, &words::split(arguments)?, settings)?;
            output
        }
        Command::List(kind) => {
            Output::lines("resource", resources::list(kind, &words::split(arguments)?, settings.resources()))
        }
        Command::Delete(kind) => {
            resources::delete(kind, &words::split(arguments)?, settings.resources_mut());
            Output::none()
        }
    })
}
