"""What a caller can ask of the generators."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fondaco.core.models import Input

_NAME = "[A-Za-z0-9_][A-Za-z0-9_-]{0,127}"


class ModelRequest(Input, frozen=True):
    target: Literal["duckdb", "snowflake", "bigquery", "spark", "lookml", "dbt", "json-schema"]
    nulls: Literal["keep", "fill"] = Field(
        default="keep", description="`fill` puts 0, '', false, 1970-01-01 or JSON's null where a value is missing."
    )
    source: str | None = Field(
        default=None,
        pattern=rf"^{_NAME}(\.{_NAME}){{0,2}}$",
        description="For SQL: the table of events, which has an `_id`. By default, the stream's `__raw` table.",
    )
    column: str | None = Field(
        default=None, pattern=f"^{_NAME}$", description="For SQL: the column of JSON text. By default, `payload`."
    )

    @property
    def fills(self) -> bool:
        return self.nulls == "fill"

    @model_validator(mode="after")
    def _options_suit_target(self) -> Self:
        if (self.source or self.column) and self.target in ("lookml", "dbt", "json-schema"):
            raise ValueError(f"source and column are for the SQL targets; {self.target} does not read raw events")
        if self.fills and self.target == "json-schema":
            raise ValueError("a JSON Schema describes events as they are sent, so it cannot fill nulls")
        return self
