"""The typed tables as dbt sources, each with a staging model and tests of its keys."""

from typing import Any

from fondaco.tables.paths import format_path
from fondaco.transformer.generated.conversions import filled
from fondaco.transformer.generated.describing import as_template, description_of, keys_of, parents
from fondaco.transformer.generated.engines import DUCKDB
from fondaco.transformer.model import Model, TypedTable


def dbt_files(model: Model, stream: list[str], fills: bool) -> dict[str, str]:
    # The names include the schema and the stream, so that the files of many streams can share a project.
    name = "__".join(stream[-2:])
    folder = f"models/staging/{name}"
    source: dict[str, Any] = {"name": name, "schema": stream[-2] if len(stream) > 1 else "{{ target.schema }}"}
    if len(stream) == 3:
        source["database"] = stream[0]
    source["quoting"] = {"database": True, "schema": True, "identifier": True}
    source["tables"] = [{"name": stream[-1] + table.suffix, "description": _about(table)} for table in model.tables]
    parent_of = parents(model)
    models = [_properties(f"stg_{name}", table, parent_of.get(table.suffix)) for table in model.tables]
    files = {f"{folder}/_sources.yml": _yaml(sources=[source]), f"{folder}/_models.yml": _yaml(models=models)}
    for table in model.tables:
        relation = f"{{{{ source('{name}', '{stream[-1]}{table.suffix}') }}}}"
        files[f"{folder}/stg_{name}{table.suffix}.sql"] = _staging(table, relation, fills)
    return files


def _staging(table: TypedTable, relation: str, fills: bool) -> str:
    columns = [*keys_of(table), *([] if table.path else ["_ingested_at"])]
    for field in table.fields:
        column = DUCKDB.identifier(field.name)
        columns.append(f"{filled(DUCKDB, field, column)} AS {column}" if fills else column)
    listed = ",\n".join(f"  {column}" for column in columns)
    return f"SELECT\n{listed}\nFROM {relation}\n"


def _properties(stem: str, table: TypedTable, parent: TypedTable | None) -> dict[str, Any]:
    keys = keys_of(table)
    columns: list[dict[str, Any]] = [
        {"name": name, "description": as_template(description), "data_tests": ["not_null"]}
        for name, description in keys.items()
    ]
    properties: dict[str, Any] = {"name": stem + table.suffix, "description": _about(table)}
    if parent:
        to_parent = {"to": f"ref('{stem}{parent.suffix}')", "field": "_id"}
        columns[0]["data_tests"].append({"relationships": {"arguments": to_parent}})
        # dbt's own test takes an expression, which spares a package for keys of several columns.
        whole_key = " || '-' || ".join(f"CAST({name} AS VARCHAR)" for name in keys)
        unique = {"name": f"unique_{stem}{table.suffix}", "arguments": {"column_name": f"({whole_key})"}}
        properties["data_tests"] = [{"unique": unique}]
    else:
        columns[0]["data_tests"].append("unique")
        columns.append({"name": "_ingested_at", "description": "When the event arrived."})
    columns += [{"name": field.name, "description": as_template(description_of(field))} for field in table.fields]
    return properties | {"columns": columns}


def _about(table: TypedTable) -> str:
    rows = f"element of {format_path(table.path[:-1])}" if table.path else "event"
    return as_template(f"One row for each {rows}.")


def _yaml(**content: object) -> str:
    import yaml

    # Left to itself, PyYAML writes some line breaks beyond ASCII in a way that reads back as spaces.
    class Dumper(yaml.SafeDumper):
        def represent_text(self, text: str) -> yaml.ScalarNode:
            return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')

    Dumper.add_representer(str, Dumper.represent_text)
    return yaml.dump({"version": 2, **content}, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=120)
