"""The ways events lie in a file, and where each can be cut into requests without parsing the events.

The server quarantines a broken line only in a body that also holds a sound event, and refuses any other
body whole. So text is cut just before a sound event, which then escorts the broken ones that follow it.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, islice, pairwise
from typing import NamedTuple, Protocol

import msgspec

# The server's default limits.
_MAX_EVENT_BYTES = 16 * 1024 * 1024
_MAX_DEPTH = 256

_VALUE = msgspec.json.Decoder(msgspec.Raw)
_FILLED_LINE = re.compile(rb"^[ \t\r]*+\S.*", re.MULTILINE)
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
# Inside a document a comma would stand between the braces.
_SEAM = re.compile(rb"\}[ \t\r]*+\n\s*+(?=\{)")


class Piece(NamedTuple):
    body: bytes
    # Turns the server's number for an event of the body into its place in the file.
    place: Callable[[int], int]


class Layout(Protocol):
    def cut(self, text: bytes, eager: bool) -> tuple[Piece | None, bytes]:
        """A request, if one can be made, and the text that is left. If `eager`, hold back no sound event."""

    def finish(self, text: bytes) -> Piece | None:
        """A request for the last of the text."""


def layout_of(head: bytes) -> Layout:
    """Told from the first two lines."""
    first, second, *_ = [line[0].rstrip() for line in islice(_FILLED_LINE.finditer(head), 2)] + [b"", b""]
    goes_on = first.endswith((b"[", b"{", b",", b":")) or second.lstrip().startswith((b",", b"]", b"}"))
    if first.lstrip().startswith(b"[") and (goes_on or not second):
        return Array()
    if first.lstrip().startswith(b"{") and second and goes_on and not (second.startswith(b"{") and is_sound(second)):
        return Documents()
    return Lines()


def shows_layout(head: bytes) -> bool:
    """Whether more text would not change what `layout_of` says."""
    lines = [line[0] for line in islice(_FILLED_LINE.finditer(head, 0, head.rfind(b"\n") + 1), 2)]
    return len(lines) == 2 or any(map(is_sound, lines))


def is_sound(text: bytes) -> bool:
    """Whether the server would take this text for an event."""
    text = _bare(text)
    if not text.startswith(b"{") or len(text) > _MAX_EVENT_BYTES:
        return False
    try:
        _VALUE.decode(text)
        text.decode()
    except (ValueError, RecursionError, msgspec.DecodeError):
        return False
    brackets = re.findall(rb"[\[\]{}]", _STRING.sub(b"", text)) if len(text) > 2 * _MAX_DEPTH else []
    return max(accumulate(1 if each in b"[{" else -1 for each in brackets), default=0) <= _MAX_DEPTH


def _bare(text: bytes) -> bytes:
    return text.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n")


class Lines:
    """NDJSON."""

    def __init__(self) -> None:
        self._lines_done = 0
        self._any_sound = False

    def cut(self, text: bytes, eager: bool) -> tuple[Piece | None, bytes]:
        sound = ((start, end) for start, end in self._spans_backwards(text) if is_sound(text[start:end]))
        last = next(sound, None)
        if last is None or not (eager or next(sound, None)):
            return None, text
        at = self._end_of_finished(text, last[1]) if eager else last[0]
        return self.finish(text[:at]), text[at:]

    def finish(self, text: bytes) -> Piece | None:
        before = self._lines_done
        self._lines_done += text.count(b"\n")
        return self._piece(text, before) if _bare(text) else None

    def _spans_backwards(self, text: bytes) -> Iterator[tuple[int, int]]:
        end = text.rfind(b"\n") + 1
        while end:
            start = text.rfind(b"\n", 0, end - 1) + 1
            yield start, end
            end = start

    def _end_of_finished(self, text: bytes, end_of_sound: int) -> int:
        return text.rfind(b"\n") + 1

    def _piece(self, text: bytes, before: int) -> Piece:
        first = _FILLED_LINE.search(text)
        if first and is_sound(first[0]):
            self._any_sound = True
            return Piece(text, lambda line: before + line)
        lines = text.split(b"\n")
        escort = next((at for at, line in enumerate(lines) if is_sound(line)), None)
        if escort is None:
            return self._unescorted(text, lines, before)
        self._any_sound = True
        if lines[escort].startswith(b"{") and not _bare(text).startswith(b"["):
            return Piece(text, lambda line: before + line)
        # The server would take this for one broken document. Only broken lines are overtaken, so order is kept.
        order = [escort, *range(escort), *range(escort + 1, len(lines))]
        return Piece(b"\n".join(lines[at] for at in order), lambda line: before + order[line - 1] + 1)

    def _unescorted(self, text: bytes, lines: list[bytes], before: int) -> Piece:
        if not self._any_sound:
            # The file holds no event at all. The server says what it looks like instead.
            return Piece(text, lambda line: before + line)
        # A pipe ended on broken lines, and their escort has left. As JSON strings they reach the quarantine.
        filled = [at for at, line in enumerate(lines) if _bare(line)]
        strings = [_bare(lines[at]).decode(errors="backslashreplace") for at in filled]
        return Piece(msgspec.json.encode(strings), lambda element: before + filled[element - 1] + 1)


class Documents(Lines):
    """Objects that are each printed over many lines, as `jq` writes them."""

    def _spans_backwards(self, text: bytes) -> Iterator[tuple[int, int]]:
        return reversed(list(pairwise([0, *(seam.end() for seam in _SEAM.finditer(text)), len(text)])))

    def _end_of_finished(self, text: bytes, end_of_sound: int) -> int:
        return end_of_sound

    def _piece(self, text: bytes, before: int) -> Piece:
        documents = [text[start:end] for start, end in self._spans_backwards(text)][::-1]
        blank = text[: len(text) - len(text.lstrip())].count(b"\n")
        starts = list(accumulate((each.count(b"\n") for each in documents), initial=before + 1))
        starts[0] += blank
        if all(map(is_sound, documents)):
            self._any_sound = True
            return Piece(b"[%b]" % b",".join(map(_bare, documents)), lambda element: starts[element - 1])
        # One to a line, so that a broken one goes to the quarantine whole. A tab, like the line break it
        # replaces, is space between values and an error inside a string.
        flat = super()._piece(b"\n".join(_bare(each).replace(b"\n", b"\t") for each in documents), 0)
        return Piece(flat.body, lambda line: starts[flat.place(line) - 1])


class Array:
    """One JSON array. Its events are numbered by element, since they may all lie on one line."""

    def __init__(self) -> None:
        self._elements_done = 0

    def cut(self, text: bytes, eager: bool) -> tuple[Piece | None, bytes]:
        commas = _outer_commas(text)
        if not commas:
            return None, text
        piece = self.finish(text[: commas[-1]] + b"]")
        self._elements_done += len(commas)
        return piece, b"[" + text[commas[-1] + 1 :]

    def finish(self, text: bytes) -> Piece:
        before = self._elements_done
        return Piece(text, lambda element: before + element)


def _outer_commas(array: bytes) -> list[int]:
    """The offsets of the commas between the elements of an array, of which this is the beginning."""
    # Imported here, as only large arrays need it.
    import numpy as np

    unescaped = array.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    is_sign = unescaped.translate(bytes(byte in b'"[]{},' for byte in range(256)))
    offsets = np.flatnonzero(np.frombuffer(is_sign, np.bool_))
    signs = np.frombuffer(unescaped, np.uint8)[offsets]
    outside_strings = ~np.logical_xor.accumulate(signs == ord('"'))
    offsets, signs = offsets[outside_strings], signs[outside_strings]
    depths = np.cumsum(np.isin(signs, list(b"[{")).astype(np.int32) - np.isin(signs, list(b"]}")))
    commas: list[int] = offsets[(signs == ord(",")) & (depths == 1)].tolist()
    return commas
