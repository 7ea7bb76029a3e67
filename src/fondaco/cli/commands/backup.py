from typing import Annotated

from typer import Argument, Option

from fondaco.cli.options import AsJson, Data, verb
from fondaco.cli.output import print_json
from fondaco.cli.text import note

app = verb()


@app.command()
def backup(
    destination: Annotated[str, Argument(metavar="DEST", help="A folder, or s3://bucket/prefix.")],
    data: Data = None,
    keep: Annotated[int | None, Option(min=1, help="Remove all but this many backups there. [default: all]")] = None,
    before_upgrade: Annotated[
        bool, Option("--before-upgrade", help="Back up the state that the last upgrade found.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Back up an installation, running or not. Files that DEST has already are not copied again."""
    from fondaco.app import copying
    from fondaco.cli.hosting import settings_with

    made, removed, holds_key = copying.back_up(settings_with(data=data), destination, keep, before_upgrade)
    if as_json:
        return print_json(made.model_dump(mode="json") | {"removed": removed, "holds_key": holds_key})
    print(
        f"Backup {made.id} has {made.files:,} files and {made.bytes:,} bytes, of which {made.copied_bytes:,} are new."
    )
    for each in removed:
        print(f"Removed backup {each}.")
    if holds_key:
        return note("It holds all data unmasked, and the secret key. Guard it like the data directory.")
    return note("It holds all data unmasked. A restore also needs FONDACO_SECRET_KEY, which is not in it.")
