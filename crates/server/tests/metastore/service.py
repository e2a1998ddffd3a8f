"""A new `skep serve` for each class of tests, and skep's command line on the same home."""

import unittest
from pathlib import Path

import estate
from benchmark.serving import Server

HERE = Path(__file__).resolve().parent

needs_hive = unittest.skipUnless(estate.PEERS.is_dir(), "needs Hive's jars")


class ServiceTest(estate.WithFolder):
    uri: str
    warehouse: Path
    skep: estate.Client
    server: Server

    @classmethod
    def settings(cls) -> list[str]:
        return []

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        home = cls.folder / "home"
        others = ["hive.server2.webui.port=-1", "templeton.port=-1"]
        cls.server = cls.stack.enter_context(Server(Path(estate.PROGRAM), home, *others, *cls.settings()))
        cls.uri, cls.warehouse = estate.uri(cls.server.metastore_port), home / "warehouse"
        cls.skep = estate.skep(home, "")
