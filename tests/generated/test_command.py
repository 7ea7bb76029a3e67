"""`fondaco transform`, which needs no server."""

import json
from pathlib import Path

import pytest

from fondaco.cli import main
from fondaco.cli.exits import Failure
from fondaco.cli.generated import emit


@pytest.fixture
def transform(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("My Orders.ndjson").write_text('{"id": 1, "items": [{"sku": "a"}]}\n')

    def run(*arguments):
        with pytest.raises(SystemExit) as exited:
            main(["transform", *arguments])
        return exited.value.code, *capsys.readouterr()

    return run


def test_without_a_target_it_shows_the_tables_of_all_files_together(transform):
    Path("more.csv").write_text("id;day\n1,5;01/02/2024\n")
    code, out, _ = transform("My Orders.ndjson", "more.csv", "--date-format", "%d/%m/%Y")
    assert code == 0
    assert [line.split() for line in out.splitlines()[1:]] == [
        ["my_orders", "_id", "BIGINT"],
        ["my_orders", "id", "DECIMAL(18,2)", "id"],
        ["my_orders", "day", "DATE", "day"],
        ["my_orders__items", "_id", "BIGINT"],
        ["my_orders__items", "_index", "BIGINT"],
        ["my_orders__items", "sku", "VARCHAR", "items[].sku"],
    ]
    assert json.loads(transform("My Orders.ndjson", "--json")[1])["tables"][1] == {
        "name": "my_orders__items",
        "keys": ["_id", "_index"],
        "columns": [{"name": "sku", "type": "VARCHAR", "path": ["items", None, "sku"]}],
    }


def test_files_are_printed_or_written(transform):
    arguments = ("My Orders.ndjson", "--target", "dbt", "--name", "sales.orders", "--nulls", "fill")
    files = json.loads(transform(*arguments, "--json")[1])["files"]
    assert "COALESCE" in files["models/staging/sales__orders/stg_sales__orders.sql"]
    printed = transform(*arguments)[1]
    assert all(f"==> {name} <==\n{text}" in printed for name, text in files.items())
    written = json.loads(transform(*arguments, "--output", "out", "--json")[1])["written"]
    assert {path: Path(path).read_text() for path in written} == {f"out/{name}": text for name, text in files.items()}


def test_a_schema_gives_types_and_descriptions_and_one_file_is_printed_bare(transform):
    Path("schema.json").write_text('{"properties": {"id": {"type": "number", "description": "The order."}}}')
    printed = json.loads(transform("My Orders.ndjson", "--schema", "schema.json", "--target", "json-schema")[1])
    assert printed["properties"]["id"] == {"description": "The order.", "type": ["number", "null"]}


def test_a_broken_line_is_named_and_nothing_is_written(transform):
    Path("broken.ndjson").write_text('{"id": 1}\n{"id": \n{"id": 3}\n')
    code, out, err = transform("broken.ndjson", "--target", "duckdb", "--output", "out")
    assert (code, out, Path("out").exists()) == (3, "", False)
    assert "broken.ndjson: Line 2" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "oracle"], "--target: Input should be 'duckdb'"),
        (["--output", "out"], "need a --target"),
        (["--name", "my orders"], "cannot name a stream"),
        (["--encoding", "klingon"], "--encoding: no such encoding"),
        (["--schema", "schema.json"], "The schema is not valid"),
    ],
)
def test_a_mistake_gets_a_message(transform, arguments, message):
    Path("schema.json").write_text('{"properties": 5}')
    code, _, err = transform("My Orders.ndjson", *arguments)
    assert code
    assert message in err


@pytest.mark.parametrize("name", ["../escaped.sql", "{folder}/escaped.sql", "link/escaped.sql", "."])
def test_nothing_is_written_outside_the_output_folder(tmp_path, name):
    output = tmp_path / "out"
    output.mkdir()
    (output / "link").symlink_to(tmp_path)
    with pytest.raises(Failure, match="outside"):
        emit({"fine.sql": "", name.format(folder=tmp_path): ""}, output, as_json=False)
    assert [*tmp_path.glob("*.sql"), *output.glob("*.sql")] == []
