"""The one namespace, `tenant/name`, that users, service accounts and groups share."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, bindparam, delete, insert, select

from fondaco.core.errors import AccessDenied, Conflict, NotFound
from fondaco.core.models import new_id
from fondaco.core.names import label
from fondaco.core.store import Actor, Transaction
from fondaco.identity.models import Caller, Kind, Principal, is_read_only
from fondaco.identity.schema import memberships, principals, recipients, reservations

_IDS = bindparam("ids", expanding=True, type_=principals.c.id.type)
_BY_NAME = select(principals).where(principals.c.name == bindparam("name"))
_NAMES = select(principals.c.id, principals.c.name).where(principals.c.id.in_(_IDS))
_PEOPLE = select(principals.c.id).where(
    principals.c.id.in_(_IDS)
    | principals.c.id.in_(select(memberships.c.member_id).where(memberships.c.group_id.in_(_IDS))),
    principals.c.deactivated_at.is_(None),
    principals.c.kind != "group",
)
_WITH_GROUPS = (
    select(principals, memberships.c.group_id)
    .outerjoin(memberships, memberships.c.member_id == principals.c.id)
    .where(principals.c.id == bindparam("id"), principals.c.deactivated_at.is_(None))
)


class PrincipalNotFound(NotFound):
    code = "principal_not_found"


class NameTaken(Conflict):
    code = "name_taken"


def full_name(caller: Caller, name: str) -> str:
    """A bare name means one in the caller's tenant."""
    return (name if "/" in name else f"{caller.tenant}/{name}").lower()


def new_name(tenant: str, name: str, kind: Kind) -> str:
    return f"{tenant}/{label(name.removeprefix(f'{tenant}/'), kind.replace('_', ' '))}"


def find(db: Connection, name: str) -> Principal | None:
    row = db.execute(_BY_NAME, {"name": name}).first()
    return Principal.of(row) if row else None


def get(db: Connection, name: str, *kinds: Kind) -> Principal:
    found = find(db, name)
    if found is None or found.deactivated_at or (kinds and found.kind not in kinds):
        what = " or ".join(kinds or ["principal"]).replace("_", " ")
        raise PrincipalNotFound(f"There is no {what} {name[:200]!r}.")
    return found


def names_of(db: Connection, ids: Iterable[str]) -> dict[str, str]:
    rows = db.execute(_NAMES, {"ids": list(ids)}) if (ids := set(ids)) else ()
    return {row.id: row.name for row in rows}


def one_of_own(db: Connection, caller: Caller, name: str) -> Principal:
    found = find(db, full_name(caller, name))
    if found is None or found.id not in caller.acts_as:
        raise AccessDenied(f"{name[:200]!r} is neither you nor a group that you are in.")
    return found


def by_id(db: Connection, principal_id: str) -> Principal | None:
    row = db.execute(select(principals).where(principals.c.id == principal_id)).first()
    return Principal.of(row) if row else None


def people_of(db: Connection, ids: Iterable[str]) -> set[str]:
    """The active accounts among these principals, and in these groups."""
    return set(db.scalars(_PEOPLE, {"ids": list(ids)}))


def imagined(db: Connection, principal: Principal, at: datetime) -> Caller:
    """The principal as a reader, to ask what it would see. For a group, that is a member who is in no other."""
    groups = db.scalars(select(memberships.c.group_id).where(memberships.c.member_id == principal.id))
    acts_as = frozenset({principal.id, *groups})
    return Caller(principal.id, principal.name, principal.tenant_id, principal.kind, False, False, acts_as, at=at)


def in_tenant(db: Connection, tenant_id: str, kind: Kind) -> list[Principal]:
    wanted = (principals.c.tenant_id == tenant_id) & (principals.c.kind == kind)
    return [Principal.of(row) for row in db.execute(select(principals).where(wanted).order_by("name"))]


def require_free(db: Connection, name: str) -> None:
    if find(db, name):
        raise NameTaken(f"The name {name!r} is taken; users, service accounts and groups share their names.")


def add(
    tx: Transaction,
    tenant_id: str,
    name: str,
    kind: Kind,
    *,
    admin: bool = False,
    operator: bool = False,
    manager_id: str | None = None,
    parent_id: str | None = None,
    author_id: str | None = None,
) -> Principal:
    """If its author's policies already name it, it takes the id that they hold."""
    require_free(tx.db, name)
    own = (reservations.c.name == name) & (reservations.c.author_id == author_id)
    reserved = tx.db.scalar(delete(reservations).where(own).returning(reservations.c.id))
    created = insert(principals).values(
        id=reserved or new_id(),
        tenant_id=tenant_id,
        name=name,
        kind=kind,
        admin=admin,
        operator=operator,
        manager_id=manager_id,
        parent_id=parent_id,
        author_id=author_id,
        created_at=tx.now,
    )
    return Principal.of(tx.db.execute(created.returning(principals)).one())


def as_caller(
    db: Connection, principal_id: str, expires_at: datetime | None = None, credential: str = ""
) -> Caller | None:
    """The principal with its present rights, or None once it is deactivated."""
    rows = db.execute(_WITH_GROUPS, {"id": principal_id}).all()
    if not rows:
        return None
    row = rows[0]
    acts_as = frozenset({row.id} | {each.group_id for each in rows if each.group_id})
    rights = (row.kind, row.admin, row.operator, acts_as)
    sponsor = sponsor_of(db, row.tenant_id) if is_read_only(row.name) else None
    return Caller(row.id, row.name, row.tenant_id, *rights, expires_at, credential, sponsor=sponsor)


def sponsor_of(db: Connection, tenant_id: str) -> Actor:
    """The owner of a read-only tenant, as a member of its host."""
    owner = select(principals.c.id, principals.c.name, recipients.c.host_id).where(
        recipients.c.tenant_id == tenant_id, recipients.c.owner_id == principals.c.id
    )
    return Actor(*db.execute(owner).one())
