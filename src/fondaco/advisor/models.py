from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from fondaco.core.errors import Conflict, NotFound
from fondaco.core.models import Input, Model

Kind = Literal["cluster", "history", "unread", "materialise", "warehouse"]
State = Literal["open", "accepted", "rejected", "withdrawn"]


class Proposal(Model, frozen=True):
    """It holds names and counts, and nothing of a query's text or result."""

    summary: str
    change: dict[str, Any] = Field(description="What accepting does.")
    evidence: dict[str, Any]
    saved_bytes: int = Field(default=0, description="Stored, or else read in a window like the last.")
    saved_seconds: float = Field(default=0, description="Of queries' time, in a window like the last.")
    is_proven: bool = Field(default=False, description="A trial showed the gain, and every answer stayed the same.")


class Advice(Proposal, frozen=True):
    id: str
    kind: Kind
    subject: str = Field(description="A table, view or warehouse.")
    state: State
    created_at: datetime
    decided_at: datetime | None
    decided_by: str | None


class Check(Model, frozen=True):
    advice: list[Advice] = Field(description="All that is open.")
    postponed: list[str] = Field(description="Tables whose trial must wait for the budget or for a quieter moment.")
    trial_seconds_left: float


class AutomationChange(Input, frozen=True):
    enabled: bool
    owner: str | None = Field(default=None, max_length=300, description="A group of yours. By default, you.")


class Automation(Model, frozen=True):
    owner: str
    enabled_by: str | None = Field(description="With whose rights proven advice is applied. Null if it is not.")


class AdviceNotFound(NotFound):
    code = "advice_not_found"

    def __init__(self, advice_id: str) -> None:
        super().__init__(f"Advice {advice_id[:80]!r} does not exist, or is not yours.")


class AdviceOutdated(Conflict):
    code = "advice_outdated"

    def __init__(self) -> None:
        super().__init__("This advice no longer holds, or has been decided meanwhile. Run `fondaco advice check`.")
