"""The server's cache serves a file until anyone changes it."""

import os
import tempfile
import time
import unittest
from contextlib import closing
from pathlib import Path

from benchmark.serving import HOST, Server
from pyhive import hive
from support import only_skep

# A file is not cached in the first two seconds after a change.
SETTLING = 2.2


@only_skep
class Cache(unittest.TestCase):
    def test_no_change_is_missed(self):
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        server = self.enterContext(Server(Path(os.environ["SKEP_PROGRAM"]), home))
        cursor = self.enterContext(closing(hive.connect(HOST, server.port, username="ann"))).cursor()

        def total():
            cursor.execute("select sum(a) from t")
            return cursor.fetchall()[0][0]

        def cached_total():
            time.sleep(SETTLING)
            first, before = total(), server.metrics()
            self.assertEqual(total(), first)
            after = server.metrics()
            self.assertGreater(after["skep_cache_hits_total"], before["skep_cache_hits_total"])
            self.assertEqual(after["skep_cache_misses_total"], before["skep_cache_misses_total"])
            return first

        cursor.execute("create table t (a int)")
        cursor.execute("insert into t values (1), (2)")
        self.assertEqual(cached_total(), 3)

        # The same inode, size and time of modification.
        file = home / "warehouse" / "t" / "000000_0"
        old = file.stat()
        file.write_text("4\n5\n")
        os.utime(file, ns=(old.st_atime_ns, old.st_mtime_ns))
        self.assertEqual(total(), 9)
        self.assertEqual(cached_total(), 9)

        file.with_name("more").write_text("10\n")
        self.assertEqual(total(), 19)
        cursor.execute("insert overwrite table t values (7), (8)")
        self.assertEqual(total(), 15)
        self.assertEqual(cached_total(), 15)

        cursor.execute("drop table t")
        deadline = time.monotonic() + 60
        while server.metrics()["skep_cache_bytes"]:
            self.assertLess(time.monotonic(), deadline, "an idle server keeps the columns of files that are gone")
            time.sleep(0.5)
