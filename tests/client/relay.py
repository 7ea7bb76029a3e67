"""A TCP relay on loopback that stands for the network between a client and a real server."""

import re
import socket
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import httpx

_REQUEST = re.compile(rb"([A-Z]+) (/[^ ?]*)\S* HTTP/1\.1\r\n")
_KEY = re.compile(rb"\r\nIdempotency-Key: (\S+)")
PASS, LOSE_ANSWER = "pass", "lose answer"


class Seen(NamedTuple):
    method: str
    path: str
    key: bytes | None
    at: float


def gateway_answer(status, *headers):
    """What a proxy says in the server's place."""
    return "\r\n".join(
        [f"HTTP/1.1 {status} Trouble", "Content-Length: 0", "Connection: close", *headers, "", ""]
    ).encode()


class Relay:
    """Each post takes the next of `faults`: PASS, LOSE_ANSWER, bytes to answer with, or how many bytes to let back."""

    def __init__(self, url):
        self.faults = []
        self.seen = []
        self.open = threading.Event()
        self.open.set()
        self._server = ("127.0.0.1", httpx.URL(url).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_error):
        self.open.set()
        _cut(self._listener)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._forward, args=self._listener.accept()[:1], daemon=True).start()

    def _forward(self, client):
        fault = [PASS]
        with client, socket.create_connection(self._server) as server, suppress(OSError):
            threading.Thread(target=self._return, args=(server, client, fault), daemon=True).start()
            while data := client.recv(1 << 16):
                if request := _REQUEST.match(data):
                    key = _KEY.search(data)
                    self.seen.append(Seen(request[1].decode(), request[2].decode(), key and key[1], time.monotonic()))
                    self.open.wait()
                    fault[0] = self.faults.pop(0) if self.faults and request[1] == b"POST" else PASS
                    if isinstance(fault[0], bytes):
                        client.sendall(fault[0])
                if not isinstance(fault[0], bytes):
                    server.sendall(data)
            _cut(server)

    def _return(self, server, client, fault):
        with suppress(OSError):
            # The server answers a post of events only after its commit.
            while (data := server.recv(1 << 16)) and fault[0] != LOSE_ANSWER:
                if isinstance(fault[0], int):
                    data, fault[0] = data[: fault[0]], fault[0] - len(data)
                client.sendall(data)
                if isinstance(fault[0], int) and fault[0] <= 0:
                    break
        _cut(client)


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
