"""What depends on what. Each answer includes every change and query that came before it."""

import asyncio
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection

from fondaco.access import rights
from fondaco.access.models import Right
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.governed.workspace import full_name
from fondaco.identity.models import Caller
from fondaco.lineage import index
from fondaco.lineage.activity import Access, Use, Wanted
from fondaco.lineage.clusters import clusters_of
from fondaco.lineage.exploring import starts
from fondaco.lineage.exploring.exploration import Exploration
from fondaco.lineage.exploring.models import Hub, Scene, SceneQuestion
from fondaco.lineage.fields import typed_columns
from fondaco.lineage.impact import Assessment
from fondaco.lineage.inquiry import Inquiry
from fondaco.lineage.links import Node, Window, overlap
from fondaco.lineage.models import ClusterQuestion, Clusters, Direction, Graph, GraphQuestion, Impact, Period, Question
from fondaco.lineage.neighbours import Neighbours
from fondaco.lineage.survey import Survey
from fondaco.lineage.tracing import Tracing
from fondaco.lineage.walk import Spot, Walk
from fondaco.sql.writes.writing import Machinery
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.paths import Keys
from fondaco.transformer.service import Transformer
from fondaco.usage.records import Records

_MAX_USES, _USES_A_NODE, _MAX_SPOTS = 50_000, 5, 100_000
_MAX_USES_IN_SCENE, _MAX_READERS = 2000, 4


class Lineage:
    def __init__(self, machinery: Machinery, records: Records, transformer: Transformer) -> None:
        self._store: Store = machinery.store
        self._keep = timedelta(days=machinery.settings.usage.keep_days)
        self._records = records
        self._transformer = transformer
        self._readers = asyncio.Semaphore(_MAX_READERS)

    async def graph(self, caller: Caller, name: str, direction: Direction, asked: GraphQuestion) -> Graph:
        downstream = direction == "downstream"
        async with self._inquiry(caller, name, None, asked) as inquiry:
            tracing = Tracing(inquiry, downstream=downstream, by_column=asked.level == "column")
            wanted, uses = await asyncio.to_thread(tracing.begin), list[Use]()
            most = _USES_A_NODE * asked.limit
            if asked.usage:
                access: Access = "read" if downstream else "write"
                uses += await wanted.uses(self._records, inquiry.window, caller, access, most)
            graph = await asyncio.to_thread(tracing.finish, wanted, uses)
        return graph.model_copy(update={"cut_by": sorted({*graph.cut_by, *_cut(uses, most)})})

    async def scene(self, caller: Caller, name: str, asked: SceneQuestion) -> Scene:
        """Both sides of a table at once, as far as the caller has unfolded them."""
        async with self._inquiry(caller, name, None, Question(since=asked.since, until=asked.until)) as inquiry:
            exploration = Exploration(inquiry, asked)
            wanted = await asyncio.to_thread(exploration.begin)
            sides: dict[Direction, Access] = {"upstream": "write", "downstream": "read"} if asked.usage else {}
            fetch = partial(wanted.uses, self._records, inquiry.window, caller, limit=_MAX_USES_IN_SCENE)
            uses = dict(zip(sides, await asyncio.gather(*map(fetch, sides.values())), strict=True))
            scene = await asyncio.to_thread(exploration.finish, uses)
        scene.has_more_than_counted |= any(_cut(each, _MAX_USES_IN_SCENE) for each in uses.values())
        return scene

    def tables(self, caller: Caller, words: str, after: str, limit: int) -> Sequence[Table]:
        """Those that the caller may ask about, with all of the words in their names."""
        with self._store.read() as db:
            return starts.named(db, caller, words, after, limit)

    def hubs(self, caller: Caller, limit: int) -> list[Hub]:
        """The caller's tables from which the most is made. It waits for one batch of changes at most."""
        index.advance(self._store)
        with self._store.read() as db:
            return starts.hubs(db, caller, limit)

    async def impact(self, caller: Caller, name: str, asked: Question) -> Impact:
        """For those who manage the table."""
        async with self._inquiry(caller, name, "manage", asked) as inquiry:
            assessment = Assessment(inquiry)
            wanted = await asyncio.to_thread(assessment.begin)
            uses = await wanted.uses(self._records, inquiry.window, caller, "read", _MAX_USES, summed=True)
            impact = await asyncio.to_thread(assessment.finish, wanted, uses)
        return impact.model_copy(update={"cut_by": sorted({*impact.cut_by, *_cut(uses)})})

    async def clusters(self, caller: Caller, asked: ClusterQuestion) -> Clusters:
        """In the part of the graph that the caller may see."""
        await asyncio.to_thread(self.catch_up)
        async with self._reading() as db:
            survey = await asyncio.to_thread(Survey, db, caller, self._window(asked))
            for access in ("read", "write") if asked.usage else ():
                uses = await survey.wanted.uses(self._records, survey.window, caller, access, _MAX_USES)
                survey.add_uses(uses, is_cut=bool(_cut(uses)))
        return await asyncio.to_thread(clusters_of, survey.pairs, asked.limit, is_cut=survey.is_cut)

    def dependents(self, table: Table, keys: Keys = ()) -> Walk:
        """For the platform's own use: nothing is hidden. See the answer's `reached`, `steps` and `cut_by`."""
        self.catch_up()
        node, window = Node("table", table.name, table.owner_id), self._window(Period())
        with self._store.read() as db:
            typed = typed_columns(db, table.id, table.name, window)
            typed_as = {(each.suffix, each.name) for each in typed if overlap(each.keys, keys)}
            walk = Walk(Neighbours(db, window), "impact", True, _MAX_SPOTS, _MAX_SPOTS, typed_as=typed_as)
            walk.start([Spot(node, keys)])
            walk.neighbours.places.fetch([table.name])
        return walk

    async def readers(self, table: Table, keys: Keys = ()) -> Sequence[Use]:
        """For the platform's own use: all who read those keys, or what is made of them, in the last 30 days."""
        walk = await asyncio.to_thread(self.dependents, table, keys)
        wanted = Wanted(walk.neighbours.places, dict.fromkeys(walk.reached, True))
        uses = await wanted.uses(self._records, walk.neighbours.window, None, "read", 2 * _MAX_SPOTS, summed=True)
        return [each for each in uses if each.tag is None]

    def catch_up(self) -> None:
        while index.advance(self._store):
            pass

    def run(self, stopping: threading.Event) -> None:
        # The pause lets other writers in.
        while index.advance(self._store) and not stopping.wait(0.005):
            pass
        index.forget_before(self._store, self._store.clock.now() - self._keep)

    def _window(self, period: Period) -> Window:
        return Window.of(period, self._store.clock.now())

    @asynccontextmanager
    async def _inquiry(self, caller: Caller, name: str, right: Right | None, asked: Question) -> AsyncIterator[Inquiry]:
        def begin(db: Connection) -> Inquiry:
            wanted = full_name(caller, name)
            table, _ = rights.holdings(db, caller, wanted, right, parts=True, any_kind=True)
            if table.is_temporary:
                raise TableNotFound(wanted)
            if table.kind == "stream":
                # Events that have not been looked at yet may bring new columns.
                self._transformer.states([table], Scope())
            self.catch_up()
            return Inquiry(db, caller, table, str(wanted).removeprefix(table.name), asked, self._window(asked))

        async with self._reading() as db:
            yield await asyncio.to_thread(begin, db)

    @asynccontextmanager
    async def _reading(self) -> AsyncIterator[Connection]:
        """A question keeps its connection while it waits for a worker, so only a few are open at a time."""
        async with self._readers:
            with ExitStack() as stack:
                yield await asyncio.to_thread(stack.enter_context, self._store.read())


def _cut(uses: Sequence[Use], most: int = _MAX_USES) -> list[str]:
    return ["limit"] if len(uses) >= most else []
