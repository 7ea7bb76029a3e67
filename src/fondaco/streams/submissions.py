"""What is handed to the inbox, and its account of each dataset."""

from collections.abc import Sequence

import pyarrow as pa
from msgspec import Struct

from fondaco.core.errors import FondacoError


class Append(Struct, gc=False):
    """Rows for one dataset. A list holds events that `sender` posted."""

    dataset: str
    rows: list[bytes] | pa.Table
    size: int
    sender: str = ""
    # What screening left before the lock was taken: the screen's revision, the rows, and how many it affected.
    ahead: tuple[int, pa.Table, int] | None = None


class Removal(Struct):
    """It holds only if the dataset has seen exactly `after_removals` others, so no row is moved twice."""

    dataset: str
    ids: pa.Array
    after_removals: int


class Move(Struct, gc=False):
    """It holds only if the bookmark still reads `before`, so of two readers of one source only one stores."""

    key: str
    before: bytes | None
    after: bytes


class Submission(Struct, gc=False):
    """Stored whole or not at all. One with the key of an earlier one is not stored again."""

    appends: Sequence[Append]
    removal: Removal | None = None
    key: str | None = None
    digest: bytes = b""
    receipt: bytes = b""
    moves: Sequence[Move] = ()
    # The key is remembered this much longer than usual.
    longer_micros: int = 0


# None when it was stored, the first receipt when it is a repeat, or else why it was refused.
Outcome = bytes | FondacoError | None


class Lane(Struct, gc=False):
    dataset: str
    last_id: int = 0
    last_micros: int = 0
    pending_bytes: int = 0
    pending_since: int = 0
    removals: int = 0
    typed_id: int = 0
    untyped_bytes: int = 0
    held_until: int = 0
    # The revision of what its rows are screened for, or 0 for nothing; and how many that has dropped or changed.
    screen: int = 0
    suppressed: int = 0
