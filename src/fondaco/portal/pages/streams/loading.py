"""Loading a file into a stream."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Response
from fastapi.security import HTTPAuthorizationCredentials

from fondaco.api.routes.files import load_file
from fondaco.portal.pages.streams.frame import Stream
from fondaco.portal.visit import Here
from fondaco.sources.models import LoadOptions

router = APIRouter(prefix="/streams/{name}")


@router.get("/load")
def show_loading(here: Here, stream: Stream) -> Response:
    return here.page("streams/load.html", stream=stream)


@router.post("/upload")
async def upload_file(
    here: Here,
    stream_name: Annotated[str, Path(alias="name")],
    options: Annotated[LoadOptions, Query()],
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Response:
    """The body is the file itself."""
    bearer = HTTPAuthorizationCredentials(scheme="Bearer", credentials=here.session.token)
    receipt = await load_file(
        here.app, here.me, bearer, stream_name, options, here.request, Response(), idempotency_key
    )
    return here.fragment("streams/receipt.html", receipt=receipt, file=options.name or "the file")
