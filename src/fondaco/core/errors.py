"""The errors a caller can get. Programs read `code`, so the wording is free to improve."""

from typing import Any, ClassVar, Self


class FondacoError(Exception):
    """Says what happened, to what, and what to do next. It holds no secret and no row value."""

    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500
    retry_after_seconds: ClassVar[int | None] = None
    # For the record of refusals.
    table: str | None = None

    def about(self, table: object) -> Self:
        self.table = str(table)
        return self

    def problem(self) -> dict[str, Any]:
        """This error as an RFC 9457 problem document."""
        return {
            "type": f"urn:fondaco:error:{self.code}",
            "title": self.code.replace("_", " ").capitalize(),
            "status": self.status,
            "detail": str(self),
            "code": self.code,
            "retryable": self.retry_after_seconds is not None,
        }


class InvalidRequest(FondacoError):
    code = "invalid_request"
    status = 400


class Unauthenticated(FondacoError):
    code = "unauthenticated"
    status = 401


class AccessDenied(FondacoError):
    code = "access_denied"
    status = 403


class NotFound(FondacoError):
    code = "not_found"
    status = 404


class Conflict(FondacoError):
    code = "conflict"
    status = 409


class Unavailable(FondacoError):
    code = "unavailable"
    status = 503
    retry_after_seconds: ClassVar[int | None] = 1


class StorageFailed(FondacoError):
    code = "storage_failed"
    status = 507
    retry_after_seconds: ClassVar[int | None] = 5
