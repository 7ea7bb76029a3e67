import json
import re
from pathlib import Path

import pytest

from fondaco.cli.exits import ExitCode
from tests.cli.terminal import on_terminal, piped

DIGITS = ["170141183460469231731687303715884105727", "1234567890123456789012345678.0123456780"]
HOSTILE = "[bold]:smile:[/]\x1b]0;title\x07\x9b2J\u202e\r"
SPELLED = r"[bold]:smile:[/]\x1b]0;title\x07\x9b2J\u202e\r"


@pytest.mark.parametrize("format", ["table", "json", "csv"])
def test_numbers_keep_their_digits(run, format):
    shown = run("sql", f"SELECT {DIGITS[0]} AS a, {DIGITS[1]} AS b", "--format", format).out
    assert re.findall(r"[\d.]{20,}", shown) == DIGITS


def test_a_table_lines_up_and_tells_null_from_empty(run):
    shown = run("sql", "FROM (VALUES ('日本', 1), ('', 200), (NULL, 30)) AS t(name, n)").out
    assert shown == "name    n\n日本    1\n      200\nNULL   30\n"


def test_the_query_comes_from_a_file_or_standard_input(ask):
    Path("query.sql").write_text("SELECT 'é';\r\n", "utf-8-sig")
    assert ask("sql", "-f", "query.sql")["rows"] == [["é"]]
    assert json.loads(piped("sql", "--json", stdin="SELECT 2").stdout)["rows"] == [[2]]


def test_parameters_are_json_or_else_text(ask, run):
    named = ask("sql", "SELECT $a, $b, $c, $d", "-p", "a=7", "-p", "b=007", "-p", 'c="7"', "-p", "d=0.5")
    assert named["rows"] == [[7, "007", "7", 0.5]]
    assert DIGITS[1] in run("sql", "SELECT ?::DECIMAL(38, 10) AS n", "--param", DIGITS[1]).out


def test_the_warehouse_is_passed_on(run):
    assert "nowhere" in run("sql", "SELECT 1", "--warehouse", "nowhere").err


def test_output_writes_a_file_or_none(run):
    assert run("sql", "SELECT 1 AS n", "--output", "good.csv").code == 0
    assert run("sql", "SELEC", "--output", "bad.csv").code == ExitCode.REFUSED
    assert {file.name: file.read_bytes() for file in Path().iterdir()} == {"good.csv": b"n\r\n1\r\n"}


def test_data_is_shown_as_text_everywhere(run, owner):
    owner.stream("sales.orders", description=HOSTILE)
    assert SPELLED in run("sql", "SELECT ?", "-p", HOSTILE).out
    assert SPELLED in run("streams", "list").out
    assert SPELLED in run("streams", "describe", "sales.orders").out
    assert "\x1b" not in run("sql", "SELECT error(?)", "-p", HOSTILE).err
    as_json = run("sql", "SELECT ?", "-p", HOSTILE, "--json").out
    assert as_json.isascii()
    assert json.loads(as_json)["rows"] == [[HOSTILE]]


@pytest.mark.parametrize("format", ["table", "csv"])
def test_data_cannot_steer_a_terminal(signed_in, format):
    assert SPELLED in on_terminal("sql", 'SELECT ? AS "[red]"', "-p", HOSTILE, "--format", format)


@pytest.mark.parametrize("columns", [3, 30])
def test_a_narrow_terminal_cuts_nothing(signed_in, columns):
    cells = ", ".join(f"repeat('§', 100) AS c{at}" for at in range(columns))
    shown = on_terminal("sql", f"SELECT {cells}, {DIGITS[0]} AS n")
    assert shown.count("§") == 100 * columns
    assert DIGITS[0] in shown


def test_a_saved_query_can_be_piped_back(run, ask):
    assert "--x and --y" in run("queries", "save", "Two", "SELECT 2", "--chart", "line").err
    ask("queries", "save", "Two", "SELECT 1 AS a,\n\t2 AS b", "--x", "a", "--y", "b")
    assert [each["chart"]["y"] for each in ask("queries", "saved")] == [["b"]]
    assert json.loads(piped("sql", "--json", stdin=run("queries", "show", "Two").out).stdout)["rows"] == [[1, 2]]
    ask("queries", "delete", "Two")
    assert run("queries", "show", "Two").code != 0
