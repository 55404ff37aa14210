"""A file as named columns. What is ambiguous or broken is refused, with its row and cause."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from crowdwise.errors import InvalidError
from crowdwise.formats.reading import limits, numerals
from crowdwise.formats.reading.files import read_grid
from crowdwise.formats.reading.grid import Cell, Row, Rows, cell_text, is_blank
from crowdwise.formats.reading.header import INDEX_COLUMN
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.formats.reading.vocabulary import folded, listed
from crowdwise.progress import Report
from crowdwise.schemas.imports import ImportOptions

Value = int | float | str | None
Derived = TypeVar("Derived")


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: Rows
    unit: str
    """What a row's `line` counts."""
    separator: str | None
    decimal: str | None
    typed: bool
    """The format tells numbers from text, so text that looks like a number stays text."""
    notes: list[str]
    gap: str | None = None
    """What the file's writer puts for a missing value, where it leaves no blank."""

    def where(self, row: int) -> str:
        return f"{self.unit} {self.rows.lines[row]}"

    def place(self, row: int) -> str:
        return f"{self.name}, {self.where(row)}"

    def places(self, lines: Chunks[int]) -> Chunks[str]:
        start = f"{self.name}, {self.unit} "
        return lines.map(lambda line: f"{start}{line}")

    def fault(self, row: int, cause: str) -> InvalidError:
        """An error that points at the row with this index."""
        return InvalidError(f"{self.place(row)}: {cause}")

    def find(self, *names: str) -> str | None:
        """The column called by the first of these names that occurs, whatever its case."""
        for name in names:
            if name in self._positions:
                return name
            matches = self._by_folded_name.get(folded(name), [])
            if len(matches) > 1:
                raise InvalidError(f"{self.name}: {name!r} could be any of the columns {matches}")
            if matches:
                return matches[0]
        return None

    def require(self, *names: str) -> str:
        if column := self.find(*names):
            return column
        raise InvalidError(
            f"{self.name} has no column {' or '.join(map(repr, names))}; "
            f"its first row names {listed(self.columns)}"
        )

    def cells(self, column: str) -> Chunks[Cell]:
        return self.rows.columns[self._positions[column]]

    def spooled(self, values: Iterable[Derived]) -> Chunks[Derived]:
        """For what is derived from a column, and will be read beside the others."""
        return values if isinstance(values, Chunks) else Spool(values, len(self.columns) or 1)

    def with_columns(
        self, added: Mapping[str, Iterable[Cell]], without: Collection[str] = ()
    ) -> "Table":
        """A column that the table has already keeps its place."""
        kept = {column: self.cells(column) for column in self.columns if column not in without}
        columns = kept | {column: self.spooled(cells) for column, cells in added.items()}
        limits.check_shape(self.name, len(self.rows), len(columns))
        rows = Rows(self.rows.lines, list(columns.values()))
        return replace(self, columns=list(columns), rows=rows)

    def with_rows(self, rows: Iterable[Row], columns: list[str] | None = None) -> "Table":
        columns = self.columns if columns is None else columns
        kept = Rows.of(islice(rows, limits.most_rows(len(columns)) + 1), len(columns))
        limits.check_shape(self.name, len(kept), len(columns))
        return replace(self, columns=columns, rows=kept)

    def with_note(self, note: str) -> "Table":
        return replace(self, notes=[*self.notes, note])

    def texts(self, column: str) -> Chunks[str | None]:
        """The cells as written; None for a blank."""
        return self.cells(column).map(lambda cell: None if is_blank(cell) else cell_text(cell))

    def names(self, column: str) -> list[str]:
        """Ids, classes and the like: always text, trimmed, and never blank."""
        texts = list(self.texts(column))
        if None in texts:
            raise self.fault(texts.index(None), f"the column {column!r} is blank")
        return [text.strip() for text in texts if text]

    def as_written(self, column: str) -> Chunks[Value]:
        """Text and the format's own numbers and booleans, untouched; None for an empty cell."""
        return self.cells(column).map(
            lambda cell: cell if isinstance(cell, (int, float)) else cell_text(cell) or None
        )

    def values(self, column: str) -> Chunks[Value]:
        """Numbers where the column is mostly numbers, and otherwise text; None for a blank.

        A word among numbers, such as NA, stays text. So does a whole column of codes like 007.
        """
        written = self.as_written(column)
        if self.typed:
            return written
        cells = written.map(lambda cell: (cell.strip() or None) if isinstance(cell, str) else cell)

        def complaint(row: int, cause: str) -> InvalidError:
            return self.fault(row, f"{cells[row]!r} in the column {column!r} {cause}")

        if not (found := numerals.numerals_among(cells)):
            return cells
        numbers = numerals.parse(found, self.decimal, lambda: self._point_in_doubt, complaint)
        pairs = zip(numbers, cells, strict=True)
        return self.spooled(cell if number is None else number for number, cell in pairs)

    @cached_property
    def _point_in_doubt(self) -> bool:
        """Semicolons and decimal commas come from countries where 1.234 is over a thousand."""
        cells = chain.from_iterable(self.rows.columns)
        return self.separator == ";" or any(map(numerals.shows_decimal_comma, cells))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column: position for position, column in enumerate(self.columns)}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.columns:
            found.setdefault(folded(column), []).append(column)
        return found


def load_table(
    path: Path, name: str, options: ImportOptions, report: Report = lambda done: None
) -> Table:
    """Reads any format. Messages call the file `name`."""
    grid, rows = read_grid(path, name, options, report)
    return Table(
        name=grid.name,
        columns=grid.columns or [],
        rows=rows,
        unit=grid.unit,
        separator=grid.separator,
        decimal=options.decimal,
        typed=grid.typed,
        notes=grid.notes,
        gap=grid.gap,
    )


def read_table(path: Path) -> Table:
    """For a caller that uses every column, and so must not be given a nameless index."""
    table = load_table(path, str(path), ImportOptions())
    if INDEX_COLUMN in table.columns:
        raise table.fault(0, "column 1 has a value but no name; name or remove the column")
    return table
