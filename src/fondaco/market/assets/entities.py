"""Logical models: entities over a product's datasets, with dimensions, measures and relations."""

from typing import Any, Literal, Self

from pydantic import Field

from fondaco.core.errors import InvalidRequest
from fondaco.core.models import Input
from fondaco.engine.quoting import identifier
from fondaco.market.assets.parameters import Name
from fondaco.market.assets.queries import Heading, Sql, TableAssetName, asset_behind, enclosed, require_tables
from fondaco.market.assets.spec import AssetSpec, Setting


class Measure(Input, frozen=True):
    aggregate: Literal["sum", "count", "count_distinct", "avg", "min", "max", "median"]
    of: Sql | None = Field(default=None, description="An expression over one row. A count of rows needs none.")
    description: str = Field(default="", max_length=1000)


class Entity(Input, frozen=True):
    dataset: TableAssetName
    description: str = Field(default="", max_length=1000)
    dimensions: dict[Name, Sql] = Field(default={}, max_length=200, description="An expression over one row.")
    measures: dict[Name, Measure] = Field(default={}, max_length=200)
    relations: dict[Name, dict[Heading, Heading]] = Field(
        default={}, max_length=50, description="For each entity that a row refers to, own columns and theirs."
    )


class LogicalModel(AssetSpec, frozen=True):
    kind: Literal["logical_model"] = "logical_model"
    entities: dict[Name, Entity] = Field(min_length=1, max_length=50)

    def checked(self, setting: Setting) -> Self:
        require_tables(setting, self.needs())
        for name, entity in self.entities.items():
            if both := entity.dimensions.keys() & entity.measures.keys():
                raise InvalidRequest(f"{name}.{min(both)} is both a dimension and a measure.")
            for other, columns in entity.relations.items():
                if other == name or other not in self.entities or not columns:
                    raise InvalidRequest(f"The relation of {name} to {other} needs another entity, and columns.")
            for field, measure in entity.measures.items():
                if measure.of is None and measure.aggregate != "count":
                    raise InvalidRequest(f"The measure {name}.{field} needs `of`.")
            for sql in (*entity.dimensions.values(), *(each.of or "1" for each in entity.measures.values())):
                enclosed(sql)
        return self

    def needs(self) -> list[str]:
        return sorted({asset_behind(each.dataset, ()) for each in self.entities.values()})

    def trials(self) -> list[tuple[str, dict[str, Any]]]:
        used = {
            name: [*each.dimensions.values(), *(measure.of or "1" for measure in each.measures.values())]
            for name, each in self.entities.items()
        }
        for name, entity in self.entities.items():
            for other, columns in entity.relations.items():
                used[name] += map(identifier, columns)
                used[other] += map(identifier, columns.values())
        return [
            (f"SELECT {', '.join(map(enclosed, ['1', *each]))} FROM {identifier(self.entities[name].dataset)}", {})
            for name, each in used.items()
        ]

    def on_listing(self) -> dict[str, Any]:
        entities = sorted(self.entities.items())
        return {
            "dimensions": [f"{name}.{each}" for name, entity in entities for each in entity.dimensions],
            "measures": {
                f"{name}.{each}": measure.description or measure.aggregate
                for name, entity in entities
                for each, measure in entity.measures.items()
            },
            "reads": self.needs(),
        }
