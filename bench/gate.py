"""The change gate, on a table that many tenants read."""

from statistics import median

from bench.product import product
from bench.queries import timed
from bench.report import Figure

CONSUMERS, TENANTS, COLUMNS, RUNS = 200, 4, 40, 11


def _as(fondaco, token, path, body):
    return fondaco.http.post(path, json=body, headers={"Authorization": f"Bearer {token}"}).raise_for_status().json()


def gate(_events, _path):
    with product() as fondaco:
        columns = ", ".join(f"range + {each} AS c{each}" for each in range(COLUMNS))
        fondaco.sql(f"CREATE TABLE m.base AS SELECT {columns} FROM range(1000); CREATE VIEW m.shared AS FROM m.base")
        # Each tenant has workers of its own, which would only slow the setting up.
        tenants = [fondaco.call("POST", "/tenants", {"name": f"buyer{each}"})["token"] for each in range(TENANTS)]
        for number in range(CONSUMERS):
            account = _as(fondaco, tenants[number % TENANTS], "/service-accounts", {"name": f"reader{number}"})
            fondaco.call("POST", "/grants", {"table": "m.*", "to": account["principal"]})
            read = ", ".join(f"t.c{each}, v.c{each}" for each in (0, *range(1 + number % 20, 11 + number % 20)))
            _as(
                fondaco, account["token"], "/sql", {"sql": f"SELECT {read} FROM main.m.base t, main.m.shared v LIMIT 1"}
            )
        fondaco.settle()
        detail = f"{CONSUMERS} consumers of a table of {COLUMNS} columns and of a view on it; the whole request"
        for measure, path, statement, status in (
            ("the gate refusing a change", "/sql", "ALTER TABLE m.base DROP COLUMN c0", 409),
            ("the gate passing a change", "/sql", "ALTER TABLE m.base ADD COLUMN added{} INTEGER", 200),
            ("checking a change", "/check", "ALTER TABLE m.base DROP COLUMN c1", 200),
        ):
            seconds = []
            for run in range(RUNS):
                sql = statement.format(run)
                took, answer = timed(lambda: fondaco.http.post(path, json={"sql": [sql] if path == "/check" else sql}))  # noqa: B023
                assert answer.status_code == status, answer.text
                seconds.append(took)
            yield Figure(measure, median(seconds) * 1000, " ms", detail, 200, 100, True)
