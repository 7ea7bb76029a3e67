import pyarrow as pa
import pytest

from fondaco.advisor.answers import are_same


def stream_of(*rows):
    table, sink = (
        pa.table([pa.array(column) for column in zip(*rows, strict=True)], ["a", "a"]),
        pa.BufferOutputStream(),
    )
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ([(0.1 + 0.2, "x"), (None, "y")], [(None, "y"), (0.3, "x")], True),
        ([([1], 1), ([2], 2)], [([2], 2), ([1], 1)], True),
        ([(0.3, "x")], [(0.3001, "x")], False),
        ([(1, "x"), (2, "y")], [(2, "x"), (1, "y")], False),
        ([([1, 2], 1)], [([2, 1], 1)], False),
        ([(1, "x")], [(1, "x"), (1, "x")], False),
    ],
)
def test_only_the_order_of_rows_and_rounding_may_differ(one, other, is_same):
    assert are_same(stream_of(*one), stream_of(*other)) is is_same
