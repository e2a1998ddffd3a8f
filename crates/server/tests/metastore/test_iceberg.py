"""pyiceberg's Hive catalog, which commits under a lock."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.exceptions import (
    CommitFailedException,
    NamespaceAlreadyExistsError,
    NamespaceNotEmptyError,
    NoSuchNamespaceError,
    NoSuchTableError,
    TableAlreadyExistsError,
)
from pyiceberg.types import StringType
from service import ServiceTest

ROWS = pyarrow.table({"id": [1, 2, 3], "name": ["a", "b", "c"]})


class Iceberg(ServiceTest):
    def catalog(self) -> HiveCatalog:
        return HiveCatalog("skep", uri=self.uri, ugi="ann:staff", **{"lock-check-retries": "100"})

    def test_creates_lists_filters_alters_and_drops(self) -> None:
        catalog = self.catalog()
        catalog.create_namespace("lake", {"team": "ice"})
        self.assertRaises(NamespaceAlreadyExistsError, catalog.create_namespace, "lake")
        catalog.update_namespace_properties("lake", updates={"team": "snow"})
        self.assertEqual(catalog.load_namespace_properties("lake")["team"], "snow")

        table = catalog.create_table("lake.t", ROWS.schema)
        self.assertRaises(TableAlreadyExistsError, catalog.create_table, "lake.t", ROWS.schema)
        table.append(ROWS)
        with table.update_schema() as update:
            update.delete_column("name").add_column("note", StringType())
        self.skep("CREATE TABLE lake.plain (x int)")
        self.assertEqual(catalog.list_tables("lake"), [("lake", "t")])
        self.assertEqual([line.split()[0] for line in self.skep("DESCRIBE lake.t")], ["id", "note"])

        catalog.rename_table("lake.t", "lake.u")
        self.assertRaises(NoSuchTableError, catalog.load_table, "lake.t")
        found = catalog.load_table("lake.u").scan(row_filter="id >= 2").to_arrow()
        self.assertEqual(found.to_pydict(), {"id": [2, 3], "note": [None, None]})

        catalog.drop_table("lake.u")
        self.assertRaises(NamespaceNotEmptyError, catalog.drop_namespace, "lake")
        self.skep("DROP TABLE lake.plain")
        catalog.drop_namespace("lake")
        self.assertRaises(NoSuchNamespaceError, catalog.load_namespace_properties, "lake")

    def test_writers_that_race_lose_no_commit(self) -> None:
        self.catalog().create_table("default.race", ROWS.schema)

        def append_three_times(_: int) -> None:
            catalog, left = self.catalog(), 3
            while left:
                try:
                    catalog.load_table("default.race").append(ROWS)
                    left -= 1
                except CommitFailedException:
                    pass

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(append_three_times, range(3)))
        self.assertEqual(self.catalog().load_table("default.race").scan().count(), 27)
