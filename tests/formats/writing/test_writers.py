import io
import json
import tempfile
import threading
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from crowdwise.errors import TooLargeError
from crowdwise.formats.writing import parquet_writer, xlsx_writer
from crowdwise.formats.writing.cells import Table
from crowdwise.formats.writing.read_ahead import read_ahead
from crowdwise.formats.writing.writers import MEDIA_TYPES, encode

AWKWARD = [
    *("=1+1", "'=1", "-1+1", "-5", "@SUM(A1)", "{=A1}", "\tx", "007", "1e5", "1,5", "2027-01-15"),
    *("NA", "null", "true", "https://example.com", " padded ", 'a,"b"\r\nc', "<r>x</r>", "a&b"),
    *("_x0041_", "bell\x07", "one\u2028two", "日本語 🙂"),
]


def written(file_format, columns, rows, **kinds):
    return io.BytesIO(b"".join(encode(Table(columns, iter(rows), kinds), file_format)))


def sheet(file):
    return CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).to_python()


def test_text_stays_text_in_a_sheet():
    rows = [[text] for text in AWKWARD]
    assert sheet(written("xlsx", ["=header"], rows)) == [["=header"], *rows]
    cells = openpyxl.load_workbook(written("xlsx", ["=header"], rows)).active["A"]
    assert {(c.data_type, c.number_format, c.hyperlink) for c in cells} == {("s", "@", None)}


def test_numbers_lose_no_digit_in_a_sheet_and_money_can_be_summed():
    row = [0.1 + 0.2, 3, True, 12345678901234567, "0.05"]
    [_, back] = sheet(written("xlsx", list("abcde"), [row], e="money"))
    assert back == [0.1 + 0.2, 3, True, "12345678901234567", 0.05]


@pytest.mark.parametrize(
    ("columns", "rows", "cause"),
    [
        (["id", "text"], [["a", "x" * 32_768]], "32,767 characters.*'text'.*row 2 .id 'a'"),
        (["id", "text"], [["a", "🙂" * 16_384]], "32,767 characters"),
        ([str(n) for n in range(16_385)], [], "16,384 columns"),
        (["id"], [["a"], ["b"], ["c"]], "2 rows under its header"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused_before_any_bytes(
    columns, rows, cause, monkeypatch, tmp_path
):
    monkeypatch.setattr(xlsx_writer, "MAX_ROWS", 3)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(TooLargeError, match=cause):
        next(encode(Table(columns, iter(rows)), "xlsx"))
    assert list(tmp_path.iterdir()) == []


def test_a_sheet_may_be_exactly_full(monkeypatch):
    monkeypatch.setattr(xlsx_writer, "MAX_ROWS", 3)
    rows = [["x" * 32_767], ["y"]]
    assert sheet(written("xlsx", ["text"], rows))[1:] == rows


@pytest.mark.parametrize(
    ("values", "arrow_type", "back"),
    [
        ([1, None, 2**60], "int64", [1, None, 2**60]),
        ([1, 2.5], "double", [1.0, 2.5]),
        ([True, None], "bool", [True, None]),
        ([1, 2.5, True, "007"], "string", ["1", "2.5", "true", "007"]),
        ([2**60 + 1, 0.5], "string", [str(2**60 + 1), "0.5"]),
        ([10**30], "string", [str(10**30)]),
        ([None], "string", [None]),
        (AWKWARD, "string", AWKWARD),
    ],
)
def test_a_parquet_column_has_one_type_that_holds_even_its_last_value(
    values, arrow_type, back, monkeypatch
):
    monkeypatch.setattr(parquet_writer, "_ROW_GROUP_BYTES", 1)
    file = pq.ParquetFile(written("parquet", ["x"], [[value] for value in values]))
    column = file.read()["x"]
    assert (str(column.type), column.to_pylist()) == (arrow_type, back)
    assert file.num_row_groups == len(values)


def test_stated_kinds_hold_in_parquet_with_or_without_rows():
    kinds = {"price": "money", "at": "time", "tags": "texts", "confidence": "number"}
    row = ["0.000001", "2027-01-15T12:10:00Z", ["a"], None]
    full = pq.read_table(written("parquet", list(kinds), [row], **kinds))
    at = datetime(2027, 1, 15, 12, 10, tzinfo=UTC)
    assert list(full.to_pylist()[0].values()) == [Decimal("0.000001"), at, ["a"], None]
    assert pq.read_table(written("parquet", list(kinds), [], **kinds)).schema == full.schema


def test_a_list_is_json_in_a_cell():
    rows = [["a", ["x,y", "é"]], ["b", []]]
    assert [row[1] for row in sheet(written("xlsx", ["id", "tags"], rows))[1:]] == [
        json.dumps(["x,y", "é"], ensure_ascii=False),
        "",
    ]
    assert written("csv", ["id", "tags"], rows).read().decode().splitlines()[1:] == [
        'a,"[""x,y"", ""é""]"',
        "b,",
    ]


@pytest.mark.parametrize("file_format", MEDIA_TYPES)
def test_rows_are_let_go_when_a_download_is_abandoned(file_format):
    rows = ([n] for n in range(2000))
    chunks = encode(Table(["n"], rows), file_format)
    assert next(chunks)
    chunks.close()
    assert list(rows) == []


def test_a_file_is_made_to_its_end_though_nobody_takes_it():
    ended = threading.Event()

    def chunks():
        yield from (b"a", b"", b"bc")
        ended.set()

    taken = read_ahead(chunks())
    assert next(taken) == b"a"
    assert ended.wait(30)
    assert list(taken) == [b"", b"bc"]


def test_a_failure_in_the_making_reaches_the_reader():
    taken = read_ahead(b"x" * (1 // n) for n in (1, 0))
    assert next(taken) == b"x"
    with pytest.raises(ZeroDivisionError):
        next(taken)
