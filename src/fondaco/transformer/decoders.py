"""A msgspec decoder made from a shape. Events that it accepts bring no new field and no new kind of value."""

import re
from enum import Enum, auto
from typing import Annotated, Any

import msgspec
from msgspec import Raw

from fondaco.tables.paths import Path
from fondaco.transformer import shape
from fondaco.transformer.shape import Shape

NULL = Raw(b"null")
# A struct has a slot for each field whether it is there or not, and each level of them costs recursion.
_MOST_STRUCT_FIELDS = 400
_MOST_STRUCT_DEPTH = 16
_UNNAMEABLE = re.compile(r'["\\\x00-\x1f]')


class Form(Enum):
    """How the values at a path arrive. RAW is their JSON text, which suits any value."""

    RAW = auto()
    NULL = auto()
    STRING = auto()
    BOOLEAN = auto()
    INTEGER = auto()
    STRUCT = auto()
    LIST = auto()


_SCALARS: dict[int, tuple[Form, Any]] = {
    0: (Form.NULL, None),
    shape.STRING: (Form.STRING, str | None),
    shape.BOOLEAN: (Form.BOOLEAN, bool | None),
    shape.INTEGER: (Form.INTEGER, Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None),
}


class Decoder:
    def __init__(self, known: Shape) -> None:
        self.forms: dict[Path, Form] = {}
        self.keys: dict[Path, list[str]] = {}
        self._shape = known
        self._decoder = msgspec.json.Decoder(self._type_at(()))

    def decode(self, events: memoryview) -> list[Any] | None:
        """`events` stand end to end. None if one of them does not fit."""
        try:
            return self._decoder.decode_lines(events)
        except msgspec.ValidationError:
            return None

    def _type_at(self, path: Path) -> Any:
        self.forms[path], annotation = self._choose(path)
        return annotation

    def _choose(self, path: Path) -> tuple[Form, Any]:
        node, steps = self._shape.nodes[path], self._shape.steps[path]
        if node.pin or node.traits & (shape.WHOLE | shape.NOT_BIGINT) or len(path) > _MOST_STRUCT_DEPTH:
            return Form.RAW, Raw
        if node.kinds == shape.ARRAY and steps:
            return Form.LIST, list[self._type_at((*path, None))] | None  # type: ignore[misc]
        keys = [step for step in steps if step is not None]
        # A full shape ignores new fields, but must still see those that would make an object a map.
        if node.kinds != shape.OBJECT or self._shape.full:
            return _SCALARS.get(node.kinds, (Form.RAW, Raw))
        if len(keys) > _MOST_STRUCT_FIELDS or _UNNAMEABLE.search("".join(keys)):
            return Form.RAW, Raw
        self.keys[path] = keys
        annotations = [self._type_at((*path, key)) for key in keys]
        fields = [(f"f{at}", each, NULL if each is Raw else None) for at, each in enumerate(annotations)]
        names = {f"f{at}": key for at, key in enumerate(keys)}
        return Form.STRUCT, msgspec.defstruct(
            "Object", fields, rename=names, forbid_unknown_fields=True, gc=False
        ) | None
