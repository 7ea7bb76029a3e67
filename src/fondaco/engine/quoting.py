"""Names and text in generated SQL."""

import string
from collections.abc import Iterable

# Starts the name of everything a worker creates in DuckDB.
INTERNAL_PREFIX = "__fondaco_"

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def qualified(parts: Iterable[str]) -> str:
    return ".".join(map(identifier, parts))


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def fold(name: str) -> str:
    """A name as DuckDB compares it. Unlike `str.lower`, it keeps É and é apart."""
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)
