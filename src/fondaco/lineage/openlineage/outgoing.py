"""The shapes of the events that go out."""

import uuid
from datetime import UTC, datetime
from typing import Any

from fondaco import __version__
from fondaco.lineage.openlineage.models import Event

Part = dict[str, Any]
_PRODUCER = f"urn:fondaco:{__version__}"
_SPEC = "https://openlineage.io/spec"
_FACETS = {
    "schema": ("SchemaDatasetFacet", "1-2-0"),
    "columnLineage": ("ColumnLineageDatasetFacet", "1-2-0"),
    "outputStatistics": ("OutputStatisticsOutputDatasetFacet", "1-0-2"),
    "jobType": ("JobTypeJobFacet", "2-0-4"),
    "parent": ("ParentRunFacet", "1-2-0"),
    "errorMessage": ("ErrorMessageRunFacet", "1-0-1"),
}


def facet(key: str, **fields: Any) -> Part:
    name, version = _FACETS[key]
    schema_url = f"{_SPEC}/facets/{version}/{name}.json#/$defs/{name}"
    return {key: {"_producer": _PRODUCER, "_schemaURL": schema_url, **fields}}


def job(namespace: str, name: str, kind: str) -> Part:
    facets = facet("jobType", processingType="BATCH", integration="FONDACO", jobType=kind)
    return {"namespace": namespace, "name": name, "facets": facets}


def run(key: str) -> Part:
    """Its id is the same in every export, so that a receiver knows a repeat."""
    return {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, f"urn:fondaco:run:{key}"))}


def event(kind: str, at: datetime, **fields: Any) -> Event:
    schema_url = f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/{kind}"
    return {"eventTime": at.astimezone(UTC).isoformat(), "producer": _PRODUCER, "schemaURL": schema_url, **fields}


def run_events(started_at: datetime, ended_at: datetime, ending: str, **fields: Any) -> list[Event]:
    steps = (("START", started_at), (ending, ended_at))
    return [event("RunEvent", at, eventType=step, **fields) for step, at in steps]
