"""LookML, dbt and JSON Schema, and what all targets share."""

import json
import re
import subprocess
import sys

import duckdb
import jsonschema_rs
import lkml
import pytest
import yaml
from pydantic import ValidationError

from fondaco.core.errors import InvalidRequest
from fondaco.transformer.generated import ModelRequest
from tests.generated import cases
from tests.generated.cases import files_for, model_of

ORDER = '{"total": 1.5, "at": "2024-03-01T10:00:00Z", "items": [{"sku": "a", "taxes": [{"rate": 1}]}]}'
DESCRIBED = {"properties": {f"f{at}": {"description": f"<{key}"} for at, key in enumerate(cases.KEYS)}}


def rendered(template):
    """What Jinja or Liquid makes of a template whose only tags print one sign."""
    pieces = re.split(r"\{\{ '(.)' \}\}", template)
    assert not any(re.search(r"\{[{%#]|[$@]\{", piece) for piece in pieces)
    return "".join(pieces)


def views(model, **options):
    files = files_for(model, "lookml", "acme.sales.orders", **options)
    return {view["name"]: view for text in files.values() for view in lkml.load(text).get("views", [])}


def field_names(view):
    groups = view.get("dimension_groups", [])
    times = [f"{group['name']}_{frame}" for group in groups for frame in group["timeframes"]]
    return [each["name"] for each in (*view["dimensions"], *groups, *view["measures"])] + times


def test_lookml_has_a_view_of_each_table_with_one_primary_key():
    found = views(model_of([ORDER]))
    assert {name: view["sql_table_name"] for name, view in found.items()} == {
        name: f'"acme"."sales"."{name}"' for name in ("orders", "orders__items", "orders__items__taxes")
    }
    keys = [[each["sql"] for each in view["dimensions"] if each.get("primary_key")] for view in found.values()]
    assert [[re.findall(r'"(\w+)"', sql) for sql in each] for each in keys] == [
        [["_id"]],
        [["_id", "_index"]],
        [["_id", "_index_1", "_index"]],
    ]
    assert {"total", "at__date", "_ingested_at_time", "count"} <= set(field_names(found["orders"]))


def test_the_explore_joins_each_array_to_its_parent():
    files = files_for(model_of([ORDER]), "lookml", "o")
    explore = lkml.load(files.pop("o.explore.lkml"))
    assert explore["includes"] == list(files)
    assert {join["name"]: join["sql_on"] for join in explore["explores"][0]["joins"]} == {
        "o__items": "${o__items._id} = ${o._id}",
        "o__items__taxes": "${o__items__taxes._id} = ${o__items._id} AND "
        "${o__items__taxes._index_1} = ${o__items._index}",
    }


def test_lookml_names_are_ascii_and_never_collide():
    day = "2024-03-01"
    clashing = json.dumps({"made": day, "made_date": 1, "made_2": day, "made_3_week": day, "count_2": 1})
    model = model_of([clashing, *cases.hostile_events()])
    found = views(model)
    assert len(found) == len(model.tables)
    for (name, view), table in zip(found.items(), model.tables, strict=True):
        names = field_names(view)
        assert len(set(names)) == len(names)
        assert all(re.fullmatch(r"[a-z_][a-z0-9_]*", each) for each in (name, *names))
        read = " ".join(each["sql"] for each in (*view["dimensions"], *view.get("dimension_groups", [])))
        assert {field.name for field in table.fields} <= set(re.findall(r'"(.+?)"', read))
    assert {"made_date", "count_2"} <= {each["name"] for each in found["orders"]["dimensions"]}


def test_lookml_descriptions_stay_text():
    dimensions = views(model_of(["{}"], DESCRIBED))["orders"]["dimensions"][1:]
    found = [rendered(re.sub(r"\\(.)", r"\1", each["description"])) for each in dimensions]
    assert found == ["<" + re.sub(r"[\0-\x1f\x85\u2028]", " ", key) for key in cases.KEYS]


@pytest.mark.parametrize(("nulls", "expected"), [("keep", None), ("fill", 0)])
def test_lookml_and_dbt_fill_nulls_only_when_asked(nulls, expected):
    model, table = model_of(['{"total": 1}']), "(SELECT 1 AS _id, now() AS _ingested_at, NULL::BIGINT AS total) AS t"
    dimension = views(model, nulls=nulls)["orders"]["dimensions"][1]["sql"].replace("${TABLE}", "t")
    staging = files_for(model, "dbt", nulls=nulls)["models/staging/events/stg_events.sql"]
    staging = staging.replace("{{ source('events', 'events') }}", table)
    assert duckdb.sql(f"SELECT {dimension}, (SELECT total FROM ({staging})) FROM {table}").fetchall() == [
        (expected, expected)
    ]


def test_dbt_has_a_source_a_staging_model_and_key_tests_for_each_table():
    files = files_for(model_of([ORDER]), "dbt", "acme.sales.orders")
    folder = "models/staging/sales__orders"
    (source,) = yaml.safe_load(files[f"{folder}/_sources.yml"])["sources"]
    models = yaml.safe_load(files[f"{folder}/_models.yml"])["models"]
    assert (source["database"], source["schema"], len(models)) == ("acme", "sales", 3)
    for table, model in zip(source["tables"], models, strict=True):
        assert f"source('{source['name']}', '{table['name']}')" in files[f"{folder}/{model['name']}.sql"]
    assert models[0]["columns"][0]["data_tests"] == ["not_null", "unique"]
    to_parent = models[2]["columns"][0]["data_tests"][1]["relationships"]["arguments"]
    assert to_parent == {"to": "ref('stg_sales__orders__items')", "field": "_id"}
    whole_key = models[2]["data_tests"][0]["unique"]["arguments"]["column_name"]
    assert duckdb.sql(f"SELECT {whole_key} FROM (SELECT 1 AS _id, 2 AS _index_1, 3 AS _index)").fetchall() == [
        ("1-2-3",)
    ]


def test_dbt_descriptions_and_keys_stay_text():
    def descriptions(model):
        properties = yaml.safe_load(files_for(model, "dbt")["models/staging/events/_models.yml"])
        return [rendered(column["description"]) for column in properties["models"][0]["columns"][2:]]

    assert descriptions(model_of(["{}"], DESCRIBED)) == [f"<{key}" for key in cases.KEYS]
    assert sorted(descriptions(model_of(cases.hostile_events()[:1]))) == sorted(f"The field {k}." for k in cases.KEYS)


def validator(model):
    schema = json.loads(files_for(model, "json-schema")["events.schema.json"])
    jsonschema_rs.meta.validate(schema)
    return jsonschema_rs.Draft202012Validator(schema)


def assert_satisfy_their_schema(events, model=None):
    checker = validator(model or model_of(events))
    for event in events:
        checker.validate(cases.exact(event))


@pytest.mark.parametrize("name", cases.SAMPLES)
def test_real_events_satisfy_their_schema(name):
    assert_satisfy_their_schema(cases.sample(name))


def test_hard_events_satisfy_their_schema():
    assert_satisfy_their_schema(cases.pinned_events(), cases.pinned_model())
    for events in (list(cases.NUMBERS), list(cases.TIMES), cases.hostile_events(), *cases.edge_cases()):
        assert_satisfy_their_schema(events)


@pytest.mark.parametrize("event", [{"total": "1"}, {"items": {}}, {"items": [{"taxes": [{"rate": 1.5}]}]}, {"at": 1}])
def test_the_schema_refuses_a_value_of_another_kind(event):
    assert not validator(model_of([ORDER])).is_valid(event)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "duckdb", "source": 'a" --'},
        {"target": "duckdb", "column": "a\n"},
        {"target": "lookml", "source": "a"},
        {"target": "json-schema", "nulls": "fill"},
    ],
)
def test_unusable_options_are_refused(options):
    with pytest.raises(ValidationError):
        ModelRequest(**options)


def test_a_stream_name_cannot_become_a_path_or_code():
    with pytest.raises(InvalidRequest, match="cannot name a stream"):
        files_for(model_of([ORDER]), "dbt", "a/b")


def test_the_generators_import_no_engine_or_parser():
    script = "import sys, fondaco.transformer.generated; print({'duckdb', 'sqlglot', 'lkml'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
