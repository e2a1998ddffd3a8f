//! The tables of stores that a remote user may point to.
//!
//! The server reaches a store with its own rights. Where the store is, only the server's settings say.

use skep_analyzer::{Analyzed, Command, Destination, format_of};
use skep_config::Settings;
use skep_error::{Error, Result};
use skep_handlers::storage_handler;
use skep_metastore::Table;

pub(super) fn check_statement(statement: &Analyzed, settings: &Settings) -> Result<()> {
    match statement {
        Analyzed::Command(Command::CreateTable { table, .. }) => check(None, table, settings),
        Analyzed::Command(Command::AlterTable { old, new, .. }) => check(Some(old), new, settings),
        Analyzed::Write(statement) if statement.creates_table => {
            statement.writes.iter().try_for_each(|write| match &write.destination {
                Destination::Table(target) => check(None, &target.table, settings),
                Destination::Directory { .. } => Ok(()),
            })
        }
        Analyzed::Explain { statement, .. } => check_statement(statement, settings),
        _ => Ok(()),
    }
}

/// Unless the server lists the store's table, it must be one that creating the catalog's table made, under its name.
fn check(old: Option<&Table>, new: &Table, settings: &Settings) -> Result<()> {
    let is_own = |table: &Table| {
        let handler = table.storage_handler().and_then(|class| storage_handler(class).ok());
        !table.is_external()
            && handler.is_some_and(|handler| handler.name_of(table).ok() == handler.default_name(table))
    };
    if is_own(new) && old.is_none_or(is_own) { Ok(()) } else { check_listed(old, new, settings) }
}

/// A change that leaves alone what the table reaches needs no leave.
pub(super) fn check_listed(old: Option<&Table>, new: &Table, settings: &Settings) -> Result<()> {
    let reach = |table: &Table| {
        let (mut format, owns) = (format_of(table), (table.is_external(), table.owns_data()));
        format.columns.clear();
        (format.for_reading(), table.name.clone(), owns)
    };
    let Some(class) = new.storage_handler().filter(|_| old.map(reach) != Some(reach(new))) else { return Ok(()) };
    // Another engine's handler, such as Iceberg's, makes the server reach nothing.
    let Ok(handler) = storage_handler(class) else { return Ok(()) };
    let (name, listed) = (handler.name_of(new)?, handler.allowed_tables());
    let covers = |entry: &str| entry.strip_suffix('*').map_or(entry == name, |start| name.starts_with(start));
    if settings.list(listed).any(covers) {
        return Ok(());
    }
    Err(Error::denied(format!(
        "Pointing to the {} table {name} is not allowed to remote users, unless {} names it",
        handler.store(),
        listed.name
    )))
}
