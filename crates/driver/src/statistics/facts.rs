//! The catalog's statistics of what a scan reads, for the optimizer to estimate from in place of samples.

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use skep_analyzer::{HiveTable, Portion};
use skep_config::keys;
use skep_error::Result;
use skep_exec::{ScanPart, ScanSpec};
use skep_functions::from_engine;
use skep_metastore::{ColumnStatistics, Parameters, StorageDescriptor, Table};
use skep_plan::{ColumnFacts, ScanFacts};
use skep_statistics::Bound;
use skep_types::HiveType;
use skep_warehouse::{accurate_columns, accurate_row_count, add_column_statistics, describes_files};

use super::key_text;
use crate::Session;

/// The statistics of more partitions than this take longer to fetch than a sample does.
pub(super) const FEW_PARTITIONS: usize = 32;

/// What the catalog has of a table without partitions, or of one partition.
pub(super) struct Entry {
    pub values: Vec<String>,
    pub storage: StorageDescriptor,
    pub parameters: Parameters,
}

/// Statistics are of use only to a plan that `has_joins`.
pub(crate) async fn facts(
    source: &HiveTable,
    spec: &ScanSpec,
    has_joins: bool,
    session: &Session,
) -> Result<ScanFacts> {
    let (table, unknown) = (source.table.as_ref(), ScanFacts { is_hinted: source.is_hinted, ..ScanFacts::default() });
    let is_whole = source.portion == Portion::All && spec.store.is_none();
    if !has_joins || !is_whole || !(1..=FEW_PARTITIONS).contains(&spec.parts.len()) {
        return Ok(unknown);
    }
    let Some(entries) = entries(table, &spec.parts, session).await? else { return Ok(unknown) };
    let count = |(entry, part): (&Entry, &ScanPart)| {
        accurate_row_count(&entry.parameters).filter(|_| describes_files(&entry.parameters, &part.files))
    };
    let Some(rows) = entries.iter().zip(&spec.parts).map(count).sum() else { return Ok(unknown) };
    let mut measured: HashMap<String, Vec<ColumnStatistics>> = HashMap::new();
    for entry in &entries {
        let current = accurate_columns(&entry.parameters);
        if current.is_empty() {
            break;
        }
        for statistics in session.warehouse().metastore().column_statistics(table, &entry.values).await? {
            if current.contains(&statistics.column) {
                measured.entry(statistics.column.clone()).or_default().push(statistics);
            }
        }
    }
    let columns = table.storage.columns.iter().map(|column| {
        let parts = measured.remove(&column.name).filter(|parts| parts.len() == entries.len())?;
        let total = parts.into_iter().reduce(add_column_statistics).filter(|total| total.describes(column))?;
        let has_span = column.ty.is_integer() || column.ty == HiveType::Date;
        let bound = |text: &Option<String>| Bound::parse(text.as_deref()?, &column.ty)?.number().try_into().ok();
        Some(ColumnFacts {
            nulls: total.nulls.try_into().ok()?,
            distinct: total.distinct.and_then(|count| count.try_into().ok()),
            span: bound(&total.low).zip(bound(&total.high)).filter(|(low, high)| has_span && low <= high),
        })
    });
    Ok(ScanFacts { rows: Some(rows), columns: columns.collect(), ..unknown })
}

/// One for each part, unless some partition is not named as its values print.
pub(super) async fn entries(table: &Table, parts: &[ScanPart], session: &Session) -> Result<Option<Vec<Entry>>> {
    if !table.is_partitioned() {
        let (storage, parameters) = (table.storage.clone(), table.parameters.clone());
        return Ok(Some(vec![Entry { values: Vec::new(), storage, parameters }]));
    }
    let settings = session.settings();
    let text = |value: &ScalarValue, ty: &HiveType| -> Result<String> {
        if value.is_null() {
            return Ok(settings.text(keys::EXEC_DEFAULT_PARTITION_NAME).to_owned());
        }
        let text =
            skep_types::cast(&value.to_array().map_err(from_engine)?, ty, &HiveType::String, settings.time_zone())?;
        Ok(key_text(&ScalarValue::try_from_array(&text, 0).map_err(from_engine)?))
    };
    let values = parts.iter().map(|part| {
        part.partition_values.iter().zip(&table.partition_keys).map(|(value, key)| text(value, &key.ty)).collect()
    });
    let values: Vec<Vec<String>> = values.collect::<Result<_>>()?;
    let partitions = session.warehouse().metastore().partitions_by_values(table, &values).await?;
    let mut found: HashMap<_, _> = partitions.into_iter().map(|found| (found.values.clone(), found)).collect();
    let entry = |(values, part): (Vec<String>, &ScanPart)| {
        let found = found.remove(&values).filter(|found| found.storage.location.as_ref() == Some(&part.location))?;
        Some(Entry { values, storage: found.storage, parameters: found.parameters })
    };
    Ok(values.into_iter().zip(parts).map(entry).collect())
}
