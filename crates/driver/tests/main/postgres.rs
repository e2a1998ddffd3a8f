//! Statements whose catalog is on a real PostgreSQL server, which `.ci/postgres` starts.

use skep_config::{Settings, keys};

use crate::cases;
use crate::support::TestSession;

/// With Hive's settings, and a schema of its own.
fn session() -> TestSession {
    let server = std::env::var("SKEP_POSTGRES_ADDRESS").expect("SKEP_POSTGRES_ADDRESS names the server");
    TestSession::with(|home| {
        let (mut settings, schema) =
            (Settings::default(), home.file_name().unwrap().to_str().unwrap().replace('.', ""));
        let url = format!("jdbc:postgresql://{server}/skep?currentSchema={schema}");
        for (key, value) in
            [(keys::JDO_URL, url.as_str()), (keys::JDO_USER, "skep"), (keys::JDO_PASSWORD, "skep-secret")]
        {
            settings.set(key.name, value).unwrap();
        }
        settings.set("hivevar:home", home.to_str().unwrap()).unwrap();
        settings
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn scripts_that_change_the_catalog_give_hives_answers() {
    let names = "created_functions ddl_alter ddl_constraints ddl_databases ddl_partitions ddl_tables ddl_temporary \
                 ddl_transfer ddl_views materialized_views statistics transactions writes";
    cases::assert_same_answers(names, session);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn roles_locks_and_compactions_are_kept_and_no_secret_is_shown() {
    let mut session = session();
    session.run(
        "create table t (a int) partitioned by (p string) stored as orc tblproperties ('transactional' = 'true');
         insert into t values (1, 'a'), (2, 'B'); delete from t where a = 1;
         alter table t partition (p = 'a') compact 'major' and wait;
         create role r; grant r to user ann; grant select (a) on t to role r;
         set hive.support.concurrency=true; lock table t shared",
    );
    assert_eq!(session.run("show partitions t"), ["p=B", "p=a"]);
    assert_eq!(session.run("select grantee, column_name from information_schema.column_privileges"), ["r\ta"]);
    assert!(session.run("show locks t").concat().contains("SHARED"));
    assert!(session.run("unlock table t; show compactions").concat().contains("MAJOR"));
    assert!(!session.run("set -v").concat().contains("skep-secret") && !session.home().join("metastore.db").exists());
}
