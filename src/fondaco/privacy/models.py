from datetime import datetime
from typing import Literal

from pydantic import Field

from fondaco.access.models import Method
from fondaco.core.models import Input, Model
from fondaco.tables.paths import WrittenPath

# An inherited finding is on a column that has a mask of its source's, where it is reviewed.
State = Literal["open", "confirmed", "rejected", "inherited"]


class Finding(Model, frozen=True):
    table: str
    path: WrittenPath
    kind: str
    state: State
    confidence: float
    rule: str
    version: str
    found_at: datetime
    decided_by: str | None
    decided_at: datetime | None


class Review(Input, frozen=True):
    paths: list[WrittenPath] | None = Field(
        default=None, min_length=1, max_length=1000, description="By default, every open finding of the table."
    )


class Confirmation(Review, frozen=True):
    """A field that has a mask keeps it, unless the method or the exempt are given."""

    method: Method | None = None
    unmasked_for: list[str] | None = Field(default=None, max_length=199, description="Besides the table's owner.")
    kind: str | None = Field(default=None, pattern="^[a-z][a-z0-9_]{0,62}$", description="For a field that was missed.")


class Holding(Model, frozen=True):
    table: str
    path: WrittenPath
    kind: str
    state: State
    clear_for: list[str]
    masked_for: list[str]


class RuleText(Input, frozen=True):
    text: str = Field(max_length=200_000)


class RuleFile(Model, frozen=True):
    name: str
    version: str
    text: str
