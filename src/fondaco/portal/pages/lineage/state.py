"""What a reader has chosen and unfolded. All of it is in the URL, so a view can be shared."""

from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, BeforeValidator, Field

from fondaco.core.errors import InvalidRequest
from fondaco.lineage.exploring.models import MAX_UNFOLDINGS, SceneQuestion
from fondaco.portal.inputs import checked

Day = Annotated[
    Annotated[date, Field(ge=date(1970, 1, 1), le=date(9998, 1, 1))] | None, BeforeValidator(lambda text: text or None)
]
Unfolding = Annotated[str, Field(pattern="^(upstream|downstream):")]


class Days(BaseModel, frozen=True):
    since: Day = None
    until: Day = None

    @property
    def period(self) -> dict[str, datetime | None]:
        """Both days are included."""
        if self.since and self.until and self.since > self.until:
            raise InvalidRequest("The first day is after the last. Swap them, or leave one empty.")
        return {
            "since": datetime.combine(self.since, time.min, UTC) if self.since else None,
            "until": datetime.combine(self.until, time.max, UTC) if self.until else None,
        }


class State(Days, frozen=True):
    depth: int = Field(default=3, ge=1, le=5)
    usage: bool = False
    columns: bool = False
    view: Literal["graph", "list"] = "graph"
    # Each is a side, a colon and a card's id.
    more: list[Unfolding] = Field(default=[], max_length=MAX_UNFOLDINGS)
    open: list[str] = Field(default=[], max_length=MAX_UNFOLDINGS)
    # The card in the side panel, and its chosen column.
    on: str | None = None
    column: str | None = None

    @property
    def question(self) -> SceneQuestion:
        return checked(
            SceneQuestion,
            **self.period,
            depth=self.depth,
            usage=self.usage,
            unfolded=[each.split(":", 1) for each in self.more],
            opened=self.open,
            opens_all=self.columns,
            chosen=(self.on, self.column) if self.on and self.column else None,
        )

    @property
    def has_room(self) -> bool:
        return max(len(self.more), len(self.open)) < MAX_UNFOLDINGS

    def fields(self, *left_out: str) -> list[tuple[str, Any]]:
        """For a form that changes the rest."""
        values = self.model_dump(exclude_defaults=True, exclude=set(left_out)).items()
        return [(name, each) for name, value in values for each in (value if isinstance(value, list) else [value])]

    def link(self, **changes: Any) -> str:
        """The same table in another state. None removes a choice."""
        parts = self._encoded | {name: _encode(name, value) for name, value in changes.items()}
        return "?" + "&".join(filter(None, parts.values()))

    @cached_property
    def _encoded(self) -> dict[str, str]:
        """A page has thousands of links, and each differs in one or two choices."""
        return {name: _encode(name, value) for name, value in self.model_dump(exclude_defaults=True).items()}


def _encode(name: str, value: Any) -> str:
    return urlencode({name: "true" if value is True else value}, doseq=True, safe=":") if value else ""
