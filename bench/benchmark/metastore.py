"""Times skep's metastore service beside Hive's, through Hive's own Thrift client on one connection.

Each gets a table of ten columns and 10,000 partitions. A time is the median of the second half of a series of calls,
and includes the client's decoding. The wait is the part of it before the first bytes of the reply. `get_table` is asked
as `get_table_req`, since Hive 4.0.1 has only that. The two servers run one after the other, and Hive's has its embedded
Derby.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from .__main__ import program
from .server import hive_process
from .serving import HOST, Server
from .suite import BENCH

SOURCE = BENCH / "MetastoreTimes.java"
# A heap that grows as it goes makes the time of a long list vary threefold.
JAVA_FLAGS = ["-Xms3g", "-Xmn2g", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"]
MARK = 5
MARKED = ["get_table", "all partitions"]


class Timing(NamedTuple):
    seconds: float
    wait: float
    checksum: str


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run metastore", description=__doc__)
    add = parser.add_argument
    add("classpath", help="the jars of Hive's metastore client. Java 17 or later must be on the path.")
    add("metastore", metavar="COMMAND", help="starts Hive's metastore on loopback, with a new database in $SKEP_HOME")
    add("--partitions", type=int, default=10_000, help="200 or more (default: %(default)s)")
    add("--skep", type=Path, metavar="BINARY", help="the program to measure (default: a release build)")
    options = parser.parse_args()
    binary = program(options)
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as scratch:
        with Server(binary, Path(scratch, "skep")) as server:
            ours = times(options, server.metastore_port)
        host = f"hive.metastore.thrift.bind.host={HOST}"
        with hive_process(options.metastore, Path(scratch, "hive"), "hive.metastore.port", host) as port:
            theirs = times(options, port)
    print(f"{'':<20}{'skep, ms':>10}{'Hive, ms':>10}{'times':>8}{'skep wait':>11}{'Hive wait':>11}{'times':>8}")
    complaints = []
    for name, skep in ours.items():
        hive = theirs[name]
        ratio = hive.seconds / skep.seconds
        waits = f"{skep.wait * 1e3:>11.3f}{hive.wait * 1e3:>11.3f}{hive.wait / skep.wait:>8.1f}"
        print(f"{name:<20}{skep.seconds * 1e3:>10.3f}{hive.seconds * 1e3:>10.3f}{ratio:>8.1f}{waits}")
        if skep.checksum != hive.checksum:
            complaints.append(f"{name}: the answers differ")
        if name in MARKED and ratio < MARK:
            complaints.append(f"{name}: MISSES {MARK} times")
    print(*complaints, sep="\n", end="\n" if complaints else "")
    return 1 if complaints else 0


def times(options: argparse.Namespace, port: int) -> dict[str, Timing]:
    command = ["java", *JAVA_FLAGS, "-cp", options.classpath, str(SOURCE), str(port), str(options.partitions)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"bench/run: the client failed: {done.stderr}")
    lines = (line.split("\t") for line in done.stdout.splitlines() if line.count("\t") == 3)
    return {name: Timing(float(seconds), float(wait), checksum) for name, seconds, wait, checksum in lines}


if __name__ == "__main__":
    sys.exit(main())
