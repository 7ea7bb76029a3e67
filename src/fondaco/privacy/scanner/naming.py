"""What a field's name, and the name of what holds it, say about its values."""

from typing import NamedTuple

from fondaco.privacy.scanner.models import ANY_KEY
from fondaco.privacy.scanner.rulebook import Rulebook
from fondaco.privacy.scanner.rules import Needs
from fondaco.privacy.scanner.words import words_of_name
from fondaco.tables.paths import Keys


class Naming(NamedTuple):
    words: list[str]
    named: set[str]
    # For each kind, the words beside the hint.
    hinted: dict[str, list[str]]
    means_something_else: bool
    is_of_person: bool

    def gives(self, needs: Needs, kind: str) -> bool:
        if needs == "nothing" or kind in self.named:
            return True
        if needs == "plain_hint":
            return self.hinted.get(kind) == []
        if needs == "name":
            return False
        return kind in self.hinted or (needs == "no_other_meaning" and not self.means_something_else)


def naming_of(table: str, path: Keys, book: Rulebook) -> Naming:
    *above, words = [words_of_name(key) for key in (table.rpartition(".")[2], *path) if key != ANY_KEY]
    # Some keys take their meaning from the one above, as in `phone.home` and `name.first`.
    if len(above) > 1 and book.words["parts"].issuperset(words):
        words = [*words, *above.pop()]
    holder = above[-1] if above else []
    # `phone_type` and `email_verified` say something about a phone and an email, and hold neither.
    named = {
        kind
        for kind, terms in book.names.items()
        if (rest := terms.around(words)) is not None and not book.attributes.among(rest)
    }
    # `cap` is a postal code in Italy, and so is `billing_cap`, but `market_cap` is not.
    core = [word for word in words if word not in book.words["qualifiers"] and not book.people.among([word])]
    named |= {kind for kind, terms in book.whole_names.items() if terms.around(core) == []}
    # A shop's phone is a phone, but its name is no person's: `shop_name`, and `name` in `shops`.
    is_of_thing = book.things.among(holder[-1:]) and not book.people.among(holder)
    is_held_back = is_of_thing and book.words["labels"].issuperset(words)
    hinted = {
        kind: [word for word in rest if word not in book.words["labels"] and not book.people.among([word])]
        for kind, terms in book.hints.items()
        if (rest := terms.around(words)) is not None
        and not (is_held_back or book.attributes.among(rest) or book.things.among(rest))
    }
    other = is_held_back or bool(named) or book.attributes.among(words) or book.things.among(words)
    return Naming(words, named, hinted, other, book.people.among(holder) or book.people.among(words))
