"""Groups. Only a group's own admins change it; its members may be of any tenant."""

from sqlalchemy import Connection, delete, insert, select

from fondaco.core.errors import AccessDenied, Conflict
from fondaco.core.store import Store, Transaction
from fondaco.identity import principals
from fondaco.identity.models import Caller, Group, Member, Principal
from fondaco.identity.schema import memberships
from fondaco.identity.schema import principals as principal_rows


class Groups:
    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, caller: Caller, name: str) -> Group:
        """The caller becomes its first member and admin."""
        name = principals.new_name(caller.tenant, name, "group")
        with self._store.transaction() as tx:
            group = principals.add(tx, caller.tenant_id, name, "group", author_id=caller.id)
            tx.db.execute(insert(memberships).values(group_id=group.id, member_id=caller.id, admin=True))
            tx.record(caller, "group.created", name, owner_id=group.id)
            return _describe(tx.db, group)

    def get(self, caller: Caller, name: str) -> Group:
        with self._store.read() as db:
            return _describe(db, _visible(db, caller, name))

    def add_member(self, caller: Caller, name: str, member: str, admin: bool = False) -> Group:
        """Add a member, or change whether one is an admin."""
        with self._store.transaction() as tx:
            group = administered(tx.db, caller, name)
            account = principals.get(tx.db, principals.full_name(caller, member), "user", "service_account")
            _leave(tx, group, account.id)
            tx.db.execute(insert(memberships).values(group_id=group.id, member_id=account.id, admin=admin))
            return _changed(tx, caller, group, "group.member_added", member=account.name, admin=admin)

    def remove_member(self, caller: Caller, name: str, member: str) -> Group:
        """Anyone may leave; removing someone else takes an admin."""
        member = principals.full_name(caller, member)
        with self._store.transaction() as tx:
            group = (_visible if member == caller.name else administered)(tx.db, caller, name)
            account = principals.find(tx.db, member)
            if account is None or not _leave(tx, group, account.id):
                raise principals.PrincipalNotFound(f"{member[:200]!r} is not in {group.name!r}.")
            return _changed(tx, caller, group, "group.member_removed", member=member)


def _visible(db: Connection, caller: Caller, name: str) -> Principal:
    name = principals.full_name(caller, name)
    group = principals.get(db, name, "group")
    if group.tenant_id != caller.tenant_id and group.id not in caller.acts_as:
        raise principals.PrincipalNotFound(f"There is no group {name!r}.")
    return group


def administered(db: Connection, caller: Caller, name: str) -> Principal:
    group = _visible(db, caller, name)
    if Member(name=caller.name, admin=True) not in _describe(db, group).members:
        raise AccessDenied(f"Only an admin of group {group.name!r} may change it.")
    return group


def _leave(tx: Transaction, group: Principal, member_id: str) -> bool:
    membership = (memberships.c.group_id == group.id) & (memberships.c.member_id == member_id)
    return tx.db.execute(delete(memberships).where(membership)).rowcount > 0


def _changed(tx: Transaction, caller: Caller, group: Principal, action: str, **details: object) -> Group:
    described = _describe(tx.db, group)
    if not any(member.admin for member in described.members):
        raise Conflict(f"Group {group.name!r} would have no admin left. Appoint another first.")
    tx.record(caller, action, group.name, tenant_id=group.tenant_id, owner_id=group.id, **details)
    return described


def _describe(db: Connection, group: Principal) -> Group:
    rows = db.execute(
        select(principal_rows.c.name, memberships.c.admin)
        .join(memberships, memberships.c.member_id == principal_rows.c.id)
        .where(memberships.c.group_id == group.id, principal_rows.c.deactivated_at.is_(None))
        .order_by(principal_rows.c.name)
    )
    return Group(name=group.name, members=[Member.of(row) for row in rows])
