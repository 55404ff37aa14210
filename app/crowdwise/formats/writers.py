"""Tables written as CSV or JSON Lines, a block at a time."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

ExportFormat = Literal["csv", "jsonl"]
MEDIA_TYPES: dict[ExportFormat, str] = {"csv": "text/csv", "jsonl": "application/x-ndjson"}

_ROWS_IN_BLOCK = 500
# Leading apostrophes are matched too, so that taking one off always gives the text back.
# Spreadsheets in East Asian locales read the full-width signs as the plain ones.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_PLAIN_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


class Table(NamedTuple):
    columns: list[str]
    rows: Iterator[Sequence[Any]]


def encode(table: Table, file_format: ExportFormat) -> Iterator[str]:
    if file_format == "csv":
        yield _csv_lines([table.columns])
    while block := list(islice(table.rows, _ROWS_IN_BLOCK)):
        yield _csv_lines(block) if file_format == "csv" else _json_lines(table.columns, block)


def _spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _csv_lines(rows: Sequence[Sequence[Any]]) -> str:
    lines = io.StringIO()
    csv.writer(lines).writerows([_spreadsheet_cell(value) for value in row] for row in rows)
    return lines.getvalue()


def _json_lines(columns: list[str], rows: Sequence[Sequence[Any]]) -> str:
    # ASCII only: some readers split lines at U+2028 and U+0085.
    return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
