import getpass
import os
import sys
from typing import Annotated

import msgspec
from typer import Argument, Option

from fondaco import client
from fondaco.cli.options import AsJson, verb
from fondaco.cli.output import show
from fondaco.cli.text import note

app = verb()


@app.command()
def login(
    url: Annotated[str | None, Argument(help="By default, the server that other commands call.")] = None,
    tenant: Annotated[str | None, Option(help="Your tenant. [default: as last time, or main]")] = None,
    issuer: Annotated[str | None, Option(help="Which issuer, if the tenant has several.")] = None,
    invitation: Annotated[str | None, Option(help="Accept this invitation instead.")] = None,
    with_token: Annotated[bool, Option("--with-token", help="Read a token from standard input instead.")] = False,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page to open.")] = False,
    as_json: AsJson = False,
) -> None:
    """Sign in to a server. Later commands and Python programs use the login."""
    token = _read_token() if with_token else None
    with client.login(
        url, tenant=tenant, issuer=issuer, invitation=invitation, token=token, open_browser=not no_browser, tell=note
    ) as logged_in:
        show({**msgspec.structs.asdict(logged_in.whoami()), "url": logged_in.url}, as_json)
    for variable in ("FONDACO_URL", "FONDACO_TOKEN", "FONDACO_DATA"):
        if os.environ.get(variable, "").rstrip("/") not in ("", logged_in.url):
            note(f"{variable} is set, and comes before this login.")


def _read_token() -> str:
    return getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.read()
