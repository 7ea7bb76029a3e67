"""Owners and their co-managers open tables to principals of any tenant."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, exists, insert, or_, select, tuple_, update

from fondaco.access import rights
from fondaco.access.models import Grant, GrantRequest
from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.core.errors import AccessDenied, InvalidRequest, NotFound
from fondaco.core.models import new_id
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Actor, Store, Transaction
from fondaco.identity import principals, reservations
from fondaco.identity.models import Caller
from fondaco.identity.schema import tenants
from fondaco.tables import catalog
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables

_ON_TARGET = select(grants).where(grants.c.table_name == bindparam("name"), grants.c.owner_id == bindparam("owner_id"))
_ADD = insert(grants).returning(grants)


class Target(NamedTuple):
    name: str
    tenant_id: str
    owner_id: str
    # None for a whole schema.
    table: Table | None


class Grants:
    def __init__(self, store: Store) -> None:
        # With the id of the agreement whose grant has been revoked.
        self.after_revoking: list[Callable[[Transaction, Actor, str], None]] = []
        self._store = store

    def create(self, caller: Caller, request: GrantRequest, terms: Terms, within: Transaction | None = None) -> Grant:
        """`terms` are the request's columns and filter, checked. Asking again makes no second grant."""
        with self._store.transaction(within) as tx:
            target = target_of(tx.db, caller, request)
            if request.expires_at and request.expires_at <= tx.now:
                raise InvalidRequest("expires_at is in the past.")
            rows = tx.db.execute(_ON_TARGET, {"name": target.name, "owner_id": target.owner_id}).all()
            bound = [row.grantee_id for row in rows]
            values = {
                "grantee_id": reservations.ids_for(tx, caller, [request.to], bound)[0],
                "privilege": request.privilege,
                "terms": msgspec.json.encode(msgspec.structs.replace(terms, onward=request.onward)),
                "expires_at": request.expires_at,
            }
            same = [
                row for row in rows if all(getattr(row, name) == values[name] for name in values.keys() - {"terms"})
            ]
            for found in describe(tx.db, same):
                wanted = (request.columns, request.row_filter, request.onward, terms.agreement, terms.share)
                if (found.columns, found.row_filter, found.onward, found.agreement, found.share) == wanted:
                    if terms.filter is None:
                        # Whoever asks for it to last, makes it last.
                        if any(row.id == found.id and _build_of(row) for row in same):
                            tx.db.execute(update(grants).where(grants.c.id == found.id).values(terms=values["terms"]))
                        return found
                    # The same filter again is bound afresh, which is how one that has stopped fitting is mended.
                    tx.db.execute(delete(grants).where(grants.c.id == found.id))
            place = {"table_name": target.name, "tenant_id": target.tenant_id, "owner_id": target.owner_id}
            origin = {"id": new_id(), "created_by": caller.name, "created_at": tx.now}
            (grant,) = describe(tx.db, tx.db.execute(_ADD, {**place, **origin, **values}).all())
            _record(tx, caller, "grant.created", grant, target.tenant_id, target.owner_id)
            # An agreement is announced by itself.
            told = principals.people_of(tx.db, [] if terms.agreement else [str(values["grantee_id"])]) - {caller.id}
            notify(
                tx,
                told,
                "grant.created",
                grant.table,
                f"{caller.name} gave {grant.to} {grant.privilege} on {grant.table}.",
            )
            return grant

    def list(self, caller: Caller, table: str | None = None) -> list[Grant]:
        """The grants in force that the caller manages or holds."""
        wanted = or_(managed_by(caller), grants.c.grantee_id.in_(caller.acts_as)) & rights.is_in_force(caller.at)
        if table:
            name = str(TableName.parse(table, caller.tenant))
            wanted &= grants.c.table_name.in_([name, rights.schema_of(name)])
        with self._store.read() as db:
            return described(db, wanted)

    def revoke(self, caller: Caller, grant_id: str, within: Transaction | None = None) -> None:
        """Requests that start afterwards are refused."""
        with self._store.transaction(within) as tx:
            this = grants.c.id == grant_id
            row = tx.db.execute(select(grants).where(this, managed_by(caller))).first()
            if row is None:
                raise NotFound(f"There is no grant {grant_id[:80]!r} on a table that you manage.")
            if not may_revoke(caller, row):
                raise AccessDenied("Only an owner appoints and removes co-managers.")
            grant = _delete(tx, caller, row)
            for hook in self.after_revoking if grant.agreement else ():
                hook(tx, caller, str(grant.agreement))

    def end_agreement(self, tx: Transaction, actor: Actor, agreement_id: str, grantee_id: str) -> None:
        for row in tx.db.execute(select(grants).filter_by(grantee_id=grantee_id)).all():
            if msgspec.json.decode(row.terms, type=Terms).agreement == agreement_id:
                _delete(tx, actor, row)

    def copy(self, tx: Transaction, actor: Actor, grant_id: str, table: Table, terms: Terms) -> None:
        """The same grant on another table of its owner's, unless that has it already."""
        row = tx.db.execute(select(grants).filter_by(id=grant_id)).one()
        same = {name: getattr(row, name) for name in ("grantee_id", "owner_id", "privilege", "expires_at")}
        same |= {"table_name": table.name, "terms": msgspec.json.encode(terms)}
        if not tx.db.execute(select(grants.c.id).filter_by(**same)).first():
            origin = {"id": new_id(), "tenant_id": table.tenant_id, "created_by": actor.name, "created_at": tx.now}
            (grant,) = describe(tx.db, tx.db.execute(_ADD, same | origin).all())
            _record(tx, actor, "grant.created", grant, table.tenant_id, table.owner_id)

    def end_reading(self, tx: Transaction, actor: Actor, name: str, owner_id: str) -> None:
        """Ends the grants to read that name this table. Their agreements go on."""
        for row in tx.db.execute(_ON_TARGET, {"name": name, "owner_id": owner_id}).all():
            if row.privilege == "select":
                _delete(tx, actor, row)

    def end_earlier_builds(self, caller: Caller, table_id: str, tx: Transaction) -> None:
        """Revokes what was granted for the tables that had this one's name before, and has not been asked again."""
        for table in catalog.where(tx.db, tables.c.id == table_id, catalog.LIVE):
            for row in tx.db.execute(_ON_TARGET, {"name": table.name, "owner_id": table.owner_id}).all():
                if _build_of(row) not in (None, table_id):
                    self.revoke(caller, row.id, tx)


def _delete(tx: Transaction, actor: Actor, row: Row[*tuple[Any, ...]]) -> Grant:
    (grant,) = describe(tx.db, [row])
    _record(tx, actor, "grant.revoked", grant, row.tenant_id, row.owner_id)
    tx.db.execute(delete(grants).where(grants.c.id == row.id))
    return grant


def may_revoke(manager: Caller, row: Row[*tuple[Any, ...]]) -> bool:
    return row.privilege != "manage" or row.owner_id in manager.acts_as


def _build_of(row: Row[*tuple[Any, ...]]) -> str | None:
    return msgspec.json.decode(row.terms, type=Terms).build


def described(db: Connection, *conditions: ColumnElement[bool]) -> list[Grant]:
    rows = db.execute(select(grants).where(*conditions).order_by(grants.c.table_name, grants.c.created_at)).all()
    return describe(db, rows)


def describe(db: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[Grant]:
    names, pending = reservations.names_of(db, {each for row in rows for each in (row.grantee_id, row.owner_id)})
    return [
        Grant.of(
            row,
            table=row.table_name,
            owner=names[row.owner_id],
            to=names[row.grantee_id],
            pending=row.grantee_id in pending,
            columns=(terms := msgspec.json.decode(row.terms, type=Terms)).written_columns,
            row_filter=terms.filter and terms.filter.sql,
            onward=terms.onward,
            agreement=terms.agreement,
            share=terms.share,
        )
        for row in rows
    ]


def _record(tx: Transaction, caller: Actor, action: str, grant: Grant, tenant_id: str, owner_id: str) -> None:
    details = grant.model_dump(
        mode="json", include={"to", "privilege", "id", "columns", "onward", "expires_at"}, exclude_none=True
    )
    # Administrators read the log, and a filter can hold row values.
    details["filtered"] = grant.row_filter is not None
    tx.record(caller, action, grant.table, tenant_id=tenant_id, owner_id=owner_id, **details)


def managed_by(caller: Caller) -> ColumnElement[bool]:
    held = (
        select(grants.c.table_name, grants.c.owner_id)
        .where(grants.c.grantee_id.in_(caller.acts_as), grants.c.privilege == "manage", rights.is_in_force(caller.at))
        .correlate(None)
    )
    name, owner_id = grants.c.table_name, grants.c.owner_id
    is_live = exists().where(tables.c.name == name, tables.c.owner_id == owner_id, catalog.LIVE)
    by_schema = tuple_(rights.whole_schema(name), owner_id).in_(held) & is_live
    return owner_id.in_(caller.acts_as) | tuple_(name, owner_id).in_(held) | by_schema


def target_of(db: Connection, caller: Caller, request: GrantRequest) -> Target:
    name = TableName.parse(request.table, caller.tenant)
    if name.table != "*":
        table = rights.require(db, caller, name, "own" if request.privilege == "manage" else "manage", any_kind=True)
        if table.is_temporary:
            raise TableNotFound(name)
        return Target(table.name, table.tenant_id, table.owner_id, table)
    name._replace(table="any").require_creatable()
    owners = _owners_in_schema(db, caller, name, managed=request.privilege != "manage")
    if request.owner:
        owner = principals.find(db, principals.full_name(caller, request.owner))
        may_start = owner and owner.id in caller.acts_as and name.tenant == caller.tenant
        owners = [owner.id] if owner and (owner.id in owners or may_start) else []
    elif not owners and name.tenant == caller.tenant:
        owners = [caller.id]
    if not owners:
        raise TableNotFound(name)
    if len(owners) > 1:
        choices = ", ".join(sorted(principals.names_of(db, owners).values()))
        raise InvalidRequest(f"You act for several owners in this schema. Name one as `owner`: {choices}.")
    tenant_id = db.execute(select(tenants.c.id).where(tenants.c.name == name.tenant)).scalar_one()
    return Target(str(name), tenant_id, owners[0], None)


def _owners_in_schema(db: Connection, caller: Caller, name: TableName, managed: bool) -> Sequence[str]:
    own = (catalog.starts_with(str(name)[:-1]), catalog.LIVE, tables.c.owner_id.in_(caller.acts_as))
    owners = set(db.scalars(select(tables.c.owner_id).where(*own)))
    if managed:
        held = (grants.c.table_name == str(name), grants.c.privilege == "manage", rights.is_in_force(caller.at))
        owners |= set(db.scalars(select(grants.c.owner_id).where(*held, grants.c.grantee_id.in_(caller.acts_as))))
    return sorted(owners)
