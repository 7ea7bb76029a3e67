import codecs
import re
import sys
from collections.abc import Sequence
from numbers import Number
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, FileBinaryRead, Option

from fondaco.cli import output
from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, noun, sharing
from fondaco.cli.text import note
from fondaco.cli.values import moment
from fondaco.client import Client
from fondaco.client.asset_records import ChartColumn
from fondaco.client.nouns.assets import Options
from fondaco.client.results import Column

app = noun()
Product = Annotated[str, Argument(metavar="PRODUCT", help="name or tenant.name.")]
Version = Annotated[int | None, Option(min=1, help="For owners: this version, not the live one.")]
Text = Annotated[str | None, Argument(metavar="[JSON]", help="For -, standard input.")]
File = Annotated[FileBinaryRead | None, Option("--file", "-f", help="Read the JSON from here.")]
_FILTER = re.compile(r"\s*([\w.:]+)\s*(!=|<=|>=|=|<|>)\s*(.*)", re.DOTALL)
_MAX_BYTES = 64 << 20


def choice(version: Version = None, warehouse: Annotated[str | None, Option()] = None) -> Options:
    return Options(version=version, warehouse=warehouse)


@app.command()
@sharing(choice)
def follow(
    product: Product,
    asset: str,
    options: Options,
    cursor: Annotated[str, Option("--from", help="start, now, a cursor, a time, or a span such as 2h.")] = "now",
    no_wait: Annotated[bool, Option("--no-wait", help="End once it has caught up.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a live stream's events as they come, a line each. With --json, each has its cursor."""
    since = cursor if cursor in ("start", "now") or "_" in cursor else moment(cursor) or cursor
    for event in Client().assets.follow(product, asset, since, wait=not no_wait, **options):
        _print_line(event if as_json else event.json)


@app.command()
@sharing(choice)
def call(
    product: Product, asset: str, options: Options, text: Text = None, file: File = None, as_json: AsJson = False
) -> None:
    """Call an endpoint or an algorithm, and print its output."""
    given = _decoded(_given(text, file) or b"{}", msgspec.Raw)
    answer = Client().assets.call(product, asset, given, **options)
    _print_line(answer if as_json else answer.json)


@app.command()
@sharing(choice)
def decide(
    product: Product, asset: str, options: Options, text: Text = None, file: File = None, as_json: AsJson = False
) -> None:
    """Apply a decision table to a record, an array of them, or one on each line."""
    if not (given := _given(text, file).strip()):
        raise Failure("Give records as JSON, or - for standard input, or --file.")
    try:
        # As text, a fraction keeps its digits.
        found = msgspec.json.Decoder(float_hook=str).decode_lines(given)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Failure(f"The records cannot be read: {error}.") from None
    records = [record for each in found for record in (each if isinstance(each, list) else [each])]
    decided = Client().assets.decide(product, asset, records, **options)
    output.print_json(decided) if as_json else output.show_all(decided.decisions, as_json)


@app.command()
@sharing(choice)
def chart(
    product: Product,
    asset: str,
    options: Options,
    param: Annotated[list[str] | None, Option("--param", "-p", help="NAME=VALUE. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a chart's rows. With --json, also how to draw them."""
    if not all("=" in each for each in param or ()):
        raise Failure("Write each --param as NAME=VALUE.")
    drawn = Client().assets.chart(product, asset, dict(each.split("=", 1) for each in param or ()), **options)
    output.print_json(drawn) if as_json else _print_rows(drawn.columns, drawn.rows)


@app.command()
@sharing(choice)
def query(
    product: Product,
    asset: str,
    measures: Annotated[list[str], Argument(metavar="MEASURE...")],
    options: Options,
    by: Annotated[list[str] | None, Option(help="A dimension, or one like day:month. Repeatable.")] = None,
    where: Annotated[list[str] | None, Option(help='Like total>=10, country=IT or country=["IT","FR"].')] = None,
    order_by: Annotated[list[str] | None, Option(help="With - before it for descending. Repeatable.")] = None,
    limit: Annotated[int | None, Option(min=1)] = None,
    as_json: AsJson = False,
) -> None:
    """Ask a logical model for measures by dimensions."""
    asked: dict[str, Any] = {"by": by or (), "filters": list(map(_filter, where or ())), "order_by": order_by or ()}
    result = Client().assets.query(product, asset, measures, limit=limit, **asked, **options)
    output.print_json(result.dicts()) if as_json else _print_rows(result.columns, result.rows)


@app.command()
def pack(
    product: Product,
    asset: str,
    folder: Annotated[Path, Argument(exists=True, file_okay=False)],
    reads: Annotated[list[str] | None, Option(metavar="ASSET", help="A dataset that it needs. Repeatable.")] = None,
    description: Annotated[str | None, Option()] = None,
    stage: Annotated[bool, Option("--stage", help="It waits until it is promoted.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a dbt package's folder a version of an asset."""
    client = Client()
    client.assets.pack(product, asset, folder, reads=reads or None, description=description, promote=not stage)
    output.show(client.products.asset_history(product, asset)[0], as_json)


@app.command()
def install(
    product: Product,
    asset: str,
    project: Annotated[Path, Option(help="The dbt project's folder.")] = Path(),
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Put a dbt package into a project. Then run `dbt deps`."""
    output.confirm(as_json, "installed", str(Client().assets.install(product, asset, project, version=version)))


@app.command()
def set_credential(
    product: Product,
    origin: Annotated[str, Argument(help="Such as https://models.example.org.")],
    secret_file: Annotated[FileBinaryRead, Option(help="Holds the header's value; - for standard input.")],
    header: Annotated[str, Option()] = "Authorization",
    as_json: AsJson = False,
) -> None:
    """Store the secret with which a product's endpoints at an origin are called."""
    secret = _given(None, secret_file).decode(errors="replace")
    output.show(Client().assets.set_credential(product, origin, secret, header=header), as_json)


@app.command()
def credentials(product: Product, as_json: AsJson = False) -> None:
    """List the origins for which a product has a credential."""
    output.show_all(Client().assets.credentials(product), as_json)


@app.command()
def delete_credential(product: Product, origin: str, as_json: AsJson = False) -> None:
    """Forget the secret for an origin."""
    Client().assets.delete_credential(product, origin)
    output.confirm(as_json, "deleted", origin)


def _given(text: str | None, file: FileBinaryRead | None) -> bytes:
    if text is not None and file:
        raise Failure("Give the JSON or --file, not both.")
    source = sys.stdin.buffer if text == "-" else file
    data = source.read(_MAX_BYTES + 1) if source else (text or "").encode(errors="replace")
    if len(data) > _MAX_BYTES:
        raise Failure("The input is too large. Send it in parts.")
    return data.removeprefix(codecs.BOM_UTF8)


def _decoded(text: bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Failure(f"The input cannot be read: {error}.") from None


def _filter(text: str) -> tuple[str, str, Any]:
    """A plain value goes as text, which takes the type of its field."""
    if not (found := _FILTER.fullmatch(text)):
        raise Failure(f"{text!r} is not a filter. Write total>=10 or country=IT.")
    is_json = found[3] == "null" or found[3].startswith(("[", '"'))
    return found[1], found[2], _decoded(found[3].encode(errors="replace"), Any) if is_json else found[3]


def _print_line(value: object) -> None:
    output.print_json(msgspec.Raw(msgspec.json.format(msgspec.json.encode(value), indent=-1)))


def _print_rows(columns: Sequence[Column | ChartColumn], rows: Sequence[Sequence[Any]]) -> None:
    numeric = {at for row in rows for at, value in enumerate(row) if isinstance(value, Number)}
    cells = (["NULL" if value is None else str(value) for value in row] for row in rows)
    output.print_table([column.name for column in columns], cells, numeric)
    if masked := [column.name for column in columns if column.masked]:
        note(f"Masked: {', '.join(masked)}")
