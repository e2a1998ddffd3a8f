//! Materialized views. The answer that a query must have is the one that it has with rewriting off.

use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::support::TestSession;

const TABLES: &str = "
    CREATE TABLE sales (id INT, shop INT, item STRING, n INT, price DECIMAL(7,2), weight DOUBLE) STORED AS ORC;
    INSERT INTO sales VALUES (1, 1, 'a', 2, 1.50, 0.5), (2, 1, 'b', NULL, 2.25, -0.0), (3, 2, 'a', 5, NULL, 0.0),
        (4, NULL, NULL, 1, 9.99, NULL), (5, 3, '', 7, 0.01, 2.5), (6, 2, 'b', NULL, NULL, 2.5), (7, 1, 'a', 2, 1.50, 4.0);
    CREATE TABLE shops (id INT, city STRING, size INT);
    INSERT INTO shops VALUES (1, 'x', 10), (2, 'x', 20), (2, 'y', NULL), (4, 'z', 5), (NULL, NULL, 1);
";

fn session() -> TestSession {
    let mut session = TestSession::new();
    session.run(TABLES);
    session
}

fn sorted(session: &mut TestSession, query: &str) -> Vec<String> {
    session.run(query).into_iter().sorted().collect()
}

/// The views that EXPLAIN shows the query to read, once its answer has been checked.
#[track_caller]
fn views_used(session: &mut TestSession, query: &str) -> Vec<String> {
    let (answer, plan) = (sorted(session, query), session.run(&format!("EXPLAIN {query}")));
    session.run("SET hive.materializedview.rewriting=false");
    assert_eq!(answer, sorted(session, query), "{query}\n{}", plan.join("\n"));
    session.run("SET hive.materializedview.rewriting=true");
    plan.iter().filter_map(|line| line.trim().strip_prefix("alias: default.")).map(String::from).sorted().collect()
}

#[track_caller]
fn check(view: &str, served: &[&str], unserved: &[&str]) {
    let mut session = session();
    session.run(&format!("CREATE MATERIALIZED VIEW m {view}"));
    served.iter().for_each(|query| assert_eq!(views_used(&mut session, query), ["m"], "{query}"));
    unserved.iter().for_each(|query| assert_eq!(views_used(&mut session, query), [""; 0], "{query}"));
}

#[test]
fn a_view_serves_its_own_query_whatever_that_holds() {
    for query in [
        "SELECT upper(item) i, n + 1 m FROM sales WHERE item LIKE 'a%'",
        "SELECT s.id, h.city FROM sales s LEFT JOIN shops h ON s.shop = h.id",
        "SELECT id, rank() OVER (PARTITION BY shop ORDER BY id) r FROM sales",
        "SELECT shop, avg(price) a, count(DISTINCT item) c FROM sales GROUP BY shop HAVING count(*) > 1",
        "SELECT shop, item, sum(n) s FROM sales GROUP BY ROLLUP (shop, item)",
        "SELECT shop FROM sales UNION SELECT id FROM shops",
        "SELECT count(*) c FROM sales WHERE shop IN (SELECT id FROM shops)",
        "SELECT id, n FROM sales ORDER BY n, id",
    ] {
        check(&format!("AS {query}"), &[query, &format!("SELECT DISTINCT hash(*) FROM ({query}) q")], &[]);
    }
}

#[test]
fn a_view_serves_a_stricter_filter() {
    check(
        "AS SELECT id, n, price FROM sales WHERE n > 1 AND shop IN (1, 2) AND item = 'a'",
        &[
            "SELECT id, item FROM sales WHERE n >= 3 AND shop IN (2, 1) AND item = 'a'",
            "SELECT sum(price * n) FROM sales WHERE (n = 2 OR n = 5) AND (shop = 1 OR shop = 2) AND 'a' = item",
            "SELECT id FROM (SELECT * FROM sales WHERE item = 'a') s WHERE n > 1 AND shop IN (1, 2) ORDER BY id LIMIT 2",
        ],
        &[
            "SELECT id FROM sales WHERE n >= 1 AND shop IN (1, 2) AND item = 'a'",
            "SELECT id FROM sales WHERE n > 1 AND shop = 1 AND item = 'a'",
            "SELECT weight FROM sales WHERE n > 1 AND shop IN (1, 2) AND item = 'a'",
            "SELECT id FROM sales TABLESAMPLE (2 ROWS) WHERE n > 1 AND shop IN (1, 2) AND item = 'a'",
        ],
    );
}

#[test]
fn a_view_serves_a_query_that_joins_more() {
    check(
        "AS SELECT s.id, s.shop, city FROM sales s JOIN shops h ON s.shop = h.id WHERE h.id < 9",
        &[
            "SELECT h.id, city FROM shops h, sales s WHERE h.id = s.shop AND s.shop < 2",
            "SELECT o.size, s.id FROM shops o JOIN sales s ON s.shop = o.id JOIN shops h ON o.id = h.id WHERE o.id < 9",
        ],
        &["SELECT s.id FROM sales s JOIN shops h ON s.id = h.id WHERE h.id < 9", "SELECT id FROM sales WHERE shop < 9"],
    );
    let mut session = session();
    session.run("CREATE MATERIALIZED VIEW m AS SELECT id, shop FROM sales WHERE n > 1");
    session.run("CREATE MATERIALIZED VIEW o AS SELECT id, city FROM shops WHERE size > 1");
    let query = "SELECT s.id, city FROM sales s JOIN shops h ON shop = h.id WHERE n > 1 AND size > 1";
    assert_eq!(views_used(&mut session, query), ["m", "o"]);
}

#[test]
fn a_view_serves_coarser_groups() {
    check(
        "AS SELECT shop, item, weight, count(*) c, sum(n) sn, count(n) cn, sum(price) sp, count(price) cp, min(n) lo,
            max(price) hi, count(DISTINCT id) ids, min(float(price)) f FROM sales GROUP BY shop, item, weight",
        &[
            "SELECT shop, count(*), sum(n), avg(n), avg(price), min(n), max(price) FROM sales GROUP BY shop",
            "SELECT count(*), count(n), sum(n), avg(price), min(n) FROM sales WHERE shop > 100",
            "SELECT length(item), count(DISTINCT shop), max(item) FROM sales WHERE weight >= 0 GROUP BY length(item)",
            "SELECT shop, item, sum(n), grouping__id FROM sales GROUP BY CUBE (shop, item) HAVING shop IS NULL",
            "SELECT city, sum(price), count(*) FROM sales JOIN shops h ON shop = h.id GROUP BY city",
            "SELECT DISTINCT item FROM sales",
            "SELECT min(float(price)) FROM sales",
        ],
        &[
            "SELECT shop, count(DISTINCT id) FROM sales GROUP BY shop",
            "SELECT shop, sum(n) FROM sales WHERE n > 1 GROUP BY shop",
            "SELECT sum(shop) FROM sales",
            "SELECT sum(size) FROM sales JOIN shops h ON shop = h.id",
            "SELECT item FROM sales",
        ],
    );
    check(
        "AS SELECT shop, sum(n) s FROM sales WHERE shop IS NULL GROUP BY shop",
        &[],
        &["SELECT shop, sum(n) FROM sales GROUP BY ROLLUP (shop) HAVING shop IS NULL"],
    );
    check(
        "AS SELECT count(*) c FROM sales WHERE n > 100",
        &["SELECT count(*) + 1 FROM sales WHERE n > 100"],
        &[
            "SELECT city, count(*) FROM sales, shops WHERE n > 100 GROUP BY city",
            "SELECT max(1) FROM sales WHERE n > 100",
        ],
    );
}

#[test]
fn random_queries_have_the_same_answers_with_views() {
    const FROM: [&str; 2] = ["sales s", "sales s JOIN shops h ON s.shop = h.id"];
    const TESTS: [&str; 9] = [
        "s.n > 1",
        "s.n >= 5",
        "s.shop IN (1, 2)",
        "s.shop = 2",
        "s.shop IS NOT NULL",
        "s.item <> 'b'",
        "(s.item = 'a' OR s.n IS NULL)",
        "s.weight >= 0",
        "s.weight > 0",
    ];
    const KEYS: [&str; 4] = ["s.shop", "s.item", "s.n", "s.weight"];
    const CALLS: [&str; 6] =
        ["count(*)", "sum(s.price)", "count(s.price)", "avg(s.price)", "min(s.n)", "max(s.weight)"];
    let mut random = StdRng::seed_from_u64(7);
    let mut query = |keys: usize, calls: usize, tests: usize| {
        let mut some = |all: &[&'static str], count| all.choose_multiple(&mut random, count).copied().collect_vec();
        let (keys, calls, tests) = (some(&KEYS, keys), some(&CALLS, calls), some(&TESTS, tests));
        let items = keys.iter().chain(&calls).enumerate().map(|(number, item)| format!("{item} c{number}")).join(", ");
        let grouping =
            if keys.is_empty() || calls.is_empty() { String::new() } else { format!("GROUP BY {}", keys.join(", ")) };
        let (from, tests) = (FROM[random.random_range(0..2)], ["true"].iter().chain(&tests).join(" AND "));
        format!("SELECT {items} FROM {from} WHERE {tests} {grouping}")
    };
    let mut session = session();
    for number in 0..8 {
        let view = query(3 + number % 2, [5, 6, 0][number % 3], usize::from(number > 0));
        session.run(&format!("CREATE MATERIALIZED VIEW m{number} AS {view}"));
    }
    let queries =
        (0..60).map(|number| query(number % 3, if number % 3 == 0 { 2 } else { number % 4 }, number % 5 / 2 + 1));
    let served = queries.filter(|query| !views_used(&mut session, query).is_empty()).count();
    assert!(served > 20, "only {served} queries used a view");
}

#[test]
fn a_stale_view_is_left_alone_until_it_is_rebuilt() {
    const QUERY: &str = "SELECT city, count(*) c FROM recent GROUP BY city";
    let mut session = session();
    session.run("CREATE VIEW recent AS SELECT * FROM shops WHERE size > 1");
    session.run(&format!("CREATE MATERIALIZED VIEW m AS {QUERY}"));
    let file = session.home().join("warehouse/shops/outside");
    let changes: [&dyn Fn(&mut TestSession); 9] = [
        &|session| _ = session.run("INSERT INTO shops VALUES (5, 'x', 7)"),
        &|session| _ = session.run("INSERT OVERWRITE TABLE shops SELECT id, upper(city), size FROM shops"),
        &|_| std::fs::write(&file, "6\x01y\x018\n").unwrap(),
        &|_| std::fs::write(&file, "6\x01w\x0188\n").unwrap(),
        &|_| std::fs::remove_file(&file).unwrap(),
        &|session| _ = session.run("ALTER TABLE shops SET SERDEPROPERTIES ('serialization.null.format' = 'X')"),
        &|session| _ = session.run("ALTER VIEW recent AS SELECT * FROM shops WHERE size > 6"),
        &|session| _ = session.run("SET hive.local.time.zone=Asia/Tokyo"),
        &|session| std::fs::remove_file(session.home().join("warehouse/m/000000_0")).unwrap(),
    ];
    let is_outdated = |session: &mut TestSession| {
        session.run("DESCRIBE FORMATTED m").iter().any(|line| line.starts_with("Outdated for Rewriting:\tYes"))
    };
    for (number, change) in changes.into_iter().enumerate() {
        change(&mut session);
        assert!(views_used(&mut session, QUERY).is_empty() && is_outdated(&mut session), "change {number}");
        session.run("ALTER MATERIALIZED VIEW m REBUILD");
        assert!(views_used(&mut session, QUERY) == ["m"] && !is_outdated(&mut session), "change {number}");
    }
    session.run("ANALYZE TABLE shops COMPUTE STATISTICS; SET hive.exec.compress.output=true");
    session.run("CREATE DATABASE other; USE other");
    assert_eq!(views_used(&mut session, "SELECT count(*) FROM default.recent"), ["m"]);
    session.run("USE default; ALTER MATERIALIZED VIEW m DISABLE REWRITE");
    assert!(views_used(&mut session, QUERY).is_empty());
    session.run("ALTER MATERIALIZED VIEW m ENABLE REWRITE; CREATE TEMPORARY TABLE shops LIKE shops");
    assert!(views_used(&mut session, QUERY).is_empty());
}

#[test]
fn a_view_follows_the_deletes_and_compactions_of_a_transactional_table() {
    const QUERY: &str = "SELECT shop, sum(n) s FROM t GROUP BY shop";
    let mut session = session();
    session.run("CREATE TRANSACTIONAL TABLE t STORED AS ORC AS SELECT * FROM sales");
    session.run(&format!("CREATE MATERIALIZED VIEW m AS {QUERY}"));
    for (change, is_incremental) in [
        ("INSERT INTO t SELECT * FROM sales", true),
        ("DELETE FROM t WHERE id = 3", false),
        ("INSERT INTO t SELECT * FROM sales", true),
        ("UPDATE t SET n = 100 WHERE id = 1", false),
        ("ALTER TABLE t COMPACT 'major' AND WAIT", false),
    ] {
        session.run(change);
        assert!(views_used(&mut session, QUERY).is_empty(), "{change}");
        let plan = session.run("EXPLAIN ALTER MATERIALIZED VIEW m REBUILD").join("\n");
        assert_eq!(plan.contains("alias: default.m"), is_incremental, "{change}");
        session.run("ALTER MATERIALIZED VIEW m REBUILD");
        assert_eq!(views_used(&mut session, QUERY), ["m"], "{change}");
    }
}

#[test]
fn a_view_that_cannot_repeat_its_query_is_left_alone() {
    for items in
        ["id, rand() < 2 r", "id, current_timestamp > timestamp '2000-01-01 00:00:00' AND id < unix_timestamp() t"]
    {
        let mut session = session();
        let query = format!("SELECT {items} FROM sales");
        session.run(&format!("CREATE MATERIALIZED VIEW m AS {query}"));
        std::thread::sleep(std::time::Duration::from_secs(items.contains("unix").into()));
        assert!(views_used(&mut session, &query).is_empty(), "{query}");
    }
    // Neither keeps every string as it was.
    check("STORED AS TEXTFILE AS SELECT id, item FROM sales", &[], &["SELECT item FROM sales"]);
    check("PARTITIONED ON (item) AS SELECT id, item FROM sales", &[], &["SELECT item FROM sales"]);
    check("PARTITIONED ON (shop) AS SELECT shop, id FROM sales", &["SELECT id FROM sales WHERE shop IS NULL"], &[]);
}

#[test]
fn a_rebuild_after_inserts_reads_only_what_is_new() {
    let views = [
        ("", "SELECT s.id, city FROM sales s JOIN shops h ON shop = h.id", Some("replace: false")),
        ("", "SELECT a.id x, b.id y FROM sales a JOIN sales b ON a.shop = b.shop", Some("replace: false")),
        ("PARTITIONED ON (shop) CLUSTERED ON (n)", "SELECT n, shop FROM sales", Some("replace: false")),
        ("", "SELECT count(*) c, min(weight) w FROM sales", Some("alias: default.m")),
        (
            "CLUSTERED ON (city)",
            "SELECT city, weight, sum(n) s, count(n) c, avg(n) a FROM sales JOIN shops h ON shop = h.id GROUP BY city, weight",
            Some("alias: default.m"),
        ),
        ("PARTITIONED ON (shop)", "SELECT max(price) p, shop FROM sales GROUP BY shop", Some("alias: default.m")),
        ("", "SELECT shop, count(DISTINCT item) c FROM sales GROUP BY shop", None),
        ("", "SELECT shop, sum(n) s FROM sales GROUP BY shop HAVING sum(n) > 6", None),
        ("", "SELECT s.id, city FROM sales s LEFT JOIN shops h ON shop = h.id", None),
    ];
    let mut session = session();
    for (number, (clauses, query, _)) in views.iter().enumerate() {
        session.run(&format!("CREATE MATERIALIZED VIEW m{number} {clauses} AS {query}"));
    }
    session.run(
        "INSERT INTO sales VALUES (8, 2, 'a', 3, 5.00, -0.0), (9, 9, 'c', NULL, NULL, -1), (10, NULL, 'a', 9, 1, 1)",
    );
    session.run("INSERT INTO shops VALUES (9, 'x', 1), (3, NULL, 2); SET hive.materializedview.rewriting=false");
    for (number, (_, query, sign)) in views.iter().enumerate() {
        let rebuild = format!("ALTER MATERIALIZED VIEW m{number} REBUILD");
        let plan = session.run(&format!("EXPLAIN {rebuild}")).join("\n");
        assert_eq!(
            ["replace: false", "alias: default.m"].into_iter().find(|sign| plan.contains(sign)),
            *sign,
            "{plan}"
        );
        session.run(&rebuild);
        assert_eq!(sorted(&mut session, &format!("SELECT * FROM m{number}")), sorted(&mut session, query), "{query}");
        assert!(session.run(&format!("EXPLAIN {rebuild}")).join("\n").contains("No Operation"));
    }
}

#[test]
fn a_rebuild_drops_the_partitions_that_have_no_rows_or_else_changes_nothing() {
    let mut session = session();
    session.run("CREATE MATERIALIZED VIEW m PARTITIONED ON (city, id) AS SELECT size, city, id FROM shops");
    let before = sorted(&mut session, "SELECT * FROM m");
    session.run("INSERT OVERWRITE TABLE shops SELECT id, item, n FROM sales; SET hive.exec.max.dynamic.partitions=6");
    session.error("ALTER MATERIALIZED VIEW m REBUILD");
    assert_eq!(sorted(&mut session, "SELECT * FROM m"), before);
    session.run("INSERT OVERWRITE TABLE shops VALUES (7, 'x', 5), (4, 'z', 1); ALTER MATERIALIZED VIEW m REBUILD");
    assert_eq!(sorted(&mut session, "SELECT * FROM m"), ["1\tz\t4", "5\tx\t7"]);
    session.run("TRUNCATE TABLE shops; ALTER MATERIALIZED VIEW m REBUILD");
    assert!(session.run("SHOW PARTITIONS m").is_empty());
}

#[test]
fn nothing_but_a_rebuild_changes_a_view_or_takes_its_tables_away() {
    let mut session = session();
    session.run("CREATE DATABASE d; CREATE TABLE d.t (a INT); CREATE MATERIALIZED VIEW d.own AS SELECT * FROM d.t");
    session.run("CREATE MATERIALIZED VIEW m AS SELECT a, city FROM d.t, shops");
    for (statement, complaint) in [
        ("INSERT INTO m VALUES (1, 'a')", "10090"),
        ("LOAD DATA INPATH '/none' INTO TABLE m", "10090"),
        ("TRUNCATE TABLE m", "cannot be used on the materialized view"),
        ("ALTER TABLE m SET LOCATION '/elsewhere'", "cannot be used on the materialized view"),
        ("DROP TABLE m", "Cannot drop a materialized view with DROP TABLE"),
        ("DROP TABLE shops", "used in the following materialized views [default.m]"),
        ("DROP DATABASE d CASCADE", "used in the following materialized views [default.m]"),
        ("CREATE MATERIALIZED VIEW n AS SELECT * FROM m", "references materialized view"),
        ("ALTER MATERIALIZED VIEW shops REBUILD", "is not a materialized view"),
    ] {
        let error = session.error(statement);
        assert!(error.contains(complaint), "{error}");
    }
    session.run("ALTER TABLE d.t CHANGE a a BIGINT");
    assert!(session.error("ALTER MATERIALIZED VIEW m REBUILD").contains("no longer gives the types"));
    session.run("DROP MATERIALIZED VIEW m; DROP DATABASE d CASCADE; DROP TABLE shops");
}

#[test]
fn a_view_is_left_alone_once_it_has_a_value_that_its_format_cannot_hold() {
    let micros = "STORED AS PARQUET TBLPROPERTIES ('hive.parquet.write.int64.timestamp'='true')";
    for (storage, value, lost) in [
        ("", "ts", "1969-12-31 23:59:59.001"),
        ("", "array(named_struct('a', ts))", "1582-10-14 23:59:59.999999999"),
        ("", "map(1, to_date(ts))", "1582-10-05 00:00:00"),
        ("STORED AS PARQUET", "ts", "1582-10-05 00:00:00"),
        (micros, "ts", "2020-01-01 00:00:00.000000001"),
    ] {
        let (mut session, query) = (TestSession::new(), format!("SELECT {value} v FROM moments"));
        session.run(&format!(
            "CREATE TABLE moments (ts TIMESTAMP);
            INSERT INTO moments VALUES ('1969-12-31 23:59:59.000999'), ('1582-10-04 23:59:59'), ('1582-10-15'), (NULL);
            CREATE MATERIALIZED VIEW m {storage} AS {query}"
        ));
        assert_eq!(views_used(&mut session, &query), ["m"], "{value} {lost}");
        // The second rebuild writes nothing that is lost, but keeps the files of the first.
        for added in [lost, "2000-01-01"] {
            session.run(&format!("INSERT INTO moments VALUES ('{added}'); ALTER MATERIALIZED VIEW m REBUILD"));
            assert_eq!(views_used(&mut session, &query), [""; 0], "{value} {lost}");
        }
        session.run("INSERT OVERWRITE TABLE moments VALUES ('2000-01-01'); ALTER MATERIALIZED VIEW m REBUILD");
        assert_eq!(views_used(&mut session, &query), ["m"], "{value} {lost}");
    }
}
