"""Takes a batch of events apart, one path at a time, and notes in the shape what it meets.

Each step handles the values of one path in all events together, so the loops run in C.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, repeat
from operator import is_not
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw
from msgspec.structs import astuple
from numpy.typing import NDArray

from fondaco.streams.texts import first_bytes, joined_bytes, texts_of
from fondaco.tables.paths import Path
from fondaco.transformer import pins, scalars, shape
from fondaco.transformer.column_types import type_of
from fondaco.transformer.decoders import Decoder, Form
from fondaco.transformer.shape import Node, Shape

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]

_KIND = np.full(256, shape.NUMBER, np.uint8)
_KIND[list(b'ntf"{[')] = 0, shape.BOOLEAN, shape.BOOLEAN, shape.STRING, shape.OBJECT, shape.ARRAY
_ANY = msgspec.json.Decoder(Raw)
_STRINGS = msgspec.json.Decoder(str)
_OBJECTS = msgspec.json.Decoder(dict[str, Raw])
_ARRAYS = msgspec.json.Decoder(list[Raw])
_ARROW = {Form.STRING: pa.string(), Form.BOOLEAN: pa.bool_(), Form.INTEGER: pa.int64()}


@dataclass
class Leaf:
    """The values at one path, for the given rows of its table."""

    rows: Rows
    # Decoded where they are all of one kind; numbers stay text until their type is known.
    values: pa.Array | None = None
    json: pa.Array | None = None
    unfit: pa.Array | None = None


@dataclass
class Frame:
    """The rows of one table: the event that each is from, and its index in each array on the way."""

    events: Rows
    indexes: tuple[Rows, ...] = ()
    leaves: dict[Path, Leaf] = field(default_factory=dict)


@dataclass
class _Task:
    path: Path
    form: Form
    values: Sequence[Any]
    frame: Frame
    rows: Rows
    # How many values each object of the parent has, and which of those objects these values are in.
    widths: Rows | None = None
    owners: Rows | slice = field(default_factory=lambda: slice(None))


class Walker:
    def __init__(self, known: Shape) -> None:
        self.shape = known
        self._decoder: Decoder | None = None
        self._tasks: list[_Task] = []
        self._frames: dict[Path, Frame] = {}
        self._widths: list[tuple[Node, Rows]] = []
        self._has_news = False

    def walk(self, payloads: pa.Array) -> dict[Path, Frame]:
        """The frame of each table that has rows, by the path of its array's elements."""
        while True:
            was_full = self.shape.full
            self._walk_once(joined_bytes(payloads), len(payloads))
            if not (self._has_news and self.shape.collapse_maps()):
                return self._frames
            # Its fields were taken apart, and may have used up room, before an object turned out to be a map.
            self.shape.full, self._decoder = was_full, None

    def _walk_once(self, events: memoryview, count: int) -> None:
        self._decoder = self._decoder or Decoder(self.shape)
        decoded = self._decoder.decode(events)
        self._has_news = decoded is None
        self._frames, self._widths = {(): Frame(np.arange(count))}, []
        form, values = (Form.RAW, _ANY.decode_lines(events)) if decoded is None else (self._decoder.forms[()], decoded)
        self._tasks = [_Task((), form, values, self._frames[()], self._frames[()].events)]
        while self._tasks:
            self._visit(self._tasks.pop())
        for node, widths in self._widths:
            if len(filled := widths[widths > 0]) and (fewest := int(filled.min())) < (node.fewest or fewest + 1):
                node.fewest, self._has_news = fewest, True
        if self._has_news:
            self._decoder = None

    def _visit(self, task: _Task) -> None:
        node = self.shape.nodes[task.path]
        before = node.kinds, node.traits
        present: Mask | bool = False
        if task.form is Form.RAW:
            present = self._raw(task, node)
        elif task.form in _ARROW:
            present = self._scalars(task, node)
        elif task.form is not Form.NULL:
            present = all(task.values) or np.fromiter(map(is_not, task.values, repeat(None)), bool, len(task.values))
            values, rows = _where(present, task.values, task.rows)
            (self._structs if task.form is Form.STRUCT else self._elements)(task, values, rows)
        if task.widths is not None:
            task.widths[task.owners] += present
        self._has_news |= before != (node.kinds, node.traits)

    def _scalars(self, task: _Task, node: Node) -> Mask | bool:
        values = pa.array(task.values, _ARROW[task.form])
        if values.null_count == len(values):
            return False
        if task.form is Form.STRING:
            scalars.note_strings(node, task.path[-1], values)
        elif task.form is Form.INTEGER:
            scalars.note_integers(node, values)
        task.frame.leaves[task.path] = Leaf(task.rows, values)
        return not values.null_count or np.asarray(values.is_valid())

    def _raw(self, task: _Task, node: Node) -> Mask | bool:
        texts = texts_of(task.values)
        kinds = _KIND[first_bytes(texts)]
        found = int(np.bitwise_or.reduce(kinds))
        if not found:
            return False
        present: Mask = kinds > 0
        leaf = Leaf(task.rows[present], json=texts if present.all() else texts.filter(present))
        task.frame.leaves[task.path] = leaf
        node.kinds |= found & ~shape.NUMBER
        if node.pin:
            _apply_pin(node, leaf, kinds[present] == shape.STRING, _strings(task.values, kinds))
            return present
        if found & shape.NUMBER:
            leaf.values = scalars.note_numbers(
                node, leaf.json if found == shape.NUMBER else texts.filter(kinds == shape.NUMBER)
            )
        if found & shape.STRING:
            leaf.values = _strings(task.values, kinds)
            scalars.note_strings(node, task.path[-1], leaf.values)
        if found == shape.BOOLEAN:
            leaf.values = pc.equal(leaf.json, "true")
        if found & shape.ARRAY and task.path.count(None) >= shape.MAX_ARRAY_DEPTH:
            self.shape.keep_whole(task.path)
        if found & shape.OBJECT and not node.traits & shape.WHOLE:
            objects, rows = _where(kinds == shape.OBJECT, task.values, task.rows)
            self._dicts(task, node, list(map(_OBJECTS.decode, objects)), rows)
        if found & shape.ARRAY and not node.traits & shape.WHOLE:
            arrays, rows = _where(kinds == shape.ARRAY, task.values, task.rows)
            self._elements(task, list(map(_ARRAYS.decode, arrays)), rows)
        if type_of(node) is None:
            # It has no column, and a copy at every level would take depth times size.
            del task.frame.leaves[task.path]
        return present

    def _structs(self, task: _Task, objects: Sequence[Any], rows: Rows) -> None:
        assert self._decoder is not None
        if objects:
            widths = self._new_widths(task, len(objects))
            keys, members = self._decoder.keys[task.path], list(chain.from_iterable(map(astuple, objects)))
            for at, key in enumerate(keys):
                path, values = (*task.path, key), members[at :: len(keys)]
                self._tasks.append(_Task(path, self._decoder.forms[path], values, task.frame, rows, widths))

    def _dicts(self, task: _Task, node: Node, objects: list[dict[str, Raw]], rows: Rows) -> None:
        new_keys = set().union(*objects).difference(self.shape.steps[task.path])
        self._has_news |= bool(new_keys) and not self.shape.full
        if not node.traits & shape.RECORD and shape.are_map_keys(new_keys):
            self.shape.keep_whole(task.path)
            return
        members: defaultdict[str, tuple[list[int], list[Raw]]] = defaultdict(lambda: ([], []))
        for owner, members_of_one in enumerate(objects):
            for key, value in members_of_one.items():
                owners, values = members[key]
                owners.append(owner)
                values.append(value)
        widths = self._new_widths(task, len(objects))
        found = [
            _Task(path, Form.RAW, values, task.frame, rows[at := np.array(owners)], widths, at)
            for key, (owners, values) in members.items()
            if self.shape.reach(path := (*task.path, key))
        ]
        self._tasks += reversed(found)

    def _elements(self, task: _Task, arrays: Sequence[list[Any]], rows: Rows) -> None:
        assert self._decoder is not None
        path = (*task.path, None)
        if not self.shape.reach(path) or not (values := list(chain.from_iterable(arrays))):
            return
        lengths = np.fromiter(map(len, arrays), np.int64, len(arrays))
        parents, own_rows = np.repeat(rows, lengths), np.arange(len(values))
        indexes = own_rows - np.repeat(np.cumsum(lengths) - lengths, lengths)
        outer = task.frame
        frame = self._frames[path] = Frame(outer.events[parents], (*(each[parents] for each in outer.indexes), indexes))
        form = Form.RAW if task.form is Form.RAW else self._decoder.forms[path]
        self._tasks.append(_Task(path, form, values, frame, own_rows))

    def _new_widths(self, task: _Task, objects: int) -> Rows | None:
        node = self.shape.nodes[task.path]
        if node.fewest == 1 or node.traits & shape.RECORD:
            return None
        self._widths.append((node, np.zeros(objects, np.int64)))
        return self._widths[-1][1]


def _where(mask: Mask | bool, values: Sequence[Any], rows: Rows) -> tuple[Sequence[Any], Rows]:
    if isinstance(mask, bool) or mask.all():
        return values, rows
    return list(compress(values, mask.tolist())), rows[mask]


def _strings(values: Sequence[Raw], kinds: NDArray[np.uint8]) -> pa.Array:
    quoted = b"".join(compress(values, (kinds == shape.STRING).tolist()))
    return pa.array(_STRINGS.decode_lines(quoted), pa.string())


def _apply_pin(node: Node, leaf: Leaf, is_string: Mask, strings: pa.Array) -> None:
    leaf.values = pins.convert(pc.replace_with_mask(leaf.json, pa.array(is_string), strings), node.pin)
    if (not is_string.all()) if node.pin == "VARCHAR" else is_string.any():
        node.traits |= shape.CONVERTED * (not pa.types.is_temporal(leaf.values.type))
    if leaf.values.null_count:
        node.traits |= shape.UNFIT
        leaf.unfit = pc.if_else(leaf.values.is_null(), leaf.json, None)
