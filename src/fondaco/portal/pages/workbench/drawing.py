"""Draws the rows that the browser already holds, so that changing a chart runs nothing."""

from collections.abc import Sequence

from fastapi import APIRouter, Response
from pydantic import Field

from fondaco.core.errors import InvalidRequest
from fondaco.core.models import Input
from fondaco.portal.charts import MOST_SERIES
from fondaco.portal.pages.workbench.grid import MOST_ROWS
from fondaco.portal.visit import HereOrGuest
from fondaco.sql.saved import ChartSettings

router = APIRouter()
_MOST_POINTS = {"bar": 100, "stacked": 100, "ranked": 30, "line": 400, "area": 400}
Values = dict[str, list[float | None]]


class Row(Input, frozen=True):
    x: str | None
    y: list[str | None] = Field(max_length=MOST_SERIES)
    series: str | None = None


class Drawing(Input, frozen=True):
    chart: ChartSettings
    rows: list[Row] = Field(min_length=1, max_length=MOST_ROWS)


@router.post("/chart")
def draw(here: HereOrGuest, drawing: Drawing) -> Response:
    settings, most = drawing.chart, _MOST_POINTS[drawing.chart.kind]
    if any(len(row.y) != len(settings.y) for row in drawing.rows):
        raise InvalidRequest("Each row needs a value for each of the chart's columns.")
    labels, values = _by_series(settings, drawing.rows) if settings.series else _by_column(settings, drawing.rows)
    return here.fragment(
        "workbench/chart.html",
        settings=settings,
        labels=labels[:most],
        series={name: each[:most] for name, each in list(values.items())[:MOST_SERIES]},
        label_count=len(labels),
        series_count=len(values),
    )


def _by_column(settings: ChartSettings, rows: Sequence[Row]) -> tuple[list[str], Values]:
    values = {name: [_number(row.y[at]) for row in rows] for at, name in enumerate(settings.y)}
    return [_label(row.x) for row in rows], values


def _by_series(settings: ChartSettings, rows: Sequence[Row]) -> tuple[list[str], Values]:
    points = {(row.x, row.series): _number(row.y[0]) for row in rows}
    if len(points) < len(rows):
        raise InvalidRequest(f"Several rows have the same {settings.x} and {settings.series}. GROUP BY both.")
    places, names = dict.fromkeys(row.x for row in rows), dict.fromkeys(row.series for row in rows)
    return [*map(_label, places)], {_label(name): [points.get((x, name)) for x in places] for name in names}


def _label(text: str | None) -> str:
    return "null" if text is None else text.removesuffix("T00:00:00Z").removesuffix("T00:00:00")


def _number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None
