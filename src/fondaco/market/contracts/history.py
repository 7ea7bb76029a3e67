"""Numbers and records each version of a contract."""

from sqlalchemy import delete, func, insert, select, update

from fondaco.core.store import Actor, Transaction
from fondaco.market.contracts import versioning
from fondaco.market.contracts.odcs import Document
from fondaco.market.contracts.revisions import Kept, Revision
from fondaco.market.contracts.schema import contract_versions
from fondaco.market.lookup import Entry

_MAX_KEPT = 200
_MAX_CHANGES = 50


def add_version(tx: Transaction, actor: Actor, product: Entry, revision: Revision) -> Document:
    """Returns the document with its number."""
    place, old = {"product_id": product.id, "asset": revision.asset}, revision.before
    version, changes = _version_of(revision)
    document = revision.document | {"version": version}
    position = tx.db.scalar(select(func.max(contract_versions.c.position)).filter_by(**place)) or 0
    if old and version == old.document["version"] and versioning.is_same(document, old.document):
        return document
    if old and _is_sketch(old) and not revision.is_declared:
        tx.db.execute(delete(contract_versions).filter_by(**place, position=position))
    if revision.former and not revision.is_moved:
        tx.db.execute(update(contract_versions).filter_by(**place).values(is_public=False))
    changes = changes[:_MAX_CHANGES] + [f"and {len(changes) - _MAX_CHANGES} more"] * (len(changes) > _MAX_CHANGES)
    made = {"version": version, "at": tx.now, "author": actor.name, "changes": changes, "document": document}
    tx.db.execute(
        insert(contract_versions), place | made | {"position": position + 1, "is_public": product.state != "draft"}
    )
    tx.db.execute(
        delete(contract_versions).filter_by(**place).where(contract_versions.c.position <= position - _MAX_KEPT)
    )
    return document


def _version_of(revision: Revision) -> tuple[str, list[str]]:
    """An owner's number stands if it is high enough, or if the document has another id and so a past of its own."""
    if (old := revision.before) is None:
        return revision.document["version"], ["created"]
    present, given = old.document["version"], revision.version
    if _is_sketch(old) and not revision.is_declared:
        return present, ["created"]
    breaking = [f"moved to {revision.table_name}"] if revision.is_moved else revision.faults
    breaking += ["lists fewer columns"] * (bool(revision.former) and not revision.is_moved)
    if not revision.is_moved and versioning.is_same(old.document, revision.document):
        return max(present, given or "", key=versioning.numbers), ["renumbered"]
    added = versioning.additions(revision.standing, revision.promises, old.document, revision.document)
    least = versioning.after(present, "major" if breaking else "minor" if added else "patch")
    if given and (
        revision.document["id"] != old.document["id"] or versioning.numbers(given) >= versioning.numbers(least)
    ):
        least = given
    return least, breaking + added * (not revision.is_moved) or ["its wording changes"]


def _is_sketch(kept: Kept) -> bool:
    """Drawn for a draft, or before a stream had fields. Nobody has relied on it, so it is drawn over."""
    is_first = kept.document["version"] == "1.0.0" and not kept.is_declared
    return is_first and (kept.document["status"] == "draft" or not kept.promises)
