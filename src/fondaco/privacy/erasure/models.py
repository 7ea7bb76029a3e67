from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fondaco.core.models import Input, Model

Action = Literal["remove", "blank"]
MAX_PEOPLE = 10_000


class Identifier(Input, frozen=True):
    field: str | None = Field(
        default=None, max_length=500, description="A column, a path or a kind. Without one, a distinctive value."
    )
    value: str | int = Field(repr=False)


class Person(Input, frozen=True):
    identifiers: list[Identifier] = Field(min_length=1, max_length=20)


People = Annotated[list[Person], Field(min_length=1, max_length=MAX_PEOPLE)]
Names = Annotated[list[str], Field(max_length=1000)]


class SearchRequest(Input, frozen=True):
    people: People
    tables: Names = Field(default=[], description="By default, all that you own. What is derived from them follows.")


class ErasureRequest(SearchRequest, frozen=True):
    blank: Names = Field(default=[], description="Tables whose rows stay, without their personal fields; `*` for all.")


class LiftRequest(Input, frozen=True):
    people: People | None = Field(default=None, description="By default, all of the erasure's.")


class Touched(Model, frozen=True):
    table: str
    action: Action
    rows: int | None = Field(description="The people's own rows. Null in a table that is not yours.")
    mentions: int | None = Field(description="Others' rows, which stay without the mention.")
    older_rows: int | None = Field(description="Of both kinds, in the files that only older versions use.")
    dropped: bool = False


class Gap(Model, frozen=True):
    place: str
    reason: str


class Recipient(Model, frozen=True):
    principal: str
    table: str
    last_read_at: datetime


class Report(Model, frozen=True):
    people: int
    not_found: list[int] = Field(default=[], description="Who is in none of your tables, counted from 1.")
    tables: list[Touched] = Field(default=[])
    also: list[str] = Field(default=[], description="The other places that are cleared.")
    not_traced: list[Gap] = Field(default=[])
    not_reached: list[Gap] = Field(default=[])
    recipients: list[Recipient] = Field(default=[], description="Who has read your tables that hold these people.")


class Erasure(Report, frozen=True):
    id: str
    state: Literal["running", "done"]
    waiting_for: str | None
    requested_by: str
    requested_at: datetime
    ended_at: datetime | None
    suppressed_people: int = Field(description="Those who are still kept out of your streams.")
    suppressed_events: dict[str, int] = Field(description="By stream, for all erasures together.")


class Exported(Model, frozen=True):
    table: str
    rows: list[str] = Field(description="Each as JSON text.")
    withheld: int = Field(description="Rows that masks keep from you.")


class Export(Model, frozen=True):
    tables: list[Exported]
    not_traced: list[Gap]
