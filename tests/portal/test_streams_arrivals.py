from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from fondaco.streams import arrivals
from fondaco.streams.contents import Contents
from fondaco.tables.files import SYSTEM_FIELDS, write_file

SCHEMA = pa.schema(SYSTEM_FIELDS)


@pytest.fixture(scope="module")
def stored(node):
    """Files of several row groups and a tail, with gaps among the ids as after a retraction."""
    random = np.random.default_rng(7)
    ids = np.sort(random.choice(np.arange(1, 500_000), 400_000, replace=False))
    micros = np.sort(random.integers(0, 10**8, len(ids)))
    rows, storage = pa.table([ids, micros], schema=SCHEMA), node.platform.delta.storage
    files = [
        write_file(storage, "arrivals", SCHEMA, [each], "clustered")
        for each in (rows[:300_000], rows[300_000:399_980], rows[399_980:399_995])
    ]
    return storage, Contents(SimpleNamespace(dataset="arrivals"), files, rows[399_995:], ids[-1], True), ids, micros


@pytest.mark.parametrize(("step", "steps"), [(10**6, range(70, 102)), (3 * 10**7, range(5)), (10**5, range(990, 1001))])
def test_counts_are_exact(stored, step, steps):
    storage, contents, _, micros = stored
    assert arrivals.counts_by_step(storage, contents, step, steps) == [(micros // step == at).sum() for at in steps]


@pytest.mark.parametrize("events", [1, 5, 20, 21, 150_000])
def test_the_bound_leaves_out_none_of_the_newest(stored, events):
    _, contents, ids, _ = stored
    assert events <= (ids >= arrivals.start_of_newest(contents, events)).sum() <= events + 60_000
