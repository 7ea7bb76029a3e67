from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, Days, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client

app = noun()


@app.command()
def create(
    name: str,
    days: Days = None,
    manager: Annotated[str | None, Option(help="A group of yours. By default, you.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create an account that you manage, and show its token."""
    show(Client().service_accounts.create(name, days=days, manager=manager), as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List your tenant's service accounts."""
    show_all(Client().service_accounts.list(), as_json)


@app.command()
def hand_over(name: str, group: str, as_json: AsJson = False) -> None:
    """Let a group that you are in manage an account."""
    Client().service_accounts.hand_over(name, group)
    confirm(as_json, "handed over", name)


@app.command()
def deactivate(name: str, as_json: AsJson = False) -> None:
    """End an account's access."""
    Client().service_accounts.deactivate(name)
    confirm(as_json, "deactivated", name)
