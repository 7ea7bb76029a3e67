"""Events from the official client and from dbt, and what is kept of them."""

import gzip
import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client import event_v2 as ol
from openlineage.client.facet_v2 import column_lineage_dataset as columns
from openlineage.client.facet_v2 import sql_job
from sqlalchemy import select

from fondaco import Client
from fondaco.client.errors import FondacoError
from fondaco.lineage.openlineage import reports
from fondaco.lineage.openlineage.schema import reported_edges
from tests.dbt.running import in_project
from tests.environments import programs_of
from tests.harness import refused

NOON = (datetime.now(UTC) - timedelta(days=1)).replace(hour=12, minute=0, second=0, microsecond=0)


def stored(node, user):
    with node.platform.store.read() as db:
        reporter = node.platform.services.tokens.authenticate(user.token)
        return sorted(db.execute(select(reported_edges).filter_by(reporter_id=reporter.id)).all(), key=str)


def edges(node, user):
    found = {f"{row.source_kind} {row.source} > {row.target_kind} {row.target}" for row in stored(node, user)}
    return {each.replace(user.tenant, "T").replace(here(user), "HERE") for each in found}


def here(user):
    return f"postgres://127.0.0.1:{user.pg_port}"


def event(inputs=(), outputs=(), at=NOON, job="load"):
    named = [[{"namespace": space, "name": name} for space, name in each] for each in (inputs, outputs)]
    return {
        "eventTime": at.isoformat(),
        "job": {"namespace": "etl", "name": job},
        "inputs": named[0],
        "outputs": named[1],
    }


def sdk(user):
    return Client(user.url, user.token).openlineage


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_official_client_needs_only_a_url_and_a_key(node, owner, monkeypatch, compression):
    owner.sql("CREATE TABLE totals (total INT)")
    monkeypatch.setenv("OPENLINEAGE_URL", owner.url)
    monkeypatch.setenv("OPENLINEAGE_API_KEY", owner.token)
    transport = {"type": "http", "url": owner.url, "auth": {"type": "api_key", "apiKey": owner.token}}
    client = OpenLineageClient(config={"transport": transport | {"compression": compression}} if compression else None)

    def made_of(namespace, name, field):
        how = [columns.Transformation("DIRECT", description="x = 'needle'")]
        fields = {"Total": columns.Fields([columns.InputField(namespace, name, field, how)])}
        return {"columnLineage": columns.ColumnLineageDatasetFacet(fields)}

    totals, at = (here(owner), f"{owner.tenant}.public.totals"), NOON.isoformat()
    job = ol.Job("etl", "load", {"sql": sql_job.SQLJobFacet("SELECT 'needle'")})
    flow = {
        "inputs": [ol.InputDataset("s3://lake", "/sales")],
        "outputs": [ol.OutputDataset(*totals, facets=made_of("s3://lake", "/sales", "amount"))],
    }
    client.emit(
        ol.RunEvent(eventTime=at, eventType=ol.RunState.COMPLETE, run=ol.Run(str(uuid.uuid4())), job=job, **flow)
    )
    client.emit(ol.JobEvent(eventTime=at, job=ol.Job("bi", "chart"), inputs=[ol.InputDataset(*totals)]))
    client.emit(ol.DatasetEvent(eventTime=at, dataset=ol.StaticDataset("bi", "cube", facets=made_of(*totals, "total"))))
    assert edges(node, owner) == {
        "dataset s3://lake/sales > job etl/load",
        "job etl/load > table T.public.totals",
        "dataset_column s3://lake/sales.amount > column T.public.totals.total",
        "table T.public.totals > job bi/chart",
        "table T.public.totals > dataset bi/cube",
        "column T.public.totals.total > dataset_column bi/cube.Total",
    }


def test_a_dataset_is_our_table_only_at_our_address_and_with_the_right(node, owner, stranger):
    owner.sql("CREATE TABLE open (a INT); CREATE TABLE closed (a INT)")
    owner.grant("public.open", stranger.name)
    table, client = f"{owner.tenant}.public.open", sdk(stranger)

    def kinds(namespace, name=table):
        job = uuid.uuid4().hex
        assert client.send(event([(namespace, name)], [(namespace, name)], job=job)).edges == 2
        rows = [row for row in stored(node, stranger) if f"etl/{job}" in (row.source, row.target)]
        return {kind for row in rows for kind in (row.source_kind + ">", ">" + row.target_kind) if "job" not in kind}

    read_only, outside = {"table>", ">dataset"}, {"dataset>", ">dataset"}
    assert kinds(here(owner)) == kinds(client.namespaces().namespace) == read_only
    assert kinds(f"postgresql://LOCALHOST:{owner.pg_port}", f'{owner.tenant}."Open"') == read_only
    assert kinds(here(owner), f"{owner.tenant}.public.closed") == kinds(here(owner), f"{table}_not") == outside
    for elsewhere in ("postgres://127.0.0.1:1", f"postgres://db:{owner.pg_port}", "fondaco://other", "postgres://[:x"):
        assert kinds(elsewhere) == outside
    assert sdk(owner).set_aliases(["postgres://db"]).aliases == ["postgres://db:5432"]
    assert kinds("postgres://db:5432") == outside
    client.set_aliases(["postgres://db"])
    owner.grant(table, stranger.name, "write")
    assert kinds("postgres://db:5432") == {"table>", ">table"}
    with refused("access_denied"):
        owner.new_user("ann").call("PUT", "/openlineage/namespaces", {"aliases": []})


def test_reports_join_the_graph(owner, orders):
    owner.send(orders, [{"items": [{"sku": "a"}]}])
    sdk(owner).send(event([(here(owner), f"{orders}__items")], [("s3://lake", "skus")]))
    graph = Client(owner.url, owner.token).lineage.downstream(orders)
    assert {("job", "etl/load"), ("dataset", "s3://lake/skus")} <= {(each.kind, each.name) for each in graph.nodes}


def test_replays_change_nothing_and_a_table_replaces_what_it_was_taken_for(node, owner):
    made = [(here(owner), f"{owner.tenant}.public.new")]
    start, end = (
        event([("mysql://ann:needle@db?password=needle", "a")], made, NOON + timedelta(hours=n)) for n in (0, 1)
    )
    sdk(owner).send(start)
    owner.sql("CREATE TABLE new (a INT)")
    sdk(owner).send(end)
    first = stored(node, owner)
    assert edges(node, owner) == {"dataset mysql://db/a > job etl/load", "job etl/load > table T.public.new"}
    assert {(row.first_at, row.last_at) for row in first} == {(NOON, NOON + timedelta(hours=1))}
    sdk(owner).send([end, start, end])
    assert stored(node, owner) == first


def test_bad_and_excessive_reports_are_refused_whole(node, owner, monkeypatch):
    client, good = sdk(owner), event([("s3://lake", "a")])
    for bad, reason in (
        ([good, {"eventTime": good["eventTime"]}], "job or a dataset"),
        ([good, good | {"eventTime": 5}], "ISO 8601"),
        ([good, event(at=NOON + timedelta(days=3))], "ahead"),
        (event([("s3://lake", "a\0")]), "name"),
        ([good] * 1001, "1000"),
        (event([("s3://lake", str(n)) for n in range(10_001)]), "10000 edges"),
    ):
        with pytest.raises(FondacoError, match=reason):
            client.send(bad)

    def post(body, **headers):
        answer = owner.http.post("/api/v1/lineage", content=body, headers={"Content-Encoding": "gzip", **headers})
        return answer.json()["code"]

    assert post(gzip.compress(b" " * 9_000_000)) == "body_too_large"
    assert post(json.dumps(good).encode()) == "invalid_encoding"
    assert post(gzip.compress(b"{}"), Authorization="") == "unauthenticated"
    assert not stored(node, owner)

    monkeypatch.setattr(reports, "MAX_TENANT_EDGES", 1)
    assert client.send(good) == client.send(good)
    with pytest.raises(FondacoError, match="Make room"):
        client.send(event([("s3://lake", "b")]))
    assert sdk(owner.new_user("ann")).forget("etl/load").edges == client.forget(before=NOON.date()).edges == 0
    assert client.forget("etl/load").edges == client.send(event([("s3://lake", "b")])).edges == 1


def test_old_edges_expire(node, owner):
    client = sdk(owner)
    assert client.send(event([("s3://lake", "a")], at=NOON - timedelta(days=400))).edges == 0
    client.send([event([("s3://lake", "a")], at=NOON - timedelta(days=days)) for days in (0, 390)])
    reports.Reports(node.platform.store, node.platform.services.openlineage.namespaces, keep_days=380).expire()
    assert [row.day for row in stored(node, owner)] == [NOON.date()]


@pytest.mark.slow
def test_dbt_reports_its_models_as_our_tables(node, owner, orders, tmp_path):
    owner.send(orders, [{"id": 1, "total": 5}])
    output = {"type": "postgres", "schema": "shop", "threads": 1, **owner.pg}
    files = {
        "dbt_project.yml": json.dumps({"name": "shop", "profile": "shop"}),
        "profiles.yml": json.dumps({"shop": {"target": "test", "outputs": {"test": output}}}),
        "models/sources.yml": json.dumps({"sources": [{"name": "sales", "tables": [{"name": "orders"}]}]}),
        "models/staged.sql": "SELECT id, total FROM {{ source('sales', 'orders') }}",
        "models/totals.sql": "{{ config(materialized='table') }} SELECT sum(total) AS total FROM {{ ref('staged') }}",
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    # In dbt's own environment, which saves making a second.
    programs_of("dbt", "dbt-core==1.11.17", "dbt-postgres==1.11.0", "openlineage-dbt==1.54.0")
    in_project(tmp_path, owner, "dbt-ol", "run", OPENLINEAGE_URL=owner.url, OPENLINEAGE_API_KEY=owner.token)
    assert edges(node, owner) >= {
        "table T.sales.orders > job dbt/T.shop.shop.staged",
        "job dbt/T.shop.shop.staged > table T.shop.staged",
        "table T.shop.staged > job dbt/T.shop.shop.totals",
        "job dbt/T.shop.shop.totals > table T.shop.totals",
        "column T.shop.staged.total > column T.shop.totals.total",
    }
    assert not [each for each in edges(node, owner) if "dataset" in each]
    inputs = {
        each["outputs"][0]["name"].split(".")[-1]: [source["name"].split(".")[-1] for source in each["inputs"]]
        for page in sdk(owner).export()
        for each in page.events
        if "outputs" in each
    }
    assert inputs == {"staged": ["orders"], "totals": ["staged"]}
