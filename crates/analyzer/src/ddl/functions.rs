//! `CREATE FUNCTION` and `DROP FUNCTION`, which name a Java class.

use std::collections::BTreeMap;

use skep_config::keys;
use skep_error::{Code, Error, Result};
use skep_functions::{Function, Registry};
use skep_metastore as metastore;
use skep_syntax::ast::{self, Ident, Text};

use super::{Command, must_exist};
use crate::Context;

/// Each function that was created: a temporary one under its name, and any other under `db.name`.
pub type Classes = BTreeMap<String, metastore::Function>;

pub enum Found<'a> {
    BuiltIn(&'static Function),
    /// With its key among the [`Classes`].
    Java(&'a str, &'a metastore::Function),
}

pub(super) fn create(
    temporary: bool,
    name: &Ident,
    class: &Text,
    resources: &[ast::Resource],
    context: &Context,
) -> Result<Command> {
    let (database, plain) = place(temporary, name, context)?;
    if !temporary && context.find_database(&database).is_none() {
        return Err(Error::coded(Code::DatabaseNotFound, database).at(name.span));
    }
    let resources = resources.iter().map(resource).collect();
    let function = metastore::Function { database, name: plain, class: class.value.clone(), resources };
    if context.functions.of_class(&function.class).is_none() {
        if !function.resources.is_empty() {
            context.settings.require(keys::SERVER_ALLOW_RESOURCES, "USING JAR, FILE or ARCHIVE")?;
        }
        context.java.function(&function.name, &function).map_err(|error| error.at(class.span))?;
    }
    Ok(Command::CreateFunction { function, temporary })
}

fn resource(written: &ast::Resource) -> metastore::Resource {
    let kind = match written.kind {
        ast::ResourceKind::Jar => metastore::ResourceKind::Jar,
        ast::ResourceKind::File => metastore::ResourceKind::File,
        ast::ResourceKind::Archive => metastore::ResourceKind::Archive,
    };
    metastore::Resource { kind, uri: written.uri.value.clone() }
}

pub(super) fn drop(temporary: bool, name: &Ident, if_exists: bool, context: &Context) -> Result<Command> {
    let (database, plain) = place(temporary, name, context)?;
    match context.catalog.functions.get(&if temporary { plain.clone() } else { format!("{database}.{plain}") }) {
        Some(function) => Ok(Command::DropFunction { function: function.clone(), temporary }),
        None if context.functions.get(&name.text).is_some() => {
            Err(Error::coded(Code::DropBuiltIn, plain).at(name.span))
        }
        None if must_exist(if_exists, context) => Err(Error::coded(Code::InvalidFunction, &name.text).at(name.span)),
        None => Ok(Command::Nothing),
    }
}

/// The function's database and its name there.
fn place(temporary: bool, name: &Ident, context: &Context) -> Result<(String, String)> {
    match name.lower().split_once('.') {
        Some(_) if temporary => Err(Error::semantic("A temporary function belongs to no database").at(name.span)),
        Some((database, name)) => Ok((database.to_owned(), name.to_owned())),
        None => Ok((context.database.to_owned(), name.lower())),
    }
}

/// What a name in lower case means: a temporary function, or else a built-in, or else a function of the database.
pub fn find_function<'a>(name: &str, classes: &'a Classes, registry: &Registry, database: &str) -> Option<Found<'a>> {
    let created = |key: &str| {
        let (key, function) = classes.get_key_value(key)?;
        Some(registry.of_class(&function.class).map_or(Found::Java(key, function), Found::BuiltIn))
    };
    created(name).or_else(|| registry.get(name).map(Found::BuiltIn)).or_else(|| created(&format!("{database}.{name}")))
}
