import argparse
import os
import platform
import tempfile
from pathlib import Path

from bench import (
    advice,
    cluster,
    gate,
    ingest,
    kafka,
    lineage,
    manifests,
    masks,
    pii,
    portal,
    postgres,
    queries,
    search,
    sharing,
    typed,
    usage,
    writes,
)
from bench.report import HEADER
from fondaco.demo.orders import order_events

BENCHMARKS = {
    each.__name__: each
    for each in (
        *(ingest.batches, ingest.untyped_batches, ingest.singles, ingest.spread_batches, ingest.memory),
        *(typed.narrow, typed.wide, typed.aggregates, masks.policies, queries.scan, queries.small_query),
        *(kafka.draining, kafka.kafka_latency, manifests.applying, writes.create_table, postgres.wire),
        *(usage.recording, usage.questions, lineage.impact, advice.clustering, advice.no_advice),
        *(
            pii.scanning,
            pii.other_locales,
            search.searching,
            gate.gate,
            sharing.shared_reads,
            portal.pages,
            cluster.shapes,
        ),
    )
}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description="Fondaco and its peers, side by side.")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--events", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    events = list(order_events(arguments.events, arguments.seed))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.ndjson"
        path.write_bytes(b"\n".join(events) + b"\n")
        size = path.stat().st_size // len(events)
        print(f"{len(events):,} events of {size} bytes; {os.cpu_count()} cores; Python {platform.python_version()}\n")
        print(HEADER, flush=True)
        for name in arguments.names or BENCHMARKS:
            for figure in BENCHMARKS[name](events, path):
                print(figure.row(), flush=True)


if __name__ == "__main__":
    main()
