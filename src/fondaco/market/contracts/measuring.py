"""Runs checks as the owner's queries: one scan for all of a table's metrics, and one for each SQL check."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import pyarrow as pa

from fondaco.core.errors import FondacoError, Unavailable
from fondaco.engine.errors import InvalidSql
from fondaco.engine.quoting import identifier
from fondaco.governed.sight import Sight
from fondaco.governed.workspace import Viewpoint
from fondaco.identity.models import Caller
from fondaco.market.contracts.checks import Check
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.subject import Subject
from fondaco.sql.models import QueryRequest
from fondaco.sql.writes.writing import Machinery

T = TypeVar("T")
_PER_SCAN = 500
Measured = dict[str, float | FondacoError | None]


def fetch(machinery: Machinery, owner: Caller, sql: str) -> pa.Table:
    return wait_for(machinery, lambda: machinery.queries.fetch(Viewpoint(owner), QueryRequest.model_construct(sql=sql)))


def wait_for(machinery: Machinery, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """For a thread that holds no transaction."""
    if (loop := machinery.granting.loop) is None:
        raise Unavailable("The server is still starting.")
    return asyncio.run_coroutine_threadsafe(start(), loop).result()


def is_passing(error: FondacoError) -> bool:
    """It says nothing of the data, and the next try may go well."""
    return error.status >= 500 or error.code in ("warehouse_busy", "query_cancelled")


class Measurer:
    def __init__(self, machinery: Machinery, subject: Subject, reading: Reading) -> None:
        self._machinery = machinery
        self._subject = subject
        self._reading = reading

    def measure(self, checks: Sequence[Check]) -> Measured:
        found: Measured = {check.name: self._ask(check) for check in checks if check.kind == "sql"}
        for table in self._subject.offered.model.tables:
            own = [check for check in checks if check.kind != "sql" and check.table == table]
            for start in range(0, len(own), _PER_SCAN):
                some = own[start : start + _PER_SCAN]
                read = list(dict.fromkeys(field for check in some for field in check.fields))
                found |= self._scan(self._subject.rows_of(table, read), some)
        return found

    def _scan(self, rows: str, checks: Sequence[Check], splits: int = 5) -> Measured:
        """One faulty check must not silence the others, so a scan that fails is tried in halves."""
        aggregates = ", ".join(f"({check.sql})::DOUBLE AS _{at}" for at, check in enumerate(checks))
        try:
            (row,) = fetch(self._machinery, self._subject.owner, f"SELECT {aggregates} FROM ({rows})").to_pylist()
        except FondacoError as error:
            if not (isinstance(error, InvalidSql) and splits and (half := len(checks) // 2)):
                return {check.name: error for check in checks}
            return self._scan(rows, checks[:half], splits - 1) | self._scan(rows, checks[half:], splits - 1)
        return {check.name: row[f"_{at}"] for at, check in enumerate(checks)}

    def _ask(self, check: Check) -> float | FondacoError | None:
        """The contract's objects go by their own names too."""
        subject = self._subject
        shown = filter(Sight((), subject.offered.paths).shows_table, subject.offered.model.tables)
        tables = {each["name"].lower(): table for each, table in self._reading.objects if table}
        tables |= {f"_object{table.suffix}": table for table in shown}
        used = (
            f"{identifier(name)} AS ({subject.rows_of(each)})"
            for name, each in tables.items()
            if name in check.sql.lower()
        )
        head = f"WITH {listed} " if (listed := ", ".join(used)) else ""
        try:
            result = fetch(self._machinery, subject.owner, f"{head}SELECT * FROM ({check.sql}\n) LIMIT 2")
        except FondacoError as error:
            return error
        value: Any = result.column(0)[0].as_py() if result.shape == (1, 1) else ""
        if not isinstance(value, int | float | Decimal | None):
            return InvalidSql("A check's query gives one number or one boolean.")
        return None if value is None else float(value)
