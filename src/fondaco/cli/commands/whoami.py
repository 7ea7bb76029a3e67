import msgspec

from fondaco.cli.options import AsJson, verb
from fondaco.cli.output import show
from fondaco.client import Client

app = verb()


@app.command()
def whoami(as_json: AsJson = False) -> None:
    """Show whose token is in use, and on which server."""
    client = Client()
    show({**msgspec.structs.asdict(client.whoami()), "url": client.url}, as_json)
