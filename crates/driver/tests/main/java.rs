//! Users' Java code, in a real JVM. `.ci/java` says where Java, Hive's jars and the example classes are.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use skep_config::Settings;
use skep_error::Kind;

use crate::cases::differences;
use crate::support::TestSession;

const TROUBLE: &str = "add jar ${system:example.jar}; create temporary function trouble as 'example.Plain$Trouble';";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}

/// Sessions with the same `label` may share JVMs, and no others.
fn session(label: &str) -> TestSession {
    TestSession::with(|home| {
        let mut settings = Settings::default();
        for (key, value) in [
            ("hivevar:home", home.display().to_string()),
            ("skep.java.home", variable("SKEP_TEST_JAVA_HOME")),
            ("skep.java.classpath", variable("SKEP_TEST_HIVE_JARS")),
            ("skep.java.options", format!("-Dtest={label} -Duser.timezone=UTC -XX:TieredStopAtLevel=1")),
            ("system:example.jar", variable("SKEP_TEST_EXAMPLE_JAR")),
            ("system:contrib.jar", variable("SKEP_TEST_CONTRIB_JAR")),
        ] {
            settings.set(key, &value).unwrap();
        }
        settings
    })
}

fn jvm_of(session: &mut TestSession) -> String {
    session.run("select trouble('pid')").remove(0)
}

#[track_caller]
fn expect_gone(jvm: &str) {
    let deadline = Instant::now() + Duration::from_secs(10);
    while Path::new("/proc").join(jvm).exists() {
        assert!(Instant::now() < deadline, "the JVM is still there");
        thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
fn assert_mentions(report: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| report.contains(part)), "{report}");
}

#[track_caller]
fn assert_hives_answers(names: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/java");
    let of_script = |name: &&str| differences(&folder.join(name).with_extension("hql"), session("answers"));
    let found: Vec<_> = names.iter().flat_map(of_script).collect();
    assert!(found.is_empty(), "{}", found.join("\n\n"));
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn classes_of_every_kind_give_hives_answers() {
    assert_hives_answers(&["functions", "serdes", "contrib"]);
}

#[test]
#[ignore = "needs Java and the jars of Hive 3 or 4"]
fn timestamps_with_a_zone_give_hives_answers() {
    assert_hives_answers(&["zones"]);
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn many_rows_and_groups_give_the_answers_of_built_ins() {
    let mut session = session("many");
    session.run(
        "add jar ${system:example.jar}; create temporary function mean as 'example.Aggregates$Mean';
         create temporary function shout as 'example.Plain$Shout';
         create table t as select pos as n, concat('a string of over twelve bytes ', pos % 1000) as s
         from (select posexplode(split(space(119999), ' '))) v",
    );
    let wrong =
        "select count(*) from (select mean(n) as java, avg(n) as own from t group by ${key}) g where java != own";
    for key in ["n", "s", "n % 2"] {
        assert_eq!(session.run(&wrong.replace("${key}", key)), ["0"], "{key}");
    }
    assert_eq!(session.run("select count(*) from t where shout(s) = concat(upper(s), '!')"), ["120000"]);
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn a_failure_ends_only_its_statement() {
    let mut session = session("failures");
    session.run(TROUBLE);
    let first = jvm_of(&mut session);
    let thrown = ["example.Plain$Trouble", "IllegalStateException: outer", "ArithmeticException: inner", "Plain.java:"];
    assert_mentions(&session.error("select trouble('throw')"), &thrown);
    assert_eq!(session.run("select trouble('print'), trouble('print')"), ["printed\tprinted"]);
    assert_eq!(jvm_of(&mut session), first);

    session.run("create table t as select 'old' as s");
    assert_mentions(&session.error("insert overwrite table t select trouble('exit')"), &["status: 7", "last words"]);
    assert_eq!(session.run("select * from t"), ["old"]);
    assert_ne!(jvm_of(&mut session), first);

    let second = jvm_of(&mut session);
    assert_mentions(&session.error("select trouble('hoard')"), &["OutOfMemoryError", "skep.java.options"]);
    expect_gone(&second);

    session.run("alter table t set serde 'example.Pairs'");
    assert_mentions(&session.error("select * from t"), &["000000_0", "Not a pair: old"]);
    session.run("delete jars");
    assert_mentions(&session.error("select * from t"), &["Cannot find the Java class example.Pairs"]);
    session.run("describe t; drop table t");
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn cancelling_kills_the_jvm() {
    let mut session = session("cancelling");
    session.run(TROUBLE);
    for statement in ["select trouble('hang')", "create table t as select trouble('hang') as s"] {
        let (jvm, control) = (jvm_of(&mut session), session.control());
        let canceller = thread::spawn(move || {
            thread::sleep(Duration::from_millis(500));
            control.cancel();
        });
        assert_eq!(session.try_run(statement).unwrap_err().kind(), Kind::Cancelled);
        canceller.join().unwrap();
        expect_gone(&jvm);
    }
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn a_warm_jvm_serves_one_user_and_one_statement_at_a_time() {
    let local = session("warm");
    let open = |user| {
        let mut session = local.remote(user, &[("skep.server.allow.java", "*"), ("skep.server.allow.resources", "*")]);
        session.run(&TROUBLE.replace("${system:example.jar}", &variable("SKEP_TEST_EXAMPLE_JAR")));
        session
    };
    let (mut ann, mut ann_again, mut bob) = (open("ann"), open("ann"), open("bob"));
    let jvm = jvm_of(&mut ann);
    assert_eq!(jvm_of(&mut ann_again), jvm);
    assert_ne!(jvm_of(&mut bob), jvm);
    // Static fields belong to a session.
    assert_eq!(ann.run("select trouble('count'); select trouble('count')"), ["2"]);
    assert_eq!(ann_again.run("select trouble('count')"), ["1"]);

    let held = ann.start("select trouble('pid')");
    assert_mentions(&ann_again.error("select trouble('exit')"), &["The JVM has ended"]);
    drop(held);
    assert_eq!(jvm_of(&mut ann), jvm);
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn an_idle_jvm_ends() {
    let mut session = session("idle");
    session.run(&format!("set skep.java.idle.timeout=1s; {TROUBLE}"));
    expect_gone(&jvm_of(&mut session));
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn jars_files_and_archives_are_found() {
    let mut session = session("resources");
    let home = session.home().to_owned();
    fs::create_dir(home.join("aux")).unwrap();
    fs::copy(variable("SKEP_TEST_EXAMPLE_JAR"), home.join("aux/example.jar")).unwrap();
    fs::write(home.join("words"), "zero\none\n").unwrap();
    assert!(Command::new("tar").args(["-czf", "all.tgz", "words"]).current_dir(&home).status().unwrap().success());

    session.run("add jar ${home}/absent.jar");
    let create = "create temporary function line as 'example.Plain$Line'";
    assert_mentions(&session.error(create), &["example.Plain$Line", "absent.jar does not exist"]);
    assert_mentions(&session.error(&format!("{create} using jar '/no/such.jar'")), &["/no/such.jar does not exist"]);
    session.run(&format!("set hive.aux.jars.path=file://${{home}}/aux; {create}; add file ${{home}}/words"));
    assert_eq!(
        session.run("add archive ${home}/all.tgz; select line('words', 0), line('all.tgz/words', 1)"),
        ["zero\tone"]
    );
    let has = "create temporary function has as 'example.Plain$Has'; select has('/words'), has('/aux')";
    assert_eq!(session.run(has), ["true\tfalse"]);
    assert_mentions(&session.error("select line('aux', 0)"), &["NoSuchFileException"]);

    // A later session needs only the function's name.
    session.run(
        "create function lasting as 'example.Plain$Line' using jar '${home}/aux/example.jar', file '${home}/words';
         reset hive.aux.jars.path; delete jars; delete files",
    );
    let mut later = session.remote("ann", &[("skep.server.allow.java", "ann")]);
    assert_eq!(later.run("select lasting('words', 1)"), ["one"]);
    fs::write(home.join("words"), "nought\nunit\n").unwrap();
    assert_eq!(later.run("select lasting('words', 1)"), ["unit"]);
    for own_code in
        ["create function f as 'a.B' using jar '/a.jar'", "select reflect('java.lang.Integer', 'reverse', 1)"]
    {
        assert_mentions(&later.error(own_code), &["skep.server.allow.resources"]);
    }
    assert_mentions(&session.remote("bob", &[]).error("select lasting('words', 1)"), &["skep.server.allow.java"]);

    session.run("set skep.java.classpath=/nowhere");
    assert_mentions(&session.error(create), &["GenericUDF is not among Hive's and Hadoop's jars"]);
}

#[test]
fn a_view_calls_the_functions_of_the_database_that_it_was_made_in() {
    let script = "create database d; use d;
        create function f as 'org.apache.hadoop.hive.ql.udf.UDFReverse';
        create function pieces as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDTFExplode';
        create view v as select F(s) as b from (select pieces(array('ab')) as s) t;
        use default; create function f as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
        select b, f(b) from d.v";
    assert_eq!(TestSession::new().run(script), ["ba\tBA"]);
}

#[test]
fn what_is_missing_is_named() {
    let mut session = TestSession::new();
    let create = "create temporary function f as 'example.F'";
    assert_mentions(&session.error(create), &["Hive's jars", "HIVE_HOME", "skep.java.classpath"]);
    session.run("set skep.java.classpath=/hive/lib/*; set skep.java.home=/no/java");
    assert_mentions(&session.error(create), &["/no/java/bin/java", "JAVA_HOME"]);
    // A built-in's class needs no Java.
    let upper = "create temporary function f as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'";
    assert_eq!(session.run(&format!("{upper}; select f('a')")), ["A"]);
}

#[test]
fn remote_users_run_no_java_until_it_is_granted() {
    let mut bob = TestSession::new().remote("bob", &[("skep.java.classpath", "/hive/lib/*")]);
    for (statement, setting) in [
        ("create temporary function f as 'example.F'", "skep.server.allow.java"),
        ("create table t (a int) row format serde 'example.S'", "skep.server.allow.java"),
        ("select reflect('java.lang.Integer', 'reverse', 1)", "skep.server.allow.resources"),
        ("set hive.aux.jars.path=/a.jar", "skep.server.allowed.settings"),
        ("set skep.java.options=-Xmx1g", "skep.server.allowed.settings"),
    ] {
        let error = bob.try_run(statement).unwrap_err();
        assert!(error.kind() == Kind::Denied && error.message().contains(setting), "{statement}: {error}");
    }
}
