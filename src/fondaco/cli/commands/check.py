from typing import Annotated

from typer import Argument, Option

from fondaco.cli import output
from fondaco.cli.exits import ExitCode, Failure
from fondaco.cli.options import AsJson, verb
from fondaco.cli.text import visible
from fondaco.client import Client

app = verb()


@app.command()
def check(
    files: Annotated[list[str] | None, Argument(metavar="[FILE]...", help="SQL scripts (.sql) and manifests.")] = None,
    built: Annotated[
        list[str] | None, Option(metavar="TRIAL=SCHEMA", help="As if TRIAL's tables replaced SCHEMA's. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Ask whether a change would break another tenant. Nothing is changed."""
    schemas = {trial: real for trial, _, real in (each.partition("=") for each in built or ())}
    if not (files or schemas) or not all((*schemas, *schemas.values())):
        raise Failure("Give SQL files, manifests, or --built TRIAL=SCHEMA.")
    breaks = Client().gate.check(*files or (), built=schemas)
    if as_json:
        output.print_json({"breaks": breaks})
    elif not breaks:
        print("Nobody would break.")
    for each in () if as_json else breaks:
        print(
            visible(
                f"{each.table}: {each.reason}. It breaks {', '.join(each.consumers)}." if each.table else each.reason
            )
        )
    if breaks:
        raise Failure("Make this change in a new table, and run `fondaco versions supersede`.", ExitCode.REFUSED)
