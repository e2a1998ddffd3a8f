//! Two homes with one catalog, on a real PostgreSQL server that `.ci/postgres` starts.

use super::failures::{Statement, break_everywhere, check_outcome, declare, outcomes, reset};
use super::proxy::{Break, Proxy};
use super::*;
use crate::storage::faults::Fault;

fn server() -> String {
    std::env::var("SKEP_POSTGRES_ADDRESS").expect("SKEP_POSTGRES_ADDRESS names the server")
}

/// The first reaches the server at `address`. The tables are in its directory, unless they have another `root`.
async fn sites(address: &str, mut root: Option<PathBuf>) -> [Site; 2] {
    let (schema, mut sites) = (uuid::Uuid::new_v4().simple(), Vec::new());
    for address in [address, &server()] {
        let url = format!("jdbc:postgresql://{address}/skep?sslmode=disable&currentSchema=t{schema}");
        let metastore = Metastore::open_shared(&url, "skep", "skep-secret").await.unwrap();
        let directory = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let root = root.get_or_insert_with(|| directory.path().canonicalize().unwrap()).clone();
        let mut warehouse =
            Warehouse::open(directory.path().join("own"), root.join("home/warehouse"), metastore).await.unwrap();
        warehouse.set_storage(hdfs::storage());
        sites.push(Site { _directory: directory, root, warehouse });
    }
    sites.try_into().ok().unwrap()
}

/// The first home dies at each step, and the second comes next.
async fn die_everywhere(sites: [Site; 2], statement: Statement) {
    let [own, other] = &sites;
    let states = outcomes(own, statement).await;
    for fault in [Fault::FalseError, Fault::Crash] {
        for at in 0.. {
            let tables = reset(own).await;
            let warehouse = own.with_faults(Faults { planned: Some((at, fault)), ..Faults::default() });
            let mut tx = warehouse.begin();
            let result = match declare(statement, own, &mut tx, &tables) {
                Ok(()) => tx.commit().await,
                failed => failed,
            };
            // What has committed is not for the collector.
            own.collect_all();
            check_outcome(other, &result, &states, &format!("{fault:?} at {at}")).await;
            if !warehouse.storage.faults.struck() {
                break;
            }
        }
    }
}

macro_rules! failing_everywhere {
    ($($name:ident: $statement:ident),*) => {$(
        mod $name {
            use super::*;

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn is_finished_by_another_home() {
                die_everywhere(sites(&server(), None).await, Statement::$statement).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn loses_its_connection_at_each_commit() {
                let proxy = Proxy::start(server(), &["COMMIT", "advisory"]);
                let [own, other] = sites(&proxy.address.to_string(), None).await;
                let breaks = [Break::LostRequest, Break::LostReply, Break::Outage];
                break_everywhere([&own, &other], Statement::$statement, &proxy, &breaks).await;
            }
        }
    )*};
}

failing_everywhere!(multi_insert: MultiInsert, dynamic_partitions: DynamicPartitions, drop_table: Drop);

#[tokio::test]
#[ignore = "needs PostgreSQL and HDFS"]
async fn a_commit_on_hdfs_is_finished_by_another_home() {
    let root = format!("hdfs://{}/tests/{}", hdfs::name_node(), uuid::Uuid::new_v4().simple());
    die_everywhere(sites(&server(), Some(location::canonical(root.as_ref()))).await, Statement::Overwrite).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn racing_homes_lose_no_write_and_see_no_half_of_one() {
    let sites = sites(&server(), None).await.map(Arc::new);
    let tables = [sites[0].create(table("t", &[])).await, sites[1].create(table("u", &[])).await];
    let race = |(number, site): (usize, &Arc<Site>)| {
        let (site, tables) = (site.clone(), tables.clone());
        tokio::spawn(async move {
            for round in 0..10 {
                let row = format!("{number}-{round}");
                let both =
                    |tx: &mut Transaction| tables.iter().for_each(|to| insert(tx, to, &[], &[&row], false).unwrap());
                site.run(both).await.unwrap();
                let mut seen = read(&list(&site.warehouse, &["t", "u"]).await.unwrap());
                seen.sort();
                assert!(seen.contains(&row) && seen.chunks(2).all(|pair| pair.len() == 2 && pair[0] == pair[1]));
            }
        })
    };
    for racer in Vec::from_iter(sites.iter().cycle().take(4).enumerate().map(race)) {
        racer.await.unwrap();
    }
    assert_eq!(sites[1].rows("t").await.len(), 40);
    assert_eq!(sites[0].table("u").await.unwrap().parameters["numRows"], "40");
}
