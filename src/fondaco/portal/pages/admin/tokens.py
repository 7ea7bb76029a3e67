"""Tokens: the caller's, its service accounts' and, for an administrator, its colleagues'."""

from functools import partial

from fastapi import APIRouter, Response

from fondaco.api.routes.identity import TokenRequest
from fondaco.identity.models import NewToken
from fondaco.portal.inputs import Search, checked
from fondaco.portal.pages.admin.forms import SUGGESTED, Filled
from fondaco.portal.pages.admin.paging import paged
from fondaco.portal.visit import Here, Visit

router = APIRouter(prefix="/admin/tokens")


@router.get("")
def list_tokens(here: Here, q: Search = "", everyone: bool = False, ended: bool = False) -> Response:
    app, me = here.app, here.me
    return here.page(
        "admin/tokens.html",
        q=q,
        everyone=everyone,
        ended=ended,
        tokens=paged(here, partial(app.tokens.listed, me, everyone=everyone, ended=ended), q),
        holders=[*([] if me.is_external else [me.name]), *app.accounts.managed_names(me, SUGGESTED)],
    )


@router.post("")
def create_token(here: Here, form: Filled) -> Response:
    wanted = checked(TokenRequest, **form)
    return show_once(here, here.app.tokens.create(here.me, **wanted.model_dump()), "/admin/tokens")


@router.post("/{token_id}/revoke")
def revoke_token(here: Here, token_id: str) -> Response:
    here.app.tokens.revoke(here.me, token_id)
    return here.done("Revoked the token.")


def show_once(here: Visit, token: NewToken, tab: str) -> Response:
    return here.page("admin/token.html", token=token, tab=tab)
