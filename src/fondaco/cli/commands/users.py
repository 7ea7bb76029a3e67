from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client

app = noun()


@app.command()
def invite(
    name: str,
    admin: Annotated[bool, Option("--admin", help="As an administrator.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make an invitation, good for one use."""
    show(Client().users.invite(name, admin=admin), as_json)


@app.command()
def accept(invitation: str, as_json: AsJson = False) -> None:
    """Exchange an invitation for your first token."""
    show(Client().users.accept(invitation), as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List your tenant's users."""
    show_all(Client().users.list(), as_json)


@app.command()
def set_admin(
    name: str, admin: Annotated[bool, Option(help="Give the role, or take it away.")] = True, as_json: AsJson = False
) -> None:
    """Make a user an administrator, or no longer one."""
    show(Client().users.set_admin(name, admin), as_json)


@app.command()
def deactivate(name: str, as_json: AsJson = False) -> None:
    """End a user's access."""
    Client().users.deactivate(name)
    confirm(as_json, "deactivated", name)
