"""What a failure of PostgreSQL means for the caller, who is not told where the server is."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import structlog
from sqlalchemy.exc import DBAPIError, InvalidRequestError

from fondaco.core.database import DatabaseUnavailable, OutcomeUnknown
from fondaco.core.errors import FondacoError, InvalidRequest, StorageFailed

log = structlog.get_logger()
# By SQLSTATE, or its start.
_GONE = ("08", "57P", "53300", "25006")
_BUSY = ("40", "55P03", "57014")
_CANNOT_STORE = ("53", "58", "42501")
_STALLED, _TOO_LONG, _OUT_OF_RANGE = "25P03", "54000", "22003"


@contextmanager
def explaining(lease_seconds: float, *, is_commit: bool = False) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, psycopg.Error) as error:
        cause: Any = getattr(error, "orig", error)
        if (meaning := _meaning(cause, lease_seconds, is_commit)) is None:
            raise
        if isinstance(meaning, DatabaseUnavailable):
            log.warning("database unavailable", cause=first_line(cause))
        raise meaning from error
    except InvalidRequestError as error:
        # The pool has given up on connections that were ended as soon as they were made.
        if "connection is closed" in str(error).lower():
            raise unreachable() from error
        raise


def unreachable() -> DatabaseUnavailable:
    return DatabaseUnavailable("The server cannot reach its database. Try again shortly.")


def first_line(error: BaseException) -> str:
    """Later lines can quote values."""
    return str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")


def _meaning(error: psycopg.Error, lease_seconds: float, is_commit: bool) -> FondacoError | None:
    state = error.sqlstate or ""
    if state == _STALLED:
        return DatabaseUnavailable(
            f"The change stood still for over {lease_seconds:g} seconds, so the database undid it. Try again; "
            "if this repeats, the operator can raise FONDACO_NODE__LEASE_SECONDS."
        )
    if state.startswith(_GONE) or (not state and isinstance(error, psycopg.OperationalError)):
        if is_commit:
            return OutcomeUnknown(
                "The server lost its database during the commit, so it is unknown whether the change was stored. "
                "Check before you repeat it; events with an Idempotency-Key are safe to send again."
            )
        return unreachable()
    if state.startswith(_BUSY):
        return DatabaseUnavailable("The server's database is busy with other changes. Try again shortly.")
    if state.startswith(_CANNOT_STORE):
        return StorageFailed(f"The server could not use its database: {first_line(error)}.")
    if state == _TOO_LONG:
        return InvalidRequest("A name or key is too long to be stored. Keep it under 2,000 bytes.")
    if state == _OUT_OF_RANGE:
        return InvalidRequest("A number in the request is too large.")
    return None
