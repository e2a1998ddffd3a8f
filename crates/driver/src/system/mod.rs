//! `sys` and `information_schema`: the catalog as read-only views, with Hive's columns.
//!
//! They are stored nowhere. A statement that names one gets its rows from the metastore, as far as its user may see them.

mod cells;
mod information;
mod statistics;
mod survey;
mod sys;

use std::collections::BTreeSet;
use std::sync::Arc;

use skep_analyzer::{CatalogSnapshot, Need, SystemRows, qualify};
use skep_error::{Error, Result};
use skep_metastore::{Database, PUBLIC_ROLE, PrincipalType, StorageDescriptor, Table, TableKind, TableName};
use skep_syntax::ast::Statement;

use self::cells::Row;
use self::survey::{Extent, Survey};
use crate::Session;
use crate::catalog::read_by_view;

const DATABASES: [(&str, &[&[View]]); 2] =
    [("information_schema", &[information::VIEWS]), ("sys", &[sys::VIEWS, statistics::VIEWS])];

struct View {
    name: &'static str,
    /// Each is `name` for a string, `name:type`, or `name=text` for a constant, which is NULL if there is no text.
    columns: &'static str,
    extent: Extent,
    /// Without the constants.
    rows: fn(&Survey) -> Vec<Row>,
}

fn views_of(database: &str) -> impl Iterator<Item = &'static View> {
    DATABASES.iter().filter(move |(name, _)| *name == database).flat_map(|(_, views)| views.iter().copied().flatten())
}

/// A database's tables together with the views that it has, if it is one of the two.
pub(crate) fn with_views(mut tables: Vec<Table>, database: &str) -> Result<Vec<Table>> {
    for view in views_of(database) {
        let name = TableName::new(database, view.name);
        if let Err(place) = tables.binary_search_by(|table| table.name.cmp(&name)) {
            tables.insert(place, view.table(name)?);
        }
    }
    Ok(tables)
}

pub(crate) fn has_views(database: &str) -> bool {
    views_of(database).next().is_some()
}

/// Gives the statement those of the views that it names or its own views read. A table of the same name hides one.
pub(crate) async fn add_views(catalog: &mut CatalogSnapshot, statement: &Statement, session: &Session) -> Result<()> {
    let inspects = matches!(statement, Statement::Use(_) | Statement::Show(_) | Statement::Describe(_));
    let mut names = Vec::from_iter(statement.table_names().into_iter().map(|name| qualify(name, session.database())));
    names.extend(catalog.tables.values().flat_map(|table| read_by_view(table)));
    let (names, mut wanted) = (BTreeSet::from_iter(names), Vec::new());
    for (database, _) in DATABASES {
        let named = Vec::from_iter(names.iter().filter(|name| name.database == database));
        if !named.is_empty() && changes(statement, database, session) {
            if catalog.databases.contains_key(database) {
                continue;
            }
            return Err(Error::semantic(format!("{database} is a view of the catalog, and cannot be changed")));
        }
        if inspects {
            catalog
                .databases
                .entry(database.into())
                .or_insert_with(|| Database { name: database.into(), ..Database::default() });
        }
        for name in named {
            let view = views_of(database).find(|view| view.name == name.name);
            if let Some(view) = view.filter(|_| catalog.tables.get(name).is_none_or(|stored| is_hives_own(stored))) {
                catalog.tables.insert(name.clone(), Arc::new(view.table(name.clone())?));
                wanted.push((name, view));
            }
        }
    }
    if !wanted.is_empty() && !inspects {
        let survey = Survey::take(Vec::from_iter(wanted.iter().map(|(_, view)| view.extent)), session).await?;
        for (name, view) in wanted {
            catalog.system_rows.insert(name.clone(), view.fill(&survey)?);
        }
    }
    Ok(())
}

fn changes(statement: &Statement, database: &str, session: &Session) -> bool {
    let is_change = |need: &Need| match need {
        Need::TableOwner(table) | Need::NewTable(table) => table.database == database,
        Need::DatabaseOwner(name) => name == database,
        _ => false,
    };
    matches!(statement, Statement::Access(_) | Statement::Transactions(_))
        || skep_analyzer::needs(statement, session.database()).list.iter().any(is_change)
}

/// In Hive's metastore these read its database through JDBC, or ask its authorizer.
fn is_hives_own(table: &Table) -> bool {
    table.storage_handler().is_some_and(|class| class.ends_with(".JdbcStorageHandler"))
        || table.view_expanded_text.as_ref().is_some_and(|text| text.contains("restrict_information_schema"))
}

impl View {
    /// Everyone may read it, since each gets only their own rows.
    fn table(&self, name: TableName) -> Result<Table> {
        let columns = cells::columns(self.columns)?.into_iter().map(|(column, _)| column).collect();
        Ok(Table {
            name,
            kind: TableKind::View,
            storage: StorageDescriptor { columns, ..StorageDescriptor::default() },
            owner: Some(PUBLIC_ROLE.into()),
            owner_type: PrincipalType::Role,
            ..Table::default()
        })
    }

    fn fill(&self, survey: &Survey) -> Result<SystemRows> {
        let (columns, constants): (Vec<_>, Vec<_>) = cells::columns(self.columns)?.into_iter().unzip();
        let varying = columns.iter().zip(&constants).filter(|(_, constant)| constant.is_none());
        let types = Vec::from_iter(varying.map(|(column, _)| &column.ty));
        let rows = (self.rows)(survey).into_iter().map(|row| cells::typed(row, &types)).collect::<Result<_>>()?;
        Ok(SystemRows { constants, rows })
    }
}
