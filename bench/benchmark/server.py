"""Times `skep serve` through Hive's JDBC driver: its start, a point query, and a million rows beside HiveServer2.

The table has a million rows and five columns, in ORC. A point query looks up one row by a key that is different each
time, alone and then beside long queries that keep every core busy. The first half of each series is not counted, since
Java is compiling the client then. Both servers read the same files, and the client reads every cell.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from .__main__ import program
from .client import Client
from .data import quote
from .engines import Skep
from .serving import HOST, Server, free_port
from .suite import BENCH

ROWS = 1_000_000
LOOKUPS = 2000
NUMBERS = "(SELECT posexplode(split(space(999), ' ')) AS (n, s))"
FILL = f"""INSERT INTO events SELECT id, concat('user-', id % 9973), id / 8, id * 7919L, id % 3 = 0
    FROM (SELECT a.n * 1000 + b.n AS id FROM {NUMBERS} a, {NUMBERS} b) ids ORDER BY id"""
LONG = "SELECT max(hash(a.name, b.name)) FROM events a, events b"


class Timing(NamedTuple):
    seconds: float
    rows: int
    checksum: int


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run server", description=__doc__)
    add = parser.add_argument
    add("classpath", help="the jars of Hive's JDBC driver. Java 11 or later must be on the path.")
    add("--hiveserver2", metavar="COMMAND", help="starts HiveServer2 on loopback, with a new metastore in $SKEP_HOME")
    add("--skep", type=Path, metavar="BINARY", help="the program to measure (default: a release build)")
    options = parser.parse_args()
    binary = program(options)
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as scratch:
        home = Path(scratch, "skep")
        columns = "id int, name string, score double, bytes bigint, seen boolean"
        declare = f"CREATE EXTERNAL TABLE events ({columns}) STORED AS ORC LOCATION {quote(Path(scratch, 'events'))}"
        Skep(binary, home, 300).call("-e", f"{declare}; {FILL}")
        verdicts = measure_start(binary, home)
        with Server(binary, home) as server:
            verdicts.append(report("point query, ms", point_query(options.classpath, server.port), below=5))
            with closing(Client(server.port)) as client:
                for _ in range(2):
                    client.start(LONG)
                report("point query beside two long ones, ms", point_query(options.classpath, server.port))
            ours = all_rows(options.classpath, server.port)
        report("a million rows, s", ours.seconds)
        if options.hiveserver2:
            theirs = all_rows_of_hive(options.hiveserver2, Path(scratch, "hive"), options.classpath, declare)
            report("a million rows from HiveServer2, s", theirs.seconds)
            verdicts.append(report("skep's time over HiveServer2's", ours.seconds / theirs.seconds, below=1 / 3))
            verdicts.append(report("rows that differ", float(ours[1:] != theirs[1:]), below=1))
    return 0 if all(verdicts) else 1


def report(name: str, value: float, below: float = float("inf")) -> bool:
    print(f"{name:<40}{value:>10.3f}{'' if value < below else f'  MISSES {below:.3g}'}", flush=True)
    return value < below


def measure_start(binary: Path, home: Path) -> list[bool]:
    """Each is the median of five servers, whose memory is taken a second after they have answered one query."""
    seconds, memory = [], []
    for _ in range(5):
        started = time.perf_counter()
        with Server(binary, home) as server, closing(Client(server.port)) as client:
            client.query("SELECT 1")
            seconds.append(time.perf_counter() - started)
            time.sleep(1)
            memory.append(server.metrics()["process_resident_memory_bytes"])
    return [
        report("from launch to the first answer, ms", statistics.median(seconds) * 1e3, below=200),
        report("idle memory, MB", statistics.median(memory) / 1e6, below=100),
    ]


def point_query(classpath: str, port: int) -> float:
    lookups = [f"SELECT * FROM events WHERE id = {number * 7919 % ROWS}" for number in range(LOOKUPS)]
    timings = jdbc(classpath, port, lookups)
    if any(timing.rows != 1 for timing in timings):
        sys.exit("bench/run: a point query did not find one row")
    return statistics.median(timing.seconds for timing in timings[LOOKUPS // 2 :]) * 1e3


def all_rows(classpath: str, port: int) -> Timing:
    timings = jdbc(classpath, port, ["SELECT * FROM events"] * 10)
    if any(timing.rows != ROWS for timing in timings):
        sys.exit("bench/run: rows are missing")
    return sorted(timings[5:])[2]


def all_rows_of_hive(command: str, home: Path, classpath: str, declare: str) -> Timing:
    with hive_process(command, home, "hive.server2.thrift.port", f"hive.server2.thrift.bind.host={HOST}") as port:
        jdbc(classpath, port, [declare])
        return all_rows(classpath, port)


@contextmanager
def hive_process(command: str, home: Path, port_setting: str, host: str) -> Iterator[int]:
    """Starts one of Hive's servers on a free port, and gives that."""
    port = free_port()
    settings = [f"{port_setting}={port}", host]
    arguments = [command, *(word for setting in settings for word in ["--hiveconf", setting])]
    environment = os.environ | {"SKEP_HOME": str(home)}
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as hive:
        try:
            while not accepts(port):
                if hive.poll() is not None:
                    sys.exit(f"bench/run: {command} exited with {hive.returncode}")
                time.sleep(0.5)
            yield port
        finally:
            hive.kill()


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def jdbc(classpath: str, port: int, statements: list[str]) -> list[Timing]:
    command = ["java", "-cp", classpath, str(BENCH / "JdbcTimes.java"), f"jdbc:hive2://{HOST}:{port}", *statements]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"bench/run: the JDBC client failed: {done.stderr}")
    lines = (line.split() for line in done.stdout.splitlines())
    return [Timing(float(seconds), int(rows), int(checksum)) for seconds, rows, checksum in lines]


if __name__ == "__main__":
    sys.exit(main())
