"""Signing in by an issuer, an invitation, a one-time link or a token, and signing out."""

import base64
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from fondaco.api.services import App, base_url
from fondaco.core.errors import Unauthenticated
from fondaco.identity.sessions import LINK_PATH, Held
from fondaco.identity.tenants import FIRST_TENANT
from fondaco.portal import cookies
from fondaco.portal.guard import comes_from_another_site
from fondaco.portal.session import COOKIE, session_of
from fondaco.portal.sign_on import Attempt, SignOns
from fondaco.portal.templating import render, url
from fondaco.portal.visit import HereOrGuest, go_to, local_url

router = APIRouter()
_ATTEMPT, _ATTEMPT_SECONDS = "sign_on", 900
# Each issuer has its own, or one could send a visitor on to another, and be handed the code that comes back.
_CALLBACK = "/sign-in/callback/{tenant}/{name}"
_Text = Annotated[str, Form()]


@router.get("/")
def first_page(here: HereOrGuest) -> Response:
    return RedirectResponse("/sql" if here.me.is_read_only else "/market", 303)


@router.get("/sign-in")
def offer_ways_in(
    request: Request, app: App, tenant: Annotated[str, Query(max_length=200)] = "", then: str = "/"
) -> Response:
    issuers = app.sso.issuers.sign_on(tenant.strip() or FIRST_TENANT)
    return _page(request, "ways", issuers=issuers, tenant=tenant, then=local_url(then))


@router.post("/sign-in")
def sign_in_by_token(request: Request, app: App, token: _Text, then: _Text = "/") -> Response:
    """An invitation is exchanged for a token first."""
    if not (token := token.strip()).startswith("fdi_"):
        return _signed_in(request, app, Held(token), go_to(request, local_url(then)))
    first = app.accounts.accept(token)
    return _signed_in(request, app, Held(first.token), _page(request, "joined", token=first))


@router.get(LINK_PATH + "{secret}")
def offer_link(request: Request, app: App, secret: str) -> Response:
    """It takes a click, or a chat's preview would use the link up, and another site could sign a visitor in."""
    return _page(request, "link", person=app.sessions.behind_link(secret).name)


@router.post(LINK_PATH + "{secret}")
def sign_in_by_link(request: Request, app: App, secret: str) -> Response:
    return _signed_in(request, app, app.sessions.redeem_link(secret), go_to(request, "/"))


@router.get("/sign-in/invitation/{secret}")
def offer_invitation(request: Request, app: App, secret: str) -> Response:
    return _page(request, "invitation", person=app.accounts.invitee(secret), invitation=secret)


@router.get("/sign-in/issuer/{tenant}/{name}")
def leave_for_issuer(request: Request, app: App, tenant: str, name: str, then: str = "/") -> Response:
    """An issuer may answer at once, so a link on another site leads to a click first."""
    then = local_url(then[:2000])
    if comes_from_another_site(request):
        return RedirectResponse(url("sign-in", tenant=tenant, then=then), 303)
    page, attempt = SignOns(app).begin(f"{tenant}/{name}", _callback(request, tenant, name), then)
    response = RedirectResponse(page, 303)
    kept = base64.urlsafe_b64encode(msgspec.json.encode(attempt)).decode()
    cookies.write(request, response, _ATTEMPT, kept, _ATTEMPT_SECONDS)
    return response


@router.get(_CALLBACK)
def return_from_issuer(request: Request, app: App, tenant: str, name: str) -> Response:
    try:
        attempt = msgspec.json.decode(base64.urlsafe_b64decode(cookies.read(request, _ATTEMPT)), type=Attempt)
    except (ValueError, msgspec.DecodeError):
        raise Unauthenticated("This sign-on took too long, or began in another browser. Start it again.") from None
    if attempt.issuer != f"{tenant}/{name}":
        raise Unauthenticated("This sign-on began with another issuer. Start it again.")
    held = SignOns(app).finish(attempt, _callback(request, tenant, name), request.query_params)
    response = RedirectResponse(local_url(attempt.then), 303)
    cookies.clear(request, response, _ATTEMPT)
    return _signed_in(request, app, held, response)


@router.post("/sign-out")
def sign_out(here: HereOrGuest, everywhere: Annotated[bool, Form()] = False) -> Response:
    if everywhere:
        here.app.sessions.end_all(here.me)
    here.app.sessions.end(here.session.secret)
    response = go_to(here.request, "/sign-in")
    cookies.clear(here.request, response, COOKIE)
    # The workbench keeps its draft there.
    response.headers["Clear-Site-Data"] = '"storage"'
    return response


def _callback(request: Request, tenant: str, name: str) -> str:
    return base_url(request) + _CALLBACK.format(tenant=tenant, name=name)


def _page(request: Request, name: str, **context: Any) -> Response:
    return HTMLResponse(render(f"sign_in/{name}.html", request, **context))


def _signed_in(request: Request, app: App, held: Held, response: Response) -> Response:
    secret = app.sessions.begin(held)
    if earlier := session_of(request):
        app.sessions.end(earlier.secret)
    cookies.write(request, response, COOKIE, secret, request.app.state.settings.identity.session_hours * 3600)
    return response
