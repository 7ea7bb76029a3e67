"""Shares follow a superseded table. Their next change would otherwise revoke the copies of their grants."""

from collections.abc import Mapping

import msgspec
from sqlalchemy import update

from fondaco.access.terms import Terms
from fondaco.core.store import Actor, Transaction
from fondaco.market.gate.carrying import Carrying
from fondaco.sharing import stored
from fondaco.sharing.schema import shares
from fondaco.sharing.stored import Stored
from fondaco.tables.models import Table


def add_successor(tx: Transaction, actor: Actor, old: Table, new: Table, carrying: Carrying) -> set[str]:
    """Returns the names of the shares that had it already, on terms of their own."""
    own = stored.where(tx.db, shares.c.owner_id == old.owner_id)
    for share in own:
        if old.name in share.terms and new.name not in share.terms:
            _save(tx, actor, share, {**share.terms, new.name: carrying.terms(share.terms[old.name])})
    return {share.name for share in own if new.name in share.terms}


def remove(tx: Transaction, actor: Actor, name: str, owner_id: str) -> None:
    for share in stored.where(tx.db, shares.c.owner_id == owner_id):
        if name in share.terms:
            _save(tx, actor, share, {table: terms for table, terms in share.terms.items() if table != name})


def _save(tx: Transaction, actor: Actor, share: Stored, terms: Mapping[str, Terms]) -> None:
    tx.db.execute(update(shares).filter_by(name=share.name).values(terms=msgspec.json.encode(terms)))
    tx.record(actor, "share.changed", share.name, owner_id=share.owner_id)
