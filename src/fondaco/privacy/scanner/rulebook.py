"""The built-in rule files and a tenant's, put together for use."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from importlib.resources import files
from typing import NamedTuple

from fondaco.privacy.scanner.rules import Rule, RuleFile, WordList, linear_matches, parse
from fondaco.privacy.scanner.words import Terms, folded


class Entry(NamedTuple):
    rule: Rule
    file: RuleFile
    unless: Terms
    matches: Callable[[list[str]], list[list[str]]]


class Rulebook:
    def __init__(self, added: list[RuleFile]) -> None:
        every = [*added, *_built_in()]
        self.names = _merged(file.names for file in every)
        self.whole_names = _merged(file.whole_names for file in every)
        self.hints = _merged(file.hints for file in every)
        self.words: dict[WordList, frozenset[str]] = {
            name: frozenset(folded(word) for file in every for word in file.words.get(name, ()))
            for name in {name for file in every for name in file.words}
        }
        self.attributes, self.things = Terms(self.words["attributes"]), Terms(self.words["things"])
        self.people = Terms(self.words["people"])
        # The first rule that fits decides, and a tenant's come first.
        self.entries = [_entry(rule, file, trusted=file not in added) for file in every for rule in file.rules]
        ruled = {entry.rule.kind for entry in self.entries if entry.rule.needs in ("name", "hint")}
        self.entries[:0] = [
            _entry(Rule(id=kind, kind=kind, needs="name", confidence=0.8), file, trusted=False)
            for file in added
            for kind in file.names | file.whole_names
            if kind not in ruled
        ]


@lru_cache(maxsize=8)
def rulebook(more_rules: tuple[str, ...] = ()) -> Rulebook:
    return Rulebook([parse(text) for text in more_rules])


@cache
def _built_in() -> list[RuleFile]:
    found = sorted((files(__package__) / "data").iterdir(), key=lambda file: file.name)
    return [RuleFile.model_validate(tomllib.loads(file.read_text("utf-8"))) for file in found]


def _merged(tables: Iterable[dict[str, tuple[str, ...]]]) -> dict[str, Terms]:
    merged = defaultdict[str, list[str]](list)
    for table in tables:
        for kind, terms in table.items():
            merged[kind] += terms
    return {kind: Terms(terms) for kind, terms in merged.items()}


def _entry(rule: Rule, file: RuleFile, trusted: bool) -> Entry:
    return Entry(rule, file, Terms(rule.unless), _compiled(rule) if trusted else partial(linear_matches, rule))


def _compiled(rule: Rule) -> Callable[[list[str]], list[list[str]]]:
    """Arrow compiles a pattern anew at each call, which costs more than matching a sample. Ours need no guard."""
    pattern = re.compile(rule.pattern or "(?s).+")
    if rule.within:
        return lambda texts: [pattern.findall(text) for text in texts]
    return lambda texts: [[text] if pattern.fullmatch(text) else [] for text in texts]
