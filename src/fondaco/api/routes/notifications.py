"""Your inbox, and the channels that it is sent to."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from fondaco.api.services import App, Me
from fondaco.core.models import Input
from fondaco.core.notifications.models import Channel, Delivery, MailRequest, NewWebhook, Notification, WebhookRequest
from fondaco.core.notifications.posting import MAX_KEPT

router = APIRouter(prefix="/v1", tags=["notifications"])
Limit = Annotated[int, Query(ge=1, le=MAX_KEPT)]
Before = Annotated[int | None, Query(ge=0, lt=2**63, description="A position, to page on from.")]
Word = Annotated[str, Field(max_length=100)]


class Reading(Input, frozen=True):
    ids: list[Word] | None = Field(default=None, max_length=MAX_KEPT, description="By default, all.")


class Confirmation(Input, frozen=True):
    code: Word


@router.get("/notifications")
def list_notifications(
    app: App, me: Me, unread: bool = False, limit: Limit = 100, before: Before = None
) -> dict[str, list[Notification]]:
    """Newest first."""
    return {"notifications": app.notifications.inbox.list(me, unread, limit, before)}


@router.get("/notifications/count")
def count_unread_notifications(app: App, me: Me) -> dict[str, int]:
    return {"unread": app.notifications.inbox.count_unread(me)}


@router.post("/notifications/read")
def mark_notifications_read(app: App, me: Me, body: Reading) -> dict[str, int]:
    return {"marked": app.notifications.inbox.mark_read(me, body.ids)}


@router.post("/notifications/channels/webhook")
def add_webhook_channel(app: App, me: Me, body: WebhookRequest) -> NewWebhook:
    """The answer holds the signing secret, which is not shown again."""
    return app.notifications.channels.add_webhook(me, body)


@router.post("/notifications/channels/mail")
def add_mail_channel(app: App, me: Me, body: MailRequest) -> Channel:
    """The address gets a code, and nothing else until you confirm it."""
    return app.notifications.channels.add_mail(me, body)


@router.get("/notifications/channels")
def list_channels(app: App, me: Me) -> dict[str, list[Channel]]:
    return {"channels": app.notifications.channels.list(me)}


@router.post("/notifications/channels/{channel_id}/confirm")
def confirm_channel(app: App, me: Me, channel_id: str, body: Confirmation) -> Channel:
    return app.notifications.channels.confirm(me, channel_id, body.code)


@router.post("/notifications/channels/{channel_id}/test")
def send_test_message(app: App, me: Me, channel_id: str) -> Delivery:
    """Queues a message that is tried once. The channel's deliveries show how it went."""
    return app.notifications.channels.send_test(me, channel_id)


@router.get("/notifications/channels/{channel_id}/deliveries")
def list_deliveries(
    app: App, me: Me, channel_id: str, limit: Limit = 100, before: Before = None
) -> dict[str, list[Delivery]]:
    """Newest first."""
    return {"deliveries": app.notifications.channels.history(me, channel_id, limit, before)}


@router.delete("/notifications/channels/{channel_id}", status_code=204)
def remove_channel(app: App, me: Me, channel_id: str) -> None:
    app.notifications.channels.remove(me, channel_id)
