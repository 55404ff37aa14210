"""A table on its way out, and what its writers share."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from types import MappingProxyType
from typing import IO, Any, Literal, NamedTuple, TypeVar

# Money and times are strings, as in the API. `texts` is a list of strings, and so is `tags`,
# which a spreadsheet gets joined.
Kind = Literal["text", "texts", "tags", "boolean", "integer", "number", "money", "time"]
Row = Sequence[Any]
Entry = TypeVar("Entry")

CHUNK_BYTES = 256 * 1024


class Table(NamedTuple):
    """Its cells are JSON values."""

    columns: list[str]
    rows: Iterator[Row]
    kinds: Mapping[str, Kind] = MappingProxyType({})
    """By column. Where a format needs one that is not given, the values decide."""


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value in (None, []) else json.dumps(value, ensure_ascii=False)


def blocks(entries: Iterable[Entry], size: int) -> Iterator[list[Entry]]:
    rest = iter(entries)
    while block := list(islice(rest, size)):
        yield block


def drain(file: IO[bytes]) -> Iterator[bytes]:
    """The whole of a temporary file, which is then closed."""
    with file:
        file.seek(0)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
