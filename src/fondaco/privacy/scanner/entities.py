"""Finds the names of people with a spaCy model, which is an extra."""

from functools import lru_cache
from typing import Any

from fondaco.core.errors import InvalidRequest
from fondaco.privacy.scanner.models import Detection
from fondaco.privacy.scanner.people import has_name_shape
from fondaco.privacy.scanner.rulebook import Rulebook
from fondaco.tables.paths import Keys

_MAX_TEXTS = 100
_MAX_CHARACTERS = 1000
_PERSON_LABELS = {"PERSON", "PER", "PRS", "PS", "persName"}
# A model takes the odd product or heading for a person.
_MIN_SHARE_IN_TEXT = 0.1
_MIN_SHARE_WHOLE = 0.6


class Recogniser:
    def __init__(self, name: str) -> None:
        self._name, self._model = name, _load(name)

    def detect(self, path: Keys, texts: list[str], book: Rulebook, may_be_names: bool) -> Detection | None:
        texts = texts[:_MAX_TEXTS]
        whole = within = 0
        for document in self._model.pipe(text[:_MAX_CHARACTERS] for text in texts if " " in text):
            sizes = [
                len(each)
                for each in document.ents
                if each.label_ in _PERSON_LABELS and len(each) > 1 and has_name_shape(each.text, book)
            ]
            whole += len(document) in sizes
            within += any(size <= len(document) - 3 for size in sizes)
        rule, version = f"spacy/{self._name}", self._model.meta["version"]
        if may_be_names and whole >= _MIN_SHARE_WHOLE * len(texts):
            return Detection(path, "person_name", rule, version, 0.7)
        if within >= _MIN_SHARE_IN_TEXT * len(texts):
            return Detection(path, "free_text_with_pii", rule, version, 0.6)
        return None


@lru_cache(maxsize=2)
def _load(name: str) -> Any:
    try:
        import spacy
    except ImportError:
        raise InvalidRequest("A model needs spaCy. Install it with: pip install 'fondaco[nlp]'") from None
    try:
        return spacy.load(name, exclude=["tagger", "parser", "lemmatizer", "attribute_ruler", "morphologizer"])
    except (OSError, AttributeError, TypeError):
        raise InvalidRequest(f"spaCy has no model {name!r}. Install it with: python -m spacy download {name}") from None
