//! `hcat` and `skep wait`.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Home, PROGRAM, Run};

#[test]
fn called_as_hcat_it_runs_ddl_and_refuses_the_rest() {
    let home = Home::new();
    let link = home.path("hcat");
    symlink(PROGRAM, &link).unwrap();
    let hcat = |arguments: &[&str]| Run::from(home.program(link.to_str().unwrap()).args(arguments).output().unwrap());
    home.write("script", "create table t (a int); create view v as select * from t; show tables");
    assert_eq!(hcat(&["-Dhive.ddl.output.format=json", "-f", "script"]).stdout, "{\"tables\":[\"t\",\"v\"]}\n");
    assert_eq!(hcat(&["-e", "explain select * from v"]).status, Some(0));

    for statement in [
        "select 1",
        "insert into t values (1)",
        "create table u as select 1",
        "load data local inpath 'script' into table t",
        "analyze table t compute statistics",
        "alter table t concatenate",
        "explain analyze select * from t",
        "set hivevar:verb=select; ${verb} 1",
    ] {
        let run = hcat(&["-e", &format!("{statement}; drop view v")]);
        let is_refused = run.stderr.starts_with("FAILED: SemanticException Operation not supported.");
        assert!(run.status == Some(64) && is_refused, "{statement}: {run:#?}");
    }
    assert_eq!(home.query("show tables; select count(*) from t"), "t\nv\n0\n");
}

#[test]
fn new_directories_get_the_permissions_and_a_wrong_group_creates_nothing() {
    let home = Home::new();
    let mode = |path| home.path(path).metadata().unwrap().permissions().mode() & 0o777;
    let hcat = |flag, value, script| home.run(&["hcat", flag, value, "-e", script]).status;
    assert_eq!(hcat("-p", "rwx--x---", "create database d; create table d.t (a int)"), Some(0));
    assert_eq!(hcat("-p", "777", "create table if not exists d.t (a int)"), Some(0));
    assert_eq!(["warehouse/d.db", "warehouse/d.db/t"].map(mode), [0o710; 2]);

    assert_eq!(hcat("-p", "rw-------", "create table u (a int)"), Some(1));
    assert_eq!(hcat("-g", "no such group", "create table u (a int)"), Some(1));
    assert_eq!(home.query("show tables"), "");
}

#[test]
fn wait_returns_once_every_partition_is_there() {
    let home = Home::new();
    let wait = |arguments: &[&str]| home.run(&[&["wait", "--timeout", "0"], arguments].concat()).status;
    let arguments = ["wait", "d.t", "ds=a%2Fb/hr=01", "ds=c", "--timeout", "1m"];
    let mut waiting = home.command().args(arguments).spawn().unwrap();
    home.query("create database d; create table d.t (a int) partitioned by (ds string, hr int)");
    home.query("alter table d.t add partition (ds = 'a/b', hr = 1)");
    assert_eq!([wait(&["d.t", "hr=1"]), wait(&["d.t", "ds=c"]), wait(&["d.t", "ds=%"])], [0, 124, 124].map(Some));
    assert!(wait(&["d.t", "day=c"]).is_some_and(|status| ![0, 124].contains(&status)));
    assert!(waiting.try_wait().unwrap().is_none());

    home.query("insert into d.t values (1, 'c', 5)");
    assert!(waiting.wait().unwrap().success());
}
