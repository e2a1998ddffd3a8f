//! Creating, altering, dropping and truncating tables.

use skep_analyzer::{Need, PlaceUse, check_registered};
use skep_error::Error;
use skep_metastore::parameter::{LAST_DDL_TIME, STATS_ACCURATE};
use skep_metastore::{Change, Parameters, StorageDescriptor, Table, TableKind, TableName, wire};
use skep_thrift::Message;
use skep_thrift::metastore::{
    self as thrift, AlterTableRequest, Constraints, CreateTableRequest, EnvironmentContext, Fault, Wrapped,
};
use skep_warehouse::record_new_columns;

use super::names::{Named, database_name, named, values_in};
use super::{Failure, Handler, Result, Routed, now_in_seconds};

const CASCADE: &str = "CASCADE";
pub(super) const PURGE: &str = "ifPurge";

impl Handler {
    pub(super) async fn table_changes(&self, call: &Message<'_>) -> Routed {
        let alter = |database, table, new, context| {
            self.alter_table(AlterTableRequest { database, table, new, context, ..Default::default() })
        };
        routes! { call;
            CreateTable(table) => self.create_table(table, Constraints::default()).await?,
            CreateTableWithContext(table, _) => self.create_table(table, Constraints::default()).await?,
            CreateTableWithConstraints(table, primary_keys, foreign_keys, unique, not_null, defaults, checks) => {
                self.create_table(table, Constraints { primary_keys, foreign_keys, unique, not_null, defaults, checks }).await?
            },
            CreateTableReq(CreateTableRequest { table, primary_keys, foreign_keys, unique, not_null, defaults, checks, .. }) => {
                self.create_table(table, Constraints { primary_keys, foreign_keys, unique, not_null, defaults, checks }).await?
            },
            // Hive asks what its table will become before it writes the files of CREATE TABLE AS SELECT.
            TranslateTableDryrun(request) => request.table,
            AlterTable(database, table, new) => alter(database, table, new, None).await?,
            AlterTableWithContext(database, table, new, context) => alter(database, table, new, context).await?,
            AlterTableWithCascade(database, table, new, cascade) => {
                alter(database, table, new, Some(Wrapped([(CASCADE.into(), cascade.to_string())].into()))).await?
            },
            AlterTableReq(request) => Wrapped(self.alter_table(request).await?),
            DropTable(database, table, delete_data) => self.drop_table((None, &database, &table), delete_data, &None).await?,
            DropTableWithContext(database, table, delete_data, context) => {
                self.drop_table((None, &database, &table), delete_data, &context).await?
            },
            DropTableReq(request) => self.drop_table(named!(request), request.delete_data, &request.context).await?,
            TruncateTable(database, table, partitions) => self.truncate((None, &database, &table), partitions).await?,
            TruncateTableReq(request) => {
                Wrapped(self.truncate((None, &request.database, &request.table), request.partitions).await?)
            },
        }
    }

    async fn create_table(&self, given: thrift::Table, constraints: Constraints) -> Result<()> {
        let mut table = self.read_table(given)?;
        let database = match self.database(None, &table.name.database).await {
            Err(Failure::Thrown(Fault::UnknownDB, error)) => return Err(Failure::Thrown(Fault::InvalidObject, error)),
            found => found?,
        };
        if self.find_table(&table.name).await?.is_some() {
            return Err(Failure::new(Fault::AlreadyExists, format!("Table {} already exists", table.name)));
        }
        check_kind(&table)?;
        check_registered(None, &mut table, self.settings())?;
        let default = self.stored_location(&self.warehouse().default_table_location(&database, &table))?;
        let mut needs = vec![Need::DatabaseOwner(database.name)];
        match &table.storage.location {
            Some(given) if *given != default => needs.push(Need::Place(given.clone(), PlaceUse::Files)),
            None if table.is_view() => {}
            _ => {
                needs.push(Need::NewTable(table.name.clone()));
                table.storage.location = Some(default);
            }
        }
        self.require_contents("CREATETABLE", None, &table, needs).await?;
        if table.storage.columns.is_empty() {
            table = self.session().with_present_columns(table)?;
        }
        self.declare_constraints(&mut table, constraints).await?;
        table.create_time = now_in_seconds();
        table.owner.get_or_insert_with(|| self.settings().user().into());
        stamp(&mut table.parameters, false);
        self.commit(|transaction| {
            transaction
                .create_directories(table.storage.location.iter().filter(|_| !table.is_view()).cloned().collect());
            transaction.change(Change::CreateTable(table));
        })
        .await
    }

    async fn alter_table(&self, request: AlterTableRequest) -> Result<()> {
        let old = Table::clone(&*self.owned(named!(request), "ALTERTABLE").await?);
        check_expected(&old, &request)?;
        let new = self.altered(&old, request.new).await?;
        let cascades = is_set(&request.context, CASCADE) && new.storage.columns != old.storage.columns;
        let mut partitions = if cascades { self.catalog().partitions(&old).await? } else { Vec::new() };
        for partition in &mut partitions {
            record_new_columns(&mut partition.parameters, &partition.storage.columns, &new.storage.columns);
            partition.storage.columns.clone_from(&new.storage.columns);
        }
        self.commit(|transaction| {
            let name = old.name.clone();
            transaction.expect(old.clone());
            for partition in partitions {
                transaction.change(Change::AlterPartition {
                    table: name.clone(),
                    values: partition.values.clone(),
                    partition,
                });
            }
            match new.name == name {
                true => transaction.change(Change::AlterTable { name, table: new }),
                false => transaction.alter_table(old, new),
            }
        })
        .await
    }

    /// What `old` is to become, if the change is allowed.
    async fn altered(&self, old: &Table, given: thrift::Table) -> Result<Table> {
        let new = self.read_table(given)?;
        let mut new = Table { id: old.id, create_time: old.create_time, owner: new.owner.or(old.owner.clone()), ..new };
        new.storage.location = new.storage.location.or(old.storage.location.clone());
        if !old.partition_keys.iter().map(|key| &key.name).eq(new.partition_keys.iter().map(|key| &key.name)) {
            return Err(Failure::invalid("partition keys can not be changed."));
        } else if new.is_view() != old.is_view() {
            return Err(Failure::invalid("A table cannot become a view, nor a view a table"));
        }
        [old, &new].into_iter().try_for_each(check_kind)?;
        check_registered(Some(old), &mut new, self.settings())?;
        self.session().check_alteration(old, &new).await?;
        let mut needs = Vec::new();
        if new.name != old.name {
            needs.push(Need::DatabaseOwner(self.database(None, &new.name.database).await?.name));
            needs.push(Need::NewTable(new.name.clone()));
            if self.find_table(&new.name).await?.is_some() {
                return Err(Failure::invalid(format!("new table {} already exists", new.name)));
            }
        }
        let moved = new.storage.location.as_ref().filter(|_| new.storage.location != old.storage.location);
        needs.extend(moved.map(|place| relocation(&old.name, place)));
        self.require_contents("ALTERTABLE", Some(old), &new, needs).await?;

        let is_kept = |name: &String| {
            let type_in =
                |table: &Table| table.all_columns().find(|column| column.name == *name).map(|column| column.ty.clone());
            type_in(old) == type_in(&new)
        };
        new.constraints =
            old.constraints.iter().filter(|constraint| constraint.columns.iter().all(is_kept)).cloned().collect();
        record_new_columns(&mut new.parameters, &old.storage.columns, &new.storage.columns);
        stamp(&mut new.parameters, old.is_transactional());
        Ok(new)
    }

    async fn drop_table(
        &self,
        named: Named<'_>,
        delete_data: bool,
        context: &Option<EnvironmentContext>,
    ) -> Result<()> {
        let table = Table::clone(&*self.owned(named, "DROPTABLE").await?);
        self.commit(|transaction| match delete_data {
            true => transaction.drop_table(table, is_set(context, PURGE)),
            false => transaction.forget_tables(vec![table]),
        })
        .await
    }

    async fn truncate(&self, named: Named<'_>, partitions: Option<Vec<String>>) -> Result<()> {
        let table = Table::clone(&*self.owned(named, "TRUNCATETABLE").await?);
        check_kind(&table)?;
        if !table.owns_data() {
            return Err(Failure::invalid(format!("Cannot truncate non-managed table {}", table.name)));
        }
        let named = partitions.filter(|_| table.is_partitioned());
        let values =
            named.map(|names| names.iter().map(|name| values_in(&table, name)).collect::<Result<_>>()).transpose()?;
        self.commit(|transaction| transaction.truncate(table, values)).await
    }

    fn read_table(&self, given: thrift::Table) -> Result<Table> {
        database_name(given.catalog.as_deref(), &given.database)?;
        let mut table = wire::read_table(given)?;
        self.note(&table.name);
        if table.all_columns().any(|column| column.name.is_empty()) {
            return Err(Failure::invalid("A column needs a name"));
        }
        table.storage.location = table.storage.location.map(|given| self.stored_location(&given)).transpose()?;
        Ok(table)
    }

    /// Checks `needs`, and all else by which a table can make the server reach something.
    async fn require_contents(
        &self,
        operation: &str,
        old: Option<&Table>,
        new: &Table,
        mut needs: Vec<Need>,
    ) -> Result<()> {
        let before = old.map(|old| files_named(&old.name, &old.parameters, &old.storage)).unwrap_or_default();
        needs.extend(
            files_named(&new.name, &new.parameters, &new.storage).into_iter().filter(|need| !before.contains(need)),
        );
        // Readers of a view need no right on its tables, and its text may be in another engine's dialect.
        let query =
            |table: &Table| (table.owner.clone(), table.view_original_text.clone(), table.view_expanded_text.clone());
        if new.is_view() && old.is_none_or(|old| query(old) != query(new)) {
            needs.push(Need::Admin);
        }
        self.require(operation, &needs).await?;
        Ok(self.session().require_store(old, new)?)
    }
}

/// What a table or partition needs for the files that it names besides its location.
pub(super) fn files_named(table: &TableName, parameters: &Parameters, storage: &StorageDescriptor) -> Vec<Need> {
    let properties = parameters.iter().chain(&storage.serde.parameters);
    let skewed = storage.skew.iter().flat_map(|skew| &skew.locations).map(|(_, place)| relocation(table, place));
    properties.filter_map(|(key, value)| Need::of_property(key, value)).chain(skewed).collect()
}

pub(super) fn relocation(table: &TableName, place: &str) -> Need {
    Need::Place(place.into(), PlaceUse::Location { table: table.clone(), relative: false })
}

/// All that the service does to parameters. The figures of a transaction that may yet abort must not pass for accurate.
pub(super) fn stamp(parameters: &mut Parameters, is_transactional: bool) {
    if parameters.get(LAST_DDL_TIME).is_none_or(|time| time == "0") {
        parameters.insert(LAST_DDL_TIME.into(), now_in_seconds().to_string());
    }
    if is_transactional {
        parameters.remove(STATS_ACCURATE);
    }
}

pub(super) fn is_set(context: &Option<EnvironmentContext>, key: &str) -> bool {
    context.as_ref().and_then(|Wrapped(hints)| hints.get(key)).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Only skep can keep its materialized views and indexes true to their sources.
pub(super) fn check_kind(table: &Table) -> Result<()> {
    match table.kind {
        TableKind::MaterializedView | TableKind::Index => {
            Err(Error::unsupported("Creating or changing a materialized view or an index through the metastore").into())
        }
        _ => Ok(()),
    }
}

/// Iceberg commits this way without a lock, and knows a lost race by Hive's words.
fn check_expected(table: &Table, request: &AlterTableRequest) -> Result<()> {
    let hint = |key| request.context.as_ref().and_then(|Wrapped(hints)| hints.get(key));
    let key = request.expected_key.as_ref().or(hint("expected_parameter_key"));
    let Some((key, expected)) = key.zip(request.expected_value.as_ref().or(hint("expected_parameter_value"))) else {
        return Ok(());
    };
    match table.parameters.get(key).map_or("null", String::as_str) {
        found if found == expected => Ok(()),
        found => Err(Failure::new(
            Fault::Meta,
            format!(
                "The table has been modified. The parameter value for key '{key}' is '{found}'. The expected was value was '{expected}'"
            ),
        )),
    }
}
