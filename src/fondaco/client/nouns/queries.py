import os
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from fondaco.client.connection import Noun, decode, path
from fondaco.client.errors import InvalidInput
from fondaco.client.records import Record
from fondaco.client.results import Outcome, Result, SqlWarning, read_arrow

if TYPE_CHECKING:
    import pyarrow as pa

Format = Literal["json", "csv", "parquet", "arrow"]
# A sequence for `?` and `$1`, or a mapping for `$name`.
Parameters = Sequence[Any] | Mapping[str, Any] | None
_BY_SUFFIX: dict[str, Format] = {".json": "json", ".csv": "csv", ".parquet": "parquet", ".arrow": "arrow"}


class QueryOptions(TypedDict, total=False):
    warehouse: str | None
    # See your own tables as this principal would.
    as_principal: str | None


class RunningQuery(Record, frozen=True):
    id: str
    principal: str
    warehouse: str
    state: str
    started_at: datetime
    sql: str | None


class ChartSettings(Record, frozen=True):
    # bar, stacked, line, area or ranked.
    kind: str
    x: str
    y: list[str]
    series: str | None = None


class SavedQuerySummary(Record, frozen=True):
    name: str
    chart: ChartSettings | None
    saved_at: datetime


class SavedQuery(SavedQuerySummary, frozen=True):
    sql: str


def _warn(outcome: Outcome) -> None:
    for text in outcome.warnings:
        warnings.warn(text, SqlWarning, stacklevel=4)


class Queries(Noun):
    def run(self, sql: str, parameters: Parameters = None, **options: Unpack[QueryOptions]) -> Result:
        outcomes: list[Outcome] = []
        body = b"".join(self.stream(sql, parameters, format="arrow", on_outcome=outcomes.append, **options))
        _warn(outcomes[0])
        return Result(read_arrow(iter([body])).read_all(), outcomes[0])

    def batches(
        self, sql: str, parameters: Parameters = None, **options: Unpack[QueryOptions]
    ) -> Iterator["pa.RecordBatch"]:
        """A result of any size, in bounded memory. Closing the iterator stops the query."""
        chunks = self.stream(sql, parameters, format="arrow", **options)
        yield from read_arrow(chunks)
        # Arrow stops at its own end marker; only the end of the answer shows that the query succeeded.
        for _ in chunks:
            pass

    def stream(
        self,
        sql: str,
        parameters: Parameters = None,
        *,
        format: Format,
        on_outcome: Callable[[Outcome], None] = _warn,
        **options: Unpack[QueryOptions],
    ) -> Iterator[bytes]:
        """The result's bytes as they arrive."""
        body = {"sql": sql, "parameters": parameters, "format": format}
        body |= {name: str(value) for name, value in options.items() if value}
        return self._api.stream(
            path("sql"),
            body,
            lambda headers: on_outcome(decode(headers.get("fondaco-outcome", "{}").encode(), Outcome)),
        )

    def download(
        self,
        sql: str,
        to: str | os.PathLike[str],
        parameters: Parameters = None,
        *,
        format: Format | None = None,
        **options: Unpack[QueryOptions],
    ) -> int:
        """The file appears whole or not at all. Its suffix gives the default format. Returns its size."""
        format = format or _BY_SUFFIX.get(Path(to).suffix.lower())
        if format is None:
            raise InvalidInput(f"The name {str(to)!r} does not show a format. Give one, or end it in .csv or .parquet.")
        destination = Path(to).resolve()
        if not destination.parent.is_dir() or (destination.exists() and not destination.is_file()):
            raise InvalidInput(f"Cannot write {to}: it must be a regular file in a folder that exists.")
        draft = destination.with_name(f".fondaco-{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as file:
                if destination.exists():
                    draft.chmod(destination.stat().st_mode)
                size = sum(map(file.write, self.stream(sql, parameters, format=format, **options)))
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
        return size

    def list(self) -> Sequence[RunningQuery]:
        """Yours that are in progress; for an administrator, the tenant's."""
        return self._api.items(path("queries"), "queries", RunningQuery)

    def cancel(self, query_id: str) -> None:
        self._api.do("DELETE", path("queries", query_id))

    def save(self, name: str, sql: str, *, chart: ChartSettings | Mapping[str, Any] | None = None) -> SavedQuery:
        """For you alone. It replaces any of this name."""
        return self._api.call("PUT", path("saved-queries", name), SavedQuery, {"sql": sql, "chart": chart})

    def saved(self) -> Sequence[SavedQuerySummary]:
        return self._api.items(path("saved-queries"), "queries", SavedQuerySummary)

    def show(self, name: str) -> SavedQuery:
        return self._api.call("GET", path("saved-queries", name), SavedQuery)

    def delete(self, name: str) -> None:
        self._api.do("DELETE", path("saved-queries", name))
