from pathlib import Path


def test_fields_are_shown_overridden_and_modelled(ask, run, owner, orders):
    owner.send(orders, [{"id": 1, "at": 1_700_000_000, "a.b": [1]}])
    assert "a.b[]" in run("streams", "fields", orders).out
    ask("streams", "override", orders, "at", "--type", "epoch_seconds")
    ask("streams", "override", orders, "at", "--name", "placed_at")
    ask("streams", "override", orders, '["a.b"]', "--table", "numbers")
    assert owner.sql(f"SELECT year(placed_at), value FROM {orders}, {orders}__numbers") == [[2023, 1]]
    assert "renamed" in run("streams", "field-history", orders).out
    assert len(ask("streams", "override", orders, "at", "--remove")["overrides"]) == 1
    assert run("streams", "models", orders, "--target", "dbt", "--output", "models").code == 0
    assert list(Path("models").rglob("*.sql"))


def test_duplicates_versions_and_retraction(ask, run, owner, orders):
    owner.send(orders, [{"event": n // 2, "id": n // 4, "gone": n == 6} for n in range(8)])
    ask("streams", "dedup", orders, "--by", "event")
    ask("streams", "latest", orders, "--key", "id", "--deleted", "gone")
    latest = f"SELECT event FROM {orders}__latest ORDER BY 1"
    assert owner.column(latest) == [1]
    preview = run("streams", "retract", orders, "--since", "1h", "--where", "event = 3")
    assert "--yes" in preview.err
    assert owner.column(latest) == [1]
    assert ask("streams", "retract", orders, "--since", "1h", "--where", "event = 3", "--yes")["events"] == 2
    assert owner.column(latest) == [1, 2]
    assert ask("streams", "change", orders, "--clear", "latest")["latest"] is None
    assert run("streams", "dedup", "sales.misspelled", "--content").code == 3
