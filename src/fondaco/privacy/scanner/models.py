from typing import Any, NamedTuple

from fondaco.tables.paths import Keys

ANY_KEY = "*"


class Sample(NamedTuple):
    """Of one field. A value may be an object, an array or JSON text, and then each path in it is judged too."""

    path: Keys
    values: list[Any]


class Detection(NamedTuple):
    """It holds no value, not even as a key in its path, where `*` stands for any key."""

    path: Keys
    kind: str
    rule: str
    version: str
    confidence: float
