//! Transactional tables: their files, those that Hive 4.0.1 wrote, compaction, and other writers' transactions.

use std::fs;
use std::path::Path;
use std::time::Duration;

use skep_config::{Home, Settings};
use skep_driver::{Compactor, Session};
use skep_metastore::{Metastore, NewTransaction, TableName, TransactionKind};

use crate::support::TestSession;

const FULL: &str = "stored as orc tblproperties ('transactional'='true')";

/// The entries of a table's directory, without leading zeros or the ids of compactions.
fn directories(session: &TestSession, table: &str) -> String {
    let entries = fs::read_dir(session.home().join("warehouse").join(table)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    let number = |part: &str| part.parse().map_or_else(|_| part.to_owned(), |number: u32| number.to_string());
    let short = |name: &str| name.split('_').map(number).collect::<Vec<_>>().join("_");
    names.iter().map(|name| short(name.split("_v").next().unwrap())).collect::<Vec<_>>().join(" ")
}

/// Puts the directories that Hive wrote for a table in the warehouse.
fn place(session: &TestSession, fixture: &str, table: &str) {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transactional").join(fixture);
    for file in
        glob::glob(&format!("{}/**/*", from.display())).unwrap().map(Result::unwrap).filter(|path| path.is_file())
    {
        let to = session.home().join("warehouse").join(table).join(file.strip_prefix(&from).unwrap());
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(file, to).unwrap();
    }
}

fn numbers(count: usize) -> String {
    format!("(select pos as a from (select posexplode(split(space({}), ' '))) v) n", count - 1)
}

#[test]
fn reads_and_goes_on_from_what_hive_wrote() {
    let mut session = TestSession::new();
    session.run(&format!("create table t (a int, b string) {FULL}; create table compacted like t"));
    place(&session, "updated", "t");
    place(&session, "updated", "compacted");
    place(&session, "major", "compacted");
    for table in ["t", "compacted"] {
        let rows = format!("select row__id.writeid, row__id.bucketid, a, b from {table} order by a");
        assert_eq!(session.run(&rows), ["4\t536870914\t1\tm", "2\t536870913\t2\tu", "4\t536870915\t9\tn"]);
        session.run(&format!("delete from {table} where a = 1; alter table {table} compact 'major'"));
        assert_eq!(session.run(&rows), ["2\t536870913\t2\tu", "4\t536870915\t9\tn"]);
    }
    assert_eq!(directories(&session, "t"), "base_5");

    session.run(&format!(
        "create table p (a int, b string) partitioned by (k int) clustered by (a) into 3 buckets {FULL}"
    ));
    place(&session, "minor", "p/k=1");
    session.run("msck repair table p; update p set b = 'x' where a = 4");
    assert_eq!(session.run("select a, b from p order by a"), ["1\t2", "2\t2", "4\tx", "5\t2"]);
}

#[test]
fn the_files_of_open_and_aborted_transactions_do_not_count() {
    let mut session = TestSession::new();
    session.run(&format!("create table t (a int, b string) {FULL}"));
    let runtime = skep_driver::runtime().unwrap();
    let metastore = runtime.block_on(Metastore::open(Home::new(session.home()).metastore_path())).unwrap();
    let table = runtime.block_on(metastore.table(&TableName::new("default", "t"))).unwrap().unwrap();
    let (kind, timeout) = (TransactionKind::Write, Duration::from_secs(600));
    let new = NewTransaction { kind, user: "hive".into(), host: "elsewhere".into(), timeout, locks: Vec::new() };
    // Write 3 deleted the row with 3, and write 4 was a MERGE.
    let [delete, _] =
        [2, 3].map(|taken| runtime.block_on(metastore.open_transaction(&new, &[(&table, taken)])).unwrap().0);
    place(&session, "updated", "t");
    let rows = ["1\ta", "2\tu", "3\tc", "4\td"];
    assert_eq!(session.run("select * from t order by a"), rows);

    session.run(&format!("abort transactions {delete}; alter table t compact 'major'"));
    assert_eq!(session.run("select * from t order by a"), rows);
    let left = directories(&session, "t");
    assert!(left.starts_with("base_2 ") && !left.contains("delta_3") && left.contains("delta_4"), "{left}");
}

#[test]
fn a_base_that_hive_2_compacted_may_hold_updates() {
    let mut session = TestSession::new();
    session.run(&format!("create table t (a int, b string, c int) {FULL}"));
    place(&session, "hive2", "t");
    assert_eq!(session.run("select a, b from t order by a"), ["1\ta", "2\tu"]);
    assert_eq!(session.run("delete from t where a = 1; select a, b from t"), ["2\tu"]);
    assert_eq!(session.run("alter table t compact 'major'; select a, b from t"), ["2\tu"]);
}

#[test]
fn a_base_that_hive_3_compacted_counts_although_its_last_write_was_aborted() {
    let mut session = TestSession::new();
    session.run(&format!("create table t (a int, b string) {FULL}; create table source like t"));
    session.run("insert into source values (1, 'kept'); insert into source values (2, 'kept')");
    session.run("alter table source compact 'major'");
    let runtime = skep_driver::runtime().unwrap();
    let metastore = runtime.block_on(Metastore::open(Home::new(session.home()).metastore_path())).unwrap();
    let table = runtime.block_on(metastore.table(&TableName::new("default", "t"))).unwrap().unwrap();
    let (kind, timeout) = (TransactionKind::Write, Duration::from_secs(600));
    let new = NewTransaction { kind, user: "hive".into(), host: "elsewhere".into(), timeout, locks: Vec::new() };
    let (aborted, _) = runtime.block_on(metastore.open_transaction(&new, &[(&table, 2)])).unwrap();
    runtime.block_on(metastore.abort_transaction(aborted)).unwrap();

    let (warehouse, count) = (session.home().join("warehouse"), "select count(*) from t where b = 'kept'");
    let compacted = fs::read_dir(warehouse.join("source")).unwrap().next().unwrap().unwrap().path();
    fs::rename(compacted, warehouse.join("t/base_0000003")).unwrap();
    assert_eq!(session.run(count), ["0"], "without the marker it is an overwrite's");
    let marker = r#"{"thisFileVersion":"0","dataFormat":"compacted"}"#;
    fs::write(warehouse.join("t/base_0000003/_metadata_acid"), marker).unwrap();
    assert_eq!(session.run(count), ["2"]);
    session.run("delete from t where a = 1; alter table t compact 'major'");
    assert_eq!((session.run(count), directories(&session, "t")), (vec!["1".into()], "base_4".into()));
}

#[test]
fn changed_rows_stay_in_a_partition_that_is_spelled_otherwise() {
    let mut session = TestSession::new();
    session.run(&format!(
        "create table t (a int, b string) partitioned by (p int, d decimal(4, 2)) {FULL};
         set hive.typecheck.on.insert=false;
         insert into t partition (p = '01', d = '2.50') values (1, 'new'), (2, 'new'), (3, 'new');
         set hive.typecheck.on.insert=true;
         update t set b = 'updated' where a = 1;
         delete from t where p = 1 and a = 2;
         merge into t using (select 3 as a union all select 4) s on t.a = s.a
         when matched then update set b = 'merged' when not matched then insert values (s.a, 'added', 1, 2.5)"
    ));
    let (all, rows) = ("select a, b from t order by a", ["1\tupdated", "3\tmerged", "4\tadded"]);
    assert_eq!(session.run(all), rows);
    assert_eq!(session.run("show partitions t"), ["p=01/d=2.50"]);

    session.run("insert into t values (5, 'twin', 1, 2.5)");
    let refusal = session.error("delete from t where a = 1");
    assert!(refusal.contains("p=01/d=2.50 and p=1/d=2.5 of default.t have equal values"), "{refusal}");
    assert_eq!(session.run(all), [&rows[..], &["5\ttwin"]].concat());
}

#[test]
fn compaction_keeps_the_rows_their_ids_and_the_statistics() {
    let mut session = TestSession::new();
    session.run(&format!(
        "create table t (a int, b string) stored as orc
         tblproperties ('orc.stripe.row.count'='700', 'orc.row.index.stride'='100');
         insert into t select a, 'original' from {0}; insert into t select a + 2000, 'original' from {0};
         alter table t set tblproperties ('transactional'='true');
         insert into t select a + 4000, 'new' from {0};
         update t set b = 'updated' where a % 7 = 0;
         delete from t where a % 3 = 0",
        numbers(2000)
    ));
    let all = "select row__id, a, b from t order by a";
    let before = session.run(all);
    assert_eq!(before.len(), 4000);
    for (kind, expected) in [("minor", "0_0 0_0_copy_1 delete_delta_1_3 delta_1_3"), ("major", "base_3")] {
        session.run(&format!("alter table t compact '{kind}'"));
        assert_eq!((directories(&session, "t").as_str(), session.run(all)), (expected, before.clone()));
    }
    assert_eq!(session.run("show tblproperties t ('numRows')"), ["numRows\t4000"]);
    assert_eq!(
        session.run("show tblproperties t ('COLUMN_STATS_ACCURATE')"),
        ["COLUMN_STATS_ACCURATE\t{\"BASIC_STATS\":\"true\"}"]
    );

    // The base's ids now have gaps, and several writers.
    session.run("delete from t where a % 3 = 1; analyze table t compute statistics for columns");
    assert_eq!(session.run("select count(*), min(a % 3), max(a % 3) from t"), ["2000\t2\t2"]);
    assert_eq!(session.run("select a from t where a between 2100 and 2107 order by a"), ["2102", "2105"]);
    assert_eq!(session.run("select count(*) from t where assert_true(a % 3 = 2) is null"), ["2000"]);
    assert!(session.run("show tblproperties t ('COLUMN_STATS_ACCURATE')")[0].contains(r#""a":"true""#));
}

#[test]
fn an_insert_only_table_is_compacted_in_its_own_format() {
    let mut session = TestSession::new();
    session.run(
        "create transactional table t (a int) clustered by (a) into 2 buckets stored as parquet;
         insert into t values (1), (2), (3); insert into t values (4), (5), (6)",
    );
    let sample = "select a from t tablesample (bucket 1 out of 2) order by a";
    let before = session.run(sample);
    session.run("alter table t compact 'minor'; insert into t select a + 6 from t where false");
    assert_eq!((directories(&session, "t").as_str(), session.run(sample)), ("delta_1_2", before));
    session.run("alter table t concatenate");
    assert_eq!(
        (directories(&session, "t").as_str(), session.run("select sum(a) from t")),
        ("base_2", vec!["21".into()])
    );
}

#[test]
fn an_archived_partition_stops_a_conversion() {
    let mut session = TestSession::new();
    session.run(
        "set hive.archive.enabled=true; create table t (a int) partitioned by (p int) stored as orc;
         insert into t values (1, 1); alter table t archive partition (p = 1)",
    );
    let convert = "alter table t set tblproperties ('transactional'='true')";
    assert!(session.error(convert).contains("p=1 must be unarchived"));
    assert_eq!(session.run(&format!("alter table t unarchive partition (p = 1); {convert}; select a from t")), ["1"]);
}

#[test]
fn the_initiator_follows_hives_thresholds() {
    let mut session = TestSession::new();
    let few = "'compactorthreshold.hive.compactor.delta.num.threshold'='1'";
    let share = "'compactorthreshold.hive.compactor.delta.pct.threshold'='50'";
    let tables = [
        ("large", "'a'='b'".into(), "base_3"),
        ("many", format!("{few}, {share}"), "base_1 delta_2_3"),
        ("content", share.into(), "base_1 delta_2_2_0 delta_3_3_0"),
        ("exempt", "'no_auto_compaction'='true'".into(), "base_1 delta_2_2_0 delta_3_3_0"),
    ];
    for (name, properties, _) in &tables {
        session.run(&format!(
            "create transactional table {name} (a int) stored as orc tblproperties ({properties});
             insert overwrite table {name} values (1); insert into {name} values (2); insert into {name} values (3)"
        ));
    }
    let round = async {
        let compactor = Compactor::new(Session::open(Home::new(session.home()), Settings::default()).await?);
        compactor.initiate().await.and(compactor.work().await).and(compactor.clean().await)
    };
    skep_driver::runtime().unwrap().block_on(round).unwrap();
    for (name, _, expected) in tables {
        assert_eq!(directories(&session, name), expected);
    }
    assert_eq!(session.run("show compactions status 'succeeded'").len(), 3);
}

#[test]
fn parallel_writers_give_no_two_rows_one_id_or_one_key() {
    let mut session = TestSession::new();
    session.run(&format!(
        "create table source (a int, padding string); insert into source select a, space(10000) from {0};
         create table t (key bigint default surrogate_key(), a int) partitioned by (p int) {FULL};
         insert into t select -a, a, a % 2 from source;
         from source insert into t (a, p) select a, 0 where a < 9 insert into t (a, p) select a, 0 where a < 5",
        numbers(2000)
    ));
    let distinct =
        "select count(*), count(distinct row__id.writeid, row__id.bucketid, row__id.rowid, p), count(distinct key)";
    assert_eq!(session.run(&format!("{distinct} from t")), ["2014\t2014\t2014"]);
    assert!(session.error("insert into source select surrogate_key(), ''").contains("Could not obtain Write ID"));
}

#[test]
fn a_merge_may_be_told_not_to_count_matches() {
    let mut session = TestSession::new();
    session.run(&format!(
        "create temporary table t (a int, b int) {FULL}; insert into t values (1, 0), (2, 0);
         set hive.merge.cardinality.check=false;
         merge into t using (select stack(2, 1, 5, 1, 6) as (a, b)) s on t.a = s.a when matched then update set b = s.b;
         update t x set b = (select max(b) from t where a < x.a) where a = 2"
    ));
    assert_eq!(session.run("select * from t order by a, b"), ["1\t5", "1\t6", "2\t6"]);
    assert_eq!(session.run("show tblproperties t ('numRows')"), ["numRows\t3"]);
}

#[test]
fn a_plain_table_refuses_the_files_of_a_transactional_one() {
    let mut session = TestSession::new();
    session.run(
        "create transactional table t (i int) stored as orc;
         insert into t values (7);
         create external table plain (i int) stored as orc location '${home}/warehouse/t'",
    );
    assert!(session.error("select * from plain").contains("file of a transactional table"));
}
