"""A share is a set of tables for a set of recipients, and stands for one ordinary grant for each pair."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import product

import msgspec
from sqlalchemy import Connection, delete, func, insert, select, update

from fondaco.access import rights
from fondaco.access.grants import Grants
from fondaco.access.models import GrantRequest
from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.core.errors import AccessDenied, Conflict, InvalidRequest
from fondaco.core.store import Store, Transaction
from fondaco.governed.workspace import full_name
from fondaco.identity import principals
from fondaco.identity.models import Caller, is_read_only
from fondaco.sharing import hosted
from fondaco.sharing.models import (
    MAX_GRANTS,
    MAX_RECIPIENTS,
    MAX_TABLES,
    Share,
    ShareChange,
    SharedTable,
    ShareRequest,
)
from fondaco.sharing.schema import shares
from fondaco.sharing.stored import Granted, Stored, described, grants_of, name_of, owned, where
from fondaco.sql.granting import Granting, setting_of

_MAX_SHARES = 1000
# Checks a table's columns and filter, which takes a worker and so must not happen in a transaction.
Check = Callable[[GrantRequest], Terms]


class Shares:
    def __init__(self, store: Store, grants: Grants, granting: Granting) -> None:
        self._store = store
        self._grants = grants
        self._granting = granting

    def put(
        self,
        caller: Caller,
        name: str,
        request: ShareRequest,
        within: Transaction | None = None,
        check: Check | None = None,
    ) -> Share:
        name = name_of(caller, name)
        checked = self._checked(caller, name, request.tables or (), check)
        with self._store.transaction(within) as tx:
            before = next(iter(where(tx.db, shares.c.name == name)), None)
            before = before or self._add(tx, caller, name, checked)
            if before.owner_id not in caller.acts_as:
                raise principals.NameTaken(f"Someone else in your tenant has a share {name!r}.")
            after = before if request.tables is None else replace(before, terms=checked)
            if request.recipients is not None:
                after = replace(after, grantee_ids=_grantees(tx.db, caller, before, request.recipients))
            if request.description is not None:
                after = replace(after, description=request.description)
            return self._save(tx, caller, before, after)

    def change(self, caller: Caller, name: str, change: ShareChange, within: Transaction | None = None) -> Share:
        checked = self._checked(caller, name_of(caller, name), change.add_tables)
        with self._store.transaction(within) as tx:
            before = owned(tx.db, caller, name)
            tables = {str(full_name(caller, each)) for each in change.remove_tables}
            gone = set(_grantees(tx.db, caller, before, change.remove_recipients))
            # A mistyped name must not look like an end to someone's access.
            if not tables <= before.terms.keys() or not gone <= set(before.grantee_ids):
                raise InvalidRequest(f"Something that you remove is not in {before.name!r}. Nothing has changed.")
            terms = {table: each for table, each in before.terms.items() if table not in tables} | checked
            ids = {*before.grantee_ids} - gone | {*_grantees(tx.db, caller, before, change.add_recipients)}
            return self._save(tx, caller, before, replace(before, terms=terms, grantee_ids=sorted(ids)))

    def get(self, caller: Caller, name: str) -> Share:
        with self._store.snapshot() as db:
            return described(db, owned(db, caller, name))

    def list(self, caller: Caller) -> Sequence[Share]:
        with self._store.snapshot() as db:
            return [described(db, each) for each in where(db, shares.c.owner_id.in_(caller.acts_as))]

    def delete(self, caller: Caller, name: str, within: Transaction | None = None) -> None:
        with self._store.transaction(within) as tx:
            share = owned(tx.db, caller, name)
            for grant in grants_of(tx.db, share).values():
                self._revoke(tx, caller, grant)
            tx.db.execute(delete(shares).where(shares.c.name == share.name))
            tx.record(caller, "share.deleted", share.name, owner_id=share.owner_id)

    def names_for(self, db: Connection, recipient: hosted.Hosted) -> Sequence[str]:
        rows = db.execute(select(shares.c.name, shares.c.grantee_ids).filter_by(tenant_id=recipient.host_id))
        return sorted(name for name, ids in rows if recipient.group_id in ids)

    def shut_out(self, tx: Transaction, caller: Caller, ids: Collection[str]) -> None:
        """Takes principals out of the tenant's shares, and revokes all that they hold, whoever gave it."""
        for row in tx.db.execute(select(grants).where(grants.c.grantee_id.in_(ids))).all():
            self._revoke(tx, caller, Granted(row.id, row.owner_id))
        for share in where(tx.db, shares.c.tenant_id == caller.tenant_id):
            if (kept := [each for each in share.grantee_ids if each not in ids]) != share.grantee_ids:
                tx.db.execute(update(shares).filter_by(name=share.name).values(grantee_ids=kept))

    def _revoke(self, tx: Transaction, caller: Caller, grant: Granted) -> None:
        """Whoever may end a share or a recipient ends its grants, whoever now owns their tables."""
        self._grants.revoke(replace(caller, acts_as=frozenset([grant.owner_id])), grant.id, tx)

    def _checked(
        self, caller: Caller, name: str, tables: Iterable[SharedTable], check: Check | None = None
    ) -> dict[str, Terms]:
        def by_worker(request: GrantRequest) -> Terms:
            with self._store.read() as db:
                setting = setting_of(db, caller, request)
            return self._granting.wait_for_terms(caller, request, setting)

        checked: dict[str, Terms] = {}
        for each in tables:
            table = full_name(caller, each.table)
            if table.tenant != caller.tenant or table.table == "*" or str(table) in checked:
                raise InvalidRequest(
                    f"A share names tables of your own tenant, each once, unlike {each.table[:200]!r}."
                )
            request = GrantRequest(table=str(table), to="", columns=each.columns, row_filter=each.row_filter)
            terms = (check or by_worker)(request) if each.columns or each.row_filter else Terms()
            checked[str(table)] = msgspec.structs.replace(terms, share=name)
        return checked

    def _add(self, tx: Transaction, caller: Caller, name: str, tables: Collection[str]) -> Stored:
        if not tables:
            raise InvalidRequest("A new share needs a table.")
        if (
            tx.db.execute(select(func.count()).where(shares.c.tenant_id == caller.tenant_id)).scalar_one()
            >= _MAX_SHARES
        ):
            raise InvalidRequest(f"A tenant may have {_MAX_SHARES} shares.")
        owner_id = _owner_of(tx.db, caller, next(iter(tables)))
        empty = {"description": "", "terms": b"{}", "grantee_ids": [], "created_at": tx.now}
        tx.db.execute(insert(shares).values(name=name, tenant_id=caller.tenant_id, owner_id=owner_id, **empty))
        tx.record(caller, "share.created", name, owner_id=owner_id)
        return owned(tx.db, caller, name)

    def _save(self, tx: Transaction, caller: Caller, before: Stored, after: Stored) -> Share:
        """Only what has changed is granted, so a grant that was revoked on its own stays so."""
        tables, readers = len(after.terms), len(after.grantee_ids)
        if tables > MAX_TABLES or readers > MAX_RECIPIENTS or tables * readers > MAX_GRANTS:
            raise InvalidRequest(
                f"A share holds {MAX_TABLES} tables, {MAX_RECIPIENTS} recipients and {MAX_GRANTS} pairs of them."
            )
        changed = {table for table, each in after.terms.items() if _gist(each) != _gist(before.terms.get(table))}
        opened = changed if set(after.grantee_ids) <= set(before.grantee_ids) else after.terms
        if any(_owner_of(tx.db, caller, each) != after.owner_id for each in opened):
            raise Conflict("A share's tables have one owner. Put those of another in a share of their own.")
        pairs, names = set(product(after.terms, after.grantee_ids)), principals.names_of(tx.db, after.grantee_ids)
        for pair, grant in grants_of(tx.db, before).items():
            if pair not in pairs or pair[0] in changed:
                self._revoke(tx, caller, grant)
        for each, grantee_id in product(after.tables, after.grantee_ids):
            if each.table in changed or grantee_id not in before.grantee_ids:
                request = GrantRequest(**each.model_dump(), to=names[grantee_id])
                self._grants.create(caller, request, after.terms[each.table], tx)
        if changed or any(
            getattr(after, each) != getattr(before, each) for each in ("tables", "grantee_ids", "description")
        ):
            values = {"description": after.description, "grantee_ids": after.grantee_ids}
            terms = msgspec.json.encode(after.terms)
            tx.db.execute(update(shares).filter_by(name=after.name).values(**values, terms=terms))
            tx.record(caller, "share.changed", after.name, owner_id=after.owner_id)
        return described(tx.db, after)


def _gist(terms: Terms | None) -> object:
    """Without who wrote its filter, and when."""
    return terms and (terms.written_columns, terms.paths, terms.filter and (terms.filter.sql, terms.filter.names))


def _owner_of(db: Connection, caller: Caller, table: str) -> str:
    return rights.require(db, caller, full_name(caller, table), "own", any_kind=True).owner_id


def _grantees(db: Connection, caller: Caller, share: Stored, names: Iterable[str]) -> list[str]:
    present = {name: each for each, name in principals.names_of(db, share.grantee_ids).items()}

    def id_of(name: str) -> str:
        full = name.lower() if "/" in name else f"{hosted.tenant_name(caller, name)}/{hosted.EVERYONE}"
        if full in present:
            return present[full]
        if not is_read_only(full):
            return principals.get(db, full).id
        # Its owner makes its tokens, and so reads whatever it can.
        if hosted.get(db, caller, full.partition("/")[0]).owner_id not in (share.owner_id, caller.id):
            raise AccessDenied(f"The recipient {name!r} must be yours alone, or have the same owner as the share.")
        return principals.get(db, full).id

    return sorted(set(map(id_of, names)))
