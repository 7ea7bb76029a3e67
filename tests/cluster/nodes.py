"""Several nodes of one installation, and a load balancer for them."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests import shapes
from tests.harness import Process, User


def through(node, user):
    """The same user, at another node."""
    return User(node.url, user.token, user.name, node.pg_port)


def together(work, items):
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(work, items))


def names(user):
    return [node["name"] for node in user.call("GET", "/nodes")["nodes"]]


@contextmanager
def repeating(*works, pause=0.02):
    """Each in a thread, until the block ends. The first error of any is raised then."""
    ended = threading.Event()

    def repeat(work):
        while not ended.wait(pause):
            work()

    with ThreadPoolExecutor(len(works)) as threads:
        running = [threads.submit(repeat, work) for work in works]
        try:
            yield
        finally:
            ended.set()
        for each in running:
            each.result()


class Fleet:
    """Node processes by name, each with a data directory of its own."""

    def __init__(self, folder, settings):
        self.nodes = {}
        self._folder, self._variables = folder, shapes.as_variables(settings)
        self._healthy, self._turn = [], itertools.count()

    def start(self, *wanted):
        def start_one(name):
            (folder := self._folder / name).mkdir(exist_ok=True)
            self.nodes[name] = Process(folder, FONDACO_NODE__NAME=name, **self._variables)

        together(start_one, wanted)
        self.probe()

    def stop(self):
        for node in self.nodes.values():
            node.stop()

    def probe(self):
        self._healthy = [node for node in list(self.nodes.values()) if _is_healthy(node)]

    def next_healthy(self):
        healthy = self._healthy or list(self.nodes.values())
        return healthy[next(self._turn) % len(healthy)]


def _is_healthy(node):
    try:
        return httpx.get(f"{node.url}/healthz", timeout=2, verify=False, trust_env=False).is_success
    except httpx.TransportError:
        return False
