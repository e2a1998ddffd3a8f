//! Tables in HBase. `.ci/hbase` starts one, and names its gateways in `SKEP_TEST_HBASE` and `SKEP_TEST_HBASE_V1`.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use skep_error::Kind;

use crate::cases::differences;
use crate::support::TestSession;

const BY: &str = "stored by 'org.apache.hadoop.hive.hbase.HBaseStorageHandler' with serdeproperties";

fn gateway(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} must be the host:port of a gateway"))
}

fn session_at(gateway: &str) -> TestSession {
    let mut session = TestSession::new();
    session.run(&format!("set skep.hbase.gateway={gateway}; set hivevar:by={BY}"));
    session
}

fn session() -> TestSession {
    session_at(&gateway("SKEP_TEST_HBASE"))
}

/// An address at which nothing listens.
fn closed_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// A query of the numbers from 0 up to `count`, as `n`.
fn numbers(count: usize) -> String {
    format!("(select pos as n from (select posexplode(split(space({}), ' '))) v) v", count - 1)
}

#[track_caller]
fn assert_errors(session: &mut TestSession, cases: &[(&str, &str)]) {
    for (statement, words) in cases {
        let report = session.error(statement);
        assert!(report.contains(words), "{statement}: {report}");
    }
}

/// Stands between a session and the gateway, keeps all replies, and breaks each connection that has had `most` bytes.
fn tap(most: usize) -> (String, Arc<Mutex<Vec<u8>>>) {
    let (listener, replies) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<u8>>>::default());
    let tapped = (listener.local_addr().unwrap().to_string(), replies.clone());
    std::thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            let (mut far, replies) = (TcpStream::connect(gateway("SKEP_TEST_HBASE")).unwrap(), replies.clone());
            let (mut calls, mut onward) = (near.try_clone().unwrap(), far.try_clone().unwrap());
            std::thread::spawn(move || (std::io::copy(&mut calls, &mut onward), onward.shutdown(Shutdown::Both)));
            std::thread::spawn(move || {
                let (mut buffer, mut total) = ([0; 8192], 0);
                while let Ok(length @ 1..) = far.read(&mut buffer)
                    && total < most
                {
                    replies.lock().unwrap().extend(&buffer[..length]);
                    total += near.write_all(&buffer[..length]).map_or(most, |()| length);
                }
                near.shutdown(Shutdown::Both)
            });
        }
    });
    tapped
}

#[test]
fn a_wrong_definition_and_an_absent_gateway_get_clear_errors() {
    let address = closed_port();
    let mut session = session_at(&address);
    let create = "create table t (k int, a int) ${by} ('hbase.columns.mapping'='c:a')";
    assert_errors(
        &mut session,
        &[
            (create, &format!("Cannot connect to HBase's Thrift gateway at {address}")),
            ("create table t (k int) stored by 'com.example.Handler'", "'com.example.Handler' is not supported"),
            ("create table t (k int, a int) ${by} ('hbase.columns.mapping'='c:')", "cannot map a to 'c:'"),
            (&create.replace("${by}", "partitioned by (p int) ${by}"), "PARTITIONED BY may not be specified"),
            (&create.replace("create", "create temporary"), "TEMPORARY"),
            (&format!("{create} tblproperties ('transactional'='true')"), "cannot be transactional"),
            (&format!("{create} tblproperties ('hbase.table.name'='a:b:c')"), "not a name that HBase allows"),
            (&format!("{create} tblproperties ('hbase.composite.key.class'='K')"), "is not supported"),
            ("create table t (k int) tblproperties ('storage_handler'='x')", "STORED BY alone"),
        ],
    );
    session.run("set skep.hbase.gateway=");
    assert_errors(&mut session, &[(create, "skep.hbase.gateway is not set")]);
    assert_eq!(session.run("show tables"), [""; 0]);
}

#[test]
fn the_default_handler_leaves_the_rows_in_files() {
    let mut session = session_at(&closed_port());
    session.run("create table t as select 1 k");
    let set = |class| format!("alter table t set tblproperties ('storage_handler'='org.apache.hadoop.hive.{class}')");
    session.run(&set("ql.metadata.DefaultStorageHandler"));
    assert_errors(&mut session, &[(&set("hbase.HBaseStorageHandler"), "STORED BY alone")]);
    assert_eq!(session.run("select k from t"), ["1"]);
}

#[test]
#[ignore = "needs HBase"]
fn gives_hives_answers() {
    let script = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hbase/handler.hql"));
    assert_eq!(differences(script, session()).join("\n\n"), "");
}

#[test]
#[ignore = "needs HBase"]
fn key_ranges_keep_the_rows_that_a_table_of_files_does() {
    let mut session = session();
    let cases = [
        ("int", "#b", "(n - 150) * 3", ["-30", "0", "258"]),
        ("bigint", "#s", "n - 150", ["-15", "0", "15"]),
        ("double", "#b", "(n - 150) / 4", ["-2.25", "0", "7.5"]),
        ("string", "", "concat('k', n)", ["'k1'", "'k15'", "'k2'"]),
    ];
    for (ty, encoding, key, [low, middle, high]) in cases {
        session.run(&format!(
            "create table files (k {ty}, n int); insert into files select {key}, n from {};
             create table keyed (k {ty}, n int) ${{by}} ('hbase.columns.mapping'=':key{encoding},c:n');
             insert into keyed select * from files",
            numbers(300)
        ));
        let simple =
            ["<", "<=", "=", ">=", ">", "<>"].map(|op| [low, middle, high].map(|bound| format!("k {op} {bound}")));
        let others = [
            format!("k between {low} and {high}"),
            format!("k in ({high}, {low}, null)"),
            format!("k < {low} or k > {high} or k = {middle}"),
            format!("k = {low} or n = 7"),
            format!("not (k >= {middle})"),
        ];
        for filter in simple.concat().into_iter().chain(others) {
            let [ours, expected] = ["keyed", "files"]
                .map(|table| session.run(&format!("select k, n from {table} where {filter} order by n")));
            assert!(ours == expected && !expected.is_empty(), "{ty}: {filter}");
        }
        session.run("drop table keyed; drop table files");
    }
}

#[test]
#[ignore = "needs HBase"]
fn a_lookup_reads_only_its_row_and_a_broken_scan_goes_on() {
    let mut session = session();
    session.run(&format!(
        "create table tapped (k string, a string, b string) ${{by}} ('hbase.columns.mapping'=':key,c:a,c:b')
             tblproperties ('skep.hbase.split.keys'='row-8,row-9');
         insert into tapped select concat('row-', n), concat('a-', n), repeat('b', 2000) from {}",
        numbers(20_000)
    ));
    let (address, replies) = tap(3 << 20);
    session.run(&format!("set skep.hbase.gateway={address}"));
    assert_eq!(session.run("select a from tapped where k = 'row-77'"), ["a-77"]);
    let seen = String::from_utf8_lossy(&replies.lock().unwrap()).into_owned();
    assert_eq!((seen.matches("row-").count(), seen.contains("bbbb")), (1, false));

    let totals = session.run("select count(*), count(distinct k), sum(length(b)) from tapped");
    assert_eq!(totals, ["20000\t20000\t40000000"]);
    assert_eq!(session.run("select k from tapped limit 2"), ["row-0", "row-1"]);
    let plan = session.run("explain select a from tapped where k >= 'row-8'").join("\n");
    assert!(plan.contains("row keys: ['row-8', end)") && plan.contains("regions: 2"), "{plan}");
    session.run("drop table tapped");
}

#[test]
#[ignore = "needs HBase"]
fn nothing_answers_from_stale_facts_or_reads_its_own_writes() {
    let mut session = session();
    session.run(&format!(
        "create table live ${{by}} ('hbase.columns.mapping'=':key,c:n') as select concat('k', n) as k, n from {};
         analyze table live compute statistics for columns;
         create materialized view total as select count(*) as c, max(n) as m from live;
         create external table other (k string, n int) ${{by}} ('hbase.columns.mapping'='c:n')
             tblproperties ('hbase.table.name'='default:live');
         explain analyze insert into other values ('unwritten', 1);
         insert into other select concat(k, 'x'), n + 1 from live",
        numbers(20_000)
    ));
    assert_eq!(session.run("select count(*), max(n) from live"), ["40000\t20000"]);
    assert_eq!(session.run("alter materialized view total rebuild; select * from total"), ["40000\t20000"]);
    assert_errors(
        &mut session,
        &[("create index i on table live (n) as 'compact' with deferred rebuild", "cannot have")],
    );
    session.run("drop materialized view total; drop table live");
}

#[test]
#[ignore = "needs HBase"]
fn a_silent_gateway_holds_up_no_commit_and_its_query_can_be_cancelled() {
    let (mut session, silent) = (session(), TcpListener::bind("127.0.0.1:0").unwrap());
    session.run("create table waiting (k int, a int) ${by} ('hbase.columns.mapping'='c:a')");
    let mut stuck = session.remote("ann", &[("skep.hbase.gateway", &silent.local_addr().unwrap().to_string())]);
    let control = stuck.control();
    let query = std::thread::spawn(move || stuck.try_run("select * from waiting"));
    let _connection = silent.accept().unwrap();
    session.run("drop table waiting");
    control.cancel();
    assert_eq!(query.join().unwrap().unwrap_err().kind(), Kind::Cancelled);
}

#[test]
#[ignore = "needs HBase"]
fn failures_say_what_is_wrong_and_what_is_left() {
    let mut session = session();
    session.run(
        "create database hr; create table hr.faulty (k string, a int) ${by} ('hbase.columns.mapping'='c:a');
         create external table outside (k string, a int) ${by} ('hbase.columns.mapping'='c:a')
             tblproperties ('hbase.table.name'='hr.faulty');
         alter table outside set tblproperties ('hbase.columns.mapping'='z:a')",
    );
    let failed_copy =
        "create table copy ${by} ('hbase.columns.mapping'='c:a') as select cast(null as int) as k, 1 as a";
    assert_errors(
        &mut session,
        &[
            ("select * from outside", "column family z is not defined in the HBase table hr.faulty, which has c"),
            (
                "insert into hr.faulty values ('a', 1), (null, 2)",
                "Some rows may have been written to the HBase table hr.",
            ),
            (
                "create table n (k int, a int) ${by} ('hbase.columns.mapping'='c:a', 'hbase.table.name'='no:n')",
                "NamespaceNotFound",
            ),
            // The first leaves no table behind for the second to meet.
            (failed_copy, "cannot be NULL"),
            (failed_copy, "cannot be NULL"),
        ],
    );
    let shown = session.run("show create table hr.faulty").join("\n");
    session.run(&format!("drop table hr.faulty; {shown}; set skep.hbase.gateway={}", gateway("SKEP_TEST_HBASE_V1")));
    let mismatch = "speaks version 1 of the Thrift interface, and skep needs version 2";
    assert_errors(&mut session, &[("select * from hr.faulty", mismatch), ("drop table hr.faulty", mismatch)]);

    session.run(&format!("set skep.hbase.gateway={},{}", closed_port(), gateway("SKEP_TEST_HBASE")));
    let mut reader = session.remote("ann", &[("skep.read.only", "true")]);
    assert_eq!(reader.run("select count(*) from hr.faulty"), ["0"]);
    let changes = ["insert into hr.faulty values ('a', 1)", "drop table hr.faulty", failed_copy];
    assert_errors(&mut reader, &changes.map(|change| (change, "skep.read.only")));
    session.run("drop database hr cascade");
    assert_errors(&mut session, &[("select * from outside", "The HBase table hr.faulty does not exist")]);
}

#[test]
#[ignore = "needs HBase"]
fn a_remote_user_reaches_only_new_and_listed_tables() {
    let mut local = session();
    let create = |kind: &str, name: &str, target: &str| {
        format!(
            "create {kind} table {name} (k int, a int) ${{by}} ('hbase.columns.mapping'='c:a', 'hbase.table.name'='{target}')"
        )
    };
    local.run(&format!("{}; {}", create("", "secret", "secret"), create("", "open", "open_1")));
    let mut ann = local.remote("ann", &[("skep.server.allowed.hbase.tables", "open_*")]);
    ann.run(&format!("{}; {}", create("", "anns", "anns"), create("external", "listed", "open_1")));
    for statement in [
        create("external", "e", "secret"),
        create("external", "e", "hbase:meta"),
        create("", "e", "elsewhere"),
        "create external table e like secret".into(),
        "alter table anns set tblproperties ('hbase.table.name'='secret')".into(),
        "alter table listed set tblproperties ('hbase.table.name'='secret')".into(),
        format!("set skep.hbase.gateway={}", closed_port()),
    ] {
        assert_eq!(ann.try_run(&statement).expect_err(&statement).kind(), Kind::Denied, "{statement}");
    }
    ann.run(&format!("alter table anns set tblproperties ('skep.hbase.gateway'='{}')", closed_port()));
    assert_eq!(ann.run("insert into anns values (1, 2); select * from anns"), ["1\t2"]);
    local.run("drop table secret; drop table open; drop table anns");
}
