"""What a page knows of its request, and its ways to answer."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from fondaco.api.services import App, Services, base_url
from fondaco.core.errors import InvalidRequest, Unauthenticated
from fondaco.core.settings import Settings
from fondaco.core.vault import WrongSecretKey
from fondaco.identity.models import Caller
from fondaco.portal import cookies
from fondaco.portal.session import Session, session_of
from fondaco.portal.templating import render

_NOTICE = "notice"


def is_from_script(request: Request) -> bool:
    return "x-csrf-token" in request.headers


def require_script(request: Request) -> None:
    """For a use that may be charged, which a link on another site must not make."""
    if not is_from_script(request):
        raise InvalidRequest("This is a part of a page. Open that page instead.")


def go_to(request: Request, url: str) -> Response:
    """A script would follow a redirect unseen, so it is only told where to go."""
    if is_from_script(request):
        return Response(status_code=204, headers={"Location": url})
    return RedirectResponse(url, 303)


@dataclass(frozen=True)
class Visit:
    request: Request
    app: Services
    me: Caller
    session: Session

    @property
    def settings(self) -> Settings:
        settings: Settings = self.request.app.state.settings
        return settings

    @property
    def base_url(self) -> str:
        return base_url(self.request)

    @property
    def postgres_address(self) -> tuple[str, int]:
        """Its host is the one by which the browser came."""
        host = urlsplit(self.base_url).hostname or "localhost"
        return host, int(self.request.app.state.postgres_url.rpartition(":")[2])

    def page(self, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
        unread, notice = self.app.notifications.inbox.count_unread(self.me), self._notice()
        response = self.fragment(template, unread=unread, notice=notice, **context)
        response.status_code = status
        if notice:
            cookies.clear(self.request, response, _NOTICE)
        return response

    def fragment(self, template: str, /, **context: Any) -> HTMLResponse:
        """A part of a page, for `<fd-fragment>` or another script."""
        return HTMLResponse(render(template, self.request, visit=self, me=self.me, now=self.me.at, **context))

    def done(self, notice: str, url: str | None = None) -> Response:
        """Ends a form's change. The next page, by default the form's own, shows the notice once."""
        response = go_to(self.request, url or self._referring_page())
        cookies.write(self.request, response, _NOTICE, self.session.vault.seal(notice[:500]), 60)
        return response

    def url_with(self, **changes: Any) -> str:
        """This page with other parameters. None removes one, and a list repeats it."""
        kept = [(name, value) for name, value in self.request.query_params.multi_items() if name not in changes]
        query = urlencode([*kept, *((name, value) for name, value in changes.items() if value is not None)], True)
        return self.request.url.path + (f"?{query}" if query else "")

    def _referring_page(self) -> str:
        referrer = self.request.headers.get("referer", "")
        return local_url("/" + referrer.partition("://")[2].partition("/")[2])

    def _notice(self) -> str:
        try:
            return self.session.vault.open(cookies.read(self.request, _NOTICE))
        except WrongSecretKey:
            return ""


def local_url(url: str) -> str:
    """The URL if it stays on this server, or else the first page. Browsers read a backslash as a slash."""
    is_local = url.startswith("/") and not url.startswith("//") and "\\" not in url
    return url if is_local and url.isascii() and url.isprintable() else "/"


def guest_visit(request: Request, app: App) -> Visit:
    session = _session(request)
    return Visit(request, app, app.tokens.identify(session.token), session)


def _member_visit(request: Request, app: App) -> Visit:
    session = _session(request)
    return Visit(request, app, app.tokens.authenticate(session.token), session)


def _session(request: Request) -> Session:
    if (session := session_of(request)) is None:
        raise Unauthenticated("You are signed out. Sign in again.")
    return session


Here = Annotated[Visit, Depends(_member_visit)]
# Also admits read-only tenants, so it is only for pages that can change nothing for them.
HereOrGuest = Annotated[Visit, Depends(guest_visit)]


def _refuse_metered_link(here: Here, name: str) -> None:
    if here.app.outlines.is_metered(here.me, name):
        require_script(here.request)


# For a GET that queries the table `name`.
QUERIES_TABLE = Depends(_refuse_metered_link)
