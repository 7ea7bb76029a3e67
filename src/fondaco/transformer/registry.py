"""The durable side of typing: each stream's shape, names and model, and the list of its cached segments."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, insert, select, update

from fondaco.core.errors import InvalidRequest
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Store, Transaction, platform_in
from fondaco.identity.principals import people_of
from fondaco.streams.service import schema_text
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.paths import Path, format_path
from fondaco.transformer import contracted, history
from fondaco.transformer.layout import outdated
from fondaco.transformer.model import Model, TypedTable
from fondaco.transformer.naming import Names
from fondaco.transformer.options import Modelling
from fondaco.transformer.recipe import Recipe, recipe_for
from fondaco.transformer.schema import registries, segments
from fondaco.transformer.segments import Segment
from fondaco.transformer.shape import Shape

_IS_LIVE = segments.c.retired_at.is_(None)
_ROW = select(registries).where(registries.c.table_id == bindparam("id"))
# One statement, so that the segments are those of the version.
_VERSION_AND_SEGMENTS = (
    select(registries.c.version, segments.c.segment)
    .outerjoin(segments, (segments.c.table_id == registries.c.table_id) & _IS_LIVE)
    .where(registries.c.table_id == bindparam("id"))
)
_RECENT_STATES = 256
_SEGMENT = msgspec.json.Decoder(Segment)
_MODEL = msgspec.json.Decoder(Model)


class State:
    """One version of a registry. It is shared between threads, so its shape must be copied to be changed."""

    def __init__(self, row: dict[str, Any]) -> None:
        self.row = row
        self.version: int = row["version"]
        self.epoch: int = row["epoch"]
        self.removal: int = row["removal"]

    @cached_property
    def options(self) -> Modelling:
        return Modelling.model_validate_json(self.row["options"])

    @cached_property
    def shape(self) -> Shape:
        return Shape.decode(self.row["shape"])

    @cached_property
    def model(self) -> Model:
        return _MODEL.decode(self.row["model"])

    @cached_property
    def settled_model(self) -> Model:
        """While typing starts again, the model from before: that has the fields which are yet to be met anew."""
        return _MODEL.decode(self.row["model_before"]) if self.row["model_before"] else self.model


class Registry:
    def __init__(self, store: Store, max_columns: int) -> None:
        # The types that contracts hold a stream's columns to. Call `configure` when they have changed.
        self.contracted: Callable[[Connection, Table], Mapping[Path, str]] = lambda _db, _table: {}
        self._store = store
        self._max_columns = max_columns
        empty = Shape(max_columns).encode()
        self._blank = {
            "version": 0,
            "epoch": 0,
            "removal": 0,
            "options": "{}",
            "seed": empty,
            "shape": empty,
            "names": Names().encode(),
            "model": msgspec.json.encode(Model()),
            "model_before": None,
        }
        self._recent: dict[str, State] = {}

    def state(self, table_id: str, within: Transaction | None = None) -> State:
        if within:
            return self.state_in(within.db, table_id)
        with self._store.read() as db:
            return self.state_in(db, table_id)

    def load(self, table_id: str) -> tuple[State, list[Segment]]:
        """The present state, with its segments in order."""
        while True:
            with self._store.read() as db:
                rows = db.execute(_VERSION_AND_SEGMENTS, {"id": table_id}).all()
            version = rows[0].version if rows else 0
            state = self._recent.get(table_id)
            if state is None or state.version != version:
                if len(self._recent) >= _RECENT_STATES:
                    self._recent.clear()
                state = self._recent[table_id] = self.state(table_id)
            if state.version == version:
                found = [_SEGMENT.decode(row.segment) for row in rows if row.segment]
                return state, sorted(found, key=lambda segment: segment.first_id)

    def states(self, table_ids: Sequence[str]) -> dict[str, State]:
        """Enough of each to list its tables."""
        wanted = [registries.c[name] for name in ("table_id", "version", "epoch", "removal", "options", "model")]
        found = dict.fromkeys(table_ids, State(self._blank))
        with self._store.read() as db:
            for start in range(0, len(table_ids), 5000):
                rows = db.execute(select(*wanted).where(registries.c.table_id.in_(table_ids[start : start + 5000])))
                found |= {row.table_id: State(dict(row._mapping)) for row in rows}
        return found

    def needing_work(self) -> list[str]:
        with self._store.read() as db:
            return list(db.scalars(select(registries.c.table_id).where(registries.c.needs_work)))

    def recipe(self, db: Connection, table: Table, options: Modelling) -> Recipe:
        schema, held = schema_text(db, table), self.contracted(db, table)
        return recipe_for(options, msgspec.json.decode(schema) if schema else None, self._max_columns, held)

    def model_apart(self, table: Table, state: State, known: Shape) -> Model:
        """A model with today's names, of which nothing is kept."""
        with self._store.read() as db:
            return self.recipe(db, table, state.options).model(known, Names.decode(state.row["names"]))

    def configure(self, tx: Transaction, table: Table, change: Modelling) -> list[str]:
        """Apply an owner's options and the stream's present schema. Returns the options that changed."""
        state = self.state_in(tx.db, table.id)
        changed = {name: getattr(change, name) for name in change.model_fields_set & Modelling.model_fields.keys()}
        changed = {name: value for name, value in changed.items() if getattr(state.options, name) != value}
        options = state.options.model_copy(update=changed)
        recipe, old_seed = self.recipe(tx.db, table, options), Shape.decode(state.row["seed"])
        if not changed and not state.version and recipe.seed == old_seed:
            return []
        _check_names(recipe, Names.decode(state.row["names"]))
        values: dict[str, Any] = {"options": options.model_dump_json(), "seed": recipe.seed.encode()}
        known = contracted.adopted(state.shape, recipe)
        if _only_adds(old_seed, recipe.seed, known):
            values |= {"needs_work": True} if "cluster_by" in changed else {}
            known.join(recipe.seed)
            self._save(tx, table, state, known, recipe, **values)
        else:
            self._start_again(tx, table, state, recipe, **values)
        return sorted(changed)

    def reset(self, table: Table, seen: State, removal: int) -> None:
        """Forget what the events showed, since some of them are gone or the limit is higher. Names stay."""
        with self._store.transaction() as tx:
            if (state := self.state_in(tx.db, table.id)).epoch == seen.epoch:
                recipe = self.recipe(tx.db, table, state.options)
                self._start_again(tx, table, state, recipe, removal=removal, seed=recipe.seed.encode())

    def forget(self, table: Table, is_erased: Callable[[str], bool]) -> list[str]:
        """Start again, with no trace of the keys that are erased. Returns the ids of all segments so far."""

        def stays(path: Sequence[str | None]) -> bool:
            return not any(step and is_erased(step) for step in path)

        with self._store.transaction() as tx:
            state = self.state_in(tx.db, table.id)
            before = _MODEL.decode(state.row["model_before"] or state.row["model"])
            kept = tuple(
                TypedTable(each.suffix, each.path, tuple(field for field in each.fields if stays(field.path)))
                for each in before.tables
                if stays(each.path)
            )
            clean = {
                "names": Names.decode(state.row["names"]).only(stays).encode(),
                "model_before": msgspec.json.encode(Model(kept, before.is_full)),
            }
            recipe = self.recipe(tx.db, table, state.options)
            self._start_again(tx, table, State(state.row | clean), recipe, seed=recipe.seed.encode())
            history.keep_only(tx, table, stays)
            own = segments.c.table_id == table.id
            # Their names of columns go too, but their ids must outlast a crash until their files are gone.
            tx.db.execute(update(segments).where(own).values(segment=b""))
            return list(tx.db.scalars(select(segments.c.id).where(own)))

    def commit(
        self,
        table: Table,
        seen: State,
        shapes: Iterable[Shape] = (),
        added: Sequence[tuple[Segment, Shape]] = (),
        replaced: Sequence[Segment] = (),
    ) -> bool:
        """Join in what was met, and swap segments. False if the work was overtaken; then nothing changed."""
        with self._store.transaction() as tx:
            state = self.state_in(tx.db, table.id)
            live = self._live(tx, table) if added or replaced else {}
            if state.epoch != seen.epoch or not all(live.pop(each.id, None) for each in replaced):
                return False
            if any(
                new.first_id <= old.last_id and old.first_id <= new.last_id for new, _ in added for old in live.values()
            ):
                return False
            known = state.shape.copy()
            for met in (*shapes, *(shape for _, shape in added)):
                if met != known:
                    known.join(met)
            if state.shape.full and len(known.nodes) < len(state.shape.nodes):
                # An object has turned out to be a map, so there is room for the fields that were left out.
                recipe, start = self.recipe(tx.db, table, state.options), known.only_whole()
                start.join(recipe.seed)
                self._start_again(tx, table, state, replace(recipe, seed=start))
                return False
            if known != state.shape or not state.version:
                self._save(tx, table, state, known, self.recipe(tx.db, table, state.options))
            for segment, then in added:
                stale = frozenset(outdated(then, known))
                data = msgspec.json.encode(msgspec.structs.replace(segment, outdated=stale))
                tx.db.execute(insert(segments).values(id=segment.id, table_id=table.id, segment=data))
                if stale:
                    tx.db.execute(update(registries).where(registries.c.table_id == table.id).values(needs_work=True))
            tx.db.execute(update(segments).where(segments.c.id.in_([s.id for s in replaced])).values(retired_at=tx.now))
            return True

    def settle(self, table: Table, seen: State) -> None:
        """Note that the shape covers every event again, and enter the net change in the history."""
        with self._store.transaction() as tx:
            state = self.state_in(tx.db, table.id)
            if state.epoch == seen.epoch and state.row["model_before"]:
                history.record(tx, table, _MODEL.decode(state.row["model_before"]), state.model)
                self._write(tx, table, state, model_before=None)

    def finish_work(self, table: Table, seen: State) -> None:
        with self._store.transaction() as tx:
            if not any(segment.outdated for segment in self._live(tx, table).values()):
                unchanged = (registries.c.table_id == table.id) & (registries.c.version == seen.version)
                tx.db.execute(update(registries).where(unchanged).values(needs_work=False))

    def state_in(self, db: Connection, table_id: str) -> State:
        row = db.execute(_ROW, {"id": table_id}).mappings().first()
        return State(dict(row or self._blank))

    def _live(self, tx: Transaction, table: Table) -> dict[str, Segment]:
        rows = tx.db.execute(select(segments).where(segments.c.table_id == table.id, _IS_LIVE))
        return {row.id: _SEGMENT.decode(row.segment) for row in rows}

    def _start_again(self, tx: Transaction, table: Table, state: State, recipe: Recipe, **values: Any) -> None:
        tx.db.execute(update(segments).where(segments.c.table_id == table.id, _IS_LIVE).values(retired_at=tx.now))
        values |= {"epoch": state.epoch + 1, "model_before": state.row["model_before"] or state.row["model"]}
        self._save(tx, table, state, recipe.seed, recipe, needs_work=True, **values)

    def _save(self, tx: Transaction, table: Table, state: State, known: Shape, recipe: Recipe, **values: Any) -> None:
        names = Names.decode(state.row["names"])
        model = recipe.model(known, names)
        if widened := outdated(state.shape, known):
            for segment in self._live(tx, table).values():
                data = msgspec.json.encode(msgspec.structs.replace(segment, outdated=segment.outdated | widened))
                tx.db.execute(update(segments).where(segments.c.id == segment.id).values(segment=data))
                values["needs_work"] = True
        if not (state.row | values)["model_before"]:
            history.record(tx, table, state.model, model)
        contracted.report_surprises(tx, table, state.shape, known, recipe)
        if model.is_full and not state.model.is_full:
            catalog.record(tx, platform_in(table.tenant_id), "stream.column_limit_reached", table, limit=known.limit)
            text = f"{table.name} has reached its limit of columns. New fields stay in its raw table alone."
            notify(tx, people_of(tx.db, [table.owner_id]), "stream.column_limit_reached", table.name, text)
        encoded = {"shape": known.encode(), "names": names.encode(), "model": msgspec.json.encode(model)}
        self._write(tx, table, state, **encoded, **values)

    def _write(self, tx: Transaction, table: Table, state: State, **values: Any) -> None:
        values["version"] = state.version + 1
        if state.version:
            tx.db.execute(update(registries).where(registries.c.table_id == table.id).values(**values))
        else:
            tx.db.execute(insert(registries), {**self._blank, "table_id": table.id, "needs_work": False, **values})


def _only_adds(old_seed: Shape, new_seed: Shape, known: Shape) -> bool:
    """Whether what the events showed so far still holds under the new seed, so that the cache can stay."""
    joined = new_seed.copy()
    joined.join(old_seed)
    if joined != new_seed or old_seed.hashes_content != new_seed.hashes_content:
        return False
    return new_seed == old_seed or (not known.full and known.can_adopt(new_seed))


def _check_names(recipe: Recipe, names: Names) -> None:
    names.given |= recipe.names
    for key, name in recipe.names.items():
        if rival := names.holder(key, name):
            raise InvalidRequest(f"The name {name!r} belongs to {format_path(rival[0])[:300]!r}. Rename that too.")
