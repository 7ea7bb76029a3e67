"""Shares as the control store has them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, select

from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.core.names import sql_name
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sharing import hosted
from fondaco.sharing.models import (
    Share,
    SharedTable,
    ShareNotFound,
)
from fondaco.sharing.schema import shares

_TERMS = msgspec.json.Decoder(dict[str, Terms])


class Granted(NamedTuple):
    id: str
    owner_id: str


@dataclass(frozen=True)
class Stored:
    name: str
    owner_id: str
    description: str
    terms: Mapping[str, Terms]
    grantee_ids: Sequence[str]
    created_at: datetime

    @property
    def tables(self) -> list[SharedTable]:
        return [
            SharedTable(table=table, columns=terms.written_columns, row_filter=terms.filter and terms.filter.sql)
            for table, terms in sorted(self.terms.items())
        ]


def name_of(caller: Caller, name: str) -> str:
    return f"{caller.tenant}.{sql_name(name.lower().removeprefix(f'{caller.tenant}.'), 'share')}"


def where(db: Connection, *conditions: ColumnElement[bool]) -> list[Stored]:
    return [
        Stored(row.name, row.owner_id, row.description, _TERMS.decode(row.terms), row.grantee_ids, row.created_at)
        for row in db.execute(select(shares).where(*conditions).order_by(shares.c.name))
    ]


def owned(db: Connection, caller: Caller, name: str) -> Stored:
    if found := where(db, shares.c.name == name_of(caller, name), shares.c.owner_id.in_(caller.acts_as)):
        return found[0]
    raise ShareNotFound(f"You have no share {name[:200]!r}.")


def described(db: Connection, share: Stored) -> Share:
    names, granted = principals.names_of(db, [share.owner_id, *share.grantee_ids]), grants_of(db, share)
    readers = {each: hosted.short_name(share.name.partition(".")[0], names[each]) for each in share.grantee_ids}
    pairs = product(share.terms, readers)
    return Share(
        name=share.name,
        owner=names[share.owner_id],
        description=share.description,
        tables=share.tables,
        recipients=sorted(readers.values()),
        revoked=[f"{table} for {readers[each]}" for table, each in pairs if (table, each) not in granted],
        created_at=share.created_at,
    )


def grants_of(db: Connection, share: Stored) -> dict[tuple[str, str], Granted]:
    """By table and grantee. One whose table has been handed over is among them."""
    rows = db.execute(select(grants).where(grants.c.grantee_id.in_(share.grantee_ids)))
    return {
        (row.table_name, row.grantee_id): Granted(row.id, row.owner_id)
        for row in rows
        if msgspec.json.decode(row.terms, type=Terms).share == share.name
    }
