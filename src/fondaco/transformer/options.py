"""What an owner can say about a stream's typed tables."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from fondaco.core.models import Input
from fondaco.tables.paths import WrittenPath, parse_path
from fondaco.transformer.column_types import DECIMAL, EPOCHS, TIMESTAMPTZ
from fondaco.transformer.naming import is_plain

COLUMNS = "columns"
_TYPES = ("VARCHAR", "JSON", "BOOLEAN", "BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIMESTAMPTZ", *EPOCHS, COLUMNS)
_SPELLINGS = {re.sub(r"\s", "", name.upper()): name for name in (*_TYPES, TIMESTAMPTZ)} | {"TIMESTAMPTZ": TIMESTAMPTZ}


def _known_type(written: str) -> str:
    name = re.sub(r"\s", "", written.upper())
    if (decimal := DECIMAL.fullmatch(name)) and max(int(decimal[2]), 1) <= int(decimal[1]) <= 38:
        return f"DECIMAL({int(decimal[1])},{int(decimal[2])})"
    if name not in _SPELLINGS:
        raise ValueError(f"choose one of DECIMAL(p,s), {', '.join(_TYPES)}")
    return _SPELLINGS[name]


def _plain_name(name: str) -> str:
    if not is_plain(name.lower()):
        raise ValueError("a name starts with a letter, has up to 63 letters, digits and underscores, and is no keyword")
    return name.lower()


def _outside_arrays(path: str | list[str | None]) -> str | list[str | None]:
    if None in parse_path(path):
        raise ValueError("this path must not lead through an array")
    return path


EventPath = Annotated[WrittenPath, AfterValidator(_outside_arrays)]


class Override(Input, frozen=True):
    path: WrittenPath
    name: Annotated[str, AfterValidator(_plain_name)] | None = Field(default=None, description="Of the column.")
    table: Annotated[str, AfterValidator(_plain_name)] | None = Field(
        default=None, description="For an array: what follows `stream__` in its table's name."
    )
    type: Annotated[str, AfterValidator(_known_type)] | None = Field(
        default=None, description="A SQL type, an epoch's unit, or `columns` for an object that is no map."
    )


class Deduplication(Input, frozen=True):
    """The typed tables keep the first of equal events. The raw table keeps all."""

    by: Literal["content"] | Annotated[list[EventPath], Field(min_length=1, max_length=16)]


class Deletion(Input, frozen=True):
    path: EventPath
    equals: bool | int | str = True


class Latest(Input, frozen=True):
    key: list[EventPath] = Field(min_length=1, max_length=16)
    version: EventPath | None = Field(default=None, description="Highest is newest. By default, arrival decides.")
    deleted: Deletion | None = Field(default=None, description="Which events delete their key.")
    merge: bool = Field(default=False, description="Take each field from the newest event that has a value for it.")
    debezium: bool = Field(default=False, description="Change events; `key` is then a path within the row.")

    @model_validator(mode="after")
    def _one_way_to_delete(self) -> Self:
        if self.debezium and self.deleted:
            raise ValueError("Debezium events say themselves what they delete; leave out `deleted`")
        return self


class Modelling(Input, frozen=True):
    """What is omitted stays as it is; null clears."""

    overrides: list[Override] | None = Field(default=None, max_length=10_000)
    dedup: Deduplication | None = None
    latest: Latest | None = None
    cluster_by: list[EventPath] | None = Field(
        default=None, max_length=4, description="Fields to sort the typed table by. A masked one is left out."
    )
