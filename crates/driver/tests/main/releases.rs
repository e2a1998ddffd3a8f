//! With `skep.hive.version`, the statements on which Hive's releases differ give the chosen release's answers.
//!
//! Each `NAME.N.out` in `tests/releases` is what release N printed for `NAME.hql`, in Los Angeles.

use std::path::PathBuf;

use crate::cases::differences_from;
use crate::support::TestSession;

fn in_release(version: &str) -> TestSession {
    let mut session = TestSession::new();
    session.run(&format!("set skep.hive.version={version}; set hive.local.time.zone=America/Los_Angeles"));
    session
}

fn gives_the_answers_of(version: &str) {
    let pattern = format!("{}/tests/releases/*.{version}.out", env!("CARGO_MANIFEST_DIR"));
    let recorded: Vec<PathBuf> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
    assert!(!recorded.is_empty());
    let check = |answers: &PathBuf| {
        differences_from(answers, &answers.with_extension("").with_extension("hql"), in_release(version))
    };
    let differences: Vec<String> = recorded.iter().flat_map(check).collect();
    assert!(differences.is_empty(), "{} statements differ:\n\n{}", differences.len(), differences.join("\n\n"));
}

#[test]
fn hive_2() {
    gives_the_answers_of("2");
}

#[test]
fn hive_3() {
    gives_the_answers_of("3");
}

#[test]
fn hive_4() {
    gives_the_answers_of("4");
}

#[test]
fn what_is_written_for_one_release_reads_the_same_in_each() {
    let mut session = in_release("4");
    for (format, writer) in ["avro", "orc", "parquet"].into_iter().flat_map(|format| [(format, 2), (format, 3)]) {
        let (table, day) = (format!("{format}{writer}"), "1500-03-04");
        let row = format!("date '{day}' d, timestamp '{day} 01:02:03' t");
        session
            .run(&format!("set skep.hive.version={writer}; create table {table} stored as {format} as select {row}"));
        for reader in 2..=4 {
            let rows = session.run(&format!("set skep.hive.version={reader}; select * from {table}"));
            assert_eq!(rows, [format!("{day}\t{day} 01:02:03")], "{table} in {reader}");
        }
    }
}

#[test]
fn a_function_of_the_users_is_not_hidden_by_a_later_built_in() {
    let mut session = in_release("3");
    assert_eq!(session.run("select quote('a')"), ["'a'"]);
    session.run("create function quote as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'");
    assert_eq!(session.run("select quote('a')"), ["A"]);
    assert_eq!(session.run("set skep.hive.version=4; select quote('a')"), ["'a'"]);
}

#[test]
fn only_hive_4_deletes_from_a_table_that_is_not_transactional() {
    let mut session = in_release("3");
    session.run("create table plain as select 1 as a; create transactional table acid stored as orc as select 1 as a");
    assert!(session.error("delete from plain").contains("not transactional"));
    assert_eq!(session.run("delete from acid; select a from acid union all select a + 1 from plain"), ["2"]);
    assert_eq!(session.run("set skep.hive.version=4; delete from plain; select count(*) from plain"), ["0"]);
}

#[test]
fn a_table_that_hive_4_made_external_still_loses_its_files() {
    let mut session = in_release("3");
    let properties = "tblproperties ('external.table.purge'='true', 'TRANSLATED_TO_EXTERNAL'='TRUE')";
    session.run(&format!("create external table t (a int) {properties}; insert into t values (1); drop table t"));
    assert_eq!(session.run("create table t (a int); select count(*) from t"), ["0"]);
}
