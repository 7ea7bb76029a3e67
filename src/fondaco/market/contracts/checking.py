"""Checks one contract, with no query for what cannot have changed."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta

from fondaco.core.errors import FondacoError
from fondaco.market import lookup
from fondaco.market.columns import offering
from fondaco.market.contracts import keeping
from fondaco.market.contracts.checks import Check, checks_of
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.measuring import Measurer, is_passing
from fondaco.market.contracts.models import CheckState
from fondaco.market.contracts.promises import loaded
from fondaco.market.contracts.results import Result, save
from fondaco.market.contracts.revisions import Kept
from fondaco.market.contracts.subject import Subject, mentions
from fondaco.market.lookup import Entry
from fondaco.market.tools import Tools
from fondaco.tables.paths import format_path
from fondaco.tasks import cron

_MASKED = "It reads a column that is masked for the owner. Name the owner in that mask's unmasked_for."


def check(tools: Tools, product: Entry, asset: str, *, is_forced: bool) -> None:
    store, now = tools.store, tools.store.clock.now()
    with store.snapshot() as db:
        kept, spec = keeping.of_product(db, product).get(asset), keeping.table_assets(db, product).get(asset)
        if kept is None or spec is None:
            return
        offered = offering(db, tools.stores.transformer.registry, product, spec)
        subject = offered and Subject.of(db, lookup.owner_of(db, product, now), offered, spec.row_filter)
        written_at = subject.written_at(db, tools.inbox) if subject else now
    before = {each["name"]: Result(**each) for each in kept.results}
    if subject is None or subject.view.refusals:
        # What was in breach has not been mended.
        found = {name: each for name, each in before.items() if each.state == "failed"}
        found["schema"] = Result(name="schema", state="failed", note="Its table is gone, or cannot be read.", at=now)
    else:
        reading = Reading(kept.document, asset, subject.offered)
        checks = checks_of(reading, product.listed.service_levels.freshness_hours)
        found = _queried(tools, subject, reading, checks, before, is_forced)
        found["schema"] = _schema(kept, reading, now)
        for each in (each for each in checks if each.kind == "age"):
            found[each.name] = _judged(each, (now - written_at).total_seconds() / 3600, now)
    with store.transaction() as tx:
        save(tx, product, kept, found, now)


def _queried(
    tools: Tools,
    subject: Subject,
    reading: Reading,
    checks: Sequence[Check],
    before: dict[str, Result],
    is_forced: bool,
) -> dict[str, Result]:
    now, found, due = subject.owner.at, dict[str, Result](), dict[str, tuple[Check, str]]()
    offer, state = (subject.row_filter, subject.offered.paths), subject.view.marks(tools.inbox)
    for each in (each for each in checks if each.sql):
        old, mark = before.get(each.name), f"{_digest(each, offer)} {_digest(state)}"
        named = mentions(each.sql, [field.name for field in subject.masked]) if each.kind == "sql" else []
        if named or any(field in subject.masked for field in each.fields):
            found[each.name] = Result(name=each.name, state="not_run", note=_MASKED)
        elif old and not is_forced and _stands(each, old, mark, now):
            found[each.name] = old
        else:
            due[each.name] = (each, mark)
    for name, value in Measurer(tools.machinery, subject, reading).measure([each for each, _ in due.values()]).items():
        (each, mark), old = due[name], before.get(name)
        if not isinstance(value, FondacoError):
            age = (now.timestamp() - value) / 3600 if each.kind == "recency" and value is not None else value
            found[name] = _judged(each, age, now, mark)
        elif old and (old.state == "failed" or is_passing(value)):
            found[name] = old.model_copy(update={"mark": ""})
        else:
            # The error's own text may quote a value.
            note = f"Its query failed with {value.code}." + " It must give one number or boolean." * (
                each.kind == "sql"
            )
            found[name] = Result(name=name, state="error", note=note, at=now, mark="" if is_passing(value) else mark)
    return found


def _stands(check: Check, old: Result, mark: str, now: datetime) -> bool:
    """An SQL check may read the clock or other tables, so its result stands for a day at most."""
    if old.at is None or old.mark.partition(" ")[0] != mark.partition(" ")[0]:
        return False
    if check.schedule and now < (cron.next_time(check.schedule, "UTC", old.at) or now):
        return True
    is_old = check.kind == "sql" and (bool(check.schedule) or now - old.at >= timedelta(days=1))
    return old.mark == mark and check.kind != "recency" and not is_old


def _judged(check: Check, value: float | None, now: datetime, mark: str = "") -> Result:
    """Only counts are kept. A query's answer, or a column's latest time, may be a row's value."""
    state: CheckState = "passed" if check.threshold.admits(value) else "warning" if check.is_warning else "failed"
    count = round(value, 4) if value is not None and check.kind in ("metric", "age") else None
    return Result(name=check.name, state=state, value=count, at=now, mark=mark)


def _schema(kept: Kept, reading: Reading, now: datetime) -> Result:
    """A stream's field that has never had a value is not missing."""
    present = {(field.path, field.type) for table in reading.offered.model.tables for field in table.fields}
    wrong = {format_path(each.path) for each in loaded(kept.promises) if (each.path, each.type) not in present}
    wrong |= {format_path(each.field.path) for each in reading.clauses if each.field and not each.holds}
    note = f"Missing, or of another type: {', '.join(sorted(wrong)[:20])}." if wrong else ""
    return Result(name="schema", state="failed" if wrong else "passed", note=note, at=now)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
