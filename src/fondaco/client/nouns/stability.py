from collections.abc import Sequence
from typing import TypedDict, Unpack

from fondaco.client.connection import Noun, decode, path
from fondaco.client.records import Record


class Attribute(Record, frozen=True):
    category: str
    name: str
    needed_for: str
    is_met: bool
    step: str | None
    command: str | None


class Report(Record, frozen=True):
    product: str
    grade: str
    next_grade: str | None
    attributes: list[Attribute]
    steps: list[Attribute]
    preview_seconds: float | None


class Rule(Record, frozen=True):
    name: str
    fact: str
    needed_for: str
    at_least: float | None
    at_most: float | None
    matches: list[str] | None
    tag: str | None
    advice: str | None


class Conditions(TypedDict, total=False):
    needed_for: str
    at_least: float | None
    at_most: float | None
    matches: Sequence[str] | None
    tag: str | None
    advice: str | None


class Stability(Noun):
    def get(self, product: str) -> Report:
        """Its grade, and for its owners the steps to the next."""
        return self._api.call("GET", path("products", product, "stability"), Report)

    def evaluate(self, product: str) -> Report:
        """Check its contracts and time its previews now."""
        return decode(b"".join(self._api.stream(path("products", product, "stability"), {})), Report)

    def rules(self) -> Sequence[Rule]:
        return self._api.items(path("stability-rules"), "rules", Rule)

    def set_rule(self, name: str, fact: str, **conditions: Unpack[Conditions]) -> Rule:
        """For administrators. With no condition, the fact must be given."""
        return self._api.call("PUT", path("stability-rules", name), Rule, {"fact": fact, **conditions})

    def delete_rule(self, name: str) -> None:
        self._api.do("DELETE", path("stability-rules", name))
