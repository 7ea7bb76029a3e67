"""The options that say how to read a file, which `load` and `transform` share."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Option

from fondaco.cli.exits import Failure

Format = Annotated[str | None, Option("--format", help="csv, tsv, xlsx, parquet, json or ndjson.")]
Encoding = Annotated[str | None, Option(help="Such as cp1252 or utf-16. [default: utf-8]")]
Delimiter = Annotated[str | None, Option(help="One character, or tab.")]
NoQuotes = Annotated[bool, Option("--no-quotes", help="A double quote is a character like any.")]
HeaderRow = Annotated[int | None, Option(min=0, help="The line of the column names; 0 for none.")]
SkipLine = Annotated[list[int] | None, Option(help="A row to leave out. May be repeated.")]
Sheet = Annotated[str | None, Option(help="The name of a workbook's sheet.")]
DecimalMark = Annotated[str | None, Option(help="The decimal mark: . or ,")]
DateFormat = Annotated[str | None, Option(help="Such as %d/%m/%Y.")]
Text = Annotated[list[str] | None, Option(metavar="COLUMN", help="Keep it as text. May be repeated.")]
Null = Annotated[list[str] | None, Option(help="What stands for no value, such as N/A. May be repeated.")]


def read_schema(file: Path) -> dict[str, Any]:
    try:
        return msgspec.json.decode(file.read_text("utf-8-sig"), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Failure(f"{file} does not hold a JSON object in UTF-8: {error}.") from None
