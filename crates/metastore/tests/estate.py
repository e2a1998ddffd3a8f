"""Real Hive, its metastore and HDFS, each on loopback with its files in a folder that the caller gives, and skep."""

import os
import socket
import struct
import subprocess
import tempfile
import time
import unittest
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from proxy import CALL
from servers import accepts, free_port

PEERS = Path(os.environ["SKEP_PEERS"])
PROGRAM = os.environ["SKEP_PROGRAM"]
SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g"
TRANSACTIONS = {
    "hive.support.concurrency": "true",
    "hive.txn.manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
}


class WithFolder(unittest.TestCase):
    stack: ExitStack
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.stack = ExitStack()
        cls.addClassCleanup(cls.stack.close)
        cls.folder = Path(cls.stack.enter_context(tempfile.TemporaryDirectory())).resolve()


def flags(settings: dict[str, str]) -> list[str]:
    return [word for key, value in settings.items() for word in ("--hiveconf", f"{key}={value}")]


def environment(home: Path, release: int = 4, java: str = "") -> dict[str, str]:
    own = {key: value for key, value in os.environ.items() if key not in ("HIVE_CONF_DIR", "HADOOP_CONF_DIR")}
    return own | {"SKEP_HOME": str(home), "HIVE_VERSION": str(release), "HADOOP_OPTS": f"{SMALL_JVM} {java}"}


@contextmanager
def peer(name: str, port: int, settings: dict[str, str], variables: dict[str, str]) -> Iterator[int]:
    home = Path(variables["SKEP_HOME"])
    home.mkdir(parents=True, exist_ok=True)
    log, command = home / "output", [str(PEERS / name), *flags(settings)]
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file, env=variables) as child:
        try:
            # The first use downloads its jars.
            deadline = time.monotonic() + 900
            while not (accepts(port) and (name != "hdfs" or "ready" in log.read_text())):
                if child.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{name} did not start: {log.read_text()}")
                time.sleep(0.2)
            yield port
        finally:
            child.kill()


@contextmanager
def metastore(home: Path, settings: dict[str, str], release: int = 4, java: str = "") -> Iterator[int]:
    port = free_port()
    with peer("metastore", port, settings | {"hive.metastore.port": str(port)}, environment(home, release, java)):
        yield port


@contextmanager
def hdfs(home: Path) -> Iterator[str]:
    port = free_port()
    with peer("hdfs", port, {"fs.defaultFS": f"hdfs://127.0.0.1:{port}"}, environment(home)):
        yield f"hdfs://127.0.0.1:{port}"


class Client:
    """Runs scripts, and gives their rows as lines with tabs."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        self.command, self.variables = command, variables

    def attempt(self, script: str) -> subprocess.CompletedProcess[str]:
        return self.run("-e", " ".join(script.split()))

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [*self.command, *arguments]
        return subprocess.run(
            command, env=self.variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )

    def __call__(self, script: str) -> list[str]:
        done = self.attempt(script)
        if done.returncode:
            raise AssertionError(f"{self.command[0]} failed on {script}\n{done.stderr[-3000:]}")
        return done.stdout.splitlines()


def skep(home: Path, uris: str, settings: dict[str, str] | None = None) -> Client:
    remote = {"hive.metastore.uris": uris} if uris else {}
    return Client([PROGRAM, "-S", *flags(remote | (settings or {}))], environment(home))


def hive_command_line(home: Path, uris: str, release: int, settings: dict[str, str] | None = None) -> Client:
    options = flags({"hive.metastore.uris": uris} | (settings or {}))
    return Client([str(PEERS / "hive"), "-S", *options], environment(home, release))


@contextmanager
def hive_server(home: Path, settings: dict[str, str]) -> Iterator[Client]:
    """Only the server claims the capabilities that Hive 4's metastore asks of those who create transactional tables."""
    port = free_port()
    with peer("hiveserver2", port, settings | {"hive.server2.thrift.port": str(port)}, environment(home)):
        options = ["-u", f"jdbc:hive2://127.0.0.1:{port}", "-n", "hive", "--silent=true", "--showHeader=false"]
        yield Client([str(PEERS / "beeline"), *options, "--outputformat=tsv2"], environment(home / "beeline"))


def queue_compaction(port: int, table: str, partition: str, kind: Literal["minor", "major"]) -> None:
    """For Hive's workers. Hive 4.0.1's own statement goes straight to the metastore's database, which is embedded."""

    def text(value: str) -> bytes:
        return len(value).to_bytes(4) + value.encode()

    names = enumerate(("default", table, partition), 1)
    request = b"".join(struct.pack(">bh", 11, number) + text(name) for number, name in names)
    request += struct.pack(">bhi", 8, 4, 1 if kind == "minor" else 2)
    with socket.create_connection(("127.0.0.1", port)) as server:
        server.sendall(CALL + text("compact") + struct.pack(">ibh", 1, 12, 1) + request + b"\0\0")
        if not (reply := server.recv(1 << 16)).startswith(b"\x80\x01\x00\x02"):
            raise RuntimeError(reply)


def uri(port: int) -> str:
    return f"thrift://127.0.0.1:{port}"


def files_under(folder: Path) -> dict[str, int]:
    """The size of each data file."""
    found = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith((".", "_")))
    return {str(path.relative_to(folder)): path.stat().st_size for path in found}
