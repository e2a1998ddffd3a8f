//! What DDL does to files and to other sessions, which a recorded script cannot show.

use std::fs;

use crate::support::TestSession;

/// Written by Hive 4.0.1's `EXPORT`.
const HIVE_EXPORTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/exports");

#[test]
fn hives_export_is_imported() {
    let mut session = TestSession::new();
    let rows = session.run(&format!("import from '{HIVE_EXPORTS}/parts'; select * from t order by a"));
    assert_eq!(rows, ["1\tx\ta/b", "2\té\tc"]);
    assert!(session.home().join("warehouse/t/p=a%2Fb/000000_0").is_file());
}

#[test]
fn hives_export_of_a_table_stored_as_directories_is_imported() {
    let rows = TestSession::new().run(&format!("import from '{HIVE_EXPORTS}/skewed'; select * from s order by a"));
    assert_eq!(rows, ["1\tx", "2\ty"]);
}

#[test]
fn export_and_import_are_all_or_nothing() {
    let mut session = TestSession::new();
    session.run(
        "create table t (a int) partitioned by (p int);
         insert into t values (1, 1), (2, 2);
         export table t to '${home}/x';
         insert overwrite directory '${home}/taken/p=2' select 9",
    );
    assert!(session.error("export table t to '${home}/x'").contains("not an empty directory"));
    assert!(session.error("import table u from '${home}/x' location '${home}/taken'").contains("contains data files"));
    assert_eq!(session.run("show tables"), ["t"]);
    assert!(!session.home().join("taken/p=1").exists());

    fs::remove_dir_all(session.home().join("x/p=2")).unwrap();
    assert!(session.error("import table u from '${home}/x'").contains("p=2: the export lacks it"));
    fs::write(session.home().join("x/_metadata"), r#"{"version":"0.2","table":"{\"1\":"}"#).unwrap();
    assert!(session.error("import table u from '${home}/x'").contains("Invalid export metadata"));
}

#[test]
fn dropping_a_table_that_reads_an_export_keeps_the_export() {
    let mut session = TestSession::new();
    let rows = session.run(
        "create external table t (a int) tblproperties ('external.table.purge'='true');
         insert into t values (1);
         export table t to '${home}/x';
         import external table u from '${home}/x';
         drop table u;
         import table u from '${home}/x';
         select * from u",
    );
    assert_eq!(rows, ["1"]);
}

#[test]
fn show_create_table_declares_the_constraints_again() {
    let mut session = TestSession::new();
    let lines = session.run("create table t (a int not null, b string default 'it\\'s'); show create table t");
    session.run("drop table t; create table t (a int, b string)");
    lines.iter().filter(|line| line.starts_with("ALTER")).for_each(|line| _ = session.run(line));
    assert_eq!(session.run("insert into t (a) values (1); select * from t"), ["1\tit's"]);
    assert!(session.error("insert into t (b) values ('x')").contains("a NOT NULL"));
}

#[test]
fn a_constraint_sees_only_the_rows_that_are_written() {
    let mut session = TestSession::new();
    let rows = session.run(
        "create table s as select stack(3, 1, 1, 2, int(null), 3, -1) as (a, b);
         create table t (b int not null check (b > 0));
         insert into t select b from s order by a limit 1;
         insert into t select s.b from s join (select 1 as a) one on s.a = one.a;
         select * from t",
    );
    assert_eq!(rows, ["1", "1"]);
}

#[test]
fn partitions_are_found_however_their_values_are_spelled() {
    let mut session = TestSession::new();
    session.run(
        "create table t (a int) partitioned by (s string, n string);
         insert into t values (1, '10:00', '05'), (2, '100', '5'), (3, '10', '50'), (4, '11', '-5');
         alter table t partition column (n int)",
    );
    for (filter, wanted) in [
        ("s = '10:00' and n = 5", "1"),
        ("s in ('100', '10', '11') and n in (5, -5)", "2 4"),
        ("s > '100' and s < '11'", "1"),
        ("s <= '10 '", "3"),
        ("s = '11' or n = 50", "3 4"),
    ] {
        assert_eq!(session.run(&format!("select a from t where {filter} order by a")).join(" "), wanted, "{filter}");
    }
}

#[test]
fn an_unknown_default_file_system_is_refused() {
    let mut session = TestSession::new();
    session.run("create table t (a int); set fs.defaultFS=gs://bucket");
    for statement in [
        "create table u (a int) location '${home}/u'",
        "load data inpath '${home}/u' into table t",
        "insert overwrite directory '${home}/u' select 1",
        "export table t to '${home}/u'",
        "dfs -mkdir ${home}/u",
    ] {
        assert!(session.error(statement).contains("fs.defaultFS"), "{statement}");
    }
    assert!(!session.home().join("u").exists());
    session.run("create table u (a int) location 'file:${home}/u'");
}

#[test]
fn temporary_tables_go_with_their_session() {
    let mut session = TestSession::new();
    session.run("create temporary table t as select 1 as a");
    let files = |home: &std::path::Path| glob::glob(&format!("{}/**/000000_0", home.display())).unwrap().count();
    assert_eq!(files(session.home()), 1);
    assert_eq!(files(session.end().path()), 0);
}

#[test]
fn only_a_write_takes_a_changed_schema_file_into_the_catalog() {
    let mut session = TestSession::new();
    let schema = session.home().join("schema.avsc");
    let record = |more| format!(r#"{{"type":"record","name":"r","fields":[{{"name":"a","type":"int"}}{more}]}}"#);
    // Without the file, only the catalog can tell the columns.
    let stored_columns = |session: &mut TestSession| {
        fs::remove_file(&schema).unwrap();
        session.run("show columns in t").len()
    };
    fs::write(&schema, record("")).unwrap();
    session.run(
        "create table t stored as avro tblproperties ('avro.schema.url'='${home}/schema.avsc');
         insert into t values (1)",
    );
    let wider = record(r#",{"name":"b","type":"int","default":5}"#);
    fs::write(&schema, &wider).unwrap();
    assert_eq!(session.run("select * from t"), ["1\t5"]);
    assert_eq!(stored_columns(&mut session), 1);
    fs::write(&schema, &wider).unwrap();
    assert_eq!(session.run("insert into t values (2, 6); select * from t order by a"), ["1\t5", "2\t6"]);
    assert_eq!(stored_columns(&mut session), 2);
}

#[test]
fn an_archive_takes_the_place_of_its_files_and_gives_them_back() {
    let mut session = TestSession::new();
    session.run(
        "set hive.archive.enabled=true;
         create table t (a int) partitioned by (p int, q int) stored as orc;
         insert into t values (1, 1, 1), (2, 1, 2), (3, 1, 3);
         alter table t archive partition (p = 1);
         analyze table t compute statistics for columns;
         msck repair table t sync partitions",
    );
    let names = |session: &TestSession| {
        let entries = fs::read_dir(session.home().join("warehouse/t/p=1")).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    };
    assert_eq!(names(&session), ["data.har"]);
    assert!(session.error("alter table t rename to u").contains("archived partitions"));
    assert!(session.error("truncate table t").contains("Hadoop archive"));
    assert_eq!(session.run("alter table t drop partition (q = 2); select a from t where a > 0 order by a"), ["1", "3"]);

    session.run("alter table t unarchive partition (p = 1)");
    assert_eq!(names(&session), ["q=1", "q=3"]);
    assert_eq!(session.run("select a from t order by a"), ["1", "3"]);
    session.run("alter table t archive partition (p = 1, q = 3); drop table t");
    assert!(!session.home().join("warehouse/t").exists());
}

#[test]
fn touch_takes_several_partitions() {
    let mut session = TestSession::new();
    session.run(
        "create table t (a int) partitioned by (p int);
         alter table t add partition (p = 1) partition (p = 2) partition (p = 3);
         alter table t touch partition (p = 1) partition (p = 3) partition (p = 1)",
    );
    let is_touched =
        |p| session.run(&format!("describe formatted t partition (p = {p})")).concat().contains("last_modified_time");
    assert_eq!([1, 2, 3].map(is_touched), [true, false, true]);
    assert!(session.error("alter table t touch partition (p = 2) partition (p = 4)").contains("Partition not found"));
}

#[test]
fn an_overwrite_replaces_a_partition_whose_decimal_has_all_its_places() {
    let mut session = TestSession::new();
    session.run(
        "create table t (a int) partitioned by (m decimal(4,2));
         set hive.typecheck.on.insert=false;
         insert into t partition (m = '1.50') values (1); insert into t partition (m = '2.00') values (1);
         set hive.typecheck.on.insert=true;
         insert overwrite table t partition (m) values (2, 1.5), (2, 2), (2, 3.1)",
    );
    assert_eq!(session.run("show partitions t"), ["m=1.50", "m=2.00", "m=3.1"]);
    assert_eq!(session.run("select a from t"), ["2"; 3]);
}
