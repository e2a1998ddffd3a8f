"""Hive 4.0.1's metastore client and HCatalog's input format."""

import os
import subprocess
from pathlib import Path

import estate
from service import HERE, ServiceTest, needs_hive


def java(source: str, *arguments: str | Path) -> str:
    classpath = subprocess.run([estate.PEERS / "classpath", "hive4"], capture_output=True, text=True, check=True).stdout
    options = [*estate.SMALL_JVM.split(), "--add-opens=java.base/java.net=ALL-UNNAMED", "-Dstdout.encoding=UTF-8"]
    command = ["java", *options, "-Dfile.encoding=UTF-8", "-cp", classpath.strip(), HERE / source, *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise AssertionError(done.stdout + done.stderr[-3000:])
    return "".join(line[2:] for line in done.stdout.splitlines(keepends=True) if line.startswith("> "))


@needs_hive
class HivesClient(ServiceTest):
    maxDiff = None

    def test_gets_the_answers_of_hives_metastore(self) -> None:
        if port := os.environ.get("HIVE_METASTORE_PORT"):
            (HERE / "catalog.out").write_text(java("CatalogCalls.java", estate.uri(int(port))))
        self.assertEqual(java("CatalogCalls.java", self.uri), (HERE / "catalog.out").read_text())


@needs_hive
class HCatalog(ServiceTest):
    def test_input_format_reads_the_partitions_that_pass_its_filter(self) -> None:
        self.skep("""
            CREATE TABLE visits (id int, pages array<string>) PARTITIONED BY (day string, hour int);
            INSERT INTO visits VALUES
                (1, array('a'), 'mon', 9), (2, array('b', 'c'), 'mon', 10), (3, array('d'), 'tue', 11);
            SET hive.exec.schema.evolution=false;
            ALTER TABLE visits SET FILEFORMAT ORC;
            INSERT INTO visits VALUES (4, array('e'), 'mon', 12)""")
        rows = java("HCatalogRows.java", self.uri, "visits", 'day = "mon" and hour > 9')
        self.assertEqual(rows.splitlines(), ["[2, [b, c], mon, 10]", "[4, [e], mon, 12]"])
