"""Users, service accounts, and tables that wait for an owner."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fondaco.api.routes.identity import NewServiceAccount, NewUser
from fondaco.portal.inputs import Search, checked
from fondaco.portal.pages.admin.forms import Filled, Name, colleagues, own_names
from fondaco.portal.pages.admin.paging import paged
from fondaco.portal.pages.admin.tokens import show_once
from fondaco.portal.templating import url
from fondaco.portal.visit import Here

router = APIRouter(prefix="/admin")


@router.get("/people")
def list_people(here: Here, q: Search = "") -> Response:
    app, me = here.app, here.me
    return here.page(
        "admin/people.html",
        q=q,
        users=paged(here, partial(app.accounts.list, me, "user"), q),
        accounts=paged(here, partial(app.accounts.list, me, "service_account"), q, "accounts"),
        invited=paged(here, partial(app.accounts.invited, me), q, "invited") if me.admin else None,
        ownerless=paged(here, partial(app.ownership.ownerless, me), q, "ownerless") if me.admin else None,
        own_names=own_names(here),
        colleagues=colleagues(here, "user"),
    )


@router.post("/people/invite")
def invite(here: Here, form: Filled) -> Response:
    wanted = checked(NewUser, **form)
    invitation = here.app.accounts.invite(here.me, wanted.name, wanted.admin)
    link = here.base_url + url("sign-in", "invitation", invitation.invitation)
    return here.page("admin/invitation.html", invitation=invitation, link=link)


@router.post("/people/role")
def set_role(here: Here, name: Name, admin: Annotated[bool, Form()]) -> Response:
    user = here.app.accounts.set_admin(here.me, name, admin)
    return here.done(f"{user.name} is {'now' if admin else 'no longer'} an administrator.")


@router.post("/people/deactivate")
def deactivate_user(here: Here, name: Name) -> Response:
    here.app.accounts.deactivate(here.me, name, "user")
    return here.done(f"Deactivated {name}.")


@router.post("/people/recover")
def recover_table(here: Here, table: Name, to: Name) -> Response:
    recovered = here.app.ownership.recover(here.me, table, to.strip())
    return here.done(f"{recovered.owner} now owns {recovered.table}.")


@router.post("/service-accounts")
def create_service_account(here: Here, form: Filled) -> Response:
    wanted = checked(NewServiceAccount, **form)
    return show_once(here, here.app.accounts.create_service_account(here.me, **wanted.model_dump()), "/admin/people")


@router.post("/service-accounts/hand-over")
def hand_over_service_account(here: Here, name: Name, manager: Name) -> Response:
    here.app.accounts.set_manager(here.me, name, manager)
    return here.done(f"{manager} now manages {name}.")


@router.post("/service-accounts/deactivate")
def deactivate_service_account(here: Here, name: Name) -> Response:
    here.app.accounts.deactivate(here.me, name, "service_account")
    return here.done(f"Deactivated {name}.")
