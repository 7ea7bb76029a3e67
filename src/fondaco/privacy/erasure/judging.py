"""Decides whether a row is a person's own or only mentions them, and what becomes of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from fondaco.engine.json_masking import REDACTED
from fondaco.privacy.erasure import documents, values
from fondaco.privacy.erasure.documents import DROP, Leaf, Trail
from fondaco.privacy.erasure.terms import Term, Terms
from fondaco.tables.paths import Keys

_PAIR = re.compile(r"""([\w.-]{1,200})[\\"']*\s*[:=]\s*[\\"']*(\{|[^\\"',;&{}\]\s]+)""")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[ntr]")
_UNNAMED = 1000


class Layout(Struct, frozen=True):
    """How one table is searched."""

    # For each column that is, the paths that its values go by.
    columns: dict[str, tuple[Keys, ...]]
    # Its personal fields, each with its kind.
    personal: tuple[tuple[Keys, str], ...] = ()
    blanks: bool = False
    is_stream: bool = False


class Hit(NamedTuple):
    term: Term
    column: str
    leaf: Leaf


class Verdict(NamedTuple):
    hits: Sequence[Hit]
    is_theirs: bool
    # The cells that change, or None if the row goes.
    cells: dict[str, Any] | None


class Judge:
    def __init__(self, terms: Terms, layout: Layout) -> None:
        self.terms = terms
        self.layout = layout
        self._kinds = {tuple(key.lower() for key in keys): kind for keys, kind in layout.personal}

    def verdict(self, row: Mapping[str, Any]) -> Verdict | None:
        """None for a row that has nothing of these people."""
        found = [(name, leaf) for at, name in enumerate(row) for leaf in self._leaves(name, row[name], (at,))]
        searched = [(name, leaf) for name, leaf in found if name in self.layout.columns]
        hits, edits, is_theirs = [], dict[Trail, Any](), False
        for name, leaf in searched:
            if self.layout.is_stream and name in ("payload", "payload_bytes") and len(leaf.trail) == 1:
                if terms := list(self._in_unparsed(leaf.text)):
                    return Verdict([Hit(term, name, leaf._replace(text="")) for term in terms], True, None)
                continue
            inside = [each for each in self.terms.within(leaf.text) if not self._is_anothers(*each, name, leaf)]
            rest = without(leaf.text, [span for _, span in inside])
            whole = [term for term, _ in inside] if inside and not values.words(rest) else []
            whole += [term for term in self.terms.equal_to(leaf.text) if self._rank(term, name, leaf) < _UNNAMED]
            hits += [Hit(term, name, leaf) for term in whole]
            hits += [Hit(term, name, leaf._replace(text=leaf.text[slice(*span)])) for term, span in inside]
            if leaf.is_key and (whole or inside):
                edits[leaf.trail] = DROP
            elif whole or inside:
                edits.setdefault(leaf.trail, None if whole else rest)
            for term in () if leaf.is_key else whole:
                part = self._their_part(Hit(term, name, leaf), searched)
                is_theirs |= part is None
                edits |= {part: DROP if part == leaf.element else None} if part else {}
        if not hits:
            return None
        if is_theirs and not self.layout.blanks:
            return Verdict(hits, True, None)
        if is_theirs:
            edits |= {leaf.trail: None for name, leaf in found if not leaf.is_key and self._kind(name, leaf)}
            envelope = ("_key", "_key_bytes", "_headers") if self.layout.is_stream else ()
            edits |= {(at,): None for at, name in enumerate(row) if name in envelope}
        changed = {trail[0] for trail in edits}
        cells = {name: documents.edited(row[name], (at,), edits) for at, name in enumerate(row) if at in changed}
        return Verdict(hits, is_theirs, cells)

    def _is_anothers(self, term: Term, span: values.Span, column: str, leaf: Leaf) -> bool:
        """In the identifier's own field, CUST-0042-B is no mention of CUST-0042."""
        if term.form != "words" or leaf.is_key or values.is_email(leaf.text[slice(*span)]):
            return False
        return values.is_part_of_word(leaf.text, span) and self._rank(term, column, leaf) < _UNNAMED

    def _leaves(self, name: str, value: Any, trail: Trail) -> Iterator[Leaf]:
        header = ""
        for leaf in documents.leaves(value, trail):
            if not (self.layout.is_stream and name == "_headers") or leaf.is_key:
                yield leaf
            elif leaf.keys == ("name",):
                header = leaf.text
                yield leaf
            else:
                yield leaf._replace(keys=(header, *leaf.keys[1:]), element=None)

    def _their_part(self, hit: Hit, searched: Sequence[tuple[str, Leaf]]) -> Trail | None:
        """None if the whole row is theirs. It is not if someone else stands in a field that fits better."""
        term, column, leaf = hit
        rank = self._rank(term, column, leaf)
        for name, other in searched:
            if other.is_key or not other.text.strip() or (theirs := self._rank(term, name, other)) > rank:
                continue
            known = (*self.terms.equal_to(other.text), *(each for each, _ in self.terms.within(other.text)))
            if theirs == _UNNAMED or any(each.person == term.person for each in known):
                continue
            if term.form == "words" and term.field == ("email",) and "@" not in other.text:
                continue
            if leaf.element and other.element != leaf.element and (theirs < rank or other.keys == leaf.keys):
                return leaf.element
            if theirs < rank:
                # As in `referrer.email`, where all of `referrer` is about them.
                has_object = len(leaf.keys) > 1 and values.name_words(leaf.keys[-1]) == term.field[-1:]
                return leaf.trail[:-1] if has_object else leaf.trail
        return None

    def _rank(self, term: Term, column: str, leaf: Leaf) -> int:
        """How far the field is from the one that the identifier names."""
        paths = [(*path, *leaf.keys) for path in self.layout.columns[column]]
        rank = min((distance(term, path) for path in paths), default=_UNNAMED)
        if rank == _UNNAMED and values.name_words(self._kind(column, leaf) or "-") == term.field != ():
            return _UNNAMED - 1
        return rank

    def _kind(self, column: str, leaf: Leaf) -> str | None:
        if self.layout.is_stream and column != "payload":
            return None
        keys = tuple(key.lower() for key in (leaf.keys if self.layout.is_stream else (column, *leaf.keys)))
        return next(filter(None, (self._kinds.get(keys[:end]) for end in range(len(keys), 0, -1))), None)

    def _in_unparsed(self, text: str) -> Iterator[Term]:
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text.replace("\0", ""))
        yield from (term for term, _ in self.terms.within(text))
        outer = ""
        for key, value in _PAIR.findall(text):
            outer = key if value == "{" else outer
            for term in self.terms.equal_to(value):
                if min(distance(term, (key,)), distance(term, (outer, key))) < _UNNAMED:
                    yield term


def distance(term: Term, path: Keys) -> int:
    """The number of words that the path has before the term's field."""
    spelled = [values.name_words(key) for key in path]
    flat = tuple(word for each in spelled for word in each)
    extra = len(flat) - len(term.field)
    if term.form == "phone" and not values.PHONE_WORDS.isdisjoint(flat):
        return max(extra, 0) if flat[-1] not in ("id", "count") else _UNNAMED
    if not term.field or extra < 0 or flat[extra:] != term.field:
        return _UNNAMED
    if term.form != "exact" or not extra:
        return extra
    # `customer_id` is also `order.customer.id`. But `id` is not `order.id`, nor is it `parent_customer_id`.
    starts_a_key = any(sum(map(len, spelled[:at])) == extra for at in range(len(spelled)))
    return extra if starts_a_key and len(term.field) > 1 else _UNNAMED


def is_named(term: Term, path: Keys) -> bool:
    return distance(term, path) < _UNNAMED


def without(text: str, spans: Sequence[values.Span]) -> str:
    pieces, end = [], 0
    for start, stop in sorted(spans):
        pieces += [text[end:start], REDACTED] if start >= end else []
        end = max(end, stop)
    return "".join(pieces) + text[end:]


def scrubbed(terms: Terms, value: Any) -> Any:
    """Any value, with each mention taken out."""
    edits: dict[Trail, Any] = {}
    for leaf in documents.leaves(value, ()):
        if spans := [span for _, span in terms.within(leaf.text)]:
            edits.setdefault(leaf.trail, DROP if leaf.is_key else without(leaf.text, spans))
    return documents.edited(value, (), edits)
