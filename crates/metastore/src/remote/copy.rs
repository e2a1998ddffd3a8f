//! Copies a remote catalog into skep's own. It only reads the remote one, and touches no file.
//!
//! Each table comes whole or not at all, and what is there already is recognised, so a copy can be run again.

use std::collections::{BTreeMap, BTreeSet};

use skep_error::{Code, Error, Result};

use super::Remote;
use crate::partition_name::partition_values;
use crate::{Change, CompactionState, Metastore, Table, TableEvent, TableKind, TableName, WriteIds};

pub struct CatalogCopy<'a> {
    pub source: &'a Metastore,
    pub target: &'a Metastore,
    /// Whether what the target has already is made like the source. Otherwise it is only added to.
    pub replaces: bool,
}

/// What became of a database, a table or a function.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Copied {
    Added,
    Updated,
    Unchanged,
    /// The target has another of its name.
    Kept,
}

impl CatalogCopy<'_> {
    /// Copies the databases named, or else all. It goes on past an object that cannot be copied.
    pub async fn run(&self, databases: &[String], mut report: impl FnMut(String, Result<Copied>)) -> Result<()> {
        let remote = self.source.remote().ok_or_else(|| Error::internal("a copy from no remote metastore"))?;
        self.target.check_writable()?;
        let mut databases: Vec<_> = databases.iter().map(|name| name.to_lowercase()).collect();
        if databases.is_empty() {
            databases = remote.database_names().await?;
        }
        let mut with_parents = Vec::new();
        for database in &databases {
            report(format!("database {database}"), Ok(self.copy_database(database).await?));
            for name in remote.table_names(database).await? {
                let name = TableName::new(database, name);
                match remote.table(&name).await {
                    // It has been dropped since, or is an index of Hive 2, which is in a format of its own.
                    Ok(None | Some(Table { kind: TableKind::Index, .. })) => {}
                    Ok(Some(table)) => {
                        let outcome = self.copy_table(remote, &table).await;
                        let has_parents = table.constraints.iter().any(|one| one.kind.parent().is_some());
                        with_parents
                            .extend((has_parents && !matches!(outcome, Ok(Copied::Kept) | Err(_))).then_some(table));
                        report(format!("table {name}"), outcome);
                    }
                    Err(error) => report(format!("table {name}"), Err(error)),
                }
            }
        }
        for table in with_parents {
            if let Err(error) = self.copy_foreign_keys(&table).await {
                report(format!("the foreign keys of {}", table.name), Err(error));
            }
        }
        let present = self.target.functions().await?;
        for function in remote.functions().await?.into_iter().filter(|one| databases.contains(&one.database)) {
            let own = present.iter().find(|own| (&own.database, &own.name) == (&function.database, &function.name));
            let label = format!("function {}.{}", function.database, function.name);
            let (outcome, create) = (self.outcome(own, &function), Change::CreateFunction(function.clone()));
            report(label, self.make(outcome, vec![create.clone()], vec![Change::DropFunction(function), create]).await);
        }
        Ok(())
    }

    fn outcome<T: PartialEq>(&self, own: Option<&T>, theirs: &T) -> Copied {
        match own {
            None => Copied::Added,
            Some(own) if own == theirs => Copied::Unchanged,
            Some(_) if self.replaces => Copied::Updated,
            Some(_) => Copied::Kept,
        }
    }

    async fn make(&self, outcome: Copied, addition: Vec<Change>, update: Vec<Change>) -> Result<Copied> {
        match outcome {
            Copied::Added => self.target.apply(&addition).await?,
            Copied::Updated => self.target.apply(&update).await?,
            Copied::Unchanged | Copied::Kept => {}
        }
        Ok(outcome)
    }

    async fn copy_database(&self, name: &str) -> Result<Copied> {
        let theirs = self.source.database(name).await?.ok_or_else(|| Error::coded(Code::DatabaseNotFound, name))?;
        let outcome = self.outcome(self.target.database(name).await?.as_ref(), &theirs);
        self.make(outcome, vec![Change::CreateDatabase(theirs.clone())], vec![Change::AlterDatabase(theirs)]).await
    }

    /// Without its foreign keys, whose parents may be yet to come.
    async fn copy_table(&self, remote: &Remote, theirs: &Table) -> Result<Copied> {
        let name = &theirs.name;
        let partitions = self.source.partitions(theirs).await?;
        let statistics = statistics(remote, theirs).await?;
        let write_ids = if theirs.is_transactional() { Some(settled_write_ids(remote, name).await?) } else { None };

        let mut catalog = self.target.begin().await?;
        let (own, mut table, mut changes) = (catalog.table(name).await?, theirs.clone(), Vec::new());
        let has = |key: &_| own.as_ref().is_some_and(|own| own.constraints.contains(key));
        table.constraints.retain(|one| one.kind.parent().is_none() || has(one));
        table.id = own.as_ref().map_or(0, |own| own.id);
        let (mut present, mut fresh) = (BTreeMap::new(), BTreeSet::new());
        match &own {
            None => changes.push(Change::CreateTable(table)),
            Some(own) if !self.replaces && !is_defined_alike(own, &table) => return Ok(Copied::Kept),
            Some(own) => {
                present.extend(catalog.partitions(own).await?.into_iter().map(|one| (one.values.clone(), one)));
                changes
                    .extend((self.replaces && *own != table).then(|| Change::AlterTable { name: name.clone(), table }));
            }
        }
        fresh.extend((!changes.is_empty()).then(Vec::new));
        for partition in partitions {
            let (table, values) = (name.clone(), partition.values.clone());
            match self.outcome(present.remove(&values).as_ref(), &partition) {
                Copied::Added => changes.push(Change::AddPartition { table, partition }),
                Copied::Updated => changes.push(Change::AlterPartition { table, values: values.clone(), partition }),
                Copied::Unchanged | Copied::Kept => continue,
            }
            fresh.insert(values);
        }
        let dropped = present.into_keys().filter(|_| self.replaces);
        changes.extend(dropped.map(|values| Change::DropPartition { table: name.clone(), values }));
        let measured = statistics.into_iter().filter(|(values, _)| fresh.contains(values));
        changes.extend(measured.map(|(values, statistics)| Change::SetColumnStatistics {
            table: name.clone(),
            values,
            statistics,
        }));
        catalog.apply(&changes).await?;

        let mut has_changed = !changes.is_empty();
        if let Some((ids, table)) = write_ids.zip(catalog.table(name).await?) {
            let known = catalog.write_ids(&table).await?.high_watermark;
            for write_id in ids.aborted.iter().filter(|id| **id > known) {
                catalog.add_aborted_write(&table, *write_id).await?;
            }
            let event = TableEvent::RaiseWatermark(ids.high_watermark);
            catalog.apply(&[Change::RecordEvent { table: table.name, event }]).await?;
            has_changed |= ids.high_watermark > known;
        }
        catalog.commit().await?;
        Ok(match own {
            None => Copied::Added,
            Some(_) if has_changed => Copied::Updated,
            Some(_) => Copied::Unchanged,
        })
    }

    async fn copy_foreign_keys(&self, theirs: &Table) -> Result<()> {
        let mut catalog = self.target.begin().await?;
        let Some(mut table) = catalog.table(&theirs.name).await? else { return Ok(()) };
        let is_missing = |name: &String| table.constraints.iter().all(|own| own.name != *name);
        let missing: Vec<_> = theirs.constraints.iter().filter(|one| is_missing(&one.name)).cloned().collect();
        if missing.is_empty() {
            return Ok(());
        }
        table.constraints.extend(missing);
        catalog.apply(&[Change::AlterTable { name: theirs.name.clone(), table }]).await?;
        catalog.commit().await
    }
}

/// Whether the two name the same files, and read them in the same way.
fn is_defined_alike(a: &Table, b: &Table) -> bool {
    (a.kind, &a.storage, &a.partition_keys, &a.view_expanded_text)
        == (b.kind, &b.storage, &b.partition_keys, &b.view_expanded_text)
        && (a.is_transactional(), a.is_full_acid()) == (b.is_transactional(), b.is_full_acid())
}

/// By the partition's values, which are none for the table itself.
async fn statistics(remote: &Remote, table: &Table) -> Result<Vec<(Vec<String>, Vec<crate::ColumnStatistics>)>> {
    let columns: Vec<_> = table.storage.columns.iter().map(|column| column.name.clone()).collect();
    if !table.is_partitioned() && !table.is_view() && !columns.is_empty() {
        return Ok(vec![(Vec::new(), remote.table_statistics(&table.name, columns).await?)]);
    }
    let found = remote.statistics_of_all(table).await?;
    Ok(found.into_iter().map(|(name, columns)| (partition_values(&name), columns)).collect())
}

/// skep's catalog can be told that a write was aborted, but not that one is open or that a compaction has failed.
async fn settled_write_ids(remote: &Remote, name: &TableName) -> Result<WriteIds> {
    let moment = remote.moment().await?;
    let is_unfinished = |compaction: &crate::Compaction| {
        compaction.request.part.table == *name
            && (compaction.state == CompactionState::Working
                || compaction.transaction.is_some_and(|own| !moment.has_committed(own)))
    };
    let has_unfinished_compaction = remote.compactions().await?.iter().any(is_unfinished);
    let ids = remote.write_ids(name, moment).await?;
    if has_unfinished_compaction || !ids.open.is_empty() {
        return Err(Error::conflict("It has an open transaction, or a compaction that has not committed")
            .with_hint("copy again once that has ended, and Hive's cleaner has run"));
    }
    Ok(ids)
}
