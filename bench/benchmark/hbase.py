"""Times full scans of a million rows in HBase, on skep and through real Hive's handler, and compares the answers.

skep is timed as a whole process. Hive runs all queries in one process, so its start is not counted. A time is the best
of the runs. The run fails unless the answers agree and skep is no slower.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .__main__ import program
from .engines import QueryError, Skep
from .shells import timed_statements
from .suite import Query

GATEWAY = ("127.0.0.1", 9091)
TABLE = """TABLE scanned (k STRING, name STRING, age INT, score DOUBLE)
    STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler'
    WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,c:name,c:age,c:score#b')"""
QUERIES = {
    "all rows": "SELECT * FROM scanned",
    "aggregate": "SELECT count(*), max(k), max(name), sum(age), sum(score) FROM scanned",
}


def main() -> int:
    options = argument_parser().parse_args()
    binary = program(options)
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as scratch, hbase(options.hbase, Path(scratch, "hbase")):
        skep = Skep(binary, Path(scratch, "skep"), options.timeout)
        skep.settings = ["skep.hbase.gateway={}:{}".format(*GATEWAY)]
        try:
            print(f"{options.rows} rows put in {skep.run(script(scratch, filling(options.rows))).seconds:.1f} s")
            return 0 if compare(skep, scratch, options) else 1
        except QueryError as error:
            sys.exit(f"bench/run: {error}")


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/run hbase", description=__doc__)
    add = parser.add_argument
    add("hbase", type=Path, metavar="HBASE", help="runs an empty HBase in $SKEP_HOME, with a version 2 gateway on 9091")
    add("hive", type=Path, metavar="HIVE", help="Hive's command line, with the handler and a metastore in $SKEP_HOME")
    add("--rows", type=int, default=1_000_000, help="the table's rows (default: %(default)s)")
    add("--runs", type=int, choices=range(1, 100), default=3, metavar="N", help="runs of each query (default: 3)")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="the limit for one run of skep (default: 300)")
    add("--skep", type=Path, metavar="BINARY", help="the program to measure (default: a release build)")
    return parser


@contextmanager
def hbase(command: Path, home: Path) -> Iterator[None]:
    if is_listening():
        sys.exit(f"bench/run: port {GATEWAY[1]} is taken")
    environment = {**os.environ, "SKEP_HOME": str(home)}
    with subprocess.Popen([command.resolve()], env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            while not is_listening():
                if server.poll() is not None:
                    sys.exit(f"bench/run: {command} exited with {server.returncode}")
                time.sleep(0.2)
            yield
        finally:
            server.kill()


def is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(GATEWAY) == 0


def filling(rows: int) -> str:
    numbers = f"SELECT pos AS n FROM (SELECT posexplode(split(space({rows - 1}), ' '))) v"
    values = "concat('user', lpad(n, 9, '0')), md5(cast(n AS STRING)), n % 90, n % 1000 / 4"
    return f"CREATE {TABLE}; INSERT INTO scanned SELECT {values} FROM ({numbers}) v"


def script(scratch: str, text: str) -> Query:
    path = Path(scratch, "script.hql")
    path.write_text(text)
    return Query(path.stem, path)


def compare(skep: Skep, scratch: str, options: argparse.Namespace) -> bool:
    """Hive goes first, so both find HBase's code compiled and its files in the operating system's cache."""
    hive = [str(options.hive.resolve()), "--hiveconf", f"hbase.zookeeper.quorum={GATEWAY[0]}"]
    statements = [f"CREATE EXTERNAL {TABLE}", *(text for text in QUERIES.values() for _ in range(options.runs))]
    theirs = list(timed_statements(hive, Path(scratch, "hive"), statements))[1:]
    print(f"{'query':<12}{'skep s':>8}{'Hive s':>8}{'times':>7}  answer")
    verdicts = []
    for position, (name, text) in enumerate(QUERIES.items()):
        hives = theirs[position * options.runs :][: options.runs]
        ours = [skep.run(script(scratch, text)) for _ in range(options.runs)]
        best, hives_best = (min(run.seconds for run in runs) for runs in [ours, hives])
        agrees = all(run.rows == hives[0].rows for run in ours)
        print(f"{name:<12}{best:>8.2f}{hives_best:>8.2f}{hives_best / best:>7.1f}  {'agrees' if agrees else 'DIFFERS'}")
        verdicts.append(agrees and best <= hives_best)
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
