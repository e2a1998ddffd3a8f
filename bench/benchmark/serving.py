"""A `skep serve` on free loopback ports. The tests with real clients use it too."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any, Self

HOST = "127.0.0.1"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def web_call(port: int, path: str, body: object = None) -> Any:
    """As the web interface's pages make it."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"http://{HOST}:{port}/api/{path}", data, {"content-type": "application/json"})
    with DIRECT.open(request) as response:
        return json.load(response)


class Server:
    def __init__(self, binary: Path, home: Path, *settings: str) -> None:
        ports = ["hive.server2.thrift.port=0", "hive.server2.thrift.http.port=0", "hive.metastore.port=0"]
        command = [str(binary), "serve", *(f"--hiveconf={setting}" for setting in [*ports, *settings])]
        # The user's own hive-site.xml could point at a real metastore.
        environment = {k: v for k, v in os.environ.items() if k != "HIVE_CONF_DIR"} | {"SKEP_HOME": str(home)}
        home.mkdir(parents=True, exist_ok=True)
        self.log = home / "server.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(command, env=environment, stderr=log)
        while not (ready := [line for line in self.log.read_text().splitlines() if '"message":"ready"' in line]):
            if self.process.poll() is not None:
                raise OSError(f"skep serve did not start: {self.log.read_text()}")
            time.sleep(0.001)
        self.port, self.http_port = (int(json.loads(ready[0])[name].split(":")[1]) for name in ["binary", "http"])
        # There is none over a remote metastore.
        self.metastore_port = int(json.loads(ready[0]).get("metastore", ":0").split(":")[1])

    def metrics(self) -> dict[str, float]:
        with DIRECT.open(f"http://{HOST}:{self.http_port}/metrics") as response:
            lines = response.read().decode().splitlines()
        return {name: float(value) for name, value in (line.split() for line in lines if not line.startswith("#"))}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
