"""The links that a stream's sources, a task and grants state. Tables and views are in `derivations`."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.governed.workspace import Workspace
from fondaco.identity.schema import principals, tenants
from fondaco.lineage.builds import Build, Places
from fondaco.lineage.links import Flow, Node, packed
from fondaco.lineage.mentions import mentions
from fondaco.lineage.models import EdgeKind
from fondaco.sources.folders.schema import follows
from fondaco.sources.hooks.schema import hooks
from fondaco.sources.kafka.schema import subscriptions
from fondaco.tasks.schema import edges, tasks

_MAX_MENTIONS = 1000


class Statement(NamedTuple):
    source: Node
    target: Node
    kind: EdgeKind
    flows: bytes = b"[]"
    source_build: str | None = None
    # Where the definition has times of its own.
    since: datetime | None = None
    until: datetime | None = None


def by_name(places: Places, name: str, owner_id: str = "") -> Node:
    """Whichever table has the name, or had it last."""
    return found[-1].node if (found := places.named(name)) else Node("table", name, owner_id)


def of_stream(db: Connection, stream: Build) -> Iterator[Statement]:
    for row in db.execute(select(subscriptions).filter_by(table_id=stream.id)).all():
        yield Statement(Node("topic", f"{row.cluster}/{row.topic}"), stream.node, "feeds")
    for follow in db.scalars(select(follows.c.settings).filter_by(table_id=stream.id)).all():
        folder = f"{follow['location']}/{follow.get('prefix', '')}".rstrip("/")
        yield Statement(Node("folder", folder), stream.node, "feeds")
    for name in db.scalars(select(hooks.c.name).filter_by(table_id=stream.id)).all():
        yield Statement(Node("hook", f"{stream.name}/{name}"), stream.node, "feeds")


def of_task(db: Connection, places: Places, full_name: str) -> Iterator[Statement]:
    tenant, _, name = full_name.partition("/")
    wanted = select(tasks).join(tenants).where(tenants.c.name == tenant, tasks.c.name == name)
    if (task := db.execute(wanted).first()) is None:
        return
    itself = Node("task", full_name, task.owner_id)
    for table in task.on_change or ():
        yield Statement(by_name(places, table), itself, "triggers")
    for kind, parts in islice(dict.fromkeys(mentions(task.sql)), _MAX_MENTIONS):
        with suppress(InvalidRequest, NotFound):
            node = by_name(places, places.split(str(Workspace().new_name(parts, tenant)))[0])
            # Or anyone could appear beside another tenant's table by naming it.
            if node.tenant == tenant:
                yield Statement(node, itself, kind) if kind == "read" else Statement(itself, node, kind)
    parents = select(tasks).join(edges, edges.c.parent_id == tasks.c.id).where(edges.c.child_id == task.id)
    for parent in db.execute(parents).all():
        yield Statement(Node("task", f"{tenant}/{parent.name}", parent.owner_id), itself, "triggers")


def of_grants(db: Connection, name: str) -> Iterator[Statement]:
    """Those to read a table, or `tenant.schema.*`, that were given to another tenant."""
    given = select(grants, principals.c.name.label("grantee")).join(principals, principals.c.id == grants.c.grantee_id)
    wanted = (grants.c.table_name == name, grants.c.privilege == "select", principals.c.tenant_id != grants.c.tenant_id)
    for row in db.execute(given.where(*wanted)).all():
        paths = msgspec.json.decode(row.terms, type=Terms).paths
        flows = packed(Flow("", "", keys, "granted") for keys in ([()] if paths is None else paths))
        ends = Node("table", name, row.owner_id), Node("tenant", row.grantee.partition("/")[0])
        yield Statement(*ends, "granted", flows, since=row.created_at, until=row.expires_at)
