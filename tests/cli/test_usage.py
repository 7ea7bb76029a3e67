def test_costs_and_budgets(run, ask, owner, node, monkeypatch):
    owner.sql("CREATE TABLE t AS FROM range(1000)")
    assert run("costs", "set-rates", "--egress-gb", "1").code != 0
    with monkeypatch.context() as changed:
        changed.setenv("FONDACO_TOKEN", node.operator.token)
        assert ask("costs", "set-rates", "--cpu-hour", "3600", "--currency", "EUR")["cpu_hour"] == "3600"
    assert "EUR" in run("costs", "rates").out
    shown = run("costs", "show", "--by", "table")
    assert f"{owner.tenant}.public.t" in shown.out
    assert f"EUR in all, for tenant {owner.tenant}" in shown.err
    assert '"' not in run("costs", "show", "--by", "day", "--warehouse", "default").out
    assert float(ask("costs", "forecast")["next_365_days"]) > 0
    assert float(ask("budgets", "set", "team", "100", "--period", "year", "--user", "admin")["spent"]) > 0
    assert [each["name"] for each in ask("budgets", "list")] == ["team"]
    assert ask("budgets", "delete", "team") == {"deleted": "team"}
    assert ask("usage", "storage")[0]["table"] == f"{owner.tenant}.public.t"
