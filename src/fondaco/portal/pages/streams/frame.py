"""What the tabs of a stream share."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends

from fondaco.core.errors import InvalidRequest
from fondaco.engine.quoting import qualified
from fondaco.governed.definitions import DefinedStream
from fondaco.governed.workspace import Viewpoint
from fondaco.portal.visit import Here, Visit
from fondaco.sql.models import QueryRequest
from fondaco.tables.names import TableName


def _described(here: Here, name: str) -> DefinedStream:
    return here.app.definitions.describe(here.me, name)


Stream = Annotated[DefinedStream, Depends(_described)]


def quoted(here: Visit, name: str, suffix: str) -> str:
    """One of the stream's tables, for SQL."""
    return qualified(TableName.parse(name + suffix, here.me.tenant))


async def rows_of(here: Visit, sql: str, *parameters: object) -> list[dict[str, Any]]:
    """It is the visitor's own query: masked for them, and in their history."""
    request = QueryRequest(sql=sql, parameters=[*parameters] or None)
    rows: list[dict[str, Any]] = (await here.app.queries.fetch(Viewpoint(here.me), request)).to_pylist()
    return rows


def json_in(text: str, what: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidRequest(f"{what} must be one JSON object. {error}.") from None
