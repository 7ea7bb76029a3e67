"""Code for other tools, written from a stream's model: SQL, LookML, dbt and JSON Schema."""

from fondaco.core.names import sql_name
from fondaco.transformer.generated.dbt import dbt_files
from fondaco.transformer.generated.engines import DIALECTS
from fondaco.transformer.generated.json_schema import json_schema_files
from fondaco.transformer.generated.lookml import lookml_files
from fondaco.transformer.generated.queries import sql_files
from fondaco.transformer.generated.request import ModelRequest
from fondaco.transformer.model import Model

__all__ = ["ModelRequest", "generate"]


def generate(model: Model, request: ModelRequest, stream: str) -> dict[str, str]:
    """The text of each file, by its relative name. `stream` is `tenant.schema.table`, or only its last parts."""
    parts = [sql_name(part, "stream") for part in stream.split(".", 2)]
    match request.target:
        case "lookml":
            return lookml_files(model, parts, request.fills)
        case "dbt":
            return dbt_files(model, parts, request.fills)
        case "json-schema":
            return json_schema_files(model, parts)
    return sql_files(model, parts, request, DIALECTS[request.target])
