//! Reading tables, and lists of them.

use itertools::Itertools;
use skep_analyzer::Columns;
use skep_metastore::{Table, TableName, TableSummary, parameter, wire};
use skep_thrift::Message;
use skep_thrift::metastore::{self as thrift, CATALOG, FieldSchema, GetTablesRequest, TableMeta, Wrapped};
use skep_types::HiveType;

use super::filter::Filter;
use super::names::{Named, database_name, is_shown, matching, named};
use super::{Failure, Handler, Result, Routed, limited};

/// What the names of the fields in a filter on tables start with.
const FILTER_FIELD: &str = "hive_filter_field_";

impl Handler {
    pub(super) async fn tables(&self, call: &Message<'_>) -> Routed {
        routes! { call;
            GetTable(database, table) => wire::write_table(&*self.readable((None, &database, &table)).await?),
            GetTableReq(request) => {
                let (table, mut statistics) = (self.readable(named!(request)).await?, None);
                if request.with_statistics == Some(true) {
                    statistics = self.statistics_message(&table, &[], None, &request.engine).await?;
                }
                Wrapped(thrift::Table { statistics, ..wire::write_table(&table) })
            },
            GetTableObjectsByName(database, tables) => {
                self.table_objects(GetTablesRequest { database, tables: Some(tables), ..Default::default() }).await?
            },
            GetTableObjectsByNameReq(request) => Wrapped(self.table_objects(request).await?),
            GetAllTables(database) => names(self.summaries(&database, None, &[]).await?),
            GetTables(database, pattern) => names(self.summaries(&database, pattern.as_deref(), &[]).await?),
            GetTablesByType(database, pattern, kind) => {
                names(self.summaries(&database, pattern.as_deref(), &[kind]).await?)
            },
            GetTableMeta(databases, pattern, kinds) => {
                let mut found = Vec::new();
                for database in self.database_names(&databases).await? {
                    found.extend(self.summaries(&database, Some(&pattern), &kinds).await?.into_iter().map(meta));
                }
                found
            },
            GetTableNamesByFilter(database, filter, limit) => limited(self.filter_tables(&database, &filter).await?, limit),
            // Hive cannot tell whether one of our materialized views is fresh, nor use one of our indexes.
            GetMaterializedViewsForRewriting(_) => Vec::new(),
            GetAllMaterializedViewObjectsForRewriting() => Vec::new(),
            GetIndexes(_, _, _) => Vec::new(),
            GetFields(database, table) => self.columns((None, &database, &table), false).await?,
            GetFieldsWithContext(database, table, _) => self.columns((None, &database, &table), false).await?,
            GetFieldsReq(request) => Wrapped(self.columns(named!(request), false).await?),
            GetSchema(database, table) => self.columns((None, &database, &table), true).await?,
            GetSchemaWithContext(database, table, _) => self.columns((None, &database, &table), true).await?,
            GetSchemaReq(request) => Wrapped(self.columns(named!(request), true).await?),
        }
    }

    /// With no `kinds`, those of any kind.
    async fn summaries(&self, database: &str, pattern: Option<&str>, kinds: &[String]) -> Result<Vec<TableSummary>> {
        let mut all = self.catalog().table_summaries(&database_name(None, database)?.to_lowercase()).await?;
        let is_wanted = |kind: &str| kinds.is_empty() || kinds.iter().any(|wanted| wanted == kind);
        all.retain(|table| is_shown(table.kind) && is_wanted(table.kind.as_str()));
        matching(all, pattern, |table| &table.name.name)
    }

    /// Leaves out those that do not exist, and those that the user may not read.
    async fn table_objects(&self, request: GetTablesRequest) -> Result<Vec<thrift::Table>> {
        let database = self.database(request.catalog.as_deref(), &request.database).await?.name;
        let names = match request.tables {
            Some(names) => matching(names, request.pattern.as_deref(), String::as_str)?,
            None => names(self.summaries(&database, request.pattern.as_deref(), &[]).await?),
        };
        let (mut catalog, mut found) = (self.catalog().read().await?, Vec::new());
        for name in names.iter().map(|name| TableName::new(&database, name)).unique().collect_vec() {
            found.extend(catalog.table(&name).await?.filter(|table| is_shown(table.kind)));
        }
        drop(catalog);
        Ok(self.readable_among(found).await?.iter().map(wire::write_table).collect())
    }

    async fn filter_tables(&self, database: &str, text: &str) -> Result<Vec<String>> {
        let mut fields: Vec<String> = Vec::new();
        let filter = Filter::parse(text, &mut |name| {
            let field = name.strip_prefix(FILTER_FIELD).filter(|field| field_of(&Table::default(), field).is_some());
            let field = field.ok_or_else(|| Failure::invalid(format!("Invalid key name in filter: {name}")))?;
            fields.push(field.into());
            Ok((fields.len() - 1, if field == "last_access__" { HiveType::BigInt } else { HiveType::String }))
        })?;
        let mut tables = self.catalog().tables(&self.database(None, database).await?.name).await?;
        let passes = |table: &Table| {
            let values: Vec<_> = fields.iter().map(|field| field_of(table, field).flatten()).collect();
            filter.holds(&|field| values[field].as_deref())
        };
        tables.retain(|table| is_shown(table.kind) && passes(table));
        Ok(self.readable_among(tables).await?.into_iter().map(|table| table.name.name).collect())
    }

    pub(super) async fn readable_among(&self, tables: Vec<Table>) -> Result<Vec<Table>> {
        let mut readable = Vec::new();
        for table in tables {
            if self.session().may_select(&table, Columns::All).await? {
                readable.push(table);
            }
        }
        Ok(readable)
    }

    async fn columns(&self, named: Named<'_>, with_keys: bool) -> Result<Vec<FieldSchema>> {
        let table = self.session().with_present_columns(Table::clone(&*self.readable(named).await?))?;
        let keys = if with_keys { &table.partition_keys[..] } else { &[] };
        Ok([wire::write_columns(&table.storage.columns), wire::write_columns(keys)].concat())
    }
}

fn names(tables: Vec<TableSummary>) -> Vec<String> {
    tables.into_iter().map(|table| table.name.name).collect()
}

fn meta(TableSummary { name, kind, owner, owner_type, mut parameters }: TableSummary) -> TableMeta {
    TableMeta {
        database: name.database,
        name: name.name,
        kind: kind.as_str().into(),
        comment: parameters.remove(parameter::COMMENT),
        catalog: Some(CATALOG.into()),
        owner,
        owner_type: Some(wire::write_principal_type(owner_type)),
    }
}

/// The outer `None` is for a field that no table has.
fn field_of(table: &Table, field: &str) -> Option<Option<String>> {
    Some(match field {
        "owner__" => table.owner.clone(),
        "last_access__" => Some(table.last_access_time.to_string()),
        "tableName__" => Some(table.name.name.clone()),
        "tableType__" => Some(table.kind.as_str().into()),
        _ => table.parameters.get(field.strip_prefix("params__")?).cloned(),
    })
}
