"""Tables written as CSV, JSON Lines, xlsx or Parquet, without holding them in memory."""

import codecs
import csv
import io
import json
import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from crowdwise.formats.writing.cells import Row, Table, as_text, blocks
from crowdwise.questions.tags import SEPARATOR
from crowdwise.schemas.exports import ExportFormat

MEDIA_TYPES: dict[ExportFormat, str] = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/x-ndjson; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "csv-excel": "text/csv; charset=utf-8",
}

_ROWS_IN_BLOCK = 500
# Leading apostrophes are matched too, so that taking one off always gives the text back.
# Spreadsheets in East Asian locales read the full-width signs as the plain ones.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_PLAIN_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def encode(table: Table, file_format: ExportFormat) -> Generator[bytes, None, None]:
    """A table that the format cannot hold is refused before the first bytes."""
    writers = {"csv": _csv, "jsonl": _json_lines, "xlsx": _xlsx, "parquet": _parquet}
    writers["csv-excel"] = _csv_for_excel
    has_lists = file_format in ("jsonl", "parquet")
    try:
        yield from writers[file_format](table if has_lists else _with_tags_joined(table))
    finally:
        # Unread rows may be holding a connection.
        if isinstance(table.rows, Generator):
            table.rows.close()


def _with_tags_joined(table: Table) -> Table:
    """No tags are written as [], since a blank is no value."""
    places = [at for at, name in enumerate(table.columns) if table.kinds.get(name) == "tags"]

    def joined(row: Row) -> Row:
        cells = list(row)
        for at in places:
            cells[at] = None if row[at] is None else SEPARATOR.join(row[at]) or "[]"
        return cells

    return table._replace(rows=map(joined, table.rows)) if places else table


def _csv(table: Table) -> Iterator[bytes]:
    yield _csv_lines([table.columns])
    yield from map(_csv_lines, blocks(table.rows, _ROWS_IN_BLOCK))


def _csv_for_excel(table: Table) -> Iterator[bytes]:
    """Without a byte-order mark, Excel takes UTF-8 for the computer's own code page."""
    lines = _csv(table)
    yield codecs.BOM_UTF8 + next(lines)
    yield from lines


def spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, bool | list):
        return as_text(value)
    if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _csv_lines(rows: Sequence[Row]) -> bytes:
    lines = io.StringIO()
    csv.writer(lines).writerows([spreadsheet_cell(value) for value in row] for row in rows)
    return lines.getvalue().encode()


def _json_lines(table: Table) -> Iterator[bytes]:
    for block in blocks(table.rows, _ROWS_IN_BLOCK):
        # ASCII only: some readers split lines at U+2028 and U+0085.
        lines = (json.dumps(dict(zip(table.columns, row, strict=True))) + "\n" for row in block)
        yield "".join(lines).encode()


# These two are imported when first used, which keeps the server small.
def _xlsx(table: Table) -> Iterator[bytes]:
    from crowdwise.formats.writing import xlsx_writer

    return xlsx_writer.encode(table)


def _parquet(table: Table) -> Iterator[bytes]:
    from crowdwise.formats.writing import parquet_writer

    return parquet_writer.encode(table)
