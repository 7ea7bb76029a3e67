"""Stock dbt-postgres, with four threads, on the project in `shop`."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tests.dbt.running import dbt
from tests.harness import refused

WITH_EMAIL = ("staged", "enriched", "appended", "replaced", "merged", "batched", "by_time", "by_check")
REBUILT = ("staged", "enriched", "replaced", "places")


def order(number, status, day, **more):
    return {"id": number, "email": f"eve{number}@example.com", "status": status, "changed_at": f"{day}T10:00:00"} | more


def write_places(project, count):
    places = "".join(f"{n},O'Place {n}%,{n}.5,2024-03-01,true\n" for n in range(count))
    (project / "seeds" / "places.csv").write_text("id,place,size,since,is_open\n" + places)


@pytest.mark.slow
def test_a_project_builds_twice_is_documented_and_is_built_anew(owner, stranger, tmp_path):
    project = shutil.copytree(Path(__file__).with_name("shop"), tmp_path / "shop")
    (project / "seeds").mkdir()
    write_places(project, 10_000)
    ann, bob = owner.new_user("ann"), owner.new_user("bob")
    orders = owner.stream(masks=[{"path": "email", "unmasked_for": [owner.name]}])
    owner.send(orders, [order(1, "new", "2024-03-01"), order(2, "new", "2024-03-01")])

    def statuses(table):
        return owner.sql(f"SELECT id, status FROM shop.{table} ORDER BY ALL")

    dbt(project, owner, "build")
    assert owner.sql("SELECT count(*), min(place), max(size) FROM shop.places") == [[10_000, "O'Place 0%", 9999.5]]
    for table in WITH_EMAIL:
        owner.grant(f"shop.{table}", bob.name)

    owner.send(orders, [order(2, "paid", "2024-03-02"), order(3, "new", "2024-03-02", coupon="x")])
    write_places(project, 10)
    dbt(project, owner, "build", "docs generate", "source freshness")
    assert owner.column("SELECT count(*) FROM shop.places") == [10]
    for table in ("enriched", "replaced", "merged"):
        assert statuses(table) == [[1, "new"], [2, "paid"], [3, "new"]], table
    for table in ("appended", "batched", "by_time", "by_check"):
        assert statuses(table) == [[1, "new"], [2, "new"], [2, "paid"], [3, "new"]], table
    for table in ("by_time", "by_check"):
        assert owner.sql(f"SELECT id, status FROM shop.{table} WHERE dbt_valid_to IS NOT NULL") == [[2, "new"]]
    assert owner.column("SELECT coupon FROM shop.appended WHERE id = 3") == ["x"]
    assert owner.sql("SELECT DISTINCT COLUMNS('changing|gone'), added FROM shop.replaced") == [[0.5, 1]]
    catalog = json.loads((project / "target" / "catalog.json").read_text())
    enriched = catalog["nodes"]["model.shop.enriched"]
    assert enriched["metadata"]["comment"] == 'It\'s 100% "joined"; $$ stays.'
    assert enriched["columns"]["id"]["comment"] == "The order's number."
    assert catalog["nodes"]["model.shop.staged"]["metadata"]["type"] == "VIEW"
    assert "coupon" in catalog["sources"]["source.shop.sales.orders"]["columns"]

    def check_access(granted_by_dbt):
        for table in WITH_EMAIL:
            assert "eve1@" in str(owner.sql(f"FROM shop.{table}")), table
            for reader in granted_by_dbt.get(table, [bob]):
                seen = reader.sql(f"FROM shop.{table}")
                assert len(seen) >= 3
                assert "@example" not in str(seen).lower(), table

    check_access({"enriched": [ann, bob], "merged": [ann]})
    with refused("table_not_found"):
        bob.sql("FROM shop.merged")

    owner.grant("shop.*", stranger.name)
    shared = " UNION ALL ".join(f"SELECT count(id) FROM {owner.tenant}.shop.{each}" for each in REBUILT)
    assert all(stranger.column(shared))
    with ThreadPoolExecutor() as pool:
        command = "build --full-refresh --exclude-resource-type test unit_test"
        rebuild = pool.submit(dbt, project, owner, command, READER="bob")
        while not wait([rebuild], timeout=0.2).done:
            assert all(stranger.column(shared)), "another tenant finds no gap"
    rebuild.result()
    check_access({"enriched": [bob], "merged": [ann]})
    assert owner.sql("SELECT DISTINCT COLUMNS('changing|added'), gone FROM shop.replaced") == [[1, 1]]
    with refused("table_not_found"):
        ann.sql("FROM shop.enriched")


@pytest.mark.parametrize(
    "sql",
    [
        "create materialized view shop.m as select 1 as id",
        'create index if not exists "i" on shop.t (id)',
        "create table shop.k (id integer primary key)",
    ],
)
def test_what_could_only_be_pretended_is_refused(owner, sql):
    with refused("sql_not_allowed"):
        owner.sql(f"CREATE TABLE shop.t (id INT); {sql}")
