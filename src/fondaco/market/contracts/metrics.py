"""The standard's library of metrics, and its limits on values, as SQL aggregates."""

from collections.abc import Sequence
from typing import Any

from fondaco.engine.quoting import identifier, literal
from fondaco.market.contracts.odcs import Document
from fondaco.transformer.model import Field

# As 3.0 called them.
_FORMER_NAMES = {"duplicateCount": "duplicateValues", "nullCheck": "nullValues", "validValues": "invalidValues"}
_BEYOND = {"minimum": "<", "maximum": ">", "exclusiveMinimum": "<=", "exclusiveMaximum": ">="}


def aggregate(metric: str, fields: Sequence[Field], arguments: Document) -> str | None:
    """None if it is no metric, or lacks what it takes. A null is neither a duplicate nor invalid."""
    columns = ", ".join(identifier(each.name) for each in fields)
    if metric == "rowCount":
        return "count(*)"
    if metric == "duplicateValues" and fields:
        value = columns if len(fields) == 1 else f"({columns})"
        return f"count({value}) - count(DISTINCT {value})"
    if len(fields) != 1:
        return None
    if metric == "nullValues":
        return _count(f"{columns} IS NULL")
    if metric == "missingValues" and isinstance(values := arguments.get("missingValues", [None, ""]), list):
        return _count(_among(fields[0], values) + f" OR {columns} IS NULL" * (None in values))
    if metric == "invalidValues":
        values, pattern = arguments.get("validValues"), arguments.get("pattern")
        tests = [_among(fields[0], values)] if isinstance(values, list) else []
        tests += [f"regexp_matches({_text(fields[0])}, {literal(pattern)})"] if isinstance(pattern, str) else []
        return _count(f"{columns} IS NOT NULL AND NOT ({' AND '.join(tests)})") if tests else None
    return None


def in_present_form(rule: Document) -> Document:
    """In 3.0, arguments stand in the rule itself, and a list of valid values needs no operator."""
    metric, arguments = str(rule.get("metric") or rule.get("rule") or ""), rule.get("arguments")
    implied = {"mustBe": 0} if metric == "validValues" and not any(key.startswith("must") for key in rule) else {}
    present = {
        "metric": _FORMER_NAMES.get(metric, metric),
        "arguments": arguments if isinstance(arguments, dict) else rule,
    }
    return rule | present | implied


def limits(options: Document) -> Document:
    """In 3.0, `exclusiveMinimum: true` speaks of the `minimum` beside it."""
    found = dict(options)
    for end in ("Minimum", "Maximum"):
        if isinstance(found.get(key := f"exclusive{end}"), bool) and found.pop(key) and end.lower() in found:
            found[key] = found.pop(end.lower())
    return found


def outside(option: str, bound: Any, field: Field) -> str | None:
    """Counts the values that one of a property's `logicalTypeOptions` rules out."""
    if option == "pattern":
        return aggregate("invalidValues", [field], {"pattern": bound})
    if option in ("minLength", "maxLength") and isinstance(bound, int):
        return _count(f"length({_text(field)}) {'<' if option == 'minLength' else '>'} {int(bound)}")
    if option in _BEYOND and isinstance(bound, str | int | float):
        return _count(
            f"{identifier(field.name)} {_BEYOND[option]} {literal(bound) if isinstance(bound, str) else bound}"
        )
    return None


def _count(condition: str) -> str:
    return f"count(*) FILTER ({condition})"


def _text(field: Field) -> str:
    return f"({identifier(field.name)} ->> '$')" if field.type == "JSON" else f"{identifier(field.name)}::VARCHAR"


def _among(field: Field, values: list[Any]) -> str:
    if field.type.endswith(("INT", "INTEGER")):
        # The cast would round 2.6 to 3.
        values = [each for each in values if not isinstance(each, float) or each.is_integer()]
    texts = [literal(str(each).lower() if isinstance(each, bool) else str(each)) for each in values if each is not None]
    if field.type in ("JSON", "VARCHAR"):
        return f"{_text(field)} IN ({', '.join(texts)})" if texts else "false"
    typed = ", ".join(f"TRY_CAST({each} AS {field.type})" for each in texts)
    return f"coalesce({identifier(field.name)} IN ({typed}), false)" if texts else "false"
