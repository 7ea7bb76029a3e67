"""The parts of an OpenLineage event that are read. All else is dropped unseen, since facets may hold values."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator
from pydantic.alias_generators import to_camel

# No control characters: PostgreSQL cannot store NUL.
Name = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f]*$")]


def _text(value: object) -> object:
    if not isinstance(value, str) or "-" not in value:
        raise ValueError("must be an ISO 8601 time")
    return value


def _zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class _Part(BaseModel, frozen=True, alias_generator=to_camel):
    pass


class Named(_Part, frozen=True):
    namespace: Name
    name: Name


class InputField(Named, frozen=True):
    field: Name


class FieldLineage(_Part, frozen=True):
    input_fields: list[InputField] | None = None


class ColumnLineage(_Part, frozen=True):
    fields: dict[Name, FieldLineage] | None = None


class DatasetFacets(_Part, frozen=True):
    column_lineage: ColumnLineage | None = None


class Output(Named, frozen=True):
    facets: DatasetFacets | None = None

    def column_lineage(self) -> list[tuple[InputField, str]]:
        facet = self.facets.column_lineage if self.facets else None
        fields = (facet.fields if facet else None) or {}
        return [(source, field) for field, lineage in fields.items() for source in lineage.input_fields or ()]


class ReportedEvent(_Part, frozen=True):
    """A RunEvent, JobEvent or DatasetEvent."""

    event_time: Annotated[datetime, BeforeValidator(_text), AfterValidator(_zoned)]
    job: Named | None = None
    inputs: list[Named] | None = None
    outputs: list[Output] | None = None
    dataset: Output | None = None

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if not (self.job or self.dataset):
            raise ValueError("an event needs a job or a dataset")
        return self
