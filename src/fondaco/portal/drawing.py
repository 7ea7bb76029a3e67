"""From a chart asset's rows to what is drawn."""

from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from fondaco.portal.charts import MOST_SERIES, is_drawable

_MOST_LABELS = {"bar": 100, "stacked": 100, "ranked": 20, "pie": MOST_SERIES}
_MOST_LABELS |= dict.fromkeys(("line", "area", "point", "scatter"), 500)
_MOST_ROWS = 200


class Drawing(NamedTuple):
    # A kind of chart, `number` or `table`.
    kind: str
    title: str
    names: list[str]
    rows: list[list[Any]]
    labels: list[str]
    series: dict[str, list[float | None]]
    # Not all of the result is shown.
    is_cut: bool


def drawing_of(answer: dict[str, Any]) -> Drawing:
    names = [each.name for each in answer["columns"]]
    rows = msgspec.json.Decoder(float_hook=str).decode(msgspec.json.encode(answer["rows"]))
    records = [dict(zip(names, each, strict=True)) for each in rows]
    kind = _kind_of(answer, records)
    # A place is a label and, where rows may share one, the row's number.
    points: dict[str, dict[tuple[str, int], float | None]] = {}
    labels: dict[tuple[str, int], None] = {}
    for at, row in enumerate(records[: 1 if kind == "number" else None]):
        labels[place := (_name(row.get(answer["x"])), at if kind == "scatter" else 0)] = None
        for y in answer["y"]:
            values = points.setdefault(_name(row[answer["series"]]) if answer["series"] else y, {})
            if place in values:
                # No other mark can show two values in one place.
                kind = "table"
            values[place] = _number(row[y])
    shown = list(labels)[: _MOST_LABELS.get(kind, 1)]
    series = {name: list(map(values.get, shown)) for name, values in points.items()}
    is_cut = len(shown) < len(labels) or len(series) > MOST_SERIES if kind in _MOST_LABELS else len(rows) > _MOST_ROWS
    return Drawing(kind, answer["title"], names, rows[:_MOST_ROWS], [label for label, _ in shown], series, is_cut)


def _kind_of(answer: dict[str, Any], records: list[dict[str, Any]]) -> str:
    mark: str = answer["mark"]
    if mark == "pie":
        sizes = [_number(row[answer["y"][0]]) for row in records]
        are_shares = any(sizes) and all(is_drawable(size) and size >= 0 for size in sizes)
        return "pie" if are_shares and len(sizes) <= MOST_SERIES and not answer["series"] else "ranked"
    if mark == "point" and all(is_drawable(_number(str(row.get(answer["x"])))) for row in records):
        return "scatter"
    return "stacked" if mark == "bar" and answer["stacked"] else mark


def _name(value: object) -> str:
    return "null" if value is None else str(value).removesuffix("T00:00:00Z").removesuffix("T00:00:00")


def _number(value: Any) -> float | None:
    """A masked value may be text."""
    with suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return None
