"""A tenant's own rules for the grades of its products."""

from fondaco.manifest.kinds.kind import Kind, State
from fondaco.manifest.run import Run
from fondaco.market.stability import rules
from fondaco.market.stability.models import RuleRequest


class StabilityRules(Kind):
    noun, section, entry = "stability rule", "stability_rules", RuleRequest

    def present(self, run: Run) -> dict[str, State]:
        found = rules.of_tenant(run.tx.db, run.caller.tenant_id) if run.caller.admin else []
        return {each.name: self.state_of(run.caller, each) for each in found}

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        run.services.market.stability.put_rule(run.caller, key, RuleRequest(**wanted), run.tx)

    def remove(self, run: Run, key: str, last: State) -> None:
        run.services.market.stability.put_rule(run.caller, key, None, run.tx)


KINDS: list[Kind] = [StabilityRules()]
