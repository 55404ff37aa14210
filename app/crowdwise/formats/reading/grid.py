"""Rows of cells as a file holds them, before any is taken for the header."""

import datetime
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self, overload

from crowdwise.errors import InvalidError
from crowdwise.formats.reading.spool import Chunks, Spool, by_column

# Text in a CSV file. Other formats also have numbers, booleans, dates, lists, objects and None.
Cell = Any


class Row(NamedTuple):
    line: int
    cells: list[Cell]


def spooled(rows: Iterable[tuple[int, list[Cell]]]) -> Chunks[Row]:
    """Rows of any lengths. Plain tuples are several times quicker to store than named ones."""
    return Spool(rows).map(partial(tuple.__new__, Row))


@dataclass(frozen=True)
class Rows(Sequence[Row]):
    """Rows of one length. They are kept by column, since most work is on one column at a time."""

    lines: Chunks[int]
    columns: Sequence[Chunks[Cell]]

    @classmethod
    def of(cls, rows: Iterable[tuple[int, Iterable[Cell]]], width: int) -> "Rows":
        lines, *columns = by_column(((line, *cells) for line, cells in rows), width + 1)
        return cls(lines, columns)

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[Row]:
        return _zipped(self.lines, *self.columns)

    @overload
    def __getitem__(self, at: int) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> list[Row]: ...
    def __getitem__(self, at: int | slice) -> Row | list[Row]:
        if isinstance(at, slice):
            return list(_zipped(self.lines[at], *(column[at] for column in self.columns)))
        return Row(self.lines[at], [column[at] for column in self.columns])

    def after(self, count: int) -> "Rows":
        return Rows(self.lines.after(count), [column.after(count) for column in self.columns])


def _zipped(*columns: Iterable[Cell]) -> Iterator[Row]:
    return (Row(line, cells) for line, *cells in zip(*columns, strict=True))


class CodeName(str):
    """The name of a class that the file stores as a number."""

    code: int

    def __new__(cls, name: object, code: int) -> Self:
        named = super().__new__(cls, name)
        named.code = code
        return named

    def __reduce__(self) -> tuple[Any, ...]:
        return CodeName, (str(self), self.code)


@dataclass(frozen=True)
class Grid:
    name: str
    rows: Chunks[Row]
    """Empty rows are left out."""
    unit: str = "line"
    """What `Row.line` counts."""
    columns: list[str] | None = None
    """Where the format names them, and so has no header among its rows."""
    separator: str | None = None
    typed: bool = False
    gap: str | None = None
    """What the file's writer puts for a missing value, where it leaves no blank."""
    notes: list[str] = field(default_factory=list)

    def fault(self, line: int, cause: str) -> InvalidError:
        return InvalidError(f"{self.name}, {self.unit} {line}: {cause}")


def is_plain_text(name: str) -> bool:
    return name.lower().endswith(".txt")


def is_blank(cell: Cell) -> bool:
    return not cell.strip() if isinstance(cell, str) else cell is None or cell == []


def cell_text(cell: Cell) -> str:
    """The cell as a person would write it: 7 and not 7.0."""
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=cell_text)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)


def without_nan(cell: Cell) -> Cell:
    """pandas writes a missing value as NaN."""
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def unpacked(cell: Cell) -> Cell:
    """The list or object that a table's cell holds as JSON, or else the cell."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    return cell
