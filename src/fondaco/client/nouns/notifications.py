from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class Notification(Record, frozen=True):
    id: str
    position: int
    at: datetime
    kind: str
    subject: str
    text: str
    details: dict[str, Any]
    read_at: datetime | None


class Channel(Record, frozen=True):
    id: str
    type: str
    target: str
    kinds: list[str]
    created_at: datetime
    confirmed_at: datetime | None


class NewWebhook(Channel, frozen=True):
    secret: str

    def __repr__(self) -> str:
        # A notebook saves what a cell shows.
        return f"NewWebhook(id={self.id!r}, target={self.target!r}, secret=...)"


class Delivery(Record, frozen=True):
    id: str
    position: int
    at: datetime
    kind: str
    state: str
    attempts: int
    next_try_at: datetime | None
    error: str | None


class Notifications(Noun):
    def list(self, *, unread: bool = False, limit: int = 100, before: int | None = None) -> Sequence[Notification]:
        """Newest first. To page on, pass the last one's position as `before`."""
        route = path("notifications")
        return self._api.items(route, "notifications", Notification, unread=unread, limit=limit, before=before)

    def count(self) -> int:
        """How many are unread."""
        return self._api.call("GET", path("notifications", "count"), dict[str, int])["unread"]

    def mark_read(self, ids: Sequence[str] | None = None) -> int:
        """By default, all. Returns how many of them were unread."""
        return self._api.call("POST", path("notifications", "read"), dict[str, int], {"ids": ids})["marked"]

    def add_webhook(self, url: str, *, kinds: Sequence[str] = ()) -> NewWebhook:
        """Keep the answer's `secret`: it is not shown again."""
        return self._api.call("POST", _channels("webhook"), NewWebhook, {"url": url, "kinds": kinds})

    def add_mail(self, address: str, *, kinds: Sequence[str] = ()) -> Channel:
        """The address gets a code, and nothing else until you pass that to `confirm`."""
        return self._api.call("POST", _channels("mail"), Channel, {"address": address, "kinds": kinds})

    def confirm(self, channel: str, code: str) -> Channel:
        return self._api.call("POST", _channels(channel, "confirm"), Channel, {"code": code})

    def channels(self) -> Sequence[Channel]:
        return self._api.items(_channels(), "channels", Channel)

    def test(self, channel: str) -> Delivery:
        """Queue a message that is tried once. `deliveries` shows how it went."""
        return self._api.call("POST", _channels(channel, "test"), Delivery)

    def deliveries(self, channel: str, *, limit: int = 100, before: int | None = None) -> Sequence[Delivery]:
        """Newest first. To page on, pass the last one's position as `before`."""
        return self._api.items(_channels(channel, "deliveries"), "deliveries", Delivery, limit=limit, before=before)

    def remove_channel(self, channel: str) -> None:
        self._api.do("DELETE", _channels(channel))


def _channels(*rest: str) -> str:
    return path("notifications", "channels", *rest)
