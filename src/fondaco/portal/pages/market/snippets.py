"""How to use each kind of asset, as text to copy. None holds a token."""

import json
import re
import shlex
from typing import Any, NamedTuple

from fondaco.engine.quoting import identifier
from fondaco.market.models import Asset
from fondaco.portal.visit import Visit
from fondaco.transformer.naming import KEYWORDS

_SAMPLES = {"boolean": True, "date": "2027-01-01", "timestamp": "2027-01-01T00:00:00Z", "array": [], "object": {}}
_SAMPLES |= dict.fromkeys(("integer", "number", "decimal"), 1)


class Way(NamedTuple):
    name: str
    text: str


def ways_to_use(here: Visit, product: str, asset: Asset) -> list[Way]:
    verb, arguments, words, ending = _use_of(asset)
    call = f"client.assets.{verb}({', '.join([repr(product), repr(asset.name), *arguments])})"
    python = f"for event in {call}:\n    print(event)" if verb == "follow" else f"print({call}{ending})"
    command = shlex.join(["fondaco", "assets", verb, product, asset.name, *words])
    opening = f"from fondaco import Client\n\nclient = Client({here.base_url!r})\n"
    if not asset.table:
        return [Way("Python", opening + python), Way("Terminal", command)]
    sql = f"SELECT * FROM {'.'.join(map(_sql_name, asset.table.split('.')))} LIMIT 100"
    if asset.kind == "dataset":
        python, command = f"print(client.sql({sql!r}).to_arrow())", shlex.join(["fondaco", "sql", sql])
    host, port = here.postgres_address
    psql = shlex.join(["psql", "-h", host, "-p", str(port), "-d", here.me.tenant, "-c", sql])
    return [Way("SQL", sql), Way("Python", opening + python), Way("Terminal", command), Way("BI tools", psql)]


def _use_of(asset: Asset) -> tuple[str, list[str], list[str], str]:
    """Its verb, its arguments in Python and in a shell, and what to print of the answer."""
    details = asset.details
    match asset.kind:
        case "endpoint" | "algorithm":
            given = _sample(details.get("parameters", {})) | _sample_of_schema(details.get("input_schema") or {})
            return "call", [repr(given)], [json.dumps(given)], ".output"
        case "decision":
            given = _sample(details["inputs"])
            return "decide", [repr(given)], [json.dumps(given)], ".decisions"
        case "chart":
            given = _sample(details["parameters"])
            words = [word for name, value in given.items() for word in ("--param", f"{name}={value}")]
            return "chart", [repr(given)] * bool(given), words, ".rows"
        case "logical_model":
            measure = next(iter(details["measures"]), "MEASURE")
            by = [each for each in details["dimensions"] if each.partition(".")[0] == measure.partition(".")[0]][:1]
            return "query", [repr([measure]), f"by={by!r}"], [measure, *(f"--by={each}" for each in by)], ".rows"
        case "dbt_package":
            return "install", ["project='.'"], ["--project", "."], ""
    return "follow", [], [], ""


def _sample(parameters: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {name: each.get("default", _SAMPLES.get(str(each.get("type")), "text")) for name, each in parameters.items()}


def _sample_of_schema(schema: dict[str, Any]) -> dict[str, Any]:
    declared, required = schema.get("properties"), schema.get("required")
    fields = dict.fromkeys(map(str, required) if isinstance(required, list) else ())
    fields |= declared if isinstance(declared, dict) else {}
    return _sample({name: each if isinstance(each, dict) else {} for name, each in fields.items()})


def _sql_name(name: str) -> str:
    return name if re.fullmatch("[a-z_][a-z0-9_]*", name) and name not in KEYWORDS else identifier(name)
