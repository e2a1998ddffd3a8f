//! Statements on a disk that fills as they run.
//!
//! The disk is a small `tmpfs`, so the test runs itself again in a namespace where it may mount one.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use crate::support::{CREATE_DIGITS, Home};

const IN_NAMESPACE: &str = "SKEP_TEST_IN_NAMESPACE";
const PAGE: u64 = 4096;

const SETUP: &str = "create table t (g int, s string) partitioned by (p int) stored as orc;
    create transactional table a (g int) stored as orc; insert into a values (0); create table log (g int)";
const STATEMENTS: [&str; 3] = [
    "from digits insert overwrite table t partition (p) select ${g}, sha2(string(d), 512), d % 3 \
        insert into log select ${g} where d = 0",
    "update a set g = ${g}",
    "create table made_${g} stored as parquet as select * from digits",
];
const OBSERVE: &str =
    "select 'rows', g, count(*) from t group by g; select 'log', max(g) from log; select 'a', g from a;
    show tables like 'made_${g}'";

#[test]
#[ignore = "needs a user namespace"]
fn a_statement_happens_whole_or_not_at_all_and_says_which() {
    if std::env::var_os(IN_NAMESPACE).is_none() {
        let mut again = Command::new("unshare");
        again.args(["--map-root-user", "--mount"]).arg(std::env::current_exe().unwrap());
        assert!(again.args(["--ignored", "full_disk::"]).env(IN_NAMESPACE, "").status().unwrap().success());
        return;
    }
    let home = Home::new();
    let mounted = Command::new("mount").args(["-t", "tmpfs", "-o", "size=8m", "tmpfs"]).arg(home.path("")).status();
    assert!(mounted.unwrap().success());
    home.query(&format!("{CREATE_DIGITS} {SETUP}"));

    let mut generation = 0;
    for statement in STATEMENTS {
        // Each attempt has a little more room than the last, so that each write in turn is the one to fail.
        for room in (0..).map(|pages| pages * PAGE) {
            generation += 1;
            let [statement, observe] = [statement, OBSERVE].map(|text| text.replace("${g}", &generation.to_string()));
            let before = home.query(&observe);
            fill(&home, room);
            let run = home.run(&["-S", "-e", &statement]);
            fs::remove_file(home.path("filler")).unwrap();

            let (after, has_succeeded) = (home.query(&observe), run.status == Some(0));
            assert!(has_succeeded || run.stderr.starts_with("FAILED: "), "{run:#?}");
            assert!(!run.stderr.contains("bug in skep") && (room > 0 || !has_succeeded), "{run:#?}");
            if has_succeeded || run.stderr.contains("has committed") {
                let changed = after.lines().filter(|line| !before.contains(line)).count();
                assert_eq!(changed, statement.matches("insert").count().max(1), "{before}\n{after}\n{run:#?}");
            } else {
                assert_eq!(after, before, "{run:#?}");
            }
            if has_succeeded {
                break;
            }
        }
    }
    assert_eq!(home.run(&["fsck"]).stdout, "");
    assert!(Command::new("umount").arg(home.path("")).status().unwrap().success());
}

fn fill(home: &Home, room: u64) {
    let mut filler = File::create(home.path("filler")).unwrap();
    while filler.write_all(&[0; PAGE as usize]).is_ok() {}
    filler.set_len(filler.metadata().unwrap().len() - room).unwrap();
}
