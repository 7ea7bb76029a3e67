"""Tables that a new major version supersedes."""

from collections.abc import Iterable

from pydantic import BaseModel
from sqlalchemy import select

from fondaco.governed.workspace import full_name
from fondaco.identity.models import Caller
from fondaco.manifest.kinds.kind import Kind, State, short_table
from fondaco.manifest.run import Run
from fondaco.market.gate.models import SuccessionRequest
from fondaco.market.gate.schema import successions


class Versions(Kind):
    noun, section, entry = "version", "versions", SuccessionRequest

    def key(self, caller: Caller, name: str) -> str:
        return short_table(caller, str(full_name(caller, name)))

    def state_of(self, caller: Caller, record: BaseModel) -> State:
        state = super().state_of(caller, record)
        return state | {"successor": self.key(caller, state["successor"])}

    def present(self, run: Run) -> dict[str, State]:
        own = (successions.c.owner_id.in_(run.caller.acts_as), successions.c.sunset_at > run.tx.now)
        return {
            self.key(run.caller, row.table_name): self.state_of(
                run.caller, SuccessionRequest(successor=row.successor, sunset_at=row.sunset_at, renamed=row.renamed)
            )
            for row in run.tx.db.execute(select(successions).where(*own))
        }

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        request = SuccessionRequest(**wanted)
        if before is None and request.sunset_at and request.sunset_at <= run.tx.now:
            run.note(f"The sunset of {key} has passed, so its entry under `versions` does nothing.")
        else:
            run.services.market.gate.successions.put(run.caller, key, request, run.tx)

    def warnings(self, run: Run, key: str, wanted: State, before: State | None) -> Iterable[str]:
        if before is None:
            yield f"Whoever reads it can read {wanted['successor']} too, and loses the old one at the sunset."


KINDS: list[Kind] = [Versions()]
