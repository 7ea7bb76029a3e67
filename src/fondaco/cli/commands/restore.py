from typing import Annotated

import msgspec
from typer import Argument, Option

from fondaco.cli.options import AsJson, Data, verb
from fondaco.cli.output import print_json, show_all
from fondaco.cli.text import note
from fondaco.client.nouns.backups import Backup

app = verb()


@app.command()
def restore(
    source: Annotated[str, Argument(metavar="SOURCE", help="What was given to `fondaco backup`.")],
    data: Data = None,
    backup_id: Annotated[str | None, Option("--id", help="The backup. [default: the newest]")] = None,
    listing: Annotated[bool, Option("--list", help="Only list the backups there.")] = False,
    with_erased: Annotated[
        bool, Option("--with-erased", help="Allow a backup that holds people who have been erased since.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Restore a backup into an empty directory, or into the empty database and bucket of the settings."""
    from fondaco.app import copying
    from fondaco.cli.hosting import settings_with

    settings = settings_with(data=data)
    if listing:
        return show_all((msgspec.convert(vars(each), Backup) for each in copying.backups_at(settings, source)), as_json)
    backup, done = copying.restore(settings, source, backup_id, with_erased)
    if as_json:
        return print_json({"id": backup.id, "at": backup.at} | done.model_dump())
    print(f"Restored backup {backup.id}, and verified {done}.")
    return note(
        f"Before you serve it, note that erasures and revocations after {backup.at:%Y-%m-%d %H:%M} UTC are undone."
    )
