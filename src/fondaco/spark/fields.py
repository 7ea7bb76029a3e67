"""The columns that a query's names can mean, each with what it is made from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from fondaco.engine.models import How, Read

Reads = frozenset[Read]


class Unsure(Exception):
    pass


class Field(NamedTuple):
    table: str
    # None where Spark makes it up, so that it could be any.
    name: str | None
    reads: Reads


def key_of(name: str) -> str:
    """Equal for all names that Spark takes to be, and a few more."""
    return name.upper().casefold().replace("\u0307", "")


def read_as(how: How, reads: Iterable[Read]) -> Reads:
    return frozenset(each if each.how == "count" else replace(each, how=how) for each in reads)


def reads_of(fields: Iterable[Field]) -> Reads:
    return frozenset(read for each in fields for read in each.reads)


def keyed(fields: Iterable[Field]) -> list[Field]:
    return [each._replace(name=each.name and key_of(each.name)) for each in fields]


def renamed(fields: list[Field], node: exp.Expr) -> list[Field]:
    names: Sequence[str | None] = node.alias_column_names or [each.name for each in fields]
    if len(names) != len(fields):
        raise Unsure
    return [Field(key_of(node.alias), name, each.reads) for name, each in zip(names, fields, strict=True)]


def named(column: exp.Column, seen: list[Field]) -> Reads:
    """All that Spark could take it for: a table's column, or a field of a struct, in this query or one around it."""
    parts, fields = [key_of(each.name) for each in column.parts], keyed(seen)
    bare = [each for each in fields if each.name in (parts[0], None)]
    qualified = [each for each in fields if parts[1:] and each.table == parts[0] and each.name in (parts[1], None)]
    found = qualified if len(parts) == 2 else bare
    if not bare and not qualified:
        raise Unsure
    is_copy = len(parts) <= 2 and len(found) == len(bare) + len(qualified) and all(each.name for each in found)
    return reads_of(found) if is_copy else read_as("expression", reads_of(bare + qualified))
