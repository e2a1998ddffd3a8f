//! `DESCRIBE` of a table, a view, a partition or a column.

use chrono::DateTime;
use itertools::Itertools;
use skep_config::{Settings, keys};
use skep_error::Result;
use skep_metastore::{FieldSchema, Partition, StorageDescriptor, Table, parameter};
use skep_syntax::ast::DescribeDetail;
use skep_types::{HiveType, Release};
use skep_warehouse::accurate_row_count;

use super::page::{Page, escape_all, escape_short, escape_within_lines};
use super::thrift_text::{self, list, or_null};
use super::{constraint_text, json};
use crate::{Output, Session, statistics};

const COLUMNS: [&str; 3] = ["col_name", "data_type", "comment"];

/// Hive asks the SerDe about a single column, and so has no other comment to show.
const COLUMN_COMMENT: &str = "from deserializer";

pub(super) async fn table(
    table: &Table,
    partition: Option<&Partition>,
    detail: DescribeDetail,
    session: &Session,
) -> Result<Output> {
    if json::is_wanted(session) {
        return Ok(json::table(table, partition, detail != DescribeDetail::Plain));
    }
    let settings = session.settings();
    let mut page = Page::new(settings);
    let columns = &partition.map_or(&table.storage, |partition| &partition.storage).columns;
    if detail == DescribeDetail::Formatted {
        if !settings.is_remote() || page.release < Release::Hive4 {
            page.column_header();
        }
        page.columns(columns);
    } else {
        page.columns(columns.iter().chain(&table.partition_keys));
    }
    if table.is_partitioned() && settings.flag(keys::DISPLAY_PARTITION_COLS_SEPARATELY) {
        page.heading("Partition Information");
        page.column_header();
        page.columns(&table.partition_keys);
    }
    match (detail, partition) {
        (DescribeDetail::Plain, _) => {}
        (DescribeDetail::Extended, Some(partition)) => {
            let text = thrift_text::partition(table, partition);
            page.line(format_args!("\nDetailed Partition Information\t{text}\t"));
        }
        (DescribeDetail::Extended, None) => {
            let text = escape_short(&thrift_text::table(&with_totals(table, session).await?));
            page.line(format_args!("\nDetailed Table Information\t{text}\t"));
        }
        (DescribeDetail::Formatted, Some(partition)) => partition_details(table, partition, settings, &mut page),
        (DescribeDetail::Formatted, None) => table_details(&with_totals(table, session).await?, settings, &mut page),
    }
    if table.is_materialized_view() && partition.is_none() && detail == DescribeDetail::Formatted {
        super::derived::materialized_view_details(table, &mut page, session).await?;
    }
    match detail {
        DescribeDetail::Plain => {}
        DescribeDetail::Extended => constraint_text::extended(table, &mut page),
        DescribeDetail::Formatted => constraint_text::formatted(table, &mut page),
    }
    Ok(page.into_output(&COLUMNS))
}

pub(super) async fn column(
    table: &Table,
    partition: Option<&[String]>,
    column: &FieldSchema,
    detail: DescribeDetail,
    session: &Session,
) -> Result<Output> {
    let mut accuracy = table.parameters.get(parameter::STATS_ACCURATE).cloned();
    let mut page = Page::new(session.settings());
    let names: &[&str] = if detail == DescribeDetail::Formatted {
        page.item(&["col_name"], &column.name);
        page.item(&["data_type"], &column.ty.to_string());
        let summary = statistics::summarize(table, partition, column, session).await?;
        summary.rows().iter().for_each(|(label, value)| page.item(&[label], value));
        let is_key = table.partition_keys.iter().any(|key| key.name == column.name);
        page.item(&["comment"], if is_key { column.comment.as_deref().unwrap_or_default() } else { COLUMN_COMMENT });
        accuracy = summary.accuracy.or(accuracy);
        &["column_property", "value"]
    } else {
        page.columns(&fields(table, column));
        &COLUMNS
    };
    if let Some(accuracy) = accuracy {
        page.field(parameter::STATS_ACCURATE, escape_short(&accuracy));
    }
    Ok(page.into_output(names))
}

/// The fields of a struct, or else the column itself.
pub(super) fn fields(table: &Table, column: &FieldSchema) -> Vec<FieldSchema> {
    let field = |name: &str, ty: &HiveType| FieldSchema {
        comment: Some(COLUMN_COMMENT.into()),
        ..FieldSchema::new(name.to_lowercase(), ty.clone())
    };
    match &column.ty {
        // Parquet's SerDe alone keeps their case, and gives them no comment.
        HiveType::Struct(fields) if table.storage.serde.library.ends_with(".ParquetHiveSerDe") => {
            fields.iter().map(|inner| FieldSchema::new(&inner.name, inner.ty.clone())).collect()
        }
        HiveType::Struct(fields) => fields.iter().map(|inner| field(&inner.name, &inner.ty)).collect(),
        ty => vec![field(&column.name, ty)],
    }
}

/// A partitioned table keeps no statistics of its own, and shows the sums of its partitions'.
async fn with_totals(table: &Table, session: &Session) -> Result<Table> {
    let mut table = table.clone();
    if !table.is_partitioned() {
        return Ok(table);
    }
    let partitions = session.warehouse().metastore().partitions(&table).await?;
    table.parameters.insert("numPartitions".into(), partitions.len().to_string());
    for key in [parameter::NUM_FILES, parameter::NUM_ROWS, parameter::RAW_DATA_SIZE, parameter::TOTAL_SIZE] {
        let values = partitions.iter().filter_map(|partition| partition.parameters.get(key)?.parse::<u64>().ok());
        table.parameters.insert(key.into(), values.fold(0, u64::saturating_add).to_string());
    }
    if partitions.iter().all(|partition| accurate_row_count(&partition.parameters).is_some()) {
        table.parameters.insert(parameter::STATS_ACCURATE.into(), r#"{"BASIC_STATS":"true"}"#.into());
    }
    Ok(table)
}

fn table_details(table: &Table, settings: &Settings, page: &mut Page) {
    page.heading("Detailed Table Information");
    page.field("Database:", &table.name.database);
    if page.release > Release::Hive2 {
        page.field("OwnerType:", table.owner_type.as_str());
    }
    page.field("Owner:", or_null(table.owner.as_deref()));
    page.field("CreateTime:", time(table.create_time, settings));
    page.field("LastAccessTime:", time(table.last_access_time, settings));
    page.field("Retention:", table.retention);
    if let Some(location) = &table.storage.location {
        page.field("Location:", location);
    }
    page.field("Table Type:", table.kind.as_str());
    let escape = if settings.is_remote() { escape_short } else { escape_within_lines };
    page.parameters("Table Parameters:", &table.parameters, escape);
    storage_details(&table.storage, page);
    if table.is_view() {
        page.heading("View Information");
        page.field("Original Query:", or_null(table.view_original_text.as_deref()));
        page.field("Expanded Query:", or_null(table.view_expanded_text.as_deref()));
    }
}

fn partition_details(table: &Table, partition: &Partition, settings: &Settings, page: &mut Page) {
    page.heading("Detailed Partition Information");
    page.field("Partition Value:", list(&partition.values));
    page.field("Database:", &table.name.database);
    page.field("Table:", &table.name.name);
    page.field("CreateTime:", time(partition.create_time, settings));
    page.field("LastAccessTime:", time(partition.last_access_time, settings));
    page.field("Location:", or_null(partition.storage.location.as_deref()));
    page.parameters("Partition Parameters:", &partition.parameters, escape_all);
    if !table.is_view() {
        storage_details(&partition.storage, page);
    }
}

fn storage_details(storage: &StorageDescriptor, page: &mut Page) {
    page.heading("Storage Information");
    page.field("SerDe Library:", thrift_text::class(&storage.serde.library));
    page.field("InputFormat:", thrift_text::class(&storage.input_format));
    page.field("OutputFormat:", thrift_text::class(&storage.output_format));
    page.field("Compressed:", if storage.compressed { "Yes" } else { "No" });
    page.field("Num Buckets:", storage.num_buckets);
    page.field("Bucket Columns:", list(&storage.bucket_columns));
    page.field("Sort Columns:", thrift_text::sort_columns(storage));
    if storage.stored_as_subdirectories {
        page.field("Stored As SubDirectories:", "Yes");
    }
    if let Some(skew) = &storage.skew {
        page.field("Skewed Columns:", list(skew.columns.iter().sorted()));
        page.field("Skewed Values:", list(skew.values.iter().sorted().map(list)));
        if !skew.locations.is_empty() {
            let locations = thrift_text::skewed_locations(skew);
            page.field("Skewed Value to Path:", &locations);
            page.field("Skewed Value to Truncated Path:", locations);
        }
    }
    page.parameters("Storage Desc Params:", &storage.serde.parameters, escape_all);
}

/// A time as Java's `Date` prints it.
fn time(seconds: i64, settings: &Settings) -> String {
    match DateTime::from_timestamp(seconds, 0).filter(|_| seconds != 0) {
        Some(time) => time.with_timezone(&settings.time_zone()).format("%a %b %d %H:%M:%S %Z %Y").to_string(),
        None => "UNKNOWN".into(),
    }
}
