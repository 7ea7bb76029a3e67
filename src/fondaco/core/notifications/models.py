from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from fondaco.core.errors import FondacoError
from fondaco.core.models import Input, Model
from fondaco.core.outbound import MAX_URL_LENGTH

# Kinds that the platform sends to one channel, and not to the inbox.
TEST = "channel.test"
CONFIRMATION = "channel.confirmation"

_Kind = Annotated[str, Field(pattern=r"^[a-z_]+(\.[a-z_]+)*\.([a-z_]+|\*)$", max_length=100)]
# Narrower than the standard: nothing that a mail server or a header parser could take for routing or encoding.
_ADDRESS = r"^[A-Za-z0-9_][A-Za-z0-9_+'-]*(\.[A-Za-z0-9_+'-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$"


class TooManyMessages(FondacoError):
    code = "too_many_messages"
    status = 429
    retry_after_seconds = 3600


class Message(Model, frozen=True):
    id: str
    at: datetime
    kind: str
    subject: str
    text: str
    details: dict[str, Any]


class Notification(Message, frozen=True):
    position: int
    read_at: datetime | None


class ChannelRequest(Input, frozen=True):
    kinds: list[_Kind] = Field(default=[], max_length=50, description="Such as grant.created or grant.*; none is all.")


class WebhookRequest(ChannelRequest, frozen=True):
    url: str = Field(max_length=MAX_URL_LENGTH)


class MailRequest(ChannelRequest, frozen=True):
    address: str = Field(pattern=_ADDRESS, max_length=254)


class Channel(Model, frozen=True):
    id: str
    type: Literal["webhook", "mail"]
    target: str = Field(description="The mail address, or the URL without its path, which may hold a secret.")
    kinds: list[str]
    created_at: datetime
    confirmed_at: datetime | None


class NewWebhook(Channel, frozen=True):
    secret: str = Field(description="The signing key. It is not shown again.")


class Delivery(Model, frozen=True):
    id: str = Field(description="The `webhook-id` or `Message-ID` of every attempt.")
    position: int
    at: datetime
    kind: str
    state: Literal["pending", "delivered", "failed"]
    attempts: int
    next_try_at: datetime | None
    error: str | None
