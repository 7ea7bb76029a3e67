"""The rule files that a tenant adds to the built-in ones."""

from collections.abc import Sequence

from sqlalchemy import delete, insert, select, update

from fondaco.access.schema import scans
from fondaco.core.errors import Conflict, InvalidRequest, NotFound
from fondaco.core.store import Store, Transaction
from fondaco.identity.models import Caller
from fondaco.privacy.models import RuleFile
from fondaco.privacy.scanner import rules
from fondaco.privacy.schema import rule_files
from fondaco.tables.schema import tables

_MAX_FILES = 20


class Rulebook:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self, caller: Caller) -> Sequence[RuleFile]:
        with self._store.read() as db:
            return [
                *map(RuleFile.of, db.execute(select(rule_files).filter_by(tenant_id=caller.tenant_id).order_by("name")))
            ]

    def put(self, caller: Caller, text: str) -> RuleFile:
        """It replaces the file of its name, and the tenant's tables are scanned again."""
        caller.require_admin("change the rules for personal data")
        parsed = rules.parse(text)
        new = RuleFile(name=parsed.name, version=parsed.version, text=text)
        with self._store.transaction() as tx:
            present = {each.name: each for each in self.list(caller)}
            if (old := present.pop(new.name, None)) == new:
                return new
            if old and old.version == new.version:
                raise Conflict(f"Findings name the version of their rule, so a change to {new.name!r} needs a new one.")
            if len(present) >= _MAX_FILES:
                raise InvalidRequest(f"A tenant may have {_MAX_FILES} rule files.")
            self._remove(tx, caller, new.name)
            tx.db.execute(insert(rule_files).values(tenant_id=caller.tenant_id, **new.model_dump()))
            own = select(tables.c.id).filter_by(tenant_id=caller.tenant_id)
            tx.db.execute(update(scans).where(scans.c.table_id.in_(own)).values(due_at=tx.now))
            tx.record(caller, "rules.set", new.name, version=new.version)
        return new

    def delete(self, caller: Caller, name: str) -> None:
        """Its findings stay."""
        caller.require_admin("change the rules for personal data")
        with self._store.transaction() as tx:
            if not self._remove(tx, caller, name):
                raise NotFound(f"Your tenant has no rule file {name[:200]!r}.")
            tx.record(caller, "rules.deleted", name)

    def _remove(self, tx: Transaction, caller: Caller, name: str) -> bool:
        return tx.db.execute(delete(rule_files).filter_by(tenant_id=caller.tenant_id, name=name)).rowcount > 0
