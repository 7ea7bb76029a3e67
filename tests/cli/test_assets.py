import json

from tests.market.test_assets_sql import CHART, CREDIT, MODEL, SHOP


def test_each_kind_is_used(run, ask, owner, tmp_path):
    owner.sql(SHOP)
    owner.send(owner.stream("sales.clicks"), b'[{"n":\n 1.10}, {"n": 2}]')
    assets = {each: {"table": each} for each in ("customers", "orders", "items")} | {"shop": MODEL, "credit": CREDIT}
    assets["sales"] = CHART | {"sql": "SELECT 'IT' AS country, sum(total) AS total FROM orders WHERE total >= $least"}
    assets["twice"] = {"kind": "algorithm", "expression": "2 * $n", "parameters": {"n": {"type": "integer"}}}
    owner.call("PUT", "/products/p", {"assets": assets | {"live": {"kind": "stream", "table": "sales.clicks"}}})
    assert run("assets", "follow", "p", "live", "--from", "1h", "--no-wait").out == '{"n":1.10}\n{"n":2}\n'
    first = json.loads(
        run("assets", "follow", "p", "live", "--from", "start", "--no-wait", "--json").out.split("\n")[0]
    )
    assert ask("assets", "follow", "p", "live", "--from", first["cursor"], "--no-wait")["payload"] == {"n": 2}
    assert run("assets", "call", "p", "twice", '{"n": 21}').out == "42\n"
    assert run("assets", "call", "p", "twice", "{n}").code == 2
    assert run("assets", "chart", "p", "sales", "-p", "least=10").out.split() == ["country", "total", "IT", "20"]
    asked = (
        "--by",
        "country",
        "--where",
        "day>=2027-02-01",
        "--where",
        'country=["IT","FR"]',
        "--order-by",
        "-revenue",
    )
    assert ask("assets", "query", "p", "shop", "revenue", *asked, "--limit", 1) == [{"country": "IT", "revenue": 10}]
    (records := tmp_path / "records").write_text('{"age": 3}\r\n{"age": 30, "debt": 0.25}\r\n', "utf-8-sig")
    assert [each["rule"] for each in ask("assets", "decide", "p", "credit", "-f", records)["decisions"]] == [
        "minor",
        "sound",
    ]

    (tmp_path / "dbt_project.yml").write_text("name: logic")
    assert ask("assets", "pack", "p", "logic", tmp_path)["version"] == 1
    assert ask("assets", "install", "p", "logic", "--project", tmp_path)["installed"].endswith(".p.logic")
    (secret := tmp_path / "secret").write_text("Bearer 0123456789\r\n", "utf-8-sig")
    stored = ask("assets", "set-credential", "p", "https://127.0.0.1:443/a", "--secret-file", secret)
    assert ask("assets", "credentials", "p") == [stored] == [{"origin": "https://127.0.0.1", "header": "Authorization"}]
    assert run("assets", "delete-credential", "p", "https://127.0.0.1").code == 0
