"""Judges fields by their names, their neighbours and samples of their values."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fondaco.privacy.scanner.entities import Recogniser
from fondaco.privacy.scanner.fields import fields_of
from fondaco.privacy.scanner.models import Detection, Sample
from fondaco.privacy.scanner.naming import Naming, naming_of
from fondaco.privacy.scanner.rulebook import Entry, Rulebook, rulebook
from fondaco.privacy.scanner.validators import validator
from fondaco.privacy.scanner.words import folded
from fondaco.tables.paths import Keys

MAX_VALUES = 1000
# More would not change what a whole column is, though they might hold one more email in a text.
_MAX_VALIDATED = 60
# One number in ten passes a check digit by chance, so a text full of ids has some that do.
_BEYOND_CHANCE = 0.25
_ABOUT_PEOPLE = {"person_name", "email", "phone", "birth_date", "national_id", "username", "address"}


class _Field(NamedTuple):
    path: Keys
    naming: Naming
    texts: list[str]


def judge(
    table: str, samples: Sequence[Sample], more_rules: Sequence[str] = (), model: str | None = None
) -> list[Detection]:
    """At most one detection for a path. The same samples always give the same answer."""
    book, recogniser = rulebook(tuple(more_rules)), Recogniser(model) if model else None
    fields = [
        _Field(path, naming_of(table, path, book), telling)
        for path, texts in fields_of(samples, book).items()
        if (telling := _telling(texts, book))
    ]
    alone = [_detect(field, (each for each in book.entries if not each.rule.neighbours), book) for field in fields]
    kinds = defaultdict[Keys, set[str]](set)
    for found in filter(None, alone):
        kinds[found.path[:-1]].add(found.kind)
    detections = []
    for at, (field, detection) in enumerate(zip(fields, alone, strict=True)):
        siblings = kinds[field.path[:-1]]
        neighbours = {"people"} if field.naming.is_of_person or siblings & _ABOUT_PEOPLE else set()
        if any(each and each.kind == "address" for each in alone[max(at - 2, 0) : at]):
            neighbours.add("address")
        # One postal code or birth date is enough for a record, so no other is guessed at.
        wanted = (
            each for each in book.entries if each.rule.kind not in siblings or each.rule.kind in field.naming.hinted
        )
        detection = detection or _detect(field, (each for each in wanted if each.rule.neighbours in neighbours), book)
        if recogniser and not detection:
            detection = recogniser.detect(
                field.path, field.texts, book, field.naming.gives("no_other_meaning", "person_name")
            )
        if detection:
            detections.append(detection)
    return detections


def _telling(texts: list[str], book: Rulebook) -> list[str]:
    """Each value once, in no order, without what stands for a missing or masked one."""
    placeholders = book.words["placeholders"]
    distinct = [
        text
        for text in dict.fromkeys(texts)
        if text.strip("-_.?0xX#/ ") and not text.startswith("***") and folded(text[:20]) not in placeholders
    ]
    random.Random(0).shuffle(distinct)
    return [text.encode(errors="replace").decode() for text in distinct[:MAX_VALUES]]


def _detect(field: _Field, entries: Iterable[Entry], book: Rulebook) -> Detection | None:
    for entry in entries:
        rule = entry.rule
        if (
            len(field.texts) >= rule.min_values
            and field.naming.gives(rule.needs, rule.kind)
            and not (rule.unless and entry.unless.among(field.naming.words))
            and (share := _share(entry, field.texts, book)) >= rule.share
        ):
            confidence = rule.confidence * (1 if rule.within else 0.8 + 0.2 * share)
            name = f"{entry.file.name}/{rule.id}"
            return Detection(field.path, rule.kind, name, entry.file.version, round(confidence, 2))
    return None


def _share(entry: Entry, texts: list[str], book: Rulebook) -> float:
    """Of the values that fit. All must pass the same validator, or chance would add up over a rule's many."""
    rule = entry.rule
    is_rare = rule.within or rule.share < 0.25
    if not is_rare:
        texts = texts[:_MAX_VALIDATED]
    pieces = [(at, piece) for at, found in enumerate(entry.matches(texts)) for piece in found[:20]]
    fitting = len({at for at, _ in pieces}) / len(texts)
    if not rule.validators or fitting < rule.share:
        return fitting
    candidates = [piece[:300] for _, piece in pieces]
    for name in rule.validators:
        check = validator(name)
        if name.startswith("stdnum.") and not is_rare and not any(check(candidates[: int(2 / rule.share) + 1], book)):
            continue
        passed = {at for (at, _), verdict in zip(pieces, check(candidates, book), strict=True) if verdict}
        by_chance = _BEYOND_CHANCE * fitting if rule.within and name.startswith("stdnum.") else 0
        if len(passed) >= max(rule.share, by_chance) * len(texts):
            return len(passed) / len(texts)
    return 0
