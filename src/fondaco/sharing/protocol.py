"""The answers of the Delta Sharing protocol, in its `parquet` response format."""

import asyncio
import hashlib
import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.identity.models import Caller
from fondaco.sharing.catalogue import Catalogue, Offer
from fondaco.sharing.copies import Copies, Copy
from fondaco.sharing.links import Links
from fondaco.sharing.models import LinkEnded, NotShared, TableQuery
from fondaco.sharing.snapshots import Snapshots

Line = dict[str, Any]
NO_HISTORY = "Only a table's present version is shared this way, without history or changes. SQL can read the past."
MAX_PAGE = 500
# A client may renew its links for this long after a query.
_RENEWABLE = timedelta(days=1)


class Answer(NamedTuple):
    version: int
    lines: list[Line]


class Page(NamedTuple):
    size: int
    token: str | None

    def of(self, items: dict[str, Line]) -> Line:
        """By their keys. A token is the last key that was given, so a change between two pages skips nothing."""
        try:
            after = bytes.fromhex(self.token[1:]).decode() if self.token else ""
        except ValueError:
            raise InvalidRequest("This pageToken was not given by this server.") from None
        left = sorted(key for key in items if key > after)
        given = left[: min(self.size, MAX_PAGE)]
        more = {"nextPageToken": "p" + [after, *given][-1].encode().hex()} if len(left) > len(given) else {}
        return {"items": [items[key] for key in given], **more}


class Protocol:
    def __init__(self, catalogue: Catalogue, snapshots: Snapshots, copies: Copies, links: Links) -> None:
        self._catalogue = catalogue
        self._snapshots = snapshots
        self._copies = copies
        self._links = links

    def shares(self, reader: Caller, page: Page) -> Line:
        return page.of({name: {"name": name, "id": _id(name)} for name in self._catalogue.shares(reader)})

    def share(self, reader: Caller, share: str) -> Line:
        self._catalogue.tables(reader, share)
        return {"share": {"name": share.lower(), "id": _id(share.lower())}}

    def schemas(self, reader: Caller, share: str, page: Page) -> Line:
        offers = self._catalogue.tables(reader, share)
        return page.of({each.name.schema: {"name": each.name.schema, "share": each.share} for each in offers})

    def tables(self, reader: Caller, share: str, schema: str | None, page: Page) -> Line:
        offers: Sequence[Offer] = self._catalogue.tables(reader, share)
        if schema and not (offers := [each for each in offers if each.name.schema == schema.lower()]):
            raise NotFound(f"The share has no schema {schema[:200]!r}.")
        return page.of({each.address: _listed(each) for each in offers})

    async def metadata(self, reader: Caller, offer: Offer) -> Answer:
        snapshot = await self._snapshots.describe(reader, offer)
        return Answer(snapshot.version, _heading(offer, snapshot.delta_schema))

    async def query(
        self, reader: Caller, offer: Offer, query: TableQuery, files_url: str, *, marks_end: bool
    ) -> Answer:
        if (query.timestamp, query.starting_version, query.ending_version) != (None, None, None):
            raise NotShared(NO_HISTORY)
        if query.page_token:
            raise InvalidRequest("This pageToken was not given by this server: a table's files fit on one page.")
        if query.version is not None and query.version != (await self._snapshots.describe(reader, offer)).version:
            raise NotShared(NO_HISTORY)
        if query.refresh_token:
            copy = await asyncio.to_thread(self._renewed, reader, offer, query.refresh_token)
        else:
            copy = await self._snapshots.copy(reader, offer, query.row_limit)
        if query.version not in (None, copy.version):
            raise NotShared(NO_HISTORY)
        link = await asyncio.to_thread(self._links.sign, reader, copy, "file", copy.linked_until)
        expires = int(link.expires_at.timestamp() * 1000)
        file = {
            "url": f"{files_url}/{link.text}",
            "id": copy.id,
            "partitionValues": {},
            "size": copy.size,
            "stats": f'{{"numRecords":{copy.row_count}}}',
            "expirationTimestamp": expires,
        }
        lines = _heading(offer, copy.delta_schema) + [{"file": file}] * bool(copy.row_count)
        end: Line = {"minUrlExpirationTimestamp": expires}
        if query.wants_refresh_token:
            renewal = await asyncio.to_thread(self._links.sign, reader, copy, "refresh", reader.at + _RENEWABLE)
            end["refreshToken"] = query.refresh_token or renewal.text
        # A client that has not asked for this line takes it for a file.
        is_asked = marks_end or query.wants_refresh_token or query.max_files
        return Answer(copy.version, lines + [{"endStreamAction": end}] * bool(is_asked))

    def _renewed(self, reader: Caller, offer: Offer, token: str) -> Copy:
        copy, _ = self._links.follow(token, "refresh")
        if (copy.reader_id, copy.address) != (reader.id, offer.address) or not (held := self._copies.hold(copy)):
            raise LinkEnded
        return held


def _id(name: str) -> str:
    return str(uuid.UUID(bytes=hashlib.sha256(name.encode()).digest()[:16], version=4))


def _listed(offer: Offer) -> Line:
    names = {"name": offer.name.table, "schema": offer.name.schema, "share": offer.share}
    return names | {"shareId": _id(offer.share), "id": _id(offer.address)}


def _heading(offer: Offer, schema: str) -> list[Line]:
    about = {"id": _id(offer.address), "name": offer.name.table, "description": offer.description}
    layout = {"format": {"provider": "parquet"}, "schemaString": schema, "partitionColumns": [], "configuration": {}}
    return [{"protocol": {"minReaderVersion": 1}}, {"metaData": about | layout}]
