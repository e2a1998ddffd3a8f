"""Single calls, through the client that Thrift's compiler makes of Hive's definitions, which pyiceberg bundles."""

import ssl
from pathlib import Path
from typing import Any

from hive_metastore import ThriftHiveMetastore
from hive_metastore import ttypes as hms
from service import ServiceTest
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TSSLSocket import TSSLSocket
from thrift.transport.TTransport import TBufferedTransport, TSaslClientTransport

HOST = "127.0.0.1"


class CallTest(ServiceTest):
    def connect(self, user: str | None = None, password: str | None = None, authority: Path | None = None) -> Any:
        """Logs in if there is a password, and otherwise only says who it is."""
        port = self.server.metastore_port
        if authority:
            context = ssl.create_default_context(cafile=authority)
            socket = TSSLSocket(HOST, port, ssl_context=context, validate_callback=lambda *_: None)
        else:
            socket = TSocket(HOST, port)
        if password:
            transport = TSaslClientTransport(socket, HOST, "hive", "PLAIN", username=user, password=password)
        else:
            transport = TBufferedTransport(socket)
        self.addCleanup(socket.close)
        transport.open()
        client = ThriftHiveMetastore.Client(TBinaryProtocol(transport))
        if user and not password:
            client.set_ugi(user, [])
        return client


def storage(location: object = None) -> Any:
    return hms.StorageDescriptor(
        cols=[hms.FieldSchema("a", "string"), hms.FieldSchema("b", "string")],
        location=location and str(location),
        inputFormat="org.apache.hadoop.mapred.TextInputFormat",
        outputFormat="org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
        serdeInfo=hms.SerDeInfo(serializationLib="org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", parameters={}),
    )


def table(name: str, location: object = None, parameters: dict[str, str] | None = None) -> Any:
    keys = [hms.FieldSchema("p", "int")]
    return hms.Table(name, "default", sd=storage(location), partitionKeys=keys, parameters=parameters or {})


def partition(name: str, value: int, location: object = None) -> Any:
    return hms.Partition([str(value)], "default", name, sd=storage(location), parameters={})


def lock(name: str, kind: int = hms.LockType.EXCLUSIVE) -> Any:
    component = hms.LockComponent(
        kind, hms.LockLevel.TABLE, "default", name, operationType=hms.DataOperationType.NO_TXN
    )
    return hms.LockRequest([component], user="someone", hostname="here")
