//! A cluster gives the answers of Hive, and of one machine.

use std::fs;
use std::path::Path;

use super::{Cluster, EVENTS, finish, sorted};
use crate::support::Home;

/// Of the driver's scripts, whose answers were recorded from Hive.
const RECORDED: &[&str] = &["aggregates", "formats", "joins", "scripts", "windows", "writes"];
const MARK: &str = "end-of-statement";

/// Each takes another way through the cutting of a plan.
const QUERIES: &[&str] = &[
    "select id, s from events where id % 1000 = 1",
    "select id from events where k = 5 limit 3",
    "select id, k from events order by k desc, id limit 7, 5",
    "select count(*), sum(k), min(s), count(distinct k) from events",
    "select s, count(*), avg(k), sort_array(collect_set(day)) from events group by s order by s",
    "select day, k % 3, count(*) from events group by day, k % 3 with rollup order by 1, 2, 3",
    "select name, count(*) from events e join days d on e.day = d.day group by name order by name",
    "select name, count(id) from days d left join events e on e.day = d.day group by name order by name",
    "select name, count(id) from days d full join events e on e.day = d.day group by name order by name",
    "select name from days d where not exists (select 1 from events e where e.day = d.day and e.id > d.day)",
    "select name from days d where day in (select day from events) or name = 'none' order by name",
    "select name from days where day not in (select day from events)",
    "select name from days where day * 100 not in (select k from events)",
    "select name, count(id) from days d left join events e on e.id < d.day - 4 group by name order by name",
    "select count(*) from events where k > (select avg(k) from events)",
    "select count(*), sum(a.id - b.id) from events a join events b on a.id = b.k",
    "select count(*) from events a join (select k from events order by id limit 5) b on a.k = b.k",
    "select sum(r * id) from (select id, rank() over (partition by day order by k) r from events) t",
    "select sum(r) from (select rank() over (partition by one order by k) r from (select 1 one, k from events) c) t",
    "select x, count(*) from (select day x from events union all select day from days union all select 7 \
     union all select max(k) from events) u group by x order by x",
    "select count(*) from (select k from events intersect select id from events) t",
    "with t as (select k, count(*) n from events group by k) \
     select count(*), sum(a.n * b.n) from t a join t b on a.k = b.k + 1",
    "select count(*), max(size(l)) from (select k, collect_list(named_struct('s', s)) l from events group by k) t",
    "select count(*), sum(n) from (select transform(k) using 'uniq -c' as (n) from (select k from events cluster by k) c) t",
];

#[test]
fn scripts_give_hives_answers() {
    let mut cluster = Cluster::start(&[1, 1]);
    for name in RECORDED {
        cluster.home = Home::new();
        assert_hives_answers(&cluster, &format!("cases/{name}"), "");
    }
}

/// Runs one of the driver's scripts after the statements of `preamble`.
pub(super) fn assert_hives_answers(cluster: &Cluster, name: &str, preamble: &str) {
    let (jobs, home) = (cluster.count("jobs.succeeded"), cluster.home.path(""));
    let home = home.to_str().unwrap().trim_end_matches('/');
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../driver/tests").join(name);
    let statements = skep_syntax::split_script(&fs::read_to_string(path.with_extension("hql")).unwrap());
    let marked: String = statements.iter().map(|statement| format!("{statement}\n;\n!echo {MARK};\n")).collect();
    let script = format!("{preamble}\n{marked}");
    let mut client = cluster.client();
    client.args(["--hiveconf", "hive.cli.errors.ignore=true", "--hivevar", &format!("home={home}"), "-e", &script]);
    let run = finish(client.spawn().unwrap());
    let printed = run.stdout.replace(home, "${home}");

    let recorded = fs::read_to_string(path.with_extension("out")).unwrap();
    let (mut recorded, mut answered) = (recorded.lines().peekable(), 0);
    for (statement, rows) in statements.iter().zip(printed.split_terminator(&format!("{MARK}\n"))) {
        let heading = format!(">>> {}", statement.split_whitespace().collect::<Vec<_>>().join(" "));
        let has_rows = recorded.next_if_eq(&heading).is_some();
        let expected = std::iter::from_fn(|| recorded.next_if(|line| has_rows && !line.starts_with(">>> ")));
        let expected: String =
            expected.filter(|line| !line.starts_with("FAILED")).map(|line| format!("{line}\n")).collect();
        assert_eq!(sorted(rows), sorted(&expected), "{name}: {statement}\n{}", run.stderr);
        answered += usize::from(!rows.is_empty() && statement.to_lowercase().starts_with("select"));
    }
    assert_eq!(recorded.next(), None, "{name} did not end: {}", run.stderr);
    assert!(answered > 0 && cluster.count("jobs.succeeded") - jobs >= answered, "{name} did not run on the cluster");
}

#[test]
fn divided_plans_give_the_rows_of_one_machine() {
    let cluster = Cluster::start(&[2, 1]);
    cluster.create_events();
    let script: String = QUERIES.iter().map(|query| format!("{query}; !echo {MARK};\n")).collect();
    let expected = cluster.home.query(&script);
    for settings in ["", "set hive.auto.convert.join=false; set skep.threads=4;"] {
        let rows = cluster.query(&format!("{settings} {script}"));
        for ((query, rows), expected) in QUERIES.iter().zip(rows.split(MARK)).zip(expected.split(MARK)) {
            assert_eq!(rows, expected, "{settings} {query}");
        }
    }
    assert_eq!(cluster.count("jobs.succeeded"), 2 * QUERIES.len());
    assert!(cluster.executors.iter().all(|executor| executor.finished_tasks() > QUERIES.len()));
    cluster.expect_no_shuffle_files();
}

#[test]
fn the_chosen_release_reaches_the_executors() {
    let cluster = Cluster::start(&[1]);
    cluster.home.write("rows/000000_0", "2021-02-30\x01false\n");
    let location = cluster.home.path("rows");
    cluster.home.query(&format!("create external table t (d date, s string) location '{}'", location.display()));
    let ask =
        |version| cluster.query(&format!("set skep.hive.version={version}; select max(d), max(boolean(s)) from t"));
    assert_eq!([2, 3, 4].map(ask), ["2021-03-02\ttrue\n", "2021-03-02\tfalse\n", "NULL\tfalse\n"]);
    assert_eq!(cluster.count("jobs.succeeded"), 3);
}

#[test]
fn every_executor_writes_buckets() {
    let cluster = Cluster::start(&[1, 1]);
    cluster.create_events();
    let write = |table: &str| {
        format!(
            "create table {table} (id int, s string) partitioned by (odd int) clustered by (id) sorted by (id) into 4 buckets;\
             insert into {table} select id, s, day % 2 from events;"
        )
    };
    cluster.home.query(&write("here"));
    cluster.query(&write("there"));
    for file in (0..8).map(|file| format!("odd={}/00000{}_0", file / 4, file % 4)) {
        let read = |table| fs::read(cluster.home.path("warehouse").join(table).join(&file)).unwrap();
        assert!(read("here") == read("there"), "{file} differs");
    }
    assert!(cluster.executors.iter().all(|executor| executor.log().contains("stage=2")));
}

#[test]
fn a_multi_insert_and_a_local_directory_are_written() {
    let cluster = Cluster::start(&[1, 1]);
    cluster.create_events();
    let rows = cluster.query(
        "create table a (id int) stored as orc; create table b (n bigint) stored as parquet;\
         from (select id, k from events where day = 1) e insert into a select id insert into b select count(*);\
         insert overwrite local directory 'out' select count(*) from a; select * from b",
    );
    assert_eq!(rows, "2000\n");
    assert_eq!(fs::read_to_string(cluster.home.path("out/000000_0")).unwrap(), rows);
    assert!(cluster.count("jobs.succeeded") >= 4);
}

/// The files of the other partitions cannot be read, so the queries succeed only if they are never opened.
#[test]
fn joins_prune_partitions() {
    let cluster = Cluster::start(&[1, 1]);
    cluster.create_events();
    cluster.home.query(
        "create table daily (id int, s string) partitioned by (day int) stored as orc;\
         insert into daily select id, concat(uuid(), uuid(), uuid()), day from events",
    );
    // Its footer stays whole, since planning may look at that.
    let file = cluster.home.path("warehouse/daily/day=4/000001_0");
    fs::copy(file.with_file_name("000000_0"), &file).unwrap();
    let mut bytes = fs::read(&file).unwrap();
    let half = bytes.len() / 2;
    bytes[3..half].fill(0xff);
    fs::write(file, bytes).unwrap();

    assert!(finish(cluster.spawn("select max(s), max(id) from daily")).stderr.contains("day=4"));
    let direct = "select count(s), count(id) from daily f join days d on f.day = d.day";
    let through_a_shuffle = "select sum(n), sum(m) from (select day, count(s) n, count(id) m from daily group by day) f \
                             join days d on f.day = d.day";
    assert_eq!(cluster.query(&format!("{direct}; {through_a_shuffle}")), "4000\t4000\n".repeat(2));
}

#[test]
fn small_statements_stay_here() {
    let cluster = Cluster::start(&[1]);
    cluster.create_events();
    let count = "select count(*) from events";
    cluster.query(&format!("set hive.exec.mode.local.auto=true; set hive.execution.engine=spark; {count}"));
    assert_eq!(cluster.count("jobs.succeeded"), 0);
    cluster.query(&format!(
        "set hive.exec.mode.local.auto=true; set hive.exec.mode.local.auto.inputbytes.max=100000; {count}"
    ));
    assert_eq!(cluster.count("jobs.succeeded"), 1);
    assert!(cluster.query(&format!("explain {count}")).contains("TableScan"));
    assert_eq!(cluster.count("jobs.succeeded"), 1);
}

#[test]
fn warnings_count_the_fields_of_every_task() {
    let cluster = Cluster::start(&[1, 1]);
    cluster.create_events();
    let statements = "alter table events change s s int; set hive.session.silent=false; select count(s) from events";
    let run = finish(
        cluster.spawn(&format!("set hive.metastore.disallow.incompatible.col.type.changes=false; {statements}")),
    );
    assert!(
        run.stderr.contains(&format!("Warning: {EVENTS} fields of default.events.s did not parse as int")),
        "{run:?}"
    );
}

#[test]
fn errors_read_as_they_do_here() {
    let cluster = Cluster::start(&[1, 1]);
    cluster.create_events();
    for failing in [
        "select count(assert_true(id < 30000)) from events group by day",
        "select transform(day) using 'sh -c \"echo oh >&2; exit 3\"' from days",
        "set hive.exec.max.dynamic.partitions=3; create table if not exists p (id int) partitioned by (day int);\
         insert into p select id, day from events",
    ] {
        let (here, there) = (cluster.home.run(&["-S", "-e", failing]), finish(cluster.spawn(failing)));
        assert!(here.stderr.starts_with("FAILED"), "{here:?}");
        assert_eq!((there.status, there.stderr), (here.status, here.stderr));
    }
    assert_eq!(cluster.count("jobs.failed"), 3);
    cluster.expect_no_shuffle_files();
}
