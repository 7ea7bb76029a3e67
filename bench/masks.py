"""What a policy costs a query."""

from statistics import median

from bench.product import product
from bench.queries import SCAN_ROWS, fill, timed
from bench.report import Figure

RUNS = 9
UNTOUCHED = "SELECT status, count(*), sum(total) FROM {} GROUP BY ALL ORDER BY ALL"
READS = "SELECT count(DISTINCT {}) FROM {} WHERE gift"
BY_HAND = {
    "redact": "CASE WHEN customer_email IS NOT NULL THEN '***' END",
    "hash": f"left(sha256('{'0' * 32}' || customer_email), 32)",
    "partial": "CASE WHEN length(customer_email) >= 8 THEN '***' || right(customer_email, 4) ELSE '***' END",
}


def policies(events, _path):
    with product() as fondaco:
        stream = fondaco.new_stream()
        fill(fondaco, stream, events, SCAN_ROWS)

        def ratio(method, masked_sql, plain_sql):
            """The same table, with the mask put on and taken off between runs."""
            seconds, answers = ([], []), []
            for _ in range(RUNS):
                for side, sql in enumerate((masked_sql, plain_sql)):
                    masks = [] if side else [{"path": "customer.email", "method": method}]
                    fondaco.call("PUT", f"/streams/{stream}", {"masks": masks})
                    took, rows = timed(lambda: fondaco.sql(sql))  # noqa: B023
                    seconds[side].append(took)
                    answers.append(rows)
            assert all(rows == answers[0] for rows in answers)
            masked, plain = (median(each[1:]) for each in seconds)
            return masked / plain, f"{masked * 1000:.0f} ms against {plain * 1000:.0f} ms"

        value, detail = ratio("hash", UNTOUCHED.format(stream), UNTOUCHED.format(stream))
        yield Figure("no masked column read, time against no policy", value, "×", detail, 1.1, None, True)
        for method, expression in BY_HAND.items():
            value, detail = ratio(method, READS.format("customer_email", stream), READS.format(expression, stream))
            yield Figure(
                f"{method} mask read, time against the expression by hand", value, "×", detail, 1.25, None, True
            )
