//! The process behind a TRANSFORM. What it is sent and how it is read are in `cases/scripts.hql`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, test_kill_process};
use skep_error::Kind;

use crate::support::TestSession;

const ROWS: usize = 120_000;

/// `big` has more than a pipe holds, and enough to be read by several threads.
fn session() -> TestSession {
    let mut session = TestSession::new();
    session.run("create table big (k int, n int)");
    for file in 0..2 {
        let rows: String = (file..ROWS).step_by(2).map(|n| format!("{}\u{1}{n}\n", 1000 + n % 7)).collect();
        fs::write(session.home().join(format!("warehouse/big/00000{file}_0")), rows).unwrap();
    }
    session
}

/// Adds a file that is not executable.
fn add_file(session: &mut TestSession, name: &str, text: &str) {
    fs::write(session.home().join(name), text).unwrap();
    session.run(&format!("add file ${{home}}/{name}"));
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(30), "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn pid_in(file: &Path) -> Option<Pid> {
    Pid::from_raw(fs::read_to_string(file).ok()?.strip_suffix('\n')?.parse().ok()?)
}

#[test]
fn an_archive_is_unpacked_under_its_own_name() {
    let mut session = TestSession::new();
    fs::write(session.home().join("word"), "packed\n").unwrap();
    assert!(
        Command::new("tar").args(["-czf", "a.tar.gz", "word"]).current_dir(session.home()).status().unwrap().success()
    );
    let query = "select transform (1) using 'cat a.tar.gz/word' as w";
    assert_eq!(session.run(&format!("add archive ${{home}}/a.tar.gz; {query}")), ["packed"]);
    session.run("add archive ${home}/word");
    assert!(session.error(query).contains("Cannot unpack word with tar"));
}

#[test]
fn full_pipes_stop_nothing() {
    let mut session = session();
    let copied = "select transform(n) using 'awk \"{ print; print | e }\" \"e=cat >&2\"' as n int from big";
    let expected = format!("{ROWS}\t{}", ROWS * (ROWS - 1) / 2);
    assert_eq!(session.run(&format!("select count(*), sum(n) from ({copied}) s")), [expected]);
}

#[test]
fn a_reducer_gets_all_rows_of_a_key_together_and_in_order() {
    let mut session = session();
    let sorted = "(select k, n from big distribute by k sort by k, n desc) s";
    assert_eq!(session.run(&format!("from {sorted} reduce k using 'uniq' as k")).len(), 7);
    // The keys of the sort need not be sent.
    let rises = "awk \"$1 > last { rises++ } { last = $1 } END { print rises }\"";
    let query = format!("select sum(r) from (select transform(n) using '{rises}' as r int from {sorted}) t");
    assert_eq!(session.run(&query), ["7"]);
    let top = "select transform(n) using 'paste -s' as a, b, c from (select k, n from big order by k, n limit 3) s";
    assert_eq!(session.run(top), ["0\t7\t14"]);
}

#[test]
fn a_random_filter_stays_above_the_script() {
    let query = "select distinct n from (select transform(1) using 'sed -n $=' as n from \
                 (select n from big limit 500) s) t where rand() < 0.9";
    assert!(session().run(query).iter().all(|count| count == "500"));
}

#[test]
fn a_failure_ends_with_the_end_of_standard_error() {
    let mut session = session();
    add_file(&mut session, "fail.sh", "#!/bin/sh\nseq 100000 >&2\necho no such key >&2\nexit 3\n");
    let error = session.try_run("insert overwrite table big select transform(k) using 'fail.sh' from big").unwrap_err();
    let message = error.message();
    assert!(message.contains("exit status: 3") && message.ends_with("100000\nno such key"), "{message}");
    assert!(message.len() < 5000);
    assert_eq!(session.run("select count(*) from big"), [ROWS.to_string()]);
}

#[test]
fn a_script_must_read_its_input_unless_it_is_allowed_not_to() {
    let mut session = session();
    let query = "select distinct x from (select transform(k, n) using 'echo a' as x from big) s";
    assert!(session.error(query).contains("hive.exec.script.allow.partial.consumption"));
    session.run("set hive.exec.script.allow.partial.consumption=true");
    assert_eq!(session.run(query), ["a"]);
    assert!(session.error("select transform(k, n) using 'false' from big").contains("exit status: 1"));
}

#[test]
fn added_files_are_in_the_working_directory_and_secrets_are_not_in_the_environment() {
    let mut session = TestSession::new();
    add_file(&mut session, "words.txt", "from the file\n");
    add_file(&mut session, "show", "cat words.txt; echo \"$my_url,$my_password,$private_url\"; pwd\n");
    session.run("set hive.conf.hidden.list=private; set my.url=a; set my.password=b; set private.url=c");
    let rows = session.run("select transform(1) using 'show' as line");
    assert_eq!(rows[..2], ["from the file", "a,,"]);
    wait_until(|| !Path::new(&rows[2]).exists());
}

#[test]
fn a_limit_or_a_cancellation_kills_the_script() {
    let mut session = TestSession::new();
    add_file(&mut session, "linger", "#!/bin/sh\necho $$ > $1\necho row\nexec sleep 60\n");
    let query = |file: &str| format!("select transform(1) using 'linger ${{home}}/{file}' as x");

    assert_eq!(session.run(&(query("limited") + " limit 1")), ["row"]);
    let limited = pid_in(&session.home().join("limited")).unwrap();

    let (control, file) = (session.control(), session.home().join("cancelled"));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| pid_in(&file).is_some());
            control.cancel();
        });
        assert_eq!(session.try_run(&query("cancelled")).unwrap_err().kind(), Kind::Cancelled);
    });
    for pid in [limited, pid_in(&file).unwrap()] {
        wait_until(|| test_kill_process(pid).is_err());
    }
}

#[test]
fn binary_records_carry_a_scripts_bytes_to_a_file() {
    let mut session = TestSession::new();
    let serde = "serde 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'";
    session.run(&format!(
        "create table t (piece string) stored as inputformat 'org.apache.hadoop.mapred.TextInputFormat'
           outputformat 'org.apache.hadoop.hive.ql.io.HiveBinaryOutputFormat';
         insert into t select transform (1) using 'seq 1000' as piece
           row format {serde} with serdeproperties ('serialization.last.column.takes.rest' = 'true')
           recordreader 'org.apache.hadoop.hive.ql.exec.BinaryRecordReader'"
    ));
    let expected: String = (1..=1000).map(|n| format!("{n}\n")).collect();
    assert_eq!(fs::read_to_string(session.home().join("warehouse/t/000000_0")).unwrap(), expected);
}

#[test]
fn other_kinds_of_records_are_refused() {
    let query = "select transform(1) using 'cat' as x recordreader 'org.apache.hadoop.hive.ql.exec.TypedBytesReader'";
    assert_eq!(TestSession::new().try_run(query).unwrap_err().kind(), Kind::Unsupported);
}
