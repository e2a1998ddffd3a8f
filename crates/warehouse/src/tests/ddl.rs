//! Which directories are made, moved and deleted when the catalog changes.

use std::os::unix::fs::symlink;

use skep_metastore::{Database, Partition};

use super::*;
use crate::NewPartition;

fn trashed(site: &Site) -> Vec<String> {
    site.files("home/trash").iter().map(|file| file.splitn(3, '/').last().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn dropped_data_goes_to_the_trash_unless_purged() {
    let site = Site::new().await;
    for (name, purge) in [("t", false), ("u", true)] {
        let table = site.create(table(name, &[])).await;
        site.write(&table, &[], &["row"], false).await;
        site.run(|tx| tx.drop_table(table, purge)).await.unwrap();
        assert!(!site.path("home/warehouse").join(name).exists());
    }
    assert_eq!((trashed(&site), site.files("home/staging")), (strings(&["t/000000_0=row"]), Vec::new()));
}

#[tokio::test]
async fn external_data_survives_unless_it_is_marked_for_purging() {
    let site = Site::new().await;
    site.put("data/file", "row");
    for (purges, files) in [("false", 1), ("true", 0)] {
        let mut table = external("e", &site.location("data"));
        table.parameters.insert("external.table.purge".into(), purges.into());
        let table = site.create(table).await;
        site.run(|tx| tx.drop_table(table, true)).await.unwrap();
        assert_eq!(site.files("data").len(), files);
    }
}

#[tokio::test]
async fn a_drop_spares_a_directory_that_holds_anything_else() {
    let site = Site::new().await;
    for (name, other) in [("t", "home/warehouse/t"), ("u", "home/warehouse/u/inner")] {
        let table = site.create(table(name, &[])).await;
        site.put(&format!("{other}/file"), "row\n");
        site.create(external(&format!("over_{name}"), &site.location(other))).await;
        site.run(|tx| tx.drop_table(table, true)).await.unwrap();
        assert_eq!(site.rows(&format!("over_{name}")).await, ["row"]);
    }
    let around = site.create(Table { kind: TableKind::Managed, ..external("around", &site.location("")) }).await;
    site.run(|tx| tx.drop_table(around, true)).await.unwrap();
    assert!(site.path("home/metastore.db").exists());
}

#[tokio::test]
async fn a_drop_spares_a_directory_that_another_reaches_by_a_symbolic_link() {
    let site = Site::new().await;
    let mut targets = Vec::new();
    for name in ["t", "u", "v"] {
        let target = site.create(table(name, &[])).await;
        site.write(&target, &[], &[name], false).await;
        targets.push(target);
    }
    for (name, link) in [("t", "outside"), ("u", "home/warehouse/inside"), ("v", "partition")] {
        symlink(site.path("home/warehouse").join(name), site.path(link)).unwrap();
    }
    site.create(external("outside", &site.location("outside"))).await;
    let inside = site.create(table("inside", &[])).await;
    let partitioned = site.create(table("partitioned", &["p"])).await;
    let added = vec![NewPartition { values: strings(&["1"]), location: Some(site.location("partition")) }];
    site.run(|tx| tx.add_partitions(partitioned, added, false)).await.unwrap();

    for target in targets {
        site.run(|tx| tx.drop_table(target, true)).await.unwrap();
    }
    let rows = [site.rows("outside").await, site.rows("inside").await, site.rows("partitioned").await];
    assert_eq!(rows.concat(), ["t", "u", "v"]);

    site.run(|tx| tx.drop_table(inside, true)).await.unwrap();
    assert!(!site.path("home/warehouse/inside").is_symlink());
    assert_eq!(site.files("home/warehouse/u"), ["000000_0=u"]);
}

#[tokio::test]
async fn dropping_a_database_takes_its_tables_only_with_cascade() {
    let site = Site::new().await;
    site.run(|tx| tx.create_database(Database { name: "db".into(), ..Database::default() })).await.unwrap();
    site.put("data/file", "row");
    site.create(Table { name: TableName::new("db", "e"), ..external("e", &site.location("data")) }).await;
    let table = site.create(Table { name: TableName::new("db", "t"), ..table("t", &[]) }).await;
    site.write(&table, &[], &["row"], false).await;
    site.run(|tx| tx.drop_database("db", false)).await.unwrap_err();
    site.run(|tx| tx.drop_database("default", true)).await.unwrap_err();
    assert_eq!(site.files("home/warehouse"), ["db.db/t/000000_0=row"]);

    site.run(|tx| tx.drop_database("db", true)).await.unwrap();
    assert_eq!((trashed(&site), site.files("data")), (strings(&["db.db/t/000000_0=row"]), strings(&["file=row"])));
    assert_eq!(site.warehouse.metastore().database_names().await.unwrap(), ["default"]);
}

#[tokio::test]
async fn partitions_are_added_renamed_truncated_and_dropped_with_their_directories() {
    let site = Site::new().await;
    let table = site.create(table("t", &["x", "y"])).await;
    site.put("data/file", "far\n");
    let added = vec![
        NewPartition { values: strings(&["a/b", ""]), location: None },
        NewPartition { values: strings(&["far", "1"]), location: Some(site.location("data")) },
    ];
    site.run(|tx| tx.add_partitions(table.clone(), added.clone(), false)).await.unwrap();
    site.run(|tx| tx.add_partitions(table.clone(), added.clone(), true)).await.unwrap();
    site.run(|tx| tx.add_partitions(table.clone(), added, false)).await.unwrap_err();
    site.write(&table, &["a/b", ""], &["near"], false).await;
    assert_eq!(site.files("home/warehouse/t"), ["x=a%2Fb/y=__HIVE_DEFAULT_PARTITION__/000000_0=near"]);

    let old = site.warehouse.metastore().partitions(&table).await.unwrap().remove(0);
    let new = Partition { values: strings(&["c", "2"]), ..old.clone() };
    site.run(|tx| tx.alter_partitions(table.clone(), vec![(old, new)])).await.unwrap();
    assert_eq!(site.rows("t").await, ["near", "far"]);
    assert_eq!(site.files("home/warehouse/t"), ["x=c/y=2/000000_0=near"]);

    site.run(|tx| tx.truncate(table.clone(), Some(vec![strings(&["far", "1"])]))).await.unwrap();
    assert_eq!(site.rows("t").await, ["near"]);
    site.run(|tx| tx.drop_partitions(table.clone(), vec![strings(&["c", "2"])], false)).await.unwrap();
    assert_eq!(fs::read_dir(site.path("home/warehouse/t")).unwrap().count(), 0);
    site.run(|tx| tx.drop_table(table, false)).await.unwrap();
    assert!(!site.path("data").exists());
}

#[tokio::test]
async fn a_rename_moves_only_a_managed_table_in_the_default_place() {
    let site = Site::new().await;
    let rename = async |old: Table, name: &str| {
        site.run(|tx| tx.alter_table(old.clone(), Table { name: TableName::new("default", name), ..old })).await
    };
    let managed = site.create(table("t", &["p"])).await;
    site.write(&managed, &["a"], &["row"], false).await;
    site.put("home/warehouse/e/file", "far\n");
    rename(site.create(external("e", &site.location("home/warehouse/e"))).await, "f").await.unwrap();
    assert!(rename(managed.clone(), "e").await.unwrap_err().message().contains("already exists"));
    rename(managed, "u").await.unwrap();
    assert_eq!(site.files("home/warehouse"), ["e/file=far", "u/p=a/000000_0=row"]);
    assert_eq!([site.rows("u").await, site.rows("f").await].concat(), ["row", "far"]);
}

#[tokio::test]
async fn a_name_cannot_lead_out_of_the_warehouse() {
    let site = Site::new().await;
    let table = site.create(table("../t", &[])).await;
    assert_eq!(table.storage.location, Some(site.location("home/warehouse/-46--46--47-t")));
}

#[tokio::test]
async fn partition_directories_are_discovered() {
    let site = Site::new().await;
    let table = site.create(table("t", &["x", "y"])).await;
    for file in ["x=a%2Fb/Y=1/f", "x=c/y=2/deeper/f", "x=c/y=file", "x=d/f", "y=1/x=1/f", "_x=e/y=1/f"] {
        site.put(&format!("home/warehouse/t/{file}"), "");
    }
    let found = site.warehouse.snapshot(&[]).await.unwrap().discover_partitions(&table).await.unwrap().partitions;
    let at = |values, directory| NewPartition { values: strings(values), location: Some(site.location(directory)) };
    assert_eq!(found, [at(&["a/b", "1"], "home/warehouse/t/x=a%2Fb/Y=1"), at(&["c", "2"], "home/warehouse/t/x=c/y=2")]);
}
