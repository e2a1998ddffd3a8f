//! Runs the commands that the analyzer made of DDL, `SHOW` and `DESCRIBE`.
//!
//! A command that changes anything declares it all on one warehouse transaction, and commits once.

mod archive;
mod constraint_text;
mod create_text;
mod derived;
mod describe;
mod explain;
mod export;
mod import;
mod json;
mod load;
mod page;
mod partitions;
mod registered;
mod repair;
mod show;
mod status;
mod temporary;
#[cfg(test)]
mod tests;
mod thrift_text;

use itertools::Itertools;
use skep_analyzer::{Command, PartitionFilter};
use skep_config::{Settings, keys};
use skep_error::{Code, Error, Result};
use skep_functions::CallContext;
use skep_metastore::{Change, Database, Parameters, Partition, Table};
use skep_warehouse::{NewPartition, PartitionRules, Transaction, Warehouse, location};

pub(crate) use explain::describe;
pub(crate) use partitions::named as named_partitions;
pub(crate) use temporary::place_temporary_table;

use crate::hcatalog::Ownership;
use crate::stores::StoreChanges;
use crate::{Output, Session, schema_file};

pub(crate) async fn run(command: &Command, mut transaction: Transaction, session: &mut Session) -> Result<Output> {
    if let Command::CreateFunction { function, .. } = command {
        crate::java::add_resources(function, session);
    }
    match command {
        Command::Nothing => {}
        Command::Use(database) => session.set_database(database.clone()),
        Command::CreateMacro { name, definition } => _ = session.macros_mut().insert(name.clone(), definition.clone()),
        Command::DropMacro(name) => _ = session.macros_mut().remove(name),
        Command::CreateFunction { function, temporary: true } => {
            session.temporary_functions_mut().insert(function.name.clone(), function.clone());
        }
        Command::DropFunction { function, temporary: true } => {
            _ = session.temporary_functions_mut().remove(&function.name)
        }
        Command::Access(command) => return crate::access::run(command, session).await,
        Command::Inspect(inspection) => return show::run(inspection, session).await,
        Command::Acid(command) => return crate::acid::run(command, session).await,
        Command::Concatenate { table, partition } if table.is_transactional() => {
            crate::acid::concatenate(table, partition, session).await?;
        }
        Command::Concatenate { table, partition } => crate::merge::concatenate(table, partition, session).await?,
        Command::Repair(repair) => {
            let report = repair::run(repair, session).await?;
            if repair.add && repair.table.is_transactional() {
                crate::acid::adopt_directories(&repair.table, session).await?;
            }
            return Ok(report);
        }
        change => {
            let ownership = Ownership::wanted(change, session).await?;
            declare(change, &mut transaction, session).await?;
            let stores = StoreChanges::prepare(change, session).await?;
            match transaction.commit().await {
                Ok(_) => stores.complete().await?,
                Err(error) => {
                    stores.undo(session).await;
                    if !was_created_meanwhile(change, session.warehouse()).await {
                        return Err(error);
                    }
                }
            }
            ownership.map(|ownership| ownership.apply(session.storage())).transpose()?;
        }
    }
    Ok(Output::none())
}

/// Settles where the table of `CREATE TABLE AS SELECT` goes, so that its files can be staged.
pub(crate) async fn locate(table: &mut Table, warehouse: &Warehouse) -> Result<()> {
    let place = match &table.storage.location {
        Some(written) => location::normalize(written)?,
        None => default_location(table, warehouse).await?,
    };
    if table.storage.location.is_some() && !warehouse.snapshot(&[]).await?.list(&place).await?.is_empty() {
        let message =
            format!("CREATE-TABLE-AS-SELECT cannot create table with location to a non-empty directory: {place}");
        return Err(Error::semantic(message));
    }
    table.storage.location = Some(place);
    Ok(())
}

pub(crate) async fn default_location(table: &Table, warehouse: &Warehouse) -> Result<String> {
    let database = warehouse.metastore().database(&table.name.database).await?;
    let database = database.ok_or_else(|| Error::coded(Code::DatabaseNotFound, &table.name.database))?;
    let mut table = table.clone();
    if let Some(remote) = warehouse.metastore().remote() {
        remote.translate(&mut table).await?;
    }
    Ok(warehouse.default_table_location(&database, &table))
}

pub(crate) fn partition_rules(settings: &Settings) -> Result<PartitionRules> {
    let inherited = settings.text(keys::METASTORE_PARTITION_INHERIT_PROPERTIES);
    PartitionRules::new(settings.text(keys::METASTORE_PARTITION_WHITELIST), inherited)
}

async fn declare(command: &Command, transaction: &mut Transaction, session: &Session) -> Result<()> {
    match command {
        Command::CreateDatabase { database, .. } => transaction.create_database(with_normal_locations(database)?),
        Command::AlterDatabase(database) => transaction.change(Change::AlterDatabase(with_normal_locations(database)?)),
        Command::DropDatabase { name, cascade } => transaction.drop_database(name, *cascade),
        Command::CreateTable { table, .. } => {
            transaction.create_table(schema_file::followed(table, session.storage())?)
        }
        Command::AlterTable { old, new, cascade } => {
            let mut new = schema_file::followed(new, session.storage())?;
            mark_modified(&mut new.parameters, session);
            session.check_alteration(old, &new).await?;
            if *cascade {
                let partitions = session.warehouse().metastore().partitions(old).await?;
                let edit = |partition: &mut Partition| {
                    partition.storage.columns.clone_from(&new.storage.columns);
                    Ok(())
                };
                transaction.alter_partitions(Table::clone(old), edited(partitions, edit, session)?);
            }
            transaction.alter_table(Table::clone(old), new);
        }
        Command::DropTable { table, purge } => transaction.drop_table(Table::clone(table), *purge),
        Command::Archive { table, partitions, packs } => {
            archive::declare(table, partitions, *packs, transaction, session).await?;
        }
        Command::Truncate { table, partitions: None } => transaction.truncate(Table::clone(table), None),
        Command::Truncate { table, partitions: Some(values) } => {
            transaction.truncate(Table::clone(table), Some(partitions::named(table, values, session).await?));
        }
        Command::AddPartitions { table, partitions, if_not_exists } => {
            let partitions = partitions.iter().cloned().map(|(values, location)| NewPartition { values, location });
            transaction.add_partitions(Table::clone(table), partitions.collect(), *if_not_exists);
        }
        Command::AlterPartitions { table, partitions, edit } => {
            let mut values = Vec::new();
            for spec in partitions {
                let named = partitions::named(table, spec, session).await?;
                if named.is_empty() {
                    let filter = PartitionFilter::matching(spec);
                    return Err(Error::coded(Code::PartitionNotFound, partitions::filter_text(table, &filter)));
                }
                values.extend(named);
            }
            let values = values.into_iter().unique().collect_vec();
            let partitions = session.warehouse().metastore().partitions_by_values(table, &values).await?;
            let edit = |partition: &mut Partition| {
                edit.iter().try_for_each(|edit| edit.apply(&mut partition.storage, &table.partition_keys))
            };
            transaction.alter_partitions(Table::clone(table), edited(partitions, edit, session)?);
        }
        Command::RenamePartition { table, from, to } => {
            if session.warehouse().metastore().partition(table, to).await?.is_some() {
                return Err(Error::coded(Code::PartitionExists, partitions::spec_text(table, to)));
            }
            let old = partitions::find(table, from, session).await?;
            let new = Partition { values: to.clone(), ..old.clone() };
            transaction.alter_partitions(Table::clone(table), vec![(old, new)]);
        }
        Command::DropPartitions { table, filters, must_exist, purge } => {
            let all = session.warehouse().metastore().partition_values(table).await?;
            let matching = |filter| partitions::matching(table, &all, filter, session.settings());
            for filter in filters.iter().filter(|_| *must_exist) {
                if matching(filter)?.is_empty() {
                    return Err(Error::coded(Code::PartitionNotFound, partitions::filter_text(table, filter)));
                }
            }
            transaction.drop_partitions(Table::clone(table), matching(&PartitionFilter::Or(filters.clone()))?, *purge);
        }
        Command::ExchangePartitions { table, source, partitions } => {
            let moved = partitions::to_exchange(source, table, partitions, session).await?;
            transaction.exchange_partitions(Table::clone(source), Table::clone(table), moved);
        }
        Command::CreateFunction { function, .. } => transaction.change(Change::CreateFunction(function.clone())),
        Command::DropFunction { function, .. } => transaction.change(Change::DropFunction(function.clone())),
        Command::UpdateStatistics(update) => crate::statistics::declare_update(update, transaction, session).await?,
        Command::Index(command) => crate::indexes::declare(command, transaction, session).await?,
        Command::Load(load) => transaction.load(load::checked(load, session).await?),
        Command::Export { table, partitions, target } => {
            export::declare(table, partitions, target, transaction, session).await?;
        }
        Command::Import(import) => import::declare(import, transaction, session).await?,
        Command::Acid(_) | Command::Concatenate { .. } | Command::CreateMacro { .. } | Command::DropMacro(_) => {}
        Command::Access(_) | Command::Nothing | Command::Use(_) | Command::Inspect(_) | Command::Repair(_) => {}
    }
    Ok(())
}

/// Whether another session made what `CREATE ... IF NOT EXISTS` was to make, since the statement was analyzed.
async fn was_created_meanwhile(command: &Command, warehouse: &Warehouse) -> bool {
    let metastore = warehouse.metastore();
    match command {
        Command::CreateDatabase { database, if_not_exists: true } => {
            matches!(metastore.database(&database.name).await, Ok(Some(_)))
        }
        Command::CreateTable { table, if_not_exists: true } => {
            matches!(metastore.table(&table.name).await, Ok(Some(_)))
        }
        _ => false,
    }
}

/// Pairs each partition with its edited copy.
fn edited(
    partitions: Vec<Partition>,
    edit: impl Fn(&mut Partition) -> Result<()>,
    session: &Session,
) -> Result<Vec<(Partition, Partition)>> {
    let pair = |old: Partition| {
        let mut new = old.clone();
        edit(&mut new)?;
        mark_modified(&mut new.parameters, session);
        Ok((old, new))
    };
    partitions.into_iter().map(pair).collect()
}

fn mark_modified(parameters: &mut Parameters, session: &Session) {
    parameters.insert("last_modified_by".into(), user(session));
    parameters.insert("last_modified_time".into(), chrono::Utc::now().timestamp().to_string());
}

fn user(session: &Session) -> String {
    CallContext::new(session.settings(), session.database()).user.to_string()
}

fn with_normal_locations(database: &Database) -> Result<Database> {
    let mut database = database.clone();
    if !database.location.is_empty() {
        database.location = location::normalize(&database.location)?;
    }
    database.managed_location = database.managed_location.as_deref().map(location::normalize).transpose()?;
    if database.managed_location.as_ref() == Some(&database.location) {
        return Err(Error::semantic("Managed and external locations for database cannot be the same"));
    }
    Ok(database)
}
