def test_review(run, ask, owner, tmp_path):
    owner.sql("CREATE TABLE t AS SELECT 'ann@example.org' AS a, 'bob@example.org' AS b")
    (rules := tmp_path / "rules.toml").write_text('name = "acme"\r\nversion = "1"\r\n', "utf-8-sig")
    assert ask("pii", "add-rules", rules) == {"added": "acme 1"}
    assert "acme" in run("pii", "rules").out
    assert [each["path"] for each in ask("pii", "rescan", "public.t")] == ["a", "b"]
    assert run("pii", "reject", "public.t").code == 2
    assert ask("pii", "confirm", "public.t", "a", "--method", "hash")[0]["state"] == "confirmed"
    assert [each["path"] for each in ask("pii", "reject", "public.t", "--all")] == ["b"]
    assert "rejected" in run("pii", "findings", "--state", "rejected").out
    assert [(each["path"], each["clear_for"]) for each in ask("pii", "inventory")] == [("a", [owner.name])]
    assert ask("pii", "delete-rules", "acme") == {"deleted": "acme"}
