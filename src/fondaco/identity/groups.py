"""Groups. Only its admins, and those of a group that it is under, change one; its members may be of any tenant."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, insert, select

from fondaco.core.errors import AccessDenied, Conflict, InvalidRequest
from fondaco.core.store import Store, Transaction
from fondaco.core.window import Window
from fondaco.identity import parents, principals
from fondaco.identity.models import Caller, Group, ListedGroup, Member, Principal, is_read_only
from fondaco.identity.schema import memberships
from fondaco.identity.schema import principals as principal_rows


class Groups:
    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, caller: Caller, name: str, under: str | None = None, within: Transaction | None = None) -> Group:
        """The caller becomes its first member and admin, unless it goes under a group of the caller's."""
        name = principals.new_name(caller.tenant, name, "group")
        with self._store.transaction(within) as tx:
            parent = _parent(tx.db, caller, under) if under else None
            if parent and len(parents.chain(tx.db, parent)) >= parents.MAX_DEPTH:
                raise InvalidRequest(f"Groups can be under one another {parents.MAX_DEPTH} deep.")
            parent_id = parent.id if parent else None
            group = principals.add(tx, caller.tenant_id, name, "group", parent_id=parent_id, author_id=caller.id)
            if parent:
                tx.record(caller, "group.created", name, owner_id=parent.id, under=parent.name)
            else:
                tx.db.execute(insert(memberships).values(group_id=group.id, member_id=caller.id, admin=True))
                tx.record(caller, "group.created", name, owner_id=group.id)
            return _describe(tx.db, group)

    def get(self, caller: Caller, name: str) -> Group:
        with self._store.read() as db:
            return _describe(db, _visible(db, caller, name))

    def listed(self, caller: Caller, window: Window) -> Sequence[ListedGroup]:
        """Those of the caller's tenant, and those of others that it is in."""
        seen = (principal_rows.c.tenant_id == caller.tenant_id) | principal_rows.c.id.in_(caller.acts_as)
        members = select(func.count()).where(memberships.c.group_id == principal_rows.c.id).scalar_subquery()
        query = select(principal_rows, members.label("members")).where(seen, principal_rows.c.kind == "group")
        with self._store.read() as db:
            own = parents.administered_by(db, caller.id)
            rows = db.execute(window.onto(query, principal_rows.c.name))
            return [
                ListedGroup.of(row, is_joined=row.id in caller.acts_as, is_administered=row.id in own) for row in rows
            ]

    def administrators(self, caller: Caller, name: str) -> Sequence[str]:
        """Its own admins, and those of the groups that it is under."""
        with self._store.read() as db:
            return sorted(parents.administrators(db, _visible(db, caller, name)).values())

    def add_member(
        self, caller: Caller, name: str, member: str, admin: bool = False, within: Transaction | None = None
    ) -> Group:
        """Add a member, or change whether one is an admin."""
        with self._store.transaction(within) as tx:
            group = administered(tx.db, caller, name)
            account = principals.get(tx.db, principals.full_name(caller, member), "user", "service_account")
            if is_read_only(account.name):
                raise InvalidRequest(f"{account.name!r} is of a read-only tenant, which joins no group. Use a share.")
            _leave(tx, group, account.id)
            tx.db.execute(insert(memberships).values(group_id=group.id, member_id=account.id, admin=admin))
            return _changed(tx, caller, group, "group.member_added", member=account.name, admin=admin)

    def remove_member(self, caller: Caller, name: str, member: str, within: Transaction | None = None) -> Group:
        """Anyone may leave; removing someone else takes an admin."""
        member = principals.full_name(caller, member)
        with self._store.transaction(within) as tx:
            group = (_visible if member == caller.name else administered)(tx.db, caller, name)
            account = principals.find(tx.db, member)
            if account is None or not _leave(tx, group, account.id):
                raise principals.PrincipalNotFound(f"{member[:200]!r} is not in {group.name!r}.")
            return _changed(tx, caller, group, "group.member_removed", member=member)


def _parent(db: Connection, caller: Caller, name: str) -> Principal:
    found = principals.find(db, principals.full_name(caller, name))
    if found and caller.id in parents.administrators(db, found):
        return found
    return principals.one_of_own(db, caller, name)


def _visible(db: Connection, caller: Caller, name: str) -> Principal:
    name = principals.full_name(caller, name)
    group = principals.get(db, name, "group")
    if group.tenant_id != caller.tenant_id and caller.acts_as.isdisjoint([group.id, group.parent_id]):
        raise principals.PrincipalNotFound(f"There is no group {name!r}.")
    return group


def administered(db: Connection, caller: Caller, name: str) -> Principal:
    group = _visible(db, caller, name)
    if caller.id not in parents.administrators(db, group):
        raise AccessDenied(f"Only an admin of group {group.name!r} may change it.")
    return group


def _leave(tx: Transaction, group: Principal, member_id: str) -> bool:
    membership = (memberships.c.group_id == group.id) & (memberships.c.member_id == member_id)
    return tx.db.execute(delete(memberships).where(membership)).rowcount > 0


def _changed(tx: Transaction, caller: Caller, group: Principal, action: str, **details: object) -> Group:
    if not parents.administrators(tx.db, group):
        raise Conflict(f"Group {group.name!r} would have no admin left. Appoint another first.")
    # The members of the upper group answer for this one, so they read its records.
    tx.record(caller, action, group.name, tenant_id=group.tenant_id, owner_id=group.parent_id or group.id, **details)
    return _describe(tx.db, group)


def _describe(db: Connection, group: Principal) -> Group:
    rows = db.execute(
        select(principal_rows.c.name, memberships.c.admin)
        .join(memberships, memberships.c.member_id == principal_rows.c.id)
        .where(memberships.c.group_id == group.id, principal_rows.c.deactivated_at.is_(None))
        .order_by(principal_rows.c.name)
    )
    members = [Member.of(row) for row in rows]
    parent = principals.by_id(db, group.parent_id) if group.parent_id else None
    return Group(name=group.name, members=members, under=parent.name if parent else None)
