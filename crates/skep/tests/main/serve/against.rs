//! `skep check --against`, with our own server in Hive's place. `.ci/check` tries it with Hive's.

use super::client::Server;
use crate::check::findings;
use crate::support::{CREATE_DIGITS, Home};

#[test]
fn reports_the_queries_whose_rows_differ_and_changes_nothing() {
    let (server, home) = (Server::start(&[]), Home::new());
    server.home.query("insert into digits values (null)");
    home.query(&format!("{CREATE_DIGITS} insert into digits values (null); create table only_here (a int)"));
    let script = "select d, d / 3, cast(d as float) / 7, cast(d as decimal(5,2)), array(d), d > 4 from digits;
        select d from digits order by d;
        select d + 1 from digits order by d % 3 nulls last limit 2;
        select cast(d as string) from digits order by -d desc limit 3;
        select count(*) from only_here;
        create temporary macro twice(n int) n * 2; set hive.default.nulls.last=true; select twice(d) t from digits order by t;
        select rand() from digits;
        select transform (d) using 'touch ran' from digits;
        insert into digits select cast(1.5 * d as string) from digits;
        create table copied as select d from digits; select * from copied";
    home.write("a.hql", script);
    let check = |flags: &[&str]| {
        let old = ["check", "a.hql", "--against", &server.binary, "--hiveconf", "skep.hive.version=3"];
        home.run(&[&old, flags].concat())
    };
    let run = check(&[]);
    let mut expected = ["2: differs", "4: differs", "5: differs", "7: not compared", "8: not compared"].to_vec();
    expected.push("10: not compared");
    let in_file = |found: &[&str]| found.iter().map(|finding| format!("a.hql:{finding}")).collect::<Vec<_>>();
    assert_eq!((run.status, findings(&run)), (Some(1), in_file(&expected)), "{run:#?}");
    assert!(run.stdout.contains("in the order, from row 1\n  skep: NULL\n  Hive: 0\n"), "{run:#?}");
    assert!(run.stderr.ends_with("Same rows: 3. Different: 3. Not compared: 3.\n"), "{run:#?}");

    expected.insert(5, "9: differs");
    assert_eq!(findings(&check(&["--writes"])), in_file(&expected));
    assert!(check(&["--max-rows", "10"]).stdout.starts_with("a.hql:1: not compared: it gives more than 10 rows"));
    assert_eq!(server.home.query("show tables; select count(*) from digits"), "digits\n11\n");
    assert_eq!(home.query("show tables; select count(*) from digits"), "digits\nonly_here\n11\n");
    assert!(!home.path("ran").exists() && !server.home.path("ran").exists());
}

#[test]
fn both_sides_use_a_database_that_the_script_has_named_in_ddl() {
    let (server, home) = (Server::start(&[]), Home::new());
    for home in [&server.home, &home] {
        home.query("create database d; create table d.t as select 1 as a");
    }
    let script =
        "create database if not exists d; alter database d set dbproperties ('a' = 'b'); use d; select a from t";
    home.write("a.hql", script);
    let run = home.run(&["check", "a.hql", "--against", &server.binary]);
    assert!(run.stderr.ends_with("Same rows: 1. Different: 0. Not compared: 0.\n"), "{run:#?}");
}
