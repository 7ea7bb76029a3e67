"""The operator's tabs: tenants, the issuers that their people sign on with, and the nodes."""

from functools import partial

from fastapi import APIRouter, Response

from fondaco.api.routes.identity import NewTenant
from fondaco.identity.models import is_read_only
from fondaco.identity.sso.issuers import DEFAULTS
from fondaco.identity.sso.models import IssuerSettings
from fondaco.portal.inputs import Search, checked
from fondaco.portal.pages.admin.forms import Filled, Name, Replace
from fondaco.portal.pages.admin.paging import paged
from fondaco.portal.pages.admin.tokens import show_once
from fondaco.portal.visit import Here

router = APIRouter(prefix="/admin")


@router.get("/tenants")
def list_tenants(here: Here, q: Search = "") -> Response:
    here.me.require_operator("manage tenants")
    tenants = paged(here, partial(here.app.tenants.list, here.me), q)
    return here.page("admin/tenants.html", q=q, tenants=tenants, is_read_only=is_read_only)


@router.post("/tenants")
def create_tenant(here: Here, form: Filled) -> Response:
    wanted = checked(NewTenant, **form)
    return show_once(here, here.app.tenants.create(here.me, wanted.name, wanted.first_user), "/admin/tenants")


@router.get("/nodes")
def list_nodes(here: Here) -> Response:
    return here.page("admin/nodes.html", nodes=here.app.nodes.list(here.me), roles=here.app.nodes.load(here.me))


@router.get("/issuers")
def list_issuers(here: Here) -> Response:
    here.me.require_operator("manage issuers")
    issuers = here.app.sso.issuers.list(here.me)
    page = paged(here, lambda window: list(window.cut(issuers)))
    return here.page("admin/issuers.html", issuers=page, defaults=DEFAULTS)


@router.post("/issuers")
def set_issuer(here: Here, tenant: Name, name: Name, form: Filled, replace: Replace = False) -> Response:
    given = {field: value for field, value in form.items() if field not in ("tenant", "name")}
    given.setdefault("audience", given.get("client_id"))
    if "scopes" in given:
        given["scopes"] = given["scopes"].split()
    wanted = checked(IssuerSettings, **given)
    issuer = here.app.sso.issuers.set(here.me, tenant.strip(), name.strip(), wanted, must_be_new=not replace)
    return here.done(f"Saved the issuer {issuer.name}.")


@router.post("/issuers/remove")
def remove_issuer(here: Here, name: Name) -> Response:
    here.app.sso.issuers.remove(here.me, name)
    return here.done(f"Removed the issuer {name}.")
