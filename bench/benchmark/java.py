"""Times a simple string UDF in Java, which takes a Text, makes it upper case and appends to it.

The query reduces the results to one value, and its time includes reading the ORC table. The first run in each process
also loads and compiles the function's classes, and the others find them warm. The run fails if an answer differs from
that of the built-ins, or if the first run on all cores takes fewer than 5 million rows a second. A real Hive runs the
same query on the same files, on one thread.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from .__main__ import program
from .engines import QueryError, Skep
from .suite import BENCH

LEAST_ROWS_A_SECOND = 5_000_000
SOURCE = BENCH.parent / "crates/jvm/tests/example/Plain.java"
QUERY = "SELECT sum(octet_length(f)), max(f) FROM (SELECT {} AS f FROM t) s;"


def main() -> int:
    options = argument_parser().parse_args()
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as scratch:
        try:
            return 0 if measure(options, Path(scratch)) else 1
        except (QueryError, OSError, subprocess.SubprocessError) as error:
            sys.exit(f"bench/run: {error}")


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/run java", description=__doc__)
    add = parser.add_argument
    add("classpath", help="the jars of Hive and Hadoop")
    add(
        "--java",
        type=Path,
        metavar="HOME",
        default=os.environ.get("JAVA_HOME", "/usr"),
        help="a JDK (default: %(default)s)",
    )
    add("--millions", type=int, default=30, metavar="N", help="of rows in the table (default: %(default)s)")
    add("--runs", type=int, default=2, choices=range(1, 100), metavar="N", help="warm runs (default: 2)")
    add("--hive", type=Path, metavar="COMMAND", help="a Hive command line that keeps its state in $SKEP_HOME")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="the limit for one process (default: 300)")
    add("--skep", type=Path, metavar="BINARY", help="the program to measure (default: a release build)")
    return parser


def measure(options: argparse.Namespace, scratch: Path) -> bool:
    rows = options.millions * 1_000_000
    skep = Skep(program(options), scratch / "skep", options.timeout)
    table = f"CREATE EXTERNAL TABLE t (s string) STORED AS ORC LOCATION '{scratch}/t';"
    function = f"ADD JAR {build_jar(options, scratch)}; CREATE TEMPORARY FUNCTION shout AS 'example.Plain$Shout';"
    query = QUERY.format("shout(s)")
    numbers = "(SELECT pos FROM (SELECT posexplode(split(space({}), ' '))) v)"
    expected = skep.call(
        "-e",
        f"""SET hive.stats.column.autogather=false; {table}
        INSERT INTO t SELECT concat('user-', murmur_hash(a.pos * 1000 + b.pos))
        FROM {numbers.format(rows // 1000 - 1)} a, {numbers.format(999)} b; {QUERY.format("concat(upper(s), '!')")}""",
    )
    print(f"{rows:,} rows, {os.cpu_count()} cores\n{'':<22}{'seconds':>9}{'M rows/s':>10}")

    def report(label: str, seconds: float) -> None:
        print(f"{label:<22}{seconds:>9.2f}{rows / seconds / 1e6:>10.1f}")

    passes = True
    for label, threads in [("all cores", 0), ("one thread", 1)]:
        settings = [
            f"skep.java.home={options.java}",
            f"skep.java.classpath={options.classpath}",
            f"skep.threads={threads}",
        ]
        done = skep.process(*(f"--hiveconf={it}" for it in settings), "-e", function + query * (1 + options.runs))
        start, first, *warm = times(done.stderr)
        report(f"skep, {label}", first)
        report("  warm", statistics.median(warm))
        passes &= done.stdout == expected * (1 + options.runs) and (threads == 1 or rows / first >= LEAST_ROWS_A_SECOND)
    if options.hive:
        environment = os.environ | {"SKEP_HOME": str(scratch / "hive")}
        command = [options.hive, "-e", table + function + query]
        done = subprocess.run(command, env=environment, capture_output=True, timeout=options.timeout, check=True)
        report("Hive, one thread", times(done.stderr)[-1])
        passes &= expected in done.stdout
    print(f"CREATE FUNCTION, which starts the JVM, took {start:.2f} s. {'Passed' if passes else 'FAILED'}")
    return passes


def build_jar(options: argparse.Namespace, scratch: Path) -> Path:
    classes, jar = scratch / "classes", scratch / "example.jar"
    classes.mkdir()
    flags = ["-nowarn", "-proc:none", "-source", "8", "-target", "8", "-cp", options.classpath]
    subprocess.run([options.java / "bin/javac", *flags, "-d", classes, SOURCE], check=True, capture_output=True)
    subprocess.run([options.java / "bin/jar", "cf", jar, "-C", classes, "."], check=True)
    return jar


def times(report: bytes) -> list[float]:
    return [float(seconds) for seconds in re.findall(rb"Time taken: ([\d.]+)", report)]


if __name__ == "__main__":
    sys.exit(main())
