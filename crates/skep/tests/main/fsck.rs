//! `skep fsck` and `skep completions`.

use std::fs;

use crate::support::Home;

/// The exit status, and the kind and the object of each finding.
fn fsck(home: &Home, objects: &[&str]) -> (Option<i32>, Vec<String>) {
    let run = home.run(&[&["fsck"], objects].concat());
    (run.status, run.stdout.lines().map(|line| line.rsplit_once('\t').unwrap().0.replace('\t', " ")).collect())
}

#[test]
fn files_that_are_lost_changed_or_unused_are_found() {
    let home = Home::new();
    home.query(
        "create table p (a int) partitioned by (k int); insert into p values (1, 1), (2, 2), (3, 3);
         create external table e (a int); insert into e values (1); create view v as select * from e;
         create database d; create transactional table d.t (a int) stored as orc; insert into d.t values (1), (2);
         delete from d.t where a = 1; alter table d.t compact 'minor'; update d.t set a = 3;
         create table d.empty (a int); create table d.emptied as select 1; truncate table d.emptied",
    );
    home.write("warehouse/e/more", "2\n");
    assert_eq!(fsck(&home, &[]), (Some(0), vec![]));

    home.write("warehouse/p/k=4/rows", "4\n");
    home.write("warehouse/d.db/left/rows", "4\n");
    assert_eq!(fsck(&home, &[]), (Some(0), vec!["unused d".into(), "unused default.p".into()]));

    fs::remove_dir_all(home.path("warehouse/p/k=1")).unwrap();
    home.write("warehouse/p/k=2/000000_0", "");
    let found = ["missing default.p/k=1", "changed default.p/k=2", "unused default.p"];
    assert_eq!(fsck(&home, &["default.p"]), (Some(1), found.map(String::from).into()));
    assert_eq!(fsck(&home, &["default.none"]).0, Some(17));
}

#[test]
fn interrupted_commits_are_finished_or_reported() {
    let home = Home::new();
    home.query("create table t (a int)");
    let (staged, target) = (home.path("staging/id/new"), home.path("warehouse/t/000000_0"));
    let record = |changes| {
        format!("skep-commit 1\n[{{\"add\":{{\"staged\":{staged:?},\"target\":{target:?}}}}}]\n[{changes}]\n")
    };
    home.write("staging/id/new", "7\n");
    home.write("commits/pending/1-id", record(r#"{"DropDatabase":"none"}"#));
    let (status, found) = fsck(&home, &[]);
    assert!(status == Some(1) && found[0].starts_with("unfinished ") && found[0].ends_with("1-id"), "{found:?}");

    home.write("commits/pending/1-id", record(""));
    fsck(&home, &[]);
    assert_eq!(fs::read_to_string(target).unwrap(), "7\n");
}

#[test]
fn bash_completes_flags_and_subcommands() {
    let home = Home::new();
    home.write("completions", home.run(&["completions", "bash"]).success());
    let complete = |words: &str| {
        let script = format!(
            "source completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _skep skep ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        crate::support::Run::from(home.program("bash").args(["-c", &script]).output().unwrap()).success()
    };
    assert_eq!(["skep --sil", "skep fs", "skep wait --tim"].map(complete), ["--silent\n", "fsck\n", "--timeout\n"]);
}
