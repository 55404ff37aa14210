"""Reads CSV and TSV files. What is ambiguous or broken is refused, with its line and cause."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from crowdwise.errors import InvalidError

Value = int | float | str | None

_SEPARATORS = ",\t;|"
_ROWS_SAMPLED = 50
_COLUMNS_SHOWN = 12
_LONGEST_FIELD = 2**31 - 1

_TO_ASCII = str.maketrans("０１２３４５６７８９．－−", "0123456789.--")
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_CODE = re.compile(r"0[0-9]+")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+([eE][+-]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_FORMATTED_NUMBER = re.compile(
    r"[-+($€£¥\s]*([0-9]+|[0-9]{1,3}([\s,.'’][0-9]{3})+)([.,][0-9]+)?[-)%$€£¥\s]*"
)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[Row]
    separator: str

    def fault(self, row: int, cause: str) -> InvalidError:
        """An error that points at the row with this index."""
        return _fault(self.name, self.rows[row].line, cause)

    def find(self, *names: str) -> str | None:
        """The column called by the first of these names that occurs, whatever its case."""
        for name in names:
            if name in self.columns:
                return name
            matches = [column for column in self.columns if _folded(column) == _folded(name)]
            if len(matches) > 1:
                raise InvalidError(f"{self.name}: {name!r} could be any of the columns {matches}")
            if matches:
                return matches[0]
        return None

    def require(self, *names: str) -> str:
        if column := self.find(*names):
            return column
        shown = ", ".join(repr(column[:40]) for column in self.columns[:_COLUMNS_SHOWN])
        more = len(self.columns) - _COLUMNS_SHOWN
        raise InvalidError(
            f"{self.name} has no column {' or '.join(map(repr, names))}; its first row names "
            + (f"{shown} and {more} more" if more > 0 else shown)
        )

    def texts(self, column: str) -> list[str | None]:
        """The cells as written; None for a blank."""
        position = self.columns.index(column)
        return [cells[position] if cells[position].strip() else None for _, cells in self.rows]

    def names(self, column: str) -> list[str]:
        """Ids, classes and the like: always text, trimmed, and never blank."""
        texts = self.texts(column)
        if None in texts:
            raise self.fault(texts.index(None), f"the column {column!r} is blank")
        return [text.strip() for text in texts if text]

    def values(self, column: str) -> list[Value]:
        """Numbers where the column is mostly numbers, and otherwise text; None for a blank.

        A word among numbers, such as NA, stays text. So does a whole column of codes like 007.
        """
        cells = [text and text.strip() for text in self.texts(column)]
        filled = {row: cell.translate(_TO_ASCII) for row, cell in enumerate(cells) if cell}
        numerals = {row: cell for row, cell in filled.items() if _is_numeral(cell)}
        if 2 * len(numerals) < len(filled) or any(map(_CODE.fullmatch, numerals.values())):
            return list(cells)
        numbers = self._numbers(column, numerals)
        return [numbers.get(row, cell) for row, cell in enumerate(cells)]

    def _numbers(self, column: str, numerals: dict[int, str]) -> dict[int, int | float]:
        marked = {row: cell for row, cell in numerals.items() if "," in cell or "." in cell}
        has_commas = all("," in cell for cell in marked.values())
        # Semicolons separate the cells in countries where 1.234 is over a thousand.
        if (has_commas or self.separator == ";") and _may_all_be_thousands(list(marked.values())):
            row, cell = next(iter(marked.items()))
            raise self.fault(
                row,
                f"{cell!r} in the column {column!r} could be thousands or a decimal; save the "
                "file with commas between cells, decimal points and no thousands separators",
            )
        numbers = {row: _number(cell, has_commas) for row, cell in numerals.items()}
        for row, number in numbers.items():
            if number is None:
                raise self.fault(
                    row,
                    f"{numerals[row]!r} in the column {column!r} is not a plain number; "
                    "write it like -1234.5, with no thousands separator or unit",
                )
        return {row: number for row, number in numbers.items() if number is not None}


def read_table(path: Path) -> Table:
    """Reads a UTF-8 file whose first row names the columns. Empty rows are left out."""
    name = str(path)
    text = _read_text(path)
    # The default limit would refuse a long document; it can only be set for the whole process.
    csv.field_size_limit(_LONGEST_FIELD)
    separator = _separator(name, text)
    rows = list(_rows(name, text, separator))
    if len(rows) < 2:
        raise InvalidError(f"{name} needs a row of column names and at least one row of data")
    header, *body = rows
    named = _named_columns(name, header)
    for row in body:
        _check_row(name, header, row)
    kept = [Row(line, [cells[position] for position in named]) for line, cells in body]
    return Table(name, list(named.values()), kept, separator)


def _fault(name: str, line: int, cause: str) -> InvalidError:
    return InvalidError(f"{name}, line {line}: {cause}")


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name.strip().casefold())


def _is_numeral(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in (_NUMBER, _DECIMAL_COMMA, _FORMATTED_NUMBER))


def _may_all_be_thousands(cells: list[str]) -> bool:
    return bool(cells) and all(map(_MAYBE_THOUSANDS.fullmatch, cells))


def _number(cell: str, decimal_comma: bool) -> int | float | None:
    if _INTEGER.fullmatch(cell):
        return int(cell)
    if decimal_comma and _DECIMAL_COMMA.fullmatch(cell):
        return float(cell.replace(",", "."))
    return float(cell) if _NUMBER.fullmatch(cell) else None


def _read_text(path: Path) -> str:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _fault(str(path), line, "this is not UTF-8 text; save it as CSV UTF-8") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise _fault(str(path), line, "there is a NUL character; save the file as CSV UTF-8")
    return text


def _rows(name: str, text: str, separator: str, strict: bool = True) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        cause = 'a quoted cell is not closed properly; write a quote inside one as ""'
        raise _fault(name, line, cause) from error


def _separator(name: str, text: str) -> str:
    """The one that splits the header, and the most of the first rows in the same way."""
    fits: dict[str, tuple[int, int]] = {}
    for separator in _SEPARATORS:
        sample = islice(_rows(name, text, separator, strict=False), _ROWS_SAMPLED)
        widths = [len(row.cells) for row in sample]
        if widths and widths[0] > 1:
            fits[separator] = (widths.count(widths[0]), widths[0])
    best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise InvalidError(
            f"{name}: the cells could be separated by {' or '.join(map(repr, best))}; "
            "put the column names in quotes"
        )
    return best[0] if best else ","


def _named_columns(name: str, header: Row) -> dict[int, str]:
    named = {position: cell.strip() for position, cell in enumerate(header.cells) if cell.strip()}
    for column, count in Counter(named.values()).items():
        if count > 1:
            cause = f"{count} columns are named {column!r}; the first row must name each column"
            raise _fault(name, header.line, cause)
    return named


def _check_row(name: str, header: Row, row: Row) -> None:
    width = len(header.cells)
    if row.cells == header.cells:
        raise _fault(name, row.line, "the column names are repeated; remove this row")
    needed = max(position for position, cell in enumerate(header.cells, 1) if cell.strip())
    if len(row.cells) < needed or any(cell.strip() for cell in row.cells[width:]):
        raise _fault(
            name,
            row.line,
            f"this row has {len(row.cells)} cell(s) where the header on line {header.line} has "
            f"{width}; remove any title or note, and quote cells that contain the separator",
        )
    for position, (column, cell) in enumerate(zip(header.cells, row.cells, strict=False), 1):
        if cell.strip() and not column.strip():
            raise _fault(
                name,
                row.line,
                f"column {position} has a value but no name on line {header.line}; "
                "name or remove the column, or remove any title above the header",
            )
