"""Decision tables: the first rule whose condition holds gives the outputs."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import msgspec
from pydantic import Field

from fondaco.core.errors import InvalidRequest
from fondaco.core.models import Input
from fondaco.engine.quoting import identifier
from fondaco.market.assets import parameters as typed
from fondaco.market.assets.parameters import Name, Parameter
from fondaco.market.assets.queries import Heading, Sql, SqlAsset, enclosed
from fondaco.market.assets.spec import Setting

# Each record's answer repeats them.
_MAX_OUTPUT_BYTES = 4000


class Rule(Input, frozen=True):
    name: Heading
    when: Sql | None = Field(default=None, description="A condition on the inputs. The last rule may have none.")
    then: dict[Name, str | bool | int | float | None] = Field(description="A value for each output.")


class Decision(SqlAsset, frozen=True):
    kind: Literal["decision"] = "decision"
    inputs: dict[Name, Parameter] = Field(min_length=1, max_length=100)
    outputs: list[Name] = Field(min_length=1, max_length=50)
    rules: list[Rule] = Field(min_length=1, max_length=500)

    def checked(self, setting: Setting) -> Self:
        if len({rule.name for rule in self.rules}) < len(self.rules):
            raise InvalidRequest("Each rule needs a name of its own.")
        for rule in self.rules:
            if rule.then.keys() != set(self.outputs):
                raise InvalidRequest(f"The rule {rule.name!r} must give exactly {', '.join(self.outputs)}.")
            if len(msgspec.json.encode(rule.then)) > _MAX_OUTPUT_BYTES:
                raise InvalidRequest(f"The outputs of {rule.name!r} may hold {_MAX_OUTPUT_BYTES} bytes.")
            if rule.when is None and rule is not self.rules[-1]:
                raise InvalidRequest(f"The rule {rule.name!r} has no `when`, so those after it could never decide.")
            enclosed(rule.when or "true")
        typed.check_defaults(self.inputs)
        return super().checked(setting)

    def trials(self) -> list[tuple[str, dict[str, Any]]]:
        return [self.bound([])]

    def on_listing(self) -> dict[str, Any]:
        return {"inputs": typed.listed(self.inputs), "outputs": self.outputs, "reads": self.reads}

    def bound(self, records: Sequence[object]) -> tuple[str, dict[str, str]]:
        """A query that gives, for each record in turn, the place of its rule."""
        texts = [typed.texts_of(self.inputs, each, f"Record {number}") for number, each in enumerate(records, 1)]
        columns = ", ".join(
            f"""unnest(from_json(${name}, '["VARCHAR"]'))::{each.sql_type} AS {identifier(name)}"""
            for name, each in self.inputs.items()
        )
        cases = " ".join(f"WHEN {enclosed(rule.when or 'true')} THEN {at}" for at, rule in enumerate(self.rules))
        source = f"(SELECT unnest(range({len(records)})) AS _place, {columns}) AS input"
        values = {name: msgspec.json.encode([each[name] for each in texts]).decode() for name in self.inputs}
        return f"SELECT CASE {cases} END FROM {source} ORDER BY _place", values

    def outcome(self, place: int | None) -> dict[str, Any]:
        rule = None if place is None else self.rules[place]
        return {"rule": rule and rule.name, "outputs": rule.then if rule else dict.fromkeys(self.outputs)}
