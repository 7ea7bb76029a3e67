"""Digests that tell whether a copy is still what the door would give."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from fondaco.core.models import new_id
from fondaco.engine.models import Relation, TableReference, TableUse
from fondaco.governed.derivation import Opened
from fondaco.governed.survey import Entry, Survey
from fondaco.governed.workspace import Viewpoint
from fondaco.identity.models import Caller
from fondaco.tables.definition import Ancestor

# A view or a filter with one of these words may give other rows from the same files.
_VOLATILE = re.compile(
    r"\b(now|today|age|ago|random|\w*uuid\w*|(get_)?current_\w+|localtime\w*|\w+_timestamp|\w*sample)\b", re.IGNORECASE
)
_encode = msgspec.json.Encoder(order="deterministic").encode


class Leave(NamedTuple):
    """A reader's right to one table."""

    digest: str
    # Of the table and of those beneath its views.
    source_ids: list[str]
    agreement_ids: list[str]


def leave_of(db: Connection, reader: Caller, table: str) -> Leave:
    """Raises as a query would. It moves with grants, masks and definitions, but not with rows."""
    survey = Survey(db, Viewpoint(reader))
    entries = list(_within(survey.entries([TableUse(TableReference(tuple(table.split("."))), None)])))
    facts, ids = [], set()
    for entry in entries:
        assert entry.policy is not None
        source, definition = Ancestor.of(entry.policy.table), entry.head.definition if entry.head else None
        columns = definition.columns if definition else ()
        limits = [
            (each.terms.paths, each.terms.filter and each.terms.filter.sql, _unordered(each.blind), each.groups)
            for each in entry.policy.limits
        ]
        masks = survey.ancestry.masks_on(source, survey.eyes)
        inherited = survey.ancestry.inherited_by(source, columns, survey.eyes)
        shape = [each.key for each in columns], definition.view.sql if definition and definition.view else None
        facts.append((source.id, shape, _unordered(limits), _unordered(masks), _unordered(inherited)))
        ids.add(source.id)
    agreements = sorted({each.agreement for each in entries if each.agreement})
    return Leave(hashlib.sha256(_encode((facts, agreements))).hexdigest(), sorted(ids), agreements)


def state_of(opened: Opened, sql: str, leave: Leave, scratch: Path) -> str:
    if _is_volatile(opened):
        return new_id()
    return hashlib.sha256(_encode((_settled(opened.relation, scratch), sql, leave.digest))).hexdigest()


def _settled(relation: Relation, scratch: Path) -> Relation:
    """Without the names that each query makes up: those of its functions, and of its files of the inbox's rows."""
    select, functions = relation.select, {}
    for at, (name, policy) in enumerate(relation.functions.items()):
        select = select.replace(name, f"\0{at}")
        functions[str(at)] = replace(policy, rules=tuple(sorted(policy.rules, key=_encode)))
    view = relation.view
    return replace(
        relation,
        select=select,
        functions=functions,
        parts=tuple(
            replace(each, files=tuple(_standing_for(f, scratch) for f in each.files)) for each in relation.parts
        ),
        others={name: _settled(each, scratch) for name, each in relation.others.items()},
        view=view and replace(view, relations=[_settled(each, scratch) for each in view.relations]),
    )


def _standing_for(location: str, scratch: Path) -> str:
    """A stored file changes only by erasure, which removes the copies too."""
    if not location.startswith(str(scratch)):
        return location
    with Path(location).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _within(entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        yield entry
        yield from _within(entry.inner)


def _unordered(items: Iterable[object]) -> list[bytes]:
    return sorted({_encode(each) for each in items})


def _is_volatile(opened: Opened) -> bool:
    texts = [each.row_filter or "" for each in opened.extents] + [opened.body.sql if opened.body else ""]
    return any(map(_VOLATILE.search, texts)) or any(map(_is_volatile, opened.body.tables if opened.body else ()))
