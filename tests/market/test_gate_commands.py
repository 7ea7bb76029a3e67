import json

from tests.cli.conftest import ask, node, own_environment, run, signed_in  # noqa: F401


def test_check_changes_nothing_and_a_new_version_is_the_way_out(run, ask, owner, stranger, tmp_path):  # noqa: F811
    owner.sql("CREATE TABLE m.t AS SELECT 1 AS a, 2 AS b; CREATE VIEW m.v AS SELECT a FROM m.t")
    owner.sql("CREATE TABLE good.t AS SELECT 1 AS a; CREATE TABLE bad.t AS SELECT 2 AS b")
    stream = owner.stream("m.s", schema={"properties": {"id": {"type": "integer"}}})
    owner.grant("m.*", stranger.name)
    stranger.sql(f"SELECT t.a, v.a, id FROM {owner.tenant}.m.t, {owner.tenant}.m.v, {stream}")
    texts = {
        "drop.sql": "DROP TABLE m.t;",
        "fine.sql": "BEGIN;\r\nDROP TABLE m.t;\r\nCREATE TABLE m.t AS SELECT 5 AS a;\r\nCOMMIT;\r\nDELETE FROM m.t;",
        "bad.yaml": "fondaco: 1\r\nstreams: {m.s: {schema: {properties: {}}}}",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8-sig")

    assert run("check", tmp_path / "fine.sql", "--built", "good=m")[:2] == (0, "Nobody would break.\n")
    outcome = run("check", tmp_path / "drop.sql", tmp_path / "bad.yaml", "--json")
    tables = {each["table"].partition(".")[2] for each in json.loads(outcome.out)["breaks"]}
    assert (outcome.code, tables) == (3, {"m.t", "m.v", "m.s"})
    outcome = run("check", "--built", "bad=m")
    assert outcome.code == 3
    assert f"m.t: the column a would be gone. It breaks {stranger.name}." in outcome.out
    assert [run("check", *each).code for each in ((), ("--built", "bad"), ("--built", "none=m"))] == [2, 2, 3]
    assert owner.sql("FROM m.t") == [[1, 2]]

    made = ask("versions", "supersede", "m.t", "bad.t", "--sunset", "7d", "--renamed", "a=")
    assert ask("versions", "list") == [made]
    assert stranger.sql(f"FROM {owner.tenant}.bad.t") == [[2]]
