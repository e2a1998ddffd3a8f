//! Readers and writers at the same time. Locks belong to open files, so tasks contend just as processes do.

use skep_error::Kind;
use skep_metastore::parameter::NUM_ROWS;

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_inserts_all_arrive() {
    let site = Arc::new(Site::new().await);
    let table = site.create(table("t", &["p"])).await;
    let writers = Vec::from_iter((0..4).map(|writer| {
        let (site, table) = (site.clone(), table.clone());
        tokio::spawn(async move {
            for turn in 0..5 {
                site.write(&table, &["a"], &[&format!("{writer}{turn}")], false).await;
            }
        })
    }));
    for writer in writers {
        writer.await.unwrap();
    }
    let mut rows = site.rows("t").await;
    rows.sort();
    assert_eq!(rows, Vec::from_iter((0..20).map(|row| format!("{}{}", row / 5, row % 5))));
    assert_eq!(site.warehouse.metastore().partitions(&table).await.unwrap()[0].parameters[NUM_ROWS], "20");
    site.assert_nothing_is_left_over();
}

#[tokio::test(flavor = "multi_thread")]
async fn readers_see_one_generation_of_a_statement() {
    for lacks_exchange in [false, true] {
        let site = Arc::new(Site::new().await);
        let tables = [site.create(table("t", &[])).await, site.create(table("u", &[])).await];
        site.create(external("alias", &site.location("home/warehouse/t"))).await;
        let warehouse = site.with_faults(Faults { lacks_exchange, ..Faults::default() });
        let writer = tokio::spawn(async move {
            for generation in (0..30).map(|generation| generation.to_string()) {
                let mut tx = warehouse.begin();
                tables.iter().for_each(|table| insert(&mut tx, table, &[], &[generation.as_str(); 3], true).unwrap());
                tx.commit().await.unwrap();
            }
        });
        while !writer.is_finished() {
            let files = list(&site.warehouse, &["alias", "u"]).await.unwrap();
            let rows = [read(&files), read(&files), read(&files)].concat();
            assert!(rows.is_empty() || rows == vec![rows[0].clone(); 18], "{rows:?}");
        }
        writer.await.unwrap();
    }
}

#[tokio::test]
async fn a_listed_file_is_followed_through_a_rename_an_overwrite_and_a_drop() {
    let site = Site::new().await;
    let old = site.create(table("t", &[])).await;
    site.write(&old, &[], &["first"], false).await;
    let first = list(&site.warehouse, &["t"]).await.unwrap();
    site.run(|tx| tx.alter_table(old.clone(), Table { name: TableName::new("default", "u"), ..old })).await.unwrap();
    let renamed = site.table("u").await.unwrap();
    site.write(&renamed, &[], &["later"], true).await;
    let later = list(&site.warehouse, &["u"]).await.unwrap();
    site.run(|tx| tx.drop_table(renamed, false)).await.unwrap();
    assert_eq!([read(&first), read(&later)].concat(), ["first", "later"]);
}

#[tokio::test]
async fn a_collected_file_is_never_mistaken_for_one_that_reuses_its_inode() {
    let site = Site::within(TempDir::new().unwrap()).await;
    let table = site.create(table("t", &[])).await;
    site.write(&table, &[], &["old"], true).await;
    let listed = list(&site.warehouse, &["t"]).await.unwrap();
    for _ in 0..3 {
        site.write(&table, &[], &["new"], true).await;
        site.collect_all();
        assert_eq!(listed[0].open().err().unwrap().kind(), Kind::Conflict);
    }
}

#[tokio::test]
async fn a_commit_fails_if_its_table_was_replaced_or_altered() {
    let site = Site::new().await;
    let first = site.create(table("t", &[])).await;
    site.run(|tx| tx.drop_table(first.clone(), false)).await.unwrap();
    let second = site.create(table("t", &[])).await;
    let mut altered = second.clone();
    altered.storage.columns.push(FieldSchema::new("d", HiveType::Int));
    site.run(|tx| tx.alter_table(second.clone(), altered)).await.unwrap();
    for stale in [first, second] {
        let error = site.run(|tx| insert(tx, &stale, &[], &["row"], false).unwrap()).await.unwrap_err();
        assert_eq!(error.kind(), Kind::Conflict);
    }
    assert!(site.rows("t").await.is_empty());
}

#[tokio::test]
async fn altering_a_table_keeps_statistics_written_since_it_was_read() {
    let site = Site::new().await;
    let old = site.create(table("t", &[])).await;
    site.write(&old, &[], &["row"], false).await;
    let mut new = old.clone();
    new.parameters.insert("comment".into(), "hello".into());
    site.run(|tx| tx.alter_table(old, new)).await.unwrap();
    let parameters = site.table("t").await.unwrap().parameters;
    assert_eq!((parameters[NUM_ROWS].as_str(), parameters["comment"].as_str()), ("1", "hello"));
}

#[tokio::test]
async fn collection_spares_a_statement_that_is_still_running() {
    let site = Site::new().await;
    let table = site.create(table("t", &[])).await;
    let mut tx = site.warehouse.begin();
    insert(&mut tx, &table, &[], &["row"], false).unwrap();
    site.put("home/staging/abandoned/new-1/part-0", "left by a killed process");
    site.collect_all();
    tx.commit().await.unwrap();
    assert_eq!(site.rows("t").await, ["row"]);
    site.assert_nothing_is_left_over();
}

/// A remote file opens, and it is the first read that fails.
pub(super) async fn read_a_replaced_file(site: Site) {
    let table = site.create(table("t", &[])).await;
    site.write(&table, &[], &["old"], true).await;
    let listed = list(&site.warehouse, &["t"]).await.unwrap();
    site.put("home/warehouse/t/000000_0", "new\n");
    assert!(listed[0].open().unwrap().read_exact(&mut [0]).is_err());
}
