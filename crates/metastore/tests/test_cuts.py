"""Cuts the connection to a real metastore at every call of a statement, and looks at what is left."""

from contextlib import closing
from dataclasses import dataclass

from estate import Client, WithFolder, files_under, metastore, skep, uri
from proxy import Fate, Proxy

IMPATIENT = {"hive.metastore.connect.retries": "1"}
# The calls that a process makes as it starts end with this one.
LAST_OF_START = "get_config_value"


@dataclass
class Case:
    """`{t}` is a new name each time. `read` gives `old` before the statement, and `new` after it."""

    prepare: str
    statement: str
    read: str
    old: list[str]
    new: list[str]


PLAIN = "create table {t} (a int) partitioned by (p int); insert into {t} values (1, 1), (2, 2)"
ACID = "create transactional table {t} stored as orc as select 1 as a"
SUM = "select sum(a) from {t}"


class Cut:
    """Loses the call of a number or its reply, and if it `lasts` then every later call."""

    def __init__(self, number: int, fate: Fate, lasts: bool) -> None:
        self.left, self.fate, self.lasts = number, fate, lasts

    def __call__(self, _: str) -> Fate:
        self.left -= 1
        if self.left == -1:
            return self.fate
        return Fate.LOSE_CALL if self.left < 0 and self.lasts else Fate.PASS


class Cuts(WithFolder):
    proxy: Proxy
    cut: Client
    # One in the same home, which finishes what was interrupted, and one that knows no more of it than Hive would.
    next: Client
    stranger: Client
    tables = 0

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        port = cls.stack.enter_context(metastore(cls.folder / "hive", {}))
        cls.proxy = cls.stack.enter_context(closing(Proxy(port)))
        cls.cut = skep(cls.folder / "home", cls.proxy.uri, IMPATIENT)
        going_on = {"hive.cli.errors.ignore": "true"}
        cls.next, cls.stranger = (skep(cls.folder / home, uri(port), going_on) for home in ("home", "stranger"))

    def prepare(self, case: Case) -> str:
        Cuts.tables += 1
        self.next(case.prepare.format(t=f"t{self.tables}"))
        return f"t{self.tables}"

    def cut_at_every_call(self, case: Case) -> None:
        table = self.prepare(case)
        self.proxy.calls.clear()
        self.proxy.decide = lambda _: Fate.PASS
        self.cut(case.statement.format(t=table))
        calls = list(self.proxy.calls)
        first = len(calls) - calls[::-1].index(LAST_OF_START)
        is_spent = True
        for number, method in list(enumerate(calls))[first:]:
            # To lose the reply of a read is to lose the call.
            ways = [(Fate.LOSE_CALL, True)]
            if not method.startswith(("get_", "show_", "translate_", "heartbeat")):
                ways += [(Fate.LOSE_REPLY, True), (Fate.LOSE_REPLY, False)]
            for fate, lasts in ways:
                with self.subTest(number=number, method=method, fate=fate, lasts=lasts):
                    table = self.prepare(case) if is_spent else table
                    is_spent = True
                    self.proxy.decide = Cut(number, fate, lasts)
                    is_spent = self.check(case, table, lasts)

    def check(self, case: Case, table: str, lasts: bool) -> bool:
        """Gives whether the table is no longer as it was prepared."""
        before = files_under(self.folder / "hive/warehouse" / table)
        done, read = self.cut.attempt(case.statement.format(t=table)), case.read.format(t=table)
        if not lasts:
            self.assertEqual(done.stderr, "")
        if done.returncode == 0 or "has committed" in done.stderr:
            allowed = [case.new]
        elif "It is not known" in done.stderr:
            allowed = [case.old, case.new]
            if "No file has been moved or deleted" in done.stderr:
                self.assertEqual(files_under(self.folder / "hive/warehouse" / table), before)
        else:
            self.assertRegex(done.stderr, "did not answer|Cannot connect")
            self.assertEqual(files_under(self.folder / "hive/warehouse" / table), before)
            allowed = [case.old]
        if done.returncode and case.prepare == PLAIN and "overwrite" not in case.statement:
            # Until the commit is finished, what the catalog still names has all its files.
            for name in self.stranger(f"show partitions {table}"):
                self.assertTrue(files_under(self.folder / "hive/warehouse" / table / name), name)
        transactions = "show transactions;" if case.prepare.startswith(ACID) else ""
        lines = self.next(transactions + read)
        rows = [line for line in lines if line.count("\t") != 5]
        self.assertIn(rows, allowed, done.stderr)
        self.assertEqual(list((self.folder / "home/remote").glob("*/commits/pending/*")), [])
        # Hive's metastore would abort these once their heartbeats had been missed.
        if left := [line.split()[0] for line in lines if "\tOPEN\t" in line]:
            self.assertEqual(self.next(f"abort transactions {' '.join(left)}; {read}"), rows)
        return rows != case.old or files_under(self.folder / "hive/warehouse" / table) != before or bool(left)

    def test_overwrite_of_old_and_new_partitions(self) -> None:
        self.cut_at_every_call(Case(PLAIN, "insert overwrite table {t} values (10, 2), (20, 3)", SUM, ["3"], ["31"]))

    def test_create_as_select(self) -> None:
        self.cut_at_every_call(Case("use default", "create table {t} as select 5 as a", SUM, [], ["5"]))

    def test_drop_table(self) -> None:
        self.cut_at_every_call(Case(PLAIN, "drop table {t} purge", SUM, ["3"], []))

    def test_drop_partition(self) -> None:
        self.cut_at_every_call(Case(PLAIN, "alter table {t} drop partition (p = 1) purge", SUM, ["3"], ["2"]))

    def test_rename(self) -> None:
        read = "select sum(a) from {t}; select -sum(a) from {t}_new"
        self.cut_at_every_call(Case(PLAIN, "alter table {t} rename to {t}_new", read, ["3"], ["-3"]))

    def test_update(self) -> None:
        self.cut_at_every_call(Case(ACID, "update {t} set a = 7", SUM, ["1"], ["7"]))

    def test_a_table_that_takes_the_place_of_a_dropped_one_keeps_its_files(self) -> None:
        table = self.prepare(Case(PLAIN, "", "", [], []))
        self.proxy.calls.clear()

        def lose_the_drop(method: str) -> Fate:
            if method == "drop_table":
                return Fate.LOSE_REPLY
            return Fate.LOSE_CALL if "drop_table" in self.proxy.calls else Fate.PASS

        self.proxy.decide = lose_the_drop
        self.assertIn("It is not known", self.cut.attempt(f"drop table {table} purge").stderr)
        self.stranger(f"create table {table} (a int) partitioned by (p int); insert into {table} values (9, 9)")
        self.assertEqual(self.next(f"select a from {table}"), ["9"])

    def test_a_transaction_puts_no_file_where_hives_cleaner_would_miss_it(self) -> None:
        table = self.prepare(Case("create transactional table {t} (a int) partitioned by (p int)", "", "", [], []))
        self.proxy.calls.clear()
        self.proxy.decide = lambda _: Fate.LOSE_CALL if "add_partitions_req" in self.proxy.calls else Fate.PASS
        self.assertIn("It is not known", self.cut.attempt(f"insert into {table} values (1, 1)").stderr)
        self.assertEqual(files_under(self.folder / "hive/warehouse" / table), {})
        self.assertEqual(self.next(f"select a from {table}"), ["1"])

    def test_a_refused_change_leaves_no_file_and_bars_nothing(self) -> None:
        too_long = "x" * 800
        self.assertIn("refused", self.next.attempt(f"create table wide as select 1 as {too_long}").stderr)
        self.assertEqual(files_under(self.folder / "hive/warehouse/wide"), {})
        self.assertEqual(self.next("create table wide as select 2 as a; select * from wide"), ["2"])
