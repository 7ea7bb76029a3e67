"""Names for the things that a reader can rely on. They are digests, since a query's JSON path can be a value."""

import hashlib
from datetime import datetime, timedelta

import msgspec

from fondaco.tables.paths import Keys

# A read counts for so long.
MEMORY = timedelta(days=100)
DECODER = msgspec.json.Decoder(dict[str, int])


def day_of(moment: datetime) -> int:
    return moment.toordinal()


def table(suffix: str) -> str:
    return _digest("table", suffix)


def column(suffix: str, name: str) -> str:
    return _digest("column", suffix, name.lower())


def reading(stream: str, keys: Keys) -> set[str]:
    """What a read of this path in the stream's events leaves."""
    return {_digest("whole", stream, *keys), *(_digest("within", stream, *each) for each in _starts(keys))}


def touching(stream: str, keys: Keys) -> frozenset[str]:
    """One of these is left by any read of this path, of something around it, or of something inside it."""
    return frozenset([_digest("within", stream, *keys), *(_digest("whole", stream, *each) for each in _starts(keys))])


def _starts(keys: Keys) -> list[Keys]:
    return [keys[:length] for length in range(len(keys) + 1)]


def _digest(*parts: str) -> str:
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=6).hexdigest()
