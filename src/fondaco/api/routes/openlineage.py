"""OpenLineage events, in and out."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request

from fondaco.api.services import App, Me
from fondaco.lineage.openlineage.incoming import ReportedEvent
from fondaco.lineage.openlineage.models import (
    AliasRequest,
    EndpointRequest,
    EventPage,
    ExportRequest,
    Forgotten,
    LineageEndpoint,
    OwnNamespaces,
    Reported,
)
from fondaco.lineage.openlineage.reports import MAX_EVENTS

router = APIRouter(tags=["openlineage"])


@router.post("/api/v1/lineage")
def report_lineage_event(app: App, me: Me, request: Request, event: ReportedEvent) -> Reported:
    """Where OpenLineage's clients send by default. The API key is a token."""
    return app.openlineage.reports.add(me, [event], request.url.hostname or "")


@router.post("/api/v1/lineage/batch")
def report_lineage_events(
    app: App, me: Me, request: Request, events: Annotated[list[ReportedEvent], Body(max_length=MAX_EVENTS)]
) -> Reported:
    """All are taken, or none."""
    return app.openlineage.reports.add(me, events, request.url.hostname or "")


@router.delete("/v1/openlineage/reports")
def forget_reported_lineage(
    app: App, me: Me, name: Annotated[str | None, Query(max_length=2001)] = None, before: date | None = None
) -> Forgotten:
    return app.openlineage.reports.forget(me, name, before)


@router.get("/v1/openlineage/events")
def export_lineage_events(app: App, me: Me, request: Annotated[ExportRequest, Query()]) -> EventPage:
    return app.openlineage.exporter.page(me, request)


@router.get("/v1/openlineage/namespaces")
def show_lineage_namespaces(app: App, me: Me) -> OwnNamespaces:
    return app.openlineage.namespaces.show(me)


@router.put("/v1/openlineage/namespaces")
def set_lineage_aliases(app: App, me: Me, request: AliasRequest) -> OwnNamespaces:
    return app.openlineage.namespaces.set_aliases(me, request.aliases)


@router.get("/v1/openlineage/endpoints")
def list_lineage_endpoints(app: App, me: Me) -> dict[str, list[LineageEndpoint]]:
    return {"endpoints": app.openlineage.endpoints.list(me)}


@router.put("/v1/openlineage/endpoints/{name}")
def put_lineage_endpoint(app: App, me: Me, name: str, request: EndpointRequest) -> LineageEndpoint:
    return app.openlineage.endpoints.put(me, name, request)


@router.delete("/v1/openlineage/endpoints/{name}", status_code=204)
def delete_lineage_endpoint(app: App, me: Me, name: str) -> None:
    app.openlineage.endpoints.delete(me, name)
