import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from fondaco.client import InvalidRequest
from tests.cli.conftest import own_environment, run, signed_in  # noqa: F401
from tests.environments import programs_of

SAMPLE = Path(__file__).with_name("orders.odcs.yaml")
TYPES = (
    "1.5 AS a, now() AS b, [1] AS c, {'x': 1} AS d, '{}'::JSON AS e, true AS f, 'x'::BLOB AS g, current_date AS \"H h\""
)


def test_import_and_export_lose_nothing(run, seller, product, tmp_path):  # noqa: F811
    text = SAMPLE.read_text().replace("tags: [key]", "tags: [key], x-colour: red") + "x-vendor: {a: 1}\n"
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "saved.yaml").write_text(text, encoding, newline="\r\n")
        imported = run("contracts", "import", "orders", tmp_path / "saved.yaml")
        assert "It is for soda." in imported.out
        assert yaml.safe_load(run("contracts", "export", "orders").out) == yaml.safe_load(text)
    contract = seller.contracts.get("orders")
    assert contract.unknown == ["/schema/0/properties/0/x-colour", "/x-vendor"]
    kept = ["service level retention", "vendor", "shop_orders.country: relationships", "shop_orders.country: format"]
    assert [each.name for each in contract.checks if each.state == "not_run"] == kept
    assert [each["version"] for each in json.loads(run("contracts", "history", "orders", "--json").out)] == [
        "0.4.2",
        "1.0.0",
    ]
    assert run("contracts", "check", "orders").code == 0
    seller.sql("INSERT INTO marts.orders FROM marts.orders")
    assert run("contracts", "check", "orders").code == 1
    assert "failed" in run("contracts", "show", "orders").out
    assert "primary key" not in run("contracts", "reset", "orders").out


def test_what_is_no_true_contract_is_refused(seller, product):
    for old, new, reason in [
        ("v3.1.0", "v2.2.0", "ODCS 3"),
        ("version: 0.4.2", "", "version"),
        ("mustBeGreaterThan: 0", "mustBeGreaterThan: few", "/schema/0/quality/0"),
        ("name: country", "name: planet", "no such column"),
        ("logicalType: integer", "logicalType: boolean", "BIGINT"),
        ("physicalType: int8", "physicalType: INTEGER", "BIGINT"),
        ("domain: sales", "domain: [", "not YAML"),
        ("domain: sales", f"deep: {'[' * 40}{']' * 40}", "nested"),
        (SAMPLE.read_text(), "- a list", "mapping"),
    ]:
        with pytest.raises(InvalidRequest, match=reason):
            seller.contracts.put("orders", SAMPLE.read_text().replace(old, new))
    assert not seller.contracts.get("orders").is_declared


def test_the_rules_of_version_3_0_are_read(seller, product):
    rules = [{"type": "library", "rule": "duplicateCount", "mustBe": 0}, {"rule": "validValues", "validValues": ["IT"]}]
    bounds = {"minimum": 0, "exclusiveMinimum": True, "maximum": 3, "exclusiveMaximum": False}
    document = yaml.safe_load(SAMPLE.read_text()) | {"apiVersion": "v3.0.2"}
    document["schema"][0]["properties"][1]["quality"] = rules
    document["schema"][0]["properties"][0]["logicalTypeOptions"] = bounds
    contract = seller.contracts.put("orders", document)
    assert (contract.document, contract.unknown) == (document, [])
    found = {each.name.rpartition(" ")[2]: each.value for each in seller.contracts.check("orders")[0].checks}
    assert [found[name] for name in ("duplicateCount", "validValues", "exclusiveMinimum", "maximum")] == [2, 2, 1, 0]


def test_a_time_column_counts_however_it_is_named_and_goes_when_unlisted(seller, buyer):
    seller.sql("CREATE TABLE marts.orders AS SELECT 1 AS id, DATE '2020-01-01' AS fired_on")
    product = seller.products.publish("orders", "marts.orders")
    document = seller.contracts.export("orders") | {"slaDefaultElement": "orders.fired_on"}
    described = document["schema"][0]
    described["relationships"] = [{"from": "orders.fired_on", "to": "days.day"}]
    for element, more in [
        ("orders.fired_on", []),
        ("orders.id, orders.fired_on", [{"name": "fired_on"}]),
        ("orders.fired_on", [{"name": "Day", "physicalName": "fired_on"}]),
    ]:
        described["properties"] = [{"name": "id"}, *more]
        document["slaProperties"] = [{"property": "latency", "value": 4, "unit": "d", "element": element}]
        seller.contracts.put("orders", document)
        failed = [each.name for each in seller.contracts.check("orders")[0].checks if each.state == "failed"]
        assert failed == ["orders.fired_on: freshness"]
    seller.products.change("orders", assets={"orders": {"table": "marts.orders", "columns": ["id"]}})
    assert "fired_on" not in repr((buyer.contracts.get(product.name), buyer.contracts.history(product.name)))


@pytest.mark.slow
def test_datacontract_lint_accepts_exports(run, owner, seller, product, tmp_path):  # noqa: F811
    program = programs_of("datacontract", "datacontract-cli==1.2.8") / "datacontract"
    stream = owner.stream(schema={"properties": {"state": {"enum": ["paid"]}}, "required": ["state"]})
    owner.send(stream, [{"state": "paid", "at": "2026-01-01", "items": [{"sku": "a"}]}])
    seller.sql(f"CREATE TABLE marts.types AS SELECT {TYPES}")
    seller.products.publish("more", stream, "marts.types", service_levels={"freshness_hours": 0.5})
    seller.contracts.put("orders", SAMPLE)
    exports = [run("contracts", "export", *each).out for each in (("more", "orders"), ("more", "types"), ("orders",))]

    def lint(number, text):
        (tmp_path / f"{number}.yaml").write_text(text)
        quiet = {"PATH": os.defpath, "HOME": str(tmp_path), "DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true"}
        return subprocess.Popen([program, "lint", f"{number}.yaml"], cwd=tmp_path, env=quiet)

    started = [
        lint(*each) for each in enumerate([*exports, exports[0].replace("logicalType: string", "logicalType: text")])
    ]
    assert [each.wait() for each in started] == [0, 0, 0, 1]


def test_a_fraction_is_no_integer_and_a_query_may_end_in_a_comment(seller, product):
    document = seller.contracts.export("orders")
    document["schema"][0]["properties"][0]["quality"] = [
        {"name": "listed", "metric": "invalidValues", "arguments": {"validValues": [0, 1, 2.0, 2.6]}, "mustBe": 0},
        {"name": "counted", "type": "sql", "query": "SELECT count(*) FROM {object}; -- all", "mustBe": 4},
    ]
    seller.contracts.put("orders", document)
    found = {each.name: each for each in seller.contracts.check("orders")[0].checks}
    assert (found["listed"].value, found["counted"].state) == (1, "passed")
