"""Spark SQL, through the Hive 2.3 client that it bundles."""

import os
import sys

import estate
from pyspark.sql import SparkSession
from service import ServiceTest


class Spark(ServiceTest):
    spark: SparkSession

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": estate.SMALL_JVM.replace("-Xmx1g", ""),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
            "spark.local.dir": str(cls.folder / "spark"),
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": str(cls.warehouse),
            "spark.hadoop.hive.metastore.uris": cls.uri,
            "spark.hadoop.hive.exec.scratchdir": str(cls.folder / "scratch"),
            "spark.hadoop.hive.exec.local.scratchdir": str(cls.folder / "local"),
            "spark.hadoop.hive.downloaded.resources.dir": str(cls.folder / "resources"),
            "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        }
        cls.spark = SparkSession.builder.master("local[1]").config(map=dict(settings)).enableHiveSupport().getOrCreate()
        cls.stack.callback(cls.spark.stop)

    def sql(self, script: str) -> list[str]:
        """Gives the last statement's rows, as skep prints them."""
        rows = [self.spark.sql(statement).collect() for statement in script.split(";")][-1]
        return ["\t".join("NULL" if cell is None else str(cell) for cell in row) for row in rows]

    def test_creates_lists_filters_alters_and_drops(self) -> None:
        self.sql("""
            CREATE DATABASE shop COMMENT 'of Spark';
            CREATE TABLE shop.sales (id int) PARTITIONED BY (day date, store string, n int) STORED AS PARQUET;
            INSERT INTO shop.sales VALUES (1, DATE '2024-01-09', 'north', 9), (2, DATE '2024-01-10', 'south', 10),
                (3, DATE '2024-01-11', 'far north', 11)""")
        self.assertEqual(self.skep("SELECT id, store FROM shop.sales WHERE n = 10"), ["2\tsouth"])
        for condition, ids in {
            "n > 9": "23",
            "day <= '2024-01-10' AND store != 'south'": "1",
            "store LIKE '%north'": "13",
            "store IN ('south', 'east') OR n = 11": "23",
        }.items():
            self.assertEqual(self.sql(f"SELECT id FROM shop.sales WHERE {condition} ORDER BY id"), list(ids), condition)

        self.sql("""
            ALTER TABLE shop.sales ADD COLUMNS (note string);
            ALTER TABLE shop.sales SET TBLPROPERTIES ('Mixed.Case' = ' é ');
            ALTER TABLE shop.sales DROP PARTITION (n = 9);
            ALTER TABLE shop.sales PARTITION (day = '2024-01-10', store = 'south', n = 10)
                RENAME TO PARTITION (day = '2024-01-10', store = 'west', n = 10);
            ALTER TABLE shop.sales RENAME TO shop.sold;
            ANALYZE TABLE shop.sold COMPUTE STATISTICS FOR ALL COLUMNS;
            CREATE VIEW shop.ids AS SELECT id FROM shop.sold""")
        self.assertEqual(self.sql("SHOW PARTITIONS shop.sold"), self.skep("SHOW PARTITIONS shop.sold"))
        self.assertEqual(self.skep("SELECT id, store, note FROM shop.sold WHERE n < 11"), ["2\twest\tNULL"])
        self.assertEqual(self.sql("SHOW TBLPROPERTIES shop.sold ('Mixed.Case')"), ["Mixed.Case\t é "])
        self.assertEqual(self.sql("SELECT * FROM shop.ids ORDER BY id"), ["2", "3"])
        self.assertEqual(self.sql("SHOW TABLES IN shop LIKE 's*'"), ["shop\tsold\tFalse"])
        self.assertEqual([path.name for path in (self.warehouse / "shop.db").iterdir()], ["sold"])

        self.assertEqual(self.sql("DROP DATABASE shop CASCADE; SHOW DATABASES"), ["default"])
        self.assertFalse((self.warehouse / "shop.db").exists())

    def test_keeps_its_own_tables_and_functions_and_reads_skeps(self) -> None:
        self.skep("CREATE TABLE ours (x int) PARTITIONED BY (p string) STORED AS ORC")
        self.skep("INSERT INTO ours VALUES (1, 'a/b'), (2, 'c')")
        self.sql("""
            CREATE TABLE own USING parquet PARTITIONED BY (p) AS SELECT x AS CamelCase, p FROM ours;
            CREATE TABLE lines USING json AS SELECT named_struct('A', x) AS s FROM ours WHERE p = 'a/b';
            CREATE FUNCTION shout AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'""")
        self.assertEqual(self.spark.table("own").columns, ["CamelCase", "p"])
        self.assertEqual(self.sql("SELECT shout(p) FROM own JOIN lines ON s.A = CamelCase"), ["A/B"])
        self.assertEqual(self.skep("SELECT shout(p) FROM own WHERE camelcase = 2"), ["C"])
        self.sql("DROP FUNCTION shout; DROP FUNCTION IF EXISTS shout; DROP TABLE own; DROP TABLE lines")
        self.assertEqual(self.skep("SHOW TABLES"), ["ours"])
