"""The links that a table's or a view's definition states. A source that has been dropped is bridged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from sqlalchemy import Connection, select

from fondaco.engine.quoting import fold
from fondaco.lineage import builds
from fondaco.lineage.builds import Build, Places
from fondaco.lineage.links import Flow, Node, packed
from fondaco.lineage.schema import links
from fondaco.lineage.statements import Statement, by_name
from fondaco.tables import catalog, heads
from fondaco.tables.definition import Ancestor, Definition, Origin, ViewQuery
from fondaco.tables.schema import tables


class Derivation:
    def __init__(self, db: Connection, places: Places, build: Build, definition: Definition) -> None:
        self._db = db
        self._places = places
        self._build = build
        self._definition = definition
        self._origins = [(origin, column.key) for column in definition.columns for origin in column.origins]
        self._read = self._directly_read()
        self._builds: dict[str, Build] = {}
        self._nodes: dict[Ancestor, Node] = {}
        self._find(self._read | {each.table for each, _ in self._origins})
        self._find({step.table for each, _ in self._origins for step in each.via})

    def drops(self) -> set[datetime]:
        """The moments at which it may come to state something else."""
        return {each.dropped_at for each in self._builds.values() if each.dropped_at}

    def renamed(self) -> dict[str, list[str]] | None:
        columns = self._definition.columns
        former = {fold(name) for column in columns for name in column.former_names}
        meant = {old: [c.key for c in columns if old in (c.key, *map(fold, c.former_names))] for old in former}
        return meant or None

    def at(self, moment: datetime) -> Iterator[Statement]:
        view = self._definition.view
        return self._of_view(view) if view else self._of_table(moment)

    def _of_view(self, view: ViewQuery) -> Iterator[Statement]:
        for source in self._read:
            flows = [_flow(each, to) for each, to in self._origins if each.table == source and not each.via]
            shown, own_name = {(flow.suffix, flow.column) for flow in flows}, source.name.rpartition(".")[2]
            for use in view.uses:
                if f"{(name := use.reference.parts[-1].lower())}__".startswith(f"{own_name}__"):
                    named = {(name.removeprefix(own_name), column) for column in use.columns or ()}
                    flows += [Flow(suffix, column, None, "named") for suffix, column in named - shown]
            node = by_name(self._places, source.name, source.owner_id)
            yield Statement(node, self._build.node, "view", packed(flows))

    def _of_table(self, moment: datetime) -> Iterator[Statement]:
        def is_gone(table: Ancestor) -> bool:
            return self._places.is_dropped(self._nodes[table], moment)

        flows: dict[Ancestor, list[Flow]] = defaultdict(list)
        for origin, to in self._origins:
            if all(is_gone(step.table) for step in origin.via):
                flows[origin.table].append(_flow(origin, to))
        sources, waiting = set(flows), set(self._read)
        passed: set[Ancestor] = set()
        while waiting:
            passed |= waiting
            waiting = {each for table in waiting if is_gone(table) for each in self._last_sources(table)} - passed
            self._find(waiting)
        for source in (each for each in sources | passed if not is_gone(each)):
            yield Statement(self._nodes[source], self._build.node, "derived", packed(flows[source]), source.id)

    def _directly_read(self) -> set[Ancestor]:
        """A definition also lists what its sources were made from, where that has another owner."""
        listed = {each.table for each in self._definition.sources}
        inherited = set()
        if len({each.owner_id for each in listed}) > 1:
            owners = {each.id: each.owner_id for each in listed}
            for table_id, head in heads.heads_of(self._db, owners).items():
                inherited |= {each.table for each in head.definition.sources if each.table.owner_id != owners[table_id]}
        return listed - inherited | {origin.table for origin, _ in self._origins if not origin.via}

    def _last_sources(self, table: Ancestor) -> list[Ancestor]:
        if (build := self._builds.get(table.id)) is None:
            return []
        at_the_end = links.c.is_stated | (links.c.until >= (build.dropped_at or build.created_at))
        wanted = select(links).where(links.c.stated_by == table.id, links.c.source_kind == "table", at_the_end)
        return [Ancestor(row.source_build or "", row.source, row.source_scope) for row in self._db.execute(wanted)]

    def _find(self, ancestors: Iterable[Ancestor]) -> None:
        wanted = [each for each in ancestors if each not in self._nodes]
        ids = {each.id for each in wanted}
        self._builds |= {each.id: each for each in builds.by_ids(self._db, ids)}
        if missing := ids - self._builds.keys():
            # Renamed since, so the record under its present name is still to come.
            late = builds.note(self._db, catalog.where(self._db, tables.c.id.in_(missing)), {})
            self._builds |= {each.id: each for each in late}
            self._places.forget(each.name for each in late)
        for each in wanted:
            build = self._builds.get(each.id)
            self._nodes[each] = build.node if build else Node("table", each.name, each.owner_id)
        self._places.fetch(self._nodes[each].name for each in wanted)


def _flow(origin: Origin, to: str) -> Flow:
    return Flow(origin.suffix, origin.column, origin.keys, origin.how, to)
