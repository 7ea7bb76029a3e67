"""The fields that publishing and editing share."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from fondaco.core.errors import InvalidRequest
from fondaco.market.models import ApprovalRule, Product
from fondaco.portal.inputs import listed

_TEXTS = {"title", "description", "objective", "support", "roadmap", "licence", "visibility"}
_LEVELS = ("freshness_hours", "availability_percent", "response_hours", "notice_days")


class ListingForm(BaseModel):
    """Numbers stay text, since a field may be empty. The service's model checks them."""

    title: str = ""
    description: str = ""
    objective: str = ""
    support: str = ""
    roadmap: str = ""
    licence: str = ""
    tags: str = ""
    visibility: str = "platform"
    price: str = "free"
    amount: str = ""
    currency: str = "USD"
    approval: Literal["owner", "anyone", "tenants"] = "owner"
    tenants: str = ""
    max_days: str = Field(default="", pattern=r"^(\d{1,5}(\.\d*)?)?$")
    freshness_hours: str = ""
    availability_percent: str = ""
    response_hours: str = ""
    notice_days: str = "30"

    @staticmethod
    def of(product: Product) -> "ListingForm":
        price, rule = product.price, product.approval
        return ListingForm(
            **product.model_dump(include=_TEXTS) | {"title": "" if product.title == product.name else product.title},
            **{name: _text(getattr(product.service_levels, name)) for name in _LEVELS},
            tags=", ".join(product.tags),
            price=price.period if price.model == "subscription" else price.model,
            amount=f"{price.amount:f}" if price.amount else "",
            currency=price.currency,
            approval="owner" if rule is None else "anyone" if "*" in rule.tenants else "tenants",
            tenants=", ".join(each for each in rule.tenants if each != "*") if rule else "",
            max_days=_text(rule.max_hours / 24) if rule and rule.max_hours else "",
        )

    def values(self, rule: ApprovalRule | None = None) -> dict[str, Any]:
        """For a `ProductRequest`. The parts of `rule` that the form does not show are kept."""
        texts = {name: text.replace("\r\n", "\n") for name, text in self.model_dump(include=_TEXTS).items()}
        return texts | {
            "tags": list(filter(None, map(str.strip, self.tags.split(",")))),
            "price": self._price(),
            "service_levels": {name: getattr(self, name) for name in _LEVELS if getattr(self, name)},
            "approval": None if self.approval == "owner" else dict(rule or {}) | self._rule(),
        }

    def _price(self) -> dict[str, str]:
        if self.price == "free":
            return {}
        if not self.amount.strip("0."):
            raise InvalidRequest("Give the price an amount, or make it free.")
        kind = {"model": "subscription", "period": self.price} if self.price in ("month", "year") else {}
        return {"model": self.price, "amount": self.amount, "currency": self.currency.upper()} | kind

    def _rule(self) -> dict[str, Any]:
        if not (tenants := ["*"] if self.approval == "anyone" else listed(self.tenants)):
            raise InvalidRequest("Name the tenants whose requests are approved at once.")
        return {"tenants": tenants, "max_hours": round(float(self.max_days) * 24, 6) if self.max_days else None}


def _text(value: float | None) -> str:
    return "" if value is None else f"{value:.10f}".rstrip("0").rstrip(".")
