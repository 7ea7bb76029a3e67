"""The cards in tantivy's files."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import tantivy
from tantivy import Document, IndexWriter, Query, Searcher

from fondaco.market.discovery.cards import Card
from fondaco.market.discovery.models import FACETS
from fondaco.market.discovery.words import run_together, words_in

_HEAP_BYTES = 48_000_000
_CARD = msgspec.msgpack.Decoder(Card)


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("id", *FACETS):
        builder.add_text_field(name, fast=True, tokenizer_name="raw", index_option="basic")
    for name in ("audience", "called"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("title", "labels", "prose", "columns"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    for name in ("weight", "newest", "rating", "uses"):
        builder.add_float_field(name, fast=True)
    return builder.add_bytes_field("card", stored=True).build()


SCHEMA = _schema()


def any_of(field: str, values: Iterable[str]) -> Query:
    return Query.term_set_query(SCHEMA, field, list(values))


def read(searcher: Searcher, query: Query, limit: int, **order: Any) -> list[Card]:
    hits = searcher.search(query, limit, count=False, **order).hits
    return [_CARD.decode(searcher.doc(address)["card"][0]) for _, address in hits]


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._index = tantivy.Index(SCHEMA, str(folder))
        self._index.config_reader("manual")
        self.searcher = self._index.searcher()

    def fill(self, cards: Iterable[Card]) -> None:
        with self._writing() as writer:
            for card in cards:
                writer.add_document(_document(card))

    def replace(self, ids: Collection[str], cards: Iterable[Card]) -> bool:
        """An id that has no card is removed. Most writes to a table change nothing here, and cost no commit."""
        old = {card.id: card for card in read(self.searcher, any_of("id", ids), len(ids))}
        new = {card.id: card for card in cards}
        if changed := [each for each in ids if old.get(each) != new.get(each)]:
            with self._writing() as writer:
                writer.delete_documents_by_query(any_of("id", changed))
                for card in filter(None, map(new.get, changed)):
                    writer.add_document(_document(card))
        return bool(changed)

    @contextmanager
    def _writing(self) -> Iterator[IndexWriter]:
        # No writer is kept, so an idle index holds no thread, heap or lock.
        writer = self._index.writer(_HEAP_BYTES, 1)
        try:
            yield writer
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self._index.reload()
        self.searcher = self._index.searcher()


def _document(card: Card) -> Document:
    (place, _, name), tenant = card.id.rpartition("."), card.id.partition(".")[0]
    title = words_in([name, card.title.removeprefix(f"{place}.")])
    fields: dict[str, Any] = card.facets | {
        "id": card.id,
        "kind": card.kind,
        "tenant": tenant,
        "owner": card.owner,
        "audience": card.audience,
        "called": [run_together(each) for each in {card.id, card.id.partition(".")[2], name, card.title}],
        "title": " ".join(title),
        "labels": " ".join(words_in([place, *card.facets.get("tag", ())])),
        "prose": " ".join(words_in([card.summary, *card.prose])),
        "columns": " ".join(words_in(text for column in card.columns for text in (column.name, column.description))),
        # tantivy multiplies a score by log2(2 + this). Of two equals, the shorter title is the closer match.
        "weight": 2 ** (card.weight + 0.02 / (1 + len(title))) - 2,
        "newest": card.updated_at.timestamp(),
        "rating": (card.rating or 0.0) + card.ratings / 1e9,
        "uses": float(card.uses),
        "card": msgspec.msgpack.encode(card),
    }
    return Document.from_dict(fields, SCHEMA)
