from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from fondaco.core.models import Input, Model

CheckState = Literal["pending", "passed", "failed", "warning", "error", "not_run"]


class ContractRequest(Input, frozen=True):
    document: dict[str, Any] = Field(description="An ODCS 3 data contract.")


class CheckResult(Model, frozen=True):
    name: str
    state: CheckState = Field(description="`failed` is a breach.")
    expected: str = ""
    value: float | None = Field(default=None, description="A count or a percentage. For owners.")
    note: str = ""
    at: datetime | None = Field(default=None, description="When it last ran.")
    since: datetime | None = Field(default=None, description="When it came into this state.")


class Contract(Model, frozen=True):
    product: str
    asset: str
    table: str
    version: str
    is_declared: bool = Field(description="An owner wrote it. Otherwise it follows its table.")
    breaches: int
    checked_at: datetime | None
    checks: list[CheckResult]
    unknown: list[str] = Field(description="Keys that the standard does not have. They are kept.")
    document: dict[str, Any]


class ContractVersion(Model, frozen=True):
    version: str
    at: datetime
    author: str
    changes: list[str]
