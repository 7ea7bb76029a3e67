"""Divides a time into hours, days or weeks, so that a chart of it has few enough bars."""

from datetime import datetime, timedelta
from typing import NamedTuple


class Spans(NamedTuple):
    hours: int
    starts: list[datetime]


def between(first: datetime, last: datetime) -> Spans:
    """A week starts on Monday."""
    days = (last - first) / timedelta(days=1)
    hours = 1 if days <= 2 else 24 if days <= 45 else 7 * 24
    start = first.replace(hour=first.hour if hours == 1 else 0, minute=0, second=0, microsecond=0)
    if hours > 24:
        start -= timedelta(days=start.weekday())
    length = timedelta(hours=hours)
    return Spans(hours, [start + at * length for at in range((last - start) // length + 1)])
