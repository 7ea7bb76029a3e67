"""SQL text as DuckDB's tokens, for finding and replacing pieces of it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import duckdb

from fondaco.engine.quoting import fold

# DuckDB's parser reads these as spaces, but its tokeniser does not.
_UNICODE_SPACES = re.compile("[\u00a0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]")
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Token(NamedTuple):
    # Offsets count bytes of UTF-8, as the locations in a parse tree do.
    start: int
    end: int
    # In lower case, with any quotes.
    text: str
    # The number of brackets around it; a bracket is outside its own pair.
    depth: int

    @property
    def name(self) -> str:
        """What the token means as an identifier."""
        quote = self.text[:1]
        return self.text[1:-1].replace(quote * 2, quote) if quote in ('"', "'") else self.text


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def tokenize(sql: str) -> list[Token]:
    """The tokens of `sql`, without its comments."""
    spaced = _UNICODE_SPACES.sub(lambda space: " " * len(space[0].encode()), sql)
    original, blanked = sql.encode(), spaced.encode()
    starts = duckdb.tokenize(spaced)
    ends = [start for start, _ in starts[1:]] + [len(blanked)]
    tokens = []
    depth = 0
    for (start, kind), following in zip(starts, ends, strict=False):
        end = start + len(blanked[start:following].rstrip())
        if kind == duckdb.token_type.comment or end == start:
            continue
        text = fold(original[start:end].decode())
        step = _NESTING.get(text, 0)
        tokens.append(Token(start, end, text, depth + min(step, 0)))
        depth += step
    return tokens


def texts(tokens: list[Token], first: int, count: int) -> list[str]:
    return [token.text for token in tokens[first : first + count]]


def closing_bracket(tokens: list[Token], opening: int) -> int:
    """The index of the bracket that closes the one at `opening`, or of the last token if none does."""
    depth = tokens[opening].depth
    return next((i for i in range(opening + 1, len(tokens)) if tokens[i].depth <= depth), len(tokens) - 1)


def apply_edits(sql: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """The text from `start` to `end`, edited. An edit that lies within another gives way to it."""
    text = sql.encode()
    end = len(text) if end is None else end
    pieces = []
    for edit in sorted(edits):
        if start <= edit.start and edit.end <= end:
            pieces += [text[start : edit.start], edit.replacement.encode()]
            start = edit.end
    return b"".join([*pieces, text[start:end]]).decode()
