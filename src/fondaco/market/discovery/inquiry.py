"""One caller's questions to the index. No score depends on other entries, so none tells of a hidden one."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import dropwhile, islice, takewhile
from operator import not_
from typing import Any

from tantivy import Occur, Order, Query, Searcher

from fondaco.market.columns import Offering
from fondaco.market.discovery.cards import Card, Column
from fondaco.market.discovery.models import FACETS, Hit, Question, Results
from fondaco.market.discovery.reach import Reach
from fondaco.market.discovery.shelf import SCHEMA, any_of, read
from fondaco.market.discovery.words import Name, Word, names_in, run_together, words_in

_FIELDS = {"title": 8.0, "labels": 4.0, "prose": 2.0}
_COLUMNS, _EXACTLY_CALLED, _PREFIX, _TYPO = 2.0, 4.0, 0.5, 0.3
_FACET_VALUES, _SHOWN_COLUMNS, _SUMMARY_CHARACTERS, _MAX_PARTIAL = 20, 10, 300, 5000
_AS_ON_CARD = Hit.model_fields.keys() - {"summary", "tags", "assets", "uses_at_least", "columns"}
_ORDERS: dict[str, dict[str, Any]] = {
    "relevance": {"weight_by_field": "weight"},
    "name": {"order_by_field": "id", "order": Order.Asc},
    **{each: {"order_by_field": each} for each in ("newest", "rating", "uses")},
}


class Inquiry:
    def __init__(
        self, searcher: Searcher, reach: Reach, load: Callable[[Collection[str]], dict[str, Offering]]
    ) -> None:
        self._searcher = searcher
        self._reach = reach
        self._load = load
        self._whole = any_of("audience", reach.whole)
        self._known = any_of("audience", {*reach.whole, *reach.partial})
        self._partly_known = any_of("audience", reach.partial).and_must_not_match(any_of("audience", reach.overriding))
        # Of the tables that match by their columns, and of which the caller may know only some.
        self._granted: dict[str, list[Column]] = {}

    def answer(self, asked: Question) -> Results:
        filters = {name: any_of(name, _spellings(name, values)) for name in FACETS if (values := getattr(asked, name))}
        exact, loose = names_in(asked.q), names_in(asked.q, with_typos=True)
        joined = names_in(run_together(asked.q)) if len(exact) > 1 else exact
        for names in [exact, *(each for each in (joined, loose) if each != exact)]:
            matching = self._matching(names, asked.q)
            wanted = _within(matching, *filters.values())
            facets = self._count(wanted, FACETS)
            if total := sum(facets["kind"].values()):
                break
        for name in filters:
            facets |= self._count(_within(matching, *(each for key, each in filters.items() if key != name)), [name])
        cards = read(self._searcher, wanted, asked.limit, offset=asked.offset, **_ORDERS[asked.sort]) if total else []
        return Results(
            total=total,
            results=[self._hit(card, names) for card in cards],
            facets={name: counted for name, counted in facets.items() if counted},
            is_approximate=bool(total) and names is not exact,
        )

    def products(self, addresses: Collection[str]) -> list[Card]:
        """Those of them that the caller may know of."""
        wanted = _within(any_of("id", addresses), any_of("kind", ["product"]), self._whole)
        return read(self._searcher, wanted, len(addresses) or 1)

    def published(self, limit: int, like: dict[str, Iterable[str]] | None = None) -> list[Card]:
        """The best, or those that have most of these words in these fields."""
        shared = [_scored(_term(field, word), 1) for field, words in (like or {}).items() for word in words]
        wanted = _within(_either(shared) if like else _everything(), any_of("state", ["published"]), self._whole)
        return read(self._searcher, wanted, limit, **_ORDERS["relevance"])

    def _matching(self, names: Sequence[Name], text: str) -> Query:
        if not names:
            return _within(Query.empty_query() if text.strip("* \t\r\n") else _everything(), self._known)
        granted = self._granted_words({word for name in names for word in (name.whole, *name.parts)})

        def by_word(word: Word) -> Query:
            holders = [address for address, words in granted.items() if word.is_among(words)]
            fields = [_in_field(field, word, score) for field, score in _FIELDS.items()]
            in_columns = _in_field("columns", word, _COLUMNS)
            if self._reach.partial:
                in_columns = in_columns.and_must_not_match(self._partly_known)
            return _either([*fields, in_columns, *[_scored(any_of("id", holders), _COLUMNS)] * bool(holders)])

        def by_name(name: Name) -> Query:
            if len(name.parts) == 1:
                return by_word(name.whole)
            return _either([by_word(name.whole), Query.boost_query(_all(map(by_word, name.parts)), 0.7)])

        bonus = _scored(_term("called", run_together(text)), _EXACTLY_CALLED * len(names))
        clauses = [*((Occur.Must, by_name(name)) for name in names), (Occur.Should, bonus)]
        return _within(Query.boolean_query(clauses), self._known)

    def _granted_words(self, words: Iterable[Word]) -> dict[str, frozenset[str]]:
        """The index has all of a table's columns, so under a limited grant it only names candidates."""
        if limited := [key for key, limits in self._reach.partial.items() if limits]:
            in_columns = _either([_in_field("columns", word, 1) for word in words])
            wanted = _within(in_columns, any_of("audience", limited), self._partly_known)
            hits = self._searcher.search(wanted, _MAX_PARTIAL, count=False, **_ORDERS["name"]).hits
            found = self._load([address for address, _ in hits])
            self._granted = {address: self._reach.columns(offered) for address, offered in found.items()}
        return {address: _words_of(columns) for address, columns in self._granted.items()}

    def _count(self, query: Query, facets: Iterable[str]) -> dict[str, dict[str, int]]:
        asked = {name: {"terms": {"field": name, "size": _FACET_VALUES, "segment_size": 2000}} for name in facets}
        found = self._searcher.aggregate(query, asked)
        return {name: {each["key"]: each["doc_count"] for each in found[name]["buckets"]} for name in asked}

    def _hit(self, card: Card, names: Sequence[Name]) -> Hit:
        columns = self._granted.get(card.id, []) if self._reach.whole.isdisjoint(card.audience) else card.columns
        present = _words_of(columns)
        names = [name for name in names if name.is_among(present)]
        matching = (each.name for each in columns if any(name.is_among(_words_of([each])) for name in names))
        return Hit(
            **{name: getattr(card, name) for name in _AS_ON_CARD},
            summary=_gist(card.summary),
            tags=card.facets.get("tag", []),
            assets=card.facets.get("asset", []),
            uses_at_least=card.uses and 10 ** (len(str(card.uses)) - 1),
            columns=list(islice(matching, _SHOWN_COLUMNS)),
        )


def _gist(text: str) -> str:
    """Its first paragraph, without Markdown's headings."""
    lines = (line.strip() for line in text.splitlines() if not re.match(r"#{1,6} ", line))
    return " ".join(" ".join(takewhile(bool, dropwhile(not_, lines))).split())[:_SUMMARY_CHARACTERS]


def _spellings(facet: str, values: Sequence[str]) -> Sequence[str]:
    return values if facet == "licence" else [each.lower() for each in values]


def _words_of(columns: Iterable[Column]) -> frozenset[str]:
    return words_in(text for column in columns for text in (column.name, column.description))


def _in_field(field: str, word: Word, score: float) -> Query:
    ways = [_scored(any_of(field, word.forms), score)]
    if word.may_be_prefix:
        ways.append(_scored(Query.fuzzy_term_query(SCHEMA, field, word.text, 0, prefix=True), score * _PREFIX))
    for typos in range(1, word.typos + 1):
        near = _either(Query.fuzzy_term_query(SCHEMA, field, form, typos) for form in word.misspelt)
        ways.append(_scored(near, score * _TYPO / typos))
    return _either(ways)


def _term(field: str, word: str) -> Query:
    return Query.term_query(SCHEMA, field, word, "basic")


def _scored(query: Query, score: float) -> Query:
    return Query.const_score_query(query, score)


def _everything() -> Query:
    """Beside a filter, a bare one scores nothing, which leaves no score for the weight to multiply."""
    return _scored(Query.all_query(), 1)


def _either(queries: Iterable[Query]) -> Query:
    """Their scores add up."""
    return Query.boolean_query([(Occur.Should, each) for each in queries])


def _all(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, each) for each in queries])


def _within(query: Query, *filters: Query) -> Query:
    return _all([query, *(_scored(each, 0) for each in filters)])
