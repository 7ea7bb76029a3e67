from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from fondaco.core.errors import Conflict
from fondaco.core.models import Input, Model

Event = dict[str, Any]
Namespace = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00-\x20]*$")]
Days = Annotated[float, Field(ge=0, le=36_500, description="How far back to begin.")]


class LineageFull(Conflict):
    code = "lineage_full"


class Reported(Model, frozen=True):
    events: int
    edges: int = Field(description="Those that the events describe, whether or not they were known.")


class Forgotten(Model, frozen=True):
    edges: int


class OwnNamespaces(Model, frozen=True):
    namespace: str = Field(description="That of exported datasets.")
    aliases: list[str]


class AliasRequest(Input, frozen=True):
    aliases: list[Namespace] = Field(max_length=20)


class ExportRequest(Input, frozen=True):
    after: str = Field(default="", max_length=2000, description="The `next` of an earlier page.")
    days: Days = 30
    limit: int = Field(default=100, ge=1, le=500, description="Most tables, statements or runs; each has two events.")
    namespace: Namespace | None = Field(default=None, description="For datasets, in place of the platform's own.")
    static: bool = Field(default=True, description="Whether streams and views are described.")


class EventPage(Model, frozen=True):
    events: list[Event]
    next: str = Field(description="Where to go on, now or later.")
    more: bool


class EndpointRequest(Input, frozen=True):
    url: str = Field(description="With no path, `/api/v1/lineage` is added.")
    api_key: str | None = Field(default=None, max_length=8000, pattern=r"^[!-~]+$", repr=False)
    namespace: Namespace | None = None
    static: bool = True
    days: Days | None = Field(default=None, description="By default 30 for a new one; else it goes on where it was.")


class LineageEndpoint(Model, frozen=True):
    name: str
    origin: str
    namespace: str | None
    static: bool
    sent: int
    rejected: int = Field(description="Events that it called invalid, which are not sent again.")
    failures: int = Field(description="Tries in a row that failed.")
    error: str | None
    next_try_at: datetime
