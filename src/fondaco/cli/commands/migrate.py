import os
from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, Data, verb
from fondaco.cli.output import print_json

app = verb()


@app.command()
def migrate(
    data: Data = None,
    database_url: Annotated[str | None, Option(help="An empty database. [default: FONDACO_DATABASE_URL]")] = None,
    storage_url: Annotated[
        str | None, Option(help="An empty s3://bucket/prefix. [default: FONDACO_STORAGE_URL]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Move a stopped installation from its data directory to PostgreSQL and S3, and verify it."""
    from fondaco.app import copying
    from fondaco.app.directory import DataDirectory
    from fondaco.cli.hosting import settings_with
    from fondaco.core.settings import DEFAULT_DATA

    # The settings are whole only with the key, which may still lie in the directory.
    directory = DataDirectory(Path(data or os.environ.get("FONDACO_DATA") or DEFAULT_DATA))
    kept_key = None if os.environ.get("FONDACO_SECRET_KEY") else directory.secret_key(None)
    if not directory.database_file("control").exists():
        raise Failure(f"{directory.path} is not a Fondaco data directory.")
    settings = settings_with(data=data, database_url=database_url, storage_url=storage_url, secret_key=kept_key)
    if not settings.database_url:
        raise Failure("Say where to: give --database-url and --storage-url.")
    done = copying.move(settings)
    variables = {
        "FONDACO_DATABASE_URL": "the URL that you gave",
        "FONDACO_STORAGE_URL": settings.storage_url,
        "FONDACO_SECRET_KEY": f"the content of {quote(str(directory.key_file))}" if kept_key else "as it is now",
        **{f"FONDACO_S3__{name.upper()}": "as it is now" for name in sorted(settings.s3.model_fields_set)},
    }
    if as_json:
        return print_json(done.model_dump() | {"settings": variables})
    print(f"Moved and verified {done}. Start every node with:")
    for name, value in variables.items():
        print(f"  {name:22}  {value}")
    return print(
        f"The data in {directory.path} is as it was, but is no longer served. Erasures do not reach it: delete it."
    )
