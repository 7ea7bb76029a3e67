"""Lists all that a contract asks to have checked, also what cannot be run here."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from fondaco.engine.errors import InvalidSql
from fondaco.engine.quoting import fold, identifier
from fondaco.market.contracts import metrics
from fondaco.market.contracts.clauses import Clause, Reading
from fondaco.market.contracts.odcs import Document
from fondaco.market.contracts.thresholds import NONE_AT_ALL, Threshold, hours_of, threshold_of
from fondaco.sql.statements import lexer
from fondaco.tasks import cron
from fondaco.transformer.model import Field, TypedTable

_PLACEHOLDER = re.compile(r"\$?\{(?:(object|table|model)|property|column|field)\}")
_NO_COLUMN = "It is on no column of the dataset."


@dataclass(frozen=True)
class Check:
    name: str
    # `age` is that of the last write, and `recency` that of a column's latest time.
    kind: Literal["schema", "age", "recency", "metric", "sql", "kept"]
    threshold: Threshold = NONE_AT_ALL
    # An aggregate, or for `sql` a query.
    sql: str = ""
    table: TypedTable | None = None
    fields: Sequence[Field] = ()
    unit: str = ""
    schedule: str | None = None
    is_warning: bool = False
    # Why it is only kept.
    note: str = ""

    @property
    def expected(self) -> str:
        return "" if self.kind in ("schema", "kept") else f"{self.threshold} {self.unit}".strip()


def checks_of(reading: Reading, freshness_hours: float | None) -> list[Check]:
    """Each has a name of its own."""
    found, seen = [Check("schema", "schema"), *_service_levels(reading, freshness_hours)], Counter[str]()
    for described, table in reading.objects:
        found += _of_object(described, table, [each for each in reading.clauses if each.within is described])
    for at, check in enumerate(found):
        seen[name := check.name[:300]] += 1
        found[at] = replace(check, name=name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def _kept(name: str, note: str) -> Check:
    return Check(name, "kept", note=note)


def _service_levels(reading: Reading, freshness_hours: float | None) -> Iterator[Check]:
    """The product's freshness binds too. The stricter counts."""
    ages = [freshness_hours] if freshness_hours else []
    for level in reading.document.get("slaProperties", ()):
        name, hours = level["property"].lower(), hours_of(level)
        element = level.get("element") or reading.document.get("slaDefaultElement", "")
        if name not in ("latency", "ly", "freshness") or hours is None:
            yield _kept(f"service level {name}", "Only latency and freshness are checked, from seconds to years.")
        elif times := [each for each in reading.elements(element) if each[2].type.startswith(("DATE", "TIMESTAMP"))]:
            for label, table, field in times:
                limit, latest = Threshold("mustBeLessOrEqualTo", hours), f"epoch(max({identifier(field.name)}))"
                yield Check(f"{label}: freshness", "recency", limit, latest, table, [field], "hours")
        else:
            ages.append(hours)
    if ages:
        yield Check("freshness", "age", Threshold("mustBeLessOrEqualTo", min(ages)), unit="hours")


def _of_object(described: Document, table: TypedTable | None, clauses: Sequence[Clause]) -> Iterator[Check]:
    label = described["name"]
    if table is None:
        yield _kept(label, "It is no table of this dataset, so nothing in it is checked.")
        return
    own = {fold(each.described.get("name", "")): each.field for each in clauses if each.field and each.table is table}
    for rule in described.get("quality", ()):
        names = metrics.in_present_form(rule)["arguments"].get("properties")
        fields = [own.get(fold(str(each))) for each in names] if isinstance(names, list) else []
        yield _of_rule(rule, label, table if all(fields) else None, [*filter(None, fields)])
    if keys := [each for each in clauses if each.described.get("primaryKey")]:
        fields = [each.field if each.table is table else None for each in keys]
        rule = {"metric": "duplicateValues", "mustBe": 0, "name": f"{label}: primary key"}
        yield _of_rule(rule, label, table if all(fields) else None, [*filter(None, fields)])
    for name, part in [(label, described), *((each.label, each.described) for each in clauses)]:
        if part.get("relationships"):
            yield _kept(f"{name}: relationships", "Write an SQL check to have them tested.")
    for clause in clauses:
        yield from _of_property(clause)


def _of_property(clause: Clause) -> Iterator[Check]:
    described, label, fields = clause.described, clause.label, [clause.field] if clause.field else []
    implied: dict[str, Document | None] = {
        "required": {"metric": "nullValues"} if clause.is_required and clause.is_column else None,
        "unique": {"metric": "duplicateValues"} if described.get("unique") else None,
        "enum": {"metric": "invalidValues", "arguments": {"validValues": list(clause.allowed or ())}}
        if described.get("enum")
        else None,
    }
    rules = [rule | {"name": f"{label}: {name}", "mustBe": 0} for name, rule in implied.items() if rule]
    for rule in (*rules, *described.get("quality", ())):
        yield _of_rule(rule, label, clause.table, fields)
    for option, bound in metrics.limits(described.get("logicalTypeOptions", {})).items():
        if sql := clause.field and metrics.outside(option, bound, clause.field):
            yield Check(f"{label}: {option}", "metric", NONE_AT_ALL, sql, clause.table, fields, "rows")
        else:
            yield _kept(
                f"{label}: {option}", "Only bounds, lengths and patterns are checked." if fields else _NO_COLUMN
            )


def _of_rule(rule: Document, label: str, table: TypedTable | None, fields: Sequence[Field]) -> Check:
    kind, metric = rule.get("type", "library"), str(rule.get("metric") or rule.get("rule") or "")
    rule = metrics.in_present_form(rule)
    name, threshold = rule.get("name") or rule.get("id") or f"{label}: {metric or kind}", threshold_of(rule)
    if kind in ("text", "custom"):
        return _kept(name, "It is in words." if kind == "text" else f"It is for {rule.get('engine')}.")
    if table is None or threshold is None:
        return _kept(name, "It needs one operator, with a number." if table else _NO_COLUMN)
    is_warning = rule.get("severity", "").lower() in ("info", "warn", "warning")
    check = Check(name, "sql", threshold, "", table, fields, "", _schedule_of(rule), is_warning)
    if kind == "sql":
        column = identifier(fields[0].name) if fields else None
        query = _PLACEHOLDER.sub(
            lambda found: f"_object{table.suffix}" if found[1] else column or found[0], str(rule.get("query"))
        )
        return replace(check, sql=_without_ending(query))
    unit, sql = rule.get("unit", "rows"), metrics.aggregate(rule["metric"], fields, rule["arguments"])
    if sql is None or unit not in ("rows", "percent"):
        return _kept(name, "Its metric, its arguments or its unit are not those of the standard's library.")
    return replace(
        check, kind="metric", unit=unit, sql=sql if unit == "rows" else f"100 * ({sql}) / greatest(count(*), 1)"
    )


def _schedule_of(rule: Document) -> str | None:
    with suppress(ValueError):
        return cron.checked_schedule(rule.get("schedule", "")) if rule.get("scheduler", "cron") == "cron" else None
    return None


def _without_ending(query: str) -> str:
    """What does not parse is left for its run to report."""
    try:
        return ";".join(lexer.split(query)).strip()
    except InvalidSql:
        return query
