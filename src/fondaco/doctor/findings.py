from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from fondaco.core.errors import FondacoError

_MOST_SHOWN = 50


class Finding(Struct, frozen=True):
    level: Literal["ok", "warning", "error"]
    check: str
    text: str
    advice: str = ""


class Problem(Struct, frozen=True):
    text: str
    advice: str
    level: Literal["warning", "error"] = "error"


def warning(text: str, advice: str) -> Problem:
    return Problem(text, advice, "warning")


def checked(check: str, if_well: str, find: Callable[[], Iterable[Problem]], if_it_fails: str) -> list[Finding]:
    """A check that cannot be made is an error, and holds up no other."""
    problems: list[Problem] = []
    try:
        problems.extend(find())
    except Exception as error:
        problems.append(Problem(reason_for(error), if_it_fails))
    problems.sort(key=lambda each: each.level)
    if rest := problems[_MOST_SHOWN:]:
        problems[_MOST_SHOWN:] = [Problem(f"There are {len(rest):,} more.", "Mend those above first.", rest[0].level)]
    return [Finding(each.level, check, each.text, each.advice) for each in problems] or [Finding("ok", check, if_well)]


def reason_for(error: Exception) -> str:
    if isinstance(error, FondacoError):
        return str(error)
    # Later lines can quote values.
    return str(getattr(error, "orig", error)).strip().partition("\n")[0][:300].rstrip(".") + "."
