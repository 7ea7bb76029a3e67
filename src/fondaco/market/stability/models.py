from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from fondaco.core.models import Input, Model
from fondaco.market.models import Grade

Category = Literal["ownership", "documentation", "access", "addressability", "contract", "rules"]
Needed = Literal["stable", "investigable"]
NumberFact = Literal[
    "freshness_hours", "availability_percent", "response_hours", "notice_days", "checks", "preview_seconds"
]
TextFact = Literal["name", "title", "description", "objective", "support", "roadmap", "licence", "tags", "owner_kind"]
_Text = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00-\x1f]*$")]


class Attribute(Model, frozen=True):
    category: Category
    name: str
    needed_for: Needed
    is_met: bool
    step: str | None = Field(default=None, description="How to meet it. For owners.")
    command: str | None = Field(default=None, description="The step, to copy. Words in capitals are to fill in.")


class Report(Model, frozen=True):
    product: str
    grade: Grade
    next_grade: Needed | None
    attributes: list[Attribute]
    steps: list[Attribute] = Field(description="Those that stand before the next grade.")
    preview_seconds: float | None = Field(description="Of its slowest table. For owners.")


class RuleRequest(Input, frozen=True):
    """With no condition, the fact must be given."""

    fact: NumberFact | TextFact
    needed_for: Needed = "stable"
    at_least: float | None = Field(default=None, description="A number, a text's length, or how many tags.")
    at_most: float | None = None
    matches: list[_Text] | None = Field(
        default=None, min_length=1, max_length=100, description="One of these patterns, with `*` and `?`, in any case."
    )
    tag: _Text | None = Field(default=None, description="It binds only products with this tag.")
    advice: _Text | None = Field(default=None, description="What an owner is told to do.")

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.matches and self.fact in get_args(NumberFact):
            raise ValueError("a number takes at_least or at_most, not matches")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most")
        return self


class Rule(RuleRequest, frozen=True):
    name: str
