from typing import Annotated

from typer import Argument, Option

from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client
from fondaco.client.nouns.grants import Privilege

app = noun()


@app.command()
def create(
    table: str,
    to: Annotated[str, Argument(help="A user, service account or group, as tenant/name.")],
    privilege: Annotated[Privilege, Option(help="What they may do.")] = "select",
    as_json: AsJson = False,
) -> None:
    """Let someone read or write a table of yours."""
    show(Client().grants.create(table, to, privilege), as_json)


@app.command("list")
def list_(
    table: Annotated[str | None, Option(help="Only those on this table.")] = None, as_json: AsJson = False
) -> None:
    """List the grants on your tables, and those you hold."""
    show_all(Client().grants.list(table=table), as_json)


@app.command()
def revoke(grant_id: str, as_json: AsJson = False) -> None:
    """End a grant."""
    Client().grants.revoke(grant_id)
    confirm(as_json, "revoked", grant_id)
