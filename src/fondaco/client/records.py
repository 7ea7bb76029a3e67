"""What the typed answers of every noun share."""

import msgspec


class Record(msgspec.Struct, frozen=True):
    """An answer of the server. Fields that a newer server adds are ignored."""
