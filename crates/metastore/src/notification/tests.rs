use std::time::Duration;

use serde_json::Value;
use skep_types::HiveType;
use tempfile::TempDir;

use crate::*;

/// With the events 1 and 2, which create `db` and `db.t`.
async fn store() -> (TempDir, Metastore, Table) {
    let (home, store) = crate::tests::store().await;
    let keys = ["z", "a"].map(|name| FieldSchema::new(name, HiveType::String));
    let table = Table { name: TableName::new("db", "t"), partition_keys: keys.into(), ..Table::default() };
    store.apply(&[Change::CreateTable(table.clone())]).await.unwrap();
    (home, store, table)
}

fn partition(number: usize) -> Partition {
    Partition { values: vec![number.to_string(), "x".into()], ..Partition::default() }
}

fn add(table: &Table, number: usize) -> Change {
    Change::AddPartition { table: table.name.clone(), partition: partition(number) }
}

async fn ids(store: &Metastore, after: i64, limit: u16) -> Vec<i64> {
    store.notifications(after, limit).await.unwrap().0.iter().map(|event| event.id).collect()
}

#[tokio::test]
async fn a_transaction_that_does_not_commit_leaves_no_event_and_no_gap() {
    let (_home, store, table) = store().await;
    assert!(store.apply(&[add(&table, 1), Change::DropDatabase("db".into())]).await.is_err());
    store.begin().await.unwrap().apply(&[add(&table, 1)]).await.unwrap();
    store.clone().without_notifications().apply(&[add(&table, 2)]).await.unwrap();
    store.apply(&[add(&table, 3)]).await.unwrap();

    let (events, extent) = store.notifications(2, 10).await.unwrap();
    assert_eq!((events.len(), extent), (1, LogExtent { first: 1, last: 3, published: None }));
    // Readers take the keys in the order in which they are written.
    assert!(events[0].short_message().ends_with(r#""partitions":[{"z":"3","a":"x"}]}"#));
}

#[tokio::test]
async fn long_runs_are_read_from_any_id() {
    let (_home, store, table) = store().await;
    store.apply(&Vec::from_iter((0..600).map(|number| add(&table, number)))).await.unwrap();
    let alter = |number| {
        let mut partition = partition(number);
        partition.storage.input_format = "new".into();
        Change::AlterPartition { table: table.name.clone(), values: partition.values.clone(), partition }
    };
    store.apply(&Vec::from_iter((0..600).map(alter))).await.unwrap();

    let events = store.notifications(2, 1000).await.unwrap().0;
    let messages: Vec<Value> = events.iter().map(|event| serde_json::from_str(&event.message()).unwrap()).collect();
    let (added, altered) = messages.split_at(3);
    assert_eq!(added.iter().map(|added| added["partitionListJson"].as_array().unwrap().len()).sum::<usize>(), 600);
    assert!(
        altered.iter().map(|altered| &altered["keyValues"]["z"]).eq(&Vec::from_iter((0..600).map(|z| z.to_string())))
    );
    let is_new = |key| altered[599][key].as_str().unwrap().contains("new");
    assert_eq!(["partitionObjBeforeJson", "partitionObjAfterJson"].map(is_new), [false, true]);

    assert_eq!(ids(&store, 5, 1).await, [6]);
    assert_eq!(ids(&store, 259, 4).await, [260, 261, 262, 263]);
    assert_eq!(ids(&store, 604, 4).await, [605]);
    assert!(ids(&store, i64::MAX, 4).await.is_empty());
}

#[tokio::test]
async fn old_events_are_pruned_once_they_are_published() {
    let (_home, store, table) = store().await;
    store.keep_notifications_for(Duration::ZERO).await.unwrap();
    store.start_publishing().await.unwrap();
    store.apply(&[add(&table, 1)]).await.unwrap();
    store.apply(&[add(&table, 2)]).await.unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;

    store.start_publishing().await.unwrap();
    store.apply(&[add(&table, 3)]).await.unwrap();
    assert_eq!(ids(&store, 0, 10).await, [3, 4, 5]);
    store.mark_published(3).await.unwrap();
    store.apply(&[add(&table, 4)]).await.unwrap();
    assert_eq!(ids(&store, 0, 1).await, [4]);
    store.stop_publishing().await.unwrap();
    store.apply(&[add(&table, 5)]).await.unwrap();
    assert!(store.log_extent().await.unwrap().first >= 5);
}
