//! `SHOW` and `DESCRIBE`. Clients read these results by the names of their columns, which are therefore Hive's.

use itertools::Itertools;
use skep_analyzer::{Classes, Found, Inspection, NamePattern, find_function};
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_metastore::{Database, Table, TableKind, partition_name};
use skep_types::Release;

use super::page::Page;
use super::{create_text, describe, json, partitions, status, thrift_text};
use crate::format::release;
use crate::{Output, Session};

pub(super) async fn run(inspection: &Inspection, session: &Session) -> Result<Output> {
    let (metastore, settings) = (session.warehouse().metastore(), session.settings());
    let as_json = json::is_wanted(session);
    Ok(match inspection {
        Inspection::Databases(pattern) => match matching(metastore.database_names().await?, pattern) {
            names if as_json => json::names("databases", names),
            names => Output::lines("database_name", names),
        },
        Inspection::Tables { database, pattern, kind, with_kinds } => {
            tables(database, pattern, *kind, *with_kinds, session).await?
        }
        Inspection::TableStatus { database, pattern, partition } => {
            let found = status::find(database, pattern, partition.as_ref(), session).await?;
            if as_json { json::status(&found) } else { Output::lines("tab_name", found.iter().flat_map(status::lines)) }
        }
        Inspection::MaterializedViews { database, pattern } => {
            super::derived::materialized_views(database, pattern, session).await?
        }
        Inspection::Indexes { table, formatted } => super::derived::indexes(table, *formatted, session).await?,
        Inspection::Setting(name) => setting(name)?,
        Inspection::Columns(columns) => {
            let mut page = Page::new(settings);
            columns.iter().for_each(|column| page.item(&[], &column.name));
            page.into_output(&["field"])
        }
        Inspection::Partitions { table, filter, order, limit } => {
            let matching = partitions::matching(table, &metastore.partition_values(table).await?, filter, settings)?;
            let mut sorted = partitions::sorted(table, matching, order, settings)?;
            sorted.truncate(limit.and_then(|limit| usize::try_from(limit).ok()).unwrap_or(usize::MAX));
            let names = sorted.iter().map(|values| partition_name(&table.partition_keys, values));
            let decodes = settings.flag(keys::DECODE_PARTITION_NAME);
            let names = names.map(|name| if decodes { skep_metastore::unescape_path_name(&name) } else { name });
            if as_json { json::partitions(table, &sorted) } else { Output::lines("partition", names) }
        }
        Inspection::Functions(pattern) => {
            let created = session.created_functions().await?;
            let own = session.macros().keys().chain(created.keys()).map(String::as_str);
            let names = own.chain(session.functions().names().map(|name| -> &str { name })).unique();
            Output::lines("tab_name", matching(names, pattern))
        }
        Inspection::CreateDatabase(database) => Output::lines("createdb_stmt", create_text::database(database).lines()),
        Inspection::CreateTable { table, qualified } => {
            Output::lines("createtab_stmt", create_text::table(table, *qualified).lines())
        }
        Inspection::Properties { table, key } => properties(table, key.as_deref(), settings),
        Inspection::Database { database, extended } if as_json => json::database(database, *extended),
        Inspection::Database { database, extended } => describe_database(database, *extended, release(settings)),
        Inspection::Function { name, extended } => {
            Output::lines("tab_name", describe_function(name, *extended, &session.created_functions().await?, session)?)
        }
        Inspection::Table { table, partition: None, detail } => describe::table(table, None, *detail, session).await?,
        Inspection::Table { table, partition: Some(values), detail } => {
            describe::table(table, Some(&partitions::find(table, values, session).await?), *detail, session).await?
        }
        Inspection::Column { table, column, .. } if as_json => json::fields(&describe::fields(table, column)),
        Inspection::Column { table, partition, column, detail } => {
            if let Some(values) = partition {
                partitions::find(table, values, session).await?;
            }
            describe::column(table, partition.as_deref(), column, *detail, session).await?
        }
    })
}

fn matching(names: impl IntoIterator<Item: Into<String>>, pattern: &NamePattern) -> Vec<String> {
    names.into_iter().map(Into::into).filter(|name| pattern.matches(name)).sorted_unstable().collect()
}

async fn tables(
    database: &str,
    pattern: &NamePattern,
    kind: Option<TableKind>,
    with_kinds: bool,
    session: &Session,
) -> Result<Output> {
    let (metastore, as_json) = (session.warehouse().metastore(), json::is_wanted(session));
    let names = |names| if as_json { json::names("tables", names) } else { Output::lines("tab_name", names) };
    if kind.is_none() && !with_kinds && !crate::system::has_views(database) {
        return Ok(names(matching(metastore.table_names(database).await?, pattern)));
    }
    let mut tables = crate::system::with_views(metastore.tables(database).await?, database)?;
    tables.retain(|table| pattern.matches(&table.name.name) && kind.is_none_or(|kind| kind == table.kind));
    if !with_kinds {
        return Ok(names(tables.into_iter().map(|table| table.name.name).collect()));
    }
    if as_json {
        return Ok(json::tables_with_kinds(&tables));
    }
    let mut page = Page::new(session.settings());
    if !session.settings().is_remote() {
        page.row(&["# Table Name"], "Table Type");
    }
    tables.iter().for_each(|table| page.item(&[&table.name.name], table.kind.as_str()));
    Ok(page.into_output(&["tab_name", "table_type"]))
}

/// skep accepts any of Hive's settings, but knows the defaults only of those that it acts on.
fn setting(name: &str) -> Result<Output> {
    let row = match keys::describe(name) {
        Some((default, ty, [])) => [default.into(), ty.into(), String::new()],
        Some((default, ty, choices)) => {
            [default.into(), ty.into(), format!("Expects one of {}.", thrift_text::list(choices).to_lowercase())]
        }
        None if name.starts_with("hive.") => [String::new(), String::new(), "skep has no use for this setting.".into()],
        None => return Err(Error::execution(format!("invalid configuration name {name}"))),
    };
    Ok(Output::text(&["default", "type", "desc"], vec![row.into()]))
}

fn properties(table: &Table, wanted: Option<&str>, settings: &Settings) -> Output {
    let mut page = Page::new(settings);
    for (key, value) in table.parameters.iter().filter(|(key, _)| wanted.is_none_or(|wanted| wanted == *key)) {
        match wanted.is_some() && page.release < Release::Hive4 {
            true => page.line(value),
            false => page.line(format_args!("{key}\t{value}")),
        }
    }
    if let Some(key) = wanted.filter(|key| !table.parameters.contains_key(*key)) {
        page.line(format_args!("Table {} does not have property: {key}", table.name));
    }
    page.into_output(&["prpt_name", "prpt_value"])
}

fn describe_database(database: &Database, extended: bool, release: Release) -> Output {
    let mut cells = vec![
        ("db_name", database.name.clone()),
        ("comment", database.description.clone().unwrap_or_default()),
        ("location", database.location.clone()),
        ("managedlocation", database.managed_location.clone().unwrap_or_default()),
        ("owner_name", database.owner.clone().unwrap_or_default()),
        ("owner_type", database.owner_type.as_str().into()),
        ("connector_name", String::new()),
        ("remote_dbname", String::new()),
    ];
    if release < Release::Hive4 {
        cells.retain(|(name, _)| !["managedlocation", "connector_name", "remote_dbname"].contains(name));
    }
    if extended || release < Release::Hive4 {
        let parameters = Some(&database.parameters).filter(|parameters| extended && !parameters.is_empty());
        cells.push(("parameters", parameters.map(thrift_text::map).unwrap_or_default()));
    }
    let (names, row): (Vec<_>, _) = cells.into_iter().unzip();
    Output::text(&names, vec![row])
}

fn describe_function(name: &str, extended: bool, created: &Classes, session: &Session) -> Result<Vec<String>> {
    if session.macros().contains_key(&name.to_lowercase()) {
        return Ok(vec![format!("There is no documentation for function '{name}'")]);
    }
    let function = match find_function(&name.to_lowercase(), created, session.functions(), session.database()) {
        Some(Found::BuiltIn(function)) if !function.hidden => function,
        Some(Found::Java(key, _)) => return crate::java::describe(name, key, extended, created, session),
        _ => return Ok(vec![format!("Function '{name}' does not exist.")]),
    };
    let mut lines = vec![format!("{} - {}", function.usage(), function.docs)];
    if extended {
        let names = std::iter::once(&function.name).chain(function.aliases);
        let synonyms = names.filter(|synonym| !synonym.eq_ignore_ascii_case(name)).sorted().join(", ");
        lines.extend((!synonyms.is_empty()).then(|| format!("Synonyms: {synonyms}")));
        lines.extend((!function.examples.is_empty()).then(|| "Example:".into()));
        for (expression, answer) in function.examples {
            lines.extend([format!("  > SELECT {expression};"), format!("  {answer}")]);
        }
        lines.push("Function type:BUILTIN".into());
    }
    Ok(lines)
}
