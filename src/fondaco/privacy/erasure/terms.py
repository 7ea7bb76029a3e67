"""What is looked for. A term holds keyed hashes and no value, so the same search can go on after an erasure."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from fondaco.core.errors import InvalidRequest
from fondaco.privacy.erasure import values
from fondaco.privacy.erasure.models import Person
from fondaco.privacy.erasure.sieve import Mark, Sieve, marks_of
from fondaco.privacy.erasure.values import Form, Span

_MAX_CHARACTERS, _MAX_WORDS = 500, 12


class Term(Struct, frozen=True, array_like=True):
    # Which person's, and which of theirs.
    identifier: tuple[int, int]
    # The words of its field's name.
    field: tuple[str, ...]
    form: Form
    digest: bytes
    words: int
    marks: tuple[Mark, ...]

    @property
    def person(self) -> int:
        return self.identifier[0]


def term_for(identifier: tuple[int, int], field: tuple[str, ...], form: Form, token: str, key: bytes) -> Term:
    marks = tuple(sorted(marks_of(token, form == "phone", key)))
    return Term(identifier, field, form, _digest(form, token, key), token.count(" ") + 1, marks)


def terms_of(people: Sequence[Person], key: bytes) -> list[Term]:
    found = []
    for number, person in enumerate(people):
        for at, each in enumerate(person.identifiers, 1):
            field, text = values.name_words(each.field or ""), str(each.value).strip()
            place, which = (number, at), f"Identifier {at} of person {number + 1}"
            if not text.isprintable() or len(text) > _MAX_CHARACTERS or not 0 < len(values.words(text)) <= _MAX_WORDS:
                raise InvalidRequest(f"{which} must have 1 to {_MAX_WORDS} words and {_MAX_CHARACTERS} characters.")
            if values.is_phone_like(text) and (text[0] == "+" or not values.PHONE_WORDS.isdisjoint(field)):
                found += [term_for(place, field or ("phone",), "phone", t, key) for t in values.phone_spellings(text)]
            elif values.is_distinctive(text):
                field = field or ("email",) * values.is_email(text)
                found.append(term_for(place, field, "words", " ".join(values.words(text)), key))
            elif field:
                found.append(term_for(place, field, "exact", values.exact(text), key))
            else:
                raise InvalidRequest(f"{which} could be anything's value. Name its field, as in customer_id=42.")
    return found


class Terms:
    def __init__(self, terms: Iterable[Term], key: bytes) -> None:
        self.all = list(terms)
        self.key = key
        self.sieve = Sieve((mark for term in self.all for mark in term.marks), key)
        self._by_digest: dict[bytes, list[Term]] = {}
        for term in self.all:
            self._by_digest.setdefault(term.digest, []).append(term)
        self._forms = {term.form for term in self.all}
        self.short_fields = {term.field for term in self.all if term.form == "exact"}
        self._lengths = {term.words for term in self.all if term.form == "words"}

    def equal_to(self, text: str) -> list[Term]:
        """Those that count only in their own field."""
        found = self._known("exact", values.exact(text)) if "exact" in self._forms else []
        if "phone" in self._forms and values.is_phone_like(text):
            found = found + self._known("phone", values.digits(text))
        return found

    def within(self, text: str) -> Iterator[tuple[Term, Span]]:
        """Those that count anywhere."""
        for token, span in values.runs_of_words(text, self._lengths) if self._lengths else ():
            yield from ((term, span) for term in self._known("words", token))
        for token, span in values.runs_of_digits(text) if "phone" in self._forms else ():
            yield from ((term, span) for term in self._known("phone", token))

    def are_in(self, text: str) -> bool:
        return any(self.within(text))

    def may_be_in(self, text: str) -> bool:
        """With short values too, for text that can be spared."""
        runs = values.runs_of_words(text, (1, 2, 3))
        return self.are_in(text) or any(self.equal_to(text[start:end]) for _, (start, end) in runs)

    def _known(self, form: Form, token: str) -> list[Term]:
        return self._by_digest.get(_digest(form, token, self.key), [])


def _digest(form: Form, token: str, key: bytes) -> bytes:
    return hashlib.blake2b(f"{form}:{token}".encode(errors="replace"), key=key, digest_size=16).digest()
