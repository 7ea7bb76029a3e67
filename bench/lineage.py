"""How fast lineage is answered, with a million recorded queries over 25,000 tables."""

import hashlib
import time
from statistics import median

from bench.product import batches_of, product
from bench.queries import TABLES, timed
from bench.report import Figure
from bench.usage import RECORDED, RUNS, multiply_records
from fondaco.app.backends import open_database
from fondaco.core.clock import Clock
from fondaco.core.settings import Settings
from fondaco.core.store import Store, platform_in
from fondaco.governed.derivation import origins_in
from fondaco.tables import catalog, heads
from fondaco.tables.definition import Ancestor, Definition, Origin, Source, TableColumn
from fondaco.tables.names import TableName

FAN_OUT, COLUMNS = 4, ("order_id", "status", "total")
QUESTIONS = {
    "five-hop impact of the most used table": "bench.s0/impact?depth=5&limit=10000",
    "five-hop impact of one of its columns": "bench.s0/impact?depth=5&limit=10000&column=total",
    "five-hop impact of a table further down": "bench.s30/impact?depth=5&limit=10000",
    "upstream, by column": f"bench.s{TABLES - 1}/upstream?depth=10&level=column",
}


def impact(events, _path):
    with product(FONDACO_USAGE__FLUSH_SECONDS="1") as fondaco:
        streams = [fondaco.new_stream(), fondaco.call("PUT", "/streams/bench.t", {})["name"]]
        fondaco.post_batches(fondaco.batch_requests(streams, batches_of(events[:40], 20)))
        fondaco.sql("SELECT s0.status, t.total FROM bench.s0 JOIN bench.t USING (order_id) WHERE s0.total > 5")
        time.sleep(5)
        multiply_records(fondaco.data)
        derive_tables(fondaco.data, TABLES)
        # The first answer waits for the index, and the pause for what follows the writes.
        fondaco.call("GET", "/lineage/bench.s1/upstream")
        time.sleep(5)
        assert fondaco.sql("SELECT count(*) FROM system.table_uses")[0][0] > 2 * RECORDED
        for name, route in QUESTIONS.items():
            runs = [timed(lambda: fondaco.call("GET", f"/lineage/{route}")) for _ in range(1 + RUNS)]  # noqa: B023
            answer, took = runs[-1][1], median(seconds for seconds, _ in runs[1:]) * 1000
            assert "limit" not in answer.pop("cut_by")
            detail = ", ".join(f"{len(found):,} {key}" for key, found in answer.items() if found)
            yield Figure(f"lineage: {name}", took, " ms", detail, 300, None, True)


def derive_tables(data, count):
    """A tree under the stream, with the most used tables nearest to it.

    They are published as CREATE TABLE AS would publish them, but with no files. The server indexes them by itself.
    """
    store = Store(open_database(Settings(data=data), "control"), Clock())
    with store.read() as db:
        stream = catalog.find(db, TableName("main", "bench", "s0"))
    made = [(stream, {name: [Origin(Ancestor.of(stream), "", name, (name,), "copy")] for name in COLUMNS})]
    for first in range(1, count, 500):
        with store.transaction() as tx:
            for number in range(first, min(first + 500, count)):
                made.append(_derive(tx, number, *made[(number - 1) // FAN_OUT]))
    store.database.close()


def _derive(tx, number, source, origins):
    owner_id = source.owner_id
    table = catalog.create(
        tx,
        TableName("main", "bench", f"s{number}"),
        # As the copied records have it.
        id=hashlib.md5(str(number).encode(), usedforsecurity=False).hexdigest()[:20],
        tenant_id=source.tenant_id,
        owner_id=owner_id,
        kind="table",
        description="",
        history_days=7,
    )
    columns = tuple(TableColumn(name, "VARCHAR", "string", origins=tuple(origins[name])) for name in COLUMNS)
    definition = Definition(columns, (Source(Ancestor.of(source), owner_id, owner_id),))
    heads.publish(tx, table.id, heads.Head(-1, -1, Definition(())), definition, -1, "create")
    catalog.record(tx, platform_in(table.tenant_id), "table.created", table, kind="table")
    return table, {column.name: origins_in(table, column) for column in columns}
