"""What a table or view that SQL made consists of, and where its values came from."""

from typing import Any

from msgspec import Struct

from fondaco.engine.models import How, TableUse
from fondaco.engine.quoting import fold
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys


class Ancestor(Struct, frozen=True, array_like=True):
    """A table as it was when it was read. A rebuild gives its name and owner another id."""

    id: str
    name: str
    owner_id: str

    @classmethod
    def of(cls, table: Table) -> "Ancestor":
        return cls(table.id, table.name, table.owner_id)


class Step(Struct, frozen=True, array_like=True):
    """A column that a value passed through, and the origin's `token` there."""

    table: Ancestor
    column: str
    token: str


class Origin(Struct, frozen=True, array_like=True):
    """One column of an ancestor, however far back, and what has been done to its values since."""

    table: Ancestor
    # Which of a stream's tables, such as `__items`.
    suffix: str
    column: str
    # Where masks find the value. None for a column that the platform adds.
    keys: Keys | None
    how: How
    recipe: str = ""
    via: tuple[Step, ...] = ()


class Extent(Struct, frozen=True, array_like=True):
    """How much of a table a grant gives. None is every column, or every row."""

    paths: tuple[Keys, ...] | None = None
    row_filter: str | None = None


class Source(Struct, frozen=True, array_like=True):
    """An ancestor that was read at all, if only by a filter."""

    table: Ancestor
    # Whose grant it was read by, and who owned the table that it first went into.
    reader_id: str
    holder_id: str
    # Of all the grants that the reader had, since any of them may have served.
    extents: tuple[Extent, ...] = (Extent(),)


class TableColumn(Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    delta_type: Any = None
    not_null: bool = False
    default: str | None = None
    description: str = ""
    # A mask that is set later must reach what was derived under these.
    former_names: tuple[str, ...] = ()
    origins: tuple[Origin, ...] = ()
    # It has been given values that came from no table.
    has_literals: bool = False

    @property
    def key(self) -> str:
        return fold(self.name)


class ViewQuery(Struct, frozen=True):
    sql: str
    uses: tuple[TableUse, ...]
    search_path: tuple[str, ...]
    # For the first columns of its result.
    names: tuple[str, ...] = ()


class Definition(Struct, frozen=True, omit_defaults=True):
    """A view's origins and sources are those of its making. Each reading finds them anew."""

    columns: tuple[TableColumn, ...]
    sources: tuple[Source, ...] = ()
    cluster_by: tuple[str, ...] = ()
    view: ViewQuery | None = None

    @property
    def derivation(self) -> object:
        """What a write can change even if it affects no row."""
        return self.sources, [each.origins for each in self.columns]

    def under_all_names(self, keys: Keys) -> frozenset[Keys]:
        """Also under its column's earlier names, by which old versions and derived tables know it."""
        column = self.column(keys[0])
        return frozenset((name, *keys[1:]) for name in (keys[0], *(column.former_names if column else ())))

    def column(self, name: str) -> TableColumn | None:
        return next((each for each in self.columns if each.key == fold(name)), None)
