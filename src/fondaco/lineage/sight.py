"""Which names in the graph one reader may learn. Their rights of today decide, also for a past window."""

from collections import defaultdict
from functools import cache

import msgspec
from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.access.schema import grants
from fondaco.access.terms import Terms, covers
from fondaco.identity.models import Caller
from fondaco.lineage.builds import Places
from fondaco.lineage.links import Flow, Link, Node
from fondaco.lineage.openlineage.schema import reported_edges as reported
from fondaco.tables.paths import Keys
from fondaco.tasks.owners import spoken_for


class Sight:
    def __init__(self, db: Connection, caller: Caller, places: Places) -> None:
        self.caller = caller
        self.spoken_for = spoken_for(db, caller)
        self._db = db
        self._places = places
        self._granted: dict[tuple[str, str], list[tuple[str, bytes]]] = defaultdict(list)
        held = select(grants).where(grants.c.grantee_id.in_(caller.acts_as), rights.is_in_force(caller.at))
        for row in db.execute(held):
            self._granted[row.table_name, row.owner_id].append((row.privilege, row.terms))
        self._manages_part_of = cache(self._manages_table_of_job)

    @property
    def owners(self) -> set[str]:
        """Of all that it could know of."""
        return self.spoken_for | {owner_id for _, owner_id in self._granted}

    def manages(self, node: Node) -> bool:
        if node.kind != "table":
            return node.kind == "task" and node.scope in self.spoken_for
        return node.scope in self.caller.acts_as or any(right == "manage" for right, _ in self._held(node))

    def knows(self, node: Node) -> bool:
        """Of a table or a task. Any other node is known through a link that `shows`."""
        if node.kind == "task":
            return self.manages(node) or (self.caller.admin and node.tenant == self.caller.tenant)
        if node.kind != "table" or self.manages(node):
            return True
        return bool(self._held(node)) and not self._places.is_dropped(node)

    def knows_column(self, node: Node, keys: Keys | None) -> bool:
        if node.kind != "table" or self.manages(node):
            return True
        terms = (msgspec.json.decode(each, type=Terms) for right, each in self._held(node) if right == "select")
        return self.knows(node) and any(keys is None or covers(each.paths, keys) for each in terms)

    def shows(self, link: Link) -> bool:
        return self.knows(link.source) and self.knows(link.target) and self.may_learn(link)

    def knows_ends(self, link: Link, flow: Flow) -> bool:
        return self.knows_column(link.source, flow.keys) and self.knows_column(link.target, (flow.to,))

    def may_learn(self, link: Link) -> bool:
        """That there is such a link, were its ends known."""
        match link.kind:
            case "feeds":
                return link.target.scope in self.caller.acts_as
            case "granted":
                return self.manages(link.source)
            case "view":
                # What a view is made of is not for its readers.
                return self.manages(link.source) or self.manages(link.target)
            case "reported":
                return self._is_told(link)
        return True

    def _is_told(self, link: Link) -> bool:
        if link.reporter_id in self.spoken_for:
            return True
        if link.reported_in != self.caller.tenant:
            return False
        job = next((end for end in link[:2] if end.kind == "job"), None)
        if self.caller.admin or self.manages(link.source) or self.manages(link.target):
            return True
        return job is not None and self._manages_part_of(link.reporter_id, job.name)

    def _manages_table_of_job(self, reporter_id: str | None, job: str) -> bool:
        """By reporter, or anyone could see a job by reporting that its namesake reads a table of theirs."""
        for near, far in (("source", "target"), ("target", "source")):
            wanted = {"reporter_id": reporter_id, f"{near}_kind": "job", near: job, f"{far}_kind": "table"}
            touched = select(reported.c[far], reported.c[f"{far}_owner_id"]).filter_by(**wanted).distinct()
            if any(self.manages(Node("table", *row)) for row in self._db.execute(touched).all()):
                return True
        return False

    def _held(self, node: Node) -> list[tuple[str, bytes]]:
        names = (node.name, rights.schema_of(node.name))
        return [each for name in names for each in self._granted.get((name, node.scope), ())]
