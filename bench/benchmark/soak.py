"""Keeps `skep serve` busy with many clients on mixed work, some of which drop their connection in the middle of it.

Every answer is checked against arithmetic. Afterwards the server must hold no session, the open files that it had after
one round of the same work by one client, and the memory that it had after all clients had warmed it up.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from .__main__ import program
from .client import Client
from .engines import QueryError, Skep
from .serving import Server

ROWS = 200_000
SETUP = f"""CREATE TABLE numbers STORED AS ORC AS
    SELECT n, n % 100 AS class, concat('v', n) AS name
    FROM (SELECT posexplode(split(space({ROWS - 1}), ' ')) AS (n, s)) t;
    CREATE TABLE ledger (amount int) STORED AS ORC; INSERT INTO ledger VALUES (1), (-1)"""
ENDLESS = "SELECT max(hash(a.name, b.name, c.name)) FROM numbers a, numbers b, numbers c"
SPARE_MEMORY = 8e6
# Long enough for each of the metastore's connections to prepare its statements, which it keeps.
WARM_UP_SECONDS = 30
# An idle server has given back its threads and its free memory by then.
SETTLE_SECONDS = 10


def expect(client: Client, statement: str, *rows: tuple[object, ...]) -> None:
    found, wanted = client.query(statement), [tuple(map(str, row)) for row in rows]
    if found != wanted:
        raise QueryError(f"{statement} gave {found[:3]}, not {wanted[:3]}")


def look_up(client: Client, n: int) -> None:
    expect(client, f"SELECT class, name FROM numbers WHERE n = {n}", (n % 100, f"v{n}"))


def aggregate(client: Client, n: int) -> None:
    groups = [(k, sum(range(k, n, 100))) for k in range(min(n, 100))]
    expect(client, f"SELECT class, sum(n) FROM numbers WHERE n < {n} GROUP BY class ORDER BY class", *groups)


def join(client: Client, n: int) -> None:
    expect(client, f"SELECT count(*) FROM numbers a JOIN numbers b ON a.name = b.name WHERE a.n < {n}", (n,))


def stream(client: Client, n: int) -> None:
    expect(client, f"SELECT n FROM numbers WHERE n < {n // 10} ORDER BY n", *((k,) for k in range(n // 10)))


def keep_private(client: Client, n: int) -> None:
    client.query(f"SET hivevar:n={n}")
    client.query("CREATE TEMPORARY TABLE mine AS SELECT ${n} AS n")
    expect(client, "SELECT n FROM mine", (n,))
    client.query("DROP TABLE mine")


def overwrite(client: Client, n: int) -> None:
    """Whichever write a reader sees, it must see the whole of it."""
    client.query(f"INSERT OVERWRITE TABLE ledger VALUES ({n}), ({-n})")
    expect(client, "SELECT count(*), sum(amount) FROM ledger", (2, 0))


def drop_while_running(client: Client, n: int) -> None:
    client.start(f"CREATE TABLE never_{n} AS {ENDLESS}" if n % 2 else ENDLESS)
    time.sleep(n / ROWS)


def drop_while_reading(client: Client, n: int) -> None:
    client.page(client.start("SELECT a.class FROM numbers a, numbers b"))


Work = Callable[[Client, int], None]
WEIGHTS: dict[Work, int] = {look_up: 60, aggregate: 15, join: 6, stream: 5, keep_private: 4, overwrite: 4}
DROPS: list[Work] = [drop_while_running, drop_while_reading]
STEPS_A_CONNECTION = 20


def run_client(port: int, deadline: float, seed: int, times: dict[str, list[float]]) -> None:
    chance = random.Random(seed)
    while time.monotonic() < deadline:
        with closing(Client(port)) as client:
            steps = chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=chance.randrange(STEPS_A_CONNECTION))
            for work in [*steps, chance.choice(DROPS)]:
                if (started := time.monotonic()) < deadline:
                    work(client, chance.randrange(ROWS))
                    times[work.__name__].append(time.monotonic() - started)


class Holdings(NamedTuple):
    resident: float
    allocated: float
    """Resident memory without the pages of the program's own file."""
    files: float
    sessions: float


def holdings(server: Server) -> Holdings:
    metrics, status = server.metrics(), Path(f"/proc/{server.process.pid}/status").read_text()
    allocated = int(status.split("RssAnon:")[1].split()[0]) * 1024
    return Holdings(
        metrics["process_resident_memory_bytes"], allocated, metrics["process_open_fds"], metrics["skep_sessions"]
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run soak", description=__doc__)
    parser.add_argument("--clients", type=int, default=200, metavar="N", help="default: 200")
    parser.add_argument("--seconds", type=float, default=600, help="default: 600")
    parser.add_argument("--skep", type=Path, metavar="BINARY", help="the program to measure (default: a release build)")
    options = parser.parse_args()
    binary = program(options)
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as scratch:
        Skep(binary, Path(scratch), 300).call("-e", SETUP)
        with Server(binary, Path(scratch)) as server:
            return 0 if soak(server, options.clients, options.seconds) else 1


def load(server: Server, clients: int, seconds: float, times: dict[str, list[float]]) -> tuple[Holdings, list[str]]:
    """Gives the most that the server held, and what went wrong. It has settled when this returns."""
    peak, deadline = holdings(server), time.monotonic() + seconds
    with ThreadPoolExecutor(clients) as pool:
        runs = [pool.submit(run_client, server.port, deadline, seed, times) for seed in range(clients)]
        while not all(run.done() for run in runs):
            time.sleep(1)
            peak = max(peak, holdings(server))
    time.sleep(SETTLE_SECONDS)
    return peak, [repr(error) for run in runs if (error := run.exception())]


def soak(server: Server, clients: int, seconds: float) -> bool:
    for work in [*WEIGHTS, *DROPS]:
        with closing(Client(server.port)) as client:
            work(client, ROWS // 2)
    time.sleep(SETTLE_SECONDS)
    cold, times = holdings(server), defaultdict[str, list[float]](list)
    _, early_failures = load(server, clients, WARM_UP_SECONDS, defaultdict(list))
    before = holdings(server)
    peak, failures = load(server, clients, seconds, times)
    after, failures = holdings(server), early_failures + failures

    print(f"{'work':<22}{'runs':>8}{'median ms':>12}{'slowest ms':>12}")
    for name, each in sorted(times.items()):
        print(f"{name:<22}{len(each):>8}{statistics.median(each) * 1e3:>12.0f}{max(each) * 1e3:>12.0f}")
    print(f"{'':<12}{'resident MB':>12}{'allocated MB':>14}{'files':>7}{'sessions':>10}")
    moments = {"one client": cold, "warmed up": before, "at the peak": peak, "after": after}
    for name, (resident, allocated, files, sessions) in moments.items():
        print(f"{name:<12}{resident / 1e6:>12.0f}{allocated / 1e6:>14.0f}{files:>7.0f}{sessions:>10.0f}")
    print(f"{len(failures)} of {clients} clients had an error or a wrong answer", *failures[:5], sep="\n")
    # The kernel may take the program's own pages away at any time, which would hide a leak in the resident total.
    has_settled = after.allocated <= before.allocated + SPARE_MEMORY and after.files <= cold.files
    return has_settled and not after.sessions and not failures


if __name__ == "__main__":
    sys.exit(main())
