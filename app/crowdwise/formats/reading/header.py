"""Finds the row that names the columns, and checks the rows below against it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from crowdwise.errors import InvalidError
from crowdwise.formats.reading import first_row
from crowdwise.formats.reading.doubts import Unsure
from crowdwise.formats.reading.grid import Grid, Row, Rows, cell_text, is_blank, is_plain_text
from crowdwise.formats.reading.vocabulary import folded, headings, listed
from crowdwise.schemas.imports import ImportOptions

ROWS_SEARCHED = 30
# The name given to the nameless first column in which pandas and R write their index.
INDEX_COLUMN = "column 1"
_LONGEST_NAME = 200
_NUMERAL = re.compile(r"[-+\d.,\s]+")


def known_names(row: Row, options: ImportOptions) -> int:
    short = (cell for cell in row.cells if isinstance(cell, str) and len(cell) <= _LONGEST_NAME)
    return len(headings(options.roles).intersection(map(folded, short)))


def header_index(rows: Sequence[Row], options: ImportOptions) -> int:
    """The first row, unless it is a title and a later one looks more like a header."""
    if options.header_row is not None:
        return 0
    top = rows[:ROWS_SEARCHED]
    known = [known_names(row, options) for row in top]
    best = known.index(max(known))
    if known[best] > 1 or (known[best] and _is_below_title(top, best)):
        return best
    if known[0]:
        return 0
    below_title = (at for at in range(1, len(top) - 1) if _is_below_title(top, at))
    return next((at for at in below_title if _could_name_columns(top[at], top[at + 1 :])), 0)


def split_header(grid: Grid, options: ImportOptions) -> tuple[Grid, Rows]:
    """The grid with its columns named, and its data with a cell for each of them in every row."""
    above = takewhile(lambda row: row.line < (options.header_row or 0), grid.rows)
    rows = grid.rows.after(sum(1 for _ in above))
    start = header_index(rows, options) if rows else 0
    if rows and options.header_row == 0:
        return _without_header(grid)
    if rows and not (start or options.header_row):
        is_data = _is_data(grid, options)
        if is_data is not False:
            grid = replace(grid, notes=[*grid.notes, _doubt(grid, bool(is_data))])
        if is_data:
            return _without_header(grid)
    if len(rows) < start + 2:
        raise InvalidError(f"{grid.name} needs a row of column names and at least one row of data")
    header, body = rows[start], rows.after(start + 1)
    named = _named_columns(grid, header, body)
    fitted = Rows.of(_fitted(grid, header, named, body), len(named))
    title = (
        f"The column names were found on {grid.unit} {header.line}, and what is above was left "
        "out. The option `header_row` chooses another."
    )
    notes = [*grid.notes, title] if start else grid.notes
    return replace(grid, columns=list(named.values()), notes=notes), fitted


def _is_data(grid: Grid, options: ImportOptions) -> bool | None:
    """None where the first row could be either."""
    first, below = grid.rows[0], grid.rows.after(1)
    known = known_names(first, options)
    if known > 1 or (known and len(first.cells) == 1):
        return False
    is_data = first_row.is_data(first, below, is_plain_text(grid.name))
    # A lone known name may be a class, such as "photo".
    return (None if is_data else False) if known else is_data


def _without_header(grid: Grid) -> tuple[Grid, Rows]:
    """A lone column is the text. Others are lettered, as in a spreadsheet."""
    from xlsxwriter.utility import xl_col_to_name

    line, cells = grid.rows[0]
    # Empty cells at the end of a row are no columns, unless a later row fills them.
    used = (at for row in grid.rows for at, cell in enumerate(row.cells) if not is_blank(cell))
    names = [f"column {xl_col_to_name(at)}" for at in range(min(len(cells), max(used) + 1))]
    header = Row(line, names if len(names) > 1 else ["text"])
    rows = _fitted(grid, header, dict(enumerate(header.cells)), grid.rows)
    return replace(grid, columns=header.cells), Rows.of(rows, len(header.cells))


def _doubt(grid: Grid, is_data: bool) -> Unsure:
    line, cells = grid.rows[0]
    shown = listed(map(cell_text, cells), most=3)
    return Unsure(
        "header",
        f"The first {grid.unit} ({shown}) was read as "
        f"{'data, like the rest' if is_data else 'the names of the columns'}. Is that right?",
        f"If not, set the option `header_row` to {line if is_data else 0}.",
        {
            "It is data": {} if is_data else {"header_row": 0},
            "It names the columns": {"header_row": line} if is_data else {},
        },
    )


def _filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row.cells)


def _is_below_title(rows: Sequence[Row], index: int) -> bool:
    if index == 0:
        return True
    widest = max(map(_filled, rows[:index]))
    # Lines are also skipped by a cell with line breaks.
    spans_lines = any("\n" in cell_text(cell) for cell in rows[index - 1].cells)
    set_apart = rows[index].line > rows[index - 1].line + 1 and not spans_lines
    return widest < _filled(rows[index]) or (set_apart and widest <= 2)


def _could_name_columns(row: Row, below: Sequence[Row]) -> bool:
    names = [cell_text(cell) for cell in row.cells if not is_blank(cell)]
    are_words = not any(map(_NUMERAL.fullmatch, names))
    return are_words and len(set(names)) == len(names) >= max(2, *map(_filled, below))


def _named_columns(grid: Grid, header: Row, body: Sequence[Row]) -> dict[int, str]:
    names = [cell_text(cell).strip() for cell in header.cells]
    if not names[0] and not any(is_blank(row.cells[0]) for row in body):
        names[0] = INDEX_COLUMN
    named = {position: name for position, name in enumerate(names) if name}
    for name, count in Counter(named.values()).items():
        if count > 1:
            cause = f"{count} columns are named {name[:40]!r}; the header must name each column"
            raise grid.fault(header.line, cause)
    return named


def _fitted(grid: Grid, header: Row, named: dict[int, str], body: Iterable[Row]) -> Iterator[Row]:
    width = len(header.cells)
    # Mechanical Turk ends each row at its last answer, which comes after the worker.
    is_mturk = {"HITId", "WorkerId"} <= set(named.values())
    shortest = max(at for at in named if named[at] == "WorkerId") + 1 if is_mturk else width
    for row in body:
        if row.cells == header.cells and width > 1:
            raise grid.fault(row.line, "the column names are repeated; remove this row")
        if len(row.cells) == len(named) == width:
            yield row
        else:
            may_be_short = len(row.cells) >= shortest
            cells = row.cells + [""] * (width - len(row.cells)) if may_be_short else row.cells
            _check_row(grid, header, named, Row(row.line, cells))
            yield Row(row.line, [cells[position] for position in named])


def _check_row(grid: Grid, header: Row, named: dict[int, str], row: Row) -> None:
    width, place = len(header.cells), f"{grid.unit} {header.line}"
    if len(row.cells) <= max(named) or not all(map(is_blank, row.cells[width:])):
        raise grid.fault(
            row.line,
            f"this row has {len(row.cells)} cell(s) where the header on {place} has {width}; "
            "remove any title or note, and quote cells that contain the separator",
        )
    for position, cell in enumerate(row.cells):
        if position not in named and not is_blank(cell):
            raise grid.fault(
                row.line,
                f"column {position + 1} has a value but no name on {place}; name or remove the "
                "column, or set the option `header_row` if the names are elsewhere",
            )
