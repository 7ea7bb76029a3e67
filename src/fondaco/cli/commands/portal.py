import sys
import webbrowser
from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, verb
from fondaco.cli.output import show
from fondaco.client import Client

app = verb()


@app.command()
def portal(
    sign_out: Annotated[bool, Option("--sign-out", help="End your sessions in every browser instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a one-time link that signs you in to the portal. On a terminal, also open it."""
    sessions = Client().sessions
    if sign_out:
        sessions.end_all()
    elif as_json:
        show(sessions.link(), as_json)
    else:
        print(url := sessions.link().url, flush=True)
        if sys.stdout.isatty() and url.startswith(("http://", "https://")):
            webbrowser.open(url)
