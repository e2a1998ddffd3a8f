//! Dropping databases, tables and partitions, and deciding which directories go with them.
//!
//! The catalog is changed first. Whatever still claims a directory after that is someone else, and then it stays.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use skep_error::Result;
use skep_metastore::parameter::{AUTO_PURGE, SKIP_TRASH};
use skep_metastore::{Change, Partition, Table};

use super::Planner;
use crate::archive::own_location;
use crate::location::{self, file_name, parent};
use crate::scratch::Scratch;
use crate::step::Step;
use crate::storage::Status;

/// The directories of what is dropped, as they are spelled, each with whether to bypass the trash.
#[derive(Default)]
struct Unwanted(BTreeMap<PathBuf, bool>);

impl Unwanted {
    fn add(&mut self, location: &str, purge: bool) -> Result<()> {
        self.0.insert(location::to_path(location)?, purge);
        Ok(())
    }

    fn add_partitions(&mut self, table: &Table, partitions: &[Partition], purge: bool) -> Result<()> {
        let mut locations = partitions.iter().filter_map(own_location);
        locations.try_for_each(|location| self.add(location, bypasses_trash(table, purge)))
    }
}

fn bypasses_trash(table: &Table, purge: bool) -> bool {
    purge || table.flag(AUTO_PURGE) || table.flag(SKIP_TRASH)
}

impl Planner<'_> {
    /// As in Hive, the database's directory goes whole, with any of its external tables that are inside.
    pub(super) async fn drop_database(&mut self, name: &str, cascade: bool) -> Result<()> {
        let database = self.catalog.existing_database(name).await?;
        let mut unwanted = Unwanted::default();
        if cascade {
            let tables = self.catalog.tables(name).await?;
            for table in self.with_indexes(tables).await? {
                self.forget_table(table, false, &mut unwanted).await?;
            }
            let functions =
                self.catalog.functions().await?.into_iter().filter(|function| function.database == database.name);
            self.change(functions.map(Change::DropFunction).collect()).await?;
        }
        self.change(vec![Change::DropDatabase(database.name)]).await?;
        database
            .managed_location
            .iter()
            .chain([&database.location])
            .try_for_each(|place| unwanted.add(place, false))?;
        self.discard_all(unwanted).await.map(drop)
    }

    pub(super) async fn drop_table(&mut self, table: &Table, purge: bool) -> Result<()> {
        let table = self.current(table).await?;
        let mut unwanted = Unwanted::default();
        for table in self.with_indexes(vec![table]).await? {
            self.forget_table(table, purge, &mut unwanted).await?;
        }
        self.discard_all(unwanted).await.map(drop)
    }

    pub(super) async fn drop_partitions(&mut self, table: &Table, values: Vec<Vec<String>>, purge: bool) -> Result<()> {
        let table = self.current(table).await?;
        let partitions = self.catalog.partitions_by_values(&table, &values).await?;
        let drop = |values| Change::DropPartition { table: table.name.clone(), values };
        self.change(values.into_iter().map(drop).collect()).await?;
        if self.warehouse.deletes_files_of(&table) {
            let mut unwanted = Unwanted::default();
            unwanted.add_partitions(&table, &partitions, purge)?;
            let root = self.path(location::of_table(&table)?)?;
            for path in self.discard_all(unwanted).await? {
                self.prune_above(&path, &root);
            }
        }
        Ok(())
    }

    async fn forget_table(&mut self, table: Table, purge: bool, unwanted: &mut Unwanted) -> Result<()> {
        if self.warehouse.deletes_files_of(&table) {
            unwanted.add(location::of_table(&table)?, bypasses_trash(&table, purge))?;
            unwanted.add_partitions(&table, &self.catalog.partitions(&table).await?, purge)?;
        }
        self.change(vec![Change::DropTable(table.name)]).await
    }

    /// Returns the real paths of the directories that go.
    async fn discard_all(&mut self, unwanted: Unwanted) -> Result<Vec<PathBuf>> {
        let mut discarded = Vec::new();
        self.storage.preload(unwanted.0.keys().map(|path| location::canonical(path)).collect())?;
        // Paths sort with each directory just before all that it holds.
        let mut last: Option<PathBuf> = None;
        for (spelled, purge) in unwanted.0 {
            if last.as_ref().is_some_and(|last| spelled.starts_with(last)) {
                continue;
            }
            // Like Hadoop, this takes a symbolic link away and leaves what it points to.
            let path = self.storage.resolve_entry(&spelled)?;
            let Some(entry) = self.storage.entry(&path)? else { continue };
            if self.protected_within(&path)?.is_none()
                && self.check_not_reserved(&path).is_ok()
                && self.claims(&spelled).await?.is_empty()
            {
                self.discard(&path, &entry, purge)?;
                discarded.push(path);
                last = Some(spelled);
            }
        }
        Ok(discarded)
    }

    fn discard(&mut self, path: &Path, entry: &Status, purge: bool) -> Result<()> {
        let is_flat = self.storage.is_flat(path)?;
        // A directory that cannot itself be taken out, such as a mount point, is emptied.
        if entry.is_directory && (purge || !is_flat) {
            self.storage.check_writable(path)?
        } else {
            self.storage.check_removable(path)?
        }
        if purge && is_flat {
            self.record.steps.push(Step::Purge { path: path.into() });
            return Ok(());
        }
        let near = if entry.is_link { parent(path) } else { path };
        // Staging is removed as soon as the commit is finished.
        let to = if purge { self.staging.new_path("purged", near)? } else { self.place_in_trash(path, near)? };
        self.record.steps.push(Step::Move { from: path.into(), to, inode: Some(entry.identity.inode) });
        Ok(())
    }

    fn place_in_trash(&mut self, path: &Path, near: &Path) -> Result<PathBuf> {
        if location::is_on_hdfs(path)
            && let Some(place) = self.storage.place_in_hadoops_trash(path, &self.staging.branch(near)?)?
        {
            return Ok(place);
        }
        let root = self.warehouse.journal.trash().join(self.commit()?.name());
        let trash = self.trash.get_or_insert_with(|| Scratch::new(self.storage.clone(), root));
        // The number keeps the names apart, and the name says what was dropped.
        let place = trash.near(near)?.join(self.record.steps.len().to_string()).join(file_name(path));
        self.unflushed.extend(trash.directories().map(PathBuf::from));
        Ok(place)
    }
}
