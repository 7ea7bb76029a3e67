import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
from typer import Argument, Option

from fondaco.cli import reading
from fondaco.cli.exits import Failure
from fondaco.cli.generated import emit
from fondaco.cli.options import AsJson, sharing, verb
from fondaco.cli.output import print_json, print_table
from fondaco.cli.text import note
from fondaco.client import loading

if TYPE_CHECKING:
    import pyarrow as pa
    from pydantic import BaseModel

    from fondaco.sources.models import ReadOptions
    from fondaco.transformer.model import Model

app = verb()
_Options = TypeVar("_Options", bound="BaseModel")


@app.command()
@sharing(reading.read_options)
def transform(
    files: Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Read together, as one stream.")],
    target: Annotated[
        str | None, Option(help="duckdb, snowflake, bigquery, spark, lookml, dbt or json-schema.")
    ] = None,
    nulls: Annotated[str | None, Option(help="keep, or fill with 0, '', false and the like. [default: keep]")] = None,
    name: Annotated[str | None, Option(help="The stream, as in sales.orders. [default: the first file's]")] = None,
    source: Annotated[str | None, Option(help="For SQL: the table of events. [default: NAME__raw]")] = None,
    column: Annotated[str | None, Option(help="For SQL: its column of JSON text. [default: payload]")] = None,
    schema: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A JSON Schema, for types and descriptions.")
    ] = None,
    output: Annotated[Path | None, Option(file_okay=False, metavar="DIR", help="Write the files here.")] = None,
    *,
    options: loading.ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Generate SQL, LookML, dbt models or a JSON Schema from files, with no server.

    Without --target, show the tables and columns that the files would have.
    """
    from fondaco.core.names import sql_name
    from fondaco.sources import models
    from fondaco.transformer.generated import ModelRequest, generate

    if target is None and (nulls or source or column or output):
        raise Failure("--nulls, --source, --column and --output need a --target.")
    request = (
        None
        if target is None
        else given_options(ModelRequest, target=target, nulls=nulls, source=source, column=column)
    )
    checked = given_options(models.ReadOptions, **options)
    parts = [sql_name(part, "stream") for part in (name or _name_of(files[0])).split(".", 2)]
    model = _infer(files, checked, schema)
    if request:
        emit(generate(model, request, ".".join(parts)), output, as_json)
    else:
        _show(model, parts[-1], as_json)


def given_options(kind: type[_Options], **options: object) -> _Options:
    from pydantic import ValidationError

    try:
        return kind.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        option = "".join(f"--{str(name).replace('_', '-')}: " for name in fault["loc"][:1])
        raise Failure(f"{option}{fault['msg'].removeprefix('Value error, ')}.") from None


def _name_of(file: Path) -> str:
    words = re.findall(r"[A-Za-z0-9]+", file.name.partition(".")[0])
    return "_".join(words if words and words[0][0].isalpha() else ["events", *words])[:63]


def _infer(files: list[Path], options: "ReadOptions", schema: Path | None) -> "Model":
    from fondaco.core.settings import TypingSettings
    from fondaco.transformer.options import Modelling
    from fondaco.transformer.recipe import infer, recipe_for

    max_columns, declared = TypingSettings().max_columns, _read_schema(schema) if schema else None
    model = infer(_events(files, options), recipe_for(Modelling(), declared, max_columns))
    if model.is_full:
        note(f"Some fields have no column: the limit is {max_columns:,}.")
    return model


def _events(files: list[Path], options: "ReadOptions") -> Iterator["pa.Array"]:
    from fondaco.sources.reading import read_events

    for file in files:
        count = 0
        try:
            for batch in read_events(file, options):
                count += len(batch)
                yield batch
        except Exception as error:
            error.add_note(str(file))
            raise
        if not count:
            note(f"{file} holds no events.")


def _read_schema(file: Path) -> dict[str, Any]:
    from fondaco.streams.validation import Validator

    schema = reading.read_schema(file)
    # Inference trusts a schema to be well formed.
    Validator(msgspec.json.encode(schema).decode())
    return schema


def _show(model: "Model", stream: str, as_json: bool) -> None:
    from fondaco.tables.paths import format_path

    if as_json:
        tables = [
            {
                "name": stream + table.suffix,
                "keys": ["_id", *table.indexes],
                "columns": [{"name": each.name, "type": each.type, "path": each.path} for each in table.fields],
            }
            for table in model.tables
        ]
        return print_json({"tables": tables})
    rows: list[tuple[str, str, str, str]] = []
    for table in model.tables:
        rows += [(stream + table.suffix, key, "BIGINT", "") for key in ("_id", *table.indexes)]
        rows += [(stream + table.suffix, each.name, each.type, format_path(each.path)) for each in table.fields]
    return print_table(("table", "column", "type", "path"), rows, ())
