"""Steps through a statement's tokens."""

import codecs
import re
from collections.abc import Callable, Collection
from typing import NoReturn, TypeVar

from fondaco.engine.errors import InvalidSql, SqlNotAllowed
from fondaco.sql.statements.lexer import Token, tokenize

T = TypeVar("T")
Name = tuple[str, ...]


class Cursor:
    def __init__(self, sql: str) -> None:
        self.sql = sql
        self.tokens = list(tokenize(sql))
        self.at = 0
        # Clauses are set into other SQL, and must not be able to reach out of their brackets.
        if min(token.depth for token in self.tokens) < 0 or self.tokens[-1].depth or self.tokens[-1].text in "([{":
            raise InvalidSql("Parser Error: the statement's brackets are not balanced.")

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].text if self.at + ahead < len(self.tokens) else ""

    def sees(self, words: str) -> bool:
        return all(self.peek(ahead) == word for ahead, word in enumerate(words.split()))

    def take(self, *choices: str) -> str:
        """The first of these runs of words that stands here, or else nothing."""
        for words in filter(self.sees, choices):
            self.at += len(words.split())
            return words
        return ""

    def expect(self, *choices: str) -> str:
        return self.take(*choices) or self.fail(" or ".join(choices).upper())

    def end(self) -> None:
        if self.peek():
            self.fail("the end of the statement")

    def identifier(self) -> str:
        """With the letter case that it was written in."""
        token = self._next("a name", "word", "quoted")
        return self.sql[token.start : token.end] if token.kind == "word" else _unquoted(token.text)

    def name(self) -> Name:
        parts = [self.identifier()]
        while self.take("."):
            parts.append("*" if self.take("*") else self.identifier())
        return tuple(parts)

    def string(self) -> str:
        text = self._next("text in single quotes", "string").text
        if text[0] == "$":
            tag = text.index("$", 1) + 1
            return text[tag:-tag]
        inner = text[text.index("'") + 1 : -1].replace("''", "'")
        if text[0] != "'":
            inner = codecs.decode(inner.encode("raw_unicode_escape"), "unicode_escape", "replace")
        return self.fail("text without NUL or surrogates") if re.search("[\\0\\ud800-\\udfff]", inner) else inner

    def number(self) -> int:
        text = self._next("a whole number", "number").text
        return int(text) if text.isdecimal() and len(text) < 19 else self.fail("a whole number")

    def listed(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.take(",") and self.peek() not in (")", ""):
            items.append(item())
        return items

    def bracketed(self, item: Callable[[], T]) -> list[T]:
        self.expect("(")
        items = self.listed(item)
        self.expect(")")
        return items

    def text(self, *until: str) -> str:
        """The SQL from here to one of these runs of words outside brackets and CASE, or to the closing bracket."""
        first, open_cases = self.at, 0
        starts = {words.split()[0] for words in until}
        while self.at < len(self.tokens) and (token := self.tokens[self.at]).depth >= self._depth_at(first):
            if token.depth == self._depth_at(first):
                if not open_cases and token.text in starts and self._stops_here(until):
                    break
                open_cases += (token.text == "case") - (token.text == "end" and open_cases > 0)
            self.at += 1
        if self.at == first:
            self.fail("an expression")
        return self.since(first)

    def since(self, first: int) -> str:
        return self.sql[self.tokens[first].start : self.tokens[self.at - 1].end]

    def fail(self, expected: str) -> NoReturn:
        where = f'at or near "{self.peek()[:50]}"' if self.peek() else "at end of input"
        raise InvalidSql(f"Parser Error: syntax error {where}; expected {expected}.")

    def refuse(self, choices: Collection[str], instead: str = "") -> None:
        if found := self.take(*choices):
            raise SqlNotAllowed(f"{found.upper()} is not supported here. {instead}".strip())

    def _depth_at(self, index: int) -> int:
        """A closing bracket counts as the end of what is inside it."""
        return self.tokens[index].depth + (self.tokens[index].text in (")", "]", "}"))

    def _stops_here(self, until: Collection[str]) -> bool:
        before = self.tokens[self.at - 1].text
        is_operator = before == "distinct" and self.peek() == "from" and self.tokens[self.at - 2].text in ("is", "not")
        return before != "." and not is_operator and any(map(self.sees, until))

    def _next(self, expected: str, *kinds: str) -> Token:
        if not self.peek() or self.tokens[self.at].kind not in kinds:
            self.fail(expected)
        self.at += 1
        return self.tokens[self.at - 1]


def _unquoted(name: str) -> str:
    """Spark SQL quotes with backticks."""
    return name[1:-1].replace(name[0] * 2, name[0])
