//! Statements on a real S3 server, which `.ci/s3` starts with the bucket and the two pairs of keys that are used here.

use std::net::TcpListener;

use skep_config::{Settings, keys};

use crate::cases;
use crate::support::TestSession;

fn settings() -> Settings {
    let mut settings = Settings::default();
    let endpoint = std::env::var("SKEP_S3_ENDPOINT").expect("SKEP_S3_ENDPOINT names the server");
    for (key, value) in [("endpoint", endpoint.as_str()), ("access.key", "skep-access"), ("secret.key", "skep-secret")]
    {
        settings.set(&format!("fs.s3a.{key}"), value).unwrap();
    }
    settings
}

/// A session whose warehouse, and `${home}`, are in a new directory of the bucket. `${local}` is on the disk.
fn session() -> TestSession {
    let mut session = TestSession::with(|local| {
        let mut settings = settings();
        let home = format!("s3a://skep/test{}", local.file_name().unwrap().display());
        settings.set(keys::METASTORE_WAREHOUSE_DIR.name, &format!("{home}/warehouse")).unwrap();
        settings.set("hivevar:home", &home).unwrap();
        settings.set("hivevar:local", local.to_str().unwrap()).unwrap();
        settings
    });
    session.run("dfs -mkdir ${home}");
    session
}

fn files(session: &mut TestSession, directory: &str) -> Vec<String> {
    let root = session.run(&format!("dfs -ls -C -d {directory}")).concat();
    session.run(&format!("dfs -ls -C -R {directory}")).iter().map(|path| path[root.len() + 1..].to_owned()).collect()
}

#[test]
#[ignore = "needs an S3 server"]
fn scripts_that_move_files_give_hives_answers() {
    let names =
        "ddl_databases ddl_files ddl_like_file ddl_partitions ddl_temporary ddl_transfer formats statistics writes";
    cases::assert_same_answers(names, session);
}

#[test]
#[ignore = "needs an S3 server"]
fn files_of_several_parts_are_written_merged_and_read_in_ranges() {
    let mut session = session();
    session.run(
        "set fs.s3a.multipart.size=5M; set fs.s3a.multipart.threshold=5M;
        create table source location 'file:${local}/source' as
        select n, concat(n, repeat('x', 3000)) as s from (select posexplode(split(space(3999), ' ')) as (n, s)) numbers",
    );
    let plain = "'orc.compress'='NONE', 'orc.stripe.size'='3000000', 'parquet.compression'='UNCOMPRESSED', \
        'parquet.block.size'='3000000'";
    for format in ["textfile", "orc", "parquet", "avro", "sequencefile", "rcfile"] {
        session.run(&format!("create table t stored as {format} tblproperties ({plain}) as select * from source"));
        let size: u64 = session.run("dfs -du -s ${home}/warehouse/t")[0].split(' ').next().unwrap().parse().unwrap();
        assert!(size > 10 << 20, "{format} has {size} bytes");
        let rows = session.run("select count(*), sum(n), sum(length(s)) from t where s like concat(n, 'x%')");
        assert_eq!(rows, ["4000\t7998000\t12014890"], "{format}");
        session.run("drop table t purge");
    }
    session.run("set mapreduce.job.reduces=2; set hive.merge.tezfiles=true");
    session.run("create table t as select n from source distribute by n");
    assert_eq!(files(&mut session, "${home}/warehouse/t").len(), 1);
    assert_eq!(session.run("select count(*), sum(n) from t"), ["4000\t7998000"]);
}

#[test]
#[ignore = "needs an S3 server"]
fn one_table_has_local_and_remote_partitions() {
    let mut session = session();
    for (table, partition) in [("${home}/a", "file:${local}/a"), ("file:${local}/b", "${home}/b")] {
        session.run(&format!(
            "create table t (n int) partitioned by (p int) stored as orc location '{table}';
            alter table t add partition (p=1) location '{partition}';
            insert into t values (0, 1), (0, 2); insert overwrite table t select n + 1, p from t;
            insert into t values (2, 1), (2, 2);
            alter table t partition (p=1) concatenate; alter table t partition (p=2) concatenate"
        ));
        assert_eq!(session.run("select p, sum(n) from t group by p order by p"), ["1\t3", "2\t3"]);
        assert_eq!(files(&mut session, table), ["p=2", "p=2/000000_0"]);
        assert_eq!(files(&mut session, partition), ["000000_0"]);
        session.run("truncate table t");
        assert_eq!(files(&mut session, table), ["p=2"]);
        session.run("drop table t");
        for directory in [table, partition] {
            assert!(session.error(&format!("dfs -ls {directory}")).contains("No such file"), "{directory}");
        }
    }
}

#[test]
#[ignore = "needs an S3 server"]
fn files_are_loaded_exported_and_copied_between_file_systems() {
    let mut session = session();
    session.run(
        "insert overwrite local directory '${local}/in' select 1; create table t (n int);
        load data local inpath '${local}/in' into table t; load data inpath '${local}/in/0*' into table t;
        export table t to 'file:${local}/out'; dfs -put ${local}/out ${home}; import table u from '${home}/out';
        create temporary table near (n int); load data inpath '${home}/out/d?ta/*_0' into table near;
        dfs -mv ${home}/out ${home}/moved; dfs -get ${home}/moved ${local}; dfs -touchz ${home}/moved/empty",
    );
    assert_eq!(session.run("select count(*) from (select * from u union all select * from near) a"), ["3"]);
    assert_eq!(files(&mut session, "${local}/in"), [""; 0]);
    assert_eq!(files(&mut session, "${local}/moved"), ["_metadata", "data", "data/000000_0_copy_1"]);
    assert_eq!(session.run("dfs -cat ${home}/moved/data/*"), ["1"]);
    assert!(session.run("dfs -count ${home}/warehouse/t").concat().split_whitespace().take(3).eq(["1", "2", "4"]));
    assert!(session.error("dfs -rmdir ${home}/moved").contains("not empty"));
    assert!(session.error("dfs -rm ${home}/moved").contains("Is a directory"));
    session.run("dfs -rm -r ${home}/moved");
    assert_eq!(files(&mut session, "${home}").iter().filter(|path| !path.starts_with("warehouse")).count(), 0);
}

#[test]
#[ignore = "needs an S3 server"]
fn a_directory_is_protected_under_each_of_its_schemes() {
    let mut session = session();
    let other = session.home_location().replace("s3a:", "s3:");
    session.run(&format!(
        "create table outer_table (n int) location '${{home}}/a'; create table t (n int) partitioned by (p int);
        alter table t add partition (p=1) location '{other}/a/inner'; insert into t values (7, 1)"
    ));
    assert!(session.error("insert overwrite table outer_table select 1").contains("holds the data of"));
    assert!(session.error(&format!("insert overwrite directory '{other}' select 1")).contains("holds the warehouse"));
    session.run("drop table outer_table purge");
    assert_eq!(session.run("select n, input__file__name from t"), [format!("7\t{other}/a/inner/000000_0")]);
}

#[test]
#[ignore = "needs an S3 server"]
fn the_default_file_system_can_be_a_bucket() {
    let mut session = session();
    let path = session.home_location().replace("s3a://skep", "");
    session.run(&format!("set fs.defaultFS=s3a://skep; insert overwrite directory '{path}/out' select 1"));
    assert_eq!(session.run(&format!("dfs -cat {path}/out/*")), ["1"]);
    assert_eq!(files(&mut session, "${home}/out"), ["000000_0"]);
}

#[test]
#[ignore = "needs an S3 server"]
fn each_failure_is_named_shows_no_key_and_touches_only_its_own_session() {
    let (mut session, mut other) = (session(), session());
    session.run("create table t as select 1 as n");
    other.run("create table t as select 2 as n");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let silence = format!("endpoint=http://{}; set fs.s3a.connection.timeout=50", silent.local_addr().unwrap());
    for (setting, complaint) in [
        ("secret.key=skep-wrong", "SignatureDoesNotMatch"),
        ("bucket.skep.access.key=skep-wrong", "InvalidAccessKeyId"),
        (&format!("endpoint=http://{closed}"), "no answer from http://127.0.0.1"),
        (&silence, "no answer from http://127.0.0.1"),
    ] {
        session.run(&format!("set fs.s3a.retry.limit=1; set fs.s3a.{setting}"));
        for statement in ["select * from t", "insert overwrite table t select 3", "drop table t"] {
            let error = session.error(statement);
            assert!(error.contains(complaint) && error.contains("s3a://skep/"), "{statement}: {error}");
            assert!(!["skep-access", "skep-secret", "skep-wrong"].iter().any(|key| error.contains(key)), "{error}");
        }
        assert_eq!(other.run("select * from t"), ["2"]);
        let names = setting.split("; set ").map(|one| one.trim_start_matches("fs.s3a.").split('=').next().unwrap());
        names.for_each(|name| _ = session.run(&format!("reset fs.s3a.{name}")));
        assert_eq!(session.run("select * from t"), ["1"]);
    }
    let shown = [session.run("set"), session.run("explain extended insert into t select * from t")].concat().concat();
    assert!(!shown.contains("skep-access") && !shown.contains("skep-secret"));
    assert!(session.error("create external table e (n int) location 's3a://absent/e'").contains("NoSuchBucket"));
    session.run("alter table t set location 's3a://absent/t'");
    assert!(session.error("select * from t").contains("NoSuchBucket"));
}

#[test]
#[ignore = "needs an S3 server"]
fn keys_that_may_write_under_one_prefix_stage_there_and_change_nothing_else() {
    let mut session = session();
    let own = session.home_location().replace("s3a://skep/", "s3a://skep/scoped/");
    session.run(&format!(
        "create table theirs as select 1 as n; set fs.s3a.access.key=scoped-access; set fs.s3a.secret.key=scoped-secret;
        create table own location '{own}' as select n + 1 as n from theirs; insert overwrite table own select n * 2 from own"
    ));
    let both = "from own insert overwrite table own select 0 insert overwrite table theirs select 0";
    for statement in [both, "drop table theirs", "truncate table theirs", "alter table theirs rename to mine"] {
        assert!(session.error(statement).contains("AccessDenied"), "{statement}");
    }
    assert_eq!(session.run("select * from own, theirs"), ["4\t1"]);
}
