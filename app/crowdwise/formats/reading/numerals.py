"""Numbers as people write them. What could mean two things is refused."""

import re
from collections.abc import Callable, Iterable, Iterator

from crowdwise.errors import InvalidError
from crowdwise.formats.reading.spool import Chunks, Spool

_TO_ASCII = str.maketrans("０１２３４５６７８９．－−", "0123456789.--")
_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_CODE = re.compile(r"0[0-9]+")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+([eE][+-]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_FORMATTED_NUMBER = re.compile(
    r"[-+($€£¥\s]*([0-9]+|[0-9]{1,3}([\s,.'’][0-9]{3})+)([.,][0-9]+)?[-)%$€£¥\s]*"
)
_SPACED = re.compile(r"^[+-]?[1-9][0-9]{0,2}([\s'’][0-9]{3})+(?=[.,]|$)")
# By decimal mark.
_THOUSANDS = {
    ".": re.compile(r"^[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(?=\.[0-9]*$|$)"),
    ",": re.compile(r"^[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(?=,[0-9]*$|$)"),
}

# Makes the refusal of a row's cell, from what is wrong with it.
Complaint = Callable[[int, str], InvalidError]


def numerals_among(cells: Iterable[object]) -> Chunks[str | None] | None:
    """By row, the texts that are numbers. None, if the column is mostly words or has codes."""
    found = words = filled = codes = 0

    def numeral(cell: object) -> str | None:
        nonlocal found, words, filled, codes
        filled += cell is not None
        if not isinstance(cell, str):
            return None
        if _PLAIN.fullmatch(cell):
            found += 1
            return cell
        if not _is_numeral(text := cell if cell.isascii() else cell.translate(_TO_ASCII)):
            words += 1
            return None
        found, codes = found + 1, codes + bool(_CODE.fullmatch(text))
        return _SPACED.sub(_digits, text)

    numerals = Spool(map(numeral, cells))
    return numerals if found and 2 * words <= filled and not codes else None


def shows_decimal_comma(cell: object) -> bool:
    """True of 0,5 and 1.234,5, but not of 1,234."""
    if not isinstance(cell, str) or "," not in cell:
        return False
    cell = cell.strip().translate(_TO_ASCII)
    plain = _THOUSANDS[","].sub(_digits, _SPACED.sub(_digits, cell))
    return bool(_DECIMAL_COMMA.fullmatch(plain)) and not _MAYBE_THOUSANDS.fullmatch(cell)


def parse(
    numerals: Chunks[str | None],
    decimal: str | None,
    point_in_doubt: Callable[[], bool],
    complaint: Complaint,
) -> Iterator[int | float | None]:
    """Without `decimal`, the column's own cells must show which mark it is."""
    if decimal := decimal or _mark_beside_thousands(filter(None, numerals)):
        thousands = _THOUSANDS[decimal]
        numerals = numerals.map(lambda cell: cell and thousands.sub(_digits, cell))
    mark = decimal or _evident_mark(numerals, point_in_doubt, complaint)
    for row, cell in enumerate(numerals):
        if (number := _number(cell, mark) if cell else None) is None and cell:
            hint = "" if decimal else " (the option `decimal` allows thousands separators)"
            raise complaint(row, f"is not a plain number; write it like -1234{mark}5{hint}")
        yield number


def _mark_beside_thousands(numerals: Iterable[str]) -> str | None:
    """1,234.5 and 1.234.567 can be read in one way only, and so settle their column."""
    for cell in numerals:
        if cell.count(",") + cell.count(".") > 1:
            return next((mark for mark, form in _THOUSANDS.items() if form.match(cell)), None)
    return None


def _evident_mark(
    numerals: Chunks[str | None], point_in_doubt: Callable[[], bool], complaint: Complaint
) -> str:
    def marked() -> Iterator[tuple[int, str]]:
        return ((row, c) for row, c in enumerate(numerals) if c and ("," in c or "." in c))

    if not (first := next(marked(), None)):
        return "."
    has_commas = all("," in cell for _, cell in marked())
    may_be_thousands = all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in marked())
    if may_be_thousands and (has_commas or point_in_doubt()):
        cause = "could be thousands or a decimal; set the option `decimal` to the decimal mark"
        raise complaint(first[0], cause)
    return "," if has_commas else "."


def _is_numeral(cell: str) -> bool:
    return bool(
        _NUMBER.fullmatch(cell)
        or _DECIMAL_COMMA.fullmatch(cell)
        or _FORMATTED_NUMBER.fullmatch(cell)
    )


def _digits(grouped: re.Match[str]) -> str:
    return re.sub(r"[^-0-9]", "", grouped[0])


def _number(cell: str, mark: str) -> int | float | None:
    if "." not in cell and _INTEGER.fullmatch(cell):
        return int(cell)
    if mark == ",":
        cell = "" if "." in cell else cell.replace(",", ".")
    return float(cell) if _NUMBER.fullmatch(cell) else None
