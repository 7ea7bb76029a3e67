"""Finds where the tables of a parse tree stand in the query's text."""

from bisect import bisect_left
from dataclasses import dataclass

from fondaco.engine.errors import InvalidSql, SqlNotAllowed
from fondaco.engine.quoting import fold
from fondaco.engine.worker.guard import path_of
from fondaco.engine.worker.parsing import Node, Tree
from fondaco.engine.worker.tokens import Token, closing_bracket, texts

# DuckDB records no location for a table that follows one of these.
_BEFORE_BARE_TABLE = {"describe", "desc", "summarize", "table"}

Span = tuple[int, int]


@dataclass(frozen=True)
class AtClause:
    unit: str
    whole: Span
    expression: Span


@dataclass(frozen=True)
class Mention:
    names: list[Span]
    at: AtClause | None


def locate(table: Node, tree: Tree, tokens: list[Token]) -> Mention:
    parts = [fold(part) for part in path_of(table)]
    length = 2 * len(parts) - 1

    def is_name(index: int) -> bool:
        found = tokens[index : index + length]
        return (
            [token.name for token in found[::2]] == parts
            and all(token.text == "." for token in found[1::2])
            and texts(tokens, index + length, 1) not in (["."], [":"])
        )

    offset = tree.offset_of(table)
    if offset is None:
        candidates = [i + 1 for i, token in enumerate(tokens) if token.text in _BEFORE_BARE_TABLE]
    else:
        first = bisect_left(tokens, offset, key=lambda token: token.start)
        has_alias_in_front = texts(tokens, first + 1, 1) == [":"]
        candidates = [first + 2 if has_alias_in_front else first]
    found = [index for index in candidates if is_name(index)]
    if not found:
        raise SqlNotAllowed(f"Write the table {'.'.join(parts)!r} as plain or double-quoted names.")
    names = [(tokens[index].start, tokens[index + length - 1].end) for index in found]
    return Mention(names, _at_clause(tokens, found[0] + length) if table["at_clause"] else None)


def _at_clause(tokens: list[Token], after_name: int) -> AtClause:
    for index in range(after_name, len(tokens)):
        match texts(tokens, index, 4):
            case ["at", "(", ("version" | "timestamp") as unit, "=>"]:
                closing = tokens[closing_bracket(tokens, index + 1)]
                whole = (tokens[index].start, closing.end)
                return AtClause(unit, whole, expression=(tokens[index + 3].end, closing.start))
    raise InvalidSql("Write time travel as AT (VERSION => 3) or AT (TIMESTAMP => '2030-01-31 12:00').")
