//! `SHOW TABLE EXTENDED`: each table's definition in brief, and a summary of its files.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use itertools::Itertools;
use skep_analyzer::NamePattern;
use skep_error::{Code, Error, Result};
use skep_metastore::{FieldSchema, Parameters, Partition, StorageDescriptor, Table};
use skep_warehouse::{DataFile, Storage, location};

use super::partitions;
use super::thrift_text::{self, class, or_null};
use crate::Session;

/// Where the names of types in Thrift's language are not Hive's.
const THRIFT_TYPES: [(&str, &str); 6] = [
    ("boolean", "bool"),
    ("tinyint", "byte"),
    ("smallint", "i16"),
    ("int", "i32"),
    ("bigint", "i64"),
    ("array", "list"),
];

pub(super) struct Status {
    pub table: Table,
    /// The partition's, if one was named.
    pub storage: StorageDescriptor,
    /// Figures under their labels. A view has none.
    pub files: Vec<(&'static str, u64)>,
}

pub(super) async fn find(
    database: &str,
    pattern: &NamePattern,
    partition: Option<&Parameters>,
    session: &Session,
) -> Result<Vec<Status>> {
    let mut found = Vec::new();
    let tables = session.warehouse().metastore().tables(database).await?;
    for table in tables.into_iter().filter(|table| pattern.matches(&table.name.name)) {
        if !session.may_select(&table, skep_analyzer::Columns::All).await? {
            continue;
        }
        let partition = match partition {
            Some(written) => Some(find_partition(&table, written, session).await?),
            None => None,
        };
        let storage = partition.as_ref().map_or(&table.storage, |partition| &partition.storage).clone();
        let files = if table.is_view() { Vec::new() } else { file_summary(&table, partition, session).await? };
        found.push(Status { table, storage, files });
    }
    Ok(found)
}

pub(super) fn lines(Status { table, storage, files }: &Status) -> Vec<String> {
    let keys = table.is_partitioned().then(|| thrift_struct("partition_columns", &table.partition_keys));
    let handled = table.storage_handler().and_then(|class| Some(skep_handlers::storage_handler(class).ok()?.classes()));
    let definition = [
        format!("tableName:{}", table.name.name),
        format!("owner:{}", or_null(table.owner.as_deref())),
        format!("location:{}", or_null(storage.location.as_deref())),
        format!("inputformat:{}", handled.map_or(class(&storage.input_format), |own| own.input_format)),
        format!("outputformat:{}", handled.map_or(class(&storage.output_format), |own| own.output_format)),
        format!("columns:{}", thrift_struct("columns", &table.storage.columns)),
        format!("partitioned:{}", table.is_partitioned()),
        format!("partitionColumns:{}", keys.unwrap_or_default()),
    ];
    let files = files.iter().map(|(label, value)| format!("{label}:{value}"));
    definition.into_iter().chain(files).chain([String::new()]).collect()
}

async fn find_partition(table: &Table, written: &Parameters, session: &Session) -> Result<Partition> {
    match partitions::written_values(table, written, session.settings()) {
        Some(values) => partitions::find(table, &values, session).await,
        None => Err(Error::coded(Code::PartitionNotFound, thrift_text::map(written))),
    }
}

fn thrift_struct(name: &str, columns: &[FieldSchema]) -> String {
    let field = |column: &FieldSchema| {
        let ty = column.ty.to_string();
        let words = ty.split_inclusive(['<', '>', ',', ':']).map(|piece| {
            let word = piece.trim_end_matches(['<', '>', ',']);
            let thrift = THRIFT_TYPES.iter().find(|(hive, _)| *hive == word);
            thrift.map_or(piece.to_owned(), |(hive, thrift)| piece.replacen(hive, thrift, 1))
        });
        format!("{} {}", words.collect::<String>(), column.name)
    };
    format!("struct {name} {{ {}}}", columns.iter().map(field).format(", "))
}

/// Of one partition, or else of the whole table.
async fn file_summary(
    table: &Table,
    partition: Option<Partition>,
    session: &Session,
) -> Result<Vec<(&'static str, u64)>> {
    let snapshot = session.warehouse().snapshot(std::slice::from_ref(&table.name)).await?;
    let places =
        |partitions: Vec<Partition>| partitions.into_iter().filter_map(|found| found.storage.location).collect();
    let locations: Vec<String> = match partition {
        Some(partition) => places(vec![partition]),
        None if table.is_partitioned() => places(session.warehouse().metastore().partitions(table).await?),
        None => vec![location::of_table(table)?.into()],
    };
    let files: Vec<DataFile> = snapshot.list_each(locations.clone()).await?.concat();
    drop(snapshot);

    let directories = locations.iter().chain(&table.storage.location).filter_map(|place| location::to_path(place).ok());
    let paths = directories.chain(files.iter().map(|file| file.path.clone())).collect();
    let storage = session.storage().clone();
    let times = tokio::task::spawn_blocking(move || latest_times(paths, &storage));
    let (accessed, modified) = times.await.map_err(Error::internal)??;
    let sizes = || files.iter().map(|file| file.size);
    Ok(vec![
        ("totalNumberFiles", files.len() as u64),
        ("totalFileSize", sizes().sum()),
        ("maxFileSize", sizes().max().unwrap_or(0)),
        ("minFileSize", sizes().min().unwrap_or(0)),
        ("lastAccessTime", accessed),
        ("lastUpdateTime", modified),
    ])
}

/// When any of the paths was last read and last written, in milliseconds since the epoch.
fn latest_times(paths: Vec<PathBuf>, storage: &Storage) -> Result<(u64, u64)> {
    let millis = |time: Option<SystemTime>| {
        time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_millis() as u64
    };
    let (remote, local): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| location::is_remote(path));
    let storage = storage.preloaded(remote.clone())?;
    let objects = remote.iter().filter_map(|path| storage.status(path).ok()?);
    let files = local.iter().filter_map(|path| path.metadata().ok());
    let times = files.map(|status| (millis(status.accessed().ok()), millis(status.modified().ok())));
    let times = times.chain(objects.map(|status| (0, status.modified.max(0) as u64 * 1000)));
    Ok(times.fold((0, 0), |latest, times| (latest.0.max(times.0), latest.1.max(times.1))))
}
