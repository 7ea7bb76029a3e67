"""Takes values apart into the text at each path."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from fondaco.privacy.scanner.models import ANY_KEY, Sample
from fondaco.privacy.scanner.people import is_full_name
from fondaco.privacy.scanner.rulebook import Rulebook
from fondaco.tables.paths import Keys

_MAX_DEPTH = 64
_MAX_CHARACTERS = 10_000
_MIN_MAP_KEYS = 30
_PERSONAL_KEY = re.compile(r"[^@]@[^@]+\.\w|^\+\d[\d ()-]{6}|^\d{1,3}(\.\d{1,3}){3}$")
_DATA_KEY = re.compile(r"^(\D*\d){6}|^[0-9a-f]{0,4}:[0-9a-f]{0,4}:[0-9a-f:]+$")


def fields_of(samples: Iterable[Sample], book: Rulebook) -> dict[Keys, list[str]]:
    """Keys that are data become `*`, and count as values of the object that holds them."""
    fields = defaultdict[Keys, list[str]](list)
    for given, values in samples:
        path: Keys = ()
        for key in given:
            is_data = _is_data(path, key, book)
            if is_data and path:
                fields[path].append(key)
            path = (*path, ANY_KEY if is_data else key)
        for place, texts in _walk(path, values, book):
            fields[place] += texts
    return fields


def _walk(path: Keys, values: list[Any], book: Rulebook) -> Iterator[tuple[Keys, list[str]]]:
    texts, objects = _sorted_out(values)
    children = defaultdict[str, list[Any]](list)
    uses = Counter(key for each in objects for key in each)
    # In a record the same keys come again and again.
    is_map = path and len(uses) >= _MIN_MAP_KEYS and len(objects) >= 10 and uses.total() < 1.5 * len(uses)
    data = {key for key in uses if (is_map and uses[key] < len(objects) / 2) or _is_data(path, str(key), book)}
    for each in objects:
        for key, value in each.items():
            children[ANY_KEY if key in data else str(key)].append(value)
    texts += [str(key) for key in uses if key in data]
    if texts:
        yield path, texts
    if len(path) < _MAX_DEPTH:
        for key, inner in children.items():
            yield from _walk((*path, key), inner, book)


def _sorted_out(values: list[Any]) -> tuple[list[str], list[dict[Any, Any]]]:
    texts, objects, waiting = [], [], values[::-1]
    while waiting:
        value = waiting.pop()
        if isinstance(value, bytes):
            value = _decoded(value)
        if isinstance(value, str):
            value = value.strip()
            if value.startswith(("{", "[")):
                with suppress(ValueError, RecursionError):
                    waiting.append(msgspec.json.decode(value))
                    continue
            texts.append(value[:_MAX_CHARACTERS])
        elif isinstance(value, dict):
            objects.append(value)
        elif isinstance(value, list | tuple):
            # Arrow gives a map as a list of pairs.
            if value and all(isinstance(each, tuple) and len(each) == 2 for each in value):
                objects.append({str(key): inner for key, inner in value})
            else:
                waiting += value[::-1]
        elif value is not None and not isinstance(value, bool):
            # A column of whole numbers with a gap in it often arrives as floats.
            texts.append(str(value).removesuffix(".0"))
    return texts, objects


def _decoded(value: bytes) -> str | None:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return None


def _is_data(holder: Keys, key: str, book: Rulebook) -> bool:
    key = key[:300]
    if _PERSONAL_KEY.search(key):
        return True
    # A column may well be named 2024-01-31.
    return bool(holder) and bool(_DATA_KEY.search(key) or (" " in key and is_full_name(key, book)))
