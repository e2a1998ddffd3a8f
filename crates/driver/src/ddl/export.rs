//! `EXPORT`: a copy of a table's files in Hive's layout, beside a description of the table.

use skep_analyzer::PartitionFilter;
use skep_error::Result;
use skep_metastore::{ExportMetadata, Table, partition_name};
use skep_warehouse::{Transaction, location};

use super::partitions;
use crate::Session;

pub(super) async fn declare(
    table: &Table,
    wanted: &[Option<String>],
    target: &str,
    transaction: &mut Transaction,
    session: &Session,
) -> Result<()> {
    let metastore = session.warehouse().metastore();
    let snapshot = session.warehouse().snapshot(std::slice::from_ref(&table.name)).await?;
    // Statistics must describe the files that are listed, so the table is read again under the snapshot.
    let table = metastore.table(&table.name).await?.filter(|now| now.id == table.id).unwrap_or_else(|| table.clone());
    snapshot.fix_moment(&table).await?;
    let all = metastore.partition_values(&table).await?;
    let chosen = partitions::matching(&table, &all, &PartitionFilter::matching(wanted), session.settings())?;
    let partitions = metastore.partitions_by_values(&table, &chosen).await?;
    let (names, locations): (Vec<_>, Vec<_>) = if table.is_partitioned() {
        let places = partitions.iter().map(|partition| (&partition.values, partition.storage.location.clone()));
        places.filter_map(|(values, place)| Some((directory(&table, values), place?))).unzip()
    } else {
        (vec![directory(&table, &[])], vec![location::of_table(&table)?.to_owned()])
    };
    let target = location::normalize(target)?;
    let files = if table.is_transactional() {
        let layouts = session.warehouse().layouts(&snapshot, &table, locations).await?;
        drop(snapshot);
        crate::acid::files_to_export(&table, layouts, &target, transaction, session).await?
    } else {
        let listings = snapshot.list_each(locations).await?.into_iter();
        listings.map(|files| files.into_iter().map(|file| (file, None)).collect()).collect()
    };
    let directories = names.into_iter().zip(files).collect();
    transaction.export(&target, &ExportMetadata { table, partitions }.to_json(), directories)
}

/// Where in an export the files of a partition are, or with no values those of the table.
pub(super) fn directory(table: &Table, values: &[String]) -> String {
    if values.is_empty() { "data".into() } else { partition_name(&table.partition_keys, values) }
}
