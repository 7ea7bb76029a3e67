"""The patterns that masks' paths stand for."""

from collections.abc import Iterable

from fondaco.engine.json_masking import Rules, as_words, folded
from fondaco.engine.models import MaskRule
from fondaco.tables.paths import Keys

# Where a change event holds its row.
ROW_IMAGES = (("after",), ("before",), ("payload", "after"), ("payload", "before"))


def rules_of(masks: Iterable[tuple[Iterable[Keys], MaskRule]]) -> Rules:
    """A path of one word may be a column's name, which must hold whatever shape the events turn out to have."""
    rules = set()
    for paths, rule in masks:
        for path in paths:
            rules.add((folded(path), rule))
            if path[:-1] in ((), *ROW_IMAGES) and (words := as_words(path[-1])):
                rules.add(((*path[:-1], *words), rule))
    return tuple(rules)
