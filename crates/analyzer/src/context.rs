//! All that analysis may know beyond the statement itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use skep_config::Settings;
use skep_error::{Code, Error, Result};
use skep_functions::{CallContext, Registry};
use skep_metastore::{Database, FieldSchema, Table, TableName};
use skep_syntax::ast;

/// The part of the catalog that one statement needs, fetched before analysis starts.
#[derive(Debug, Default)]
pub struct CatalogSnapshot {
    pub databases: BTreeMap<String, Database>,
    /// Those that the statement names and that exist, and those that its views read.
    pub tables: HashMap<TableName, Arc<Table>>,
    /// For each database in which a name was not found, the names that it has.
    pub other_tables: HashMap<String, Vec<String>>,
    /// The columns of the file that `CREATE TABLE LIKE FILE` names.
    pub file_columns: Vec<FieldSchema>,
    /// The rows of those of the tables that are views of the catalog itself.
    pub system_rows: HashMap<TableName, crate::SystemRows>,
    pub macros: crate::Macros,
    pub functions: crate::Classes,
    /// What analysis has read of the tables.
    pub usage: crate::Usage,
}

pub struct Context<'a> {
    pub catalog: &'a CatalogSnapshot,
    pub settings: &'a Settings,
    pub functions: &'a Registry,
    pub java: &'a dyn crate::JavaCode,
    pub call: CallContext,
    /// The current database.
    pub database: &'a str,
    /// The statement, which the tree's spans point into.
    pub text: &'a str,
}

impl Context<'_> {
    pub fn qualify(&self, name: &ast::TableName) -> TableName {
        qualify(name, self.database)
    }

    pub fn find_table(&self, name: &ast::TableName) -> Option<&Arc<Table>> {
        self.catalog.tables.get(&self.qualify(name))
    }

    pub fn table(&self, name: &ast::TableName) -> Result<&Arc<Table>> {
        self.find_table(name).ok_or_else(|| {
            let others = self.catalog.other_tables.get(&self.qualify(name).database);
            Error::coded(Code::TableNotFound, format_args!("'{}'", name.name.text))
                .at(name.span())
                .suggest(&name.name.text, others.into_iter().flatten())
        })
    }

    pub fn find_database(&self, name: &str) -> Option<&Database> {
        self.catalog.databases.get(&name.to_lowercase())
    }
}

/// The catalog's name for a table, given the current database.
pub fn qualify(name: &ast::TableName, database: &str) -> TableName {
    TableName::new(name.database.as_ref().map_or(database, |database| &database.text), &name.name.text)
}
