from typing import Annotated

from typer import Argument

from fondaco import client
from fondaco.cli.options import AsJson, verb
from fondaco.cli.output import print_json
from fondaco.cli.text import visible

app = verb()


@app.command()
def logout(
    url: Annotated[str | None, Argument(help="By default FONDACO_URL, or the server of the last login.")] = None,
    as_json: AsJson = False,
) -> None:
    """Forget a login. Its token is not revoked."""
    forgotten = client.logout(url)
    if as_json:
        print_json({"logged_out": forgotten})
    else:
        print(visible(f"Logged out of {forgotten}." if forgotten else "There is no such login."))
