"""The use of what a product holds."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from fondaco.api.results import ResultResponse
from fondaco.api.services import App, Me
from fondaco.core.models import Input
from fondaco.market.assets.confinement import MAX_ROWS
from fondaco.market.assets.credentials import Credential, CredentialRequest
from fondaco.market.assets.leave import Wanted
from fondaco.market.assets.questions import Question
from fondaco.sql.models import DEFAULT_WAREHOUSE, About, Deliver

router = APIRouter(prefix="/v1", tags=["assets"])
_ASSET, _CREDENTIALS = "/products/{product}/assets/{asset}", "/products/{product}/credentials"
_ANY_JSON: dict[str, Any] = {"requestBody": {"content": {"application/json": {"schema": {}}}}}


class ChartRequest(Input, frozen=True):
    parameters: dict[str, Any] = Field(default={})


class DecisionRequest(Input, frozen=True):
    records: list[dict[str, Any]] = Field(max_length=MAX_ROWS)


async def _wanted(
    me: Me,
    product: str,
    asset: str,
    version: Annotated[int | None, Query(ge=1, lt=2**31, description="An owner may try any.")] = None,
    warehouse: str = DEFAULT_WAREHOUSE,
) -> Wanted:
    return Wanted(me, product, asset, version, warehouse)


Asset = Annotated[Wanted, Depends(_wanted)]


def _as_json(work: Callable[[], Awaitable[object]]) -> ResultResponse:
    """Numbers keep their digits, and the work stops if the client leaves."""

    async def run(deliver: Deliver) -> None:
        await deliver(msgspec.json.encode(await work()), About("SELECT"))

    return ResultResponse(run, "json")


@router.get(f"{_ASSET}/events")
async def follow_asset(
    app: App,
    wanted: Asset,
    request: Request,
    cursor: Annotated[str, Query(max_length=100, description="A cursor, `start`, `now` or a time.")] = "now",
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 1000,
    wait_seconds: Annotated[float, Query(ge=0, le=60)] = 20,
) -> ResultResponse:
    """The next `events`, as soon as there are any, with the `cursor` to go on from and `has_more`."""
    # What the server receives after the empty body is the client's leaving.
    await request.body()
    return _as_json(partial(app.market.uses.following.page, wanted, cursor, limit, wait_seconds))


@router.post(f"{_ASSET}/call", openapi_extra=_ANY_JSON)
async def call_asset(app: App, wanted: Asset, request: Request) -> ResultResponse:
    """The body is the input of an endpoint or an algorithm. The answer has its `output`, and the `version`."""
    return _as_json(partial(app.market.uses.call, wanted, await request.body() or b"{}"))


@router.post(f"{_ASSET}/chart")
async def draw_chart(app: App, wanted: Asset, body: ChartRequest | None = None) -> ResultResponse:
    """How to draw it, with the `columns` and `rows` of its query as you may see them."""
    return _as_json(partial(app.market.uses.chart, wanted, body.parameters if body else {}))


@router.post(f"{_ASSET}/decide")
async def decide_records(app: App, wanted: Asset, body: DecisionRequest) -> ResultResponse:
    """The `decisions`, in the order of the records, each with its `rule` and `outputs`."""
    return _as_json(partial(app.market.uses.decide, wanted, body.records))


@router.post(f"{_ASSET}/query")
async def query_logical_model(app: App, wanted: Asset, body: Question) -> ResultResponse:
    """A result as that of `/v1/sql`."""
    return ResultResponse(partial(app.market.uses.answer, wanted, body), body.format)


@router.get(f"{_ASSET}/package")
def download_dbt_package(app: App, wanted: Asset) -> Response:
    """A gzipped tar."""
    return Response(
        app.market.uses.package(wanted), headers={"Cache-Control": "no-store"}, media_type="application/gzip"
    )


@router.put(_CREDENTIALS)
def put_endpoint_credential(app: App, me: Me, product: str, origin: str, body: CredentialRequest) -> Credential:
    """It goes with calls to the product's endpoints at this origin, and to no other."""
    return app.market.uses.credentials.put(me, product, origin, body)


@router.get(_CREDENTIALS)
def list_endpoint_credentials(app: App, me: Me, product: str) -> dict[str, Sequence[Credential]]:
    return {"credentials": app.market.uses.credentials.list(me, product)}


@router.delete(_CREDENTIALS, status_code=204)
def delete_endpoint_credential(app: App, me: Me, product: str, origin: str) -> None:
    app.market.uses.credentials.delete(me, product, origin)
