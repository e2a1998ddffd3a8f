//! The commit protocol on a real HDFS, which `.ci/hdfs` starts.

use hdfs_native::acl::{AclEntry, AclEntryScope, AclEntryType, FsAction};
use hdfs_native::{Client, ClientBuilder};
use skep_config::Settings;

use super::failures::{Statement, break_everywhere, fail_everywhere, interrupt_insert};
use super::proxy::{Break, Proxy};
use super::*;

/// The names of the NameNode's calls that change anything.
const CHANGES: &[&str] = &["rename2", "mkdirs", "delete", "create", "addBlock", "complete"];

pub(super) fn name_node() -> String {
    std::env::var("SKEP_HDFS_ADDRESS").expect("SKEP_HDFS_ADDRESS names the NameNode")
}

pub(super) fn storage() -> Storage {
    let mut settings = Settings::default();
    for (key, value) in [("dfs.client.failover.max.attempts", "0"), ("dfs.blocksize", "4m")] {
        settings.set(key, value).unwrap();
    }
    Storage::new(&settings)
}

async fn site_at(address: &str) -> Site {
    let mut site = Site::new().await;
    site.root = format!("hdfs://{address}/tests/{}", uuid::Uuid::new_v4().simple()).into();
    site.root = location::canonical(&site.root);
    site.warehouse.root = site.path("home/warehouse").into();
    site.warehouse.set_storage(storage());
    site
}

async fn site() -> Site {
    site_at(&name_node()).await
}

/// Another client, and the site's directory as that knows it.
fn outsider(site: &Site) -> (Client, String) {
    let client = ClientBuilder::new().with_url(format!("hdfs://{}", name_node())).with_config_dir("/dev/null");
    (client.build().unwrap(), format!("/tests/{}", location::file_name(&site.root)))
}

macro_rules! failing_everywhere {
    ($($name:ident: $statement:ident),*) => {$(
        mod $name {
            use super::*;

            #[tokio::test]
            #[ignore = "needs HDFS"]
            async fn fails_at_each_step() {
                fail_everywhere(site().await, Statement::$statement, false).await;
            }

            #[tokio::test]
            #[ignore = "needs HDFS"]
            async fn loses_its_connection_at_each_request() {
                let proxy = Proxy::start(name_node(), CHANGES);
                let site = site_at(&proxy.address.to_string()).await;
                let breaks = [Break::LostRequest, Break::LostReply, Break::Outage, Break::Late];
                break_everywhere([&site, &site], Statement::$statement, &proxy, &breaks).await;
            }
        }
    )*};
}

failing_everywhere!(
    overwrite: Overwrite,
    multi_insert: MultiInsert,
    dynamic_partitions: DynamicPartitions,
    create_as_select: CreateAsSelect,
    load_data: Load,
    drop_table: Drop,
    purge_table: Purge,
    rename_table: Rename
);

#[tokio::test]
#[ignore = "needs HDFS"]
async fn a_reader_follows_a_file_of_several_blocks_until_it_is_collected() {
    let site = site().await;
    let old = site.create(table("t", &[])).await;
    let long_row: String = (0..600_000).map(|number| format!("{number:15},")).collect();
    site.write(&old, &[], &[&long_row], true).await;
    let listed = list(&site.warehouse, &["t"]).await.unwrap();

    let new = Table { name: TableName::new("default", "u"), ..old.clone() };
    site.run(|tx| tx.alter_table(old, new)).await.unwrap();
    site.write(&site.table("u").await.unwrap(), &[], &["short"], true).await;
    assert!(read(&listed) == [long_row]);

    site.collect_all();
    let error = listed[0].open().unwrap().read_exact(&mut [0]).unwrap_err();
    assert!(error.to_string().contains("t/000000_0 was changed or removed"), "{error}");
}

#[tokio::test]
#[ignore = "needs HDFS"]
async fn a_reader_fails_on_a_file_that_another_program_replaced() {
    super::concurrency::read_a_replaced_file(site().await).await;
}

#[tokio::test]
#[ignore = "needs HDFS"]
async fn recovery_keeps_a_file_that_took_its_name_meanwhile() {
    let site = site().await;
    interrupt_insert(&site, false).await;
    site.put("home/warehouse/u/000000_0_copy_1", "foreign\n");
    assert_eq!(site.rows("u").await, ["old1", "foreign", "new", "old2"]);
}

#[tokio::test]
#[ignore = "needs HDFS"]
async fn a_load_renames_its_file_even_from_within_the_table() {
    let site = site().await;
    let table = site.create(table("t", &[])).await;
    ["home/warehouse/t/in/a", "home/warehouse/t/b"].iter().for_each(|name| site.put(name, &format!("{name}\n")));
    let source = site.warehouse.storage.existing(&site.path("home/warehouse/t/in/a")).unwrap().identity;
    site.run(|tx| tx.load(load(&table, site.location("home/warehouse/t/in"), false, true))).await.unwrap();
    assert_eq!(site.files("home/warehouse/t"), ["a=home/warehouse/t/in/a"]);
    assert_eq!(list(&site.warehouse, &["t"]).await.unwrap()[0].identity, source);
}

#[tokio::test]
#[ignore = "needs HDFS"]
async fn a_dropped_table_goes_to_hadoops_trash_beside_an_earlier_one() {
    let site = site().await;
    for row in ["first", "second"] {
        let table = site.create(table("t", &[])).await;
        site.write(&table, &[], &[row], false).await;
        site.run(|tx| tx.drop_table(table, false)).await.unwrap();
    }
    site.collect_all();
    let (client, root) = outsider(&site);
    let user = client.get_file_info(&root).await.unwrap().owner;
    let trash = format!("hdfs://{}/user/{user}/.Trash/Current{root}/home/warehouse", name_node());
    let files = files_under(&site.warehouse.storage, Path::new(&trash));
    assert!(files.len() == 2 && files[0] == "t/000000_0=first" && files[1].ends_with("/000000_0=second"), "{files:?}");
}

#[tokio::test]
#[ignore = "needs HDFS"]
async fn a_new_file_has_the_group_and_the_access_list_of_one_that_is_made_in_place() {
    let site = site().await;
    let table = site.create(table("t", &["p"])).await;
    let (client, root) = outsider(&site);
    let directory = format!("{root}/home/warehouse/t");
    let reader = AclEntry::new(AclEntryType::User, AclEntryScope::Default, FsAction::ReadExecute, Some("bob".into()));
    client.modify_acl_entries(&directory, vec![reader]).await.unwrap();
    client.set_owner(&directory, None, Some("analysts")).await.unwrap();
    site.write(&table, &["a"], &["row"], false).await;
    site.put("home/warehouse/t/p=a/in_place", "");

    let mut seen = Vec::new();
    for name in ["000000_0", "in_place"] {
        let list = client.get_acl_status(&format!("{directory}/p=a/{name}")).await.unwrap();
        seen.push((list.group, list.permission, list.entries));
    }
    assert!(seen[0] == seen[1] && seen[0].0 == "analysts" && !seen[0].2.is_empty(), "{seen:?}");
}
