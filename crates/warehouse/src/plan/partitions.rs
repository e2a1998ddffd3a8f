//! Adding, altering and renaming partitions.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use skep_error::{Code, Error, Result};
use skep_metastore::{Change, DEFAULT_PARTITION, FieldSchema, Partition, StorageDescriptor, Table, partition_name};
use skep_types::HiveType;

use super::Planner;
use crate::step::Step;
use crate::{NewPartition, location, statistics};

impl Planner<'_> {
    pub(super) async fn add_partitions(
        &mut self,
        table: &Table,
        mut partitions: Vec<NewPartition>,
        if_not_exists: bool,
    ) -> Result<()> {
        let table = self.current(table).await?;
        partitions.iter_mut().for_each(|partition| name_empty_values(&mut partition.values));
        if if_not_exists {
            let values: Vec<_> = partitions.iter().map(|partition| partition.values.clone()).collect();
            let mut taken: HashSet<_> = self.stored_partitions(&table, &values).await?.into_keys().collect();
            partitions.retain(|partition| taken.insert(partition.values.clone()));
        }
        self.preload(partitions.iter().filter_map(|partition| partition.location.as_ref()))?;
        let unplaced = partitions.iter().filter(|partition| partition.location.is_none());
        self.preload(default_remote_locations(&table, unplaced.map(|partition| &partition.values)))?;
        let mut changes = Vec::with_capacity(partitions.len());
        for NewPartition { values, location: given } in partitions {
            let mut partition = self.new_partition(&table, values);
            if let Some(given) = given {
                partition.storage.location = Some(location::resolve_against(location::of_table(&table)?, &given)?);
            }
            if let Some(location) = &partition.storage.location {
                let path = self.path(location)?;
                self.create_directory(&path)?;
                statistics::record_found(&mut partition.parameters, self.measure(&path));
            }
            changes.push(Change::AddPartition { table: table.name.clone(), partition });
        }
        self.change(changes).await
    }

    pub(super) async fn alter_partitions(&mut self, table: &Table, pairs: Vec<(Partition, Partition)>) -> Result<()> {
        let table = self.current(table).await?;
        let values: Vec<_> = pairs.iter().map(|(old, _)| old.values.clone()).collect();
        let mut stored = self.stored_partitions(&table, &values).await?;
        let (mut changes, mut renamed) = (Vec::new(), Vec::new());
        for (old, mut new) in pairs {
            let current = stored.remove(&old.values).ok_or_else(|| partition_not_found(&table, &old.values))?;
            if current.storage != old.storage {
                let name = partition_name(&table.partition_keys, &old.values);
                return Err(Error::conflict(format!("Partition {name} was changed while the statement ran")));
            }
            name_empty_values(&mut new.values);
            new.parameters = self.merge_parameters(&old.parameters, &new.parameters, current.parameters);
            statistics::record_new_columns(&mut new.parameters, &old.storage.columns, &new.storage.columns);
            if new.storage.location != old.storage.location {
                new.storage.location = new.storage.location.as_deref().map(location::normalize).transpose()?;
                if let Some(location) = &new.storage.location {
                    statistics::record_found(&mut new.parameters, self.measure(&self.path(location)?));
                }
            } else if new.values != old.values && !table.is_declared_external() {
                renamed.push(new.clone());
            }
            changes.push(Change::AlterPartition { table: table.name.clone(), values: old.values, partition: new });
        }
        self.change(changes).await?;
        for partition in renamed {
            self.move_to_default_location(&table, partition).await?;
        }
        Ok(())
    }

    async fn move_to_default_location(&mut self, table: &Table, mut partition: Partition) -> Result<()> {
        let (Some(from), Some(root)) = (&partition.storage.location, &table.storage.location) else { return Ok(()) };
        let to = location::of_partition(root, &table.partition_keys, &partition.values);
        // Whatever else is kept in the directory would be taken along.
        let shared = self.claims(&location::to_path(from)?).await?.len() > 1;
        if shared || !self.move_directory(from, &to)? {
            return Ok(());
        }
        self.prune_above(&self.path(from)?, &self.path(root)?);
        partition.storage.location = Some(to);
        let values = partition.values.clone();
        self.change(vec![Change::AlterPartition { table: table.name.clone(), values, partition }]).await
    }

    /// Removes the directories of higher partition keys that the loss of `path` leaves empty, as Hive does.
    pub(super) fn prune_above(&mut self, path: &Path, root: &Path) {
        let above = location::parent(path);
        if above != root && above.starts_with(root) {
            self.record.steps.push(Step::Prune { path: above.into(), within: root.into() });
        }
    }

    /// A partition in the default place, laid out as its table is.
    pub(super) fn new_partition(&self, table: &Table, values: Vec<String>) -> Partition {
        let root = table.storage.location.as_deref();
        let location = root.map(|root| location::of_partition(root, &table.partition_keys, &values));
        let storage = StorageDescriptor { location, ..table.storage.clone() };
        let parameters = self.warehouse.partition_rules.inherited_from(table);
        let mut partition = Partition { values, storage, parameters, create_time: self.now, ..Partition::default() };
        self.touch(&mut partition.parameters);
        partition
    }

    pub(super) async fn stored_partitions(
        &mut self,
        table: &Table,
        values: &[Vec<String>],
    ) -> Result<HashMap<Vec<String>, Partition>> {
        let partitions = self.catalog.partitions_by_values(table, values).await?;
        Ok(partitions.into_iter().map(|partition| (partition.values.clone(), partition)).collect())
    }

    /// A write to `m=1.5` goes to `m=1.50` if the table has only that, or an overwrite would leave the old rows.
    pub(super) async fn as_stored(&mut self, table: &Table, values: Vec<String>) -> Result<Vec<String>> {
        let pad = |(value, key): (&String, &FieldSchema)| match (&key.ty, value.split_once('.').unwrap_or((value, "")))
        {
            (HiveType::Decimal { scale: scale @ 1.., .. }, (whole, places)) if value != DEFAULT_PARTITION => {
                format!("{whole}.{places:0<0$}", usize::from(*scale))
            }
            _ => value.clone(),
        };
        let padded = Vec::from_iter(values.iter().zip(&table.partition_keys).map(pad));
        if padded == values {
            return Ok(values);
        }
        let stored = self.stored_partitions(table, &[values.clone(), padded.clone()]).await?;
        Ok(if stored.contains_key(&padded) && !stored.contains_key(&values) { padded } else { values })
    }
}

/// Where the partitions with these values go, if the table is remote. No values mean the table itself.
pub(super) fn default_remote_locations<'a>(
    table: &Table,
    values: impl Iterator<Item = &'a Vec<String>>,
) -> Vec<String> {
    let Some(root) = table.storage.location.as_deref().filter(|root| location::is_remote(Path::new(root))) else {
        return Vec::new();
    };
    values.map(|values| location::of_partition(root, &table.partition_keys, values)).collect()
}

pub(crate) fn name_empty_values(values: &mut [String]) {
    values.iter_mut().filter(|value| value.is_empty()).for_each(|value| *value = DEFAULT_PARTITION.into());
}

pub(super) fn partition_not_found(table: &Table, values: &[String]) -> Error {
    Error::coded(
        Code::PartitionNotFound,
        format!("{} of {}", partition_name(&table.partition_keys, values), table.name),
    )
}
