import csv
import gzip
import io
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from fondaco.core.settings import FileSettings, StreamSettings
from fondaco.sources.cells import spellings
from fondaco.sources.errors import AmbiguousFile, FileTooLarge, UnreadableFile
from fondaco.sources.formats import delimited
from fondaco.sources.models import ReadOptions
from fondaco.sources.reading import Reading

PLAIN = "id,name,price\n1,Zoë,1.5\n2,Bob,20\n"
ROWS = [{"id": 1, "name": "Zoë", "price": Decimal("1.5")}, {"id": 2, "name": "Bob", "price": 20}]
SAVED_AS = {
    "plain": PLAIN,
    "semicolons and decimal commas": "id;name;price\n1;Zoë;1,5\n2;Bob;20\n",
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "byte-order mark": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.rstrip(),
    "excel's hint": "sep=:\r\n" + PLAIN.replace(",", ":"),
    "title": "Prices, March\n\n" + PLAIN,
    "padded titles": "Prices,,\nExported:,2024-03-01,\n,,\n" + PLAIN,
    "comment": "# one, two, three, four\n" + PLAIN,
    "empty rows": "\n" + PLAIN.replace("\n", "\n\n,,\n"),
    "empty columns": ",id,,name,price,\n,1,,Zoë,1.5,\n,2,,Bob,20,\n",
    "spaces": 'id, name, price\n1, "Zoë", 1.5\n2, Bob , 20\n',
    "all quoted": '"id","name","price"\n"1","Zoë","1.5"\n"2","Bob","20"\n',
    "repeated header": "id,name,price\n1,Zoë,1.5\n\ufeffid,name,price\n2,Bob,20\n",
    "gzip": gzip.compress(PLAIN.encode()),
    "zstd": pa.compress(PLAIN.encode(), "zstd", asbytes=True),
}


def column(*cells, delimiter=";"):
    return f"k{delimiter}v\n" + "".join(f'x{delimiter}"{cell}"\n' for cell in cells)


def values(events):
    return [event["v"] for event in events]


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(read, way):
    assert read(SAVED_AS[way]) == ROWS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", " -2 "], [1, None, -2]),
        (["0.1234567890123456789012345", ".5"], [Decimal("0.1234567890123456789012345"), Decimal("0.5")]),
        (["1.234,50", "1.234"], [Decimal("1234.50"), 1234]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1 234,5", "1'000"], [Decimal("1234.5"), 1000]),
        (["(1.5)", "2.5-", "\u22123", "1e-05"], [Decimal("-1.5"), Decimal("-2.5"), -3, Decimal("0.00001")]),
        (["TRUE", "false"], [True, False]),
        (["1/2/2024", "25/2/2024"], ["2024-02-01", "2024-02-25"]),
        (["1/2/2024", "2/25/2024 1:05 PM"], ["2024-01-02T00:00:00", "2024-02-25T13:05:00"]),
        (["01.02.2024", "1.2.2024 12:00 am"], ["2024-02-01T00:00:00", "2024-02-01T00:00:00"]),
        (["01/01/2024"], ["2024-01-01"]),
        (["Mar 1, 2024", "September 12, 2024"], ["2024-03-01", "2024-09-12"]),
        (["2024-03-01 10:00:00.25+0100"], ["2024-03-01T10:00:00.25+01:00"]),
    ],
)
@pytest.mark.parametrize("few_cells", [0, 256], ids=["arrow", "re"])
def test_numbers_and_dates_get_one_spelling(read, monkeypatch, few_cells, cells, expected):
    monkeypatch.setattr(spellings, "_FEW_CELLS", few_cells)
    assert values(read(column(*cells))) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["00501", "10115"],
        ["+4930123456", "112"],
        ["4111111111111111", "1"],
        ["12E4", "13"],
        ["192.168.100.200"],
        ["1", "n/a"],
        ["1.5", "1,5"],
        ["30.02.2024", "01.03.2024"],
        ["13/01/2024", "01/13/2024"],
        [" padded ", "back\\slash\ttab\x01"],
    ],
)
@pytest.mark.parametrize("few_cells", [0, 256], ids=["arrow", "re"])
def test_what_is_not_exactly_a_number_or_date_stays_as_written(read, monkeypatch, few_cells, cells):
    monkeypatch.setattr(spellings, "_FEW_CELLS", few_cells)
    assert values(read(column(*cells))) == cells


def test_the_last_row_counts_as_much_as_the_first(read, monkeypatch):
    monkeypatch.setattr(delimited, "_STRETCH_CHARACTERS", 200)
    assert values(read(column(*["1"] * 500, "007"))) == ["1"] * 500 + ["007"]
    assert values(read(column(*["01/02/2024"] * 500, "01/13/2024")))[0] == "2024-01-02"


def test_an_ambiguous_date_names_the_option_that_settles_it(read):
    table = column("01/01/2024", "01/02/2024")
    with pytest.raises(AmbiguousFile, match=r"Line 3, column 'v': '01/02/2024'.*--date-format %d/%m/%Y.*--text 'v'"):
        read(table)
    assert values(read(table, date_format="%d/%m/%Y")) == ["2024-01-01", "2024-02-01"]
    assert values(read(table, date_format="%m/%d/%Y")) == ["2024-01-01", "2024-01-02"]
    assert values(read(table, text=["v"])) == ["01/01/2024", "01/02/2024"]


def test_a_short_year_is_never_guessed(read):
    with pytest.raises(AmbiguousFile, match="--date-format %d/%m/%y"):
        read(column("25/12/99"))
    assert values(read(column("25/12/99"), date_format="%d/%m/%y")) == ["1999-12-25"]
    assert values(read(column("20240301"), date_format="%Y%m%d")) == ["2024-03-01"]


def test_an_ambiguous_number_is_settled_by_an_option_or_by_the_file(read):
    with pytest.raises(AmbiguousFile, match=r"Line 3, column 'v': '1\.234'.*--decimal"):
        read(column("5", "1.234"))
    with pytest.raises(AmbiguousFile, match="'1,234'"):
        read(column("1,234", delimiter=","))
    assert values(read(column("1.234"), decimal=",")) == [1234]
    assert values(read(column("1.234", delimiter=","))) == [Decimal("1.234")]
    assert values(read("w;v\n0,5;1.234\n")) == [1234]


def test_an_undecodable_file_names_the_line_and_the_option(read):
    with pytest.raises(UnreadableFile, match=r"Line 2: the byte sequence EB .*--encoding"):
        read(PLAIN.encode("cp1252"))
    with pytest.raises(UnreadableFile, match="--encoding utf-16"):
        read("a,b\n1,2\n".encode("utf-16-le"))
    for encoding in ("cp1252", "utf-16"):
        assert read(PLAIN.encode(encoding), encoding=encoding) == ROWS


def test_no_value_is_lost_to_its_name_or_to_a_ragged_row(read):
    assert read("a,a,,a_2\n1,2,3,4\n5\n6,7,8,9,10\n") == [
        {"a": 1, "a_3": 2, "column_3": 3, "a_2": 4, "column_5": None},
        {"a": 5, "a_3": None, "column_3": None, "a_2": None, "column_5": None},
        {"a": 6, "a_3": 7, "column_3": 8, "a_2": 9, "column_5": 10},
    ]


def test_a_single_column_is_not_cut_at_its_commas(read):
    assert values(read("v\n1,5\n2,25\n")) == [Decimal("1.5"), Decimal("2.25")]
    assert values(read("v\nDoe, Jo\nRoe, Al\n")) == ["Doe, Jo", "Roe, Al"]
    assert values(read("v\na\nb,c\n")) == ["a", "b,c"]


def test_a_first_row_of_values_is_not_taken_for_names(read):
    with pytest.raises(AmbiguousFile, match=r"'30' looks like a value.*--header-row 0"):
        read("Ann,30\nBob,41\n")
    assert read("Ann,30\n", header_row=0) == [{"column_1": "Ann", "column_2": 30}]
    assert read("a,b\nname,30\nx,1\n", header_row=2) == [{"name": "x", "30": 1}]
    assert read("country,2023\nIT,1\n") == [{"country": "IT", "2023": 1}]


def test_a_stray_quote_never_swallows_rows(read):
    table = 'k,v\n1,"open\n2,b\n3,"again\n'
    with pytest.raises(UnreadableFile, match=r"Line 2: .*--no-quotes"):
        read(table)
    assert values(read(table, quotes=False)) == ['"open', "b", '"again']
    assert values(read('k,v\n1,12" pizza\n')) == ['12" pizza']


def test_the_layout_points_at_rows_that_change_a_column(read, tmp_path):
    table = "Report\n\nk,v\na,1\nb,2\nc,n/a\nd,4,extra\nTotal,7\n"
    assert values(read(table, null=["n/a"], skip_line=[8])) == [1, 2, None, 4]
    reading = Reading(tmp_path / "data.csv", ReadOptions(), FileSettings(), StreamSettings())
    assert [line for batch in reading for line in batch.lines] == [4, 5, 6, 7, 8]
    long_row, total, misfit = reading.layout.notes
    assert long_row.startswith("Line 7 has more cells")
    assert total.startswith("Line 8 looks like a total")
    assert misfit.startswith("Column 'v' is text because of line 6")


@pytest.mark.parametrize("seed", range(6))
def test_random_text_and_its_lines_survive_every_cut(tmp_path, read, monkeypatch, seed):
    monkeypatch.setattr(delimited, "_STRETCH_CHARACTERS", 60)
    chance, ending = random.Random(seed), ["\n", "\r\n", "\r"][seed % 3]
    signs = [*"abcé😀 \\" * 6, ",", '"', "\ufeff", "\u2028", ending]
    file = io.StringIO(newline="")
    writer = csv.writer(file, lineterminator=ending)
    writer.writerow("abc")
    rows, lines = [], []
    for _ in range(300):
        file.write(ending * (chance.random() < 0.1))
        lines.append(file.getvalue().count(ending) + 1)
        rows.append({name: "".join(chance.choices(signs, k=3)) + "x" for name in "abc"})
        writer.writerow(rows[-1].values())
    assert read(file.getvalue()) == rows
    reading = Reading(tmp_path / "data.csv", ReadOptions(), FileSettings(), StreamSettings())
    assert [line for batch in reading for line in batch.lines] == lines


def test_broken_and_explosive_compression_is_refused(read):
    with pytest.raises(UnreadableFile, match="cut short"):
        read(gzip.compress(PLAIN.encode())[:-12])
    with pytest.raises(FileTooLarge, match="times its size"):
        read(gzip.compress(b"\n" * 2**20) * 5000)
