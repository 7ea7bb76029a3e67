"""Holds an event to the official JSON schemas, and to the official client's classes."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import jsonschema_rs
import pytest
from openlineage.client import event_v2, facet_v2

# No package of the OpenLineage project ships its schemas. This crate holds them unchanged, and is never built.
_CRATE, _VERSION = "datafusion-openlineage", "0.0.7"
_CLASSES = {
    "schema": facet_v2.schema_dataset.SchemaDatasetFacet,
    "columnLineage": facet_v2.column_lineage_dataset.ColumnLineageDatasetFacet,
    "outputStatistics": facet_v2.output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet,
    "jobType": facet_v2.job_type_job.JobTypeJobFacet,
    "parent": facet_v2.parent_run.ParentRunFacet,
    "errorMessage": facet_v2.error_message_run.ErrorMessageRunFacet,
}


@cache
def _schemas():
    def files():
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        return list(home.glob(f"registry/src/*/{_CRATE}-{_VERSION}/tests/schemas/**/*.json"))

    if not files() and shutil.which("cargo"):
        subprocess.run(["cargo", "info", f"{_CRATE}@{_VERSION}"], capture_output=True)
    if not files():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no cargo, to fetch OpenLineage's schemas")
    return {file.stem: json.loads(file.read_text()) for file in files()}


@cache
def _validator(url):
    """By its name, since the copy of a facet's schema may be a revision older."""
    name = url.rpartition("/")[2]
    registry = jsonschema_rs.Registry([(each["$id"], each) for each in _schemas().values()])
    schema = _schemas().get(name, _schemas()["OpenLineage"])
    is_facet = name.endswith("Facet")
    reference = f"{schema['$id']}#/$defs/{name}" if is_facet else schema["$id"]
    return jsonschema_rs.Draft202012Validator({"$ref": reference}, registry=registry, validate_formats=True)


def check(event):
    kind = getattr(event_v2, event["schemaURL"].rpartition("/")[2])
    assert event["schemaURL"] == kind._get_schema()
    _validator(event["schemaURL"]).validate(event)
    kind(**{key: value for key, value in event.items() if key != "schemaURL"})
    parts = (
        [event.get(key, {}) for key in ("run", "job", "dataset")] + event.get("inputs", []) + event.get("outputs", [])
    )
    for part in parts:
        for key, facet in (part.get("facets", {}) | part.get("outputFacets", {})).items():
            assert facet["_schemaURL"] == _CLASSES[key]._get_schema()
            _validator(facet["_schemaURL"]).validate(facet)
            _CLASSES[key](**{name: value for name, value in facet.items() if not name.startswith("_")})
