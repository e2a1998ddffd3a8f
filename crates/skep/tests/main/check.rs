//! `skep check`, without a server.

use crate::support::{CREATE_DIGITS, Home, Run};

fn home_with(files: &[(&str, &str)]) -> Home {
    let home = Home::new();
    home.query(&format!("{CREATE_DIGITS} create view small as select d from digits where d < 5"));
    files.iter().for_each(|(name, text)| home.write(name, text));
    home
}

/// The `file:line: kind` of each finding.
pub fn findings(run: &Run) -> Vec<String> {
    let starts = run.stdout.lines().filter(|line| !line.starts_with(' '));
    starts.map(|line| line.splitn(3, ": ").take(2).collect::<Vec<_>>().join(": ")).collect()
}

#[test]
fn follows_a_scripts_own_definitions_and_changes_nothing() {
    let script = "set hivevar:db=stage; create database ${db}; use ${db};
        source parts/macros.hql;
        create table doubled as select twice(d) as x from default.digits where d > ${least};
        create view joined as select x from doubled join default.small on x = d;
        create temporary table doubled (y int); select y from doubled; drop table doubled;
        alter table doubled add columns (z string); insert into doubled select x, 'a' from joined;
        create function shout as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'; select shout(z) from doubled;
        truncate table default.digits; drop view default.small;
        insert overwrite local directory 'out' select 1; dfs -mkdir made; !touch touched;
        quit; nonsense";
    let macros = "create temporary macro twice(n int) n * ${factor};";
    let home = home_with(&[
        ("jobs/1.hql", &format!("set hivevar:factor=2; {script}")),
        ("jobs/parts/macros.hql", macros),
        ("jobs/2.sql", "select z from stage.doubled; drop database stage cascade"),
        ("jobs/notes.txt", "not a script"),
    ]);
    let run = home.run(&["check", "jobs", "-hivevar", "least=1"]);
    assert_eq!((run.status, run.stdout.as_str()), (Some(0), ""), "{run:#?}");
    assert!(run.stderr.starts_with("Scripts: 2. "), "{run:#?}");
    assert_eq!(home.query("show databases; show tables; select count(*) from small"), "default\ndigits\nsmall\n5\n");
    assert!(["out", "made", "touched", "warehouse/stage.db"].iter().all(|name| !home.path(name).exists()));
}

#[test]
fn lists_each_error_once_by_file_and_line() {
    let script = "-- A comment.\nselect d,\n  e\nfrom digits;\n\
        create table broken as select nothing from digits;\n\
        select * from broken;\n\
        select * from digits where d = ${unset};\n\
        drop table digits;\n\
        select * from small;\n\
        create external table far (a int) location 'gopher://host/far';\n\
        dfs -frobnicate;\n\
        source missing.hql;\n\
        source a.hql;\n\
        create database d; create table d.t (a int); drop database d";
    let run = home_with(&[("a.hql", script)]).run(&["check", "a.hql"]);
    let kind = |line| if line == 6 { "not checked" } else { "error" };
    let expected = [3, 5, 6, 7, 9, 10, 11, 12, 13, 14].map(|line| format!("a.hql:{line}: {}", kind(line)));
    assert_eq!((run.status, findings(&run)), (Some(1), expected.into()), "{run:#?}");
    assert!(run.stdout.contains("unset has no value") && run.stderr.contains("Would not run: 9."), "{run:#?}");
}

#[test]
fn each_script_has_a_session_of_its_own() {
    let first = "create temporary table t (a int); set skep.hive.version=3; select cast(1 as timestamp) from t";
    let run = home_with(&[("a.hql", first), ("b.hql", "select * from t;\nselect cast(1 as timestamp)")])
        .run(&["check", "a.hql", "b.hql"]);
    assert_eq!(findings(&run), ["b.hql:1: error", "b.hql:2: error"]);
}

#[test]
fn a_check_that_cannot_be_made_is_no_success() {
    let home = home_with(&[("empty/notes.txt", ""), ("a.hql", "select 1")]);
    assert_eq!(home.run(&["check", "missing.hql"]).status, Some(3));
    assert_eq!(home.run(&["check", "empty"]).status, Some(3));
    let over_http = "jdbc:hive2://127.0.0.1:1/;transportMode=http";
    assert_eq!(home.run(&["check", "a.hql", "--against", over_http]).status, Some(2));
}
