//! Statements on a real HDFS, which `.ci/hdfs` starts.

use skep_config::{Settings, keys};

use crate::cases;
use crate::support::TestSession;

/// A session whose default file system is HDFS. Its warehouse, and `${home}`, are in a new directory there.
fn session() -> TestSession {
    let name_node = std::env::var("SKEP_HDFS_ADDRESS").expect("SKEP_HDFS_ADDRESS names the NameNode");
    let mut session = TestSession::with(|local| {
        let mut settings = Settings::default();
        let home = format!("hdfs://{name_node}/tests/t{}", local.file_name().unwrap().display());
        settings.set("fs.defaultFS", &format!("hdfs://{name_node}")).unwrap();
        settings.set(keys::METASTORE_WAREHOUSE_DIR.name, &format!("{home}/warehouse")).unwrap();
        settings.set("hivevar:home", &home).unwrap();
        settings.set("hivevar:bare", &home[home.find("/tests/").unwrap()..]).unwrap();
        settings.set("hivevar:local", local.to_str().unwrap()).unwrap();
        settings
    });
    session.run("dfs -mkdir -p ${home}");
    session
}

#[test]
#[ignore = "needs HDFS"]
fn scripts_that_move_files_give_hives_answers() {
    let names = "archives ddl_databases ddl_files ddl_like_file ddl_partitions ddl_temporary ddl_transfer formats \
                 materialized_views statistics transactions writes";
    cases::assert_same_answers(names, session);
}

#[test]
#[ignore = "needs HDFS"]
fn a_schema_and_a_script_are_fetched_by_any_spelling() {
    let mut session = session();
    let schema = r#"{"type": "record", "name": "r", "fields": [{"name": "a", "type": "int"}]}"#;
    std::fs::write(session.home().join("r.avsc"), schema).unwrap();
    std::fs::write(session.home().join("twice.sh"), "sed p").unwrap();
    session.run("dfs -put ${local}/r.avsc ${local}/twice.sh ${bare}");
    for place in ["${home}", "hdfs://${bare}", "${bare}"] {
        let rows = session.run(&format!(
            "create table t stored as avro tblproperties ('avro.schema.url' = '{place}/r.avsc');
             insert into t values (7); select a from t"
        ));
        assert_eq!(rows, ["7"], "{place}");
        session.run("drop table t");
    }
    let rows = session.run("add file hdfs://${bare}/twice.sh; select transform (7) using 'sh twice.sh' as (a)");
    assert_eq!(rows, ["7", "7"]);
}
