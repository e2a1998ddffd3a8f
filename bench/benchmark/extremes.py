"""Times statements of unusual shapes through each interface, at a large size and at a tenth of it.

The command line and the cluster are timed as the whole process of the client, and the others from the statement's text
to its row, on a server that has run it before. Memory is the peak of the command line. The run fails if an answer is
wrong, or if ten times the size takes over twenty times the memory, or the time where that is over 0.25 s.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from .__main__ import program
from .client import Client
from .cluster import Cluster, started
from .engines import QueryError, Skep
from .serving import Server, free_port, web_call
from .shapes import SIZES, Job, Shape, Site
from .suite import Query

MOST_GROWTH = 20
NOISE_SECONDS = 0.25
MEMORY = "MB"
COLUMNS = ["command", "cluster", "Thrift", "web", MEMORY]


def main() -> int:
    shapes = {shape.__name__: shape for shape in SIZES}
    parser = argparse.ArgumentParser(prog="bench/run extremes", description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=[*shapes], metavar="NAME", help="only these")
    parser.add_argument("--skep", type=Path, metavar="BINARY", help="the program to measure (default: a release build)")
    options = parser.parse_args()
    binary = program(options)
    print(f"{'seconds':<22}{'size':>10}" + "".join(f"{name:>10}" for name in COLUMNS))
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as logs, started(binary, 2, Path(logs)) as cluster:
        verdicts = [compare_sizes(shapes[name], cluster) for name in options.shapes]
    return 0 if all(verdicts) else 1


def compare_sizes(shape: Shape, cluster: Cluster) -> bool:
    try:
        small, large = (measure(shape, size, cluster) for size in (SIZES[shape] // 10, SIZES[shape]))
    except (QueryError, OSError) as error:
        print(f"{shape.__name__:<22}FAILED: {error!s:.300}", flush=True)
        return False
    outgrown = [name for name in COLUMNS if large[name] > max(MOST_GROWTH * small[name], NOISE_SECONDS)]
    if outgrown:
        print(f"{'':<22}GROWS FASTER THAN THE JOB: {', '.join(outgrown)}", flush=True)
    return not outgrown


def measure(shape: Shape, size: int, cluster: Cluster) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as scratch:
        home, script = Path(scratch, "home"), Query("job", Path(scratch, "job.hql"))
        skep = Skep(cluster.binary, home, 300)
        job = shape(Site(skep, Path(scratch)), size)
        script.path.write_text(job.statement)
        figures = {MEMORY: peak_megabytes(skep, script), "command": timed(job, lambda: skep.run(script).rows)}
        skep.settings = cluster.settings
        figures["cluster"] = timed(job, lambda: skep.run(script).rows)
        port = free_port()
        with Server(skep.binary, home, f"hive.server2.webui.port={port}") as server:
            with closing(Client(server.port)) as client:
                client.query(job.statement)
                figures["Thrift"] = timed(job, partial(client.query, job.statement))
            figures["web"] = timed(job, partial(through_the_page, port, job.statement))
    cells = (f"{figures[name]:>10.{0 if name == MEMORY else 3}f}" for name in COLUMNS)
    print(f"{shape.__name__:<22}{size:>10}{''.join(cells)}", flush=True)
    return figures


def timed(job: Job, run: Callable[[], list[Any]]) -> float:
    begun = time.perf_counter()
    rows = run()
    seconds = time.perf_counter() - begun
    if [list(map(str, row)) for row in rows] != [list(map(str, job.row))]:
        raise QueryError(f"the answer is wrong: {rows!r:.100}")
    return seconds


def peak_megabytes(skep: Skep, script: Query) -> float:
    """By GNU time, since a child of this process starts with this process's peak."""
    command = ["/usr/bin/time", "--format=%M", str(skep.binary), "-S", "-i", os.devnull, "-f", str(script.path)]
    done = subprocess.run(command, env=skep.environment, capture_output=True, timeout=skep.timeout)
    return int(done.stderr.split()[-1]) / 1024


def through_the_page(port: int, statement: str) -> Any:
    call = partial(web_call, port)
    result = call("results", {"session": call("sessions", {})["handle"], "statement": statement})
    return call(f"results/{result['handle']}/rows?offset=0&count=25")["rows"]


if __name__ == "__main__":
    sys.exit(main())
