import datetime as dt
import io
import json
import uuid
import zipfile
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fondaco.sources.errors import AmbiguousFile, FileTooLarge, UnreadableFile
from fondaco.sources.formats import json_text
from fondaco.sources.reading import read_events
from tests.harness import ndjson

EVENTS = [{"id": n, "text": 'a"],\\', "nested": [{"é": [n]}, {}]} for n in range(40)]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=2)
    return file.getvalue()


def test_a_sheet_gives_one_kind_to_a_column(read):
    rows = [
        [],
        [None, "Orders"],
        [None, "zip", "price", "day", "at", "paid", "mixed", "took"],
        [None, "00501", 1.234, dt.date(2024, 2, 1), dt.date(2024, 3, 1), True, 1, dt.timedelta(hours=26, seconds=5)],
        [],
        [None, 10115, "2,5", "25.02.2024", dt.datetime.fromisoformat("2024-03-01T10:30"), False, "#DIV/0!"],
    ]
    first, second = read(workbook(data=rows), "upload")
    assert list(first) == rows[2][1:]
    assert list(first.values()) == [
        "00501",
        Decimal("1.234"),
        "2024-02-01",
        "2024-03-01T00:00:00",
        True,
        "1",
        "26:00:05",
    ]
    assert list(second.values()) == [
        "10115",
        Decimal("2.5"),
        "2024-02-25",
        "2024-03-01T10:30:00",
        False,
        "#DIV/0!",
        None,
    ]


def test_lines_are_the_sheets_row_numbers(read):
    book = workbook(data=[[], [], [None, "day"], [None, "01/02/2024"]])
    with pytest.raises(AmbiguousFile, match="Line 4,"):
        read(book)
    assert read(book, header_row=3, date_format="%d/%m/%Y") == [{"day": "2024-02-01"}]


def test_several_filled_sheets_need_a_choice(read):
    book = workbook(March=[["n"], [3]], April=[["n"], [4]])
    with pytest.raises(AmbiguousFile, match=r"'March', 'April'.*--sheet"):
        read(book)
    with pytest.raises(UnreadableFile, match="'March', 'April'"):
        read(book, sheet="May")
    assert read(book, sheet="april") == [{"n": 4}]


def test_a_zip_bomb_is_refused(read):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("xl/workbook.xml", "w") as member:
        for _ in range(130):
            member.write(bytes(2**20))
    with pytest.raises(FileTooLarge, match="times its size"):
        read(file.getvalue())


@pytest.mark.parametrize("whole", [workbook(data=[["n"], [1]]), parquet(n=[1])], ids=["xlsx", "parquet"])
def test_a_file_that_was_cut_short_is_refused(read, whole):
    with pytest.raises(UnreadableFile):
        read(whole[: len(whole) // 2])


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (pa.array([2**64 - 1, 0], pa.uint64()), [2**64 - 1, 0]),
        (pa.array([Decimal("1" * 28 + ".0000000001")], pa.decimal128(38, 10)), [Decimal("1" * 28 + ".0000000001")]),
        (pa.array([0.1, float("nan"), float("-inf")]), [Decimal("0.1"), "NaN", "-Infinity"]),
        (pa.array([b"\xff\x00", b""]), ["/wA=", ""]),
        (pa.array(['"\n\\']).dictionary_encode(), ['"\n\\']),
        (pa.array([dt.date(2024, 3, 1)]), ["2024-03-01"]),
        (
            pa.array([1, 1000], pa.timestamp("ns", "Europe/Rome")),
            ["1970-01-01T00:00:00.000000001Z", "1970-01-01T00:00:00.000001Z"],
        ),
        (pa.array([1500], pa.timestamp("ms")), ["1970-01-01T00:00:01.500"]),
        (pa.array([dt.time(10, 30)]), ["10:30:00.000000"]),
        (pa.array([-5, 1500], pa.duration("ms")), ["-PT0.005S", "PT1.500S"]),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), [str(uuid.UUID(int=1))]),
        (pa.array([[{"a": [1, None]}, None], []]), [[{"a": [1, None]}, None], []]),
        (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), [[1, 2]]),
        (pa.array([[(1, "a"), (2, None)], []], pa.map_(pa.int32(), pa.string())), [{"1": "a", "2": None}, {}]),
        (pa.nulls(1), [None]),
    ],
    ids=lambda each: str(getattr(each, "type", "")),
)
def test_parquet_values_survive(read, stored, expected):
    content = parquet(v=pa.concat_arrays([stored, pa.nulls(1, stored.type), stored]))
    assert [event["v"] for event in read(content)] == [*expected, None, *expected]


def test_parquet_numbers_keep_the_form_that_gives_their_type(tmp_path):
    path = tmp_path / "a.parquet"
    path.write_bytes(parquet(exact=pa.array([Decimal(0)], pa.decimal128(20, 10)), whole=[2.0]))
    assert next(read_events(path)).to_pylist() == ['{"exact":0.0000000000,"whole":2.0}']


@pytest.mark.parametrize("chunk_bytes", [300, 1 << 20])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(EVENTS),
        "\ufeff\n" + json.dumps(EVENTS, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        "[\n" + ",\n".join(map(json.dumps, EVENTS)) + "\n]\n",
        "\n".join(json.dumps(event, indent=2) for event in EVENTS),
        ndjson(EVENTS).decode().replace("\n", "\r\n\n"),
        ndjson(EVENTS).decode().rstrip(),
    ],
    ids=["array", "printed array", "element to a line", "printed objects", "spaced lines", "lines"],
)
def test_json_is_read_in_pieces_whatever_its_layout(read, monkeypatch, text, chunk_bytes):
    monkeypatch.setattr(json_text, "_CHUNK_BYTES", chunk_bytes)
    assert read(text, "upload") == EVENTS


def test_small_json_files(read):
    assert read("[ ]", "a.json") == []
    assert read('{"rows": [\n{"a": 1}\n]}', "a.json") == [{"rows": [{"a": 1}]}]
    assert read('[{"a": "é"}]'.encode("utf-16"), "a.json", encoding="utf-16") == [{"a": "é"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"a": 1},\n{"a": NaN}\n]', "Line 3, in the value"),
        ('[\n{"a": 1},\n{"a": 2', "Line 3: .* cut short"),
        ('[\n{"a": 1},\n]', "Line 3: .* comma too many"),
        ('[{"a": 1}]\n[{"a": 2}]', "the file goes on"),
        ('[{"a": 1},\n 2]', "Line 2: An event must be a JSON object"),
        ('{"a": 1}\n{"a": \n{"a": 3}\n', "Line 2: Not valid JSON"),
        (" \n", "empty"),
    ],
)
def test_broken_json_names_its_line(read, text, message):
    with pytest.raises(UnreadableFile, match=message):
        read(text, "a.json")
