from typing import Annotated

from typer import Argument, Option

from fondaco.cli.options import AsJson, Data, Days, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client

app = noun()
Principal = Annotated[str | None, Option(help="A service account that you manage. By default, you.")]


@app.command()
def create(
    principal: Principal = None,
    description: Annotated[str, Option(help="What it is for.")] = "",
    days: Days = None,
    as_json: AsJson = False,
) -> None:
    """Create a token, and show it this once."""
    show(Client().tokens.create(principal=principal, description=description, days=days), as_json)


@app.command("list")
def list_(principal: Principal = None, as_json: AsJson = False) -> None:
    """List tokens, without their secrets."""
    show_all(Client().tokens.list(principal=principal), as_json)


@app.command()
def revoke(token_id: str, as_json: AsJson = False) -> None:
    """End a token."""
    Client().tokens.revoke(token_id)
    confirm(as_json, "revoked", token_id)


@app.command()
def recover(user: Annotated[str, Argument(help="tenant/name")], data: Data = None, as_json: AsJson = False) -> None:
    """Make a token for a locked-out user. It takes the data directory, not a token, and is audited."""
    from fondaco.app.operator import recover_token
    from fondaco.cli.hosting import settings_with

    show(recover_token(settings_with(data=data), user).model_dump(), as_json)
