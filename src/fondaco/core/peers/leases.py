"""Queues in the shared database. The first in each holds the lease, until it lets go or its node is given up."""

from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import delete, func, insert, literal, select
from sqlalchemy.exc import DBAPIError

from fondaco.core.database import Database
from fondaco.core.errors import FondacoError
from fondaco.core.peers.schema import leases, nodes


class Place(NamedTuple):
    name: str
    holder: str


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unreleased: set[tuple[str, str | None]] = set()

    def enqueue(self, name: str, node_id: str, holder: str) -> None:
        """A node that has been given up gets no place."""
        # Under the lock, places are numbered in the order of their commits.
        lock = select(func.pg_advisory_xact_lock(func.hashtextextended(f"lease {name}", 0))).subquery()
        row = select(literal(name), nodes.c.id, literal(holder)).join_from(lock, nodes, nodes.c.id == node_id)
        with self._database.read() as db:
            db.execute(insert(leases).from_select(["name", "node_id", "holder"], row))

    def places(self, prefix: str) -> list[Place]:
        """In all queues whose names start so, in the order of arrival."""
        found = select(leases.c.name, leases.c.holder).where(leases.c.name.startswith(prefix, autoescape=True))
        with self._database.read() as db:
            return [Place(*row) for row in db.execute(found.order_by(leases.c.place))]

    def try_take(self, name: str, node_id: str, holder: str) -> bool:
        is_held = False
        try:
            self.enqueue(name, node_id, holder)
            is_held = next((each.holder for each in self.places(name) if each.name == name), None) == holder
        finally:
            if not is_held:
                self.release(holder)
        return is_held

    def release(self, holder: str, name: str | None = None) -> None:
        """Of one queue, or of all. If the database is away, a later heartbeat does it."""
        self._unreleased.add((holder, name))
        with suppress(DBAPIError, FondacoError), self._database.read() as db:
            db.execute(delete(leases).filter_by(holder=holder, **({"name": name} if name else {})))
            self._unreleased.discard((holder, name))

    def release_again(self) -> None:
        for holder, name in self._unreleased.copy():
            self.release(holder, name)
