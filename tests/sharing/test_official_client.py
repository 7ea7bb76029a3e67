import json
import subprocess

import pytest

from tests.environments import programs_of

READ_ALL = """
import json, sys, delta_sharing
found = {}
for table in delta_sharing.SharingClient(sys.argv[1]).list_all_tables():
    url = f"{sys.argv[1]}#{table.share}.{table.schema}.{table.name}"
    frame = delta_sharing.load_as_pandas(url)
    found[table.name] = {name: [str(each) for each in frame[name]] for name in frame}
    assert len(delta_sharing.load_as_pandas(url, limit=1)) == min(len(frame), 1)
    assert delta_sharing.get_table_version(url) >= 0
json.dump(found, sys.stdout)
"""
VALUES = {
    "true": "True",
    "255::UTINYINT": "255",
    "18446744073709551615::UBIGINT": "18446744073709551615",
    "12.50::DECIMAL(9, 2)": "12.50",
    "0.1::DOUBLE": "0.1",
    "'é'": "é",
    "'\\xff'::BLOB": "b'\\xff'",
    "DATE '2026-01-02'": "2026-01-02",
    "TIMESTAMP '2026-01-02 03:04:05.678901'": "2026-01-02 03:04:05.678901+00:00",
    "TIMESTAMPTZ '2026-01-02 03:04:05+01'": "2026-01-02 02:04:05+00:00",
    "TIME '03:04:05'": "03:04:05",
    "INTERVAL 3 DAY": "3 days",
    "'00000000-0000-0000-0000-000000000001'::UUID": "00000000-0000-0000-0000-000000000001",
    "'{\"a\":1}'::JSON": '{"a":1}',
    "[1, 2]": "[1 2]",
    "{'a b': TIME '01:00'}": "{'a b': '01:00:00'}",
    "MAP {'k': 1}": "[('k', 1)]",
}


@pytest.mark.slow
def test_it_reads_streams_tables_and_views(owner, client, tmp_path):
    big, huge = "9223372036854775808", "9" * 39
    stream = owner.stream(masks=[{"path": "email"}])
    owner.send(stream, f'{{"id":{big},"huge":{huge},"email":"a@b.example","items":[{{"n":1}},{{"n":2}}]}}'.encode())
    columns = ", ".join(f"{value} AS c{at}" for at, value in enumerate(VALUES))
    owner.sql(f"CREATE TABLE m.kinds AS SELECT {columns}; CREATE TABLE m.nothing AS FROM m.kinds LIMIT 0")
    owner.sql(f'CREATE VIEW m.total AS SELECT sum(n) AS "Sum of n" FROM {stream}__items')
    client.shares.put("all", [stream, "m.kinds", "m.nothing", "m.total"])
    profile = client.shares.create_recipient("bank", shares=["all"]).save(tmp_path / "bank.share")

    python = programs_of("delta-sharing", "delta-sharing==1.4.2") / "python"
    done = subprocess.run([python, "-c", READ_ALL, profile], capture_output=True, text=True, env={})
    assert not done.returncode, done.stderr
    found = json.loads(done.stdout)
    assert [found["orders"][name] for name in ("id", "huge", "email")] == [[big], [huge], ["***"]]
    assert f'"id":{big},"huge":{huge}' in found["orders__raw"]["payload"][0]
    assert found["orders__items"]["n"] == ["1", "2"]
    assert [value for (value,) in found["kinds"].values()] == list(VALUES.values())
    assert found["nothing"] == {name: [] for name in found["kinds"]}
    assert found["total"] == {"Sum of n": ["3"]}
