import gc
import re
import socket
from contextlib import ExitStack

import httpx
import pyarrow as pa

from tests.harness import Refused, refused

OPEN_TO_ALL = {"/v1/manifest.schema.json", "/healthz", "/v1/invitations/accept", "/v1/sign-on"}


def test_every_route_refuses_a_missing_or_unknown_token(node):
    paths = httpx.get(f"{node.url}/openapi.json").json()["paths"]
    assert "/v1/streams/{table}/events" in paths
    with httpx.Client(base_url=node.url) as http:
        for path in paths.keys() - OPEN_TO_ALL:
            for method in paths[path]:
                for headers in ({}, {"Authorization": "Bearer fdc_unknown"}):
                    response = http.request(method, re.sub(r"\{\w+\}", "main.a.b", path), headers=headers)
                    assert Refused(response).problem["code"] == "unauthenticated", (method, path)


def test_every_route_that_names_something_refuses_a_stranger(node, owner, stranger, orders):
    """The stranger is an administrator, and is handed the real names and ids of another tenant's things."""
    owner.send(orders, b"{}\nbroken\n")
    robot, group = owner.new_account("thing"), owner.call("POST", "/groups", {"name": "team"})["name"]
    owner.new_user("person")
    owner.call("PUT", "/warehouses/thing")
    owner.call("DELETE", f"/streams/{owner.stream('sales.dropped')}")
    values = {
        "table": orders,
        "tenant": owner.tenant,
        "member": robot.name,
        "grant_id": owner.grant(orders, group)["id"],
    }
    values["product"] = owner.call("PUT", "/products/thing", {"assets": {"thing": {"table": orders}}})["name"]
    values["token_id"] = owner.call("GET", "/tokens")["tokens"][0]["id"]
    bodies = {"retract": {"where": "true"}, "hand-over": {"to": stranger.name}, "recover": {"to": stranger.name}}
    before, tried = owner.call("GET", "/audit"), 0
    for path, methods in httpx.get(f"{node.url}/openapi.json").json()["paths"].items():
        name = "team" if "/groups/" in path else "person" if "/users/" in path else "thing"
        url = re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], name), path)  # noqa: B023
        url = url.replace(".orders", ".dropped") if "dropped" in path else url
        body = bodies.get(path.rpartition("/")[2], {})
        for method in methods if path not in OPEN_TO_ALL else ():
            query = {"target": "duckdb"} if path.endswith("models") else {}
            response = stranger.http.request(method, url, json=body, params=query)
            assert owner.tenant not in response.text or response.is_error, (method, path)
            # These names are one's own tenant's, so there the stranger makes a new one.
            if "{" in path and path.split("/")[2] not in ("warehouses", "shares", "recipients"):
                assert response.is_client_error, (method, path)
                tried += response.status_code in (403, 404)
    with refused("table_not_found"):
        stranger.sql(f"FROM {orders}")
    assert tried > 25
    assert owner.call("GET", "/audit") == before


def test_every_kind_of_error_is_a_problem_document(owner):
    for pattern, method, path, body in [
        ("not_found", "GET", "/nowhere", b""),
        ("method_not_allowed", "GET", "/sql", b""),
        ("invalid_json", "POST", "/sql", b"{"),
        ("invalid_json", "POST", "/sql", b'{"sql": "\\ud800"}'),
        ("invalid_request: sql: Field required", "POST", "/sql", b"{}"),
        ("invalid_json", "POST", "/sql", b'{"sql": "\xff"}'),
        ("invalid_sql", "POST", "/sql", b'{"sql": "SELEC 1"}'),
        ("body_too_large", "POST", "/sql", b" " * 9_000_000),
    ]:
        with refused(pattern):
            owner.call(method, path, content=body)


def test_json_is_understood_under_curls_default_content_type(owner):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = owner.call("POST", "/sql", content=b'{"sql": "SELECT 1 AS n"}', headers=headers)
    assert answer == {"columns": [{"name": "n", "type": "INTEGER"}], "rows": [[1]]}


def test_a_chunked_body_is_taken_and_a_cut_one_is_not(owner, orders):
    assert owner.call("POST", f"/streams/{orders}/events", content=iter([b'{"a":1}\n{"a"', b":2}"]))["accepted"] == 2
    with socket.create_connection(("127.0.0.1", httpx.URL(owner.url).port)) as connection:
        head = f"POST /v1/streams/{orders}/events HTTP/1.1\r\nAuthorization: Bearer {owner.token}\r\n"
        connection.sendall(f"{head}Content-Length: 100\r\n\r\n{{}}\n".encode())
    owner.send(orders, [{}])
    assert owner.column(f"SELECT count(*) FROM {orders}__raw") == [3]


def test_metrics_count_events_and_name_no_tenant(node, owner, orders):
    def accepted():
        return float(re.search(r'events_total\{outcome="accepted"\} (\S+)', node.operator.http.get("/metrics").text)[1])

    before = accepted()
    owner.send(orders, [{}, {}])
    assert accepted() == before + 2
    assert owner.tenant not in node.operator.http.get("/metrics").text
    assert owner.http.get("/metrics").status_code == 403


def test_unfinished_uploads_hold_up_no_other_tenant(start_node):
    node = start_node(streams={"max_in_flight_mb": 4})
    hog, other, body = node.operator.new_tenant(), node.operator, b"{}" + b" " * 2**20
    head = f"POST /v1/streams/{hog.stream()}/events HTTP/1.1\r\nAuthorization: Bearer {hog.token}\r\n"
    with ExitStack() as connections:
        for request in [head] * 6 + ["POST /v1/sql HTTP/1.1\r\n"] * 6:
            connection = connections.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(node.url).port)))
            connection.sendall(f"{request}Content-Length: {len(body) + 1}\r\n\r\n".encode() + body)
        assert connection.recv(12) == b"HTTP/1.1 401"
        assert other.send(other.stream(), body)["accepted"] == 1
        assert other.sql("SELECT 1" + " " * 100_000) == [[1]]


def test_a_refused_body_is_freed_at_once(start_node):
    user = start_node(streams={"max_backlog_mb": 0.001, "flush_seconds": 1000}).operator
    stream, body = user.stream(), b'{"pad":"%s"}\n' % (b"x" * 1000) * 4000
    user.send(stream, body)
    gc.collect()
    gc.disable()
    try:
        before = pa.total_allocated_bytes()
        for _ in range(10):
            with refused("backlog"):
                user.send(stream, body)
        assert pa.total_allocated_bytes() - before < 3 * len(body)
    finally:
        gc.enable()
