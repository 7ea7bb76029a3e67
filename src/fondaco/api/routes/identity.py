"""Tenants, users, service accounts, groups, tokens and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from fondaco.api.services import App, Me
from fondaco.core.models import Input
from fondaco.identity.models import AuditRecord, Group, Invitation, NewToken, Principal, Profile, Tenant, Token
from fondaco.identity.tenants import FIRST_USER

router = APIRouter(prefix="/v1", tags=["identity"])
Days = Annotated[float | None, Field(gt=0, description="Lifetime of the token.")]


class Named(Input, frozen=True):
    name: str


class NewTenant(Named, frozen=True):
    first_user: str = FIRST_USER


class NewServiceAccount(Named, frozen=True):
    days: Days = None
    manager: str | None = Field(default=None, description="A group that you are in; by default, you.")


class ServiceAccountChange(Input, frozen=True):
    manager: str


class NewUser(Named, frozen=True):
    admin: bool = False


class UserChange(Input, frozen=True):
    admin: bool


class Acceptance(Input, frozen=True):
    invitation: str


class TokenRequest(Input, frozen=True):
    principal: str | None = Field(default=None, description="A service account that you manage; by default, you.")
    description: str = Field(default="", max_length=200)
    days: Days = None


class Membership(Input, frozen=True):
    admin: bool = False


@router.get("/me")
def whoami(app: App, me: Me) -> Profile:
    return app.accounts.profile(me)


@router.post("/tenants")
def create_tenant(app: App, me: Me, body: NewTenant) -> NewToken:
    """Operator only. Returns the token of the tenant's first user, an administrator."""
    return app.tenants.create(me, body.name, body.first_user)


@router.get("/tenants")
def list_tenants(app: App, me: Me) -> dict[str, list[Tenant]]:
    return {"tenants": app.tenants.list(me)}


@router.post("/invitations")
def invite_user(app: App, me: Me, body: NewUser) -> Invitation:
    """Administrators only. The person exchanges the invitation for a token of their own."""
    return app.accounts.invite(me, body.name, body.admin)


@router.post("/invitations/accept")
def accept_invitation(app: App, body: Acceptance) -> NewToken:
    """The invitation stands in for a token."""
    return app.accounts.accept(body.invitation)


@router.get("/users")
def list_users(app: App, me: Me) -> dict[str, list[Principal]]:
    return {"users": app.accounts.list(me, "user")}


@router.patch("/users/{name}")
def change_user(app: App, me: Me, name: str, body: UserChange) -> Principal:
    return app.accounts.set_admin(me, name, body.admin)


@router.delete("/users/{name}", status_code=204)
def deactivate_user(app: App, me: Me, name: str) -> None:
    app.accounts.deactivate(me, name, "user")


@router.post("/service-accounts")
def create_service_account(app: App, me: Me, body: NewServiceAccount) -> NewToken:
    """An account in your tenant, managed by you."""
    return app.accounts.create_service_account(me, body.name, body.days, body.manager)


@router.get("/service-accounts")
def list_service_accounts(app: App, me: Me) -> dict[str, list[Principal]]:
    return {"service_accounts": app.accounts.list(me, "service_account")}


@router.patch("/service-accounts/{name}", status_code=204)
def hand_over_service_account(app: App, me: Me, name: str, body: ServiceAccountChange) -> None:
    app.accounts.set_manager(me, name, body.manager)


@router.delete("/service-accounts/{name}", status_code=204)
def deactivate_service_account(app: App, me: Me, name: str) -> None:
    app.accounts.deactivate(me, name, "service_account")


@router.post("/groups")
def create_group(app: App, me: Me, body: Named) -> Group:
    """You become its first member and admin."""
    return app.groups.create(me, body.name)


@router.get("/groups")
def list_groups(app: App, me: Me) -> dict[str, list[Principal]]:
    return {"groups": app.accounts.list(me, "group")}


@router.get("/groups/{tenant}/{name}")
def describe_group(app: App, me: Me, tenant: str, name: str) -> Group:
    return app.groups.get(me, f"{tenant}/{name}")


@router.put("/groups/{tenant}/{name}/members/{member:path}")
def add_member(app: App, me: Me, tenant: str, name: str, member: str, body: Membership | None = None) -> Group:
    return app.groups.add_member(me, f"{tenant}/{name}", member, bool(body and body.admin))


@router.delete("/groups/{tenant}/{name}/members/{member:path}")
def remove_member(app: App, me: Me, tenant: str, name: str, member: str) -> Group:
    return app.groups.remove_member(me, f"{tenant}/{name}", member)


@router.post("/tokens")
def create_token(app: App, me: Me, body: TokenRequest) -> NewToken:
    return app.tokens.create(me, body.principal, body.description, body.days)


@router.get("/tokens")
def list_tokens(app: App, me: Me, principal: str | None = None) -> dict[str, list[Token]]:
    return {"tokens": app.tokens.list(me, principal)}


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(app: App, me: Me, token_id: str) -> None:
    app.tokens.revoke(me, token_id)


@router.get("/audit")
def read_audit_log(
    app: App,
    me: Me,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="A position, to page on from.")] = None,
    actor: Annotated[str, Query(max_length=300, description="Only what this principal did.")] = "",
    subject: Annotated[str, Query(max_length=300, description="Only what was done to this, by its whole name.")] = "",
) -> dict[str, list[AuditRecord]]:
    """Newest first: what you did, what was done to your tables and, for an administrator, the tenant."""
    return {"records": app.audit.list(me, limit, before, actor=actor, subject=subject)}
