"""Real Hive and skep change the same transactional tables, through one metastore."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from subprocess import CompletedProcess

from estate import TRANSACTIONS, Client, WithFolder, files_under, hive_server, metastore, queue_compaction, skep, uri
from proxy import Fate, Hold, Proxy

FULL = "stored as orc tblproperties ('transactional' = 'true', 'orc.stripe.row.count' = '1000')"
CREATE = f"""
    create table {{0}} (a int, b string, l array<int>) partitioned by (p string) {FULL};
    insert into {{0}} select pos, 'new', array(1, pos), split('major minor plain', ' ')[pos % 3]
        from (select posexplode(split(space(8999), ' '))) v;
"""
CHANGE = "update {0} set b = 'updated' where a % 7 = 0; delete from {0} where a % 11 = 0"
STRAY = "insert into {0} partition (p = 'major') select -1, 'uncommitted', array(0)"
READ = "select p, count(*), min(a), sum(hash(a, b, l[1])) from {0} group by p order by p;"


class SharedMetastore(WithFolder):
    port: int
    proxy: Proxy
    hive: Client
    skep: Client
    # In a home of its own, so that the other does not wait for its commits.
    held_skep: Client

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        port = cls.port = cls.stack.enter_context(metastore(cls.folder / "metastore", TRANSACTIONS))
        cls.proxy = cls.stack.enter_context(closing(Proxy(port)))
        site = TRANSACTIONS | {
            "hive.metastore.uris": cls.proxy.uri,
            "hive.metastore.warehouse.dir": f"file://{cls.folder}/metastore/warehouse",
            "hive.compactor.worker.threads": "1",
            "hive.compactor.worker.sleep.time": "500ms",
            "hive.compactor.worker.max.sleep.time": "500ms",
            "hive.compactor.crud.query.based": "true",
            "hive.stats.column.autogather": "false",
            "hive.compactor.gather.stats": "false",
        }
        cls.hive = cls.stack.enter_context(hive_server(cls.folder / "hive", site))
        cls.skep, cls.held_skep = skep(cls.folder / "skep", uri(port)), skep(cls.folder / "held", cls.proxy.uri)

    @contextmanager
    def uncommitted(self, client: Client, statement: str) -> Iterator[Future[CompletedProcess[str]]]:
        """Until the end of the block, the statement's files are in place and its transaction is open."""
        hold = self.proxy.decide = Hold()
        with ThreadPoolExecutor() as pool:
            try:
                running = pool.submit(client.attempt, statement)
                running.add_done_callback(lambda _: hold.reached.set())
                hold.reached.wait()
                self.assertFalse(running.done() and running.result())
                yield running
            finally:
                hold.released.set()

    def directories(self, table: str, partition: str) -> set[str]:
        return {name.split("/")[0] for name in files_under(self.folder / f"metastore/warehouse/{table}/p={partition}")}

    def abort_a_write(self, client: Client, table: str) -> None:
        with self.uncommitted(client, STRAY.format(table)) as running:
            (transaction,) = {line.split("\t")[7] for line in self.skep(f"show locks {table}")[1:]}
            self.skep(f"abort transactions {transaction}")
        self.assertNotEqual(running.result().returncode, 0)

    def compact(self, client: Client, table: str) -> None:
        for kind in "major", "minor":
            if client is self.hive:
                queue_compaction(self.port, table, f"p={kind}", kind)
            else:
                client(f"alter table {table} partition (p = '{kind}') compact '{kind}'")
        deadline = time.monotonic() + 600
        # The worker's transaction commits after it has reported.
        while re.search("\t(initiated|working|OPEN)\t", "".join(self.skep("show compactions; show transactions"))):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.5)

    def test_each_reads_what_the_other_updated_and_compacted(self) -> None:
        answers = []
        for table, writer, held, reader in (
            ("by_hive", self.hive, self.hive, self.skep),
            ("by_skep", self.skep, self.held_skep, self.hive),
        ):
            writer(CREATE.format(table))
            self.abort_a_write(held, table)
            writer(CHANGE.format(table))
            self.compact(writer, table)
            self.assertTrue(any(name.startswith("base_0000004_v") for name in self.directories(table, "major")))
            self.assertTrue(
                any(name.startswith("delta_0000001_0000004_v") for name in self.directories(table, "minor"))
            )
            self.abort_a_write(held, table)
            with self.uncommitted(held, STRAY.format(table)):
                self.assertLessEqual(
                    {f"delta_000000{n}_000000{n}_0000" for n in (5, 6)}, self.directories(table, "major")
                )
                states = {line.split("\t")[1] for line in self.skep("show transactions")[1:]}
                self.assertEqual(states, {"ABORTED", "OPEN"})
                answers += [writer(READ.format(table)), reader(READ.format(table))]
            self.assertEqual(self.skep(f"select count(*) from {table} where a = -1"), ["1"])
        self.assertEqual(answers, [answers[0]] * 4)
        self.assertEqual(sum(int(line.split("\t")[1]) for line in answers[0]), 9000 - 819)

        self.skep("update by_hive set b = 'across' where a % 13 = 0")
        both = self.hive("update by_skep set b = 'across' where a % 13 = 0;" + READ.format("by_hive"))
        self.assertEqual(self.skep(READ.format("by_skep")), both)

    def test_hive_reads_merges_overwrites_buckets_and_insert_only_tables(self) -> None:
        read = """select count(*), sum(hash(a, b)), sum(hash(row__id.writeid, row__id.bucketid, row__id.rowid))
            from buckets; select a from log order by a;"""
        ours = self.skep(f"""
            create table buckets (a int, b string) clustered by (a) into 3 buckets {FULL};
            create table n as select pos as a from (select posexplode(split(space(2999), ' '))) v;
            insert into buckets values (1, 'gone'); truncate table buckets;
            insert overwrite table buckets select a, 'new' from n;
            merge into buckets t using (select a + 2000 as a from n) s on t.a = s.a
                when matched and t.a % 2 = 0 then delete when matched then update set b = 'merged'
                when not matched then insert values (s.a, 'added');
            create transactional table log (a int);
            insert into log values (1); insert overwrite table log values (2); insert into log values (3);
            alter table log compact 'major'; insert into log values (4); {read}""")
        self.assertEqual((ours[0].split("\t")[0], ours[1:]), ("4500", ["2", "3", "4"]))
        self.assertEqual(self.hive(read), ours)

    def test_the_first_committer_wins_and_an_overwrite_waits(self) -> None:
        self.skep("create transactional table race stored as orc as select 1 as a")
        with self.uncommitted(self.held_skep, "update race set a = 2") as loser:
            self.skep("update race set a = 3")
            impatient = Client([*self.skep.command, "--hiveconf", "hive.lock.numretries=0"], self.skep.variables)
            self.assertIn("Locks on the underlying objects", impatient.attempt("truncate table race").stderr)
        self.assertIn("write conflict", loser.result().stderr)
        self.assertEqual(self.skep("select * from race"), ["3"])

        with ThreadPoolExecutor() as pool, self.uncommitted(self.hive, "update race set a = a + 1"):
            waiting = pool.submit(self.skep, "update race set a = a * 10")
            while not any("\tWAITING\t" in line for line in self.skep("show locks race")):
                self.assertFalse(waiting.done())
        self.assertEqual(self.skep("select * from race"), ["40"])

    def test_a_query_sees_all_of_a_write_that_commits_as_it_starts(self) -> None:
        self.skep("""create transactional table whole (a int) partitioned by (p int) stored as orc;
            insert into whole values (1, 1)""")

        def write_first(method: str) -> Fate:
            if method == "get_open_txns_info":
                self.proxy.decide = lambda _: Fate.PASS
                self.skep("insert into whole values (10, 1), (100, 2)")
            return Fate.PASS

        self.proxy.decide = write_first
        self.assertEqual(self.held_skep("select sum(a) from whole"), ["111"])

    def test_changes_reach_a_padded_partition_and_a_materialized_view_of_hives(self) -> None:
        self.hive(f"""create table padded (a int, b int) partitioned by (p int) {FULL};
            set hive.typecheck.on.insert=false; insert into padded partition (p = '01') values (1, 1), (2, 2), (3, 4);
            create materialized view total as select p, sum(b) as b from padded group by p""")
        self.skep("update padded set b = 8 where a = 1 and p = 1; delete from padded where a = 2")
        self.assertIn("materialized views", self.skep.attempt("drop table padded purge").stderr)
        read = "alter materialized view total rebuild; select b from total; show partitions padded"
        self.assertEqual(self.hive(read), ["12", "p=01"])

    def test_the_cleaner_waits_for_readers(self) -> None:
        self.skep("""create transactional table tidy (a int) partitioned by (p string) stored as orc;
            insert into tidy values (1, 'x'); insert into tidy values (2, 'x')""")
        compact = "alter table tidy partition (p = 'x') compact 'major'"
        with self.uncommitted(self.held_skep, "insert into tidy values (3, 'y')"):
            self.skep(compact)
            self.assertEqual(len(self.directories("tidy", "x")), 3)
        self.skep(compact)
        self.assertEqual([name[:13] for name in self.directories("tidy", "x")], ["base_0000002_"])
        self.assertEqual(self.skep("show compactions tidy")[1].split("\t")[5], "succeeded")
