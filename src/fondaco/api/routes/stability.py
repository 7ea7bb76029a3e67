"""Products' grades, and a tenant's rules for them."""

from collections.abc import Sequence

from fastapi import APIRouter

from fondaco.api.services import App, Me
from fondaco.core.models import Model
from fondaco.market.stability.models import Report, Rule, RuleRequest

router = APIRouter(prefix="/v1", tags=["stability"])


class StabilityRules(Model, frozen=True):
    rules: Sequence[Rule]


@router.get("/products/{product}/stability")
def get_stability(app: App, me: Me, product: str) -> Report:
    return app.market.stability.get(me, product)


@router.post("/products/{product}/stability")
def evaluate_stability(app: App, me: Me, product: str) -> Report:
    """Check its contracts and time its previews now."""
    app.market.contracts.check(me, product, None, is_forced=False)
    return app.market.stability.evaluate(me, product)


@router.get("/stability-rules")
def list_stability_rules(app: App, me: Me) -> StabilityRules:
    return StabilityRules(rules=app.market.stability.rules(me))


@router.put("/stability-rules/{name}")
def put_stability_rule(app: App, me: Me, name: str, request: RuleRequest) -> Rule:
    app.market.stability.put_rule(me, name, request)
    return Rule(name=name.lower(), **dict(request))


@router.delete("/stability-rules/{name}", status_code=204)
def delete_stability_rule(app: App, me: Me, name: str) -> None:
    app.market.stability.put_rule(me, name, None)
