from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Exit

from fondaco.cli.exits import ExitCode, Failure
from fondaco.cli.options import AsJson, verb
from fondaco.cli.output import show
from fondaco.client import Client, load_batches

app = verb()


@app.command()
def resend(file: Annotated[Path, Argument(exists=True, dir_okay=False)], as_json: AsJson = False) -> None:
    """Send the events that a Python program saved as it exited. Those that did arrive are not stored again."""
    try:
        batches = load_batches(file)
    except msgspec.DecodeError:
        raise Failure(f"{file} is not a file of saved batches. For events, use `fondaco send`.") from None
    receipt = Client().resend(batches)
    show(receipt, as_json)
    if receipt.quarantined:
        raise Exit(ExitCode.QUARANTINED)
