"""Statements and tables of unusual shapes, each for any size, with answers that follow from arithmetic."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .data import quote
from .engines import Skep

ROWS = 100_000


class Job(NamedTuple):
    statement: str
    row: list[object]
    """The one row that it gives."""


class Site(NamedTuple):
    skep: Skep
    directory: Path

    def run(self, script: str) -> None:
        path = self.directory / "setup.hql"
        path.write_text(script)
        self.skep.call("-f", str(path))

    def numbers(self, count: int = ROWS) -> None:
        thousands, units = (f"(SELECT posexplode(split(space({n - 1}), ' ')) AS (n, s))" for n in (count // 1000, 1000))
        self.run(f"CREATE TABLE numbers STORED AS ORC AS SELECT a.n * 1000 + b.n AS n FROM {thousands} a, {units} b")


def listed(count: int, item: Callable[[int], str], between: str = ", ") -> str:
    return between.join(map(item, range(count)))


def wide(site: Site, size: int, stored: str) -> None:
    site.numbers(10_000)
    site.run(
        f"CREATE TABLE wide STORED AS {stored} AS SELECT {listed(size, lambda i: f'n + {i} AS c{i}')} FROM numbers"
    )


def columns_fetched(site: Site, size: int) -> Job:
    wide(site, size, "ORC")
    return Job("SELECT * FROM wide WHERE c0 = 7", [7 + i for i in range(size)])


def columns_summed(site: Site, size: int) -> Job:
    wide(site, size, "PARQUET")
    sums = listed(size, lambda i: f"sum(c{i})")
    return Job(f"SELECT {sums} FROM wide", [sum(range(10_000)) + 10_000 * i for i in range(size)])


def small_files(site: Site, size: int, stored: str) -> Job:
    files = site.directory / "files"
    site.run(
        f"CREATE EXTERNAL TABLE t (n INT) STORED AS {stored} LOCATION {quote(files)}; INSERT INTO t VALUES (1), (2)"
    )
    for number in range(1, size):
        shutil.copyfile(files / "000000_0", files / f"{number:06}_0")
    return Job("SELECT sum(n) FROM t", [3 * size])


def small_text_files(site: Site, size: int) -> Job:
    return small_files(site, size, "TEXTFILE")


def small_orc_files(site: Site, size: int) -> Job:
    return small_files(site, size, "ORC")


def small_parquet_files(site: Site, size: int) -> Job:
    return small_files(site, size, "PARQUET")


def nested_subqueries(site: Site, size: int) -> Job:
    site.numbers()
    inner = "(SELECT n + 1 AS n FROM " * size + "numbers" + " WHERE n >= 0) t" * size
    return Job(f"SELECT min(n) FROM {inner}", [size])


def nested_calls(site: Site, size: int) -> Job:
    site.numbers()
    return Job(f"SELECT min({'abs(1 + ' * size}n{')' * size}) FROM numbers", [size])


def nested_types(site: Site, size: int) -> Job:
    site.numbers()
    value = "named_struct('a', array(" * size + "n" + "))" * size
    site.run(f"CREATE TABLE nested STORED AS ORC AS SELECT {value} AS v FROM numbers")
    return Job(f"SELECT max(v{'.a[0]' * size}) FROM nested", [ROWS - 1])


def chained_ctes(site: Site, size: int) -> Job:
    site.numbers(1000)
    steps = listed(size, lambda i: f"t{i + 1} AS (SELECT n + 1 AS n FROM t{i} GROUP BY n)")
    return Job(f"WITH t0 AS (SELECT n FROM numbers), {steps} SELECT min(n) FROM t{size}", [size])


def long_strings(site: Site, size: int) -> None:
    site.numbers(1000)
    text = f"repeat(concat('word', n % 10, ' '), {size // 6})"
    site.run(f"CREATE TABLE texts STORED AS ORC AS SELECT n, {text} AS s FROM numbers WHERE n < 20")


def strings_fetched(site: Site, size: int) -> Job:
    long_strings(site, size)
    return Job("SELECT s FROM texts WHERE n = 3", ["word3 " * (size // 6)])


def strings_computed(site: Site, size: int) -> Job:
    long_strings(site, size)
    calls = "count(DISTINCT upper(s)), max(length(regexp_replace(s, '[0-9]', ''))), max(size(split(s, ' ')))"
    return Job(f"SELECT {calls} FROM texts", [10, size // 6 * 5, size // 6 + 1])


def in_list(site: Site, size: int) -> Job:
    site.numbers()
    return Job(
        f"SELECT count(*) FROM numbers WHERE n IN ({listed(size, lambda i: str(2 * i))})", [min(size, ROWS // 2)]
    )


def or_chain(site: Site, size: int) -> Job:
    site.numbers()
    ranges = listed(size, lambda i: f"(n >= {10 * i} AND n < {10 * i + 3})", " OR ")
    return Job(f"SELECT count(*) FROM numbers WHERE {ranges}", [3 * size])


def case_branches(site: Site, size: int) -> Job:
    site.numbers()
    branches = listed(size, lambda i: f"WHEN n = {i} THEN 'v{i}'", " ")
    return Job(f"SELECT count(DISTINCT CASE {branches} END) FROM numbers", [size])


def union_branches(site: Site, size: int) -> Job:
    site.numbers()
    branches = listed(size, lambda i: f"SELECT n FROM numbers WHERE n % 1000 = {i}", " UNION ALL ")
    return Job(f"SELECT count(n) FROM ({branches}) u", [size * ROWS // 1000])


def joined_tables(site: Site, size: int) -> Job:
    site.numbers()
    joins = listed(size - 1, lambda i: f"JOIN numbers t{i + 1} ON t{i + 1}.n = t{i}.n + 1", " ")
    return Job(f"SELECT count(*) FROM numbers t0 {joins}", [ROWS - size + 1])


def rows_of_values(_: Site, size: int) -> Job:
    rows = listed(size, lambda i: f"({i}, 'v{i}', {i}.5)")
    return Job(f"SELECT sum(n), count(DISTINCT s) FROM (VALUES {rows}) AS t (n, s, d)", [sum(range(size)), size])


def windows(site: Site, size: int) -> Job:
    site.numbers()
    ranks = listed(size, lambda i: f"row_number() OVER (PARTITION BY n % {i + 2} ORDER BY n) AS r{i}")
    highest = listed(size, lambda i: f"max(r{i})")
    return Job(f"SELECT {highest} FROM (SELECT {ranks} FROM numbers) t", [-(-ROWS // (i + 2)) for i in range(size)])


def distinct_counts(site: Site, size: int) -> Job:
    site.numbers()
    counts = listed(size, lambda i: f"count(DISTINCT n % {100 * (i + 1)})")
    return Job(f"SELECT {counts} FROM numbers", [100 * (i + 1) for i in range(size)])


def skewed(site: Site, size: int) -> None:
    site.numbers(size)
    site.run("CREATE TABLE skewed STORED AS ORC AS SELECT if(n % 2 = 0, 0, n) AS k, n FROM numbers")


def skewed_join(site: Site, size: int) -> Job:
    skewed(site, size)
    return Job("SELECT count(*), max(b.n) FROM skewed a JOIN numbers b ON a.k = b.n", [size, size - 1])


def skewed_window(site: Site, size: int) -> Job:
    skewed(site, size)
    ranked = "SELECT row_number() OVER (PARTITION BY k ORDER BY n DESC) AS r FROM skewed"
    return Job(f"SELECT max(r) FROM ({ranked}) t", [size // 2])


def skewed_collection(site: Site, size: int) -> Job:
    skewed(site, size)
    return Job("SELECT max(size(s)) FROM (SELECT collect_set(n) AS s FROM skewed GROUP BY k) t", [size // 2])


def deltas(site: Site, size: int) -> Job:
    changes = listed(
        size, lambda i: f"DELETE FROM t WHERE n = {i - 1}" if i % 5 == 4 else f"INSERT INTO t VALUES ({i})", ";"
    )
    site.run(f"CREATE TRANSACTIONAL TABLE t (n INT) STORED AS ORC; {changes}")
    return Job("SELECT sum(n) FROM t", [sum(i for i in range(size) if i % 5 < 3)])


Shape = Callable[[Site, int], Job]
SIZES: dict[Shape, int] = {
    columns_fetched: 2000,
    columns_summed: 2000,
    small_text_files: 50_000,
    small_orc_files: 50_000,
    small_parquet_files: 50_000,
    nested_subqueries: 100,
    nested_calls: 100,
    nested_types: 10,
    chained_ctes: 100,
    strings_fetched: 10_000_000,
    strings_computed: 10_000_000,
    in_list: 100_000,
    or_chain: 2000,
    case_branches: 5000,
    union_branches: 500,
    joined_tables: 30,
    rows_of_values: 100_000,
    windows: 50,
    distinct_counts: 100,
    skewed_join: 20_000_000,
    skewed_window: 20_000_000,
    skewed_collection: 20_000_000,
    deltas: 500,
}
