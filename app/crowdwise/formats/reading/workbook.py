"""Excel's xlsx."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile
from zlib import error as zlib_error

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from crowdwise.errors import InvalidError
from crowdwise.formats.reading.grid import Cell, Grid, is_blank, spooled
from crowdwise.formats.reading.header import ROWS_SEARCHED, known_names
from crowdwise.formats.reading.vocabulary import folded, listed
from crowdwise.formats.reading.workbook_size import check_size
from crowdwise.progress import Report
from crowdwise.schemas.imports import ImportOptions

# zipfile raises RuntimeError for a password and for a compression that it lacks.
_DAMAGE = (CalamineError, BadZipFile, zlib_error, ExpatError, EOFError, RuntimeError, ValueError)
_ROWS_BETWEEN_REPORTS = 10_000


def read_workbook(path: Path, name: str, options: ImportOptions, report: Report) -> Grid:
    try:
        check_size(path, name)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = _candidates(book, name, options.sheet)
            grids = {sheet: _grid(book, sheet, name, report) for sheet in sheets}
    except _DAMAGE as error:
        cause = f"is a damaged workbook ({error}); open it and save it again as xlsx"
        raise InvalidError(f"{name} {cause}") from error
    filled = {sheet: grid for sheet, grid in grids.items() if grid.rows}
    if len(filled) < 2:
        return next(iter(filled.values()), Grid(name, spooled(())))
    chosen = max(filled, key=lambda sheet: _table_likeness(filled[sheet], options))
    others = listed(sheet for sheet in filled if sheet != chosen)
    note = f"The sheet {chosen!r} was read, and not {others}. The option `sheet` chooses another."
    return replace(filled[chosen], name=f"{name}, sheet {chosen!r}", notes=[note])


def _candidates(book: CalamineWorkbook, name: str, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    matches = [wanted] if wanted in names else [n for n in names if folded(n) == folded(wanted)]
    if not matches:
        raise InvalidError(f"{name} has no sheet {wanted!r}; it has {listed(names)}")
    return matches[:1]


def _grid(book: CalamineWorkbook, sheet_name: str, name: str, report: Report) -> Grid:
    sheet = book.get_sheet_by_name(sheet_name)

    def filled() -> Iterator[tuple[int, list[Cell]]]:
        for line, cells in enumerate(sheet.iter_rows() if sheet.start else (), 1):
            if line % _ROWS_BETWEEN_REPORTS == 0:
                report(line / (sheet.total_height + 1))
            if not all(map(is_blank, cells)):
                yield line, list(map(_whole, cells))

    return Grid(name, spooled(filled()), unit="row")


def _whole(cell: Cell) -> Cell:
    """A workbook has no integers. Past 15 digits it has not kept them exactly."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _table_likeness(grid: Grid, options: ImportOptions) -> tuple[bool, bool]:
    """A sort key that prefers a sheet with known column names, then one with several columns."""
    top = grid.rows[:ROWS_SEARCHED]
    return any(known_names(row, options) for row in top), len(top[0].cells) > 1
