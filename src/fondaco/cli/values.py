"""Times, paths and prices as people type them."""

import re
from datetime import UTC, datetime, timedelta

import msgspec

from fondaco.cli.exits import Failure
from fondaco.client.nouns.products import Price

_SPAN = re.compile(r"(\d{1,5})([smhd])")
_PRICE = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?([A-Za-z]{3})(?:/(month|year|use))?")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def span(text: str) -> timedelta:
    if not (found := _SPAN.fullmatch(text)):
        raise Failure(f"{text!r} is not a span of time. Write 30m, 2h or 90d.")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def price_of(text: str) -> dict[str, str]:
    if text.lower() == "free":
        return {"model": "free"}
    if not (found := _PRICE.fullmatch(text)):
        raise Failure(f"{text!r} is not a price. Write free, '500 EUR', or '50 EUR/month', '/year' or '/use'.")
    amount, currency, per = found.groups()
    model = {None: "one_off", "use": "per_use"}.get(per, "subscription")
    return {
        "model": model,
        "amount": amount,
        "currency": currency.upper(),
        "period": "year" if per == "year" else "month",
    }


def words_for(price: Price) -> str:
    per = {"subscription": f"/{price.period}", "per_use": "/use"}.get(price.model, "")
    return f"{price.amount} {price.currency}{per}" if price.amount else "free"


def moment(text: str | None, *, ahead: bool = False) -> datetime | None:
    if text is None:
        return None
    if _SPAN.fullmatch(text):
        return datetime.now(UTC) + span(text) * (1 if ahead else -1)
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise Failure(f"{text!r} is not a time. Write 2027-01-31T09:00Z, or a span such as 30m, 2h or 1d.") from None


def field_path(text: str) -> str | list[str | None]:
    try:
        return msgspec.json.decode(text, type=list[str | None]) if text.startswith('["') else text
    except msgspec.DecodeError as error:
        raise Failure(f"{text!r} is not a JSON list of keys: {error}.") from None
