"""The assets that are a table. An agreement for one is a grant."""

from typing import Any, Literal, Self

from pydantic import Field

from fondaco.access import rights
from fondaco.core.errors import InvalidRequest
from fondaco.governed.workspace import full_name
from fondaco.market.assets.spec import AssetSpec, Setting
from fondaco.tables import heads
from fondaco.tables.paths import WrittenPath, parse_path


class TableAsset(AssetSpec, frozen=True):
    table: str = Field(max_length=300)
    columns: list[WrittenPath] | None = Field(
        default=None, min_length=1, max_length=5000, description="Only these are listed, and can be agreed on."
    )
    row_filter: str | None = Field(default=None, min_length=1, max_length=10_000, description="For every consumer.")

    def checked(self, setting: Setting) -> Self:
        name = full_name(setting.owner, self.table)
        table = rights.require(setting.db, setting.owner, name, "own", any_kind=self.kind != "stream")
        if table.is_temporary:
            raise InvalidRequest("A temporary table cannot be published.")
        # A stream's fields may still come.
        if table.kind != "stream":
            definition = heads.head_of(setting.db, table).definition
            for column in self.columns or ():
                if not definition.column(str(parse_path(column)[0])):
                    raise InvalidRequest(f"{table.name!r} has no column {str(column)[:200]!r}.")
        return self.model_copy(update={"table": table.name})

    def on_listing(self) -> dict[str, Any]:
        return {"is_filtered": self.row_filter is not None}


class Dataset(TableAsset, frozen=True):
    """A table, a view or a stream, to query."""

    kind: Literal["dataset"] = "dataset"


class LiveStream(TableAsset, frozen=True):
    """A stream, to follow from a cursor or to query."""

    kind: Literal["stream"] = "stream"
