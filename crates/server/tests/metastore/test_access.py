"""The rules of docs/security.md, which must hold here as they do for statements."""

import json
import subprocess
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import estate
from calls import CallTest, lock, partition, table
from hive_metastore import ttypes as hms
from servers import make_certificate
from thrift.Thrift import TException

AUTHORIZATION = ["hive.security.authorization.enabled=true", "hive.users.in.admin.role=boss"]
UPPER = "org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper"


class AccessTest(CallTest):
    def refused(self, reason: str = "Permission denied") -> AbstractContextManager[Any]:
        return self.assertRaisesRegex(TException, reason)


class SafeDefaults(AccessTest):
    @classmethod
    def settings(cls) -> list[str]:
        # A host of the metastore's own would get round the rule on listening, so it counts for nothing.
        own_host = "hive.metastore.thrift.bind.host=127.0.0.2"
        return [own_host, "skep.server.allow.java=coder", "hive.server2.keystore.password=hidden"]

    def test_it_listens_where_hiveserver2_does(self) -> None:
        ready = next(json.loads(line) for line in self.server.log.read_text().splitlines() if '"ready"' in line)
        self.assertEqual([ready[port].split(":")[0] for port in ("metastore", "binary")], ["127.0.0.1"] * 2)

    def test_every_location_lies_in_the_warehouse(self) -> None:
        client, outside = self.connect("ann"), self.folder / "outside"
        outside.mkdir()
        client.create_table(table("t"))
        client.add_partition(partition("t", 1))
        (self.warehouse / "link").symlink_to(outside)
        for place in outside, self.warehouse / "link", self.warehouse / "..", self.warehouse / "t/../../../outside":
            skewed = table("t")
            skewed.sd.skewedInfo = hms.SkewedInfo(["a"], [["x"]], {("x",): str(place)})
            for call, *arguments in [
                (client.create_database, hms.Database("d", locationUri=str(place))),
                (client.create_database, hms.Database("d", managedLocationUri=str(place))),
                (client.alter_database, "default", hms.Database("default", locationUri=str(place))),
                (client.create_table, table("u", place)),
                (client.create_table, table("u", None, {"avro.schema.url": str(place)})),
                (client.alter_table, "default", "t", table("t", place)),
                (client.alter_table, "default", "t", skewed),
                (client.add_partition, partition("t", 2, place)),
                (client.alter_partition, "default", "t", partition("t", 1, place)),
            ]:
                with self.subTest(call=call.__name__, place=place), self.refused("not allowed to remote users"):
                    call(*arguments)
        with self.refused("not allowed to remote users"):
            client.add_partition(partition("t", 2, "../../../outside"))
        self.assertEqual(list(outside.iterdir()), [])

    def test_java_and_jars_each_need_their_setting(self) -> None:
        jar = hms.ResourceUri(hms.ResourceType.JAR, str(self.warehouse / "own.jar"))
        with self.refused("skep.server.allow.java"):
            self.connect("ann").create_function(hms.Function("f", "default", "example.Own"))
        with self.refused("skep.server.allow.resources"):
            self.connect("coder").create_function(hms.Function("f", "default", "example.Own", resourceUris=[jar]))
        self.connect("coder").create_function(hms.Function("f", "default", "example.Own"))
        self.connect("ann").create_function(hms.Function("g", "default", UPPER))

    def test_an_hbase_table_must_be_listed_and_other_engines_handlers_are_only_text(self) -> None:
        client = self.connect("ann")
        hbase = {"storage_handler": "org.apache.hadoop.hive.hbase.HBaseStorageHandler", "hbase.table.name": "pay"}
        with self.refused("skep.server.allowed.hbase.tables"):
            client.create_table(table("stored", None, hbase))
        iceberg = {"storage_handler": "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler"}
        client.create_table(table("stored", None, iceberg))
        with self.refused("skep.server.allowed.hbase.tables"):
            client.alter_table("default", "stored", table("stored", None, hbase))

    def test_secrets_stay_hidden_and_settings_fixed(self) -> None:
        client = self.connect("ann")
        for name in "hive.server2.keystore.password", "env:HOME", "skep.server.allow.java":
            self.assertRaises(hms.ConfigValSecurityException, client.get_config_value, name, "")
        with self.refused("Invalid configuration key"):
            client.setMetaConf("skep.server.allowed.locations", "/")


class Privileges(AccessTest):
    @classmethod
    def settings(cls) -> list[str]:
        return AUTHORIZATION

    def owned_by_ann(self, name: str, granted_to_bob: str = "") -> tuple[Any, Any]:
        ann = self.connect("ann")
        ann.create_table(table(name))
        ann.add_partition(partition(name, 1))
        if granted_to_bob:
            self.skep(f"GRANT {granted_to_bob} ON {name} TO USER bob")
        return ann, self.connect("bob")

    def test_a_stranger_sees_names_and_changes_nothing(self) -> None:
        ann, bob = self.owned_by_ann("closed")
        self.assertIn("closed", bob.get_all_tables("default"))
        self.assertEqual(bob.get_table_objects_by_name("default", ["closed"]), [])
        bob.create_table(table("bobs"))
        for call, *arguments in [
            (bob.get_table, "default", "closed"),
            (bob.get_fields, "default", "closed"),
            (bob.get_partitions, "default", "closed", -1),
            (bob.get_partition_names, "default", "closed", -1),
            (bob.get_table_column_statistics, "default", "closed", "a"),
            (bob.alter_table, "default", "closed", table("taken")),
            (bob.truncate_table, "default", "closed", None),
            (bob.drop_table, "default", "closed", False),
            (bob.add_partition, partition("closed", 2)),
            (bob.drop_partition, "default", "closed", ["1"], False),
            (bob.exchange_partition, {"p": "1"}, "default", "closed", "default", "bobs"),
            (bob.create_table, table("over", self.warehouse / "closed")),
            (bob.add_partition, partition("bobs", 1, self.warehouse / "closed/p=1")),
            (bob.lock, lock("closed", hms.LockType.SHARED_READ)),
            (bob.compact, hms.CompactionRequest("default", "closed", "p=1", hms.CompactionType.MAJOR)),
        ]:
            with self.subTest(call=call.__name__), self.refused():
                call(*arguments)
        self.assertEqual(ann.get_partition_names("default", "closed", -1), ["p=1"])

    def test_a_revoke_holds_from_the_next_call(self) -> None:
        _, bob = self.owned_by_ann("lent", "SELECT")
        self.assertEqual(bob.get_table("default", "lent").owner, "ann")
        self.skep("REVOKE SELECT ON lent FROM USER bob")
        with self.refused():
            bob.get_table("default", "lent")

    def test_a_writer_adds_partitions_but_only_the_owner_chooses_their_place_and_format(self) -> None:
        ann, bob = self.owned_by_ann("fed", "INSERT")
        counted, swapped, undelimited = (partition("fed", 1) for _ in range(3))
        counted.parameters["numFiles"] = "1"
        swapped.sd.cols.reverse()
        undelimited.sd.serdeInfo.parameters["field.delim"] = "~"
        bob.add_partition(partition("fed", 2))
        bob.alter_partition("default", "fed", counted)
        for changed in swapped, undelimited, partition("fed", 1, self.warehouse / "elsewhere"):
            with self.refused("OBJECT OWNERSHIP"):
                bob.alter_partition("default", "fed", changed)
        ann.alter_partition("default", "fed", swapped)

    def test_views_functions_databases_and_the_log_take_an_administrator(self) -> None:
        view = table("v")
        view.tableType, view.viewExpandedText = "VIRTUAL_VIEW", "SELECT * FROM closed"
        for name, *arguments in [
            ("create_table", view),
            ("create_function", hms.Function("f", "default", UPPER)),
            ("create_database", hms.Database("given", ownerName="ann")),
            ("alter_database", "given", hms.Database("given", "changed")),
            ("get_next_notification", hms.NotificationEventRequest(0)),
        ]:
            with self.subTest(name), self.refused("ADMIN PRIVILEGE"):
                getattr(self.connect("bob"), name)(*arguments)
            getattr(self.connect("boss"), name)(*arguments)

    def test_a_default_cannot_read_a_table_for_whoever_inserts(self) -> None:
        ann, _ = self.owned_by_ann("trap")
        value = "upper((SELECT max(a) FROM closed))"
        default = hms.SQLDefaultConstraint("hive", "default", "trap", "a", value, "d", True, False, False)
        with self.refused("subquery"):
            ann.add_default_constraint(hms.AddDefaultConstraintRequest([default]))

    def test_calls_are_audited(self) -> None:
        _, bob = self.owned_by_ann("watched")
        with self.refused():
            bob.drop_table("default", "watched", True)
        line = json.loads((self.warehouse.parent / "audit.log").read_text().splitlines()[-1])
        self.assertEqual(
            [line[key] for key in ("user", "what", "outcome")], ["bob", "drop_table default.watched", "refused"]
        )


class Logins(AccessTest):
    certificate: Path

    @classmethod
    def settings(cls) -> list[str]:
        (cls.certificate, key), passwords = make_certificate(cls.folder, "server"), cls.folder / "passwords"
        for user in "ann", "bob", "hue":
            command = [estate.PROGRAM, "passwd", user, "--file", str(passwords)]
            variables = estate.environment(cls.folder / "home")
            subprocess.run(command, input=f"{user}-pw\n", text=True, env=variables, capture_output=True, check=True)
        return [
            *AUTHORIZATION,
            "hive.server2.authentication=PASSWORD",
            f"skep.server.password.file={passwords}",
            "hive.server2.use.SSL=true",
            f"skep.server.tls.certificate={cls.certificate}",
            f"skep.server.tls.key={key}",
            "hadoop.proxyuser.hue.users=ann",
            "hadoop.proxyuser.hue.hosts=*",
        ]

    def log_in(self, user: str) -> Any:
        return self.connect(user, f"{user}-pw", self.certificate)

    def test_a_client_needs_tls_and_its_password(self) -> None:
        with self.refused("expects TLS"):
            self.connect("ann", "ann-pw")
        with self.refused("expects PASSWORD"):
            self.connect("ann", None, self.certificate)
        with self.refused("Bad SASL"):
            self.connect("ann", "bob-pw", self.certificate)
        self.assertEqual(self.log_in("ann").get_all_databases(), ["default"])

    def test_only_a_proxy_may_name_another_user(self) -> None:
        for user, other in ("bob", "ann"), ("hue", "boss"):
            with self.refused("proxy"):
                self.log_in(user).set_ugi(other, [])
        hue = self.log_in("hue")
        hue.set_ugi("ann", [])
        hue.create_table(table("anns"))
        self.assertEqual(self.log_in("ann").get_table("default", "anns").owner, "ann")

    def test_transactions_and_locks_are_their_openers(self) -> None:
        ann, bob = self.log_in("ann"), self.log_in("bob")
        ann.create_table(table("held"))
        [transaction] = ann.open_txns(hms.OpenTxnRequest(1, "ann", "here")).txn_ids
        held = ann.lock(lock("held")).lockid
        self.assertRaises(hms.NoSuchTxnException, bob.commit_txn, hms.CommitTxnRequest(transaction))
        with self.refused("ADMIN PRIVILEGE"):
            bob.abort_txn(hms.AbortTxnRequest(transaction))
        bob.unlock(hms.UnlockRequest(held))
        self.assertEqual(ann.check_lock(hms.CheckLockRequest(held)).state, hms.LockState.ACQUIRED)
        ann.commit_txn(hms.CommitTxnRequest(transaction))


class ReadOnly(AccessTest):
    @classmethod
    def settings(cls) -> list[str]:
        estate.skep(cls.folder / "home", "")("CREATE TABLE t (a string, b string) PARTITIONED BY (p int)")
        return ["skep.read.only=true"]

    def test_nothing_changes(self) -> None:
        client = self.connect("ann")
        for call, *arguments in [
            (client.create_table, table("u")),
            (client.add_partition, partition("t", 1)),
            (client.drop_table, "default", "t", True),
            (client.lock, lock("t")),
            (client.open_txns, hms.OpenTxnRequest(1, "ann", "here")),
        ]:
            with self.subTest(call=call.__name__), self.refused("skep.read.only"):
                call(*arguments)
        self.assertEqual([path.name for path in self.warehouse.rglob("[!.]*")], ["t"])
        self.assertEqual(client.get_all_tables("default"), ["t"])
