"""A proxy on loopback in front of a metastore, which loses or holds the calls that a test chooses."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto

CALL = b"\x80\x01\x00\x01"


class Fate(Enum):
    PASS = auto()
    LOSE_CALL = auto()
    LOSE_REPLY = auto()


def method_of(chunk: bytes) -> str | None:
    """A client waits for each reply, so a call starts a chunk."""
    if not chunk.startswith(CALL):
        return None
    return chunk[8 : 8 + int.from_bytes(chunk[4:8])].decode()


class Proxy:
    def __init__(self, port: int) -> None:
        self.target = port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"thrift://127.0.0.1:{self.listener.getsockname()[1]}"
        self.calls: list[str] = []
        # It is given each call's name, and may block to hold the call.
        self.decide: Callable[[str], Fate] = lambda _: Fate.PASS
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[self.listener.accept()[0]], daemon=True).start()

    def serve(self, client: socket.socket) -> None:
        loses_reply = threading.Event()

        def reply() -> None:
            with suppress(OSError):
                while (chunk := server.recv(1 << 16)) and not loses_reply.is_set():
                    client.sendall(chunk)
                client.shutdown(socket.SHUT_RDWR)

        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.target)) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=reply, daemon=True).start()
            while chunk := client.recv(1 << 16):
                fate = Fate.PASS
                if method := method_of(chunk):
                    self.calls.append(method)
                    fate = self.decide(method)
                if fate is Fate.LOSE_CALL:
                    break
                if fate is Fate.LOSE_REPLY:
                    loses_reply.set()
                server.sendall(chunk)
            server.shutdown(socket.SHUT_RDWR)


class Hold:
    """Holds the first `commit_txn` that follows a change to a table or partition, so a writer's files are in place."""

    def __init__(self) -> None:
        self.has_written, self.reached, self.released = False, threading.Event(), threading.Event()

    def __call__(self, method: str) -> Fate:
        self.has_written |= method.startswith(("alter_table", "alter_partition", "add_partition"))
        if method == "commit_txn" and self.has_written and not self.reached.is_set():
            self.reached.set()
            self.released.wait()
        return Fate.PASS
