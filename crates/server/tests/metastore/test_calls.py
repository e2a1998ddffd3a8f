"""What no engine's statements show: bad input, unknown calls, and sharing tables with skep's own statements."""

import time

from calls import CallTest, lock, partition, table
from hive_metastore import ttypes as hms
from thrift.Thrift import TApplicationException, TException


class Calls(CallTest):
    def test_an_unknown_call_leaves_the_connection_usable(self) -> None:
        client = self.connect()
        with self.assertRaises(TApplicationException) as thrown:
            client.get_role_names()
        self.assertEqual(thrown.exception.type, TApplicationException.UNKNOWN_METHOD)
        self.assertIn("default", client.get_all_databases())

    def test_old_and_new_calls_give_parameters_back_untouched(self) -> None:
        client = self.connect()
        parameters = {"Mixed.Case": " é\t\n\n\\ ", "": "", "long": "x" * 100_000, "transient_lastDdlTime": "7"}
        added = partition("kept", 1)
        added.parameters = parameters
        client.create_table(table("kept", None, parameters))
        client.add_partition(added)
        found = [
            client.get_table("default", "kept"),
            client.get_table_req(hms.GetTableRequest("default", "kept")).table,
            *client.get_partitions("default", "kept", -1),
        ]
        self.assertEqual([one.parameters for one in found], [parameters] * 3)

    def test_a_copy_of_a_table_is_a_new_one(self) -> None:
        client = self.connect()
        client.create_table(table("model"))
        client.add_partition(partition("model", 1))
        copy = client.get_table("default", "model")
        copy.tableName, copy.sd.location = "copy", None
        client.create_table(copy)
        self.assertEqual([len(client.get_partitions("default", name, -1)) for name in ("model", "copy")], [1, 0])

    def test_a_filter_spec_chooses_by_names_values_or_conditions(self) -> None:
        client, modes = self.connect(), hms.PartitionFilterMode
        client.create_table(table("chosen"))
        client.add_partitions([partition("chosen", value) for value in (1, 2, 3)])
        for mode, filters in (modes.BY_NAMES, ["p=2"]), (modes.BY_VALUES, ["2"]), (modes.BY_EXPR, ["p > 1", "p < 3"]):
            request = hms.GetPartitionsRequest(None, "default", "chosen")
            request.filterSpec = hms.GetPartitionsFilterSpec(mode, filters)
            [spec] = client.get_partitions_with_specs(request).partitionSpec
            self.assertEqual([found.values for found in spec.partitionList.partitions], [["2"]])

    def test_bad_input_is_an_error(self) -> None:
        client = self.connect()
        client.create_table(table("sound"))
        deep, nameless = table("deep"), table("nameless")
        deep.sd.cols[0].type = "array<" * 100_000 + "int" + ">" * 100_000
        nameless.sd.cols[0].name = None
        for call, *arguments in [
            (client.create_table, deep),
            (client.create_table, nameless),
            (client.create_table, hms.Table()),
            (client.create_table, table("../up")),
            (client.create_database, hms.Database("..")),
            (client.add_partition, hms.Partition([], "default", "sound")),
            (client.add_partition, hms.Partition(["1", "2"], "default", "sound")),
            (client.get_partitions_by_filter, "default", "sound", "(" * 100_000 + "p = 1" + ")" * 100_000, -1),
            (client.get_partitions_by_filter, "default", "sound", "p = 'one", -1),
            (client.get_partitions_by_expr, hms.PartitionsByExprRequest("default", "sound", b"\x01\x00\xff" * 99)),
            (client.get_tables, "default", "(" * 100_000),
        ]:
            with self.subTest(call=call.__name__), self.assertRaises(TException):
                call(*arguments)
        self.assertEqual(client.get_partitions_by_filter("default", "sound", "(" * 2000 + "p = 1" + ")" * 2000, -1), [])

    def test_a_lock_keeps_out_skeps_statements(self) -> None:
        client = self.connect()
        self.skep("CREATE TABLE held (x int)")
        held = client.lock(lock("held")).lockid
        self.assertIn("Locks on the underlying objects", self.skep.attempt("INSERT INTO held VALUES (1)").stderr)
        client.unlock(hms.UnlockRequest(held))
        self.assertEqual(self.skep("INSERT INTO held VALUES (2); SELECT * FROM held"), ["2"])

    def test_the_server_runs_a_compaction_that_a_client_asks_for(self) -> None:
        self.skep("CREATE TRANSACTIONAL TABLE rows_of (x int) STORED AS ORC")
        self.skep("INSERT INTO rows_of VALUES (1); INSERT INTO rows_of VALUES (2)")
        client, deadline = self.connect(), time.monotonic() + 120
        asked = client.compact2(hms.CompactionRequest("default", "rows_of", type=hms.CompactionType.MAJOR)).id
        while (shown := client.show_compact(hms.ShowCompactRequest()).compacts[0]).state in ("initiated", "working"):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)
        self.assertEqual(shown.id, asked)
        self.assertEqual(len(list((self.warehouse / "rows_of").glob("base_0000002*"))), 1)

    def test_skep_counts_the_rows_that_a_client_has_added(self) -> None:
        self.skep("CREATE TABLE counted (x int); INSERT INTO counted VALUES (1)")
        client = self.connect()
        (self.warehouse / "counted" / "part-0").write_text("2\n")
        client.alter_table("default", "counted", client.get_table("default", "counted"))
        self.assertEqual(self.skep("SELECT count(*), max(x) FROM counted"), ["2\t2"])
