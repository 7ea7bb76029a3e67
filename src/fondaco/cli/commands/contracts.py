import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fondaco.cli import output
from fondaco.cli.exits import ExitCode, Failure
from fondaco.cli.options import AsJson, noun
from fondaco.cli.text import note
from fondaco.client import Client
from fondaco.client.documents import as_yaml
from fondaco.client.nouns.contracts import Contract

app = noun()
Name = Annotated[str, Argument(metavar="PRODUCT", help="name or tenant.name.")]
Asset = Annotated[str | None, Argument(help="Needed if the product has several datasets.")]
Some = Annotated[str | None, Argument(help="By default, all of its datasets.")]


@app.command()
def show(name: Name, asset: Some = None, as_json: AsJson = False) -> None:
    """Show a product's contracts, with the latest result of each check."""
    contracts = Client().contracts
    _show([contracts.get(name, asset)] if asset else contracts.list(name), as_json)


@app.command("import")
def import_(
    name: Name,
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="ODCS 3, as YAML or JSON.")],
    asset: Asset = None,
    as_json: AsJson = False,
) -> None:
    """Make a document the contract."""
    _show([Client().contracts.put(name, file, asset)], as_json)


@app.command()
def export(
    name: Name,
    asset: Asset = None,
    version: Annotated[str | None, Option(help="An earlier one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a contract as ODCS 3."""
    document = Client().contracts.export(name, asset, version=version)
    if as_json:
        output.print_json(document)
    else:
        sys.stdout.buffer.write(as_yaml(document).encode())


@app.command()
def reset(name: Name, asset: Asset = None, as_json: AsJson = False) -> None:
    """Go back to the contract that is drawn from the table."""
    _show([Client().contracts.reset(name, asset)], as_json)


@app.command()
def history(name: Name, asset: Asset = None, as_json: AsJson = False) -> None:
    """List the versions of a contract."""
    output.show_all(Client().contracts.history(name, asset), as_json)


@app.command()
def check(name: Name, asset: Some = None, as_json: AsJson = False) -> None:
    """Run the checks now. It exits with 1 if any fails."""
    _show(found := Client().contracts.check(name, asset), as_json)
    if failing := sum(each.state in ("failed", "error") for contract in found for each in contract.checks):
        raise Failure(f"{failing} of the checks did not pass.", ExitCode.FAILED)


def _show(contracts: Sequence[Contract], as_json: bool) -> None:
    if as_json:
        return output.print_json(contracts)
    for each in contracts:
        output.show(
            {"dataset": each.asset, "table": each.table, "version": each.version, "breaches": each.breaches}, False
        )
        rows = [
            (one.name, one.state, one.expected, "" if one.value is None else f"{one.value:.12g}", one.note)
            for one in each.checks
        ]
        output.print_table(("check", "state", "expected", "value", "note"), rows, {3})
        if each.unknown:
            note(f"Kept, though the standard does not have them: {', '.join(each.unknown)}")
    return None
