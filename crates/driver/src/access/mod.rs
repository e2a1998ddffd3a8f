//! What a remote user may do: privileges, the places that a statement may point to, and the audit log.
//!
//! A session that acts for no client, as the command line's does, is not checked.

mod audit;
mod check;
mod grants;
mod listing;
mod places;
mod rights;
mod stores;

use std::path::PathBuf;
use std::sync::Arc;

use audit::Entry;
pub use audit::{Audit, Client, redact};
use check::check;
pub(crate) use grants::run;
pub(crate) use listing::{Visible, describe, visible};
use rights::ChosenRole;
use skep_analyzer::{Analyzed, CatalogSnapshot, Columns, Context, Need, PlaceUse};
use skep_error::{Error, Kind, Result};
use skep_metastore::{Partition, Privilege, Table};
use skep_syntax::ast::Statement;

use crate::{Output, Session};

#[derive(Default)]
pub(crate) struct Access {
    remote: Option<(Client, Audit)>,
    role: ChosenRole,
}

impl Session {
    /// Makes this a remote user's session, for good: its statements are checked and audited, and its restricted
    /// settings stay as they are now.
    pub fn act_for(&mut self, client: Client, audit: Audit) -> Result<()> {
        if self.settings().is_remote() {
            return Err(Error::internal("the session has a client already"));
        }
        self.settings_mut().restrict_to(&client.user, &client.logged_in);
        *self.access_mut() = Access { remote: Some((client, audit)), role: ChosenRole::All };
        Ok(())
    }

    /// Whether the user may see the table's columns, which takes `SELECT` on at least one.
    pub async fn may_describe(&self, table: &Table) -> Result<bool> {
        self.may_select(table, Columns::These([].into())).await
    }

    /// For a file or directory that is named outside a statement. Gives its path.
    pub async fn require_place(&self, operation: &str, written: &str) -> Result<PathBuf> {
        check(self, operation, &[Need::Place(written.into(), PlaceUse::Files)], &CatalogSnapshot::default()).await?;
        skep_warehouse::location::to_path(&self.settings().qualify_path(written)?)
    }

    /// For a table that is created or altered without a statement, and may point to a store.
    pub fn require_store(&self, old: Option<&Table>, new: &Table) -> Result<()> {
        if self.settings().is_remote() { stores::check_listed(old, new, self.settings()) } else { Ok(()) }
    }

    /// For whatever is done without a statement. `operation` is Hive's name for it.
    pub async fn require(&self, operation: &str, needs: &[Need]) -> Result<()> {
        check(self, operation, needs, &CatalogSnapshot::default()).await
    }

    /// As [`require`](Self::require), with the table as the caller has read it.
    pub async fn require_on(&self, table: &Table, operation: &str, needs: &[Need]) -> Result<()> {
        check(self, operation, needs, &holding(table)).await
    }

    /// For rows that arrive without a statement.
    pub async fn require_insert(&self, table: &Table) -> Result<()> {
        check(self, "INSERT", &[Need::privilege(Privilege::Insert, &table.name)], &holding(table)).await
    }

    /// Whether the user could `SET ROLE admin`.
    pub async fn may_administer(&self) -> Result<bool> {
        let rights = rights::Rights::of(self, &mut self.warehouse().metastore().read().await?).await?;
        Ok(rights.belongs_to(skep_metastore::ADMIN_ROLE))
    }

    /// Whether the user has `SELECT` on these columns.
    pub async fn may_select(&self, table: &Table, columns: Columns) -> Result<bool> {
        let need =
            Need::Privilege { table: table.name.clone(), privilege: Privilege::Select, columns, grantable: false };
        match check(self, "DESCTABLE", &[need], &holding(table)).await {
            Err(refusal) if refusal.kind() == Kind::Denied => Ok(false),
            other => other.map(|()| true),
        }
    }
}

fn holding(table: &Table) -> CatalogSnapshot {
    let mut catalog = CatalogSnapshot::default();
    catalog.tables.insert(table.name.clone(), Arc::new(table.clone()));
    catalog
}

/// Starts the line that a client's statement has in the audit log.
pub(crate) fn audit_start(session: &Session, statement: &str) -> Option<Entry> {
    let (client, audit) = session.access().remote.clone()?;
    Some(Entry::new(audit, client, session.database(), redact(statement, session.settings())))
}

pub(crate) fn audit_end(entry: Option<Entry>, session: &Session, statement: &str, outcome: &Result<Output>) {
    if let Some(entry) = entry {
        let substituted = Some(session.last_statement()).filter(|text| *text != statement);
        entry.finish(substituted.map(|text| redact(text, session.settings())), outcome.as_ref().err());
    }
}

/// Analyzes a statement that the user may run.
pub(crate) async fn analyze(statement: &Statement, context: &Context<'_>, session: &Session) -> Result<Analyzed> {
    if !session.settings().is_remote() {
        return skep_analyzer::analyze(statement, context);
    }
    let needs = skep_analyzer::needs(statement, session.database());
    check(session, needs.operation, &needs.list, context.catalog).await?;
    let analyzed = skep_analyzer::analyze(statement, context);
    // A refusal comes before any other error, which might list the columns of the table.
    check(session, needs.operation, &context.catalog.usage.needs(&needs), context.catalog).await?;
    analyzed.and_then(|analyzed| stores::check_statement(&analyzed, session.settings()).map(|()| analyzed))
}

/// For a file that is opened before the statement is analyzed.
pub(crate) async fn check_file(session: &Session, path: &str) -> Result<()> {
    check(session, "CREATETABLE", &[Need::Place(path.into(), PlaceUse::Files)], &CatalogSnapshot::default()).await
}

/// What `IMPORT` needs that only the export can tell. `table` has the name that it will be imported under.
pub(crate) async fn check_import(
    session: &Session,
    table: &Table,
    partitions: &[Partition],
    existing: Option<&Table>,
    has_location: bool,
) -> Result<()> {
    let name = &table.name;
    let mut needs = match existing {
        // As for ADD PARTITION with a location.
        Some(existing) if has_location => {
            vec![if existing.temporary { Need::Admin } else { Need::TableOwner(name.clone()) }]
        }
        Some(_) => [Privilege::Insert, Privilege::Delete].map(|privilege| Need::privilege(privilege, name)).into(),
        None => vec![Need::DatabaseOwner(name.database.clone()), Need::NewTable(name.clone())],
    };
    let own =
        partitions.iter().flat_map(|partition| partition.parameters.iter().chain(&partition.storage.serde.parameters));
    let properties = table.parameters.iter().chain(&table.storage.serde.parameters).chain(own);
    needs.extend(properties.filter_map(|(key, value)| Need::of_property(key, value)));
    check(session, "IMPORT", &needs, &existing.map(holding).unwrap_or_default()).await
}
