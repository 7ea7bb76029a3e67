from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from fondaco.client.connection import Noun, decode, path
from fondaco.client.encoding import encode_request
from fondaco.client.records import Record

_INTAKE = "/api/v1/lineage"


class Reported(Record, frozen=True):
    events: int
    edges: int


class Forgotten(Record, frozen=True):
    edges: int


class EventPage(Record, frozen=True):
    events: list[dict[str, Any]]
    next: str
    more: bool


class Namespaces(Record, frozen=True):
    namespace: str
    aliases: list[str]


class LineageEndpoint(Record, frozen=True):
    name: str
    origin: str
    namespace: str | None
    static: bool
    sent: int
    rejected: int
    failures: int
    error: str | None
    next_try_at: datetime


class OpenLineage(Noun):
    def send(self, events: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Reported:
        """One event, or up to 1,000."""
        route = _INTAKE if isinstance(events, Mapping) else f"{_INTAKE}/batch"
        return decode(self._api.request("POST", route, encode_request(events)), Reported)

    def forget(self, name: str | None = None, *, before: date | str | None = None) -> Forgotten:
        """Remove reported edges: those of a job or dataset, those from before a day, or those that are both."""
        return self._api.call("DELETE", path("openlineage", "reports"), Forgotten, name=name, before=before)

    def export(
        self, *, after: str = "", days: float = 30, namespace: str | None = None, static: bool = True, limit: int = 100
    ) -> Iterator[EventPage]:
        """Pages up to the present. Give the last one's `next` as `after` to go on later."""
        route, more = path("openlineage", "events"), True
        while more:
            page = self._api.call(
                "GET", route, EventPage, after=after, days=days, namespace=namespace, static=static, limit=limit
            )
            yield page
            after, more = page.next, page.more

    def namespaces(self) -> Namespaces:
        return self._api.call("GET", path("openlineage", "namespaces"), Namespaces)

    def set_aliases(self, aliases: Sequence[str]) -> Namespaces:
        """The further namespaces, such as `postgres://proxy:5432`, by which your tenant's tools know the platform."""
        return self._api.call("PUT", path("openlineage", "namespaces"), Namespaces, {"aliases": aliases})

    def connect(
        self,
        name: str,
        url: str,
        *,
        api_key: str | None = None,
        namespace: str | None = None,
        static: bool = True,
        days: float | None = None,
    ) -> LineageEndpoint:
        """Push your events there. One of the same name is replaced, and keeps its place unless you give `days`."""
        request = {"url": url, "api_key": api_key, "namespace": namespace, "static": static, "days": days}
        return self._api.call("PUT", path("openlineage", "endpoints", name), LineageEndpoint, request)

    def endpoints(self) -> Sequence[LineageEndpoint]:
        return self._api.items(path("openlineage", "endpoints"), "endpoints", LineageEndpoint)

    def disconnect(self, name: str) -> None:
        self._api.do("DELETE", path("openlineage", "endpoints", name))
