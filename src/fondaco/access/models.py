from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BeforeValidator, Field, model_validator

from fondaco.core.models import Input, Model
from fondaco.tables.paths import WrittenPath

_LAST_YEAR = datetime(9999, 1, 1, tzinfo=UTC)
Privilege = Literal["select", "write", "manage"]
Right = Literal["select", "write", "manage", "own"]
Method = Literal["redact", "null", "hash", "partial", "generalise"]


class GrantRequest(Input, frozen=True):
    table: str = Field(description="A table, or `tenant.schema.*` for the owner's present and future tables there.")
    to: str
    privilege: Privilege = "select"
    columns: list[WrittenPath] | None = Field(default=None, min_length=1, max_length=5000)
    row_filter: str | None = Field(default=None, min_length=1, max_length=20_000)
    onward: bool = Field(default=False, description="Lets what they derive from it be granted to others.")
    expires_at: Annotated[AwareDatetime, Field(lt=_LAST_YEAR)] | None = None
    owner: str | None = Field(default=None, description="For a schema: whose tables, if you act for several owners.")

    @model_validator(mode="after")
    def _limits_are_on_reading(self) -> Self:
        if (self.columns or self.row_filter or self.onward) and self.privilege != "select":
            raise ValueError("columns, row_filter and onward go with the privilege select")
        return self


class Grant(Model, frozen=True):
    id: str
    table: str
    owner: str
    to: str
    pending: bool = Field(description="`to` does not exist yet. The grant binds only if its author creates it.")
    privilege: Privilege
    columns: list[str | list[str | None]] | None
    row_filter: str | None
    onward: bool
    agreement: str | None = Field(description="The one that it stands for, and that ends with it.")
    share: str | None = Field(description="The one that it is a part of.")
    expires_at: datetime | None
    created_by: str
    created_at: datetime


class MaskRequest(Input, frozen=True):
    path: WrittenPath = Field(description="A path, in which `*` is any key, or a column's name.")
    unmasked_for: list[str] = Field(default=[], max_length=200, description="Owners too are masked unless named.")
    method: Annotated[Method, BeforeValidator(lambda name: "generalise" if name == "generalize" else name)] = "redact"
    keep_first: int = Field(default=0, ge=0, le=100, description="For `partial`: characters shown at the start.")
    keep_last: int = Field(default=4, ge=0, le=100, description="For `partial`: characters shown at the end.")
    step: int = Field(default=10, ge=1, le=10**15, description="For `generalise`: the width of a number's band.")
    unit: Literal["year", "month", "day"] = Field(default="year", description="For `generalise`: of a date.")


class Mask(MaskRequest, frozen=True):
    # These are ignored in a request, so that what was described can be sent back.
    pending: list[str] = Field(default=[], description="Names that bind only if the mask's author creates them.")
    columns: list[str] | None = Field(default=None, description="Those that it covers now; set by the mask routes.")
    sealed: bool = Field(default=False, description="Since a recovery, only an owner who is named may change it.")


class MaskChange(Input, frozen=True):
    set: list[Mask] = Field(default=[], max_length=1000)
    lift: list[WrittenPath] = Field(default=[], max_length=1000)


class Handover(Model, frozen=True):
    table: str
    owner: str
    offered_to: str | None


class Reader(Model, frozen=True):
    principal: str
    sees: str = Field(description="clear, partly masked, or the method of the mask.")
    why: str
    grant_id: str | None
    columns: list[str | list[str | None]] | None
    row_filter: str | None
    expires_at: datetime | None
