"""skep as the client of each release of Hive's metastore, and of each way to reach one."""

import os
from contextlib import closing
from unittest.mock import patch

from estate import TRANSACTIONS, Client, WithFolder, files_under, hive_command_line, metastore, skep, uri
from proxy import Fate, Proxy
from servers import REALM, free_port, realm


class AnyRelease(WithFolder):
    release: int
    port: int
    skep: Client

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        settings = {
            # Makes the tables for transactions, which Hive 2's own schema tool would.
            2: {"hive.in.test": "true"},
            3: {},
            # Most sites of Hive 4 keep external data apart from managed.
            4: {
                "hive.metastore.warehouse.dir": f"file://{cls.folder}/managed",
                "hive.metastore.warehouse.external.dir": f"file://{cls.folder}/hive/warehouse",
            },
        }
        cls.port = cls.stack.enter_context(metastore(cls.folder / "hive", settings[cls.release], cls.release))
        cls.skep = skep(cls.folder / "skep", uri(cls.port), {"hive.metastore.batch.retrieve.max": "4"})

    def files(self, database: str) -> set[str]:
        return set(files_under(self.folder / f"hive/warehouse/{database}.db"))

    def test_definitions_statistics_and_files_follow_renames_and_drops(self) -> None:
        rows = self.skep("""
            create database d with dbproperties ('kept' = '1'); use d; alter database d set dbproperties ('new' = '2');
            create table t (a int, constraint k primary key (a) disable novalidate) partitioned by (p string);
            create table c (a int, constraint f foreign key (a) references t (a) disable novalidate);
            insert into t values (1, 'x'), (2, 'y'), (3, 'a/b'); insert into t partition (p = 'x') values (4);
            alter table t partition (p = 'y') rename to partition (p = 'z'); alter table t rename to u;
            create function loud as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
            select a, loud(p) from u order by a""")
        self.assertEqual(rows, ["1\tX", "2\tZ", "3\tA/B", "4\tX"])
        self.assertEqual(
            self.files("d"),
            {f"u/p={name}" for name in ("x/000000_0", "x/000000_0_copy_1", "z/000000_0", "a%2Fb/000000_0")},
        )
        described = self.skep("""describe database extended d; describe formatted d.u partition (p = 'x') a;
            describe formatted d.u partition (p = 'x'); describe formatted d.c""")
        words = " ".join(" ".join(described).split())
        for expected in "kept=1", "new=2", "min 1 max 4", "numRows 2", "Parent Column Name:d.u.a":
            self.assertIn(expected, words)
        self.skep("alter table d.u drop partition (p = 'x'); drop table d.c")
        self.assertEqual(self.files("d"), {"u/p=z/000000_0", "u/p=a%2Fb/000000_0"})
        self.assertEqual(self.skep("drop database d cascade; show databases like 'd'"), [])
        self.assertEqual(self.files("d"), set())

    def test_partitions_come_by_filter_or_in_batches(self) -> None:
        self.skep("""create table many (a int) partitioned by (day string, hour int);
            insert into many select pos, concat('2024-01-0', pos % 5), pos div 5
            from (select posexplode(split(space(9), ' '))) v""")
        proxy = self.enterContext(closing(Proxy(self.port)))
        watched = skep(self.folder / "skep", proxy.uri, {"hive.metastore.batch.retrieve.max": "4"})
        self.assertEqual(watched("select a from many where day = '2024-01-02' and hour = 1"), ["7"])
        self.assertEqual(watched("select sum(a) from many where day > '2024-01-03' and day >= '2024-01-04'"), ["13"])
        self.assertNotIn("get_partition_names", proxy.calls)
        self.assertEqual(watched("select sum(a) from many"), ["45"])
        self.assertEqual(proxy.calls.count("get_partitions_by_names"), 3)

    def test_a_filter_finds_a_partition_however_it_is_spelled(self) -> None:
        texts = ["x y", "é:%_", "2024-01-01 10:00:00", "2024-1-2", "A", "a"]
        rows = ", ".join(f"({n}, '{text}')" for n, text in enumerate(texts))
        found = self.skep(f"""create table texts (a int) partitioned by (p string); insert into texts values {rows};
            create table padded (a int) partitioned by (p int); insert into padded values (7, -3), (8, 2);
            set hive.typecheck.on.insert=false; insert into padded partition (p = '01') values (6);
            {"".join(f"select a from texts where p = '{text}';" for text in texts)}
            select a from padded where p in (1, -3) order by a""")
        self.assertEqual(found, [str(n) for n in range(8)])

    def test_a_drop_spares_the_directory_of_another_table(self) -> None:
        self.skep(f"""create database s; create table s.a as select 1 as n;
            create external table s.b (n int) location '{self.folder}/hive/warehouse/s.db/a'; drop table s.a""")
        self.assertEqual(self.skep("select * from s.b"), ["1"])

    def test_hive_and_skep_read_each_others_tables_and_views(self) -> None:
        make = """create table {0}_t (a int, b string) partitioned by (p int) clustered by (a) into 2 buckets
            stored as orc; insert into {0}_t partition (p = 1) values (1, 'x'), (2, 'y');
            create view {0}_v (n, s) as select a + p, upper(b) from {0}_t where a > 1;"""
        self.skep(make.format("ours"))
        hive = hive_command_line(self.folder / "client", uri(self.port), self.release)
        self.assertEqual(hive(make.format("theirs") + "select * from ours_v"), ["3\tY"])
        self.assertEqual(self.skep("select * from theirs_v"), ["3\tY"])


class Release3(AnyRelease):
    release = 3

    def test_transactional_tables(self) -> None:
        hive = hive_command_line(self.folder / "client", uri(self.port), self.release, TRANSACTIONS)
        hive("""create table shared (a int, b int) partitioned by (p int) stored as orc
            tblproperties ('transactional' = 'true');
            insert into shared partition (p = 1) values (1, 0), (2, 0), (3, 0); delete from shared where a = 3""")
        read = "select * from shared order by a; select * from log"
        ours = self.skep(f"""update shared set b = 7 where a = 1; insert into shared values (8, 0, 2), (9, 0, 3);
            insert overwrite table shared partition (p = 2) values (4, 0); truncate table shared partition (p = 3);
            merge into shared t using (select 4 as a union all select 5) s on t.a = s.a
                when matched then update set b = 1 when not matched then insert values (s.a, 0, 4);
            create transactional table log as select 1 as a; truncate table log; insert into log values (6);
            alter table shared partition (p = 1) compact 'major'; {read}""")
        self.assertEqual(ours, ["1\t7\t1", "2\t0\t1", "4\t1\t2", "5\t0\t4", "6"])
        self.assertEqual(hive(read), ours)
        self.assertEqual(self.skep("show compactions")[1].split("\t")[5], "initiated")


class Release2(AnyRelease):
    release = 2

    def test_transactional_tables_are_read_until_a_row_is_deleted(self) -> None:
        hive = hive_command_line(self.folder / "client", uri(self.port), self.release, TRANSACTIONS)
        hive("""create table acid (a int) clustered by (a) into 1 buckets stored as orc
            tblproperties ('transactional' = 'true'); insert into acid values (1), (2)""")
        self.assertEqual(self.skep("select sum(a) from acid"), ["3"])
        hive("delete from acid where a = 2")
        self.assertIn("major compaction", self.skep.attempt("select * from acid").stderr)
        self.assertIn("With Hive 2's metastore, writing", self.skep.attempt("insert into acid values (1)").stderr)


class Release4(AnyRelease):
    release = 4

    def test_only_transactional_tables_stay_managed(self) -> None:
        text = self.skep("""create database m; create table m.plain as select 1 as a;
            create transactional table m.acid stored as orc as select 1 as a; alter table m.acid rename to m.moved;
            show create table m.plain""")
        self.assertEqual(text[0], "CREATE EXTERNAL TABLE `m`.`plain`(")
        self.assertEqual(self.files("m"), {"plain/000000_0"})
        managed = set(files_under(self.folder / "managed/m.db"))
        self.assertEqual(managed, {"moved/delta_0000001_0000001_0000/bucket_00000_0"})
        self.assertEqual(self.skep("select * from m.moved"), ["1"])

    def test_a_transactional_table_with_statistics_is_renamed(self) -> None:
        rows = self.skep("""create transactional table measured (a int) partitioned by (p int) stored as orc;
            insert into measured values (1, 1), (2, 2); analyze table measured compute statistics for columns;
            alter table measured rename to renamed; analyze table renamed compute statistics for columns;
            alter table renamed drop partition (p = 1); select * from renamed; drop table renamed""")
        self.assertEqual(rows, ["2\t2"])

    def test_the_next_server_is_tried(self) -> None:
        proxy = self.enterContext(closing(Proxy(self.port)))
        proxy.decide = lambda method: Fate.LOSE_REPLY if method == "create_table_req" else Fate.PASS
        client = skep(self.folder / "skep", f"{uri(free_port())},{proxy.uri},{uri(self.port)}")
        self.assertEqual(client("create table failover as select 1 as a; select * from failover"), ["1"])

    def test_read_only_changes_nothing(self) -> None:
        self.skep("create transactional table trial stored as orc as select 1 as a")
        proxy = self.enterContext(closing(Proxy(self.port)))
        before = files_under(self.folder / "managed")
        client = skep(self.folder / "skep", proxy.uri, {"skep.read.only": "true", "hive.cli.errors.ignore": "true"})
        done = client.attempt("""set skep.read.only=false; delete from trial where a = 1; drop table trial;
            alter table trial compact 'major'; abort transactions 1; select * from trial""")
        self.assertEqual((done.stdout, done.stderr.count("FAILED")), ("1\n", 5))
        self.assertEqual({call for call in proxy.calls if not call.startswith("get_")}, {"set_ugi"})
        self.assertEqual(files_under(self.folder / "managed"), before)

    def test_a_copy_of_the_catalog_reads_the_same_files(self) -> None:
        self.skep("""create database k; use k;
            create table parent (a int, constraint kp primary key (a) disable) partitioned by (p int);
            create table child (a int, constraint kf foreign key (a) references parent (a) disable);
            insert into parent values (1, 1), (2, 2); create view v as select sum(a) as s from parent;
            create function loud as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
            create transactional table acid (a int) stored as orc; insert into acid values (1)""")
        # Leaves a write whose files are in place, and which is aborted.
        proxy = self.enterContext(closing(Proxy(self.port)))
        proxy.decide = lambda method: Fate.LOSE_CALL if method == "commit_txn" else Fate.PASS
        self.assertTrue(skep(self.folder / "aborted", proxy.uri).attempt("insert into k.acid values (100)").returncode)
        self.assertEqual(len(files_under(self.folder / "managed/k.db/acid")), 2)

        own = skep(self.folder / "own", "")

        def copy(*options: str) -> set[str]:
            done = Client(
                [own.command[0], "copy-catalog", "k", "--from", uri(self.port), *options], own.variables
            ).run()
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            return {line for line in done.stdout.splitlines() if not line.endswith(": unchanged")}

        self.assertEqual(len(copy()), 6)
        self.assertEqual(own("select *, k.loud('a') from k.v; select * from k.acid"), ["3\tA", "1"])
        self.assertIn("Parent Column Name:k.parent.a", "".join(own("describe formatted k.child")))
        self.assertIn("max 2", " ".join("".join(own("describe formatted k.parent partition (p = 2) a")).split()))
        self.assertEqual(copy(), set())
        self.skep("insert into k.parent values (4, 4); alter view k.v as select max(a) as s from k.parent")
        self.assertEqual(copy(), {"table k.parent: updated", "table k.v: kept, although Hive's differs"})
        self.assertEqual(own("select * from k.v"), ["7"])
        self.assertIn("table k.v: updated", copy("--replace"))
        self.assertEqual(own("select * from k.v"), ["4"])


del AnyRelease


class Transports(WithFolder):
    def works(self, client: Client) -> None:
        self.assertEqual(client("create table t as select 1 as a; select * from t; drop table t"), ["1"])

    def test_frames(self) -> None:
        framed = {"hive.metastore.thrift.framed.transport.enabled": "true"}
        with metastore(self.folder / "framed", framed) as port:
            self.works(skep(self.folder / "skep", uri(port), framed))

    def test_kerberos_with_encryption(self) -> None:
        self.enterContext(patch.dict(os.environ))
        keytab = self.stack.enter_context(realm(self.folder))
        login = {"hive.metastore.sasl.enabled": "true", "hive.metastore.kerberos.principal": f"hive/_HOST@{REALM}"}
        server = login | {
            "hive.metastore.kerberos.principal": f"hive/localhost@{REALM}",
            "hive.metastore.kerberos.keytab.file": str(keytab),
        }
        hadoop = {"hadoop.security.authentication": "kerberos", "hadoop.rpc.protection": "privacy"}
        entries = "".join(
            f"<property><name>{key}</name><value>{value}</value></property>" for key, value in hadoop.items()
        )
        (site := self.folder / "secure/conf/metastore").mkdir(parents=True)
        (site / "core-site.xml").write_text(f"<configuration>{entries}</configuration>")
        java = f"-Djava.security.krb5.conf={self.folder}/krb5.conf"
        with metastore(self.folder / "secure", server, java=java) as port:
            address = f"thrift://localhost:{port}"
            client = skep(self.folder / "skep", address, login | {"hive.metastore.connect.retries": "1"})
            self.works(client)
            client.variables["KRB5CCNAME"] = str(self.folder / "no tickets")
            self.assertIn("Kerberos authentication failed", client.attempt("show tables").stderr)
            own = {"principal": f"other/localhost@{REALM}", "keytab": str(keytab)}
            for key, value in own.items():
                client.command += ["--hiveconf", f"hive.server2.authentication.kerberos.{key}={value}"]
            self.works(client)
