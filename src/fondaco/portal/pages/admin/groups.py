"""Groups, their members, and the claims that put people in them."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fondaco.api.routes.sso import Claim
from fondaco.core.window import Window
from fondaco.identity.models import Member
from fondaco.portal.inputs import Search, checked
from fondaco.portal.pages.admin.forms import Filled, Name, colleagues
from fondaco.portal.pages.admin.paging import paged
from fondaco.portal.templating import url
from fondaco.portal.visit import Here

router = APIRouter(prefix="/admin/groups")


@router.get("")
def list_groups(here: Here, q: Search = "") -> Response:
    return here.page("admin/groups.html", q=q, groups=paged(here, partial(here.app.groups.listed, here.me), q))


@router.post("")
def create_group(here: Here, name: Name) -> Response:
    group = here.app.groups.create(here.me, name.strip())
    return here.done(f"Created {group.name}.", url("admin", "groups", *group.name.split("/")))


@router.get("/{tenant}/{name}")
def show_group(here: Here, tenant: str, name: str, q: Search = "") -> Response:
    app, me = here.app, here.me
    group = app.groups.get(me, f"{tenant}/{name}")

    def members(window: Window) -> Sequence[Member]:
        return list(window.cut(each for each in group.members if window.search in each.name))

    return here.page(
        "admin/group.html",
        q=q,
        group=group,
        members=paged(here, members, q),
        administrators=app.groups.administrators(me, group.name),
        mappings=app.sso.claims.list(me, group.name),
        issuers=[each.name for each in app.sso.issuers.sign_on(me.tenant)],
        colleagues=colleagues(here, "user", "service_account"),
    )


@router.post("/{tenant}/{name}/members")
def put_member(here: Here, tenant: str, name: str, member: Name, admin: Annotated[bool, Form()] = False) -> Response:
    group = here.app.groups.add_member(here.me, f"{tenant}/{name}", member.strip(), admin)
    return here.done(f"{member} is {'an admin' if admin else 'a member'} of {group.name}.")


@router.post("/{tenant}/{name}/members/remove")
def remove_member(here: Here, tenant: str, name: str, member: Name) -> Response:
    group = here.app.groups.remove_member(here.me, f"{tenant}/{name}", member)
    if member == here.me.name:
        # Another tenant's group is closed to whoever has left it.
        return here.done(f"You have left {group.name}.", "/admin/groups")
    return here.done(f"Removed {member} from {group.name}.")


@router.post("/{tenant}/{name}/claims")
def map_claim(here: Here, tenant: str, name: str, form: Filled) -> Response:
    claim = checked(Claim, **form)
    here.app.sso.claims.map(here.me, f"{tenant}/{name}", claim.issuer, claim.value)
    return here.done(f"Whoever signs on with {claim.value} is now a member.")


@router.post("/{tenant}/{name}/claims/remove")
def unmap_claim(here: Here, tenant: str, name: str, issuer: Name, value: Name) -> Response:
    here.app.sso.claims.unmap(here.me, f"{tenant}/{name}", issuer, value)
    return here.done(f"{value} no longer makes anyone a member.")
