"""Cron schedules, in a time zone."""

from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_ANY_MOMENT = datetime(2000, 1, 1, tzinfo=UTC)


def next_time(schedule: str, time_zone: str, after: datetime) -> datetime | None:
    times = CronSim(_SHORTHANDS.get(schedule, schedule), after.astimezone(ZoneInfo(time_zone)))
    # From within an hour that comes twice, cronsim can give a time of its first passing.
    return next((time for time in (each.astimezone(UTC) for each in times) if time > after), None)


def in_words(schedule: str) -> str:
    return CronSim(_SHORTHANDS.get(schedule, schedule), _ANY_MOMENT).explain()


def checked_schedule(text: str) -> str:
    schedule = " ".join(text.split())
    if schedule not in _SHORTHANDS and schedule.count(" ") != 4:
        raise ValueError(f"give minute, hour, day, month and weekday, or one of {', '.join(_SHORTHANDS)}")
    try:
        if next_time(schedule, "UTC", _ANY_MOMENT) is None:
            raise ValueError("that time never comes")
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    return schedule


def checked_zone(name: str) -> str:
    if name.lower() not in _zones():
        raise ValueError("give a time zone by its name, such as Europe/Rome or UTC")
    return _zones()[name.lower()]


@cache
def _zones() -> dict[str, str]:
    # `localtime` would differ from node to node.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
