//! Users' Java code on executors, and the end of its JVMs. `.ci/java` sets `JAVA_HOME`, `HIVE_HOME` and the jar's path.

use std::fs;

use rustix::process::Signal;

use super::answers::assert_hives_answers;
use super::{Cluster, EVENTS, Node, finish, signal, wait_until};
use crate::support::Home;

/// In the client's working directory, which is no executor's.
fn copy_jar(home: &Home) {
    fs::copy(std::env::var("SKEP_TEST_EXAMPLE_JAR").unwrap(), home.path("example.jar")).unwrap();
}

const FUNCTIONS: &str = "add jar example.jar; create temporary function trouble as 'example.Plain$Trouble';
    create temporary function mean as 'example.Aggregates$Mean'; create temporary function line as 'example.Plain$Line';";

/// The processes whose working directory is within a JVM's of this home, which is its `TMPDIR`.
fn jvms(home: &Home) -> usize {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let directories = processes.filter_map(|process| fs::read_link(process.path().join("cwd")).ok());
    directories
        .filter(|directory| directory.to_string_lossy().starts_with(home.path("skep-jvm-").to_str().unwrap()))
        .count()
}

fn is_hanging(node: &Node) -> bool {
    fs::read_to_string(node.home.path("jvm.log")).is_ok_and(|log| log.contains("hanging"))
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn classes_of_every_kind_give_hives_answers() {
    let mut cluster = Cluster::start(&[1, 1]);
    for name in ["java/functions", "java/serdes"] {
        cluster.home = Home::new();
        copy_jar(&cluster.home);
        assert_hives_answers(&cluster, name, "set system:example.jar=example.jar;");
    }
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn executors_get_the_files_and_outlive_their_jvms() {
    let cluster = Cluster::start(&[1, 1]);
    cluster.create_events();
    copy_jar(&cluster.home);
    cluster.home.write("words", "zero\none\n");
    let script = "add file words; select line('words', day % 2) as word, mean(id) = avg(id), count(*) from events \
                  group by line('words', day % 2) order by word";
    let half = EVENTS / 2;
    assert_eq!(cluster.query(&format!("{FUNCTIONS} {script}")), format!("one\ttrue\t{half}\nzero\ttrue\t{half}\n"));

    let crashed =
        finish(cluster.spawn(&format!("{FUNCTIONS} select max(trouble(if(id = 5, 'exit', 'count'))) from events")));
    assert!(crashed.stderr.contains("last words"), "{crashed:?}");
    assert_eq!(cluster.query(&format!("{FUNCTIONS} select mean(day) from events")), "9.5\n");
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn cancelling_a_job_kills_its_jvm() {
    let mut cluster = Cluster::start(&[]);
    let arguments =
        ["executor", "--scheduler", &cluster.scheduler.address, "--cores", "1", "--hiveconf=skep.java.log=jvm.log"];
    cluster.executors.push(Node::start(&arguments));
    copy_jar(&cluster.home);
    cluster.home.query("create table t as select 'hang' as s");
    let (client, executor) =
        (cluster.spawn(&format!("{FUNCTIONS} select max(trouble(s)) from t")), &cluster.executors[0]);
    wait_until("the function hangs", || is_hanging(executor));
    assert_eq!(jvms(&executor.home), 1);
    signal(&client, Signal::INT);
    finish(client);
    wait_until("the JVM is gone", || jvms(&executor.home) == 0);
}

#[test]
#[ignore = "needs Java and Hive's jars"]
fn a_killed_program_leaves_no_jvm_and_no_files() {
    let home = Home::new();
    copy_jar(&home);
    let script = format!("set skep.java.log=jvm.log; {FUNCTIONS} select trouble('hang')");
    let child = home.command().env("TMPDIR", home.path("")).args(["-S", "-e", &script]).spawn().unwrap();
    let mut program = Node { child, address: String::new(), home };
    wait_until("the function hangs", || is_hanging(&program));
    assert_eq!(jvms(&program.home), 1);
    program.kill();
    wait_until("the JVM is gone", || jvms(&program.home) == 0);
    let names = fs::read_dir(program.home.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().starts_with("skep-jvm-")).count(), 0);
}
