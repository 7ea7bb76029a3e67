"""What a field's name, and the name of what holds it, say about its values."""

from typing import NamedTuple

from fondaco.privacy.scanner.fields import ANY_KEY
from fondaco.privacy.scanner.rulebook import Rulebook
from fondaco.privacy.scanner.rules import Needs
from fondaco.privacy.scanner.words import Terms, words_of_name
from fondaco.tables.paths import Keys

# Such a key takes its meaning from the one above it, as in `phone.home` and `name.first`.
_PARTS = Terms(
    "value text raw number no home work primary main line first last middle given family full formatted x y".split()  # noqa: SIM905
)


class Naming(NamedTuple):
    words: list[str]
    named: set[str]
    hinted: set[str]
    means_something_else: bool
    held_by_person: bool

    def gives(self, needs: Needs, kind: str) -> bool:
        if needs == "nothing" or kind in self.named:
            return True
        if needs == "name":
            return False
        return kind in self.hinted or (needs == "no_other_meaning" and not self.means_something_else)


def naming_of(table: str, path: Keys, book: Rulebook) -> Naming:
    *above, words = [words_of_name(key) for key in (table.rpartition(".")[2], *path) if key != ANY_KEY]
    if len(above) > 1 and (not words or _PARTS.around(words) == []):
        words = [*words, *above.pop()]
    holder = above[-1] if above else []
    named, hinted = _kinds(book.names, words, book), _kinds(book.hints, words, book)
    held_by_person = book.people.among(holder) and not book.things.among(holder[-1:])
    if "person_name" in hinted and (rest := book.hints["person_name"].around(words)) is not None:
        is_bare = not rest and not book.people.among(words)
        if is_bare and book.things.among(holder[-1:]):
            return Naming(words, named, set(), True, False)
        held_by_person = (is_bare and held_by_person) or (bool(rest) and book.people.among(words))
    other = bool(named) or book.attributes.among(words) or book.things.among(words)
    return Naming(words, named, hinted, other, held_by_person)


def _kinds(terms: dict[str, Terms], words: list[str], book: Rulebook) -> set[str]:
    """`phone_type` and `email_verified` say something about a phone and an email, and hold neither."""
    return {
        kind
        for kind, each in terms.items()
        if (rest := each.around(words)) is not None
        and not book.attributes.among(rest)
        and not (terms is book.hints and book.things.among(rest))
    }
