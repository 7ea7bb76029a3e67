from datetime import datetime
from typing import Annotated

from pydantic import Field

from fondaco.core.models import Input, Model

Text = Annotated[str, Field(min_length=1, max_length=500, pattern=r"^[^\x00-\x1f\x7f]+$")]
Scope = Annotated[str, Field(max_length=200, pattern=r"^[!#-\[\]-~]+$")]


class IssuerSettings(Input, frozen=True):
    """What is omitted stays as it is. A new issuer needs `url` and `client_id`."""

    url: Text | None = Field(default=None, description="Exactly as in the `iss` claim of its tokens.")
    client_id: Text | None = Field(default=None, description="The public client that `fondaco login` signs in as.")
    audience: Text | None = Field(default=None, description="What `aud` must hold. By default, the client id.")
    scopes: list[Scope] | None = Field(default=None, min_length=1, max_length=50)
    name_claim: Text | None = Field(default=None, description="Names a user at first sign-on. At first, `email`.")
    groups_claim: Text | None = Field(default=None, description="Lists a person's groups. At first, `groups`.")


class Issuer(Model, frozen=True):
    id: str = Field(exclude=True)
    tenant_id: str = Field(exclude=True)
    tenant: str = Field(exclude=True)
    name: str = Field(description="`tenant/name`")
    url: str
    client_id: str
    audience: str
    scopes: list[str]
    name_claim: str
    groups_claim: str
    created_at: datetime


class SignOn(Model, frozen=True):
    """What a client needs to get a token. None of it is secret."""

    name: str
    url: str
    client_id: str
    audience: str
    scopes: list[str]


class ClaimMapping(Model, frozen=True):
    issuer: str
    url: str
    claim: str
    value: str
