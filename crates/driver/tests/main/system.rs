//! `sys` and `information_schema`. The columns, and how their ids join, are those of Hive's schema for them.

use crate::support::TestSession;

fn session() -> TestSession {
    let mut session = TestSession::new();
    session.run(
        "create database shop with dbproperties ('team' = 'sales');
         create table shop.items (id int primary key disable, price decimal(7,2) comment 'net', sold date)
             tblproperties ('jdbc.password' = 'hunter2');
         insert into shop.items values (1, 2.50, '1970-01-03'), (5, null, '1970-01-11');
         create table shop.sales (item int references shop.items (id) disable) partitioned by (day string)
             clustered by (item) sorted by (item desc) into 2 buckets stored as orc;
         insert into shop.sales values (1, 'a/b'), (5, 'c'), (4, 'c');
         alter table shop.sales add columns (note varchar(9));
         create view shop.dear as select id from shop.items where price > 2;
         create temporary table shop.scratch (a int)",
    );
    session
}

#[test]
fn ids_join_as_in_hives_metastore() {
    let mut session = session();
    session.run("use sys");
    for (query, rows) in [
        (
            "select d.name, tbl_name, tbl_type from tbls t join dbs d on t.db_id = d.db_id order by 2",
            &["shop\tdear\tVIRTUAL_VIEW", "shop\titems\tMANAGED_TABLE", "shop\tsales\tMANAGED_TABLE"][..],
        ),
        (
            "select param_value from table_params join tbls using (tbl_id) where param_key in ('numRows', 'jdbc.password') and tbl_name = 'items'",
            &["2"],
        ),
        (
            "select column_name, type_name, comment from tbls join sds using (sd_id) join columns_v2 using (cd_id)
             where tbl_name = 'items' order by integer_idx",
            &["id\tint\tNULL", "price\tdecimal(7,2)\tnet", "sold\tdate\tNULL"],
        ),
        (
            "select part_name, part_key_val, num_rows, count(column_name) from partitions
             join partition_key_vals using (part_id) join partition_stats_view using (part_id) join sds using (sd_id)
             join columns_v2 using (cd_id) group by part_name, part_key_val, num_rows order by 1",
            &["day=a%2Fb\ta/b\t1\t1", "day=c\tc\t2\t1"],
        ),
        (
            "select num_buckets, `order`, slib like '%OrcSerde' from tbls join sds using (sd_id)
             join sort_cols using (sd_id) join serdes using (serde_id)",
            &["2\t0\ttrue"],
        ),
        (
            "select column_name, long_low_value, long_high_value, big_decimal_low_value, num_nulls from tab_col_stats
             where table_name = 'items' order by 1",
            &["id\t1\t5\tNULL\t0", "price\tNULL\tNULL\t2.5\t1", "sold\t2\t10\tNULL\t0"],
        ),
        ("select long_low_value from part_col_stats join partitions using (part_id) where part_name = 'day=c'", &["4"]),
        (
            "select c.tbl_name, p.tbl_name from key_constraints join tbls c on c.tbl_id = child_tbl_id
             join tbls p on p.tbl_id = parent_tbl_id where constraint_type = '1'",
            &["sales\titems"],
        ),
        (
            "select table_catalog, ordinal_position, character_maximum_length, udt_name from information_schema.columns
             where column_name = 'note'",
            &["default\t1\t9\tNULL"],
        ),
        ("select table_name from information_schema.tables where table_type = 'VIEW'", &["dear"]),
    ] {
        assert_eq!(session.run(query), rows, "{query}");
    }
}

#[test]
fn every_view_can_be_read_and_none_changed() {
    let mut session = session();
    session.run(
        "create function shop.f as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
         create role r; grant r to user ann; grant select, select (id) on shop.items to role r;
         grant select on database shop to user ann",
    );
    for database in ["sys", "information_schema"] {
        for view in session.run(&format!("show tables in {database}")) {
            let columns = session.run(&format!("describe {database}.`{view}`")).len();
            let rows = session.run(&format!("select * from {database}.`{view}`"));
            assert!(rows.iter().all(|row| row.split('\t').count() == columns), "{view}");
        }
    }
    for statement in ["drop view sys.tbls", "create table sys.t (a int)", "alter view sys.dbs as select 1"] {
        assert!(session.error(statement).contains("cannot be changed"), "{statement}");
    }
    session.error("insert into sys.cds values (1)");
    assert_eq!(session.run("create view names as select name from sys.dbs; select count(*) from names"), ["2"]);
    session.run("create database sys; create table sys.dbs as select 7");
    assert_eq!(session.run("select * from sys.dbs"), ["7"]);
}

#[test]
fn a_remote_user_sees_only_the_tables_that_they_may_read() {
    let mut owner = session();
    owner.run("grant select on shop.sales to user ann; grant select (id) on shop.items to user ann, user bob");
    let mut ann = owner.remote("ann", &[("hive.security.authorization.enabled", "true")]);
    assert_eq!(ann.run("select table_name from information_schema.tables"), ["sales"]);
    assert_eq!(ann.run("select count(*) from sys.tab_col_stats where table_name = 'items'"), ["0"]);
    assert_eq!(ann.run("select principal_name, tbl_priv from sys.tbl_privs"), ["ann\tSELECT"]);
}
