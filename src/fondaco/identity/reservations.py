"""Policies store ids. For a name that does not exist yet, an id is set aside that only its author can claim."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, insert, select

from fondaco.core.errors import AccessDenied
from fondaco.core.models import new_id
from fondaco.core.store import Transaction
from fondaco.identity import principals
from fondaco.identity.models import Caller, is_read_only
from fondaco.identity.schema import reservations


def ids_for(tx: Transaction, author: Caller, names: Sequence[str], bound: Iterable[str] = ()) -> list[str]:
    """A name keeps the id that it has among `bound`, so sending a policy again never binds it to a newcomer."""
    known = {name: each for each, name in names_of(tx.db, bound)[0].items()}
    full_names = [principals.full_name(author, name) for name in names]
    return [known.get(name) or _id_for(tx, author, name) for name in full_names]


def names_of(db: Connection, ids: Iterable[str]) -> tuple[dict[str, str], set[str]]:
    """The name for each id, and the ids that no principal has yet."""
    ids = set(ids)
    names = principals.names_of(db, ids)
    pending = ids - names.keys()
    if pending:
        names |= {row.id: row.name for row in db.execute(select(reservations).where(reservations.c.id.in_(pending)))}
    return names, pending


def _id_for(tx: Transaction, author: Caller, name: str) -> str:
    # Nobody can create a principal in another tenant, so there it must exist.
    if principals.find(tx.db, name) or not name.startswith(f"{author.tenant}/"):
        found = principals.get(tx.db, name)
        # Its owner holds its tokens, and would read whatever anyone else opened to it.
        if is_read_only(name) and principals.sponsor_of(tx.db, found.tenant_id).id not in author.acts_as:
            raise AccessDenied(f"Only its owner opens anything to {name!r}, which is of a read-only tenant.")
        return found.id
    own = {"name": principals.new_name(author.tenant, name, "group"), "author_id": author.id}
    reserved: str | None = tx.db.scalar(select(reservations.c.id).filter_by(**own))
    if reserved is None:
        tx.db.execute(insert(reservations).values(id=(reserved := new_id()), **own))
    return reserved
