"""The tables that a task's SQL names, read from its words, since it may not bind before it runs."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from fondaco.core.errors import InvalidRequest
from fondaco.engine.errors import InvalidSql, SqlNotAllowed
from fondaco.sql.statements.lexer import Token, split, tokenize
from fondaco.sql.statements.models import Change, Create, Insert, Truncate
from fondaco.sql.statements.parsing import parse

Mention = tuple[Literal["read", "wrote"], tuple[str, ...]]
_AFTER_TABLES = {"select", "where", "group", "order", "having", "qualify", "window", "set", "when", "limit"}
_WITH_FROM = {"extract", "substring", "trim", "overlay"}


def mentions(script: str) -> Iterator[Mention]:
    """It stops where a run would: at what cannot be parsed."""
    temporary = set()
    with suppress(InvalidRequest, InvalidSql, SqlNotAllowed):
        for sql in split(script):
            match statement := parse(sql):
                case Create(name=name, is_temporary=True):
                    temporary.add(name[-1].lower())
                case Create(name=name):
                    yield "wrote", tuple(name)
                case Truncate(names=names):
                    yield from (("wrote", tuple(each)) for each in names if ".".join(each).lower() not in temporary)
                case Insert() | Change() if ".".join(statement.target.name).lower() not in temporary:
                    yield "wrote", tuple(statement.target.name)
            yield from (("read", each) for each in _read(list(tokenize(sql))) if ".".join(each) not in temporary)


def _read(tokens: list[Token]) -> Iterator[tuple[str, ...]]:
    texts = [each.text.strip('"').lower() if each.kind == "quoted" else each.text for each in tokens] + [""] * 2
    ctes = {texts[at - 1] for at, text in enumerate(texts) if text == "as" and texts[at + 1] in ("(", "materialized")}
    # By depth: the word before the bracket, and whether a list of tables is open.
    inside, is_listing = dict[int, str](), dict[int, bool]()
    for at, token in enumerate(tokens):
        word, depth = token.text, token.depth
        if word in ("(", "[", "{"):
            inside[depth + 1], is_listing[depth + 1] = texts[at - 1], False
        elif word in _AFTER_TABLES:
            is_listing[depth] = False
        elif word == "from":
            is_listing[depth] = inside.get(depth) not in _WITH_FROM and texts[at - 2] not in ("is", "not")
        if word in ("join", "using") or (word in ("from", ",") and is_listing.get(depth)):
            end = at + 2
            while texts[end] == "." and end < at + 6:
                end = min(end + 2, len(tokens))
            name = tuple(texts[at + 1 : end : 2])
            if "(" not in (texts[at + 1], texts[end]) and ".".join(name) not in ctes and texts[at - 1] != "delete":
                yield name
