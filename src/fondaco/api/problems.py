"""The one place where errors become responses: RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

import structlog
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import Scope

from fondaco.core.errors import FondacoError, InvalidRequest, Unauthenticated
from fondaco.core.models import new_id
from fondaco.usage.activity import Activity, Refused

MEDIA_TYPE = "application/problem+json"
log = structlog.get_logger()


class ProblemDocument(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    code: str
    retryable: bool


def response_for(error: Exception, scope: Scope, activity: Activity) -> JSONResponse:
    headers: dict[str, str] = {}
    if isinstance(error, RequestValidationError):
        error = InvalidRequest(" ".join(map(_sentence, error.errors()[:5])))
    if isinstance(error, HTTPException):
        title = HTTPStatus(error.status_code).phrase
        code = title.lower().replace(" ", "_")
        problem = InvalidRequest(f"{error.detail}. The routes are listed at /openapi.json.").problem()
        problem |= {"type": f"urn:fondaco:error:{code}", "title": title, "status": error.status_code, "code": code}
        headers |= error.headers or {}
    elif isinstance(error, FondacoError):
        problem = error.problem()
        if error.retry_after_seconds is not None:
            headers["Retry-After"] = str(error.retry_after_seconds)
        if isinstance(error, Unauthenticated):
            headers["WWW-Authenticate"] = "Bearer"
        if error.status >= 500:
            log.error(str(error), code=error.code)
    else:
        incident = new_id()
        log.error("request failed", incident=incident, exc_info=error)
        problem = FondacoError(f"The server failed; its log has the cause under incident {incident}.").problem()
    activity.note_refusal(_refused(problem["code"], getattr(error, "table", None), scope))
    return JSONResponse(problem, problem["status"], headers, MEDIA_TYPE)


async def handle(request: Request, error: Exception) -> JSONResponse:
    return response_for(error, request.scope, request.app.state.services.usage.activity)


def _refused(code: str, table: str | None, scope: Scope) -> Refused:
    request = Request(scope)
    route = scope.get("pattern") or getattr(scope.get("route"), "path", "")
    token = request.headers.get("authorization", "").partition(" ")[2].strip()
    origin = (request.headers.get("user-agent", ""), request.client.host if request.client else "")
    return Refused(code, f"{request.method} {route}".strip(), token, table or request.path_params.get("table"), *origin)


def _sentence(error: Any) -> str:
    place = ".".join(str(step)[:80] for step in error["loc"][1:]) or error["loc"][0]
    reason = "no such field" if error["type"] == "extra_forbidden" else error["msg"].removeprefix("Value error, ")
    return f"{place}: {reason.rstrip('.')}."
