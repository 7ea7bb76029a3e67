import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from fondaco.client import InvalidInput, InvalidRequest, TransferCut
from tests.harness import eventually

BIG = 9_007_199_254_740_993
NULLABLE = f"SELECT n, [n] AS ns, 1.10::DECIMAL(30, 2) AS price FROM (VALUES ({BIG}), (NULL)) AS t(n)"
LARGE = "SELECT range AS n, md5(range::VARCHAR) AS text FROM range(100000)"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("18446744073709551615::UBIGINT", 18446744073709551615),
        ("12345678901234567890123456789012345678::HUGEINT", 12345678901234567890123456789012345678),
        ("1234567890123456789012345678.0123456789", Decimal("1234567890123456789012345678.0123456789")),
        ("0.1::DOUBLE + 0.2::DOUBLE", 0.1 + 0.2),
        ("'inf'::DOUBLE", float("inf")),
        ("DATE '2026-01-02'", date(2026, 1, 2)),
        ("'2026-01-02 03:04:05.123456789'::TIMESTAMP_NS", "2026-01-02 03:04:05.123456789"),
        ("'\\xFF'::BLOB", b"\xff"),
        (f"{{'a': [{BIG}, NULL]}}", {"a": [BIG, None]}),
    ],
)
def test_values_arrive_exact(client, expression, value):
    ((found,),) = client.sql(f"SELECT {expression}")
    assert (found, type(found)) == (value, type(value))


def test_parameters_arrive_exact(client):
    price, moment = Decimal("12345678901234567890.123456789"), datetime(2026, 1, 2, 3, 4, 5, 6, UTC)
    result = client.sql("SELECT ?::DECIMAL(38, 9), ?::TIMESTAMPTZ, ?", [price, moment, 2**64 + 1])
    assert result.rows == [(price, moment, 2**64 + 1)]
    assert client.sql("SELECT $a AS a", {"a": "it's"}).dicts() == [{"a": "it's"}]
    with pytest.raises(InvalidInput, match="nan"):
        client.sql("SELECT ?", [float("nan")])


def test_an_empty_result_keeps_its_columns(client):
    result = client.sql("SELECT 1 AS n WHERE false")
    assert (result.rows, [(each.name, str(each.type)) for each in result.columns]) == ([], [("n", "int32")])


def test_dicts_refuse_to_drop_a_column_of_the_same_name(client):
    result = client.sql("SELECT 1 AS n, 2 AS n")
    assert result.rows == [(1, 2)]
    with pytest.raises(InvalidInput, match="Several columns"):
        result.dicts()


def test_a_null_rounds_no_integer_in_a_frame(client):
    result = client.sql(NULLABLE)
    for frame in (result.to_pandas(), result.to_polars()):
        assert [str(each) for each in (frame["n"][0], frame["ns"][0][0], frame["price"][0])] == [f"{BIG}"] * 2 + [
            "1.10"
        ]


def test_a_missing_extra_is_named(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(ImportError, match=r"fondaco\[polars\]"):
        client.sql("SELECT 1").to_polars()


def test_batches_stream_the_whole_result(client):
    sizes = [len(batch) for batch in client.queries.batches(LARGE)]
    assert len(sizes) > 1
    assert sum(sizes) == 100_000


def test_closing_the_batches_stops_the_query(client):
    batches = client.queries.batches("SELECT * FROM range(1000000000000)")
    next(batches)
    assert client.queries.list()
    batches.close()
    eventually(lambda: not client.queries.list())


def test_a_download_takes_its_format_from_the_suffix(client, tmp_path):
    client.queries.download(NULLABLE, "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["n"].to_pylist() == [BIG, None]
    with pytest.raises(InvalidInput, match="format"):
        client.queries.download(NULLABLE, "out.txt")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow"])
def test_a_cut_download_is_an_error_and_leaves_no_file(relayed, relay, tmp_path, suffix):
    relay.faults = [100_000]
    with pytest.raises(TransferCut):
        relayed.queries.download(LARGE, f"out.{suffix}")
    assert list(tmp_path.iterdir()) == []


def test_a_failed_download_keeps_the_earlier_file(client, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises((TransferCut, InvalidRequest)):
        client.queries.download("SELECT if(range < 900000, range, error('late')) FROM range(1000000)", "out.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_cut_result_is_an_error(relayed, relay):
    relay.faults = [2_000_000, 2_000_000]
    with pytest.raises(TransferCut):
        relayed.sql(LARGE)
    with pytest.raises(TransferCut):
        list(relayed.queries.batches(LARGE))
