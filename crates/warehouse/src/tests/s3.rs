//! The commit protocol on a real S3 server, which `.ci/s3` starts.

use object_store::ObjectStore;
use object_store::aws::AmazonS3Builder;
use skep_config::Settings;

use super::failures::{Statement, fail_everywhere, interrupt_insert};
use super::*;

const BUCKET: &str = "skep";
const KEYS: [&str; 2] = ["skep-access", "skep-secret"];

fn endpoint() -> String {
    std::env::var("SKEP_S3_ENDPOINT").expect("SKEP_S3_ENDPOINT names the server")
}

fn storage(endpoint: &str) -> Storage {
    let mut settings = Settings::default();
    let parts = [("multipart.size", "5M"), ("multipart.threshold", "5M")];
    for (key, value) in [("endpoint", endpoint), ("access.key", KEYS[0]), ("secret.key", KEYS[1])].iter().chain(&parts)
    {
        settings.set(&format!("fs.s3a.{key}"), value).unwrap();
    }
    Storage::new(&settings)
}

async fn site() -> Site {
    let mut site = Site::new().await;
    site.root = format!("s3a://{BUCKET}/{}", uuid::Uuid::new_v4().simple()).into();
    site.warehouse.root = site.path("home/warehouse").into();
    site.warehouse.set_storage(storage(&endpoint()));
    site
}

macro_rules! failing_everywhere {
    ($($name:ident: $statement:ident),*) => {$(
        #[tokio::test]
        #[ignore = "needs an S3 server"]
        async fn $name() {
            fail_everywhere(site().await, Statement::$statement, false).await;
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
#[ignore = "needs an S3 server"]
async fn another_client_sees_hives_keys_and_no_others() {
    let site = site().await;
    let table = site.create(table("t", &["p"])).await;
    for value in ["50%", "a b+c", "é/ü:?"] {
        site.write(&table, &[value], &["old", "old"], false).await;
        site.write(&table, &[value], &["new"], true).await;
        site.write(&table, &[value], &["new"], false).await;
    }
    let client = AmazonS3Builder::new().with_endpoint(endpoint()).with_allow_http(true).with_bucket_name(BUCKET);
    let client = client.with_access_key_id(KEYS[0]).with_secret_access_key(KEYS[1]).build().unwrap();
    let root = format!("{}/home/warehouse/t", location::file_name(&site.root));
    let mut keys = Vec::new();
    for partition in client.list_with_delimiter(Some(&root.as_str().into())).await.unwrap().common_prefixes {
        let files = client.list_with_delimiter(Some(&partition)).await.unwrap().objects;
        keys.extend(files.iter().map(|file| file.location.as_ref()[root.len()..].to_owned()));
    }
    let partitions = ["p=50%25", "p=a b+c", "p=é%2Fü%3A%3F"];
    assert_eq!(keys, partitions.map(|name| ["", "_copy_1"].map(|copy| format!("/{name}/000000_0{copy}"))).concat());
    assert_eq!(site.rows("t").await, ["new"; 6]);
}

#[tokio::test]
#[ignore = "needs an S3 server"]
async fn a_reader_follows_a_large_file_that_is_moved_while_it_reads() {
    let site = site().await;
    let old = site.create(table("t", &[])).await;
    let long_row: String = (0..1_500_000).map(|number| format!("{number:15},")).collect();
    site.write(&old, &[], &[&long_row], true).await;
    let listed = list(&site.warehouse, &["t"]).await.unwrap();
    let (mut reader, mut bytes) = (listed[0].open().unwrap(), vec![0; 1000]);
    reader.read_exact(&mut bytes).unwrap();

    let new = Table { name: TableName::new("default", "u"), ..old.clone() };
    site.run(|tx| tx.alter_table(old, new)).await.unwrap();
    reader.by_ref().take(1 << 20).read_to_end(&mut bytes).unwrap();
    site.write(&site.table("u").await.unwrap(), &[], &["short"], true).await;
    reader.read_to_end(&mut bytes).unwrap();
    assert!(bytes.strip_suffix(b"\n") == Some(long_row.as_bytes()));

    site.collect_all();
    site.assert_nothing_is_left_over();
    let error = listed[0].open().unwrap().read_exact(&mut [0]).unwrap_err();
    assert!(error.to_string().contains("t/000000_0 was changed or removed"), "{error}");
}

#[tokio::test]
#[ignore = "needs an S3 server"]
async fn a_reader_fails_on_a_file_that_another_program_replaced() {
    super::concurrency::read_a_replaced_file(site().await).await;
}

#[tokio::test]
#[ignore = "needs an S3 server"]
async fn recovery_keeps_an_equal_file_that_took_its_name_meanwhile() {
    let site = site().await;
    interrupt_insert(&site, false).await;
    site.put("home/warehouse/u/000000_0_copy_1", "new\n");
    assert_eq!(site.rows("u").await, ["old1", "new", "new", "old2"]);
}

#[tokio::test]
#[ignore = "needs an S3 server"]
async fn a_deletion_that_arrives_after_the_recovery_takes_no_new_file() {
    let site = site().await;
    interrupt_insert(&site, true).await;
    assert_eq!(site.rows("u").await, ["new"]);
    site.warehouse.storage.remove(&site.path("home/warehouse/u/000000_0")).unwrap();
    assert_eq!(site.rows("u").await, ["new"]);
}

#[tokio::test]
#[ignore = "needs an S3 server"]
async fn a_commit_waits_for_a_session_that_reaches_its_store() {
    let site = site().await;
    interrupt_insert(&site, false).await;
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut other = site.warehouse.clone();
    for storage in [Storage::default(), storage(&format!("http://{closed}"))] {
        other.set_storage(storage);
        assert!(list(&other, &["u"]).await.unwrap_err().message().contains("cannot be finished"));
        scratch::collect(&other, Duration::ZERO, Duration::ZERO).unwrap();
    }

    // A bucket of the same name in another store has none of the statement's files.
    let (storage, commit) = (&site.warehouse.storage, site.warehouse.journal.pending().unwrap().pop_first().unwrap());
    let staging = PathBuf::from(format!("s3a://{BUCKET}/.skep-staging-{}", commit.id));
    storage.move_objects(&staging, &site.path("aside")).unwrap();
    assert!(list(&site.warehouse, &["u"]).await.unwrap_err().message().contains("another store"));
    storage.move_objects(&site.path("aside"), &staging).unwrap();
    assert_eq!(site.rows("u").await, ["old1", "new", "old2"]);
    site.collect_all();
    assert!(!storage.exists(&staging).unwrap());
}

#[tokio::test]
#[ignore = "needs an S3 server"]
async fn a_listing_of_several_pages_leaves_out_only_markers_and_hidden_names() {
    let site = site().await;
    let storage = &site.warehouse.storage;
    let names: Vec<_> = (0..1100).map(|number| format!("data/{}/{number:04}", ["a", "a-b"][number / 550])).collect();
    crate::storage::side_by_side(&names, |name| storage.write(&site.path(name), b"")).unwrap();
    storage.create_directory(&site.path("data/empty")).unwrap();
    ["data/_SUCCESS", "data/.hidden/file", "data/a_$folder$", "data-beside"].iter().for_each(|name| site.put(name, ""));
    site.create(external("t", &site.location("data"))).await;
    site.put("data/gone/file", "");
    storage.remove(&site.path("data/gone/file")).unwrap();
    let entries = [".hidden", "_SUCCESS", "a", "a-b", "empty"].map(|name| site.path("data").join(name));
    assert_eq!(storage.entries(&site.path("data")).unwrap(), entries);
    let listed = list(&site.warehouse, &["t"]).await.unwrap();
    assert!(listed.into_iter().map(|file| file.path).eq(names.iter().map(|name| site.path(name))));
}
