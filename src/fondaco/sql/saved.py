"""Queries that people keep under a name. Only their author knows of them, so they are not audited."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from sqlalchemy import ColumnElement, delete, func, insert, select

from fondaco.core.errors import Conflict, InvalidRequest, NotFound
from fondaco.core.models import Input, Model
from fondaco.core.names import InvalidName
from fondaco.core.store import Store, Transaction
from fondaco.identity.models import Caller
from fondaco.identity.schema import principals
from fondaco.sql.schema import saved_queries

MOST_SAVED, LONGEST_NAME = 200, 100
Heading = Annotated[str, Field(min_length=1, max_length=300)]


class ChartSettings(Input, frozen=True):
    kind: Literal["bar", "stacked", "line", "area", "ranked"] = "bar"
    x: Heading = Field(description="The column along the axis.")
    y: list[Heading] = Field(min_length=1, max_length=8, description="The columns of the values.")
    series: Heading | None = Field(default=None, description="A colour for each value of this column.")

    @model_validator(mode="after")
    def _splits_one_column(self) -> Self:
        if self.series and len(self.y) > 1:
            raise ValueError("a chart with `series` takes one `y`")
        return self

    @property
    def columns(self) -> list[str]:
        return [self.x, *self.y, *filter(None, [self.series])]


class QueryToSave(Input, frozen=True):
    sql: str = Field(min_length=1, max_length=50_000, pattern=r"^[^\x00]*$")
    chart: ChartSettings | None = None


class SavedQuerySummary(Model, frozen=True):
    name: str
    chart: ChartSettings | None
    saved_at: datetime


class SavedQuery(SavedQuerySummary, frozen=True):
    sql: str


class SavedQueries:
    def __init__(self, store: Store) -> None:
        self._store = store
        store.before_commit.append(_forget_the_departed)

    def save(self, caller: Caller, name: str, query: QueryToSave, *, replace: bool = True) -> SavedQuery:
        """The SQL is not checked, since work in progress is worth keeping."""
        _require_name(name)
        with self._store.transaction() as tx:
            if tx.db.execute(delete(saved_queries).where(_named(caller, name))).rowcount and not replace:
                raise Conflict(f"You have a saved query {name!r} already. Choose another name.")
            if tx.db.execute(select(func.count()).where(_of(caller))).scalar_one() >= MOST_SAVED:
                raise InvalidRequest(f"You may keep {MOST_SAVED} saved queries. Delete one first.")
            saved = SavedQuery(name=name, saved_at=tx.now, **dict(query))
            tx.db.execute(insert(saved_queries).values(author_id=caller.id, **saved.model_dump()))
        return saved

    def get(self, caller: Caller, name: str) -> SavedQuery:
        with self._store.read() as db:
            if row := db.execute(select(saved_queries).where(_named(caller, name))).first():
                return SavedQuery.of(row)
        raise _not_found(name)

    def list(self, caller: Caller) -> Sequence[SavedQuerySummary]:
        columns = saved_queries.c
        own = select(columns.name, columns.chart, columns.saved_at).where(_of(caller))
        with self._store.read() as db:
            return [SavedQuerySummary.of(row) for row in db.execute(own.order_by(func.lower(columns.name)))]

    def delete(self, caller: Caller, name: str) -> None:
        with self._store.transaction() as tx:
            if not tx.db.execute(delete(saved_queries).where(_named(caller, name))).rowcount:
                raise _not_found(name)


def _of(caller: Caller) -> ColumnElement[bool]:
    return saved_queries.c.author_id == caller.id


def _named(caller: Caller, name: str) -> ColumnElement[bool]:
    return _of(caller) & (saved_queries.c.name == name)


def _not_found(name: str) -> NotFound:
    return NotFound(f"You have no saved query {name[:LONGEST_NAME]!r}.")


def _require_name(name: str) -> None:
    """It must be fit for one step of a URL."""
    if not (name[:1].isalnum() and name.isprintable() and len(name) <= LONGEST_NAME) or "/" in name:
        raise InvalidName(
            f"{name[:80]!r} cannot name a saved query. Start with a letter or digit, "
            f"and use up to {LONGEST_NAME} characters with no slash."
        )


def _forget_the_departed(tx: Transaction) -> None:
    for each in tx.changes:
        if each.action in ("user.deactivated", "service_account.deactivated"):
            departed = select(principals.c.id).where(principals.c.name == each.subject)
            tx.db.execute(delete(saved_queries).where(saved_queries.c.author_id.in_(departed)))
