"""SQL text as tokens, and a script as statements."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fondaco.engine.errors import InvalidSql
from fondaco.engine.quoting import fold

_SPACE = "\\s\u200b-\u200f\u2060\ufeff"
_LETTER = rf"(?:[A-Za-z_]|[^\x00-\x7f{_SPACE}])"
_TOKEN = re.compile(
    rf"""(?P<space>[{_SPACE}]+|--[^\n\r]*)
    |(?P<comment>/\*)
    |(?P<string>[eE]'(?:[^'\\]++|\\.|'')*+'|'(?:[^']++|'')*+'|(?P<tag>\$(?:{_LETTER}\w*)?\$).*?(?P=tag))
    |(?P<quoted>"(?:[^"]++|"")*+"|`(?:[^`]++|``)*+`)
    |(?P<parameter>\$\w+(?![\w$])|\?\d*)
    |(?P<unclosed>['"]|\$\w*\$)
    |(?P<word>{_LETTER}(?:{_LETTER}|[0-9$])*+)
    |(?P<number>[0-9][0-9_]*+(?:\.[0-9_]*+)?(?:[eE][-+]?[0-9]+)?)
    |(?P<sign>::|:=|.)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Token(NamedTuple):
    # word, quoted, string, number, parameter or sign.
    kind: str
    # A word is in lower case; any other is as written.
    text: str
    start: int
    end: int
    # The number of brackets around it; a bracket is outside its own pair.
    depth: int


def tokenize(sql: str) -> Iterator[Token]:
    """Without spaces and comments."""
    at = depth = 0
    while at < len(sql):
        for match in _TOKEN.finditer(sql, at):
            kind, at = str(match.lastgroup), match.end()
            if kind == "comment":
                at = _end_of_comment(sql, match.start())
                break
            if kind == "unclosed":
                raise InvalidSql(f"Parser Error: unterminated quote at or near {sql[match.start() : at + 30]!r}")
            if kind != "space":
                step = _NESTING.get(match[0], 0)
                text = fold(match[0]) if kind == "word" else match[0]
                yield Token(kind, text, match.start(), at, depth + min(step, 0))
                depth += step


def split(script: str) -> list[str]:
    """Its statements, each without the semicolon. Empty ones are left out."""
    if ";" not in script:
        return [script] if next(tokenize(script), None) else []
    statements, start, is_empty = [], 0, True
    for token in tokenize(script):
        if token.text != ";":
            is_empty = False
            continue
        statements += [] if is_empty else [script[start : token.start]]
        start, is_empty = token.end, True
    return statements if is_empty else [*statements, script[start:]]


def _end_of_comment(sql: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise InvalidSql("Parser Error: unterminated /* comment")
