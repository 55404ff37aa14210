"""A table as Parquet. Rows are buffered on disk, since a column's type depends on them all."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from crowdwise.formats.writing.cells import Kind, Table, as_text, drain

_ROW_GROUP_BYTES = 4 * 1024 * 1024
_EXACT_IN_DOUBLE = 2**53
_EXACT_IN_INT64 = 2**63 - 1

_TYPES: dict[Kind, tuple[Any, Callable[[Any], Any]]] = {
    "text": (pa.string(), as_text),
    "texts": (pa.list_(pa.string()), list),
    "tags": (pa.list_(pa.string()), list),
    "boolean": (pa.bool_(), bool),
    "integer": (pa.int64(), int),
    "number": (pa.float64(), float),
    "money": (pa.decimal128(18, 6), Decimal),
    "time": (pa.timestamp("us", "UTC"), datetime.fromisoformat),
}
# The first that holds all of a column's values is taken; text holds any.
_NARROWEST_FIRST: tuple[Kind, ...] = ("boolean", "integer", "number")


def encode(table: Table) -> Iterator[bytes]:
    with TemporaryFile() as waiting, TemporaryFile() as file:
        kinds = _set_aside(table, waiting)
        types = [_TYPES[kind][0] for kind in kinds]
        schema = pa.schema(list(zip(table.columns, types, strict=True)))
        waiting.seek(0)
        with pq.ParquetWriter(file, schema) as writer:
            for lines in iter(partial(waiting.readlines, _ROW_GROUP_BYTES), []):
                columns = zip(*map(json.loads, lines), strict=True)
                writer.write_batch(pa.record_batch(list(map(_array, columns, kinds)), schema))
        yield from drain(file)


def _set_aside(table: Table, file: IO[bytes]) -> list[Kind]:
    """Writes the rows as JSON Lines, and gives each column's kind."""
    seen: dict[int, set[tuple[Kind, ...]]] = {
        at: set() for at, name in enumerate(table.columns) if name not in table.kinds
    }
    for row in table.rows:
        file.write(json.dumps(row).encode() + b"\n")
        for at, fits in seen.items():
            if row[at] is not None:
                fits.add(_kinds_that_hold(row[at]))
    return [table.kinds.get(name) or _common(seen[at]) for at, name in enumerate(table.columns)]


def _kinds_that_hold(value: Any) -> tuple[Kind, ...]:
    if isinstance(value, bool):
        return ("boolean",)
    if isinstance(value, int) and abs(value) <= _EXACT_IN_INT64:
        return ("integer", "number") if abs(value) <= _EXACT_IN_DOUBLE else ("integer",)
    return ("number",) if isinstance(value, float) else ()


def _common(fits: set[tuple[Kind, ...]]) -> Kind:
    shared = [kind for kind in _NARROWEST_FIRST if all(kind in each for each in fits)]
    return shared[0] if fits and shared else "text"


def _array(values: tuple[Any, ...], kind: Kind) -> Any:
    arrow_type, convert = _TYPES[kind]
    return pa.array([None if value is None else convert(value) for value in values], arrow_type)
