"""Real Hive with skep as its metastore."""

import re
from concurrent.futures import ThreadPoolExecutor

import estate
from service import ServiceTest, needs_hive


@needs_hive
class Transactions(ServiceTest):
    hive: estate.Client

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        settings = estate.TRANSACTIONS | {
            "hive.metastore.uris": cls.uri,
            "hive.metastore.warehouse.dir": f"file:{cls.warehouse}",
            "hive.lock.sleep.between.retries": "1s",
        }
        cls.hive = cls.stack.enter_context(estate.hive_server(cls.folder / "hive", settings))

    def test_each_reads_and_changes_what_the_other_wrote(self) -> None:
        everything = "SELECT * FROM t ORDER BY id"
        rows = self.hive(f"""
            CREATE TRANSACTIONAL TABLE t (id int NOT NULL, v string) PARTITIONED BY (p int) STORED AS ORC;
            INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 2), (4, 'd', 3);
            UPDATE t SET v = 'B' WHERE id = 2;
            DELETE FROM t WHERE p = 2;
            ALTER TABLE t DROP PARTITION (p > 2);
            {everything}""")
        self.assertEqual(rows, ["1\ta\t1", "2\tB\t1"])
        self.assertEqual(self.skep(everything), rows)

        self.skep("""
            UPDATE t SET v = 'A' WHERE id = 1;
            INSERT INTO t VALUES (5, 'e', 2);
            ALTER TABLE t PARTITION (p = 1) COMPACT 'major' AND WAIT""")
        rows = self.hive(f"""
            CREATE TRANSACTIONAL TABLE u STORED AS ORC AS SELECT id FROM t WHERE p BETWEEN 2 AND 9;
            MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN UPDATE SET v = 'E';
            INSERT OVERWRITE TABLE u SELECT count(*) FROM t;
            {everything}; SELECT * FROM u""")
        self.assertEqual(rows, ["1\tA\t1", "2\tB\t1", "5\tE\t2", "3"])
        self.assertEqual(self.skep(f"{everything}; SELECT * FROM u"), rows)
        self.assertTrue(any(re.match(r"base_\d+_v", path.name) for path in (self.warehouse / "t" / "p=1").iterdir()))

    def test_msck_adds_and_drops_partitions(self) -> None:
        self.skep("CREATE EXTERNAL TABLE logs (x int) PARTITIONED BY (p int); ALTER TABLE logs ADD PARTITION (p = 1)")
        (self.warehouse / "logs" / "p=1").rename(self.warehouse / "logs" / "p=2")
        self.hive("MSCK REPAIR TABLE logs SYNC PARTITIONS")
        self.assertEqual(self.skep("SHOW PARTITIONS logs"), ["p=2"])

    def test_a_failed_write_is_never_read_and_racing_updates_all_count(self) -> None:
        self.skep("CREATE TRANSACTIONAL TABLE counter (n int) STORED AS ORC; INSERT INTO counter VALUES (0)")
        failing = "INSERT INTO counter SELECT n FROM counter WHERE assert_true(n < 0) IS NULL"
        self.assertIn("ASSERT_TRUE", self.hive.attempt(failing).stderr)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(self.hive, ["UPDATE counter SET n = n + 1; UPDATE counter SET n = n + 1"] * 2))
        self.assertEqual(self.skep("SELECT * FROM counter"), ["4"])


@needs_hive
class OlderReleases(ServiceTest):
    def test_hive_2_and_3_create_prune_and_drop(self) -> None:
        for release in (2, 3):
            name = f"of{release}"
            self.skep(f"CREATE TABLE {name} (x int) PARTITIONED BY (p int); INSERT INTO {name} VALUES (1, 9), (2, 10)")
            rows = estate.hive_command_line(self.folder / name, self.uri, release)(f"""
                ALTER TABLE {name} ADD PARTITION (p = 11);
                SELECT x FROM {name} WHERE p > 9;
                SELECT x FROM {name} WHERE p % 2 = 1;
                ALTER TABLE {name} DROP PARTITION (p < 10);
                CREATE TABLE {name}_copy LIKE {name}""")
            self.assertEqual(rows, ["2", "1"])
            self.assertEqual(
                self.skep(f"SHOW PARTITIONS {name}; SELECT count(*) FROM {name}_copy"), ["p=10", "p=11", "0"]
            )
