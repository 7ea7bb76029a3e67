"""What every request to the portal passes: its session is found, forgeries are refused, and its answer is confined."""

import asyncio
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fondaco.api.bodies import SMALL_BYTES, Bodies
from fondaco.api.services import Services, base_url
from fondaco.core.errors import AccessDenied, Unauthenticated
from fondaco.core.settings import MB, Settings
from fondaco.portal import assets, cookies, failures
from fondaco.portal.session import COOKIE, Session
from fondaco.portal.sign_on import SignOns

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A route that ends so takes its body in pieces.
_UPLOAD = "/upload"
_SIGN_IN = "/sign-in"


class Guard:
    def __init__(self, app: ASGIApp, services: Services, settings: Settings) -> None:
        self._app = app
        self._sign_ons = SignOns(services)
        self._bodies = Bodies(int(settings.streams.max_in_flight_mb * MB) // 4, settings.streams.body_timeout_seconds)
        self._max_request_bytes = int(settings.max_request_mb * MB)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_asset, started = scope["path"].startswith(assets.PREFIX), False
        unread: list[Message] = []

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_confined(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                caching = "no-cache" if is_asset else "no-store"
                MutableHeaders(scope=message).update({**_HEADERS, "Cache-Control": caching})
            await send(message)

        try:
            session = None if is_asset else await self._admit(scope)
            if scope["method"] not in ("GET", "HEAD"):
                unread += await self._check_change(Request(scope, receive), session)
            await self._app(scope, receive_again, send_confined)
        except ClientDisconnect:
            return
        except Exception as error:
            if started:
                raise
            response = await asyncio.to_thread(failures.answer, Request(scope), error)
            await response(scope, receive, send_confined)

    async def _admit(self, scope: Scope) -> Session | None:
        """Puts the session's token where the REST interface looks for one, so both learn the caller alike."""
        secret = cookies.read(Request(scope), COOKIE)
        token = await asyncio.to_thread(self._sign_ons.token_of, secret) if secret else None
        scope["headers"] = [header for header in scope["headers"] if header[0] != b"authorization"]
        if not token:
            return None
        scope["headers"].append((b"authorization", f"Bearer {token}".encode()))
        scope["fondaco.session"] = session = Session(secret, token)
        return session

    async def _check_change(self, request: Request, session: Session | None) -> list[Message]:
        """Returns what it had to read of the body."""
        if comes_from_another_site(request):
            raise AccessDenied("This request came from another site. Open the portal itself, and do it there.")
        path, csrf_token = request.scope["path"], request.headers.get("x-csrf-token", "")
        if path.startswith(_SIGN_IN):
            return [await self._read(request, SMALL_BYTES, "")]
        if session is None:
            raise Unauthenticated("You are signed out. Sign in again in another tab, and then repeat this.")
        read = []
        if not path.endswith(_UPLOAD):
            read.append(await self._read(request, self._max_request_bytes, session.secret))
            csrf_token = csrf_token or _first_field(read[0]["body"], "csrf")
        if not session.issued(csrf_token):
            raise AccessDenied("This page is from an earlier sign-in. Reload it, and try again.")
        return read

    async def _read(self, request: Request, limit_bytes: int, holder: str) -> Message:
        body = await self._bodies.read_rest(await request.receive(), request.receive, limit_bytes, holder)
        self._bodies.release(body, holder)
        return {"type": "http.request", "body": body}


def comes_from_another_site(request: Request) -> bool:
    """Another port of this host is another site too, though it gets our cookies."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != urlsplit(base_url(request)).netloc


def _first_field(body: bytes, name: str) -> str:
    return parse_qs(body[:200].decode("latin-1")).get(name, [""])[0]
