"""What owners do with findings."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, select

from fondaco.access import masks, rights
from fondaco.access.models import Mask, MaskChange
from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.core.portions import Portion, read_portion
from fondaco.core.store import Store, Transaction
from fondaco.core.window import Window
from fondaco.engine.json_masking import folded
from fondaco.governed.masking import Masking, model_for
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.privacy import ledger
from fondaco.privacy.ledger import Entry
from fondaco.privacy.models import Confirmation, Finding, Review, State
from fondaco.privacy.scans import Scans
from fondaco.privacy.schema import findings
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.paths import Keys, keys_of, parse_path, written
from fondaco.tables.schema import tables
from fondaco.transformer.model import Model
from fondaco.transformer.service import Transformer


class Findings:
    def __init__(self, store: Store, scans: Scans, masking: Masking, transformer: Transformer) -> None:
        self._store = store
        self._scans = scans
        self._masking = masking
        self._transformer = transformer

    def scan(self, caller: Caller, name: str) -> Sequence[Finding]:
        table = rights.lookup(self._store, caller, name, "manage", any_kind=True)
        _require_rows(table)
        self._scans.scan(table, anew=True)
        return self.list(caller, name)

    def list(
        self, caller: Caller, name: str | None = None, state: State | None = None, limit: int = 10_000
    ) -> Sequence[Finding]:
        """On the tables that the caller manages, by table and path."""
        found: list[Finding] = []
        with self._store.snapshot() as db:
            having = select(findings.c.table_id).filter_by(**({"state": state} if state else {}))
            for table in managed(db, caller, name, tables.c.id.in_(having)):
                found += _in_state(db, table, state)
                if len(found) >= limit:
                    break
        return found[:limit]

    def undecided(self, caller: Caller, window: Window) -> Portion[Sequence[Finding]]:
        """The open findings of each table that the caller owns, by its name."""
        is_open = tables.c.id.in_(select(findings.c.table_id).filter_by(state="open"))
        wanted = select(tables).where(is_open, catalog.LIVE, tables.c.owner_id.in_(caller.acts_as)).order_by("name")
        with self._store.snapshot() as db:
            # Those of a dropped column stay until the next scan, and are not shown.
            return read_portion(
                db,
                wanted,
                window,
                lambda rows: [found for row in rows if (found := _in_state(db, Table(*row), "open"))],
            )

    def confirm(self, caller: Caller, name: str, request: Confirmation) -> Sequence[Finding]:
        """Each field gets a mask, from which the table's owner is exempt."""
        model = self._model(caller, name)
        with self._store.transaction() as tx:
            table, decided = self._decide(tx, caller, name, model, request, "confirmed", request.kind)
            own = masks.own_masks(tx.db, table)
            is_chosen = request.method is not None or request.unmasked_for is not None
            exempt = [principals.names_of(tx.db, [table.owner_id])[table.owner_id], *(request.unmasked_for or ())]
            new = [
                Mask(path=written(keys), method=request.method or "redact", unmasked_for=exempt)
                for keys in decided
                if is_chosen or not masks.covers(own, keys)
            ]
            for start in range(0, len(new), 1000):
                self._masking.apply(tx, caller, table, MaskChange(set=new[start : start + 1000]))
        return described(table, decided)

    def reject(self, caller: Caller, name: str, request: Review) -> Sequence[Finding]:
        """It lasts while the field looks like the same kind of data. A mask that an owner made stays."""
        model = self._model(caller, name)
        with self._store.transaction() as tx:
            return described(*self._decide(tx, caller, name, model, request, "rejected", None))

    def _model(self, caller: Caller, name: str) -> Model:
        table = rights.lookup(self._store, caller, name, "own", any_kind=True)
        _require_rows(table)
        return model_for(self._store, self._transformer, table)

    def _decide(
        self, tx: Transaction, caller: Caller, name: str, model: Model, request: Review, state: State, kind: str | None
    ) -> tuple[Table, dict[Keys, Entry]]:
        table = rights.require(tx.db, caller, TableName.parse(name, caller.tenant), "own", any_kind=True)
        entries = ledger.entries_of(tx.db, table)
        chosen = [keys for keys, entry in entries.items() if entry["state"] == "open" and request.paths is None]
        for path in request.paths or ():
            meant = (model.paths_named(path) if isinstance(path, str) else set()) | {keys_of(parse_path(path))}
            if not (found := [keys for keys in entries if folded(keys) in map(folded, meant)]):
                found = [_missed_field(table, model, path, meant, kind)]
                entries[found[0]] = {"rule": "owner", "version": "", "confidence": 1.0, "found_at": tx.now}
            chosen += found
        for keys in chosen:
            entry = entries[keys]
            if entry.get("state") == "inherited" and state == "rejected":
                raise InvalidRequest(f"{written(keys)} has the mask of the column that it came from. Review that one.")
            entry |= {"state": state, "decided_by": caller.name, "decided_at": tx.now, "kind": kind or entry["kind"]}
            catalog.record(tx, caller, f"finding.{state}", table, path=written(keys), kind=entry["kind"])
        ledger.save(tx, table, entries)
        return table, {keys: entries[keys] for keys in chosen}


def managed(db: Connection, caller: Caller, name: str | None, *conditions: ColumnElement[bool]) -> Sequence[Table]:
    """All that the caller manages, or just the one named."""
    if name is None:
        return catalog.where(db, rights.held_by(caller, "manage"), *conditions)
    table = rights.require(db, caller, TableName.parse(name, caller.tenant), "manage", any_kind=True)
    return catalog.where(db, tables.c.id == table.id, *conditions)


def described(table: Table, entries: dict[Keys, Entry]) -> list[Finding]:
    return [Finding(table=table.name, path=written(keys), **entries[keys]) for keys in sorted(entries)]


def _in_state(db: Connection, table: Table, state: State | None) -> Sequence[Finding]:
    entries = ledger.entries_of(db, table).items()
    return described(table, {keys: each for keys, each in entries if state in (None, each["state"])})


def _require_rows(table: Table) -> None:
    if table.kind == "view":
        raise InvalidRequest(
            f"{table.name!r} is a view, and has the findings and masks of its tables. Name one of those."
        )


def _missed_field(table: Table, model: Model, path: object, meant: set[Keys], kind: str | None) -> Keys:
    fields = [keys_of(field.path) for typed in model.tables for field in typed.fields]
    inside = (
        (*field, *keys[len(field) :])
        for keys in sorted(meant)
        for field in fields
        if folded(keys[: len(field)]) == folded(field)
    )
    if (found := next(inside, None)) is None:
        raise NotFound(f"{table.name!r} has no field {str(path)[:300]!r}.")
    if kind is None:
        raise NotFound(f"{table.name!r} has no finding on {str(path)[:300]!r}. To add one, confirm it with a kind.")
    return found
