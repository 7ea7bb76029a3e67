"""Knows the names of people by their shape, by common names, and by how surnames end."""

import re

from fondaco.privacy.scanner.rulebook import Rulebook
from fondaco.privacy.scanner.words import is_unspaced, words_of

_SHAPE = re.compile(r"[^\d@/\\_:;=+*#&%$!?<>|{}\[\]]{1,70}")
_PLACE_OR_FIRM = re.compile(r"会社|公司|集团|银行|[市県省区町县시군구]$")


def has_name_shape(text: str, book: Rulebook) -> bool:
    if not _SHAPE.fullmatch(text) or _PLACE_OR_FIRM.search(text):
        return False
    words = words_of(text.replace(".", "") if text.count(".") > 1 else text)
    return 0 < len(words) <= 6 and book.words["not_names"].isdisjoint(words)


def is_known_name(text: str, book: Rulebook) -> bool:
    if not has_name_shape(text, book):
        return False
    words = words_of(text)
    if is_unspaced(text) and len(joined := "".join(words)) <= 6:
        # One character is a Chinese or Korean surname only at the head of a short name.
        lengths = (1, 2, 3) if len(joined) <= 3 else (2, 3)
        return any(joined[:length] in book.words["surnames"] for length in lengths)
    return any(_is_listed(word, book) for word in words)


def is_full_name(text: str, book: Rulebook) -> bool:
    words = words_of(text)
    return (
        len(words) > 1
        and words[0] in book.words["given_names"]
        and _is_listed(words[-1], book)
        and has_name_shape(text, book)
    )


def known_names(texts: list[str], book: Rulebook) -> list[bool]:
    """Goods and places are named after people too, but then the other word is one of a few: Anna Lamp, Mark Lamp."""
    endings = [words[-1] for text in texts if len(words := words_of(text)) > 1]
    unknown = [word for word in endings if not _is_listed(word, book)]
    if len(unknown) >= max(8, 0.92 * len(endings), len(texts) / 2) and len(set(unknown)) < 0.5 * len(unknown):
        return [False] * len(texts)
    if sum(has_name_shape(text, book) for text in texts) < 0.85 * len(texts):
        return [False] * len(texts)
    return [is_known_name(text, book) for text in texts]


def is_name_handle(text: str, book: Rulebook) -> bool:
    """As people choose them: jsmith, anna.rossi, maria84."""
    given, surnames = book.words["given_names"], book.words["surnames"]
    return any(_is_listed(word, book) for word in words_of(text) if len(word) > 3) or any(
        part in given or part in surnames
        for word in words_of(text)
        for size in range(4, len(word) + 1)
        for part in ((word[:size], word[-size:]) if size > 4 or len(word) < 6 else ())
    )


def _is_listed(word: str, book: Rulebook) -> bool:
    if word in book.words["given_names"] or word in book.words["surnames"]:
        return True
    return any(word[-size:] in book.words["surname_endings"] for size in range(2, min(7, len(word) - 2)))
