"""The fields of each row's item, from the columns that have those roles."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from crowdwise.formats.importing.entries import Fields
from crowdwise.formats.importing.item_contents import read_contents
from crowdwise.formats.importing.layouts.column_plan import ColumnPlan
from crowdwise.formats.reading.grid import Cell, cell_text, is_blank, unpacked
from crowdwise.formats.reading.spool import Chunks, Spool
from crowdwise.formats.reading.tables import Value
from crowdwise.schemas.contents import TextFormat

_ROWS_AT_ONCE = 50
_BOOLEANS: dict[Value, bool] = {"true": True, "false": False}
_TAG_SEPARATOR = re.compile(r"[,;|]")


class ItemFields:
    """By row, put together anew at each reading.

    What is blank or has its default is left out. `image` is a URL or a file's name.
    """

    def __init__(self, plan: ColumnPlan, text_format: TextFormat | None) -> None:
        image = plan.column("image")
        self._length = len(plan.table.rows)
        self.columns: dict[str, Sequence[Any]] = {
            "text": _texts(plan),
            "features": _named({k: _features(plan, c) for c, k in plan.keys("feature").items()}),
            "image": plan.names(image) if image else (),
            "vector": _vectors(plan),
            "extra": read_extras(plan, plan.keys("extra")),
            "tags": _converted(plan, plan.column("tags"), _tags, "a list of tags"),
            "priority": _converted(plan, plan.column("priority"), _priority, "a whole number"),
            **read_contents(plan, text_format),
        }
        """By field. One that no column gives is empty."""

    def __iter__(self) -> Iterator[Fields]:
        given = {name: iter(values) for name, values in self.columns.items() if values}
        for start in range(0, self._length, _ROWS_AT_ONCE):
            rows: list[Fields] = [{} for _ in range(min(_ROWS_AT_ONCE, self._length - start))]
            for name, values in given.items():
                for fields, value in zip(rows, values, strict=False):
                    if value:
                        fields[name] = value
            yield from rows


def _texts(plan: ColumnPlan) -> Sequence[str]:
    """Several columns become one text, each under its name."""
    columns = {c: plan.table.cells(c).map(cell_text) for c in plan.columns("text")}
    if len(columns) == 1:
        return next(iter(columns.values()))
    if plan.tool:
        columns = {column.removeprefix("fields."): texts for column, texts in columns.items()}
    return Spool(
        "\n\n".join(f"{name}: {text}" for name, text in zip(columns, row, strict=True) if text)
        for row in zip(*columns.values(), strict=True)
    )


def _named(columns: Mapping[str, Iterable[Value]]) -> Chunks[dict[str, Value]]:
    return Spool(
        {name: value for name, value in zip(columns, row, strict=True) if value is not None}
        for row in zip(*columns.values(), strict=True)
    )


def _features(plan: ColumnPlan, column: str) -> Chunks[Value]:
    if not plan.verbatim or plan.table.typed:
        return plan.table.values(column)
    # An export writes numbers and booleans in one way only, so anything else was text.
    written = plan.table.as_written(column)
    return written.map(_exported_value) if plan.table.separator else written


def _exported_value(cell: Value) -> Value:
    for kind in (int, float):
        try:
            if str(number := kind(cell or "")) == cell and math.isfinite(number):
                return number
        except (ValueError, OverflowError):
            continue
    return _BOOLEANS.get(cell, cell)


def read_extras(plan: ColumnPlan, keys: Mapping[str, str]) -> Chunks[dict[str, Value]]:
    """`keys` has the name of each column's."""

    def storable(cell: Value) -> Value:
        return str(cell) if isinstance(cell, float) and math.isinf(cell) else cell

    return _named({key: plan.table.as_written(c).map(storable) for c, key in keys.items()})


def _converted(
    plan: ColumnPlan, column: str | None, convert: Callable[[Cell], Any], what: str
) -> Chunks[Any]:
    def converted(row: int, cell: Cell) -> Any:
        try:
            return None if is_blank(cell) else convert(cell)
        except (ValueError, TypeError, OverflowError) as error:
            cause = f"{cell_text(cell)[:40]!r} in the column {column!r} is not {what}"
            raise plan.table.fault(row, cause) from error

    return Spool(map(converted, count(), plan.table.cells(column) if column else ()))


def _tags(cell: Cell) -> list[str]:
    if isinstance(tags := unpacked(cell), list):
        return [cell_text(tag) for tag in tags if not is_blank(tag)]
    # pandas writes a list into a CSV file as ['a', 'b'].
    text = cell_text(cell).strip()
    parts = re.findall(r"'([^']*)'", text) if text[:2] == "['" else _TAG_SEPARATOR.split(text)
    return [tag.strip() for tag in parts if tag.strip()]


def _priority(cell: Cell) -> int:
    return int(re.sub(r"[.,]0{1,2}$", "", cell_text(cell).strip()))


def _vector(cell: Cell) -> list[float]:
    if isinstance(cell, str):
        cell = cell.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
    return [float(number) for number in cell]


def _vectors(plan: ColumnPlan) -> Chunks[Any]:
    """One column of lists, or a column for each number."""
    columns, table = plan.columns("vector"), plan.table
    if len(columns) > 1:
        rows = zip(*map(table.values, columns), strict=True)
        return Spool(None if set(row) == {None} else list(row) for row in rows)
    vectors = _converted(plan, plan.column("vector"), _vector, "a list of numbers")
    width = next((len(vector) for vector in vectors if vector), 0)
    for row, vector in enumerate(vectors):
        if vector and len(vector) != width:
            raise table.fault(row, f"this vector has {len(vector)} numbers, and others {width}")
    return vectors
