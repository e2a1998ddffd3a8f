use std::slice;

use skep_error::Code;
use skep_types::HiveType;
use sqlx::{AnyConnection, Connection, Executor};
use tempfile::TempDir;

use crate::*;

/// In PostgreSQL when `.ci/postgres` names a server.
pub(crate) async fn store() -> (TempDir, Metastore) {
    store_in(std::env::var("SKEP_POSTGRES_ADDRESS").ok()).await
}

async fn store_in(server: Option<String>) -> (TempDir, Metastore) {
    let home = TempDir::with_prefix("t").unwrap();
    let store = match server {
        Some(server) => {
            let url = format!("postgres://{server}/skep?currentSchema={}", home.path().file_name().unwrap().display());
            Metastore::open_shared(&url, "skep", "skep-secret").await.unwrap()
        }
        None => Metastore::open(home.path().join("a b?%#/metastore.db")).await.unwrap(),
    };
    let database = Database { name: "db".into(), location: "file:/w".into(), ..Database::default() };
    store.apply(&[Change::CreateDatabase(database)]).await.unwrap();
    (home, store)
}

fn strings(values: &[&str]) -> Vec<String> {
    values.iter().map(|value| value.to_string()).collect()
}

fn parameters(key: &str, value: &str) -> Parameters {
    [(key.into(), value.into())].into()
}

fn table(name: &str) -> Table {
    let nested = "map<string,struct<a:decimal(7,2),b:array<varchar(3)>>>".parse().unwrap();
    let storage = StorageDescriptor {
        columns: vec![
            FieldSchema { comment: Some("it's".into()), ..FieldSchema::new("id", HiveType::Int) },
            FieldSchema::new("m", nested),
        ],
        location: Some(format!("file:/w/{name}")),
        input_format: "in".into(),
        output_format: "out".into(),
        serde: SerDeInfo { name: Some("s".into()), library: "lib".into(), parameters: parameters("field.delim", "\0") },
        compressed: true,
        num_buckets: 4,
        bucket_columns: strings(&["id"]),
        sort_columns: vec![SortColumn { column: "id".into(), ascending: false }],
        skew: Some(SkewedInfo { columns: strings(&["id"]), values: vec![strings(&["1"])], locations: Vec::new() }),
        stored_as_subdirectories: true,
        parameters: parameters("k", "v"),
    };
    Table {
        name: TableName::new("db", name),
        storage,
        partition_keys: vec![FieldSchema::new("ds", HiveType::String), FieldSchema::new("hr", HiveType::Int)],
        parameters: parameters("comment", "é"),
        owner: Some("me".into()),
        owner_type: PrincipalType::Group,
        create_time: 1,
        last_access_time: 2,
        retention: 3,
        ..Table::default()
    }
}

async fn create(store: &Metastore, table: Table) -> Table {
    let name = table.name.clone();
    store.apply(&[Change::CreateTable(table)]).await.unwrap();
    store.table(&name).await.unwrap().unwrap()
}

fn partition(table: &Table, values: &[&str]) -> Partition {
    let location = format!("file:/w/{}/{}", table.name.name, partition_name(&table.partition_keys, values));
    let storage = StorageDescriptor { location: Some(location), ..table.storage.clone() };
    Partition {
        values: strings(values),
        storage,
        parameters: parameters("n", "1"),
        create_time: 5,
        last_access_time: 6,
    }
}

fn add(table: &Table, values: &[&str]) -> Change {
    Change::AddPartition { table: table.name.clone(), partition: partition(table, values) }
}

#[test]
fn names_are_escaped_as_hive_does() {
    assert_eq!(escape_path_name("a b+}é/:=%\n\u{7f}"), "a b+}é%2F%3A%3D%25%0A%7F");
    assert_eq!(unescape_path_name("a%2Fb%zz%+1%é%"), "a/b%zz%+1%é%");
    assert_eq!(partition_name(&table("t").partition_keys, &["", "1"]), "ds=__HIVE_DEFAULT_PARTITION__/hr=1");
}

#[tokio::test]
async fn a_table_comes_back_as_it_went_in() {
    let (_home, store) = store().await;
    let stored = create(&store, table("t")).await;
    assert_eq!(stored, Table { id: stored.id, ..table("t") });

    store.apply(&[Change::DropTable(stored.name.clone())]).await.unwrap();
    assert_ne!(create(&store, table("t")).await.id, stored.id);
}

#[tokio::test]
async fn the_external_parameter_decides_the_kind() {
    let (_home, store) = store().await;
    let declared = create(&store, Table { kind: TableKind::External, ..table("a") }).await;
    let marked = create(&store, Table { parameters: parameters("EXTERNAL", "true"), ..table("b") }).await;
    assert_eq!((declared.kind, marked.kind), (TableKind::Managed, TableKind::External));
}

#[tokio::test]
async fn changes_apply_all_or_none() {
    let (_home, store) = store().await;
    let error = store.apply(&[Change::CreateTable(table("t")), Change::CreateTable(table("t"))]).await.unwrap_err();
    assert_eq!(error.code(), Some(Code::TableExists));
    assert!(store.table_names("db").await.unwrap().is_empty());

    create(&store, table("t")).await;
    let error = store.apply(&[Change::DropDatabase("db".into())]).await.unwrap_err();
    assert_eq!(error.message(), "Database db is not empty. One or more tables exist.");
}

#[tokio::test]
async fn partitions_keep_their_columns_when_the_table_changes() {
    let (_home, store) = store().await;
    let old = create(&store, table("t")).await;
    store.apply(&[add(&old, &["a/b=%", "1"])]).await.unwrap();
    let mut name = old.name.clone();
    let mut new = Table { name: TableName::new("db", "u"), ..old.clone() };
    for column in ["x", "y"] {
        new.storage.columns.push(FieldSchema::new(column, HiveType::Date));
        store.apply(&[Change::AlterTable { name, table: new.clone() }]).await.unwrap();
        name = new.name.clone();
    }
    store.apply(&[add(&new, &["b", "1"])]).await.unwrap();

    assert_eq!(store.tables("db").await.unwrap(), slice::from_ref(&new));
    let expected = [partition(&old, &["a/b=%", "1"]), partition(&new, &["b", "1"])];
    assert_eq!(store.partitions(&new).await.unwrap(), expected);
}

#[tokio::test]
async fn a_run_of_partition_changes_has_the_effect_of_each_in_turn() {
    let (_home, store) = store().await;
    let table = create(&store, table("t")).await;
    let name = || table.name.clone();
    let rename = |from, to| Change::AlterPartition {
        table: name(),
        values: strings(&[from, "1"]),
        partition: Partition { create_time: 9, ..partition(&table, &[to, "1"]) },
    };
    let drop = |ds| Change::DropPartition { table: name(), values: strings(&[ds, "1"]) };
    store.apply(&[add(&table, &["a", "1"]), add(&table, &["b", "1"])]).await.unwrap();
    store.apply(&[drop("a"), rename("b", "a"), add(&table, &["c", "1"]), rename("c", "d"), drop("d")]).await.unwrap();

    let expected = Partition { create_time: 9, ..partition(&table, &["a", "1"]) };
    assert_eq!(store.partitions(&table).await.unwrap(), [expected]);
    assert_eq!(store.apply(&[drop("b")]).await.unwrap_err().code(), Some(Code::PartitionNotFound));
    assert!(store.apply(&[add(&table, &["a", "1"])]).await.unwrap_err().message().contains("already exists"));
    assert!(store.apply(&[add(&table, &["a"])]).await.is_err());
}

#[tokio::test]
async fn many_partitions_are_added_and_found_in_batches() {
    let (_home, store) = store().await;
    let table = create(&store, table("t")).await;
    let values: Vec<_> = (0..1000).map(|hour| strings(&["d", &format!("{hour:04}")])).collect();
    store.apply(&Vec::from_iter(values.iter().map(|values| add(&table, &["d", &values[1]])))).await.unwrap();
    assert_eq!(store.partition_values(&table).await.unwrap(), values);

    let wanted: Vec<_> = values.iter().step_by(3).rev().cloned().chain([strings(&["no", "1"])]).collect();
    let found = store.partitions_by_values(&table, &wanted).await.unwrap();
    assert!(found.iter().map(|partition| &partition.values).eq(values.iter().step_by(3)));
}

#[tokio::test]
async fn column_statistics_follow_their_partition() {
    let (_home, store) = store().await;
    let table = create(&store, table("t")).await;
    let statistics = vec![ColumnStatistics {
        column: "id".into(),
        ty: HiveType::Int,
        nulls: 1,
        distinct: Some(2),
        low: Some("-3".into()),
        high: Some("4".into()),
        average_length: Some(4.0),
        max_length: None,
        trues: None,
        falses: None,
        bit_vector: Some(b"HLL\xa0".to_vec()),
        histogram: None,
        last_analyzed: 7,
    }];
    let (name, a, b) = (|| table.name.clone(), strings(&["a", "1"]), strings(&["b", "1"]));
    let changes = [
        add(&table, &["a", "1"]),
        Change::SetColumnStatistics { table: name(), values: a.clone(), statistics: statistics.clone() },
        Change::AlterPartition { table: name(), values: a, partition: partition(&table, &["b", "1"]) },
    ];
    store.apply(&changes).await.unwrap();
    assert_eq!(store.column_statistics(&table, &b).await.unwrap(), statistics);

    store.apply(&[Change::DropPartition { table: name(), values: b.clone() }, add(&table, &["b", "1"])]).await.unwrap();
    assert_eq!(store.column_statistics(&table, &b).await.unwrap(), []);
}

#[tokio::test]
async fn claims_are_found_by_whole_path_components() {
    let (_home, store) = store().await;
    let table_t = create(&store, table("t")).await;
    for neighbour in ["t0", "t-1", "t.db", "tt"] {
        create(&store, table(neighbour)).await;
    }
    store.apply(&[add(&table_t, &["a", "1"])]).await.unwrap();
    let claims = store.begin().await.unwrap().claims_within("file:/w/t").await.unwrap();
    let claimants: Vec<_> = claims.iter().map(|claim| claim.claimant.to_string()).collect();
    assert_eq!(claimants, ["table db.t", "a partition of db.t"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_creators_share_one_store() {
    let home = TempDir::new().unwrap();
    let path = home.path().join("metastore.db");
    let racers = Vec::from_iter((0..6).map(|number| {
        let path = path.clone();
        tokio::spawn(async move {
            let database = Database { name: format!("db{number}"), ..Database::default() };
            Metastore::open(path).await?.apply(&[Change::CreateDatabase(database)]).await
        })
    }));
    for racer in racers {
        racer.await.unwrap().unwrap();
    }
    assert_eq!(Metastore::open(path).await.unwrap().database_names().await.unwrap().len(), 6);
}

#[tokio::test]
async fn a_store_from_a_newer_version_is_refused_by_name() {
    let home = TempDir::new().unwrap();
    let path = home.path().join("metastore.db");
    Metastore::open(&path).await.unwrap();
    let mut connection = AnyConnection::connect(&format!("sqlite://{}", path.display())).await.unwrap();
    connection.execute("INSERT INTO migrations VALUES (99, '7.0.0')").await.unwrap();

    let error = Metastore::open(&path).await.unwrap_err();
    assert!(error.message().contains(&format!("{} has schema version 99, from skep 7.0.0", path.display())), "{error}");
}

fn constraint(name: &str, kind: ConstraintKind) -> Constraint {
    Constraint { name: name.into(), kind, columns: strings(&["id"]), enabled: false, rely: true }
}

#[tokio::test]
async fn a_store_of_the_first_version_is_migrated() {
    let (home, store) = store_in(None).await;
    let old = create(&store, table("t")).await;
    let added = partition(&old, &["a", "1"]);
    store.apply(&[Change::AddPartition { table: old.name.clone(), partition: added.clone() }]).await.unwrap();
    // The same rows, in a file that has had only the first migration.
    let path = home.path().join("first.db");
    let mut connection = AnyConnection::connect(&format!("sqlite://{}?mode=rwc", path.display())).await.unwrap();
    connection.execute(include_str!("../migrations/0001_catalog.sql")).await.unwrap();
    let attach = sqlx::query("ATTACH $1 AS new").bind(home.path().join("a b?%#/metastore.db").display().to_string());
    connection.execute(attach).await.unwrap();
    let copy = "CREATE TABLE migrations (version BIGINT PRIMARY KEY, applied_by TEXT);
        INSERT INTO migrations VALUES (1, '0.1.0');
        INSERT INTO databases SELECT * FROM new.databases; INSERT INTO tables SELECT * FROM new.tables;
        INSERT INTO columns SELECT * FROM new.columns; INSERT INTO partitions SELECT * FROM new.partitions;
        INSERT INTO storage_descriptors SELECT * FROM new.storage_descriptors";
    connection.execute(copy).await.unwrap();
    connection.close().await.unwrap();

    let migrated = Metastore::open(&path).await.unwrap();
    assert_eq!(migrated.table(&old.name).await.unwrap().as_ref(), Some(&old));
    assert_eq!(migrated.partitions(&old).await.unwrap(), [added]);
    let new = Table { constraints: vec![constraint("k", ConstraintKind::PrimaryKey)], ..old.clone() };
    migrated.apply(&[Change::AlterTable { name: old.name.clone(), table: new.clone() }]).await.unwrap();
    assert_eq!(migrated.table(&old.name).await.unwrap(), Some(new));
}

#[tokio::test]
async fn a_foreign_key_outlives_its_key_but_not_its_columns() {
    let (_home, store) = store().await;
    let key = constraint("k", ConstraintKind::PrimaryKey);
    let mut parent = create(&store, Table { constraints: vec![key], ..table("parent") }).await;
    let key = ParentKey { table: parent.name.clone(), name: "k".into(), columns: strings(&["id"]) };
    let constraints = vec![constraint("f", ConstraintKind::ForeignKey(key))];
    let child = create(&store, Table { constraints: constraints.clone(), ..table("child") }).await;

    parent.constraints.clear();
    store.apply(&[Change::AlterTable { name: parent.name.clone(), table: parent.clone() }]).await.unwrap();
    assert_eq!(store.table(&child.name).await.unwrap().unwrap().constraints, constraints);
    parent.storage.columns[0].name = "renamed".into();
    store.apply(&[Change::AlterTable { name: parent.name.clone(), table: parent }]).await.unwrap();
    assert_eq!(store.table(&child.name).await.unwrap().unwrap().constraints, []);
}

#[tokio::test]
async fn a_foreign_key_follows_its_parent() {
    let (_home, store) = store().await;
    let refers_to = |name: &str| {
        let parent = ParentKey { table: TableName::new("db", name), name: "k".into(), columns: strings(&["id"]) };
        constraint("f", ConstraintKind::ForeignKey(parent))
    };
    let own = vec![refers_to("parent"), constraint("k", ConstraintKind::Unique)];
    let parent = create(&store, Table { constraints: own.clone(), ..table("parent") }).await;
    assert_eq!(parent.constraints, own);
    let child = create(&store, Table { constraints: vec![refers_to("parent")], ..table("child") }).await;

    let renamed = Table { name: TableName::new("db", "renamed"), ..parent.clone() };
    store.apply(&[Change::AlterTable { name: parent.name, table: renamed.clone() }]).await.unwrap();
    assert_eq!(store.table(&child.name).await.unwrap().unwrap().constraints, [refers_to("renamed")]);
    store.apply(&[Change::DropTable(renamed.name)]).await.unwrap();
    assert_eq!(store.table(&child.name).await.unwrap().unwrap().constraints, []);
}

#[test]
fn export_metadata_is_read_back() {
    let table = Table { owner_type: PrincipalType::User, ..table("t") };
    let metadata = ExportMetadata { partitions: vec![partition(&table, &["a/\"b", "1"])], table };
    let text = metadata.to_json();
    assert_eq!(ExportMetadata::from_json(&text).unwrap(), metadata);

    let with_locations = text.replace(r#"\"str\",0,{}]"#, r#"\"str\",1,{[\"str\",1,\"}\"]:\"file:/a\"}]"#);
    assert_ne!(with_locations, text);
    assert_eq!(ExportMetadata::from_json(&with_locations).unwrap(), metadata);
    assert!(ExportMetadata::from_json(&text.replace("0.2", "1.0")).is_err());
    assert!(ExportMetadata::from_json(r#"{"version":"0.2","table":"[]"}"#).is_err());
}
