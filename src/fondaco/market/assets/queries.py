"""The assets that are a publisher's query: algorithms and charts."""

from collections.abc import Container, Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from fondaco.core.errors import InvalidRequest
from fondaco.market.assets import parameters as typed
from fondaco.market.assets.parameters import Name, Parameter
from fondaco.market.assets.spec import AssetSpec, Setting
from fondaco.market.assets.tables import TableAsset
from fondaco.sql.statements import lexer

Sql = Annotated[str, Field(min_length=1, max_length=50_000, pattern=r"^[^\x00]*$")]
TableAssetName = Annotated[str, Field(pattern="^[a-z_][a-z0-9_]{0,62}$")]
Heading = Annotated[str, Field(min_length=1, max_length=300)]
Mark = Literal["bar", "line", "area", "point", "pie", "number", "table"]


def enclosed(sql: str, parameters: Container[str] = ()) -> str:
    """An expression or a query, in brackets that it cannot reach out of."""
    pieces = lexer.split(sql)
    text = f"({pieces[0]}\n)" if len(pieces) == 1 else ""
    tokens = list(lexer.tokenize(text))
    if sum(token.depth <= 0 for token in tokens) != 2 or tokens[-1].depth:
        raise InvalidRequest(f"{sql[:80]!r} is not one expression or query, with its brackets balanced.")
    for token in tokens:
        if token.kind == "parameter" and token.text[1:] not in parameters:
            raise InvalidRequest(f"{token.text[:80]} is not one of the asset's `parameters`.")
    return text


def asset_behind(table: str, assets: Container[str]) -> str:
    """`orders__items` is a table of the stream `orders`."""
    return table if table in assets else table.partition("__")[0]


def require_tables(setting: Setting, names: Iterable[str]) -> None:
    for name in names:
        if not isinstance(setting.assets.get(name), TableAsset):
            raise InvalidRequest(f"{name!r} is no dataset or stream of the product.")


class SqlAsset(AssetSpec, frozen=True):
    reads: list[TableAssetName] = Field(
        default=[], max_length=100, description="The product's datasets that its SQL names. It can read no others."
    )

    def checked(self, setting: Setting) -> Self:
        require_tables(setting, self.reads)
        return self

    def needs(self) -> list[str]:
        return self.reads


class QueryAsset(SqlAsset, frozen=True):
    parameters: dict[Name, Parameter] = Field(default={}, max_length=100, description="Written `$name` in its SQL.")

    def query(self) -> str:
        raise NotImplementedError

    def bound(self, given: object) -> tuple[str, dict[str, str | None]]:
        """Its query with each parameter cast to its type, and the values of those that it uses."""
        return self._with(typed.texts_of(self.parameters, given))

    def trials(self) -> list[tuple[str, dict[str, Any]]]:
        return [self._with({name: each.sample for name, each in self.parameters.items()})]

    def _with(self, texts: Mapping[str, str | None]) -> tuple[str, dict[str, str | None]]:
        sql = self.query()
        used = [token for token in lexer.tokenize(sql) if token.kind == "parameter"]
        for token in reversed(used):
            cast = f"CAST({token.text} AS {self.parameters[token.text[1:]].sql_type})"
            sql = sql[: token.start] + cast + sql[token.end :]
        return sql, {token.text[1:]: texts[token.text[1:]] for token in used}

    def checked(self, setting: Setting) -> Self:
        self.query()
        typed.check_defaults(self.parameters)
        return super().checked(setting)

    def on_listing(self) -> dict[str, Any]:
        return {"parameters": typed.listed(self.parameters), "reads": self.reads}


class Algorithm(QueryAsset, frozen=True):
    """A calculation in SQL, to call. One that runs elsewhere is an endpoint."""

    kind: Literal["algorithm"] = "algorithm"
    expression: Sql | None = Field(default=None, description="A call gives its value.")
    sql: Sql | None = Field(default=None, description="A call gives its rows.")

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if (self.expression is None) == (self.sql is None):
            raise ValueError("give either `expression` or `sql`")
        return self

    def query(self) -> str:
        if self.expression:
            return f"SELECT {enclosed(self.expression, self.parameters)} AS value"
        return f"FROM {enclosed(self.sql or '', self.parameters)}"


class Chart(QueryAsset, frozen=True):
    """A query, and how to draw its result."""

    kind: Literal["chart"] = "chart"
    sql: Sql
    title: str = Field(default="", max_length=300)
    mark: Mark
    x: Heading | None = Field(default=None, description="The column along the axis, or that names a pie's slices.")
    y: list[Heading] = Field(default=[], max_length=20, description="The columns of the values.")
    series: Heading | None = Field(default=None, description="A colour for each value of this column.")
    stacked: bool = False

    @model_validator(mode="after")
    def _has_what_its_mark_needs(self) -> Self:
        if self.mark != "table" and not self.y:
            raise ValueError(f"the mark {self.mark} needs `y`")
        if self.mark not in ("table", "number") and not self.x:
            raise ValueError(f"the mark {self.mark} needs `x`")
        if len(self.y) > 1 and (self.series or self.mark == "pie"):
            raise ValueError("a pie, or a chart with `series`, takes one `y`")
        return self

    def query(self) -> str:
        return f"FROM {enclosed(self.sql, self.parameters)}"

    def drawing(self) -> dict[str, Any]:
        return self.model_dump(include={"title", "mark", "x", "y", "series", "stacked"})

    def on_listing(self) -> dict[str, Any]:
        return super().on_listing() | self.drawing()
