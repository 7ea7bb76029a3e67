"""Draws the rows that the browser already holds, so that changing a chart runs nothing."""

from fastapi import APIRouter, Response
from pydantic import Field

from fondaco.core.errors import InvalidRequest
from fondaco.core.models import Input
from fondaco.engine.models import ResultColumn
from fondaco.portal.charts import MOST_SERIES
from fondaco.portal.drawing import drawing_of
from fondaco.portal.pages.workbench.grid import MOST_ROWS
from fondaco.portal.visit import HereOrGuest
from fondaco.sql.saved import ChartSettings

router = APIRouter()


class Rows(Input, frozen=True):
    chart: ChartSettings
    # Each has the values of the chart's `columns`.
    rows: list[list[str | None]] = Field(min_length=1, max_length=MOST_ROWS)


@router.post("/chart")
def draw(here: HereOrGuest, given: Rows) -> Response:
    """As it will be drawn once it is published."""
    chart = given.chart
    if any(len(row) != len(chart.columns) for row in given.rows):
        raise InvalidRequest("Each row needs a value for each of the chart's columns.")
    result = {"columns": [ResultColumn(name, "VARCHAR") for name in chart.columns], "rows": given.rows}
    title = f"{', '.join(chart.y)} by {chart.x}"
    drawing = drawing_of(chart.model_dump() | result | {"mark": chart.kind, "stacked": False, "title": title})
    places = len({row[0] for row in given.rows})
    return here.fragment("workbench/chart.html", settings=chart, drawing=drawing, places=places, most=MOST_SERIES)
