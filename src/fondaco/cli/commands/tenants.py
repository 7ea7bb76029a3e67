from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import show, show_all
from fondaco.client import Client

app = noun()


@app.command()
def create(
    name: str,
    first_user: Annotated[str | None, Option(help="Name of its first administrator. [default: admin]")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a tenant, and show its first user's token."""
    show(Client().tenants.create(name, first_user=first_user), as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the tenants."""
    show_all(Client().tenants.list(), as_json)
