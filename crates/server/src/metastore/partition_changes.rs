//! Adding, altering, exchanging and dropping partitions.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::Need;
use skep_error::Error;
use skep_metastore::{
    Change, FieldSchema, Parameters, Partition, Privilege, StorageDescriptor, Table, partition_values, wire,
};
use skep_thrift::Message;
use skep_thrift::metastore::{
    self as thrift, AddPartitionsRequest, DropPartitionsRequest, EnvironmentContext, Fault, PartitionSpec, Wrapped,
};
use skep_warehouse::location;

use super::names::{Named, name_of, named, values_in};
use super::partitions::{Choice, no_partition};
use super::table_changes::{PURGE, check_kind, files_named, is_set, relocation, stamp};
use super::{Failure, Handler, Result, Routed, now_in_seconds};

/// A partition as a call names it.
enum Which {
    Values(Vec<String>),
    Name(String),
}

impl Which {
    fn either(values: Option<Vec<String>>, name: Option<String>) -> Self {
        name.map_or_else(|| Self::Values(values.unwrap_or_default()), Self::Name)
    }

    fn values(self, table: &Table) -> Result<Vec<String>> {
        match self {
            Self::Values(values) => Ok(values),
            Self::Name(name) => values_in(table, &name),
        }
    }
}

impl Handler {
    pub(super) async fn partition_changes(&self, call: &Message<'_>) -> Routed {
        use Which::{Name, Values};
        routes! { call;
            AddPartition(new) => self.add(vec![new]).await?.pop().unwrap_or_default(),
            AddPartitionWithContext(new, _) => self.add(vec![new]).await?.pop().unwrap_or_default(),
            AddPartitions(new) => self.add(new).await?.len() as i32,
            AddPartitionsPspec(specs) => self.add(specs.into_iter().flat_map(partitions_in).collect()).await?.len() as i32,
            AddPartitionsReq(request) => {
                let is_wanted = request.need_result != Some(false);
                Wrapped(Some(self.add_to(request).await?).filter(|_| is_wanted).unwrap_or_default())
            },
            AppendPartition(database, table, values) => self.append((None, &database, &table), Values(values)).await?,
            AppendPartitionWithContext(database, table, values, _) => self.append((None, &database, &table), Values(values)).await?,
            AppendPartitionByName(database, table, name) => self.append((None, &database, &table), Name(name)).await?,
            AppendPartitionByNameWithContext(database, table, name, _) => self.append((None, &database, &table), Name(name)).await?,
            AppendPartitionReq(request) => self.append(named!(request), Which::either(request.values, request.name)).await?,

            AlterPartition(database, table, new) => self.alter((None, &database, &table), vec![new]).await?,
            AlterPartitionWithContext(database, table, new, _) => self.alter((None, &database, &table), vec![new]).await?,
            AlterPartitions(database, table, new) => self.alter((None, &database, &table), new).await?,
            AlterPartitionsWithContext(database, table, new, _) => self.alter((None, &database, &table), new).await?,
            AlterPartitionsReq(request) => {
                Wrapped(self.alter(named!(request), with_columns(request.partitions, request.columns)).await?)
            },
            RenamePartition(database, table, values, new) => self.rename((None, &database, &table), values, new).await?,
            RenamePartitionReq(request) => Wrapped(self.rename(named!(request), request.values, request.new).await?),
            ExchangePartition(spec, database, table, target_database, target) => {
                self.exchange(spec, (None, &database, &table), (None, &target_database, &target)).await?.pop().unwrap_or_default()
            },
            ExchangePartitions(spec, database, table, target_database, target) => {
                self.exchange(spec, (None, &database, &table), (None, &target_database, &target)).await?
            },

            DropPartition(database, table, values, deletes) => {
                self.drop_one((None, &database, &table), Values(values), deletes, None).await?
            },
            DropPartitionWithContext(database, table, values, deletes, context) => {
                self.drop_one((None, &database, &table), Values(values), deletes, context).await?
            },
            DropPartitionByName(database, table, name, deletes) => {
                self.drop_one((None, &database, &table), Name(name), deletes, None).await?
            },
            DropPartitionByNameWithContext(database, table, name, deletes, context) => {
                self.drop_one((None, &database, &table), Name(name), deletes, context).await?
            },
            DropPartitionReq(request) => {
                let which = Which::either(request.values, request.name);
                self.drop_one(named!(request), which, request.delete_data, request.context).await?
            },
            DropPartitionsReq(request) => Wrapped(self.drop_many(request).await?),
        }
    }

    async fn add(&self, partitions: Vec<thrift::Partition>) -> Result<Vec<thrift::Partition>> {
        let Some(first) = partitions.first() else { return Ok(Vec::new()) };
        let (catalog, database, table) = (first.catalog.clone(), first.database.clone(), first.table.clone());
        self.add_to(AddPartitionsRequest { catalog, database, table, partitions, ..Default::default() }).await
    }

    /// Gives those that were added.
    async fn add_to(&self, request: AddPartitionsRequest) -> Result<Vec<thrift::Partition>> {
        let table = self.changeable(named!(request), "ALTERTABLE_ADDPARTS", Privilege::Insert).await?;
        let mut partitions = self.read_partitions(&table, with_columns(request.partitions, request.columns))?;
        if request.if_not_exists {
            let taken = self.stored(&table, &partitions).await?;
            partitions.retain(|partition| !taken.contains_key(&partition.values));
        }
        let (inherited, mut needs) = (self.warehouse().partition_rules().inherited_from(&table), Vec::new());
        let usual =
            Partition { storage: table.storage.clone(), parameters: table.parameters.clone(), ..Partition::default() };
        for partition in &mut partitions {
            let default = default_location(&table, &partition.values);
            partition.storage.location = partition.storage.location.take().or(default.clone());
            partition.parameters.extend(inherited.clone());
            partition.create_time = now_in_seconds();
            needs.extend(needs_of(&table, partition, &usual, default.as_ref()));
        }
        self.require_of_owner(&table, needs).await?;
        let added = partitions.iter().map(|partition| wire::write_partition(&table.name, partition)).collect();
        let outcome = self.commit(|transaction| {
            transaction.expect(Table::clone(&table));
            transaction.create_directories(partitions.iter().filter_map(|new| new.storage.location.clone()).collect());
            for partition in partitions {
                transaction.change(Change::AddPartition { table: table.name.clone(), partition });
            }
        });
        match outcome.await {
            // Another client has added one since they were looked for.
            Err(Failure::Thrown(Fault::AlreadyExists, error)) if request.if_not_exists => {
                Err(Error::conflict(error.message()).into())
            }
            outcome => outcome.map(|()| added),
        }
    }

    async fn append(&self, named: Named<'_>, which: Which) -> Result<thrift::Partition> {
        let table = self.table(named).await?;
        let storage = StorageDescriptor { location: None, ..table.storage.clone() };
        let partition = Partition { values: which.values(&table)?, storage, ..Partition::default() };
        Ok(self.add(vec![wire::write_partition(&table.name, &partition)]).await?.pop().unwrap_or_default())
    }

    /// An insert alters the partition that it writes to, so that privilege is enough to change parameters.
    async fn alter(&self, named: Named<'_>, given: Vec<thrift::Partition>) -> Result<()> {
        let table = self.changeable(named, "ALTERPARTITION", Privilege::Insert).await?;
        let mut partitions = self.read_partitions(&table, given)?;
        let (stored, mut needs) = (self.stored(&table, &partitions).await?, Vec::new());
        for new in &mut partitions {
            let old = stored.get(&new.values).ok_or_else(|| no_partition(&new.values))?;
            new.storage.location = new.storage.location.take().or(old.storage.location.clone());
            new.create_time = old.create_time;
            needs.extend(needs_of(&table, new, old, old.storage.location.as_ref()));
        }
        self.require_of_owner(&table, needs).await?;
        self.commit(|transaction| {
            transaction.expect(Table::clone(&table));
            for partition in partitions {
                transaction.change(Change::AlterPartition {
                    table: table.name.clone(),
                    values: partition.values.clone(),
                    partition,
                });
            }
        })
        .await
    }

    /// As in Hive, the location in the new partition is ignored: the directory follows the name, or stays.
    async fn rename(&self, named: Named<'_>, values: Vec<String>, given: thrift::Partition) -> Result<()> {
        let table = self.owned(named, "ALTERTABLE_RENAMEPART").await?;
        check_kind(&table)?;
        let (old, new) = (self.partition(&table, &values).await?, self.read_partition(&table, given)?);
        let storage = StorageDescriptor { location: old.storage.location.clone(), ..new.storage };
        let new = Partition { storage, create_time: old.create_time, ..new };
        self.require_of_owner(&table, needs_of(&table, &new, &old, old.storage.location.as_ref())).await?;
        self.commit(|transaction| transaction.alter_partitions(Table::clone(&table), vec![(old, new)])).await
    }

    async fn exchange(&self, spec: Parameters, source: Named<'_>, target: Named<'_>) -> Result<Vec<thrift::Partition>> {
        let operation = "ALTERTABLE_EXCHANGEPARTITION";
        let source = self.table_with(source, operation, &[Privilege::Select, Privilege::Delete]).await?;
        let target = self.changeable(target, operation, Privilege::Insert).await?;
        check_kind(&source)?;
        if !source
            .all_columns()
            .map(|column| column.to_column())
            .eq(target.all_columns().map(|column| column.to_column()))
            || source.partition_keys.len() != target.partition_keys.len()
        {
            return Err(Failure::new(
                Fault::Meta,
                "The tables have different schemas. Their partitions cannot be exchanged.",
            ));
        } else if source.is_transactional() || target.is_transactional() {
            return Err(Failure::new(Fault::Meta, "Exchange partition is not allowed with transactional tables."));
        }
        let values: Vec<_> =
            source.partition_keys.iter().map(|key| spec.get(&key.name).cloned().unwrap_or_default()).collect();
        let is_valid = !spec.is_empty() && values.iter().filter(|value| !value.is_empty()).count() == spec.len();
        let moved = if is_valid { self.chosen_values(&source, Choice::Partial(&values)).await? } else { Vec::new() };
        if moved.is_empty() {
            return Err(Failure::new(
                Fault::Meta,
                format!("No partition is found with the values {spec:?} for the table {}", source.name),
            ));
        }
        self.commit(|transaction| {
            transaction.exchange_partitions(Table::clone(&source), Table::clone(&target), moved.clone())
        })
        .await?;
        let arrived = self.catalog().partitions_by_values(&target, &moved).await?;
        Ok(arrived.iter().map(|partition| wire::write_partition(&target.name, partition)).collect())
    }

    async fn drop_one(
        &self,
        named: Named<'_>,
        which: Which,
        deletes: bool,
        context: Option<EnvironmentContext>,
    ) -> Result<bool> {
        let table = self.changeable(named, "ALTERTABLE_DROPPARTS", Privilege::Delete).await?;
        let values = self.partition(&table, &which.values(&table)?).await?.values;
        self.drop_values(&table, vec![values], deletes, &context).await.map(|()| true)
    }

    async fn drop_many(&self, request: DropPartitionsRequest) -> Result<Vec<thrift::Partition>> {
        let table = self.changeable(named!(request), "ALTERTABLE_DROPPARTS", Privilege::Delete).await?;
        let names = request.partitions.names.unwrap_or_default();
        let mut wanted = names.iter().map(|name| values_in(&table, name)).collect::<Result<BTreeSet<_>>>()?;
        let mut is_short = false;
        for Wrapped(bytes) in request.partitions.expressions.unwrap_or_default() {
            let chosen = match self.chosen_values(&table, Choice::Expression(&bytes)).await {
                Err(Failure::UnknownMethod) => Err(Error::unsupported("Dropping partitions by this expression"))?,
                chosen => chosen?,
            };
            is_short |= chosen.is_empty();
            wanted.extend(chosen);
        }
        let found = self.catalog().partitions_by_values(&table, &Vec::from_iter(wanted.iter().cloned())).await?;
        if (is_short || found.len() < wanted.len()) && request.if_exists == Some(false) {
            return Err(Failure::new(Fault::NoSuchObject, "Some partitions to drop are missing"));
        }
        let values = found.iter().map(|partition| partition.values.clone()).collect();
        self.drop_values(&table, values, request.delete_data, &request.context).await?;
        let told = found.iter().filter(|_| request.need_result != Some(false));
        Ok(told.map(|partition| wire::write_partition(&table.name, partition)).collect())
    }

    async fn drop_values(
        &self,
        table: &Table,
        partitions: Vec<Vec<String>>,
        deletes: bool,
        context: &Option<EnvironmentContext>,
    ) -> Result<()> {
        self.commit(|transaction| {
            // A view's partitions have no directories.
            if deletes && !table.is_view() {
                return transaction.drop_partitions(table.clone(), partitions, is_set(context, PURGE));
            }
            transaction.expect(table.clone());
            for values in partitions {
                transaction.change(Change::DropPartition { table: table.name.clone(), values });
            }
        })
        .await
    }

    async fn changeable(&self, named: Named<'_>, operation: &str, privilege: Privilege) -> Result<Arc<Table>> {
        let table = self.table_with(named, operation, &[privilege]).await?;
        check_kind(&table).map(|()| table)
    }

    fn read_partitions(&self, table: &Table, given: Vec<thrift::Partition>) -> Result<Vec<Partition>> {
        let is_foreign = |new: &thrift::Partition| {
            !new.table.is_empty() && skep_metastore::TableName::new(&new.database, &new.table) != table.name
        };
        if given.iter().any(is_foreign) {
            return Err(Failure::new(Fault::Meta, format!("Partition does not belong to target table {}", table.name)));
        }
        let partitions =
            given.into_iter().map(|partition| self.read_partition(table, partition)).collect::<Result<Vec<_>>>()?;
        match partitions.iter().map(|partition| &partition.values).duplicates().next() {
            Some(values) => Err(Failure::new(Fault::Meta, format!("Duplicate partitions in the list: {values:?}"))),
            None => Ok(partitions),
        }
    }

    fn read_partition(&self, table: &Table, given: thrift::Partition) -> Result<Partition> {
        let has_storage = given.storage.is_some();
        let mut partition = wire::read_partition(given)?;
        // An empty value is stored as the default partition's.
        partition.values = partition_values(&name_of(table, &partition.values)?);
        if !has_storage {
            partition.storage = StorageDescriptor { location: None, ..table.storage.clone() };
        }
        if let Some(given) = &mut partition.storage.location {
            let is_relative = !given.starts_with('/') && !given.contains(":/");
            let root = location::of_table(table)?;
            *given = if is_relative { location::resolve_against(root, given)? } else { self.stored_location(given)? };
        }
        stamp(&mut partition.parameters, table.is_transactional());
        Ok(partition)
    }

    async fn stored(&self, table: &Table, partitions: &[Partition]) -> Result<HashMap<Vec<String>, Partition>> {
        let values: Vec<_> = partitions.iter().map(|partition| partition.values.clone()).collect();
        let found = self.catalog().partitions_by_values(table, &values).await?;
        Ok(found.into_iter().map(|partition| (partition.values.clone(), partition)).collect())
    }

    /// Others' rows will be written where a partition points, so that is the owner's to choose.
    async fn require_of_owner(&self, table: &Table, mut needs: Vec<Need>) -> Result<()> {
        needs.extend((!needs.is_empty()).then(|| Need::TableOwner(table.name.clone())));
        self.require("ALTERPARTITION_LOCATION", &needs).await
    }
}

/// For the places that `new` names, other than `allowed` and those that `model` does, and for a format of its own.
fn needs_of(table: &Table, new: &Partition, model: &Partition, allowed: Option<&String>) -> Vec<Need> {
    let named = |partition: &Partition| files_named(&table.name, &partition.parameters, &partition.storage);
    let mut needs = named(new);
    needs.retain(|need| !named(model).contains(need));
    needs.extend(
        new.storage
            .location
            .as_ref()
            .filter(|place| Some(*place) != allowed)
            .map(|place| relocation(&table.name, place)),
    );
    // Other delimiters or columns would show one column's values under another's name, and so get round its privileges.
    if ![&model.storage, &table.storage].iter().any(|known| is_read_alike(known, &new.storage)) {
        needs.push(Need::TableOwner(table.name.clone()));
    }
    needs
}

fn is_read_alike(a: &StorageDescriptor, b: &StorageDescriptor) -> bool {
    (&a.input_format, &a.serde.library, &a.serde.parameters) == (&b.input_format, &b.serde.library, &b.serde.parameters)
        && a.columns.iter().map(FieldSchema::to_column).eq(b.columns.iter().map(FieldSchema::to_column))
}

fn default_location(table: &Table, values: &[String]) -> Option<String> {
    let root = table.storage.location.as_deref().filter(|_| !table.is_view())?;
    Some(location::of_partition(root, &table.partition_keys, values))
}

fn with_columns(
    mut partitions: Vec<thrift::Partition>,
    columns: Option<Vec<thrift::FieldSchema>>,
) -> Vec<thrift::Partition> {
    let bare = partitions
        .iter_mut()
        .filter_map(|partition| partition.storage.as_mut())
        .filter(|storage| storage.columns.is_empty());
    bare.for_each(|storage| storage.columns = columns.clone().unwrap_or_default());
    partitions
}

fn partitions_in(
    PartitionSpec { database, table, shared, list, catalog, .. }: PartitionSpec,
) -> Vec<thrift::Partition> {
    let thrift::PartitionsWithSharedStorage { partitions, storage } = shared.unwrap_or_default();
    let whole = |own: thrift::PartitionWithoutStorage| {
        let location = storage.location.as_ref().zip(own.relative_path).map(|(root, rest)| format!("{root}{rest}"));
        thrift::Partition {
            values: own.values,
            database: database.clone(),
            table: table.clone(),
            last_access_time: own.last_access_time,
            storage: Some(thrift::StorageDescriptor { location, ..storage.clone() }),
            parameters: own.parameters,
            catalog: catalog.clone(),
            ..thrift::Partition::default()
        }
    };
    partitions.into_iter().map(whole).chain(list.unwrap_or_default().0).collect()
}
