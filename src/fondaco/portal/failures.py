"""Errors as pages. A script gets the problem document, and shows it in place."""

import json
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from fondaco.api import problems
from fondaco.core.errors import FondacoError, NotFound, Unauthenticated
from fondaco.portal.session import session_of
from fondaco.portal.templating import render
from fondaco.portal.visit import guest_visit, is_from_script


def answer(request: Request, error: Exception) -> Response:
    services, path = request.app.state.services, request.scope["path"]
    if getattr(error, "status_code", None) in (404, 405):
        error = NotFound("There is no page at this address.")
    opens_page = request.method == "GET" and not is_from_script(request)
    if isinstance(error, Unauthenticated) and opens_page and not path.startswith("/sign-in"):
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse("/sign-in" + (f"?{urlencode({'then': wanted})}" if wanted != "/" else ""), 303)
    response = problems.response_for(error, request.scope, services.usage.activity)
    if is_from_script(request):
        return response
    problem = json.loads(bytes(response.body))
    if session_of(request):
        try:
            return guest_visit(request, services).page("failure.html", problem["status"], problem=problem)
        except FondacoError:
            pass
    return HTMLResponse(render("sign_in/failure.html", request, problem=problem), problem["status"])
