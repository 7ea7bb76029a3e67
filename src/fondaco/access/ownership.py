"""Handing a table over, and recovering one whose owners have all left."""

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, union, update

from fondaco.access import masks, rights
from fondaco.access.models import Handover
from fondaco.access.schema import grants, handovers
from fondaco.core.errors import AccessDenied, NotFound
from fondaco.core.notifications.posting import notify
from fondaco.core.schema import audit
from fondaco.core.store import Actor, Store, Transaction
from fondaco.core.window import WHOLE, Window
from fondaco.identity import parents, principals
from fondaco.identity.models import Caller, Principal
from fondaco.identity.schema import memberships
from fondaco.identity.schema import principals as principal_rows
from fondaco.identity.sso.schema import mappings
from fondaco.tables import catalog
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables

_HAS_ADMIN = exists().where(memberships.c.group_id == principal_rows.c.id, memberships.c.admin)
_HAS_CLAIM = exists().where(mappings.c.group_id == principal_rows.c.id)
# The ids of deactivated accounts, and of groups that have no person left, by membership or by sign-on.
DEPARTED = select(principal_rows.c.id).where(
    principal_rows.c.deactivated_at.is_not(None) | ((principal_rows.c.kind == "group") & ~_HAS_ADMIN & ~_HAS_CLAIM)
)


def transfer(tx: Transaction, actor: Actor, table: Table, owner_id: str, *, recovered: bool = False) -> Table:
    """The table goes with its masks and the grants that name it. Grants on its schema stay with the old owner."""
    on_table = (grants.c.table_name == table.name) & (grants.c.owner_id == table.owner_id)
    tx.db.execute(update(grants).where(on_table).values(owner_id=owner_id))
    tx.db.execute(delete(handovers).where(handovers.c.table_id == table.id))
    names = principals.names_of(tx.db, [table.owner_id, owner_id])
    masks.leave_on_name(tx, table)
    moved = catalog.change(tx, table, owner_id=owner_id)
    masks.pass_to_owner(tx, moved, seal=recovered)
    masks.inherit(tx, moved)
    action = "table.recovered" if recovered else "table.handed_over"
    catalog.record(tx, actor, action, moved, was=names[table.owner_id], to=names[owner_id])
    return moved


def owners_served(db: Connection, principal_id: str) -> set[str]:
    """Everyone from whom it has a right: by a grant, as a member, by exemption from a mask, or as an owner itself."""
    sources = union(
        select(grants.c.owner_id).where(grants.c.grantee_id == principal_id),
        select(memberships.c.group_id).where(memberships.c.member_id == principal_id),
        select(tables.c.owner_id).where(tables.c.owner_id == principal_id),
    )
    return {*db.scalars(sources), *masks.owners_exempting(db, principal_id)}


class Ownership:
    def __init__(self, store: Store) -> None:
        self._store = store

    def hand_over(self, caller: Caller, name: str, to: str) -> Handover:
        """At once to a group of the caller's. Anyone else must accept, since the table will use their hash key."""
        with self._store.transaction() as tx:
            table = rights.require(tx.db, caller, TableName.parse(name, caller.tenant), "own", any_kind=True)
            heir = principals.get(tx.db, principals.full_name(caller, to))
            tx.db.execute(delete(handovers).where(handovers.c.table_id == table.id))
            if heir.id in caller.acts_as:
                transfer(tx, caller, table, heir.id)
                return Handover(table=table.name, owner=heir.name, offered_to=None)
            offer = {"table_id": table.id, "from_id": table.owner_id, "to_id": heir.id, "offered_at": tx.now}
            tx.db.execute(insert(handovers).values(offer))
            catalog.record(tx, caller, "table.offered", table, to=heir.name)
            text = f"{caller.name} offers {heir.name} the ownership of {table.name}."
            notify(tx, principals.people_of(tx.db, [heir.id]), "table.offered", table.name, text)
            return _offers(tx.db, handovers.c.table_id == table.id)[0]

    def offers(self, caller: Caller) -> list[Handover]:
        """Those made to the caller, and by it."""
        with self._store.read() as db:
            return _offers(db, handovers.c.to_id.in_(caller.acts_as) | handovers.c.from_id.in_(caller.acts_as))

    def offered(self, caller: Caller, window: Window) -> list[Handover]:
        """Those that the caller can accept."""
        with self._store.read() as db:
            return _offers(db, handovers.c.to_id.in_(caller.acts_as), window)

    def count_offered(self, caller: Caller) -> int:
        offered = select(func.count()).select_from(handovers.join(tables)).where(handovers.c.to_id.in_(caller.acts_as))
        with self._store.read() as db:
            return db.execute(offered.where(catalog.LIVE)).scalar_one()

    def decline(self, caller: Caller, name: str) -> None:
        with self._store.transaction() as tx:
            table, _ = _offered(tx.db, caller, name)
            tx.db.execute(delete(handovers).where(handovers.c.table_id == table.id))
            catalog.record(tx, caller, "table.offer_declined", table)
            text = f"{caller.name} has declined the ownership of {table.name}."
            notify(tx, principals.people_of(tx.db, [table.owner_id]), "table.offer_declined", table.name, text)

    def accept(self, caller: Caller, name: str) -> Handover:
        with self._store.transaction() as tx:
            table, heir_id = _offered(tx.db, caller, name)
            transfer(tx, caller, table, heir_id)
            text = f"{caller.name} has accepted the ownership of {table.name}."
            notify(tx, principals.people_of(tx.db, [table.owner_id]), "table.handed_over", table.name, text)
            return Handover(table=table.name, owner=principals.names_of(tx.db, [heir_id])[heir_id], offered_to=None)

    def ownerless(self, caller: Caller, window: Window = WHOLE) -> list[Handover]:
        caller.require_admin("see the tables that have no owner")
        with self._store.read() as db:
            found = db.execute(window.onto(select(tables).where(_ownerless(db, caller)), tables.c.name)).all()
            names = principals.names_of(db, (table.owner_id for table in found))
        return [Handover(table=table.name, owner=names[table.owner_id], offered_to=None) for table in found]

    def recover(self, caller: Caller, name: str, to: str) -> Handover:
        """An administrator names another person. The whole tenant is told, and the masks are sealed."""
        caller.require_admin("recover tables")
        with self._store.transaction() as tx:
            named = tables.c.name == str(TableName.parse(name, caller.tenant))
            found = catalog.where(tx.db, named, _ownerless(tx.db, caller))
            if not found:
                raise TableNotFound(name)
            heir = heir_for(tx.db, caller, to, found[0].owner_id)
            table = transfer(tx, caller, found[0], heir.id, recovered=True)
            text = f"{table.name} had no owner left. {caller.name} has given it to {heir.name}; its masks stay."
            notify(tx, everyone(tx.db, caller.tenant_id), "table.recovered", table.name, text)
            return Handover(table=table.name, owner=heir.name, offered_to=None)


def heir_for(db: Connection, caller: Caller, name: str, owner_id: str) -> Principal:
    """The person to whom an administrator may give what this owner has left."""
    heir = principals.get(db, principals.new_name(caller.tenant, name, "user"), "user")
    if heir.id == caller.id or _joined_after_departure(db, heir.name, owner_id):
        raise AccessDenied("Name someone other than yourself, who was a user before the last owner left.")
    return heir


def everyone(db: Connection, tenant_id: str) -> list[str]:
    return [user.id for user in principals.in_tenant(db, tenant_id, "user") if not user.deactivated_at]


def _ownerless(db: Connection, caller: Caller) -> ColumnElement[bool]:
    in_tenant = catalog.LIVE & (tables.c.tenant_id == caller.tenant_id)
    owners = db.scalars(DEPARTED.where(exists().where(tables.c.owner_id == principal_rows.c.id, in_tenant))).all()
    return in_tenant & tables.c.owner_id.in_([each for each in owners if not is_kept_from_above(db, each)])


def is_kept_from_above(db: Connection, owner_id: str) -> bool:
    owner = principals.by_id(db, owner_id)
    return owner is not None and bool(parents.administrators(db, owner))


def _joined_after_departure(db: Connection, user: str, owner_id: str) -> bool:
    """An account that an administrator invited for the occasion may be the administrator's own."""
    departures = audit.c.action.in_(["user.deactivated", "service_account.deactivated", "group.abandoned"])
    owner = principals.names_of(db, [owner_id])[owner_id]
    left_at = db.scalar(
        select(audit.c.at).where(departures, audit.c.subject == owner).order_by(audit.c.position.desc())
    )
    return left_at is None or principals.get(db, user).created_at > left_at


def _offered(db: Connection, caller: Caller, name: str) -> tuple[Table, str]:
    """The table, and the id of the one to whom it is offered."""
    table = catalog.find(db, TableName.parse(name, caller.tenant))
    offered = (handovers.c.table_id == (table and table.id)) & handovers.c.to_id.in_(caller.acts_as)
    heir_id = db.scalar(select(handovers.c.to_id).where(offered))
    if table is None or heir_id is None:
        raise NotFound(f"Nobody has offered you {name[:300]!r}.")
    return table, heir_id


def _offers(db: Connection, condition: ColumnElement[bool], window: Window = WHOLE) -> list[Handover]:
    query = select(handovers, tables.c.name).join(tables).where(condition, catalog.LIVE)
    rows = db.execute(window.onto(query, tables.c.name)).all()
    names = principals.names_of(db, (each for row in rows for each in (row.from_id, row.to_id)))
    return [Handover(table=row.name, owner=names[row.from_id], offered_to=names[row.to_id]) for row in rows]
