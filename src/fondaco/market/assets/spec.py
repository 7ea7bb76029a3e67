"""What every kind of asset provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field
from sqlalchemy import Connection

from fondaco.core.models import Input
from fondaco.identity.models import Caller


@dataclass(frozen=True)
class Setting:
    """What a spec is checked against. The control store is locked meanwhile."""

    db: Connection
    # The product's owner, as a reader.
    owner: Caller
    # All of the product's, as they are being given.
    assets: Mapping[str, "AssetSpec"]


class AssetSpec(Input, frozen=True):
    """One version of an asset. A kind narrows `kind` to its name."""

    kind: str
    description: str = Field(default="", max_length=4000)
    promote: bool = Field(default=True, description="If not, a changed asset waits until it is promoted.")

    def checked(self, setting: Setting) -> Self:
        """In the form in which it is stored."""
        return self

    def needs(self) -> list[str]:
        """The product's other assets that its use reads, which an agreement for it therefore includes."""
        return []

    def trials(self) -> list[tuple[str, dict[str, Any]]]:
        """Queries, with their parameters, that bind if its SQL is sound."""
        return []

    def on_listing(self) -> dict[str, Any]:
        """What anyone who may see the product learns of it."""
        return {}
