from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from fondaco.cli import reading
from fondaco.cli.commands.transform import given_options
from fondaco.cli.exits import ExitCode, Failure
from fondaco.cli.options import AsJson, sharing
from fondaco.cli.output import print_json, print_table
from fondaco.cli.text import note
from fondaco.client import loading

_HEADINGS = ("file", "field", "kind", "confidence", "rule", "version")


@sharing(reading.read_options)
def scan(
    files: Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Any that `fondaco load` reads.")],
    rules: Annotated[
        list[Path] | None, Option(exists=True, dir_okay=False, help="A rule file of your own. May be repeated.")
    ] = None,
    model: Annotated[str | None, Option(help="A spaCy model for names in free text, such as en_core_web_sm.")] = None,
    exit_code: Annotated[bool, Option("--exit-code", help="Exit with 7 if anything is found.")] = False,
    *,
    options: loading.ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Find personal data in files, with no server."""
    from fondaco.privacy.scanner.files import scan_file
    from fondaco.sources.models import ReadOptions

    more_rules, checked = [_read_rules(file) for file in rules or ()], given_options(ReadOptions, **options)
    rows = []
    for file in files:
        try:
            found = scan_file(file, more_rules, model, checked)
        except Exception as error:
            error.add_note(str(file))
            raise
        rows += [
            (str(file), ".".join(each.path) or "*", each.kind, each.confidence, each.rule, each.version)
            for each in found
        ]
    if as_json:
        print_json({"findings": [dict(zip(_HEADINGS, row, strict=True)) for row in rows]})
    elif rows:
        print_table(_HEADINGS, [[str(cell) for cell in row] for row in rows], {3})
    else:
        note("No personal data was found.")
    if exit_code and rows:
        raise Exit(ExitCode.CHANGES_PENDING)


def _read_rules(file: Path) -> str:
    from fondaco.core.errors import InvalidRequest
    from fondaco.privacy.scanner.rules import parse

    try:
        text = file.read_text("utf-8-sig")
        parse(text)
    except (InvalidRequest, UnicodeDecodeError) as error:
        raise Failure(f"{file}: {error}") from None
    return text
