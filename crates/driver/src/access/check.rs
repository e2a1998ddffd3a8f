//! Holding a statement's needs against its user's rights.

use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::{CatalogSnapshot, Need, PlaceUse};
use skep_config::keys;
use skep_error::Result;
use skep_metastore::{Database, Securable, Table, TableName, parameter};
use skep_warehouse::location;

use super::places;
use super::rights::{Rights, describe_object, describe_privilege};
use crate::Session;

/// Places are checked for every remote user, and the rest where authorization is on. `catalog` has the tables as the
/// statement sees them. One that does not exist is left for the statement to report.
pub(crate) async fn check(session: &Session, operation: &str, needs: &[Need], catalog: &CatalogSnapshot) -> Result<()> {
    if needs.is_empty() || !session.settings().is_remote() {
        return Ok(());
    }
    let (checker, mut rights) = (Checker { session, catalog }, None);
    if session.settings().flag(keys::AUTHORIZATION_ENABLED) {
        let own = Rights::of(session, &mut session.warehouse().metastore().read().await?).await?;
        let mut lacked = Vec::new();
        for need in needs.iter().filter(|_| !own.is_admin) {
            lacked.extend(checker.lacked(need, &own).await?);
        }
        if !lacked.is_empty() {
            return Err(own.refusal(operation, lacked.iter().unique().join(", ")));
        }
        rights = Some(own);
    }
    checker.check_places(needs, rights.as_ref()).await
}

struct Checker<'a> {
    session: &'a Session,
    catalog: &'a CatalogSnapshot,
}

impl Checker<'_> {
    /// What the user lacks for it, in Hive's words.
    async fn lacked(&self, need: &Need, rights: &Rights) -> Result<Option<String>> {
        let metastore = self.session.warehouse().metastore();
        let ownership = |object: Securable| format!("[OBJECT OWNERSHIP] on {}", describe_object(&object));
        let admin = || "[ADMIN PRIVILEGE]".to_owned();
        Ok(match need {
            Need::Admin => Some(admin()),
            Need::Privilege { table, privilege, columns, grantable } => {
                let Some(table) = self.table(table).await?.filter(|table| !rights.owns_table(table)) else {
                    return Ok(None);
                };
                let object = Securable::of(&table);
                let grants = metastore.read().await?.grants_over(&object).await?;
                let lacking = rights.lacking(&grants, *privilege, columns, *grantable);
                lacking.map(|columns| describe_privilege(*privilege, &columns, *grantable, &object))
            }
            Need::TableOwner(name) => self
                .table(name)
                .await?
                .filter(|table| !rights.owns_table(table))
                .map(|table| ownership(Securable::of(&table))),
            Need::DatabaseOwner(name) => {
                let foreign =
                    self.database(name).await?.filter(|found| !rights.is(found.owner.as_deref(), found.owner_type));
                foreign.map(|database| ownership(Securable::Database(database.name)))
            }
            Need::OwnerOfAllIn(database) => {
                let tables = metastore.read().await?.tables(database).await?;
                tables.iter().find(|table| !rights.owns_table(table)).map(|table| ownership(Securable::of(table)))
            }
            Need::Place(_, PlaceUse::Location { table, .. }) => {
                self.table(table).await?.filter(|table| table.temporary).map(|_| admin())
            }
            Need::Place(..) | Need::NewTable(_) | Need::NewDatabase(_) => None,
        })
    }

    async fn check_places(&self, needs: &[Need], rights: Option<&Rights>) -> Result<()> {
        let (warehouse, settings) = (self.session.warehouse(), self.session.settings());
        let (mut named, mut defaults) = (Vec::new(), Vec::new());
        for need in needs {
            match need {
                Need::Place(written, usage) => {
                    let place = match usage {
                        PlaceUse::LocalFiles | PlaceUse::Pattern { local: true } => {
                            settings.require(keys::SERVER_ALLOW_LOCAL_PATHS, "A LOCAL path")?;
                            written.clone()
                        }
                        // One that is no local file is looked for on the default file system.
                        PlaceUse::Schema if std::path::Path::new(written).exists() => written.clone(),
                        PlaceUse::Location { table, relative: true } if !written.starts_with('/') => {
                            match self.table(table).await? {
                                Some(table) => location::resolve_against(location::of_table(&table)?, written)?,
                                None => continue,
                            }
                        }
                        _ => settings.qualify_path(written)?,
                    };
                    named.push((place, usage.clone()));
                }
                Need::NewTable(name)
                    if rights.is_some() && self.table(name).await?.is_none_or(|table| table.temporary) =>
                {
                    let Some(database) = self.database(&name.database).await? else { continue };
                    let mut table = Table { name: name.clone(), ..Table::default() };
                    defaults.push(warehouse.default_table_location(&database, &table));
                    table.parameters.insert(parameter::EXTERNAL.into(), "TRUE".into());
                    defaults.push(warehouse.default_table_location(&database, &table));
                }
                Need::NewDatabase(name) if rights.is_some() && self.database(name).await?.is_none() => {
                    defaults.push(warehouse.default_database_location(name));
                }
                _ => {}
            }
        }
        if named.is_empty() && defaults.is_empty() {
            return Ok(());
        }
        places::check(self.session, rights, named, defaults).await
    }

    async fn table(&self, name: &TableName) -> Result<Option<Arc<Table>>> {
        match self.catalog.tables.get(name) {
            Some(table) => Ok(Some(Arc::clone(table))),
            None => Ok(self.session.warehouse().metastore().table(name).await?.map(Arc::new)),
        }
    }

    async fn database(&self, name: &str) -> Result<Option<Database>> {
        self.session.warehouse().metastore().database(name).await
    }
}
