from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from fondaco.core.errors import AccessDenied
from fondaco.core.models import Model
from fondaco.core.store import Actor

Kind = Literal["user", "service_account", "group"]
# Stands between a read-only tenant's own name and its host's, and in no other tenant's name.
HOSTED = "__"


def is_read_only(name: str) -> bool:
    """Of a tenant, or of a principal in one."""
    return HOSTED in name.partition("/")[0]


@dataclass(frozen=True)
class Caller(Actor):
    """A signed-in user or service account."""

    id: str
    kind: Kind
    admin: bool
    operator: bool
    # Its own id, which stands for its personal group, and the ids of the groups it is in.
    acts_as: frozenset[str]
    expires_at: datetime | None = None
    # The token that it signed in with.
    credential: str = field(default="", repr=False)
    # It came by single sign-on, so its issuer decides how long it stays and what groups it is in.
    is_external: bool = False
    # When it signed in, which is the moment by which grants are judged to have expired.
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    # In a read-only tenant: that tenant's owner.
    sponsor: Actor | None = None

    @property
    def tenant(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_read_only(self) -> bool:
        return is_read_only(self.name)

    @property
    def payer(self) -> Actor:
        return self.sponsor or self

    @property
    def queue(self) -> str:
        """A host's read-only tenants share one, so that they neither multiply its limits nor hold up its own work."""
        return self.sponsor.tenant_id + HOSTED if self.sponsor else self.tenant_id

    def require_admin(self, to: str) -> None:
        if not self.admin:
            raise AccessDenied(f"Only an administrator of tenant {self.tenant!r} may {to}.")

    def require_operator(self, to: str) -> None:
        if not self.operator:
            raise AccessDenied(f"Only the operator may {to}.")


class Tenant(Model, frozen=True):
    name: str
    created_at: datetime


class Principal(Model, frozen=True):
    id: str = Field(exclude=True)
    tenant_id: str = Field(exclude=True)
    manager_id: str | None = Field(exclude=True)
    parent_id: str | None = Field(exclude=True)
    name: str = Field(description="`tenant/name`")
    kind: Kind
    admin: bool
    operator: bool
    created_at: datetime
    deactivated_at: datetime | None
    manager: str | None = Field(default=None, description="Of a service account: a user or a group.")


class Profile(Model, frozen=True):
    name: str
    tenant: str
    kind: Kind
    admin: bool
    operator: bool
    groups: list[str]
    token_expires_at: datetime | None


class Token(Model, frozen=True):
    id: str
    principal: str
    description: str
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None


class ListedToken(Token, frozen=True):
    is_current: bool = Field(description="The caller signed in with it.")


class NewToken(Token, frozen=True):
    token: str = Field(description="Shown once; only its hash is stored.")


class Invitation(Model, frozen=True):
    name: str
    invitation: str = Field(description="Shown once, and good for one use.")
    expires_at: datetime


class Invitee(Model, frozen=True):
    name: str
    admin: bool
    expires_at: datetime


class SignInLink(Model, frozen=True):
    url: str = Field(description="Good for one use.")
    expires_at: datetime


class Member(Model, frozen=True):
    name: str
    admin: bool


class Group(Model, frozen=True):
    name: str
    members: list[Member]
    under: str | None = Field(description="A group whose admins administer this one too.")


class ListedGroup(Model, frozen=True):
    name: str
    members: int
    is_joined: bool
    is_administered: bool
    created_at: datetime


class AuditRecord(Model, frozen=True):
    position: int
    at: datetime
    actor: str
    action: str
    subject: str
    details: dict[str, Any]
