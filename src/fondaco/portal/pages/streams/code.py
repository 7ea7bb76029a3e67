"""A stream's typed tables as code for other tools."""

import io
import zipfile
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Response

from fondaco.core.errors import NotFound
from fondaco.portal.inputs import checked
from fondaco.portal.pages.streams.frame import Stream
from fondaco.portal.visit import Here
from fondaco.transformer.generated import ModelRequest

router = APIRouter(prefix="/streams/{name}/code")
TARGETS = {
    "duckdb": "DuckDB SQL",
    "snowflake": "Snowflake SQL",
    "bigquery": "BigQuery SQL",
    "spark": "Spark SQL",
    "lookml": "LookML",
    "dbt": "dbt",
    "json-schema": "JSON Schema",
}


def _request(target: str = "duckdb", nulls: str = "keep") -> ModelRequest:
    """The choice to fill nulls stays in the form while the target changes."""
    return checked(ModelRequest, target=target, nulls="keep" if target == "json-schema" else nulls)


Wanted = Annotated[ModelRequest, Depends(_request)]


@router.get("")
def show_code(here: Here, stream: Stream, wanted: Wanted) -> Response:
    return here.page("streams/code.html", stream=stream, wanted=wanted, targets=TARGETS)


@router.get("/files")
def show_files(here: Here, name: str, wanted: Wanted) -> Response:
    files = here.app.descriptions.generate(here.me, name, wanted)
    return here.fragment("streams/files.html", name=name, wanted=wanted, files=list(files.items()))


@router.get("/download")
def download(here: Here, stream: Stream, wanted: Wanted, file: str | None = None) -> Response:
    """One file, or else all of them."""
    files = here.app.descriptions.generate(here.me, stream.name, wanted)
    if file is None:
        return _attachment(f"{stream.name}-{wanted.target}.zip", _zipped(files), "application/zip")
    if file not in files:
        raise NotFound("The stream gives no such file now. Reload its page.")
    return _attachment(file.rpartition("/")[2], files[file].encode(), "text/plain")


def _zipped(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def _attachment(name: str, content: bytes, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})
