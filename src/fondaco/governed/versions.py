"""The SQL that drops duplicates and finds the newest version of each key."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from fondaco.engine.quoting import identifier, literal
from fondaco.tables.files import ID, INGESTED_AT
from fondaco.tables.paths import Path, parse_path
from fondaco.transformer.model import Field, TypedTable
from fondaco.transformer.naming import as_identifier
from fondaco.transformer.options import Latest

Written = str | list[str | None]
# The position in the source's log, by whichever of these its connector gives.
_DEBEZIUM_ORDER = ("source.lsn", "source.file", "source.pos", "source.row", "source.ts_ms", "ts_ms")


class _Reader:
    """Writes expressions over the events table, and remembers the columns that they need."""

    def __init__(self, events: TypedTable) -> None:
        self.read: dict[str, Field] = {}
        self._fields = [field for field in events.fields if field.has_values]

    def column(self, field: Field) -> str:
        self.read[field.name] = field
        return identifier(field.name)

    def at(self, path: Path) -> list[Field]:
        """The columns of a value: its own, or those of its members if it is an object."""
        below = [field for field in self._fields if field.path[: len(path)] == path]
        return [field for field in below if field.path == path] or below

    def key(self, alternatives: Sequence[Path]) -> list[str]:
        """One expression for each part of a key that stands at the first of these paths that has a value."""
        parts: dict[tuple[Path, bool], list[Field]] = {}
        for path in alternatives:
            for field in self.at(path):
                parts.setdefault((field.path[len(path) :], field.unfit), []).append(field)
        return [self._first(fields) for fields in parts.values()] or ["NULL"]

    def order(self, path: Path) -> list[str]:
        terms = []
        for field in (each for each in self.at(path) if not each.unfit):
            value = self.column(field)
            if field.type not in ("VARCHAR", "JSON"):
                terms.append(value)
                continue
            # Text may hold numbers, or times too fine for a timestamp, and "9" must not come after "10".
            text = f"trim({value}::VARCHAR, '\"')"
            terms += [f"try_cast({text} AS {kind})" for kind in ("DOUBLE", "HUGEINT", "TIMESTAMPTZ")]
            terms += [f"try_cast('0' || regexp_extract({text}, '[.][0-9]+') AS DOUBLE)", text]
        return [f"{term} DESC NULLS LAST" for term in terms]

    def equals(self, path: Path, value: bool | int | str) -> str:
        text = literal(value if isinstance(value, str) else msgspec.json.encode(value).decode())
        tests = [f"trim({self.column(field)}::VARCHAR, '\"') = {text}" for field in self.at(path) if field.path == path]
        return f"coalesce({' OR '.join(tests) or 'false'}, false)"

    def _first(self, fields: Sequence[Field]) -> str:
        values = [self.column(field) for field in fields]
        kinds = {
            "number" if field.type == "BIGINT" or field.type.startswith("DECIMAL") else field.type for field in fields
        }
        return f"coalesce({', '.join(values if len(kinds) == 1 else (f'to_json({value})' for value in values))})"


def keys_of(events: TypedTable, paths: Iterable[Written]) -> tuple[list[str], list[Field]]:
    reader = _Reader(events)
    return [part for path in paths for part in reader.key([parse_path(path)])], list(reader.read.values())


def first_of_each(keys: Sequence[str], source: str) -> str:
    """An event with no key is like no other."""
    return f"SELECT min({ID}) FROM {source} GROUP BY {', '.join(keys)}, CASE WHEN {_is_absent(keys)} THEN {ID} END"


def latest_fields(events: TypedTable, options: Latest) -> dict[str, Field]:
    """By their name in `__latest`, which for change events shows the row and not its envelope."""
    if not options.debezium:
        return {field.name: field for field in events.fields}
    after = (*_envelope(events), "after")
    shown: dict[str, Field] = {}
    for field in events.fields:
        if field.path[: len(after)] == after and field.path != after:
            short = as_identifier(field.name.removeprefix("_".join(map(str, after)) + "_"))
            shown[field.name if short in shown else short] = field
    return shown


def latest(events: TypedTable, options: Latest, shown: Mapping[str, Field]) -> tuple[str, list[Field]]:
    """A query over `events`, and the fields that it reads."""
    reader, top = _Reader(events), _envelope(events) if options.debezium else ()
    images = [(*top, "after"), (*top, "before")] if options.debezium else [()]
    keys = [part for path in options.key for part in reader.key([(*image, *parse_path(path)) for image in images])]
    versions = [options.version] if options.version else _DEBEZIUM_ORDER if options.debezium else []
    order = ", ".join([*(term for each in versions for term in reader.order((*top, *parse_path(each)))), f"{ID} DESC"])
    deleted = reader.equals(parse_path(options.deleted.path), options.deleted.equals) if options.deleted else "false"
    source = "events"
    if options.debezium:
        deleted, truncates = reader.equals((*top, "op"), "d"), reader.equals((*top, "op"), "t")
        source = f"(SELECT * FROM events QUALIFY NOT bool_or({truncates}) OVER (ORDER BY {order}))"
    values = {ID: ID, INGESTED_AT: INGESTED_AT} | {name: reader.column(field) for name, field in shown.items()}
    newest_first = f"OVER (PARTITION BY {', '.join(keys)} ORDER BY {order})"
    keyed = f"FROM {source} WHERE NOT {_is_absent(keys)}"
    if not options.merge:
        columns = ", ".join(f"{value} AS {identifier(name)}" for name, value in values.items())
        return f"SELECT {columns} {keyed} QUALIFY row_number() {newest_first} = 1 AND NOT {deleted}", [
            *reader.read.values()
        ]
    # Nothing from before a key's last deletion comes back.
    alive = f"SELECT *, row_number() {newest_first} AS _age {keyed} QUALIFY NOT bool_or({deleted}) {newest_first}"
    columns = ", ".join(f"arg_min({value}, _age) AS {identifier(name)}" for name, value in values.items())
    return f"SELECT {columns} FROM ({alive}) GROUP BY {', '.join(keys)}", [*reader.read.values()]


def _is_absent(keys: Sequence[str]) -> str:
    return f"({' AND '.join(f'{key} IS NULL' for key in keys)})"


def _envelope(events: TypedTable) -> Path:
    """Kafka Connect's converter wraps each event in `payload` when it also sends the schema."""
    return ("payload",) if any(field.path == ("payload", "op") for field in events.fields) else ()
