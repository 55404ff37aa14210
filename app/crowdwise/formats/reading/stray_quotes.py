"""Finds a quote that was meant as text, and that has joined several rows into one cell."""

import re
from collections.abc import Iterable
from itertools import islice

from crowdwise.formats.reading.decoding import Text
from crowdwise.formats.reading.doubts import Unsure
from crowdwise.formats.reading.grid import Row

_BREAK = re.compile(r"\r\n?|\n")
_DIGITS = re.compile(r"\d+")


def first_joined(text: Text, rows: Iterable[Row], separator: str) -> Row | None:
    """A row whose every line would do as a row, unless most that span lines are not so."""
    if not any('"' in block for block in text.blocks()):
        return None
    lines, passed = text.lines(), 0
    first, spanning, joined = None, 0, 0
    for row in rows:
        if "\n" in (cells := " ".join(row.cells)) or "\r" in cells:
            start, count = row.line - 1 - passed, len(_BREAK.findall(cells)) + 1
            own = [x.split(separator) for x in islice(lines, start, start + count) if x.strip()]
            passed, spanning = passed + start + count, spanning + 1
            if _are_rows(own, len(row.cells)):
                first, joined = first or row, joined + 1
    return first if 2 * joined >= spanning else None


def _are_rows(lines: list[list[str]], width: int) -> bool:
    starts = {_DIGITS.sub("0", cells[0]) for cells in lines}
    are_numbered = len(starts) == 1 and "0" in starts.pop()
    return all(len(cells) == width or (are_numbered and len(cells) > width) for cells in lines)


def doubt(row: Row, were_joined: bool) -> Unsure:
    done = "as one cell" if were_joined else "as rows of their own"
    readings = {"They are rows of their own": False, "They are one cell": True}
    return Unsure(
        "quotes",
        f"A quote on line {row.line} is closed only on a later line. The lines between were read "
        f"{done}. Is that right?",
        f"If not, set the option `quoted` to {'false' if were_joined else 'true'}.",
        {
            text: {} if quoted == were_joined else {"quoted": quoted}
            for text, quoted in readings.items()
        },
    )
