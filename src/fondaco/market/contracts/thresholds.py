"""The standard's operators, and its units of time."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from fondaco.market.contracts.odcs import Document

# The standard defines "between" as greater than the one and less than the other.
_OPERATORS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "mustBe": ("=", operator.eq),
    "mustNotBe": ("!=", operator.ne),
    "mustBeGreaterThan": (">", operator.gt),
    "mustBeGreaterOrEqualTo": (">=", operator.ge),
    "mustBeLessThan": ("<", operator.lt),
    "mustBeLessOrEqualTo": ("<=", operator.le),
    "mustBeBetween": ("strictly between", lambda value, ends: bool(min(ends) < value < max(ends))),
    "mustNotBeBetween": ("not strictly between", lambda value, ends: not min(ends) < value < max(ends)),
}
_HOURS = {
    word: hours
    for words, hours in (
        ("s sec second seconds", 1 / 3600),
        ("m min minute minutes", 1 / 60),
        ("h hr hour hours", 1),
        ("d day days", 24),
        ("w week weeks", 168),
        ("y yr year years", 8766),
    )
    for word in words.split()
}


class Threshold(NamedTuple):
    operator: str
    bound: Any

    def admits(self, value: float | None) -> bool:
        return value is not None and _OPERATORS[self.operator][1](value, self.bound)

    def __str__(self) -> str:
        return f"{_OPERATORS[self.operator][0]} {self.bound}"


NONE_AT_ALL = Threshold("mustBe", 0)


def threshold_of(rule: Document) -> Threshold | None:
    """None unless it has one operator, with the numbers that this takes."""
    found = [Threshold(name, rule[name]) for name in _OPERATORS if name in rule]
    if len(found) != 1:
        return None
    ((name, bound),) = found
    numbers = bound if name.endswith("Between") else [bound]
    is_sound = isinstance(numbers, list) and numbers and all(isinstance(each, int | float) for each in numbers)
    return found[0] if is_sound else None


def hours_of(level: Document) -> float | None:
    """Of a service level such as `value: 4, unit: d`, or `value: 4d`."""
    text = f"{level['value']}{level.get('unit', '')}".lower().replace(" ", "")
    amount = text.rstrip("abcdefghijklmnopqrstuvwxyz")
    try:
        hours = float(amount) * _HOURS[text[len(amount) :]]
    except (KeyError, ValueError):
        return None
    return hours if 0 < hours < 1e7 else None
