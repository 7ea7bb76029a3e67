from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from fondaco.core.errors import AccessDenied, InvalidRequest, NotFound
from fondaco.core.models import Input, Model
from fondaco.tables.paths import WrittenPath

MAX_TABLES, MAX_RECIPIENTS, MAX_GRANTS = 200, 100, 2000
FIRST_PERSON = "reader"


class SharedTable(Input, frozen=True):
    table: str
    columns: list[WrittenPath] | None = Field(default=None, min_length=1, max_length=5000)
    row_filter: str | None = Field(default=None, min_length=1, max_length=20_000)


def _spelled_out(entry: Any) -> Any:
    return {"table": entry} if isinstance(entry, str) else entry


_Entry = Annotated[SharedTable, BeforeValidator(_spelled_out, json_schema_input_type=SharedTable | str)]
_Tables = Annotated[list[_Entry], Field(max_length=MAX_TABLES)]
_Names = Annotated[list[str], Field(max_length=MAX_RECIPIENTS)]
_Text = Annotated[str, Field(max_length=2000)]
Days = Annotated[float | None, Field(gt=0, description="Lifetime of the token.")]


class ShareRequest(Input, frozen=True):
    """What is omitted stays as it is."""

    tables: _Tables | None = Field(default=None, description="All of one owner, who owns the share.")
    recipients: _Names | None = Field(default=None, description="Your read-only tenants, or any `tenant/name`.")
    description: _Text | None = None


class ShareChange(Input, frozen=True):
    add_tables: _Tables = Field(default=[], description="One that is in the share already gets these terms.")
    remove_tables: list[str] = Field(default=[], max_length=MAX_TABLES)
    add_recipients: _Names = Field(default=[])
    remove_recipients: _Names = Field(default=[])


class Share(Model, frozen=True):
    name: str
    owner: str
    description: str
    tables: list[SharedTable]
    recipients: list[str]
    revoked: list[str] = Field(description="Its grants that have been revoked on their own, as `TABLE for RECIPIENT`.")
    created_at: datetime


class ReceivedTable(Model, frozen=True):
    table: str = Field(description="Its name in SQL.")
    address: str = Field(description="`share.schema.table`, for a Delta Sharing client.")


class RecipientTerms(Input, frozen=True):
    owner: str | None = Field(default=None, description="You or a group of yours; by default, that of its shares.")
    description: _Text = ""


class RecipientRequest(RecipientTerms, frozen=True):
    name: str
    shares: _Names = Field(default=[])
    days: Days = None


class Person(Model, frozen=True):
    name: str
    token_expires_at: datetime | None = Field(description="Of their last token to expire. Null if they have none.")


class Recipient(Model, frozen=True):
    name: str
    tenant: str
    owner: str
    description: str
    shares: list[str]
    people: list[Person]
    created_at: datetime


class Rotation(Input, frozen=True):
    person: str = Field(default=FIRST_PERSON, description="A new name adds a person.")
    days: Days = None
    grace_hours: float = Field(default=0, ge=0, le=24 * 90, description="For which their older tokens still work.")


class ProfileRequest(Input, frozen=True):
    principal: str | None = Field(default=None, description="A service account that you manage. By default, you.")
    days: Days = None


class Credentials(Model, frozen=True):
    principal: str
    token: str = Field(description="Shown once. It serves REST and Postgres too.")
    expires_at: datetime
    profile: dict[str, Any] = Field(description="The contents of a Delta Sharing profile file.")


class TableQuery(BaseModel, frozen=True):
    """As the protocol spells it. Later versions add fields, so unknown ones are let pass."""

    limit: int | None = Field(default=None, alias="limitHint", ge=0)
    predicates: list[str] | None = Field(default=None, alias="predicateHints")
    json_predicates: str | None = Field(default=None, alias="jsonPredicateHints")
    version: int | None = None
    timestamp: str | None = None
    starting_version: int | None = Field(default=None, alias="startingVersion")
    ending_version: int | None = Field(default=None, alias="endingVersion")
    max_files: int | None = Field(default=None, alias="maxFiles", ge=1)
    page_token: str | None = Field(default=None, alias="pageToken")
    wants_refresh_token: bool | None = Field(default=None, alias="includeRefreshToken")
    refresh_token: str | None = Field(default=None, alias="refreshToken")

    @property
    def row_limit(self) -> int | None:
        """A power of ten, so that few copies serve all limits. It counts after predicates, which are the client's."""
        if self.limit is None or self.predicates or self.json_predicates:
            return None
        return next((10**power for power in range(10) if 10**power >= self.limit), None)


class ShareNotFound(NotFound):
    code = "share_not_found"


class RecipientNotFound(NotFound):
    code = "recipient_not_found"


class NotShared(InvalidRequest):
    code = "not_shared"


class NoRoomForCopy(InvalidRequest):
    """Not a 429 or a 507, which clients would try again for minutes, making the copy each time."""

    code = "no_room_for_copy"


class LinkEnded(AccessDenied):
    code = "link_ended"

    def __init__(self) -> None:
        super().__init__("This link is wrong or has expired, or what it led to is no longer shared. Query again.")
