"""Files become the table that a relation describes."""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fondaco.engine.errors import InvalidSql, WorkerFailed
from fondaco.engine.models import Column, Part, Relation
from tests.engine.harness import LIMITS, Engine, running_engine

ID, NOTE = Column("id", "BIGINT"), Column("note", "VARCHAR")


@pytest.fixture(scope="module")
def engine(tmp_path_factory) -> Iterator[Engine]:
    with running_engine(tmp_path_factory.mktemp("relations")) as engine:
        yield engine


def write(file: Path, **columns) -> str:
    table = pa.table(columns)
    if file.suffix == ".parquet":
        pq.write_table(table, file, row_group_size=1000, compression="none")
    else:
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write(table)
    return str(file)


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_column_that_a_file_lacks_is_null(engine, tmp_path, format):
    old = write(tmp_path / f"old.{format}", id=[1], hidden=["x"])
    new = write(tmp_path / f"new.{format}", note=["added"], id=[2])
    engine.tables["t"] = Relation((ID, NOTE, Column("never", "DATE")), (Part(format, (old, new)),))
    assert engine.rows("FROM t") == [[1, None, None], [2, "added", None]]
    assert engine.rows("SELECT id FROM t WHERE note IS NULL") == [[1]]
    assert engine.rows("SELECT count(*) FROM t") == [[2]]
    assert engine.rows("SELECT count(never) FROM t") == [[0]]
    with pytest.raises(InvalidSql):
        engine.rows("SELECT hidden FROM t")


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_stored_columns_are_renamed_and_cast(engine, tmp_path, format):
    stored = {"it's": ['{"a": 1}'], "h": [Decimal(10**30 + 1)], "b": [str(10**50 + 1)], "doc": ["other"]}
    columns = (Column("doc", "JSON", "it's"), Column('h"', "HUGEINT", "h"), Column("b", "BIGNUM"))
    engine.tables["t"] = Relation(columns, (Part(format, (write(tmp_path / f"t.{format}", **stored),)),))
    result = engine.json("FROM t WHERE b > 5")
    assert result["columns"] == [{"name": column.name, "type": column.type} for column in columns]
    assert result["rows"] == [['{"a": 1}', 10**30 + 1, 10**50 + 1]]


def test_parts_are_filtered_joined_and_can_be_scanned_twice(engine, tmp_path):
    flushed = Part("parquet", (write(tmp_path / "t.parquet", id=[1, 2]),))
    tail = Part("arrow", (write(tmp_path / "t.arrow", id=[2, 3]),), where="id > 2")
    engine.tables["t"] = Relation((ID,), (flushed, tail))
    assert engine.rows("SELECT a.id FROM t a JOIN t b USING (id) ORDER BY 1") == [[1], [2], [3]]


def test_select_may_read_other_relations(engine, tmp_path):
    wanted = Relation((ID,), (Part("arrow", (write(tmp_path / "wanted.arrow", id=[2]),)),))
    engine.tables["t"] = Relation(
        (ID, NOTE),
        (Part("parquet", (write(tmp_path / "t.parquet", id=[1, 2], note=["a", "b"]),)),),
        select="WITH kept AS (FROM stored SEMI JOIN wanted USING (id)) SELECT upper(note) AS loud FROM kept",
        others={"wanted": wanted},
    )
    assert engine.rows("WITH wanted AS (SELECT 1 AS id) SELECT loud FROM t") == [["B"]]


@pytest.mark.parametrize("parts", [(), (Part("parquet", ()),)])
def test_table_without_files_is_empty(engine, parts):
    engine.tables["t"] = Relation((ID,), parts)
    assert engine.json("FROM t") == {"columns": [{"name": "id", "type": "BIGINT"}], "rows": []}
    assert engine.rows("SELECT count(*) FROM t") == [[0]]


def test_file_names_mean_nothing(engine, tmp_path):
    (tmp_path / "id=9").mkdir()
    file = write(tmp_path / "id=9" / "it's [a]*.parquet", id=[1])
    engine.tables["t"] = Relation((ID,), (Part("parquet", (file,)),))
    assert engine.rows("FROM t") == [[1]]


def test_scans_skip_the_columns_and_row_groups_that_they_do_not_need(engine, tmp_path):
    file = write(tmp_path / "t.parquet", id=range(2000), note=["x"] * 2000)
    # With all but one column chunk destroyed, only a query that skips the others can succeed.
    metadata = pq.read_metadata(file)
    with Path(file).open("r+b") as damaged:
        for group, column in ((0, 0), (0, 1), (1, 1)):
            chunk = metadata.row_group(group).column(column)
            damaged.seek(chunk.dictionary_page_offset)
            damaged.write(b"\xff" * chunk.total_compressed_size)
    tail = Part("arrow", (write(tmp_path / "t.arrow", id=[2000]),), where="id > 1999")
    engine.tables["t"] = Relation((ID, NOTE), (Part("parquet", (file,)), tail))
    assert engine.rows("SELECT count(*) FROM t") == [[2001]]
    assert engine.rows("SELECT sum(id) FROM t WHERE id >= 1999") == [[3999]]
    with pytest.raises(WorkerFailed):
        engine.rows("SELECT sum(id) FROM t")


def test_missing_or_broken_file_is_our_fault_and_its_path_stays_private(engine, tmp_path):
    (tmp_path / "broken.parquet").write_text("not Parquet at all")
    for name in ("missing.parquet", "broken.parquet"):
        engine.tables["t"] = Relation((ID,), (Part("parquet", (str(tmp_path / name),)),))
        with pytest.raises(WorkerFailed) as raised:
            engine.rows("FROM t")
        assert "/" not in str(raised.value)


def test_scratch_is_empty_readable_and_removed(engine):
    async def query():
        async with engine.pool.session("warehouse", LIMITS) as session:
            assert not list(session.scratch.iterdir())
            relation = Relation((ID,), (Part("arrow", (write(session.scratch / "t.arrow", id=[5]),)),))
            await session.analyze("FROM t")
            return session.scratch, [chunk async for chunk in session.run([relation], "csv")]

    scratch, chunks = engine.wait(query())
    assert chunks == [b"id\r\n5\r\n"]
    assert not scratch.exists()
