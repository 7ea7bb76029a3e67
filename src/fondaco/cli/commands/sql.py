import codecs
import re
import sys
import warnings
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from typer import Argument, Context, Option

from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, verb
from fondaco.cli.output import print_json, print_table, show
from fondaco.cli.progress import progress_bar
from fondaco.cli.text import note, visible
from fondaco.client import Client
from fondaco.client.nouns.queries import Parameters, QueryOptions
from fondaco.client.results import SqlWarning

app = verb()
_NAMED = re.compile(r"(\w+)=(.*)", re.DOTALL)
_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)")


class _Column(msgspec.Struct):
    name: str
    type: str
    masked: bool = False


class _Result(msgspec.Struct):
    columns: list[_Column]
    # Left as text, so that numbers keep their digits.
    rows: list[list[msgspec.Raw]]
    command: str = "SELECT"


@app.command()
def sql(
    context: Context,
    query: Annotated[str | None, Argument(help="By default, or for -, standard input.")] = None,
    file: Annotated[Path | None, Option("--file", "-f", exists=True, dir_okay=False, help="Read it from here.")] = None,
    param: Annotated[
        list[str] | None, Option("--param", "-p", help="NAME=VALUE for $NAME, or VALUE for the next ?. Repeatable.")
    ] = None,
    warehouse: Annotated[str | None, Option(help="Run under this warehouse's limits.")] = None,
    as_principal: Annotated[str | None, Option("--as", help="See your tables as this principal would.")] = None,
    format: Annotated[
        Literal["table", "json", "csv", "parquet", "arrow"] | None,
        Option(help="By default a table, or what the suffix of --output says."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write this file, whole or not at all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a statement, or several with semicolons between. The result is the last one's."""
    context.with_resource(warnings.catch_warnings(action="always", category=SqlWarning))
    warnings.showwarning = lambda message, *_where, **_more: note(f"Warning: {message}")
    text, parameters = query_text(query, file), _parameters(param or [])
    options = QueryOptions(warehouse=warehouse, as_principal=as_principal)
    if output:
        if format == "table":
            raise Failure("A file takes json, csv, parquet or arrow.")
        with progress_bar() as bar:
            bar.add_task(visible(output.name), total=None)
            size = Client().queries.download(text, output, parameters, format=format, **options)
        show({"file": str(output), "bytes": size}, as_json)
        return
    if as_json and format not in (None, "json"):
        raise Failure(f"--json and --format {format} exclude each other.")
    if format in ("parquet", "arrow") and sys.stdout.isatty():
        raise Failure(f"The {format} format is binary. Give --output, or redirect it.")
    if format in ("csv", "parquet", "arrow"):
        _copy(Client().queries.stream(text, parameters, format=format, **options))
        return
    with progress_bar() as bar:
        bar.add_task("Running", total=None)
        body = b"".join(Client().queries.stream(text, parameters, format="json", **options))
    if as_json or format == "json":
        print_json(msgspec.Raw(body))
    else:
        _print_result(msgspec.json.decode(body, type=_Result))


def query_text(query: str | None, file: Path | None) -> str:
    if query is not None and file:
        raise Failure("Give the query or --file, not both.")
    if query is not None and query != "-":
        return query
    if query is None and not file and sys.stdin.isatty():
        raise Failure("Give a query, or --file, or pipe one in.")
    try:
        return (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Failure("The query is not UTF-8. Save it as UTF-8.") from None


def _parameters(given: list[str]) -> Parameters:
    named = [found for each in given if (found := _NAMED.fullmatch(each))]
    if not named:
        return [_value(each) for each in given]
    if len(named) < len(given):
        raise Failure("Give every --param a name, or none. A position can be a name too: --param 1=VALUE.")
    return {found[1]: _value(found[2]) for found in named}


def _value(text: str) -> Any:
    """JSON where it is JSON, and otherwise text."""
    try:
        return msgspec.json.Decoder(float_hook=_fraction).decode(text)
    except (msgspec.DecodeError, UnicodeError):
        return text


def _fraction(digits: str) -> float | str:
    """Text, for the query to cast, where a double would round it."""
    return float(digits) if Decimal(repr(float(digits))) == Decimal(digits) else digits


def _copy(chunks: Iterator[bytes]) -> None:
    if sys.stdout.isatty():
        for text in codecs.iterdecode(chunks, "utf-8"):
            sys.stdout.write(visible(text.replace("\r\n", "\n"), keep_lines=True))
    else:
        sys.stdout.buffer.writelines(chunks)
    sys.stdout.flush()


def _print_result(result: _Result) -> None:
    if result.command != "SELECT":
        print(result.command, *(bytes(count).decode() for (count,) in result.rows))
        return
    numeric = {at for at, column in enumerate(result.columns) if _NUMERIC_TYPE.fullmatch(column.type)}
    rows = ([_cell(bytes(value)) for value in row] for row in result.rows)
    print_table([column.name for column in result.columns], rows, numeric)
    if masked := [column.name for column in result.columns if column.masked]:
        note(f"Masked: {', '.join(masked)}")
    if sys.stdout.isatty():
        note(f"{len(result.rows):,} {'row' if len(result.rows) == 1 else 'rows'}")


def _cell(value: bytes) -> str:
    if value.startswith(b'"'):
        return msgspec.json.decode(value, type=str)
    return "NULL" if value == b"null" else value.decode()
