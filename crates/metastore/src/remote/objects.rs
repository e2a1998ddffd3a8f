//! Reading databases, tables and functions.

use skep_error::Result;
use skep_thrift::Fields;
use skep_thrift::metastore::calls::*;
use skep_thrift::metastore::{
    self as thrift, ClientCapabilities, ClientCapability, CreateTableRequest, GetDatabaseRequest, GetTableRequest,
    GetTablesRequest, Wrapped,
};

use super::connection::{Answer, Retyped, found};
use super::{Release, Remote, absent_if_unknown};
use crate::{Database, Function, Table, TableName, wire};

/// Hive 4 refuses transactional tables to a client that lacks these, and hides a database's place for them.
const CAPABILITIES: [&str; 11] = [
    "EXTREAD",
    "EXTWRITE",
    "HIVEBUCKET2",
    "HIVEFULLACIDREAD",
    "HIVEFULLACIDWRITE",
    "HIVECACHEINVALIDATE",
    "HIVEMANAGESTATS",
    "HIVEMANAGEDINSERTWRITE",
    "HIVEMANAGEDINSERTREAD",
    "HIVESQL",
    "HIVEMQT",
];

fn capabilities() -> Option<Vec<String>> {
    Some(CAPABILITIES.map(String::from).into())
}

pub(super) fn database_request(name: &str) -> GetDatabaseRequest {
    GetDatabaseRequest { name: name.to_lowercase(), catalog: wire::catalog(), processor_capabilities: capabilities() }
}

pub(super) fn create_request(table: &Table) -> CreateTableRequest {
    let thrift::Constraints { primary_keys, foreign_keys, unique, not_null, defaults, checks } =
        wire::write_constraints(&table.name, &table.constraints);
    CreateTableRequest {
        table: thrift::Table { id: None, access_type: None, ..wire::write_table(table) },
        context: super::edits::keep_statistics(),
        primary_keys,
        foreign_keys,
        unique,
        not_null,
        defaults,
        checks,
        processor_capabilities: capabilities(),
        processor: Some("skep".into()),
    }
}

/// Before Hive 4 a table has no id, and the time of its creation must tell it from a later one of the same name.
pub(super) fn id_of(table: &thrift::Table) -> i64 {
    table.id.filter(|id| *id > 0).unwrap_or(i64::from(table.create_time).max(1))
}

/// Without its constraints.
pub(super) fn read_table(table: thrift::Table) -> Result<Table> {
    Ok(Table { id: id_of(&table), ..wire::read_table(table)? })
}

impl Remote {
    /// In order.
    pub(super) async fn database_names(&self) -> Result<Vec<String>> {
        Ok(sorted(self.connections.ask::<GetAllDatabases>(()).await?))
    }

    pub(super) async fn whole_database(&self, name: &str) -> Answer<Option<Fields>> {
        found(match self.release {
            Release::Four => self.connections.ask::<Retyped<GetDatabaseReq, _, _>>((database_request(name),)).await,
            _ => self.connections.ask::<Retyped<GetDatabase, _, _>>((name.to_lowercase(),)).await,
        })
    }

    pub(super) async fn database(&self, name: &str) -> Answer<Option<Database>> {
        let Some(whole) = self.whole_database(name).await? else { return Ok(None) };
        let mut database = wire::read_database(whole.decode()?);
        // Hive 4 makes one up, which is the same place unless the site keeps external data apart.
        database.managed_location.take_if(|managed| *managed == database.location);
        Ok(Some(database))
    }

    /// In order.
    pub(super) async fn table_names(&self, database: &str) -> Result<Vec<String>> {
        Ok(sorted(self.connections.ask::<GetAllTables>((database.to_lowercase(),)).await?))
    }

    /// Hive 3 hides insert-only tables from a client that does not claim them. Hive 2 has no such claim.
    fn claims_to_read(&self) -> Option<ClientCapabilities> {
        (self.release > Release::Two).then(|| Wrapped(vec![ClientCapability::INSERT_ONLY_TABLES]))
    }

    /// It names no processor's capabilities, since Hive 4 would then alter what it gives to suit them.
    pub(super) async fn whole_table(&self, name: &TableName) -> Answer<Option<(Fields, thrift::Table)>> {
        let (database, table, capabilities) = (name.database.clone(), name.name.clone(), self.claims_to_read());
        let request = GetTableRequest { database, table, capabilities, ..GetTableRequest::default() };
        let answer = self.connections.ask::<Retyped<GetTableReq, _, Wrapped<Fields>>>((request,)).await;
        let Some(Wrapped(whole)) = found(answer)? else { return Ok(None) };
        Ok(Some(whole.decode().map(|table| (whole, table))?))
    }

    pub(super) async fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let Some((_, table)) = self.whole_table(name).await? else { return Ok(None) };
        let mut table = read_table(table)?;
        if !table.is_view() {
            table.constraints = self.constraints(name).await?;
        }
        Ok(Some(table))
    }

    /// In no order.
    pub(super) async fn tables(&self, database: &str) -> Result<Vec<thrift::Table>> {
        let mut tables = Vec::new();
        for batch in self.table_names(database).await?.chunks(self.batch) {
            let request = GetTablesRequest {
                database: database.to_lowercase(),
                tables: Some(batch.into()),
                capabilities: self.claims_to_read(),
                ..GetTablesRequest::default()
            };
            tables.extend(self.connections.ask::<GetTableObjectsByNameReq>((request,)).await?.0);
        }
        Ok(tables)
    }

    pub(super) async fn functions(&self) -> Result<Vec<Function>> {
        Ok(self.connections.ask::<GetAllFunctions>(()).await?.0.into_iter().map(wire::read_function).collect())
    }

    /// Makes a new table what the server would. Hive 4 keeps only transactional tables managed, unless it is told
    /// otherwise: the others become external ones that still own their data.
    pub async fn translate(&self, table: &mut Table) -> Result<()> {
        if self.release < Release::Four || table.is_view() || table.is_external() || table.is_transactional() {
            return Ok(());
        }
        let answer = self.connections.ask::<TranslateTableDryrun>((create_request(table),)).await;
        if let Some(translated) = absent_if_unknown(answer)? {
            let translated = wire::read_table(translated)?;
            (table.kind, table.parameters) = (translated.kind, translated.parameters);
        }
        Ok(())
    }
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort_unstable();
    names
}
