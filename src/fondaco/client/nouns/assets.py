import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict, Unpack
from urllib.parse import urlencode

import msgspec

from fondaco.client import dbt_packages
from fondaco.client.asset_records import Answer, Chart, Credential, Decisions, Event, Page
from fondaco.client.connection import Noun, decode, path
from fondaco.client.encoding import encode_request
from fondaco.client.errors import FondacoError, NotFound
from fondaco.client.nouns.products import Product, Products
from fondaco.client.results import Outcome, Result, read_arrow

_WAIT_SECONDS = 20


class Options(TypedDict, total=False):
    # An owner may try one that is not live.
    version: int | None
    warehouse: str | None


class Assets(Noun):
    def poll(
        self,
        product: str,
        asset: str,
        cursor: str | datetime = "now",
        *,
        limit: int = 1000,
        wait_seconds: float = _WAIT_SECONDS,
        **options: Unpack[Options],
    ) -> Page:
        """A stream's next events after a cursor, or from `start`, `now` or a time."""
        written = cursor.astimezone().isoformat() if isinstance(cursor, datetime) else cursor
        route, query = _route(product, asset, "events", options, cursor=written, limit=limit, wait_seconds=wait_seconds)
        return decode(self._api.request("GET", route, query=query), Page)

    def follow(
        self,
        product: str,
        asset: str,
        cursor: str | datetime = "now",
        *,
        wait: bool = True,
        retry_seconds: float = 60,
        **options: Unpack[Options],
    ) -> Iterator[Event]:
        """Each event once and in order, from this call on. Without `wait`, it ends when it has caught up."""

        def events(page: Page) -> Iterator[Event]:
            yield from page.events
            while wait or page.has_more:
                page = self._poll_again(product, asset, page.cursor, _WAIT_SECONDS * wait, retry_seconds, options)
                yield from page.events

        return events(self.poll(product, asset, cursor, wait_seconds=0, **options))

    def call(self, product: str, asset: str, input: object = msgspec.UNSET, **options: Unpack[Options]) -> Answer:
        """An endpoint or an algorithm. The call is made once."""
        route, query = _route(product, asset, "call", options)
        body = encode_request({} if input is msgspec.UNSET else input)
        return decode(self._api.request("POST", route, body, query=query), Answer)

    def chart(
        self, product: str, asset: str, parameters: Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> Chart:
        return decode(self._post(product, asset, "chart", {"parameters": parameters or {}}, options), Chart)

    def decide(
        self,
        product: str,
        asset: str,
        records: Mapping[str, Any] | Iterable[Mapping[str, Any]],
        **options: Unpack[Options],
    ) -> Decisions:
        """For one record, or up to 10,000."""
        body = {"records": [records] if isinstance(records, Mapping) else list(records)}
        return decode(self._post(product, asset, "decide", body, options), Decisions)

    def query(
        self,
        product: str,
        asset: str,
        measures: Sequence[str],
        *,
        by: Sequence[str] = (),
        filters: Iterable[tuple[str, str, Any]] = (),
        order_by: Sequence[str] = (),
        limit: int | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """A logical model's measures by its dimensions. A filter is like `("country", "=", ["IT", "FR"])`."""
        body: dict[str, Any] = {"measures": measures, "by": by, "order_by": order_by, "limit": limit, "format": "arrow"}
        body |= {"filters": [dict(zip(("field", "op", "value"), each, strict=True)) for each in filters]}
        return Result(read_arrow(iter([self._post(product, asset, "query", body, options)])).read_all(), Outcome())

    def pack(
        self,
        product: str,
        asset: str,
        folder: str | os.PathLike[str],
        *,
        reads: Sequence[str] | None = None,
        description: str | None = None,
        promote: bool = True,
    ) -> Product:
        """Make a dbt package's folder a version of this asset. What is omitted stays as in the live one."""
        products, files = Products(self._api), dbt_packages.files_in(Path(folder))
        before: dict[str, Any] = {}
        with suppress(NotFound):
            before = next((each.details for each in products.get(product).assets if each.name == asset), {})
        spec = {"kind": "dbt_package", "files": files, "promote": promote}
        spec |= {"reads": before.get("reads", []) if reads is None else reads}
        spec |= {"description": before.get("description", "") if description is None else description}
        return products.change(product, assets={asset: spec})

    def install(
        self, product: str, asset: str, project: str | os.PathLike[str] = ".", *, version: int | None = None
    ) -> Path:
        """Put a dbt package into a project and its `packages.yml`, for `dbt deps`. Returns its folder."""
        dbt_packages.require_project(Path(project))
        route, query = _route(product, asset, "package", {"version": version})
        archive, address = self._api.request("GET", route, query=query), Products(self._api).resolve(product).address
        return dbt_packages.install(archive, Path(project), Path(f"{address}.{asset}").name)

    def set_credential(self, product: str, origin: str, secret: str, *, header: str = "Authorization") -> Credential:
        """It goes with calls to the product's endpoints at this origin, and to no other."""
        body = {"header": header, "secret": secret}
        return self._api.call("PUT", path("products", product, "credentials"), Credential, body, origin=origin)

    def credentials(self, product: str) -> Sequence[Credential]:
        return self._api.items(path("products", product, "credentials"), "credentials", Credential)

    def delete_credential(self, product: str, origin: str) -> None:
        self._api.request("DELETE", path("products", product, "credentials"), query={"origin": origin})

    def _post(self, product: str, asset: str, verb: str, body: Mapping[str, Any], options: Options) -> bytes:
        route, query = _route(product, asset, verb, options)
        return b"".join(self._api.stream(f"{route}?{urlencode(query)}", body))

    def _poll_again(
        self, product: str, asset: str, cursor: str, wait_seconds: float, retry_seconds: float, options: Options
    ) -> Page:
        """To ask twice from a cursor is harmless, so a restart of the server is waited out."""
        failed_at = None
        while True:
            try:
                return self.poll(product, asset, cursor, wait_seconds=wait_seconds, **options)
            except FondacoError as error:
                failed_at = failed_at or time.monotonic()
                if not error.retryable or time.monotonic() - failed_at >= retry_seconds:
                    raise
                time.sleep(error.retry_after_seconds or 1)


def _route(product: str, asset: str, verb: str, options: Options, **more: object) -> tuple[str, dict[str, object]]:
    query = {name: value for name, value in {**options, **more}.items() if value is not None}
    return path("products", product, "assets", asset, verb), query
