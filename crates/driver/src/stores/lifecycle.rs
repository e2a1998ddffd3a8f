//! The tables that DDL creates and drops in stores.
//!
//! As in Hive, a store's table is created before the commit and dropped after it. So a crash in between leaves one that
//! the catalog does not know, and never loses one that it does.

use skep_analyzer::Command;
use skep_error::{Error, Result};
use skep_handlers::StoreSpec;
use skep_metastore::{Table, TableName, parameter};

use super::store_of;
use crate::Session;

#[derive(Default)]
pub(crate) struct StoreChanges {
    created: Option<(TableName, StoreSpec)>,
    doomed: Vec<StoreSpec>,
}

impl StoreChanges {
    /// Does what must come before the command's commit.
    pub async fn prepare(command: &Command, session: &Session) -> Result<Self> {
        match command {
            Command::CreateTable { table, .. } => Self::create(table, session).await,
            Command::DropTable { table, .. } => Self::doom(std::slice::from_ref(table.as_ref()), session).await,
            Command::DropDatabase { name, cascade: true } => {
                let tables = session.warehouse().metastore().read().await?.tables(name).await?;
                Self::doom(&tables, session).await
            }
            _ => Ok(Self::default()),
        }
    }

    /// An external table that purges its data is how Hive 4 has a managed one, and may also take over one that exists.
    pub async fn create(table: &Table, session: &Session) -> Result<Self> {
        let Some(store) = store_of(table, session.settings())? else { return Ok(Self::default()) };
        session.settings().check_writable("CREATE TABLE")?;
        let stored = store.open()?;
        match stored.exists().await? {
            true if table.is_external() => stored.verify().await.map(|()| Self::default()),
            true => Err(Error::execution(format!("Cannot create {}, since {store} exists already", table.name))
                .with_hint("use CREATE EXTERNAL TABLE to point to it")),
            false if table.owns_data() => {
                stored.create().await.map(|()| Self { created: Some((table.name.clone(), store)), ..Self::default() })
            }
            false => Err(Error::execution(format!("Cannot point {} to {store}, which does not exist", table.name))
                .with_hint("without EXTERNAL, the statement creates it")),
        }
    }

    /// Asking for each table now keeps it in the catalog while its store is out of reach.
    async fn doom(tables: &[Table], session: &Session) -> Result<Self> {
        let mut doomed = Vec::new();
        for table in tables.iter().filter(|table| table.owns_data()) {
            let existing = async {
                let Some(store) = store_of(table, session.settings())? else { return Ok(None) };
                Ok(store.open()?.exists().await?.then_some(store))
            };
            let kept = format!("'{}'='TRUE', '{}'='false'", parameter::EXTERNAL, parameter::EXTERNAL_PURGE);
            let way_out = format!("to drop {} from the catalog alone, first set its properties {kept}", table.name);
            let existing =
                existing.await.map_err(|error: Error| Error::execution(error.message()).with_hint(way_out))?;
            doomed.extend(existing.filter(|store| !doomed.iter().any(|other| store.is_same_table(other))));
        }
        Ok(Self { created: None, doomed })
    }

    /// Takes back what was created, unless the catalog may have the table after all. Gives whether it did.
    pub async fn undo(self, session: &Session) -> bool {
        let Some((name, store)) = self.created else { return false };
        let is_other = |found: Table| {
            store_of(&found, session.settings()).is_ok_and(|own| own.is_none_or(|own| !own.is_same_table(&store)))
        };
        let is_orphan =
            session.warehouse().metastore().table(&name).await.is_ok_and(|found| found.is_none_or(is_other));
        // The statement's own error is the one to tell.
        is_orphan && async { store.open()?.delete().await }.await.is_ok()
    }

    /// Does what must come after the commit.
    pub async fn complete(self) -> Result<()> {
        let mut outcome = Ok(());
        for store in self.doomed {
            let left = |error: Error| {
                Error::execution(format!(
                    "{}. The catalog no longer has it, so {store} must be dropped by hand",
                    error.message()
                ))
            };
            outcome = outcome.and(store.open()?.delete().await.map_err(left));
        }
        outcome
    }
}
