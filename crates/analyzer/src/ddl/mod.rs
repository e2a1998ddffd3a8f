//! Statements about the catalog, turned into [`Command`]s.
//!
//! All that can be decided from the catalog snapshot is decided here, so that a refusal points into the statement.
//! What depends on partitions or files is left to whoever runs the command.

mod alter;
mod columns;
mod command;
mod constraints;
mod database;
mod edit;
mod functions;
mod handler;
mod index;
mod inspect;
mod macros;
mod materialized;
mod partition;
mod pattern;
mod registered;
mod serde_columns;
mod statistics;
mod storage;
mod table;
mod transfer;
mod truncate;
mod view;

use skep_config::keys;
use skep_error::{Error, Result};
use skep_metastore::{Parameters, TableKind};
use skep_syntax::ast::{self, Statement};

pub use command::{Command, Import, Inspection, Load, PartialValues, PartitionFilter, PartitionOrder, Repair};
pub use edit::StorageEdit;
pub(crate) use edit::has_format;
pub use functions::{Classes, Found, find_function};
pub(crate) use handler::{check_has_no_handler, has_handler};
pub(crate) use index::check_no_index_named;
pub(crate) use index::index_table_name;
pub use index::{IndexChange, IndexCommand};
pub use macros::{Macro, Macros};
pub(crate) use materialized::{analyze_materialized, check_views_untouched};
pub use partition::normalize_partition_value;
pub(crate) use partition::{full_values, partition_spec};
pub use pattern::NamePattern;
pub use registered::check_registered;
pub use serde_columns::{follow_java_serde, follow_serde, format_of, has_own_schema};
pub use statistics::{Figure, Figures, StatisticsUpdate};
pub(crate) use storage::directory_storage;
pub(crate) use table::table_for_query;
pub use transfer::check_imported;
pub(crate) use truncate::truncate_columns;

use crate::Context;

/// Analyzes any statement but a query, an insert, `CREATE TABLE AS SELECT` and `EXPLAIN`.
pub(crate) fn analyze(statement: &Statement, context: &Context) -> Result<Command> {
    match statement {
        Statement::Transactions(command) => crate::acid::analyze_command(command, context),
        Statement::Use(name) => Ok(Command::Use(database::named(name, context)?.name.clone())),
        Statement::CreateDatabase(create) => database::create(create, context),
        Statement::AlterDatabase { name, action } => database::alter(name, action, context),
        Statement::DropDatabase { name, if_exists, cascade } => database::drop(name, *if_exists, *cascade, context),
        Statement::CreateTable(create) => table::create(create, context),
        Statement::AlterTable(alter) => alter::analyze(alter, context),
        Statement::DropTable { name, if_exists, purge } => {
            table::drop(name, TableKind::Managed, *if_exists, *purge, context)
        }
        Statement::Truncate { table, partition, force, .. } => {
            truncate::rows(table, partition.as_ref(), *force, context)
        }
        Statement::CreateView(create) => view::create(create, context),
        Statement::DropView { name, if_exists } => table::drop(name, TableKind::View, *if_exists, false, context),
        Statement::Index(statement) => index::analyze(statement, context),
        Statement::MaterializedView(_) => Err(Error::internal("a materialized view was analyzed as a command")),
        Statement::Access(access) => crate::access::analyze_access(access, context).map(Command::Access),
        Statement::Load(load) => transfer::load(load, context),
        Statement::Export(export) => transfer::export(export, context),
        Statement::Import(import) => transfer::import(import, context),
        Statement::Msck(msck) => partition::repair(msck, context),
        Statement::Show(show) => inspect::show(show, context).map(Command::Inspect),
        Statement::Describe(describe) => inspect::describe(describe, context).map(Command::Inspect),
        Statement::CreateFunction { temporary, name, class, resources } => {
            functions::create(*temporary, name, class, resources, context)
        }
        Statement::DropFunction { temporary, name, if_exists } => {
            functions::drop(*temporary, name, *if_exists, context)
        }
        Statement::CreateMacro(create) => macros::create(create, context),
        Statement::DropMacro { name, if_exists } => macros::drop(name, *if_exists, context),
        Statement::Query(_)
        | Statement::Insert(_)
        | Statement::Change(_)
        | Statement::Analyze(_)
        | Statement::Explain { .. } => Err(Error::internal("a query was analyzed as a command")),
    }
}

pub(crate) fn parameters(properties: &[ast::Property]) -> Parameters {
    properties.iter().map(|property| (property.key.clone(), property.value.clone())).collect()
}

/// A path on the default file system, unless it names its own.
pub(crate) fn path(written: &ast::Text, context: &Context) -> Result<String> {
    context.settings.qualify_path(&written.value).map_err(|error| error.at(written.span))
}

/// Whether dropping something that is not there is an error. By default it is not, even without `IF EXISTS`.
fn must_exist(if_exists: bool, context: &Context) -> bool {
    !if_exists && !context.settings.flag(keys::EXEC_DROP_IGNORE_NONEXISTENT)
}

/// Checks the name of a new table, view or database.
fn check_name(name: &ast::Ident, context: &Context) -> Result<()> {
    check_object_name(&name.text, context.settings).map_err(|error| error.at(name.span))
}

pub fn check_object_name(name: &str, settings: &skep_config::Settings) -> Result<()> {
    let special = settings.flag(keys::SUPPORT_SPECIAL_CHARACTERS_TABLENAME);
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || (special && is_special(c));
    if name.is_empty() || !name.chars().all(allowed) {
        return Err(Error::semantic(format!("{name} is not a valid object name")));
    }
    Ok(())
}

fn is_special(c: char) -> bool {
    c == ' ' || (c.is_ascii_punctuation() && c != '.')
}
