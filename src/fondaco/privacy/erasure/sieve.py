"""Picks out the few texts that may hold a value, at a cost that does not depend on how many are sought.

A value's mark is a short keyed fingerprint of its first ASCII words, or of a phone number's last digits.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array = NDArray[Any]
# How many words it covers, or one of the two below; and the fingerprint.
Mark = tuple[int, int]
_PHONE, _NO_ASCII = 0, -1
_MOST_WORDS, _LAST_DIGITS, _TABLE_BITS = 3, 7, 18
# The steps are quickest while their arrays stay in the processor's cache.
_CHUNK_BYTES = 128 * 1024
_ESCAPE = r"\\u[0-9a-fA-F]{4}|\\[ntrbf]|%40"
# Escaped ASCII, and UTF-16.
_OBSCURE = r"\\u00[2-7]|\x00"
_SHIFTS = np.array([0, *range(56, -1, -8)], np.uint64)


def marks_of(token: str, is_phone: bool, key: bytes) -> set[Mark]:
    if is_phone:
        return {(_PHONE, int(_phone_prints(_padded(token.encode()), _factor(key))[0][0]))}
    found = set()
    for form in ("NFC", "NFD"):
        ascii_words = re.findall(r"[a-z0-9]+", unicodedata.normalize(form, token).lower())[:_MOST_WORDS]
        hashes, _ = _word_hashes(_padded(" ".join(ascii_words).encode()), _factor(key))
        count = len(ascii_words)
        found.add((count, int(_prints(hashes, count, _factor(key))[0])) if count else (_NO_ASCII, 0))
    return found


class Sieve:
    def __init__(self, marks: Iterable[Mark], key: bytes) -> None:
        marks = set(marks)
        self._factor = _factor(key)
        self._kinds = {kind for kind, _ in marks}
        self._prints = np.array(sorted({each for _, each in marks}), np.int64)
        self._table = np.zeros(1 << _TABLE_BITS, bool)
        self._table[self._prints >> (32 - _TABLE_BITS)] = True

    def passing(self, texts: pa.Array) -> Array:
        """The places of all that hold a value, and of a few more. They are text or bytes."""
        texts = texts.cast(pa.large_binary())
        found, odd = self._scan(texts)
        if len(odd):
            some = texts.take(odd)
            unsure = _OBSCURE + r"|\\u" * (_NO_ASCII in self._kinds)
            obscure = pc.match_substring_regex(some, unsure).fill_null(False).to_numpy(zero_copy_only=False)
            unescaped, _ = self._scan(pc.replace_substring_regex(some, _ESCAPE, " "))
            found = np.union1d(found, np.concatenate([odd[obscure], odd[unescaped]]))
        return found

    def _scan(self, texts: pa.Array) -> tuple[Array, Array]:
        """Those with a mark, and those that may have escapes."""
        _, offsets, data = texts.buffers()
        edges = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
        everything = np.frombuffer(data or b"", np.uint8)
        found, odd, first = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
        while first < len(texts):
            last = max(int(edges.searchsorted(edges[first] + _CHUNK_BYTES, "right")) - 1, first + 1)
            starts, chunk = edges[first:last] - edges[first], everything[edges[first] : edges[last]]
            if len(chunk):
                # Events end in a brace. Other texts need a space, or one's last word would run into the next.
                if (chunk[starts[1:] - 1] != 125).any():
                    chunk, starts = np.insert(chunk, starts[1:], 32), starts + np.arange(len(starts))
                raw = chunk.tobytes()
                found.append(first - 1 + starts.searchsorted(self._marked(_padded(raw)) - 8, "right"))
                if b"\\" in raw or b"\0" in raw or b"%40" in raw:
                    places = np.flatnonzero((chunk == 92) | (chunk == 0) | (chunk == 37))
                    odd.append(first - 1 + starts.searchsorted(places, "right"))
            first = last
        return np.unique(np.concatenate(found)), np.unique(np.concatenate(odd))

    def _marked(self, data: Array) -> Array:
        found = [np.flatnonzero(data > 127)] if _NO_ASCII in self._kinds else [np.empty(0, np.int64)]
        if _PHONE in self._kinds:
            found.append(self._known(*_phone_prints(data, self._factor)))
        if counts := [each for each in self._kinds if each > 0]:
            hashes, places = _word_hashes(data, self._factor)
            found += [self._known(_prints(hashes, count, self._factor), places) for count in counts]
        return np.concatenate(found)

    def _known(self, prints: Array, places: Array) -> Array:
        likely = np.flatnonzero(self._table.take(prints >> (32 - _TABLE_BITS)))
        nearest = self._prints.take(self._prints.searchsorted(prints[likely]), mode="clip")
        known: Array = places[likely[nearest == prints[likely]]]
        return known


def _factor(key: bytes) -> np.uint64:
    return np.uint64(int.from_bytes(key[:8]) | 1)


def _padded(data: bytes) -> Array:
    return np.frombuffer(b" " * 8 + data + b" ", np.uint8)


def _eight_before(data: Array, ends: Array) -> Array:
    windows: Array = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))[ends - 8]
    return windows


def _word_hashes(data: Array, factor: np.uint64) -> tuple[Array, Array]:
    """Of each word's last eight characters; and where it starts."""
    lower = data | 32
    is_in_word = (lower - np.uint8(97) < 26) | (data - np.uint8(48) < 10)
    edges = np.flatnonzero(is_in_word[1:] != is_in_word[:-1]) + 1
    starts, ends = edges[::2], edges[1::2]
    return (_eight_before(lower, ends) >> _SHIFTS.take(ends - starts, mode="clip")) * factor, starts


def _prints(hashes: Array, count: int, factor: np.uint64) -> Array:
    joined = hashes[: max(len(hashes) - count + 1, 0)]
    for step in range(1, count):
        joined = (joined ^ (joined >> np.uint64(29))) * factor + hashes[step : step + len(joined)]
    return (joined >> np.uint64(32)).view(np.int64)


def _phone_prints(data: Array, factor: np.uint64) -> tuple[Array, Array]:
    """Of the digits up to the end of each group of them."""
    places = np.flatnonzero(data - np.uint8(48) < 10)
    last = np.flatnonzero(np.diff(places, append=-1) != 1)
    windows = _eight_before(_padded(data[places].tobytes()), last + 9)
    return _prints((windows >> _SHIFTS[_LAST_DIGITS]) * factor, 1, factor), places[last]
