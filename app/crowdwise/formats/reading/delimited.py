"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from crowdwise.errors import InvalidError
from crowdwise.formats.reading import limits, stray_quotes
from crowdwise.formats.reading.decoding import Text
from crowdwise.formats.reading.first_row import names_a_list
from crowdwise.formats.reading.grid import Grid, Row, is_plain_text, spooled
from crowdwise.formats.reading.header import ROWS_SEARCHED, header_index, known_names
from crowdwise.formats.reading.spool import Chunks
from crowdwise.formats.reading.vocabulary import is_usual_heading
from crowdwise.formats.writing.writers import spreadsheet_cell
from crowdwise.progress import Report
from crowdwise.schemas.imports import ImportOptions

_SEPARATORS = ",\t;|"
# For a file of one column: decoding has refused this character, so it separates nothing.
_NO_SEPARATOR = "\0"
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
# R quotes every name and text, so that a bare NA can only be a missing value.
_QUOTED_HEADER = re.compile(r'("[^"\r\n]*"[,;\t])+"[^"\r\n]*"[\r\n]')
_BARE_NA = re.compile(r"(?<![^,;\t\n])NA(?![^,;\t\r\n])")
_BARE_SEPARATOR = re.compile(r"\t|[,;|](?! )")
_CHARACTERS_SAMPLED = 2 * limits.MAX_FIELD_LENGTH
# A quote that is never closed would otherwise take the rest of the file into memory.
_LONGEST_CELL = 16 * limits.MAX_FIELD_LENGTH


@dataclass(frozen=True)
class _Dialect:
    separator: str
    padded: bool = False
    quoted: bool = True


_Line = tuple[int, list[str]]
_Reader = Callable[[_Dialect], Chunks[Row]]


def read_delimited(text: Text, name: str, options: ImportOptions, report: Report) -> Grid:
    # The default limit would refuse a long document; it can only be set for the whole process.
    csv.field_size_limit(_LONGEST_CELL)
    hint = _EXCEL_HINT.match(text.start(_CHARACTERS_SAMPLED))
    text = text.after(hint.end()) if hint else text
    sample = text.start(_CHARACTERS_SAMPLED)
    dialect = _dialect(sample, name, hint[1] if hint else _SEPARATORS, options)

    def read(dialect: _Dialect) -> Chunks[Row]:
        rows = _rows(text.lines(report), name, dialect, options.header_row)
        return spooled(_within_limits(rows, name))

    if options.quoted is None and dialect.quoted:
        rows, notes = _rows_however_quoted(text, read, dialect)
    else:
        rows, notes = read(replace(dialect, quoted=bool(options.quoted))), []
    if dialect.separator == _NO_SEPARATOR:
        notes += _note_on_unsplit_rows(rows[:ROWS_SEARCHED])
    gap = "NA" if _QUOTED_HEADER.match(sample) and _has_only_bare_na(text) else None
    return Grid(name, rows, separator=dialect.separator, gap=gap, notes=notes)


def _has_only_bare_na(text: Text) -> bool:
    is_bare = any("NA" in line and _BARE_NA.search(line) for line in text.lines())
    return is_bare and not any('"NA"' in line for line in text.lines())


def _note_on_unsplit_rows(rows: list[Row]) -> list[str]:
    """A table with no header cannot be told from the title above it."""
    widths = Counter(len(_BARE_SEPARATOR.findall(row.cells[0])) + 1 for row in rows)
    width, count = widths.most_common(1)[0] if rows else (1, 0)
    note = (
        f"Each line was read as one cell, though most would split into {width}. If they are a "
        "table, remove the lines above it, or give it a row of column names."
    )
    return [note] if width > 1 and count > 2 and 2 * count >= len(rows) else []


def _rows_however_quoted(
    text: Text, read: _Reader, dialect: _Dialect
) -> tuple[Chunks[Row], list[str]]:
    """Tabs and plain lists are often written with no quoting at all."""
    try:
        rows = read(dialect)
    except InvalidError:
        if dialect.separator not in ("\t", _NO_SEPARATOR):
            raise
        rows = read(replace(dialect, quoted=False))
        if len({len(row.cells) for row in rows}) > 1:
            raise
        return rows, ["The file's quotes do not pair up, so they were kept and each line is a row."]
    if not (joined := stray_quotes.first_joined(text, rows, dialect.separator)):
        return rows, []
    if dialect.separator == "\t":
        lines = read(replace(dialect, quoted=False))
        if {len(row.cells) for row in lines} <= {len(row.cells) for row in rows}:
            return lines, [stray_quotes.doubt(joined, were_joined=False)]
    return rows, [stray_quotes.doubt(joined, were_joined=True)]


def _within_limits(rows: Iterable[_Line], name: str) -> Iterator[_Line]:
    widest = allowed = 0
    for count, row in enumerate(rows):
        if count > allowed or len(row[1]) > widest:
            widest = max(widest, len(row[1]))
            limits.check_shape(name, count, widest)
            allowed = limits.most_rows(widest)
        yield row


def _rows(
    lines: Iterator[str], name: str, dialect: _Dialect, first_line: int | None, strict: bool = True
) -> Iterator[_Line]:
    skipped = sum(1 for _ in islice(lines, (first_line or 1) - 1))
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        skipinitialspace=dialect.padded,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        strict=strict,
    )
    line = skipped + 1
    try:
        for cells in reader:
            if (joined := "".join(cells)).strip():
                yield line, list(map(_unescaped, cells)) if "'" in joined else cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error) and skipped + reader.line_num == line:
            raise limits.field_too_long(f"{name}, line {line}") from error
        cause = 'a quoted cell is not closed properly; write a quote inside one as ""'
        raise InvalidError(f"{name}, line {line}: {cause}") from error


def _unescaped(cell: str) -> str:
    """Takes off the apostrophe that an export puts before a would-be formula, and no other."""
    return cell[1:] if cell.startswith("'") and spreadsheet_cell(cell[1:]) == cell else cell


def _dialect(sample: str, name: str, separators: str, options: ImportOptions) -> _Dialect:
    """The separator that gives the best header, and splits the most rows in the same way."""
    fits: dict[_Dialect, tuple[int, int, int]] = {}
    lines = io.StringIO(sample, newline="")
    is_list = is_plain_text(name)
    is_heading = names_a_list if is_list else is_usual_heading
    for separator in separators:
        lines.seek(0)
        rows = _rows(lines, name, _Dialect(separator), options.header_row, strict=False)
        if not (top := list(map(Row._make, islice(rows, ROWS_SEARCHED)))):
            continue
        header, *body = top[header_index(top, options) :]
        known = known_names(header, options)
        is_named = options.header_row or known or any(map(is_heading, header.cells))
        is_list = is_list and not is_named
        if (width := len(header.cells)) > 1 and (is_named or not _is_prose(top, body, name)):
            # Spaces are content, unless the header too has one after its separator.
            dialect = _Dialect(separator, padded=header.cells[1].startswith(" "))
            alike = sum(len(row.cells) == width for row in body)
            fits[dialect] = (known, alike, width)
    best = [dialect for dialect, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        choices = " or ".join(repr(dialect.separator) for dialect in best)
        raise InvalidError(
            f"{name}: the cells could be separated by {choices}; put the column names in quotes"
        )
    return best[0] if best else _Dialect(_NO_SEPARATOR, quoted=not is_list)


def _is_prose(rows: list[Row], body: list[Row], name: str) -> bool:
    """Whether the separator that split these rows is only their punctuation."""
    header = rows[-len(body) - 1]
    is_spaced = all(cell.startswith(" ") for cell in header.cells[1:])
    is_uneven = len({len(row.cells) for row in rows}) > 1
    if not is_plain_text(name):
        return is_spaced and is_uneven and any(len(cell.split()) > 2 for cell in header.cells)
    is_wordy = any(len(cell.split()) > 2 for row in rows for cell in row.cells)
    is_ragged = any(len(row.cells) != len(header.cells) for row in body)
    has_numbers = any(cell.strip()[:1].isdecimal() for row in body for cell in row.cells)
    return is_ragged or (is_spaced and (is_uneven or is_wordy or not has_numbers))
