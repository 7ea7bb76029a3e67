"""Turns text into words, in the same way for entries and for questions."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

_MAX_LETTERS, _MAX_NAMES = 60, 16
# Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean, where a space need not end a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# The vowel signs of Indian scripts are no letters to `\w`.
_NAME = re.compile(rf"[{_UNSPACED}]+|(?:(?![{_UNSPACED}])[\w\u0900-\u0963\u0966-\u0dff-])+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670\u00ad\u200c\u200d]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_BOUNDARY = re.compile(r"[_-]+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d]{3})(?=\d)")
_SNAKE_CASE = re.compile("[a-z]{1,15}(?:_[a-z]{1,15}){0,3}")
FILLERS = frozenset({"a", "an", "and", "by", "each", "for", "from", "in", "of", "on", "or", "per", "the", "to", "with"})


@dataclass(frozen=True)
class Word:
    """One that is searched for."""

    text: str
    # How many letters may be wrong, missing, added or swapped.
    typos: int = 0

    @cached_property
    def forms(self) -> set[str]:
        """With its English singular or plural."""
        text = self.text
        others = {f"{text}s", text.removesuffix("s"), re.sub("ies$", "y", text), re.sub("y$", "ies", text)}
        return {text, *others, re.sub("(?<=[sxh])es$", "", text)} if len(text) > 2 else {text}

    @property
    def misspelt(self) -> set[str]:
        """What its typos are counted from. Where it may have only one, a plural's ending is not that one."""
        other = self.text[:-1] if self.text.endswith("s") and len(self.text) > 4 else f"{self.text}s"
        return {self.text, other} if self.typos == 1 else {self.text}

    @property
    def may_be_prefix(self) -> bool:
        return len(self.text) > 1

    def is_among(self, words: frozenset[str]) -> bool:
        text, typos = self.text, self.typos
        if not words.isdisjoint(self.forms) or (self.may_be_prefix and any(each.startswith(text) for each in words)):
            return True
        # A typo brings in one letter at most, which rules out nearly all words at little cost.
        near = (
            each for each in words if abs(len(each) - len(text)) <= typos + 1 and len({*each} - {*text, "s"}) <= typos
        )
        return bool(typos) and any(_is_within(form, each, typos) for each in near for form in self.misspelt)


@dataclass(frozen=True)
class Name:
    """Such as `orderId`, which matches by all of its parts, or run together."""

    parts: tuple[Word, ...]
    whole: Word

    def is_among(self, words: frozenset[str]) -> bool:
        return self.whole.is_among(words) or all(part.is_among(words) for part in self.parts)


def names_in(question: str, *, with_typos: bool = False) -> list[Name]:
    def word(text: str) -> Word:
        # A number that is nearly right is another number.
        return Word(text, (len(text) >= 4) + (len(text) >= 8) if with_typos and not re.search(r"\d", text) else 0)

    found = list(dict.fromkeys(filter(None, map(_parts, _names(question)))))
    found = [parts for parts in found if "".join(parts) not in FILLERS] or found
    return [Name(tuple(map(word, parts[:_MAX_NAMES])), word(_joined(parts))) for parts in found[:_MAX_NAMES]]


def words_in(texts: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(_words, " ".join(texts).split()))


def run_together(text: str) -> str:
    return _joined([part for name in _names(text) for part in _parts(name)])


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    if _SNAKE_CASE.fullmatch(text):
        # Most names are this plain, and they are most of a rebuild's work.
        return frozenset([*text.split("_"), text.replace("_", "")])
    found: set[str] = set()
    for name in _names(text):
        if parts := _parts(name):
            found.update(parts, name if _IS_UNSPACED.match(name) else [_joined(parts)])
    return frozenset(found)


def _names(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return _NAME.findall(text)


def _parts(name: str) -> tuple[str, ...]:
    if _IS_UNSPACED.match(name):
        return tuple(map("".join, pairwise(name))) or (name,)
    return tuple(part.casefold().translate(_PLAIN)[:_MAX_LETTERS] for part in _BOUNDARY.split(name) if part)


def _joined(parts: Iterable[str]) -> str:
    return "".join(parts)[:_MAX_LETTERS]


def _is_within(one: str, other: str, typos: int) -> bool:
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    if one == other or not typos or abs(len(one) - len(other)) > typos:
        return one == other
    rests = [(one[1:], other[1:]), (one[1:], other), (one, other[1:])]
    rests += [(one[2:], other[2:])] * (one[:2] == other[1::-1])
    return any(_is_within(*each, typos - 1) for each in rests)
