"""A shared table against one's own: by SQL, and through the official Delta Sharing client."""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from bench.product import product
from bench.queries import fill, timed
from bench.report import Figure
from tests.environments import programs_of

ROWS = 2_000_000
RUNS = 15
QUERIES = {
    "group-by": "SELECT status, count(*), sum(total) FROM {} GROUP BY ALL ORDER BY ALL",
    "top ten": "SELECT _id, total FROM {} ORDER BY total DESC, _id LIMIT 10",
}
# The owner fetches the same columns as Parquet, and has pandas take them in the same way.
CLIENTS = """
import io, json, sys, time, delta_sharing, pyarrow.parquet, requests
shared, url, token, sql = sys.argv[1:]
def own():
    answer = requests.post(url, json={"sql": sql, "format": "parquet"}, headers={"Authorization": f"Bearer {token}"})
    return pyarrow.parquet.read_table(io.BytesIO(answer.content)).to_pandas(use_threads=False)
seconds, sizes = [[], []], set()
for _ in range(5):
    for side, read in enumerate((lambda: delta_sharing.load_as_pandas(shared), own)):
        started = time.perf_counter()
        sizes.add(read().shape)
        seconds[side].append(time.perf_counter() - started)
assert len(sizes) == 1, sizes
print(json.dumps(seconds))
"""


def shared_reads(events, _path):
    with product() as fondaco, tempfile.TemporaryDirectory() as folder:
        stream = fondaco.new_stream()
        fill(fondaco, stream, events, max(ROWS, len(events)))
        fondaco.call("PUT", "/shares/orders", {"tables": [stream]})
        bank = fondaco.call("POST", "/recipients", {"name": "bank", "shares": ["orders"]})

        def ask(sql, token):
            answer = fondaco.http.post("/sql", json={"sql": sql}, headers={"Authorization": f"Bearer {token}"})
            return answer.raise_for_status().json()["rows"]

        for name, sql in ((name, sql.format(stream)) for name, sql in QUERIES.items()):
            runs = [[timed(lambda: ask(sql, each)) for each in (bank["token"], fondaco.token)] for _ in range(RUNS)]  # noqa: B023
            assert all(theirs[1] == own[1] for theirs, own in runs)
            theirs, own = (median(run[side][0] for run in runs[1:]) for side in (0, 1))
            yield _figure(f"{name} by another tenant, time against the owner's", theirs, own, 1.1)

        (profile := Path(folder) / "bank.share").write_text(json.dumps(bank["profile"]))
        shared = f"{profile}#{stream.replace('.', '-orders.', 1)}"
        python = programs_of("delta-sharing", "delta-sharing==1.4.2") / "python"
        command = [python, "-c", CLIENTS, shared, f"{fondaco.http.base_url}sql", fondaco.token, f"FROM {stream}"]
        theirs, own = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, env={}).stdout)
        yield _figure("sharing client, first read, time against the owner's export", theirs[0], median(own), None)
        yield _figure("sharing client, time against the owner's export", median(theirs[1:]), median(own), 1.1)


def _figure(measure, theirs, own, must):
    return Figure(measure, theirs / own, "×", f"{theirs * 1000:,.0f} ms against {own * 1000:,.0f} ms", must, None, True)
