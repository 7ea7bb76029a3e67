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
        return [self._first(fields) for fields in self._parts(alternatives)] or ["NULL"]

    def order(self, alternatives: Sequence[Path]) -> list[str]:
        """Terms that put the highest version first."""
        terms = []
        for fields in self._parts(alternatives):
            value = self._first(fields)
            if all(field.type not in ("VARCHAR", "JSON") for field in fields) and _are_alike(fields):
                terms.append(value)
                continue
            # Text may hold numbers, so that "9" is before "10", or times too fine for a timestamp.
            text = f"ltrim({value}::VARCHAR, '\"')"
            is_number = f"bool_and(regexp_full_match({text}, '-?[0-9]+([.][0-9]+)?')) OVER ()"
            moment = f"try_cast({text} AS TIMESTAMPTZ)"
            terms += [f"CASE WHEN {is_number} THEN try_cast({text} AS {kind}) END" for kind in ("DOUBLE", "HUGEINT")]
            terms += [
                moment,
                f"CASE WHEN {moment} IS NOT NULL THEN '0' || regexp_extract({text}, '[.][0-9]+') END",
                text,
            ]
        return terms

    def equals(self, path: Path, value: bool | int | str) -> str:
        text = literal(value if isinstance(value, str) else msgspec.json.encode(value).decode())
        values = (f"trim({self.column(field)}::VARCHAR, '\"')" for field in self.at(path) if field.path == path)
        tests = [f"regexp_replace({value}, '[.]0+$', '') = {text}" for value in values]
        return f"coalesce({' OR '.join(tests) or 'false'}, false)"

    def _parts(self, alternatives: Sequence[Path]) -> list[list[Field]]:
        parts: dict[tuple[Path, bool], list[Field]] = {}
        for path in alternatives:
            for field in self.at(path):
                parts.setdefault((field.path[len(path) :], field.unfit), []).append(field)
        return list(parts.values())

    def _first(self, fields: Sequence[Field]) -> str:
        values = [self.column(field) for field in fields]
        if _are_alike(fields) and fields[0].type != "JSON":
            return f"coalesce({', '.join(values)})"
        # One spelling for each value, in which a string still differs from a number.
        json = f"coalesce({', '.join(f'to_json({value})' for value in values)})"
        plain = f"regexp_replace({json}::VARCHAR, '([.][0-9]*[1-9])0+$|[.]0+$', '\\1')"
        return f"CASE WHEN json_type({json}) = 'VARCHAR' THEN '\"' || ({json}->>'$') ELSE {plain} END"


def _are_alike(fields: Sequence[Field]) -> bool:
    return len({"number" if field.type.startswith(("BIGINT", "DECIMAL")) else field.type for field in fields}) == 1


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


def latest(events: TypedTable, options: Latest, shown: Mapping[str, Field], is_allowed: str) -> tuple[str, list[Field]]:
    """A query over `events`, and the fields that it reads. A merge takes values only from allowed events."""
    reader, top = _Reader(events), _envelope(events) if options.debezium else ()
    images = [(*top, "after"), (*top, "before")] if options.debezium else [()]
    keys = [part for path in options.key for part in reader.key([(*image, *parse_path(path)) for image in images])]
    ranks = []
    if options.version:
        places = [*images, top] if options.debezium else images
        ranks += reader.order([(*place, *parse_path(options.version)) for place in places])
    for each in _DEBEZIUM_ORDER if options.debezium else ():
        ranks += reader.order([(*top, *parse_path(each))])
    order = ", ".join([*(f"_rank{at} DESC NULLS LAST" for at in range(len(ranks))), f"{ID} DESC"])
    deleted = reader.equals(parse_path(options.deleted.path), options.deleted.equals) if options.deleted else "false"
    source = f"(SELECT {', '.join(['*', *(f'{rank} AS _rank{at}' for at, rank in enumerate(ranks))])} FROM events)"
    if options.debezium:
        deleted, truncates = reader.equals((*top, "op"), "d"), reader.equals((*top, "op"), "t")
        source = f"(SELECT * FROM {source} QUALIFY NOT bool_or({truncates}) OVER (ORDER BY {order}))"
    values = {ID: ID, INGESTED_AT: INGESTED_AT} | {name: reader.column(field) for name, field in shown.items()}
    newest_first = f"OVER (PARTITION BY {', '.join(keys)} ORDER BY {order})"
    keyed = f"FROM {source} WHERE NOT {_is_absent(keys)}"
    if not options.merge:
        columns = ", ".join(f"{value} AS {identifier(name)}" for name, value in values.items())
        return f"SELECT {columns} {keyed} QUALIFY row_number() {newest_first} = 1 AND NOT {deleted}", [
            *reader.read.values()
        ]
    # Nothing from before a key's last deletion comes back.
    marks = f"row_number() {newest_first} AS _age, {is_allowed} AS _allowed"
    alive = f"SELECT *, {marks} {keyed} QUALIFY NOT bool_or({deleted}) {newest_first}"
    columns = ", ".join(
        f"arg_min({value}, _age) FILTER (_allowed) AS {identifier(name)}" for name, value in values.items()
    )
    return f"SELECT {columns} FROM ({alive}) GROUP BY {', '.join(keys)} HAVING arg_min(_allowed, _age)", [
        *reader.read.values()
    ]


def _is_absent(keys: Sequence[str]) -> str:
    return f"({' AND '.join(f'{key} IS NULL' for key in keys)})"


def _envelope(events: TypedTable) -> Path:
    """Kafka Connect's converter wraps each event in `payload` when it also sends the schema."""
    return ("payload",) if any(field.path == ("payload", "op") for field in events.fields) else ()
