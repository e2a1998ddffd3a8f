"""Times what the web interface costs other clients, and how soon it answers about very large tables.

Point queries go in turn to a server that has the interface, and so keeps each one's stages, and to one that has none.
The memory of both is taken once they have gone idle. Then the first is asked what a table's page asks, about a table
of 100,000 partitions and one of 2,000 columns. Each of those times is the median of five.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from .__main__ import program
from .client import Client
from .data import quote
from .engines import Skep
from .server import FILL, ROWS, report
from .serving import Server, free_port, web_call

LOOKUPS = 3000
DAYS, HOURS, COLUMNS = 5000, 20, 2000
IDLE_SECONDS = 10
PORT = "hive.server2.webui.port"


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run web", description=__doc__)
    parser.add_argument("--skep", type=Path, metavar="BINARY", help="the program to measure (default: a release build)")
    binary = program(parser.parse_args())
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as scratch:
        homes = [Path(scratch, name) for name in ["shown", "unshown"]]
        columns = "id int, name string, score double, bytes bigint, seen boolean"
        declare = f"CREATE EXTERNAL TABLE events ({columns}) STORED AS ORC LOCATION {quote(Path(scratch, 'events'))}"
        Skep(binary, homes[0], 300).call("-e", f"{declare}; {FILL}; {large_tables(Path(scratch, 'hours'))}")
        Skep(binary, homes[1], 300).call("-e", declare)
        with Server(binary, homes[0], f"{PORT}={port}") as shown, Server(binary, homes[1], f"{PORT}=0") as unshown:
            verdicts = cost([shown, unshown]) + browsing(port)
    return 0 if all(verdicts) else 1


def large_tables(root: Path) -> str:
    for day in range(DAYS):
        for hour in range(HOURS):
            directory = root / f"ds={day:04}" / f"hr={hour}"
            directory.mkdir(parents=True)
            (directory / "000000_0").write_text(f"{hour}\n")
    wide = ", ".join(f"id + {number} AS c{number}" for number in range(COLUMNS))
    return f"""CREATE EXTERNAL TABLE hours (n INT) PARTITIONED BY (ds STRING, hr INT) LOCATION {quote(root)};
        MSCK REPAIR TABLE hours; CREATE TABLE wide STORED AS ORC AS SELECT {wide} FROM events WHERE id < 1000"""


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1e3


def cost(servers: list[Server]) -> list[bool]:
    with closing(Client(servers[0].port)) as first, closing(Client(servers[1].port)) as second:
        lookups = (f"SELECT * FROM events WHERE id = {number * 7919 % ROWS}" for number in range(LOOKUPS))
        pairs = [[milliseconds(partial(client.query, lookup)) for client in (first, second)] for lookup in lookups]
    shown, unshown = (statistics.median(times) for times in zip(*pairs, strict=True))
    time.sleep(IDLE_SECONDS)
    memory = [server.metrics()["process_resident_memory_bytes"] / 1e6 for server in servers]
    return [
        report("point query without it, ms", unshown),
        report("point query with it, ms", shown, below=unshown * 1.05),
        report("idle memory without it, MB", memory[1]),
        report("idle memory with it, MB", memory[0], below=memory[1] + 5),
    ]


def browsing(port: int) -> list[bool]:
    call = partial(web_call, port)

    def sample(source: str) -> None:
        result = call("results", {"session": session, "statement": f"SELECT * FROM {source} LIMIT 100"})
        if not call(f"results/{result['handle']}/rows?offset=0&count=25")["rows"]:
            sys.exit(f"bench/run: {source} gave no rows")

    session, tables = call("sessions", {})["handle"], "databases/default/tables"
    works = {
        "partitions: a page": partial(call, f"{tables}/hours/partitions"),
        "partitions: filtered": partial(call, f"{tables}/hours/partitions?filter=ds%3D123"),
        "partitions: totals": partial(call, f"{tables}/hours/totals"),
        "partitions: sample": partial(sample, "hours WHERE ds = '4999' AND hr = '9'"),
        "columns: the list": partial(call, f"{tables}/wide"),
        "columns: statistics": partial(call, f"{tables}/wide/statistics"),
        "columns: sample": partial(sample, "wide"),
        "the list of past queries": partial(call, "queries"),
    }
    medians = {name: statistics.median(milliseconds(work) for _ in range(5)) for name, work in works.items()}
    return [report(f"{name}, ms", median, below=1000) for name, median in medians.items()]


if __name__ == "__main__":
    sys.exit(main())
