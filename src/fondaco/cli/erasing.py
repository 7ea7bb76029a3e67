"""What the commands of erasure share: reading people, and showing a report."""

import csv
import io
import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fondaco.cli.exits import Failure
from fondaco.cli.output import print_json, show_all
from fondaco.cli.text import visible
from fondaco.client.nouns.erasures import Erasure, Report

Identifiers = Annotated[
    list[str] | None, Argument(metavar="[IDENTIFIER]...", help="One person's: FIELD=VALUE, or a distinctive value.")
]
PeopleFile = Annotated[
    str | None, Option("--file", help="CSV with fields as its header and a person to a row; - for standard input.")
]
Tables = Annotated[list[str] | None, Option("--table", help="Only this and what is derived from it. Repeatable.")]
Person = dict[str | None, list[str]]
_FIELD = re.compile(r"([\w.\[\]$ -]*)=(.+)", re.DOTALL)


def read_people(identifiers: list[str] | None, file: str | None) -> list[Person]:
    person: Person = {}
    for text in identifiers or ():
        field, value = found.groups() if (found := _FIELD.fullmatch(text)) else ("", text)
        person.setdefault(field or None, []).append(value)
    if not (people := [person] * bool(person) + (_in_file(file) if file else [])):
        raise Failure("Name a person, as in email=ann@example.org, or give a --file with a header and a row for each.")
    return people


def show_report(report: Report, as_json: bool) -> None:
    if as_json:
        return print_json(report)
    if isinstance(report, Erasure):
        waiting = f", waiting for {report.waiting_for}" if report.waiting_for else ""
        print(f"Erasure {report.id}: {report.state}{waiting}. People suppressed: {report.suppressed_people}.")
        for stream, count in report.suppressed_events.items():
            print(visible(f"Suppressed in {stream}: {count}"))
    show_all(report.tables, False)
    if report.not_found:
        print(f"Not found: person {', '.join(map(str, report.not_found))}.")
    print(f"Also cleared: {', '.join(report.also)}.")
    for heading, gaps in (("Not traced", report.not_traced), ("Not reached", report.not_reached)):
        for gap in gaps:
            print(visible(f"{heading}: {gap.place}. {gap.reason}"))
    for each in report.recipients:
        print(visible(f"Recipient: {each.principal} read {each.table}, last on {each.last_read_at:%Y-%m-%d}."))
    return None


def _in_file(file: str) -> list[Person]:
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig").lstrip("\r\n")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        header, *rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)) or [[]]
    except (OSError, UnicodeError, csv.Error) as error:
        raise Failure(f"Cannot read {file}: {getattr(error, 'strerror', 'it is not CSV in UTF-8')}.") from None
    # Taken for a header, the first person would silently be left out.
    if not all(re.fullmatch(r"[^\W\d][\w.\[\] -]*|\*", name.strip()) for name in header):
        raise Failure(f"The first line of {file} must name the fields, such as email, or * for any field.")
    people = []
    for number, row in enumerate(rows, 2):
        if any(cell.strip() for cell in row[len(header) :]):
            raise Failure(f"Row {number} of {file} has more cells than its header.")
        person: Person = {}
        for name, cell in zip(header, row, strict=False):
            if cell.strip():
                person.setdefault(name.strip().strip("*") or None, []).append(cell)
        people += [person] * bool(person)
    return people
