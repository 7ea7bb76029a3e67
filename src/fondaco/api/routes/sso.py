"""Single sign-on: issuers, the claims that put people in groups, and how to sign in."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from fondaco.api.services import App, Me
from fondaco.core.models import Input
from fondaco.identity.sso.models import ClaimMapping, Issuer, IssuerSettings, SignOn, Text
from fondaco.identity.tenants import FIRST_TENANT

router = APIRouter(prefix="/v1", tags=["single sign-on"])
Mappings = dict[str, Sequence[ClaimMapping]]


class Claim(Input, frozen=True):
    issuer: Text
    value: Text = Field(description="One value of the issuer's groups claim. Letter case matters.")


@router.get("/sign-on")
def how_to_sign_on(app: App, tenant: Text = FIRST_TENANT) -> dict[str, Sequence[SignOn]]:
    """Needs no token. A tenant that does not exist looks like one without issuers."""
    return {"issuers": app.sso.issuers.sign_on(tenant)}


@router.get("/issuers")
def list_issuers(app: App, me: Me) -> dict[str, Sequence[Issuer]]:
    """Those of your tenant; for the operator, all."""
    return {"issuers": app.sso.issuers.list(me)}


@router.put("/issuers/{tenant}/{name}")
def set_issuer(app: App, me: Me, tenant: str, name: str, body: IssuerSettings) -> Issuer:
    """Operator only. A new URL or groups claim drops the issuer's claim mappings."""
    return app.sso.issuers.set(me, tenant, name, body)


@router.delete("/issuers/{tenant}/{name}", status_code=204)
def remove_issuer(app: App, me: Me, tenant: str, name: str) -> None:
    """Operator only. Its tokens are refused from the next request."""
    app.sso.issuers.remove(me, f"{tenant}/{name}")


@router.get("/groups/{tenant}/{name}/claims")
def list_claim_mappings(app: App, me: Me, tenant: str, name: str) -> Mappings:
    return {"mappings": app.sso.claims.list(me, f"{tenant}/{name}")}


@router.post("/groups/{tenant}/{name}/claims")
def map_claim(app: App, me: Me, tenant: str, name: str, body: Claim) -> Mappings:
    """The group's admins only, for an issuer of their own tenant."""
    return {"mappings": app.sso.claims.map(me, f"{tenant}/{name}", body.issuer, body.value)}


@router.delete("/groups/{tenant}/{name}/claims")
def unmap_claim(app: App, me: Me, tenant: str, name: str, claim: Annotated[Claim, Query()]) -> Mappings:
    """The group's admins only."""
    return {"mappings": app.sso.claims.unmap(me, f"{tenant}/{name}", claim.issuer, claim.value)}
