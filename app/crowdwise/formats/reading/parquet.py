"""Parquet."""

import json
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crowdwise.errors import InvalidError
from crowdwise.formats.reading import limits
from crowdwise.formats.reading.grid import Cell, CodeName, Grid, is_blank
from crowdwise.formats.reading.header import INDEX_COLUMN
from crowdwise.formats.reading.records import Record, grid_of, spread
from crowdwise.progress import Report

_PANDAS_INDEX = "__index_level_0__"
_ROWS_IN_BATCH = 10_000
_BATCH_BYTES, _CELL_BYTES, _BUFFER_BYTES = 2**24, 50, 2**16
# Arrow cannot read text in these encodings as a dictionary, so it is measured in smaller steps.
_DELTAS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
_ROWS_IN_DELTA_BATCH = 100


def read_parquet(path: Path, name: str, report: Report) -> Grid:
    def filled() -> Iterator[tuple[int, Record]]:
        try:
            for row, record in enumerate(_records(path, name, report), 1):
                if not all(map(is_blank, record.values())):
                    yield row, record
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = str(error).replace(str(path), name).partition("\n")[0]
            raise InvalidError(f"{name} cannot be read as Parquet: {cause}") from error

    return grid_of(name, "row", filled())


def _records(path: Path, name: str, report: Report) -> Iterator[Record]:
    metadata = pq.read_metadata(path)
    _check_stated_size(metadata, name)
    leaves = {metadata.schema.column(index).path for index in range(metadata.num_columns)}
    deltas = {c.path_in_schema for c in _chunks(metadata) if _DELTAS.intersection(c.encodings)}
    batch_size = min(_ROWS_IN_DELTA_BATCH if deltas else _ROWS_IN_BATCH, _rows_that_fit(metadata))
    size = done = 0

    def opened(as_dictionaries: set[str]) -> pq.ParquetFile:
        wanted = list(as_dictionaries - deltas)
        return pq.ParquetFile(
            path,
            metadata=metadata,
            read_dictionary=wanted,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
        )

    # Read as dictionaries, repeated values can be measured before they are copied. But those grow
    # through a row group, so a column of single values is read so only to find its longest.
    with opened(leaves) as probe, opened(leaves - set(probe.schema_arrow.names)) as file:
        names = [INDEX_COLUMN if n == _PANDAS_INDEX else n for n in file.schema_arrow.names]
        if len(set(names)) < len(names):
            raise InvalidError(f"{name}: two columns have the same name")
        kinds = _hugging_face_kinds(file.schema_arrow)
        for group in range(metadata.num_row_groups):
            count = max(1, min(batch_size, _BATCH_BYTES // _longest_repeats(probe, group)))
            for batch in file.iter_batches(count, row_groups=[group], use_threads=False):
                size += sum(map(_unpacked_size, batch.columns))
                limits.check_unpacked(name, size)
                rows = zip(*map(_cells, batch.columns), strict=True)
                for row in rows:
                    yield spread(_named(dict(zip(names, row, strict=True)), kinds))
                done += len(batch)
                report(done / max(done, metadata.num_rows, 1))


def _longest_repeats(file: pq.ParquetFile, group: int) -> int:
    """The most bytes that a row can take from the dictionaries, which come whole with the first."""
    first = islice(file.iter_batches(1, row_groups=[group], use_threads=False), 1)
    columns = (c for batch in first for c in batch.columns if isinstance(c, pa.DictionaryArray))
    return sum(pc.max(pc.binary_length(c.dictionary)).as_py() or 0 for c in columns) or 1


def _rows_that_fit(metadata: pq.FileMetaData) -> int:
    size = sum(c.total_uncompressed_size + _CELL_BYTES * c.num_values for c in _chunks(metadata))
    return max(1, int(_BATCH_BYTES * metadata.num_rows // max(size, 1)))


def _hugging_face_kinds(schema: pa.Schema) -> dict[str, Any]:
    """By column, for those that hold a `ClassLabel` at any depth."""
    try:
        kinds = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"].items()
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        return {}
    return {column: kind for column, kind in kinds if "ClassLabel" in str(kind)}


def _named(cell: Cell, kind: Any) -> Cell:
    """With each class's name in place of its number. -1 stands for no class."""
    kind = kind[0] if isinstance(kind, list) and kind else kind
    if not (kind and isinstance(kind, dict)):
        return cell
    if "_type" in kind and "feature" in kind:
        return _named(cell, kind["feature"])
    if isinstance(cell, list):
        return [_named(member, kind) for member in cell]
    if isinstance(cell, dict):
        return {key: _named(member, kind.get(key)) for key, member in cell.items()}
    names = kind.get("names") if kind.get("_type") == "ClassLabel" else None
    if not (isinstance(names, list) and isinstance(cell, int) and -1 <= cell < len(names)):
        return cell
    return None if cell == -1 else CodeName(names[cell], cell)


def _chunks(metadata: pq.FileMetaData) -> list[pq.ColumnChunkMetaData]:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [group.column(leaf) for group in groups for leaf in range(metadata.num_columns)]


def _check_stated_size(metadata: pq.FileMetaData, name: str) -> None:
    limits.check_shape(name, metadata.num_rows, metadata.num_columns)
    leaves = range(metadata.num_columns)
    if any(metadata.schema.column(leaf).path.count(".") > limits.MAX_NESTING for leaf in leaves):
        raise limits.nested_too_deeply(name)
    chunks = _chunks(metadata)
    limits.check_unpacked(name, sum(chunk.total_uncompressed_size for chunk in chunks))
    limits.check_cells(name, sum(chunk.num_values for chunk in chunks))


def _unpacked_size(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _cells(array: pa.Array) -> list[Cell]:
    if isinstance(array, pa.DictionaryArray):
        array = array.dictionary_decode()
    if pa.types.is_float32(array.type):
        # By way of text, 0.1 stays 0.1 and does not become 0.10000000149.
        array = array.cast(pa.string()).cast(pa.float64())
    cells = array.to_pylist(maps_as_pydicts="lossy")
    is_plain = pa.types.is_string(array.type) or pa.types.is_primitive(array.type)
    return cells if is_plain else list(map(_plain, cells))


def _plain(cell: Cell) -> Cell:
    if isinstance(cell, Decimal):
        return int(cell) if cell == cell.to_integral_value() else float(cell)
    if isinstance(cell, dict):
        return {str(key): _plain(member) for key, member in cell.items()}
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError as error:
            cause = "a column holds binary data; remove it, and send pictures as files in a zip"
            raise ValueError(cause) from error
    return cell
