//! The changes that rehearsed statements would have made to the catalog, laid over the real one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use skep_analyzer::{CatalogSnapshot, Command, qualify};
use skep_error::{Code, Error, Result};
use skep_metastore::{Database, Function, Table, TableName};
use skep_syntax::ast::Statement;
use skep_warehouse::location;

use crate::{Session, catalog, schema_file};

/// `None` stands for something that was dropped. Partitions are left out, since rows decide which there are.
#[derive(Default)]
pub(super) struct Draft {
    databases: HashMap<String, Option<Database>>,
    /// The databases that are not the real ones of their names, if there are any.
    created: HashSet<String>,
    /// The databases that were dropped at some time, and so have none of their real tables.
    emptied: HashSet<String>,
    tables: HashMap<TableName, Option<Arc<Table>>>,
    temporary_tables: HashMap<TableName, Arc<Table>>,
    /// The real tables that were altered only in ways that leave their rows as they are.
    touched: HashSet<TableName>,
    /// By `database.name`.
    functions: HashMap<String, Option<Function>>,
    /// What a statement was to create that failed, or that takes the definition from files.
    unknown_tables: HashSet<TableName>,
    unknown_functions: HashSet<String>,
}

impl Draft {
    pub fn end_session(&mut self) {
        self.temporary_tables.clear();
        self.unknown_functions.clear();
    }

    pub fn creates_database(&self, name: &str) -> bool {
        self.created.contains(name)
    }

    /// Whether the name no longer stands for the rows that it does in the real catalog.
    pub fn replaces(&self, name: &TableName) -> bool {
        self.temporary_tables.contains_key(name) || self.table(name).is_some() && !self.touched.contains(name)
    }

    fn table(&self, name: &TableName) -> Option<Option<Arc<Table>>> {
        let permanent = || self.tables.get(name).cloned().or(self.emptied.contains(&name.database).then_some(None));
        self.temporary_tables.get(name).cloned().map(Some).or_else(permanent)
    }

    /// What the statement would be analyzed against by now.
    pub async fn catalog(&self, statement: &Statement, session: &Session) -> Result<CatalogSnapshot> {
        let (mut catalog, _) = catalog::fetch(statement, session).await?;
        let named = statement.table_names().into_iter().map(|name| qualify(name, session.database()));
        let (mut wanted, mut seen): (Vec<_>, _) = (named.collect(), HashSet::new());
        while let Some(name) = wanted.pop() {
            if !seen.insert(name.clone()) {
                continue;
            }
            match self.table(&name) {
                Some(Some(table)) => drop(catalog.tables.insert(name.clone(), table)),
                Some(None) => drop(catalog.tables.remove(&name)),
                None if catalog.tables.contains_key(&name) => {}
                None => {
                    let real = catalog::read(vec![name.clone()], session.warehouse().metastore(), session.storage());
                    let real = real.await?.tables.into_iter();
                    catalog.tables.extend(real.filter(|(name, _)| self.table(name).is_none()));
                }
            }
            wanted.extend(catalog.tables.get(&name).into_iter().flat_map(|table| catalog::read_by_view(table)));
        }
        for (name, database) in &self.databases {
            match database {
                Some(database) => catalog.databases.insert(name.clone(), database.clone()),
                None => catalog.databases.remove(name),
            };
        }
        for (name, function) in &self.functions {
            match function {
                Some(function) => catalog.functions.insert(name.clone(), function.clone()),
                None => catalog.functions.remove(name),
            };
        }
        Ok(catalog)
    }

    pub fn put(&mut self, table: Table) {
        self.unknown_tables.remove(&table.name);
        let (name, table) = (table.name.clone(), Arc::new(table));
        match table.temporary {
            true => drop(self.temporary_tables.insert(name, table)),
            false => drop(self.tables.insert(name, Some(table))),
        }
    }

    fn remove(&mut self, table: &Table) {
        self.touched.remove(&table.name);
        match table.temporary {
            true => drop(self.temporary_tables.remove(&table.name)),
            false => drop(self.tables.insert(table.name.clone(), None)),
        }
    }

    pub async fn apply(&mut self, command: Command, session: &Session) -> Result<()> {
        let key = |function: &Function| format!("{}.{}", function.database, function.name);
        match command {
            Command::CreateDatabase { database, .. } => {
                self.created.insert(database.name.clone());
                self.databases.insert(database.name.clone(), Some(database));
            }
            Command::AlterDatabase(database) => drop(self.databases.insert(database.name.clone(), Some(database))),
            Command::DropDatabase { name, cascade } => {
                if !cascade && self.holds_tables(&name, session).await? {
                    return Err(Error::execution(format!("Database {name} is not empty")));
                }
                self.tables.retain(|table, _| table.database != name);
                self.temporary_tables.retain(|table, _| table.database != name);
                self.touched.retain(|table| table.database != name);
                self.emptied.insert(name.clone());
                self.databases.insert(name, None);
            }
            Command::CreateTable { table, .. } => self.put(as_stored(&table, session)?),
            Command::AlterTable { old, new, .. } => {
                let new = as_stored(&new, session)?;
                let is_only_touched = !self.replaces(&old.name)
                    && old.name == new.name
                    && old.storage == new.storage
                    && old.view_expanded_text == new.view_expanded_text
                    && old.partition_keys == new.partition_keys;
                self.remove(&old);
                self.put(new);
                self.touched.extend(is_only_touched.then(|| old.name.clone()));
            }
            Command::DropTable { table, .. } => self.remove(&table),
            Command::CreateFunction { function, .. } => drop(self.functions.insert(key(&function), Some(function))),
            Command::DropFunction { function, .. } => drop(self.functions.insert(key(&function), None)),
            _ => {}
        }
        Ok(())
    }

    async fn holds_tables(&self, database: &str, session: &Session) -> Result<bool> {
        let real = match self.emptied.contains(database) {
            true => Vec::new(),
            false => session.warehouse().metastore().table_names(database).await?,
        };
        Ok(real.iter().any(|name| !self.tables.contains_key(&TableName::new(database, name)))
            || self.tables.iter().any(|(name, table)| name.database == database && table.is_some()))
    }

    /// Remembers what the statement was to create, so that one error is not reported again at each use.
    pub fn note_unknown(&mut self, statement: &Statement, database: &str) {
        let table = match statement {
            Statement::CreateTable(create) => Some(&create.name),
            Statement::CreateView(create) => Some(&create.name),
            Statement::MaterializedView(statement) => statement.name(),
            Statement::Import(import) => import.table.as_ref(),
            Statement::CreateFunction { name, .. } => {
                self.unknown_functions.insert(name.lower());
                None
            }
            _ => None,
        };
        self.unknown_tables.extend(table.map(|name| qualify(name, database)));
    }

    /// The unknown table or function that the error is about, if there is one.
    pub fn lacking(&self, statement: &Statement, error: &Error, database: &str) -> Option<String> {
        match error.code()? {
            Code::TableNotFound => {
                let missing = statement.table_names().into_iter().find(|name| Some(name.span()) == error.span())?;
                self.unknown_tables.get(&qualify(missing, database)).map(ToString::to_string)
            }
            Code::InvalidFunction => {
                let missing = error.message().split_whitespace().next_back()?.trim_matches('\'').to_lowercase();
                self.unknown_functions.get(&missing).cloned()
            }
            _ => None,
        }
    }
}

fn as_stored(table: &Table, session: &Session) -> Result<Table> {
    table.storage.location.as_deref().map(location::to_path).transpose()?;
    schema_file::followed(table, session.storage())
}
