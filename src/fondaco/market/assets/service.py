"""The use of each kind of asset. Every one begins with the agreement."""

import asyncio
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, cast

import msgspec

from fondaco.core.errors import AccessDenied, InvalidRequest
from fondaco.core.jobs import Job
from fondaco.engine.quoting import fold
from fondaco.market.assets.confinement import Confinement
from fondaco.market.assets.credentials import Credentials
from fondaco.market.assets.decisions import Decision
from fondaco.market.assets.endpoints import Endpoint
from fondaco.market.assets.entities import LogicalModel
from fondaco.market.assets.following import Following
from fondaco.market.assets.forwarding import Forwarding
from fondaco.market.assets.leave import Leave, Spec, Wanted, leave_for
from fondaco.market.assets.packages import DbtPackage
from fondaco.market.assets.promises import require_usable
from fondaco.market.assets.queries import Algorithm, Chart
from fondaco.market.assets.questions import Plan, Question
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.assets.trials import require_bound
from fondaco.market.tools import Tools
from fondaco.sql.models import Deliver

_EXACT = msgspec.json.Decoder(float_hook=Decimal)


class Uses:
    def __init__(self, tools: Tools) -> None:
        self._store = tools.store
        self._activity = tools.usage.activity
        self._confinement = Confinement(tools)
        self.credentials = Credentials(tools.store, tools.vault)
        self.following = Following(tools, self._confinement)
        self._forwarding = Forwarding(tools, self.credentials)
        tools.products.after_change += [require_usable, partial(require_bound, tools.machinery)]

    def jobs(self) -> list[Job]:
        return []

    async def call(self, wanted: Wanted, body: bytes) -> dict[str, Any]:
        """`body` is JSON, and reaches an endpoint as it is."""
        leave: Leave[AssetSpec] = await self._leave(wanted, Endpoint, Algorithm)
        if not isinstance(spec := leave.spec, Algorithm):
            return {"version": leave.version, "output": await self._forwarding.call(cast(Leave[Endpoint], leave), body)}
        found = await self._confinement.rows(leave, *spec.bound(_EXACT.decode(body)))
        rows = [dict(zip((column.name for column in found.columns), row, strict=True)) for row in found.rows]
        if spec.expression and len(rows) != 1:
            raise InvalidRequest(f"The expression of {wanted.asset!r} gives {len(rows)} values, not one.")
        return {"version": leave.version, "output": rows[0]["value"] if spec.expression else rows}

    async def chart(self, wanted: Wanted, parameters: Mapping[str, Any]) -> dict[str, Any]:
        leave = await self._leave(wanted, Chart)
        drawn = [*filter(None, [leave.spec.x, leave.spec.series]), *leave.spec.y]
        found = await self._confinement.rows(leave, *leave.spec.bound(parameters), drawn)
        return {"version": leave.version, **leave.spec.drawing(), "columns": found.columns, "rows": found.rows}

    async def decide(self, wanted: Wanted, records: Sequence[object]) -> dict[str, Any]:
        leave = await self._leave(wanted, Decision)
        found = await self._confinement.rows(leave, *await asyncio.to_thread(leave.spec.bound, records))
        if len(found.rows) != len(records):
            raise InvalidRequest(f"A condition of {wanted.asset!r} does not give one value for each record.")
        decisions = [leave.spec.outcome(msgspec.json.decode(row[0])) for row in found.rows]
        return {"version": leave.version, "decisions": decisions}

    async def answer(self, wanted: Wanted, question: Question, deliver: Deliver) -> None:
        leave = await self._leave(wanted, LogicalModel)
        plan = await asyncio.to_thread(Plan, leave.spec, question)
        async with self._confinement.opened(leave, plan.sql, plan.parameters) as opened:
            tables = zip(opened.names, opened.opens.relations, strict=True)
            masked = {(name, fold(column)) for name, relation in tables for column in relation.masked}
            if keys := masked & plan.keys:
                raise AccessDenied(
                    f"{'.'.join(min(keys))} is masked for you, so a join by it would pair the wrong rows."
                )
            await opened.run.stream(opened.opens, question.format, deliver)

    def package(self, wanted: Wanted) -> bytes:
        leave = leave_for(self._store, wanted, DbtPackage)
        archive = leave.spec.archive()
        leave.meter(self._activity, len(archive))
        return archive

    async def _leave(self, wanted: Wanted, *kinds: type[Spec]) -> Leave[Spec]:
        return await asyncio.to_thread(lambda: leave_for(self._store, wanted, *kinds))
