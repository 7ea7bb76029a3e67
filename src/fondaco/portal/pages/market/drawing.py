"""From a chart asset's rows to what is drawn."""

from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from fondaco.portal.charts import MOST_SERIES

_MOST_LABELS = {"bar": 100, "stacked": 100, "ranked": 20, "line": 500, "area": 500}
_KINDS = {"pie": "ranked", "point": "bar"}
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
    kind = "stacked" if answer["mark"] == "bar" and answer["stacked"] else _KINDS.get(answer["mark"], answer["mark"])
    points: dict[str, dict[str, float | None]] = {}
    labels: dict[str, None] = {}
    for row in (dict(zip(names, each, strict=True)) for each in rows[: 1 if kind == "number" else None]):
        labels[label := _name(row.get(answer["x"]))] = None
        for y in answer["y"]:
            values = points.setdefault(_name(row[answer["series"]]) if answer["series"] else y, {})
            if label in values:
                # No mark can show two values in one place.
                kind = "table"
            values[label] = _number(row[y])
    shown = list(labels)[: _MOST_LABELS.get(kind, 1)]
    series = {name: list(map(values.get, shown)) for name, values in points.items()}
    is_cut = len(shown) < len(labels) or len(series) > MOST_SERIES if kind in _MOST_LABELS else len(rows) > _MOST_ROWS
    return Drawing(kind, answer["title"], names, rows[:_MOST_ROWS], shown, series, is_cut)


def _name(value: object) -> str:
    return "null" if value is None else str(value).removesuffix("T00:00:00Z").removesuffix("T00:00:00")


def _number(value: Any) -> float | None:
    """A masked value may be text."""
    with suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return None
