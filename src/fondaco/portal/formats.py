"""Numbers and times as people read them. Each is a template filter."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

Number = int | float | Decimal
NOTHING = "–"
_TIME_UNITS = ((365 * 86_400, "year"), (30 * 86_400, "month"), (86_400, "day"), (3600, "hour"), (60, "minute"))


def number(value: Number | None, decimals: int = 0) -> str:
    return NOTHING if value is None else f"{value:,.{decimals}f}"


def short(value: Number | None) -> str:
    """1234 is 1.23k."""
    return _scaled(value, ("", "k", "M", "B", "T"))


def size(value_bytes: Number | None) -> str:
    return _scaled(value_bytes, (" B", " kB", " MB", " GB", " TB"))


def _scaled(value: Number | None, units: tuple[str, ...]) -> str:
    if value is None:
        return NOTHING
    scaled, power = float(value), 0
    while abs(scaled) >= 999.5 and power < len(units) - 1:
        scaled, power = scaled / 1000, power + 1
    return f"{scaled:.3g}{units[power]}"


def percent(share: Number | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return NOTHING
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    for length, unit in ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s")):
        if seconds >= length:
            return f"{round(seconds / length, 1):g} {unit}"
    return f"{seconds * 1000:.0f} ms"


def as_json(value: object, indent: int | None = None) -> str:
    """Plain text, which Jinja's `tojson` is not."""
    return json.dumps(value, ensure_ascii=False, default=str, indent=indent)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


@pass_context
def when(context: Context, moment: datetime | None) -> Markup:
    """Such as "3 days ago", with the exact time on hovering."""
    if moment is None:
        return Markup(NOTHING)
    seconds, words = (context["now"] - moment).total_seconds(), "just now"
    for length, unit in _TIME_UNITS:
        if abs(seconds) >= length:
            span = counted(round(abs(seconds) / length), unit)
            words = f"{span} ago" if seconds > 0 else f"in {span}"
            break
    exact = moment.astimezone(UTC)
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        exact.isoformat(timespec="seconds"), f"{exact:%Y-%m-%d %H:%M:%S} UTC", words
    )


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (number, short, size, percent, duration, as_json, counted, when)
}
