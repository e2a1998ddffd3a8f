"""dbt-hive projects: one with a seed, a view, a table and tests, and one with incremental models and snapshots."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from pyhive import hive
from support import HERE, ServerTest


class Dbt(ServerTest):
    def build(self, project: str) -> str:
        shutil.copytree(HERE / project, self.scratch / project, dirs_exist_ok=True)
        command = [str(Path(sys.executable).with_name("dbt")), "--no-version-check", "build"]
        environment = os.environ | {"DO_NOT_TRACK": "1", "DBT_PORT": str(self.port)}
        done = subprocess.run(command, cwd=self.scratch / project, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_builds_and_then_rebuilds(self) -> None:
        for _ in range(2):
            self.assertIn("PASS=5 WARN=0 ERROR=0", self.build("dbt"))
        with closing(hive.connect(self.host, self.port, username="ann", database="cafe")) as connection:
            cursor = connection.cursor()
            cursor.execute("select customer, spent from totals order by customer")
            self.assertEqual(cursor.fetchall(), [("ann", 12), ("bob", 4)])

    def test_follows_changes_with_incremental_models_and_snapshots(self) -> None:
        with closing(hive.connect(self.host, self.port, username="ann")) as connection:
            cursor = connection.cursor()
            cursor.execute("create database stock")
            cursor.execute("create table stock.items (id int, price int, day date)")
            # The first item stays, the second changes, the third goes and the fourth comes.
            for items in [
                "(1, 10, '2026-01-01'), (2, 20, '2026-01-01'), (3, 30, '2026-01-02')",
                "(1, 10, '2026-01-01'), (2, 21, '2026-01-03'), (4, 40, '2026-01-03')",
            ]:
                cursor.execute(f"insert overwrite table stock.items values {items}")
                self.assertIn("PASS=6 WARN=0 ERROR=0", self.build("dbt-changes"))
            for table, expected in {
                "appended": [10, 20, 21, 30, 40],
                "overwritten": [10, 21, 30, 40],
                "merged": [10, 21, 30, 40],
                "by_check where dbt_valid_to is null": [10, 21, 40],
                "by_check where dbt_valid_to > dbt_valid_from": [20, 30],
                "by_timestamp where dbt_valid_to is null": [10, 21, 30, 40],
                "by_timestamp where dbt_valid_to = '2026-01-03 00:00:00'": [20],
            }.items():
                cursor.execute(f"select price from stock.{table} order by price")
                self.assertEqual([price for (price,) in cursor.fetchall()], expected, table)
