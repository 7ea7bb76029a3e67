def test_publish_ask_approve(run, ask, owner, stranger, monkeypatch, tmp_path):
    owner.sql("CREATE TABLE t AS SELECT 1 AS a, 2 AS b")
    (more := tmp_path / "product.yaml").write_text(
        "objective: Plan stock\r\nservice_levels: {response_hours: 8}\r\n", "utf-8-sig"
    )
    assert ask("products", "create", "p", "public.t", "--file", more)["state"] == "draft"
    shown = run("products", "publish", "p", "--title", "Things", "--price", "49.90 eur/month", "--tag", "stock").out
    assert [text for text in ("49.90 EUR/month", "Plan stock", "response_hours", "INTEGER") if text not in shown] == []
    assert run("products", "change", "p", "--price", "cheap").code == 2
    name = ask("products", "list", "--own")[0]["name"]
    with monkeypatch.context() as changed:
        changed.setenv("FONDACO_TOKEN", stranger.token)
        asked = ask("agreements", "request", name, "--purpose", "Reports", "--for", "1h", "--column", "t:a")
    assert asked["id"] in run("agreements", "list", "--state", "requested").out
    assert "active" in run("agreements", "approve", asked["id"]).out
    assert stranger.sql(f"FROM {owner.tenant}.public.t") == [[1]]
    assert "49.90 EUR in all" in run("agreements", "statement", "provider").err
    offered = ask("agreements", "offer", "p", stranger.name, "--purpose", "Trial", "--for", "7d", "--price", "free")
    assert ask("agreements", "decline", offered["id"], "--reason", "A mistake")["state"] == "declined"
    assert ask("products", "deprecate", "p", "--sunset", "90d")["sunset_at"]
    assert ask("products", "retire", "p") == {"retired": name}
    assert [each["version"] for each in ask("products", "history", "p")] == ["1.2", "1.1", "1.0", "0.1"]
