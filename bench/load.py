"""A load generator on bare sockets, since it shares the cores with the server."""

import re
import selectors
import socket
import time
from concurrent.futures import ThreadPoolExecutor

_LENGTH = re.compile(rb"content-length: (\d+)")


def request(token, stream, body):
    head = f"POST /v1/streams/{stream}/events HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n"
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def _connect(port):
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def post_small(port, requests, connections):
    """Seconds to send them all, with one request open on each connection. Every answer must be 200."""
    remaining = iter(requests)
    with selectors.DefaultSelector() as selector:
        sockets = [_connect(port) for _ in range(connections)]
        started = time.perf_counter()
        for connection in sockets:
            selector.register(connection, selectors.EVENT_READ)
            connection.send(next(remaining))
        while connections:
            for key, _ in selector.select():
                data = key.fileobj.recv(4096)
                if not data or (data.startswith(b"HTTP") and not data.startswith(b"HTTP/1.1 200")):
                    raise RuntimeError(f"The server answered {data!r}")
                if data.endswith(b"}"):
                    if following := next(remaining, None):
                        key.fileobj.send(following)
                    else:
                        connections -= 1
        seconds = time.perf_counter() - started
    for connection in sockets:
        connection.close()
    return seconds


def post_large(port, requests, connections):
    """Seconds to send them all. A 429 is waited out, as a producer would, and the wait counts."""
    remaining = iter(requests)

    def send_all(_):
        with _connect(port) as connection:
            for each in remaining:
                while (answer := _exchange(connection, each)).startswith(b"HTTP/1.1 429"):
                    time.sleep(1)
                if not answer.startswith(b"HTTP/1.1 200"):
                    raise RuntimeError(f"The server answered {answer!r}")

    started = time.perf_counter()
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(send_all, range(connections)))
    return time.perf_counter() - started


def _exchange(connection, message):
    connection.sendall(message)
    answer = connection.recv(65536)
    while len(answer.partition(b"\r\n\r\n")[2]) < int(_LENGTH.search(answer)[1]):
        answer += connection.recv(65536)
    return answer
