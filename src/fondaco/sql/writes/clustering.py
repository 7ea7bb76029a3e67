"""A clustering key. The order of rows would tell about a masked column's values, so a key has none."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from fondaco.access import masks
from fondaco.access.patterns import rules_of
from fondaco.core.store import Store
from fondaco.engine.errors import SqlNotAllowed
from fondaco.engine.models import Relation, WritePlan
from fondaco.engine.quoting import identifier
from fondaco.governed.ancestry import NOBODY, Ancestry, Eyes
from fondaco.governed.plain_tables import PlainTable, field_of
from fondaco.governed.policy import Policy
from fondaco.governed.sight import Sight
from fondaco.sql.queries import Run
from fondaco.sql.writes.evaluating import clear_rows, plan_for, written
from fondaco.sql.writes.row_queries import columns_named
from fondaco.sql.writes.writing import Found, Writing
from fondaco.tables.definition import Definition
from fondaco.tables.models import Table
from fondaco.tables.row_files import RowFile
from fondaco.transformer.model import Field


async def checked_key(writing: Writing, table: Table, definition: Definition, names: Sequence[str]) -> tuple[str, ...]:
    key = tuple(column.name for column in columns_named(definition, names))
    if key and (masked := set(key) & await writing.look(lambda db: masked_columns(db, table, definition))):
        raise SqlNotAllowed(f"{min(masked)!r} is masked, and the order of the rows would give its values away.")
    return key


def masked_columns(db: Connection, table: Table, definition: Definition) -> set[str]:
    """For anyone at all."""
    ancestry = Ancestry.of(db, table, definition)
    sight = PlainTable(Policy(table, "", (), ()), definition.columns, ancestry, Eyes((NOBODY,))).sight
    return {column.name for column in definition.columns if sight.masks(field_of(column))}


def is_masked(store: Store, stream: Table, field: Field) -> bool:
    with store.read() as db:
        return sight_of_anyone(db, stream).masks(field)


def sight_of_anyone(db: Connection, stream: Table) -> Sight:
    """With all of its masks, whomever they are for."""
    return Sight(rules_of((mask.paths, mask.rule) for mask in masks.masks_of(db, stream)))


def sorting_plan(writing: Writing, found: Found, files: Sequence[RowFile], key: list[int]) -> WritePlan:
    """Rewrites these files together, in the order of the columns at these places."""
    plan = plan_for(writing, [written(each, was=each.name) for each in found.head.definition.columns])
    return replace(plan, old=clear_rows(writing, found, files), order_by=key)


async def shuffled(run: Run, plan: WritePlan) -> tuple[list[Relation], WritePlan]:
    """The same rewriting, from rows in no order at all."""
    assert plan.old is not None
    names = ", ".join(identifier(each.name) for each in plan.columns)
    await run.engine.analyze(f"SELECT {names} FROM stored ORDER BY random()", None, "UTC")
    columns = [replace(each, value=at, was=None) for at, each in enumerate(plan.columns)]
    return [plan.old], replace(plan, columns=columns, width=len(columns), old=None)
