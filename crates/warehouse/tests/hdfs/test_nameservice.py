"""The program on an HA nameservice with Kerberos, as a user without special rights. `.ci/hdfs` runs these."""

import os
import subprocess
import tempfile
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import ClassVar

from servers import REALM, free_port, realm

SKEP, JAVA, JARS = (os.environ[name] for name in ("SKEP_PROGRAM", "SKEP_JAVA_BIN", "SKEP_HDFS_JARS"))
FAILOVER = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "-Djava.net.preferIPv4Stack=true"]


def write_site(folder: Path, keytab: Path) -> None:
    any_port, principal = "127.0.0.1:0", f"other/localhost@{REALM}"
    settings = {
        "fs.defaultFS": "hdfs://prod",
        "fs.trash.interval": "60",
        "hadoop.tmp.dir": str(folder),
        "hadoop.security.authentication": "kerberos",
        "hadoop.rpc.protection": "privacy",
        "dfs.data.transfer.protection": "privacy",
        "dfs.block.access.token.enable": "true",
        "ignore.secure.ports.for.testing": "true",
        "dfs.nameservices": "prod",
        "dfs.ha.namenodes.prod": "first,second",
        "dfs.namenode.shared.edits.dir": f"file://{folder}/edits",
        "dfs.namenode.safemode.extension": "0",
        "dfs.replication": "1",
        "dfs.client.failover.proxy.provider.prod": FAILOVER,
        "dfs.client.failover.sleep.base.millis": "50",
        "dfs.datanode.hostname": "localhost",
    }
    settings |= {f"dfs.datanode.{kind}address": any_port for kind in ("", "http.", "ipc.")}
    for name in "first", "second":
        settings |= {f"dfs.namenode.{kind}-address.prod.{name}": f"localhost:{free_port()}" for kind in ("rpc", "http")}
    for node in "namenode", "datanode":
        settings |= {f"dfs.{node}.kerberos.principal": principal, f"dfs.{node}.keytab.file": str(keytab)}
    for hadoops in False, True:
        chosen = ((name, value) for name, value in settings.items() if name.startswith("dfs.") != hadoops)
        entries = "".join(f"<property><name>{name}</name><value>{value}</value></property>" for name, value in chosen)
        (folder / ("core-site.xml" if hadoops else "hdfs-site.xml")).write_text(
            f"<configuration>{entries}</configuration>"
        )


def java(folder: Path, *main: str) -> list[str]:
    return [f"{JAVA}/java", *JVM, f"-Djava.security.krb5.conf={folder}/krb5.conf", "-cp", f"{folder}:{JARS}", *main]


@contextmanager
def running(sign: str, *command: str) -> Iterator[tuple["subprocess.Popen[str]", str]]:
    """Gives the process, and the line that has the `sign` of its being ready."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout
            yield child, next(line for line in child.stdout if sign in line)
        finally:
            child.kill()


class Nameservice(unittest.TestCase):
    folder: ClassVar[Path]
    keytab: ClassVar[Path]
    nodes: ClassVar["subprocess.Popen[str]"]

    @classmethod
    def setUpClass(cls) -> None:
        stack = ExitStack()
        cls.addClassCleanup(stack.close)
        cls.folder = folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cls.keytab = stack.enter_context(realm(folder))
        write_site(folder, cls.keytab)
        source = Path(__file__).with_name("Nameservice.java")
        subprocess.run(
            [
                f"{JAVA}/javac",
                "-proc:none",
                "-Xlint:all,-path,-classfile",
                "-Werror",
                "-cp",
                JARS,
                "-d",
                folder,
                source,
            ],
            check=True,
        )
        cls.nodes, _ = stack.enter_context(running("ready\n", *java(folder, "Nameservice")))
        os.environ.update(HADOOP_CONF_DIR=str(folder), SKEP_HOME=str(folder / "home"), USER="ann")

    def attempt(self, script: str, **environment: str) -> "subprocess.CompletedProcess[str]":
        command = [SKEP, "-S", "-e", script]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)

    def rows(self, script: str, **environment: str) -> list[str]:
        done = self.attempt(script, **environment)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.splitlines()

    def switch(self, how: str) -> None:
        assert self.nodes.stdin and self.nodes.stdout
        print(how, file=self.nodes.stdin, flush=True)
        self.assertEqual(self.nodes.stdout.readline(), "done\n")

    def test_an_encryption_zone_and_a_closed_directory_are_refused_before_the_commit(self) -> None:
        for place, reason in ("/user/zone", "encryption zone"), ("/closed", "Permission denied"):
            table = place.split("/")[-1]
            self.rows(f"create external table {table} (a int) location '{place}'")
            failure = self.attempt(f"insert into {table} values (1)").stderr
            self.assertIn(reason, failure)
            self.assertNotIn("has committed", failure)
            self.assertEqual(self.rows(f"select * from {table}"), [])

    def test_dfs_prints_what_hadoops_shell_does(self) -> None:
        self.rows(
            """create table shown (a int) partitioned by (p string); insert into shown values (1, 'a b'), (2, 'é');
            dfs -setrep 2 /user/hive/warehouse/shown; dfs -chmod -R g+w /user/hive/warehouse/shown"""
        )
        for options in "-ls -R", "-du":
            words = [*options.split(), "/user/hive/warehouse/shown"]
            command = java(self.folder, "org.apache.hadoop.fs.FsShell", *words)
            hadoops = subprocess.run(
                command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C.UTF-8"}, check=True
            )
            self.assertEqual(self.rows(f"dfs {' '.join(words)}"), hadoops.stdout.splitlines())

    def test_executors_read_and_write(self) -> None:
        self.rows("create table spread as select posexplode(split(space(999), ' ')) as (n, s)")
        with running("127.0.0.1:", SKEP, "scheduler", "--port", "0") as (_, line), ExitStack() as stack:
            scheduler = line.split()[-1]
            # They have their own tickets, and get the rest from the session.
            stack.enter_context(
                running("127.0.0.1:", "env", "-u", "HADOOP_CONF_DIR", SKEP, "executor", "--scheduler", scheduler)
            )
            script = f"""set skep.scheduler={scheduler}; set hive.exec.mode.local.auto=false;
                create table sums stored as orc as select n % 2 as odd, sum(n) as total from spread group by n % 2;
                select total from sums order by odd"""
            self.assertEqual(self.rows(script), ["249500", "250000"])
            jobs = subprocess.run(
                [SKEP, "cluster", "--scheduler", scheduler], capture_output=True, text=True, check=True
            )
            self.assertIn("jobs.succeeded=2", jobs.stdout)

    def test_a_ticket_or_a_keytab_is_needed(self) -> None:
        nobody = {"KRB5CCNAME": str(self.folder / "no-tickets")}
        self.assertIn("kinit", self.attempt("dfs -ls /", **nobody).stderr)
        listed = self.rows(
            "dfs -mkdir /user/served; dfs -ls -d /user/served", KRB5_CLIENT_KTNAME=str(self.keytab), **nobody
        )
        self.assertEqual(listed[0].split()[2], "hive")

    def test_the_trash_and_relative_paths_are_the_users(self) -> None:
        self.rows("create table dropped as select 7; drop table dropped")
        self.assertEqual(self.rows("dfs -cat .Trash/Current/user/hive/warehouse/dropped/*"), ["7"])

    def test_writes_go_on_through_failovers(self) -> None:
        # By its name it comes last, since it leaves one NameNode.
        self.rows("create table steady (n int)")

        def fail_over() -> None:
            for how in "failover", "failover", "crash":
                time.sleep(1)
                self.switch(how)

        switches, outcomes = self.enterContext(ThreadPoolExecutor()).submit(fail_over), list[list[str]]()
        while not switches.done():
            numbers = [str(10 * len(outcomes) + number) for number in range(10)]
            script = "".join(f"insert into steady values ({number}); select {number};" for number in numbers)
            done = self.attempt(script)
            # A statement that was writing its files just then may fail, and says so.
            outcomes.append(numbers[: len(done.stdout.split()) + ("has committed" in done.stderr)])
        switches.result()
        self.rows("insert into steady values (-1)")
        expected = ["-1", *(number for numbers in outcomes for number in numbers)]
        self.assertEqual(self.rows("select n from steady order by n"), expected)
        self.assertGreater(len(expected), 5)
