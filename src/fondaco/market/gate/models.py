from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from fondaco.core.errors import Conflict
from fondaco.core.models import Input, Model

_Name = Annotated[str, Field(min_length=1, max_length=300)]
_TOLD = 10


class Break(Model, frozen=True):
    table: str | None = Field(description="Null for one that you do not manage.")
    reason: str
    consumers: list[str]

    def __str__(self) -> str:
        if self.table is None:
            return self.reason
        more = f" and {len(self.consumers) - _TOLD} more" * (len(self.consumers) > _TOLD)
        return f"In {self.table}, {self.reason}, which breaks {', '.join(self.consumers[:_TOLD])}{more}."


class BreakingChange(Conflict):
    code = "breaking_change"

    def __init__(self, breaks: Sequence[Break]) -> None:
        self.breaks = breaks
        told = [*map(str, breaks[:_TOLD]), *[f"There are {len(breaks) - _TOLD} more."] * (len(breaks) > _TOLD)]
        super().__init__(
            f"The change would break another tenant. {' '.join(told)} Make it in a new table and serve that beside "
            "the old with `fondaco versions supersede OLD NEW`, or revoke their access first."
        )

    def problem(self) -> dict[str, Any]:
        return super().problem() | {"breaks": [each.model_dump() for each in self.breaks[:100]]}


class Verdict(Model, frozen=True):
    breaks: list[Break] = Field(description="Empty if the change would pass.")


class Proposal(Input, frozen=True):
    sql: list[str] = Field(default=[], max_length=100, description="Scripts, as if run one after the other.")
    built: dict[_Name, _Name] = Field(
        default={}, max_length=100, description="Schemas of a trial build, each with the schema that it would replace."
    )


class SuccessionRequest(Input, frozen=True):
    successor: _Name = Field(description="A table, view or stream of the same owner.")
    sunset_at: Annotated[AwareDatetime, Field(lt=datetime(9999, 1, 1, tzinfo=UTC))] | None = Field(
        default=None, description="When the old one's grants end. By default, after the notice that is due."
    )
    renamed: dict[_Name, _Name | None] = Field(
        default={}, max_length=5000, description="Columns' names in the successor, for grants and masks; null if gone."
    )


class Succession(Model, frozen=True):
    table: str
    successor: str
    announced_at: datetime
    sunset_at: datetime
    has_ended: bool
