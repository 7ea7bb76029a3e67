"""The portal's scripts, and its one stylesheet."""

import hashlib
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

PREFIX = "/static/"
_FOLDER = Path(__file__).parent / "static"


def serve_on(portal: FastAPI) -> None:
    portal.add_api_route(f"{PREFIX}portal.css", _stylesheet)
    portal.mount(PREFIX, StaticFiles(directory=_FOLDER))


def _stylesheet(request: Request) -> Response:
    """Each part names its cascade layer, and the first one orders the layers."""
    text = b"\n".join(part.read_bytes() for part in sorted((_FOLDER / "styles").glob("*.css")))
    tag = f'"{hashlib.sha256(text).hexdigest()[:20]}"'
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers={"ETag": tag})
    return Response(text, media_type="text/css", headers={"ETag": tag})
