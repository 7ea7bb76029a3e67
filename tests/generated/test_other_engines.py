"""The SQL for engines that tests cannot run is parsed."""

import re

import pytest
import sqlglot
from sqlglot import exp
from sqlglot.tokens import TokenType

from fondaco.core.errors import InvalidRequest
from tests.generated import cases
from tests.generated.cases import files_for, model_of

ENGINES = ["snowflake", "bigquery", "spark"]
ESCAPE = re.compile(r"\\(?:u([0-9a-f]{4})|(['\\]))")


def assert_parses_to_the_models_columns(model, engine, **options):
    for table, query in zip(model.tables, files_for(model, engine, **options).values(), strict=True):
        (statement,) = sqlglot.parse(query, engine)
        names = [name.lower() for name in statement.named_selects]
        assert names == ["_id", *table.indexes, *(field.name for field in table.fields)]


def literals(query, engine):
    """sqlglot says where each string is. It leaves some escapes alone, so they are decoded here."""
    strings = (token for token in sqlglot.tokenize(query, engine) if token.token_type is TokenType.STRING)
    written = (query[token.start + 1 : token.end] for token in strings)
    return [ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), text) for text in written]


@pytest.mark.parametrize("engine", ENGINES)
def test_hard_events_give_the_models_columns(engine):
    assert_parses_to_the_models_columns(model_of([*cases.NUMBERS, *cases.TIMES, *cases.hostile_events()]), engine)
    assert_parses_to_the_models_columns(cases.pinned_model(), engine, nulls="fill")


@pytest.mark.parametrize("engine", ENGINES)
def test_real_events_give_the_models_columns(engine):
    assert_parses_to_the_models_columns(model_of(cases.sample("aws_events")), engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_each_key_is_a_literal_that_decodes_to_it(engine):
    model = model_of(cases.hostile_events()[:1])
    found = [text for text in literals(files_for(model, engine)["events.sql"], engine) if text not in ("d", "round")]
    # BigQuery follows each key with the path `$`, and Spark writes plain keys as paths.
    keys = found[::2] if engine == "bigquery" else [text.removeprefix("$.") for text in found]
    assert keys == [field.path[0] for field in model.tables[0].fields]
    assert sorted(keys) == sorted(cases.KEYS)


@pytest.mark.parametrize("engine", ["duckdb", *ENGINES])
def test_no_key_means_anything_to_a_template_or_a_splitter_of_scripts(engine):
    text = "".join(files_for(model_of([*cases.hostile_events(), *cases.NUMBERS]), engine).values())
    assert re.findall(r"\{[{%#]|[$@]\{|;|[\0\r\x85\u2028]", text) == []


@pytest.mark.parametrize(
    ("engine", "expected"),
    [
        ("snowflake", ["DECIMAL(18, 2)", "DECIMAL(38, 29)", "VARCHAR", "TIMESTAMPNTZ", "TIMESTAMPTZ"]),
        ("bigquery", ["NUMERIC", "BIGNUMERIC", "STRING", "DATETIME", "TIMESTAMP"]),
        ("spark", ["DECIMAL(18, 2)", "DECIMAL(38, 29)", "STRING", "TIMESTAMP_NTZ", "TIMESTAMP"]),
    ],
)
def test_types_are_exact_or_text(engine, expected):
    query = sqlglot.parse_one(files_for(model_of([*cases.NUMBERS, *cases.TIMES]), engine)["events.sql"], engine)
    casts = {each.alias.lower(): each.this for each in query.selects if isinstance(each.this, exp.Cast)}
    assert [casts[name].to.sql(engine) for name in ("money", "long", "huge", "local", "instant")] == expected


def test_snowflake_refuses_an_empty_key_until_its_object_is_kept_whole():
    events = ['{"labels": {"": 1}}']
    with pytest.raises(InvalidRequest, match="empty key"):
        files_for(model_of(events), "snowflake")
    assert_parses_to_the_models_columns(model_of(events, overrides=[{"path": "labels", "type": "JSON"}]), "snowflake")
