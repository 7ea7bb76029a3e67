"""Finding and reviewing personal data."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query

from fondaco.api.services import App, Me
from fondaco.privacy.models import Confirmation, Finding, Holding, Review, RuleFile, RuleText, State

router = APIRouter(prefix="/v1/pii", tags=["personal data"])
Limit = Annotated[int, Query(ge=1, le=100_000)]
Findings = dict[str, Sequence[Finding]]


@router.get("/findings")
def list_findings(
    app: App, me: Me, table: str | None = None, state: State | None = None, limit: Limit = 1000
) -> Findings:
    return {"findings": app.findings.list(me, table, state, limit)}


@router.post("/tables/{table}/scan")
def scan_table(app: App, me: Me, table: str) -> Findings:
    """Scan it now, and answer with all of its findings."""
    return {"findings": app.findings.scan(me, table)}


@router.post("/tables/{table}/confirm")
def confirm_findings(app: App, me: Me, table: str, body: Confirmation) -> Findings:
    """Each field gets a mask, from which the table's owner is exempt."""
    return {"findings": app.findings.confirm(me, table, body)}


@router.post("/tables/{table}/reject")
def reject_findings(app: App, me: Me, table: str, body: Review) -> Findings:
    return {"findings": app.findings.reject(me, table, body)}


@router.get("/inventory")
def list_inventory(
    app: App, me: Me, table: str | None = None, kind: str | None = None, limit: Limit = 1000
) -> dict[str, Sequence[Holding]]:
    """Where personal data is, in what you manage, and who can read it."""
    return {"fields": app.inventory.list(me, table, kind, limit)}


@router.get("/rules")
def list_rule_files(app: App, me: Me) -> dict[str, Sequence[RuleFile]]:
    return {"files": app.rulebook.list(me)}


@router.post("/rules")
def add_rule_file(app: App, me: Me, body: RuleText) -> RuleFile:
    """For administrators. It replaces the file of its name."""
    return app.rulebook.put(me, body.text)


@router.delete("/rules/{name}", status_code=204)
def delete_rule_file(app: App, me: Me, name: str) -> None:
    app.rulebook.delete(me, name)
