//! From the names in a call to the catalog's objects.

use std::sync::Arc;

use skep_analyzer::Need;
use skep_metastore::{Database, Privilege, Table, TableKind, TableName, partition_name, partition_values};
use skep_patterns::regex::JavaRegex;
use skep_thrift::metastore::{CATALOG, Fault};

use super::{Failure, Handler, Result};

/// A table as a call names it: the catalog if the call has a field for one, the database, and the table.
pub(super) type Named<'a> = (Option<&'a str>, &'a str, &'a str);

/// The [`Named`] of a request that has the usual three fields.
macro_rules! named {
    ($request:expr) => {
        ($request.catalog.as_deref(), $request.database.as_str(), $request.table.as_str())
    };
}
pub(super) use named;

impl Handler {
    pub(super) async fn database(&self, catalog: Option<&str>, name: &str) -> Result<Database> {
        let name = database_name(catalog, name)?.to_lowercase();
        self.note(&name);
        let missing = || Failure::new(Fault::UnknownDB, format!("database {CATALOG}.{name} does not exist"));
        self.catalog().database(&name).await?.ok_or_else(missing)
    }

    /// Checks no right.
    pub(super) async fn table(&self, named: Named<'_>) -> Result<Arc<Table>> {
        let name = table_name(named)?;
        let missing = || Failure::new(Fault::UnknownTable, format!("{CATALOG}.{name} table not found"));
        self.find_table(&name).await?.ok_or_else(missing)
    }

    pub(super) async fn find_table(&self, name: &TableName) -> Result<Option<Arc<Table>>> {
        self.note(name);
        Ok(self.viewer.service.tables.table(self.catalog(), name).await?.filter(|table| is_shown(table.kind)))
    }

    /// For a call that tells as much as `DESCRIBE FORMATTED` does.
    pub(super) async fn readable(&self, named: Named<'_>) -> Result<Arc<Table>> {
        self.table_with(named, "DESCTABLE", &[Privilege::Select]).await
    }

    pub(super) async fn table_with(
        &self,
        named: Named<'_>,
        operation: &str,
        privileges: &[Privilege],
    ) -> Result<Arc<Table>> {
        let table = self.table(named).await?;
        let needs: Vec<_> = privileges.iter().map(|privilege| Need::privilege(*privilege, &table.name)).collect();
        self.session().require_on(&table, operation, &needs).await?;
        Ok(table)
    }

    pub(super) async fn owned(&self, named: Named<'_>, operation: &str) -> Result<Arc<Table>> {
        let table = self.table(named).await?;
        self.session().require_on(&table, operation, &[Need::TableOwner(table.name.clone())]).await?;
        Ok(table)
    }
}

/// Hive 3 has no indexes, and its clients fail on the table of one.
pub(super) fn is_shown(kind: TableKind) -> bool {
    kind != TableKind::Index
}

pub(super) fn table_name((catalog, database, table): Named) -> Result<TableName> {
    Ok(TableName::new(database_name(catalog, database)?, table))
}

/// Takes the catalog off `@catalog#name`, in which `!` stands for an empty name.
pub(super) fn database_name<'a>(catalog: Option<&str>, name: &'a str) -> Result<&'a str> {
    let (own, name) = name.strip_prefix('@').and_then(|rest| rest.split_once('#')).unwrap_or((CATALOG, name));
    catalog.into_iter().chain([own]).try_for_each(check_catalog)?;
    Ok(if name == "!" { "" } else { name })
}

pub(super) fn check_catalog(name: &str) -> Result<()> {
    match name.is_empty() || name.eq_ignore_ascii_case(CATALOG) {
        true => Ok(()),
        false => {
            Err(Failure::new(Fault::NoSuchObject, format!("No catalog {name}: this metastore has only {CATALOG}")))
        }
    }
}

/// The values in a partition's name, whose keys must be the table's.
pub(super) fn values_in(table: &Table, name: &str) -> Result<Vec<String>> {
    let keys = name.split('/').map(|part| part.split_once('=').map(|(key, _)| key.to_lowercase()));
    let wanted =
        table.partition_keys.iter().map(|key| Some(skep_metastore::escape_path_name(&key.name).to_lowercase()));
    match keys.eq(wanted) {
        true => Ok(partition_values(name)),
        false => Err(Failure::new(Fault::NoSuchObject, format!("Invalid partition name {name} for {}", table.name))),
    }
}

/// The name of the partition that has these values, which must be one for each key.
pub(super) fn name_of(table: &Table, values: &[String]) -> Result<String> {
    let keys = table.partition_keys.len();
    if values.len() != keys || keys == 0 {
        let message =
            format!("Invalid partition key & values: {} has {keys} keys, and the values are {values:?}", table.name);
        return Err(Failure::new(Fault::Meta, message));
    }
    Ok(partition_name(&table.partition_keys, values))
}

/// Keeps the items whose names match. A pattern is a regular expression in any case, in which `*` is any text.
pub(super) fn matching<T>(items: Vec<T>, pattern: Option<&str>, name: impl Fn(&T) -> &str) -> Result<Vec<T>> {
    let Some(pattern) = pattern.map(str::trim).filter(|pattern| !["", "*", ".*"].contains(pattern)) else {
        return Ok(items);
    };
    let regex = JavaRegex::new(format!("(?i)^(?:{})$", pattern.replace(".*", "*").replace('*', ".*")).as_bytes())?;
    let kept = items.into_iter().map(|item| Ok(regex.is_match(name(&item).as_bytes())?.then_some(item)));
    kept.filter_map(Result::transpose).collect()
}
