from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, Limit, noun
from fondaco.cli.output import show_all
from fondaco.cli.text import note
from fondaco.client import Client

app = noun()


@app.command("list")
def list_(
    limit: Limit = 100,
    before: Annotated[int | None, Option(help="A position, to page on from.")] = None,
    actor: Annotated[str | None, Option(help="Only what this principal did.")] = None,
    subject: Annotated[str | None, Option(help="Only what was done to this, by its whole name.")] = None,
    as_json: AsJson = False,
) -> None:
    """List changes, newest first."""
    records = Client().audit.list(limit=limit, before=before, actor=actor, subject=subject)
    show_all(records, as_json)
    if len(records) == limit:
        note(f"There may be more: add --before {records[-1].position}")
