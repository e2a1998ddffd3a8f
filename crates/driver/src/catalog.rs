//! Fetches what a statement needs from the metastore, so that analysis does no I/O.

use std::collections::HashSet;
use std::sync::Arc;

use skep_analyzer::{CatalogSnapshot, has_own_schema, qualify};
use skep_config::{Settings, keys};
use skep_error::{Error, Result};
use skep_formats::{DescribedColumn, SelfDescribing};
use skep_metastore::{FieldSchema, Metastore, Table, TableName};
use skep_syntax::ast;
use skep_warehouse::{Snapshot, Storage, location, record_new_columns};

use crate::{Session, schema_file};

/// The catalog as of one moment, and the hold that keeps the tables' files as they were at that moment.
pub(crate) async fn fetch(statement: &ast::Statement, session: &Session) -> Result<(CatalogSnapshot, Snapshot)> {
    let mut names: Vec<_> = statement.table_names().into_iter().map(|name| qualify(name, session.database())).collect();
    loop {
        let snapshot = session.warehouse().snapshot(&names).await?;
        let mut catalog = read(names.clone(), session.warehouse().metastore(), session.storage()).await?;
        // The snapshot vouches only for the tables that it was told of, and a view may have brought more.
        let behind_views: Vec<_> = catalog.tables.keys().filter(|name| !names.contains(name)).cloned().collect();
        if behind_views.is_empty() {
            add_named_databases(statement, &mut catalog, session).await?;
            crate::system::add_views(&mut catalog, unexplained(statement), session).await?;
            if !matches!(statement, ast::Statement::DropTable { .. }) {
                crate::java::follow_serdes(&mut catalog, session);
            }
            catalog.macros = session.macros().clone();
            catalog.functions = session.created_functions().await?;
            if let ast::Statement::CreateTable(create) = unexplained(statement)
                && let Some(file) = &create.like_file
                && !(create.if_not_exists && catalog.tables.contains_key(&qualify(&create.name, session.database())))
            {
                crate::access::check_file(session, &file.path.value).await?;
                catalog.file_columns = file_columns(file, session.settings()).await?;
            }
            return Ok((catalog, snapshot));
        }
        names.extend(behind_views);
    }
}

/// A remote metastore gives one database for each call, so only those are fetched that the statement could mean.
async fn add_named_databases(
    statement: &ast::Statement,
    catalog: &mut CatalogSnapshot,
    session: &Session,
) -> Result<()> {
    let metastore = session.warehouse().metastore();
    if metastore.is_remote() {
        let text = statement.to_string().to_lowercase();
        for name in metastore.database_names().await? {
            if name == session.database() || text.contains(&name) {
                add_database(&name, catalog, metastore).await?;
            }
        }
    }
    Ok(())
}

async fn add_database(name: &str, catalog: &mut CatalogSnapshot, metastore: &Metastore) -> Result<()> {
    if metastore.is_remote() && !catalog.databases.contains_key(name) {
        catalog.databases.extend(metastore.database(name).await?.map(|database| (database.name.clone(), database)));
    }
    Ok(())
}

/// A view that does not parse can still be described and dropped. Reading it reports the error.
pub(crate) fn read_by_view(table: &Table) -> Vec<TableName> {
    let Some(Ok(query)) = table.view_expanded_text.as_deref().map(skep_syntax::parse_query) else { return Vec::new() };
    query.table_names().into_iter().map(|read| qualify(read, &table.name.database)).collect()
}

fn unexplained(statement: &ast::Statement) -> &ast::Statement {
    match statement {
        ast::Statement::Explain { statement, .. } => statement,
        _ => statement,
    }
}

/// The table with the columns that its schema has now, since a schema's file may change at any time. One that cannot be
/// read fails only the statements that need it, so that the table can still be dropped.
fn with_current_columns(stored: Table, storage: &Storage) -> Table {
    if !has_own_schema(&stored) {
        return stored;
    }
    let mut table = stored.clone();
    if schema_file::follow(&mut table, storage).is_err() {
        return stored;
    }
    record_new_columns(&mut table.parameters, &stored.storage.columns, &table.storage.columns);
    table
}

async fn file_columns(file: &ast::ModelFile, settings: &Settings) -> Result<Vec<FieldSchema>> {
    let format = SelfDescribing::named(&file.format.text).map_err(|error| error.at(file.format.span))?;
    let path = settings.qualify_path(&file.path.value).and_then(|path| location::to_path(&path));
    let path = path.map_err(|error| error.at(file.path.span))?;
    let binary_as_string = settings.text(keys::PARQUET_INFER_BINARY_AS).eq_ignore_ascii_case("string");
    let storage = Storage::new(settings);
    let read = move || {
        // Opening a named pipe would wait for a writer.
        let status = storage.existing(&path)?;
        if status.is_directory || status.size == 0 {
            return Err(Error::io("read", path.display(), "LIKE FILE needs one file"));
        }
        let file = skep_exec::open_file(&storage.file(&path)?)?;
        format.columns(file, &path.to_string_lossy(), status.size, binary_as_string)
    };
    let columns = tokio::task::spawn_blocking(read).await.map_err(Error::internal)??;
    let field = |DescribedColumn { column, comment }| FieldSchema { name: column.name, ty: column.ty, comment };
    Ok(columns.into_iter().map(field).collect())
}

pub(crate) async fn read(
    mut wanted: Vec<TableName>,
    metastore: &Metastore,
    storage: &Storage,
) -> Result<CatalogSnapshot> {
    let mut catalog = CatalogSnapshot::default();
    if !metastore.is_remote() {
        let databases = metastore.read().await?.databases().await?;
        catalog.databases.extend(databases.into_iter().map(|database| (database.name.clone(), database)));
    }
    let mut seen = HashSet::new();
    while let Some(name) = wanted.pop() {
        if !seen.insert(name.clone()) {
            continue;
        }
        add_database(&name.database, &mut catalog, metastore).await?;
        match metastore.table(&name).await? {
            Some(table) => {
                wanted.extend(read_by_view(&table));
                catalog.tables.insert(name, Arc::new(with_current_columns(table, storage)));
            }
            None if !catalog.other_tables.contains_key(&name.database) => {
                let others = metastore.table_names(&name.database).await?;
                catalog.other_tables.insert(name.database, others);
            }
            None => {}
        }
    }
    Ok(catalog)
}
