"""What the Transformer tells its callers."""

from pydantic import Field

from fondaco.core.models import Model


class StreamField(Model, frozen=True):
    path: list[str | None] = Field(description="A key for each object, and null for each array.")
    table: str
    column: str
    type: str
    description: str
    unfit: bool = Field(description="It holds, as JSON, the values that did not fit an overridden type.")
    masked: bool = Field(description="For you, in whole or in part.")


class Fields(Model, frozen=True):
    fields: list[StreamField]
    notice: str | None = Field(description="Set when some fields have no column.")


class CacheStatus(Model, frozen=True):
    cached_events: int
    outdated_events: int = Field(description="Cached, but with a column in a type that has widened since.")
    segments: int
    stored_bytes: int
