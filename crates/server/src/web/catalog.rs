//! Databases, tables, partitions and statistics. Each needs the rights that its `SHOW` or `DESCRIBE` would.

use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Path, Query};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use skep_analyzer::Columns;
use skep_error::Error;
use skep_metastore::{ColumnStatistics, FieldSchema, Metastore, Parameters, Table, TableName, parameter};
use skep_warehouse::{accurate_columns, accurate_row_count, add_column_statistics, partition_name};

use super::{Answer, Refusal};
use crate::service::Viewer;

const MOST_PARTITIONS: usize = 200;
/// Each partition is read with its own columns, so a table with more of those in all is not summed.
const SUMMED_COLUMNS: usize = 4_000_000;
const SUMMED_AT_ONCE: usize = 100_000;
/// After this, a call for statistics gives the columns that it has.
const STATISTICS_TIME: Duration = Duration::from_millis(200);

type TablePath = Path<(String, String)>;

#[derive(Deserialize)]
pub(super) struct PartitionChoice {
    /// A part of the name.
    #[serde(default)]
    filter: String,
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize)]
pub(super) struct StatisticsChoice {
    /// A partition's name.
    partition: Option<String>,
    /// The position of the first column.
    #[serde(default)]
    offset: usize,
}

/// What the editor highlights and completes.
pub(super) async fn words(Viewer { driver, .. }: Viewer) -> Answer {
    let built_in = driver.functions().names().filter_map(|name| Some((name, driver.functions().get(name)?)));
    let built_in =
        built_in.map(|(name, function)| json!({"name": name, "signature": function.signature, "docs": function.docs}));
    let created = driver.created_functions().await?.into_keys().map(|name| json!({"name": name}));
    Ok(Json(json!({"keywords": skep_syntax::keywords(), "functions": built_in.chain(created).collect::<Value>()})))
}

pub(super) async fn databases(viewer: Viewer) -> Answer {
    Ok(Json(json!(viewer.record("GET_SCHEMAS", metastore(&viewer).database_names().await)?)))
}

pub(super) async fn table_names(viewer: Viewer, Path(database): Path<String>) -> Answer {
    Ok(Json(json!(viewer.record("GET_TABLES", metastore(&viewer).table_names(&database.to_lowercase()).await)?)))
}

pub(super) async fn database(viewer: Viewer, Path(name): Path<String>) -> Answer {
    let found = metastore(&viewer).database(&name.to_lowercase()).await?.ok_or_else(|| Refusal::missing("database"))?;
    let tables = viewer.record("GET_TABLES", metastore(&viewer).tables(&found.name).await)?;
    let tables = tables.iter().map(|table| {
        json!({"name": table.name.name, "kind": table.kind.as_str(), "comment": table.parameters.get(parameter::COMMENT)})
    });
    Ok(Json(json!({
        "comment": found.description,
        "owner": found.owner,
        "location": found.location,
        "tables": tables.collect::<Value>(),
    })))
}

/// One who may read only some columns gets the columns, and no `storage`.
pub(super) async fn table(viewer: Viewer, path: TablePath) -> Answer {
    let table = find(&viewer, path, "GET_COLUMNS", Columns::These([].into())).await?;
    let describe = |columns: &[FieldSchema]| -> Value {
        let describe = |column: &FieldSchema| json!({"name": column.name, "type": column.ty.to_string(), "comment": column.comment});
        columns.iter().map(describe).collect()
    };
    let masked = |parameters: &Parameters| -> Value {
        let is_secret = |key| viewer.driver.settings().is_secret(key);
        parameters.iter().map(|(key, value)| json!([key, if is_secret(key) { "***" } else { value }])).collect()
    };
    let storage = viewer.driver.may_select(&table, Columns::All).await?.then(|| {
        json!({
            "owner": table.owner,
            "created": table.create_time,
            "location": table.storage.location,
            "input_format": table.storage.input_format,
            "serde": table.storage.serde.library,
            "buckets": table.storage.num_buckets,
            "bucket_columns": table.storage.bucket_columns,
            "view_text": table.view_original_text,
            "properties": masked(&table.parameters),
            "serde_properties": masked(&table.storage.serde.parameters),
        })
    });
    Ok(Json(json!({
        "kind": table.kind.as_str(),
        "comment": table.parameters.get(parameter::COMMENT),
        "columns": describe(&table.storage.columns),
        "partition_keys": describe(&table.partition_keys),
        "storage": storage,
    })))
}

pub(super) async fn totals(viewer: Viewer, path: TablePath) -> Answer {
    let table = find(&viewer, path, "DESCTABLE", Columns::All).await?;
    if !table.is_partitioned() {
        return Ok(Json(json!({"size": Size::of(&table.parameters).json()})));
    }
    let (all, width) = (metastore(&viewer).partition_values(&table).await?, table.all_columns().count());
    let mut size = (all.len() * width <= SUMMED_COLUMNS).then_some(Size([Some(0); 3]));
    for values in all.chunks(SUMMED_AT_ONCE.div_ceil(width)) {
        let Some(sum) = size else { break };
        let partitions = metastore(&viewer).partitions_by_values(&table, values).await?;
        size = Some(partitions.iter().map(|partition| Size::of(&partition.parameters)).fold(sum, Size::add));
    }
    Ok(Json(json!({"partitions": all.len(), "size": size.unwrap_or_default().json()})))
}

/// A page of partitions, from the last name to the first, since the newest date is the one most often wanted.
pub(super) async fn partitions(viewer: Viewer, path: TablePath, Query(choice): Query<PartitionChoice>) -> Answer {
    let table = find(&viewer, path, "SHOWPARTITIONS", Columns::All).await?;
    let (mut all, filter) = (metastore(&viewer).partition_values(&table).await?, choice.filter.to_lowercase());
    all.retain(|values| filter.is_empty() || readable_name(&table, values).to_lowercase().contains(&filter));
    let page = all.iter().rev().skip(choice.offset).take(MOST_PARTITIONS).cloned().collect_vec();
    let partitions = metastore(&viewer).partitions_by_values(&table, &page).await?;
    let partitions = partitions.iter().rev().map(|partition| {
        json!({
            "name": partition_name(&table.partition_keys, &partition.values),
            "values": partition.values,
            "created": partition.create_time,
            "location": partition.storage.location,
            "size": Size::of(&partition.parameters).json(),
        })
    });
    Ok(Json(json!({"count": all.len(), "partitions": partitions.collect::<Value>()})))
}

/// Of the columns that the viewer may read. A partitioned table's are summed over its partitions, which may take
/// several calls: `next` is the offset for the next.
pub(super) async fn statistics(viewer: Viewer, path: TablePath, Query(choice): Query<StatisticsChoice>) -> Answer {
    let table = find(&viewer, path, "DESCTABLE", Columns::These([].into())).await?;
    let (metastore, started) = (metastore(&viewer), Instant::now());
    let reads_all = viewer.driver.may_select(&table, Columns::All).await?;
    let stored = match (&choice.partition, table.is_partitioned()) {
        (Some(name), true) => Some(metastore.column_statistics(&table, &skep_metastore::partition_values(name)).await?),
        (None, true) => None,
        (_, false) => Some(metastore.column_statistics(&table, &[]).await?),
    };
    let (accurate, mut found, mut next) = (accurate_columns(&table.parameters), Vec::new(), None);
    for (position, column) in table.storage.columns.iter().enumerate().skip(choice.offset) {
        if position > choice.offset && started.elapsed() > STATISTICS_TIME {
            next = Some(position);
            break;
        }
        if !reads_all && !viewer.driver.may_select(&table, Columns::These([column.name.clone()].into())).await? {
            continue;
        }
        let statistics = match &stored {
            Some(stored) => stored.iter().find(|statistics| statistics.describes(column)).cloned(),
            None => {
                let parts = metastore.statistics_of_partitions(&table, &column.name).await?.into_iter();
                parts.filter(|statistics| statistics.describes(column)).reduce(add_column_statistics)
            }
        };
        found.push(json!({
            "name": column.name,
            "type": column.ty.to_string(),
            "figures": statistics.map(figures),
            "is_stale": !table.is_partitioned() && !accurate.contains(&column.name),
        }));
    }
    Ok(Json(json!({"columns": found, "next": next})))
}

fn figures(statistics: ColumnStatistics) -> Value {
    let ColumnStatistics { low, high, nulls, distinct, average_length, max_length, trues, falses, .. } = statistics;
    json!({
        "low": low, "high": high, "nulls": nulls, "distinct": distinct,
        "average_length": average_length, "max_length": max_length, "trues": trues, "falses": falses,
    })
}

/// Rows, files and bytes, each if the catalog knows it.
#[derive(Clone, Copy, Default)]
struct Size([Option<u64>; 3]);

impl Size {
    fn of(parameters: &Parameters) -> Self {
        let number = |key: &str| parameters.get(key)?.parse().ok();
        Self([accurate_row_count(parameters), number(parameter::NUM_FILES), number(parameter::TOTAL_SIZE)])
    }

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at]?.checked_add(other.0[at]?)))
    }

    fn json(self) -> Value {
        let [rows, files, bytes] = self.0;
        json!({"rows": rows, "files": files, "bytes": bytes})
    }
}

/// Without the escapes of a directory's name.
fn readable_name(table: &Table, values: &[String]) -> String {
    table.partition_keys.iter().zip(values).map(|(key, value)| format!("{}={value}", key.name)).join("/")
}

async fn find(viewer: &Viewer, Path((database, name)): TablePath, action: &str, needed: Columns) -> Answer<Table> {
    let name = TableName::new(database, name);
    let table = metastore(viewer).table(&name).await?.ok_or_else(|| Refusal::missing("table"))?;
    let outcome = match viewer.driver.may_select(&table, needed).await? {
        true => Ok(table),
        false => Err(Error::denied(format!("Permission denied: {} lacks SELECT on {name}", viewer.client.user))),
    };
    Ok(viewer.record(&format!("{action} {name}"), outcome)?)
}

fn metastore(viewer: &Viewer) -> &Metastore {
    viewer.driver.warehouse().metastore()
}
