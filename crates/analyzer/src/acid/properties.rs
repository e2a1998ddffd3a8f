//! The parameters that make a table transactional, and the changes to them that are allowed.

use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_metastore::{INSERT_ONLY, TRANSACTIONAL, TRANSACTIONAL_PROPERTIES, Table};
use skep_syntax::ast;

use crate::ddl::has_format;

const FULL: &str = "default";

/// Makes a new table transactional if the statement has the word `TRANSACTIONAL`, or the settings ask for it.
pub(crate) fn apply_defaults(table: &mut Table, has_keyword: bool, settings: &Settings) {
    let is_implied = !table.is_external() && !table.temporary && table.storage_handler().is_none();
    let as_acid = is_implied && (settings.flag(keys::CREATE_AS_ACID) || settings.flag(keys::METASTORE_CREATE_AS_ACID));
    let as_insert_only = is_implied && settings.flag(keys::CREATE_AS_INSERT_ONLY);
    let kind = match obstacle(table) {
        None if has_keyword || as_acid => FULL,
        _ if has_keyword || as_insert_only => INSERT_ONLY,
        _ => return,
    };
    if table.parameters.keys().all(|key| !key.eq_ignore_ascii_case(TRANSACTIONAL)) {
        table.parameters.insert(TRANSACTIONAL.into(), "true".into());
        table.parameters.entry(TRANSACTIONAL_PROPERTIES.into()).or_insert_with(|| kind.into());
    }
}

/// `CREATE TABLE LIKE` makes the same kind of table, as far as its own clauses allow.
pub(crate) fn inherit(table: &mut Table, model: &Table, create: &ast::CreateTable) {
    let decides = create.properties.iter().any(|property| property.key.eq_ignore_ascii_case(TRANSACTIONAL));
    if model.is_transactional() && !create.external && !decides {
        let kind = if model.is_full_acid() && obstacle(table).is_none() { FULL } else { INSERT_ONLY };
        table
            .parameters
            .extend([(TRANSACTIONAL.into(), "true".into()), (TRANSACTIONAL_PROPERTIES.into(), kind.into())]);
    }
}

/// Checks the parameters, and gives them their one spelling.
pub(crate) fn normalize(table: &mut Table) -> Result<()> {
    let [flag, kind] = [TRANSACTIONAL, TRANSACTIONAL_PROPERTIES].map(|name| {
        // A spelling other than the stored one is the newer, and sorts before it.
        let spellings: Vec<_> = table.parameters.extract_if(.., |key, _| key.eq_ignore_ascii_case(name)).collect();
        spellings.first().map(|(_, value)| value.to_lowercase())
    });
    match (flag.as_deref(), kind.as_deref()) {
        (None | Some("false"), None) => return Ok(()),
        (None | Some("false"), _) => {
            return Err(Error::semantic("transactional_properties needs 'transactional'='true'"));
        }
        (Some("true"), None | Some(FULL | INSERT_ONLY)) => {}
        (Some("true"), Some(other)) => {
            return Err(Error::semantic(format!("Invalid transactional properties: {other}")));
        }
        (Some(other), _) => return Err(Error::semantic(format!("'transactional' must be true or false, not {other}"))),
    }
    table.parameters.insert(TRANSACTIONAL.into(), "true".into());
    table.parameters.insert(TRANSACTIONAL_PROPERTIES.into(), kind.unwrap_or_else(|| FULL.into()));
    if table.is_external() {
        let message = format!("{} cannot be declared transactional because it's an external table", table.name);
        return Err(Error::semantic(message));
    }
    if table.storage_handler().is_some() {
        return Err(Error::semantic(format!("{} has a storage handler, and cannot be transactional", table.name)));
    }
    match obstacle(table).filter(|_| table.is_full_acid()) {
        Some(message) => Err(Error::semantic(message).with_hint("'transactional_properties'='insert_only' allows it")),
        None => Ok(()),
    }
}

/// Why the table cannot be a full ACID one.
fn obstacle(table: &Table) -> Option<String> {
    if !has_format(&table.storage, "ORC") {
        Some(format!("The table must be stored using an ACID compliant format (such as ORC): {}", table.name))
    } else if !table.storage.sort_columns.is_empty() {
        Some(format!("Table {} cannot support full ACID functionality since it is sorted.", table.name))
    } else {
        None
    }
}

/// A table's directories would be misread by a lesser kind of table.
pub(crate) fn check_change(old: &Table, new: &Table) -> Result<()> {
    if old.is_transactional() && !new.is_transactional() {
        return Err(Error::semantic("TBLPROPERTIES with 'transactional'='true' cannot be unset"));
    }
    if old.is_full_acid() && !new.is_full_acid() {
        return Err(Error::semantic("A full ACID table cannot be made insert-only"));
    }
    Ok(())
}

pub(crate) fn check_strictly_managed(table: &Table, settings: &Settings) -> Result<()> {
    let is_strict = settings.flag(keys::STRICT_MANAGED_TABLES) || settings.flag(keys::METASTORE_STRICT_MANAGED_TABLES);
    if !is_strict || table.is_view() || table.is_external() || table.temporary || table.is_transactional() {
        return Ok(());
    }
    let message =
        format!("Table {} failed strict managed table checks: it is managed, and not transactional", table.name);
    Err(Error::semantic(message).with_hint("make it EXTERNAL or TRANSACTIONAL"))
}
