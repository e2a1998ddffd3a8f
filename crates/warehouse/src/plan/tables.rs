//! Creating databases and tables, and altering and renaming tables.

use std::path::Path;

use skep_error::{Error, Result};
use skep_metastore::parameter::{EXTERNAL, LAST_DDL_TIME, TRANSLATED_TO_EXTERNAL};
use skep_metastore::{Change, Database, Table, TableKind};

use super::Planner;
use crate::archive::is_archived;
use crate::location::{self, parent};
use crate::statistics::{self, Totals};
use crate::step::Step;

impl Planner<'_> {
    pub(super) async fn create_database(&mut self, mut database: Database) -> Result<()> {
        database.location = match database.location.as_str() {
            "" => self.warehouse.default_database_location(&database.name),
            given => location::normalize(given)?,
        };
        database.create_time = self.now;
        self.change(vec![Change::CreateDatabase(database.clone())]).await?;
        let mut locations = database.managed_location.iter().chain([&database.location]);
        locations.try_for_each(|location| self.create_directory(&self.path(location)?))
    }

    pub(super) async fn create_table(&mut self, mut table: Table) -> Result<()> {
        table.create_time = self.now;
        table.parameters.entry(LAST_DDL_TIME.into()).or_insert_with(|| self.now.to_string());
        if table.kind == TableKind::External {
            table.parameters.entry(EXTERNAL.into()).or_insert_with(|| "TRUE".into());
        }
        if let Some(remote) = self.warehouse.metastore.remote() {
            remote.translate(&mut table).await?;
        }
        if !table.is_view() {
            let location = match &table.storage.location {
                Some(given) => location::normalize(given)?,
                None => self.default_location(&table).await?,
            };
            let path = self.path(&location)?;
            table.storage.location = Some(location);
            self.create_directory(&path)?;
            if !table.is_partitioned() && table.storage_handler().is_none() {
                match self.measure(&path) {
                    Some(Totals { files: 0, .. }) if table.owns_data() => {
                        statistics::record_empty(&mut table.parameters, &table.storage.columns);
                    }
                    Some(Totals { files: 0, .. }) => {}
                    found => statistics::record_found(&mut table.parameters, found),
                }
            }
        }
        self.checked.insert(table.name.clone());
        self.created.insert(table.name.clone());
        self.change(vec![Change::CreateTable(table)]).await
    }

    pub(super) async fn alter_table(&mut self, old: &Table, mut new: Table) -> Result<()> {
        let current = self.current(old).await?;
        new.id = current.id;
        new.parameters = self.merge_parameters(&old.parameters, &new.parameters, current.parameters.clone());
        statistics::record_new_columns(&mut new.parameters, &old.storage.columns, &new.storage.columns);
        self.checked.insert(new.name.clone());
        if new.storage.location != current.storage.location {
            new.storage.location = new.storage.location.as_deref().map(location::normalize).transpose()?;
            if let Some(location) = new.storage.location.as_deref().filter(|_| !new.is_partitioned()) {
                statistics::record_found(&mut new.parameters, self.measure(&self.path(location)?));
            }
        } else if new.name != current.name && self.moves_with_its_name(&current).await? {
            return self.rename_with_directory(current, new).await;
        }
        self.change(vec![Change::AlterTable { name: current.name, table: new }]).await
    }

    async fn default_location(&mut self, table: &Table) -> Result<String> {
        let database = self.catalog.existing_database(&table.name.database).await?;
        location::normalize(&self.warehouse.default_table_location(&database, table))
    }

    async fn moves_with_its_name(&mut self, table: &Table) -> Result<bool> {
        Ok((!table.is_external() || table.flag(TRANSLATED_TO_EXTERNAL))
            && table.storage.location == Some(self.default_location(table).await?))
    }

    async fn rename_with_directory(&mut self, old: Table, mut new: Table) -> Result<()> {
        let (from, to) = (location::of_table(&old)?, self.default_location(&new).await?);
        // The catalog goes first, since a name that is taken explains a directory that is.
        self.change(vec![Change::AlterTable { name: old.name.clone(), table: new.clone() }]).await?;
        if !self.move_directory(from, &to)? {
            return Ok(());
        }
        let (name, from) = (new.name.clone(), location::to_path(from)?);
        let to_path = location::to_path(&to)?;
        new.storage.location = Some(to);
        let mut changes = vec![Change::AlterTable { name: name.clone(), table: new }];
        for mut partition in self.catalog.partitions(&old).await? {
            if is_archived(&partition) {
                let error = Error::execution(format!("{} cannot be moved, since it has archived partitions", old.name));
                return Err(error.with_hint("use ALTER TABLE ... UNARCHIVE first"));
            }
            let path = partition.storage.location.as_deref().and_then(|location| location::to_path(location).ok());
            if let Some(moved) = path.and_then(|path| location::rebase(&path, &from, &to_path)) {
                partition.storage.location = Some(location::from_path(&moved));
                changes.push(Change::AlterPartition {
                    table: name.clone(),
                    values: partition.values.clone(),
                    partition,
                });
            }
        }
        self.change(changes).await
    }

    /// Moves the directory of something that is renamed. Returns false if it must stay, since the new place is on
    /// another file system or inside the old.
    pub(super) fn move_directory(&mut self, from: &str, to: &str) -> Result<bool> {
        let storage = self.storage;
        let from = storage.resolve_entry(&location::to_path(from)?)?;
        let to = storage.resolve_entry(&location::to_path(to)?)?;
        if to.starts_with(&from) || self.protected_within(&from)?.is_some() || !self.on_one_mount(&from, &to)? {
            return Ok(false);
        }
        if storage.exists(&to)? {
            return Err(Error::execution(format!("New location {} already exists", location::from_path(&to))));
        }
        if !storage.exists(&from)? {
            return self.create_directory(&to).map(|()| true);
        }
        self.check_not_reserved(&to)?;
        storage.check_removable(&from)?;
        storage.check_writable(&to)?;
        self.create_directory(parent(&to))?;
        self.record.steps.push(Step::Move { from, to, inode: None });
        Ok(true)
    }

    pub(super) fn on_one_mount(&self, a: &Path, b: &Path) -> Result<bool> {
        Ok(self.storage.mount(a)? == self.storage.mount(b)?)
    }
}
